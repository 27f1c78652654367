"""The Data sets and Storage pages, on a store that release 1.0 wrote from simulated agents."""

import shutil
from pathlib import Path

import pytest
from driving import Server, button, download, settle
from playwright.sync_api import expect

from mfwm.store import datasets

LAB = Path(__file__).parents[1] / "sharing" / "format-1" / "lab"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Path(shutil.copytree(LAB / "home", tmp_path_factory.mktemp("lab") / "home"))


@pytest.fixture(scope="module")
def server(store):
    server = Server(store)
    yield server
    server.process.kill()
    assert "Traceback" not in server.process.communicate()[0]


@pytest.fixture
def visit(page, server, store, monkeypatch):
    monkeypatch.setenv("MFWM_HOME", str(store))

    def open_data_set(name, where="data"):
        (entry,) = (entry for entry in datasets.listing()[0] if entry.about.name == name)
        page.goto(f"{server.url}{where}?data={entry.id}")
        expect(page.get_by_text("Next:")).to_be_visible()
        settle(page)
        return entry

    return open_data_set


def test_every_apply_counts_and_a_rule_can_be_emptied(page, visit):
    entry = visit("Pooled", "quality")
    for typed in ("20", "10", "8", "7", ""):
        page.get_by_role("spinbutton", name="Missed more than").fill(typed)
        button(page, "Apply exclusions").click()
        rule = page.get_by_text(f"who missed more than {typed}")
        expect(rule).to_have_count(1 if typed else 0)
        settle(page)
        assert datasets.find(entry.id).about.exclusions.max_missed == (int(typed) / 100 if typed else None)
    page.get_by_role("spinbutton", name="Skip this many").fill("5000")
    button(page, "Apply exclusions").click()
    expect(page.get_by_role("alert")).to_contain_text("These rules were not applied")


def test_delete_names_what_goes_and_a_second_click_takes_nothing(page, visit, store):
    entry = visit("Skipped")
    folders, before = entry.fit_folders(), {each.id for each in datasets.listing()[0]}
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Skipped (simulated)")
    expect(page.get_by_role("dialog")).to_contain_text("2 stored fits")
    button(page, "Delete for good").dblclick()
    expect(page.get_by_text("“Skipped (simulated)” was deleted")).to_be_visible()
    settle(page)
    expect(button(page, "Delete for good")).to_have_count(0)
    assert {each.id for each in datasets.listing()[0]} == before - {entry.id}
    assert not any(folder.exists() for folder in folders)


def test_a_bookmark_outlasts_a_new_name(page, visit):
    visit("Recurring")
    bookmark = page.url
    button(page, "Rename").click()
    page.get_by_label("New name").fill("Load by trial")
    button(page, "Save the name").click()
    expect(page.get_by_text("is now called “Load by trial”")).to_be_visible()
    page.goto(bookmark)
    expect(page.get_by_role("combobox", name="Data set")).to_have_value("Load by trial (simulated)")


def test_an_earlier_fit_is_read_under_its_own_description(page, visit, tmp_path):
    visit("Letters")
    link = button(page, "CSV").get_attribute("href")
    page.get_by_role("combobox", name="Fit").scroll_into_view_if_needed()
    settle(page)  # scrolling closes an open list
    page.get_by_role("combobox", name="Fit").click()
    page.get_by_role("option", name="Hybrid with perseveration").click()
    expect(page.get_by_text("Its perseveration stood inside beta")).to_be_visible()
    page.get_by_text("Methods", exact=True).click()
    expect(page.get_by_text("the previous choice has a pull of its own")).to_be_visible()
    saved = download(page, page.locator(".st-key-fit-summary a"), tmp_path)
    assert saved.name.startswith("Letters") and "perseveration_mean" in saved.read_text()

    # A busy browser asks for a file only after the page has run several more times.
    for _ in range(3):
        page.keyboard.press("r")
        settle(page)
    assert "simultaneous" in page.evaluate("link => fetch(link).then(answer => answer.text())", link)


def test_clearing_runs_keeps_the_plans_and_a_layout_can_be_removed(page, server, store):
    shutil.copytree(LAB.with_name("home") / "layouts", store / "layouts")
    plans = sorted(store.glob("plans/*.json"))
    page.goto(server.url + "storage")
    page.locator(".st-key-clear-Planning-runs button").click()
    button(page, "Clear for good").click()
    expect(page.get_by_text("Planning runs were cleared")).to_be_visible()
    assert sorted(store.glob("plans/**/*.json")) == plans
    button(page, "Remove").click()
    button(page, "Remove for good").click()
    expect(page.get_by_text("was removed")).to_be_visible()
    assert not list(store.glob("layouts/*"))
