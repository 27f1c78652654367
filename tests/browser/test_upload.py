"""The Upload page, from dropping in a folder to a saved data set."""

import pandas as pd
from driving import button, choose, download, marks, settle, upload
from playwright.sync_api import expect
from reading import labs
from reading.labs import STUDY, plain
from reading.shapes import expected
from support import counts

from mfwm.reading import layout as layouts
from mfwm.reading.read import read
from mfwm.store import datasets


def folder(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def save(page):
    button(page, "Save and compare").click()
    expect(page.locator("h1")).to_have_text("Compare")
    page.goto("about:blank")


def test_a_folder_is_understood_and_the_next_batch_joins_it(page, serve, tmp_path, monkeypatch):
    server = serve(home=tmp_path / "home")
    monkeypatch.setenv("MFWM_HOME", str(tmp_path / "home"))
    first, second = (
        labs.jspsych_a_row_a_stage(STUDY[(STUDY["who"] > 103) == later]) for later in (False, True)
    )
    second["ages, wave 2.csv"] = second.pop("online/mbmf_ages.csv")

    page.set_viewport_size({"width": 1280, "height": 720})
    upload(page, server, folder(tmp_path / "rockets", first))
    expect(page.get_by_role("heading", name="3 participants")).to_be_in_viewport()
    expect(page.get_by_text("120 rows: practice_trial is 'practice'")).to_be_in_viewport()
    expect(marks(page, "stay-pattern", "symbol")).to_have_count(4 * 3)
    expect(button(page, "Save and compare")).to_be_in_viewport()
    save(page)

    upload(page, server, folder(tmp_path / "more", second))
    expect(page.get_by_text("read by your saved layout 'rockets'")).to_be_visible()
    choose(page, "Save as", "More participants of rockets")
    expect(page.get_by_role("heading", name="6 participants")).to_be_visible()
    save(page)
    (entry,) = (entry for entry in datasets.listing()[0] if not entry.simulated)
    assert counts(entry.stored()) == expected(STUDY)
    assert entry.stored().covariates["age"].notna().all()


def test_a_question_is_answered_and_the_mapping_corrected_by_clicking(page, serve, tmp_path):
    trials = plain().assign(
        condition=["low", "high", "high", "low"] * 240, key=["f", "j", "j"] * 320, kind="task"
    )
    filler = trials.groupby("subj").tail(4).assign(kind="filler", trial=[161, 162, 163, 164] * 6)
    trials = pd.concat([trials, filler]).sort_values(["subj", "trial"])
    files = folder(tmp_path / "study", {"trials.csv": trials, "trials copy.csv": trials})
    upload(page, serve(), files)
    expect(button(page, "Save and compare")).to_be_disabled()
    page.get_by_text("Drop the copies, and keep the first of each").click()
    expect(button(page, "Save and compare")).to_be_enabled()

    expect(page.get_by_text("parts of one running task")).to_have_count(1)  # the old one lingers in a rerun
    page.get_by_text("Blocks that each start afresh").click()
    expect(page.get_by_text("Each block of a condition starts afresh")).to_have_count(1)

    page.get_by_text("The mapping: correct how").click()
    choose(page, "First-stage choice", "key")
    expect(page.get_by_text("holds the key or side pressed")).to_be_visible()
    expect(button(page, "Save and compare")).to_be_disabled()
    choose(page, "First-stage choice", "choice1")
    choose(page, "Condition", "(not in the files)")
    page.get_by_role("tab", name="Files and rows").click()
    settle(page)
    choose(page, "Drop the rows whose …", "kind")
    choose(page, "Drop the rows whose kind is", "filler")
    expect(page.get_by_text("24 rows: kind is 'filler'")).to_be_visible()
    page.get_by_role("tab", name="Design").click()
    page.get_by_role("spinbutton").fill("0.75")
    page.keyboard.press("Enter")
    expect(page.get_by_text("probability 0.75 (stated)")).to_be_visible()
    page.get_by_role("tab", name="As TOML").click()
    expect(page.get_by_role("textbox", name="The layout as TOML")).to_contain_text(
        "common_probability = 0.75"
    )

    layout = layouts.load(str(download(page, button(page, "Download the layout"), tmp_path)))
    assert counts(read([files], layout).data) == expected(STUDY)
