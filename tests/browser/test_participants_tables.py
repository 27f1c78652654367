"""Pairing ids and naming covariates before saving, and a correction after it."""

from driving import button, choose, enter, settle, upload
from playwright.sync_api import expect
from reading.test_participants import AGES, IDS, PEOPLE, TRIALS

from mfwm.store import datasets


def test_a_study_is_assembled_and_corrected(page, serve, tmp_path, monkeypatch):
    server, folder = serve(home=tmp_path / "home"), tmp_path / "study"
    monkeypatch.setenv("MFWM_HOME", str(tmp_path / "home"))
    folder.mkdir()
    TRIALS.to_csv(folder / "trials.csv", index=False)
    people = PEOPLE.assign(subj=["1O1", *IDS[1:5], "*x*"], age=[21, 34, -999, *AGES[3:]])
    people.to_csv(folder / "people.csv", index=False)

    upload(page, server, folder)
    page.get_by_text("Codes for an unknown value").click()
    settle(page)
    button(page, "Take the 1 suggestion").click()
    settle(page)
    choose(page, "106 in the table", "*x*")
    choose(page, "Rename a covariate", "group")
    enter(page, "Its name", "arm")
    enter(page, "Name for 1", "placebo")
    enter(page, "Name for 2", "drug")
    expect(page.get_by_role("cell", name="placebo (3), drug (3)")).to_be_visible()
    button(page, "Save and compare").click()
    expect(page.locator("h1")).to_have_text("Compare")

    (entry,) = (entry for entry in datasets.listing()[0] if not entry.simulated)
    page.goto(f"{server.url}data?data={entry.id}")
    button(page, "Add or correct a table").click()
    (tmp_path / "people.csv").write_text("code,age\n103,28\n102,43\n")
    page.locator("input[type=file]").set_input_files(tmp_path / "people.csv")
    expect(page.get_by_text("age changes for 102 (34 → 43), 103 (unknown → 28).")).to_be_visible()
    settle(page)
    button(page, "Save the changes").click()
    expect(page.get_by_text("The changes were saved.")).to_be_visible()
    covariates = datasets.find(entry.id).stored().covariates
    assert covariates.to_dict("list") == {"age": [21, 43, *AGES[2:]], "arm": ["placebo", "drug"] * 3}
