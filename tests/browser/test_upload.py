"""The Upload page, from dropping in a folder to a saved data set."""

import pandas as pd
import pytest
from driving import (
    add_meaning,
    button,
    choose,
    column,
    download,
    enter,
    give_meaning,
    marks,
    meaning_of,
    settle,
    upload,
    visit,
)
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
    expect(page.get_by_text("120 rows: practice_trial is 'practice'")).to_be_visible()
    expect(page.locator(".mfwm-cells").first).to_be_in_viewport()
    expect(marks(page, "stay-pattern", "symbol")).to_have_count(4 * 3)
    expect(button(page, "Save and compare")).to_be_in_viewport()
    save(page)

    upload(page, server, folder(tmp_path / "more", second))
    expect(page.get_by_text("read by your saved layout 'rockets'")).to_be_visible()
    choose(page, "Save as", "An addition to rockets")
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

    give_meaning(page, "key", "First choice")
    expect(page.get_by_text("holds the key or side pressed")).to_be_visible()
    expect(button(page, "Save and compare")).to_be_disabled()
    button(page, "Undo").click()
    expect(meaning_of(page, "choice1")).to_contain_text("First choice")
    give_meaning(page, "condition", "No meaning")
    give_meaning(page, "kind", "Rows to leave out")
    expect(page.get_by_text("24 rows: kind is 'filler'")).to_be_visible()
    page.get_by_text("Which files and rows are read").click()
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


def test_a_mapping_outlasts_another_page_and_another_file(page, serve, tmp_path):
    trials = plain().assign(load=["low", "high", "high", "low"] * 240)
    files = {f"sub{who}.csv": rows for who, rows in trials.groupby("subj")}
    late = folder(tmp_path / "late", {"sub106.csv": files.pop("sub106.csv")}) / "sub106.csv"
    upload(page, serve(), folder(tmp_path / "study", files | {"config.toml": 'participant = "test"\n'}))
    give_meaning(page, "load", "Moderator")
    enter(page, "Moderator's name", "tone")
    choose(page, "high means", "2")
    choose(page, "low means", "1")

    visit(page, "Data", "Storage")
    visit(page, "Data", "Upload")
    expect(page.get_by_role("heading", name="5 participants")).to_be_visible()
    page.locator("input[type=file]").first.set_input_files(late)
    expect(page.get_by_role("heading", name="6 participants")).to_be_visible()
    settle(page)
    page.get_by_text("Add or remove files").click()
    choose(page, "Remove a file", "study/sub101.csv")
    expect(page.get_by_role("heading", name="5 participants")).to_be_visible()
    page.reload()
    expect(meaning_of(page, "load")).to_contain_text("Moderator: tone")
    expect(column(page, "load")).to_contain_text("high 2")

    button(page, "Start again").click()
    expect(page.get_by_text("mfwm reads text tables")).to_be_visible()
    expect(button(page, "Start again")).to_have_count(0)


def answer(page, option):
    page.get_by_text(option, exact=True).first.click()
    settle(page)


def click_for_the_monkeys(page):
    answer(page, "LevelRew2")
    answer(page, "1, with even steps down to 3")
    give_meaning(page, "TrialType", "Forced first choice")
    add_meaning(page, "Forced second choice")
    expect(meaning_of(page, "PicChosen2")).to_contain_text("Final state, Second choice")
    page.get_by_text("Which files and rows are read").click()
    page.get_by_role("tab", name="Design").click()
    page.get_by_text("These aren't people").click()
    expect(page.get_by_role("heading", name="2 subjects")).to_be_visible()


# What is clicked, the participants, and the stays and pairs of the cells in `stay_counts`.
REAL = {
    "monkeys": (click_for_the_monkeys, 2, [[3635, 8765], [4162, 5739], [9579, 10277], [479, 2476]]),
    "reversing": (
        lambda page: answer(page, "Yes"),
        16,
        [[4117, 7290], [1166, 2048], [6884, 8041], [1457, 1757]],
    ),
    "labs/wyckmans2019": (lambda page: None, 79, [[3349, 4714], [1527, 2088], [5237, 5945], [1954, 2431]]),
}


@pytest.mark.parametrize("name", REAL)
def test_a_real_folder_loads_by_clicking(page, serve, real, tmp_path, monkeypatch, name):
    click, people, stays = REAL[name]
    monkeypatch.setenv("MFWM_HOME", str(tmp_path / "home"))
    upload(page, serve(home=tmp_path / "home"), real / "data" / name)
    click(page)
    save(page)
    (data,) = (entry.stored() for entry in datasets.listing()[0] if not entry.simulated)
    assert (len(data.participants), counts(data)[1]) == (people, stays)
