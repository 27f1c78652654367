"""The Simulate and Plan pages, on one server."""

import re
import sys

import pytest
from driving import FIRST_FIT, Server, button, choose, enter, keep, kept_names, marks, settle, visit
from playwright.sync_api import expect
from support import agents

from mfwm.planning import runs
from mfwm.store import datasets

# Planning runs give way to every other process, the other tests' included.
AT_USUAL_PRIORITY = """
from mfwm.cli import main
from mfwm.planning import running
running.queue = running.Queue(2)
main()
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A server whose store has a pilot study on Daw's task, and one damaged plan file."""
    home = tmp_path_factory.mktemp("planning")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MFWM_HOME", str(home))
        pilot = datasets.save(agents(trials=70, count=10), datasets.About(name="Pilot"))
        runs.write(runs.root() / "damaged.json", {"name": "Damaged", "plan": {"kind": "precision"}})
    server = Server(home, (sys.executable, "-c", AT_USUAL_PRIORITY, "--no-browser", "--port"))
    yield lambda page: f"{server.url}{page}?data={pilot.id}"
    server.process.kill()
    assert "Traceback" not in server.process.communicate()[0]


def field(page, label):
    return page.locator(f'input[aria-label="{label}"]')


def press(page, name):
    page.get_by_role("button", name=re.compile(f"{name}$")).first.click()
    settle(page)


def test_simulate_keeps_its_settings_and_hands_them_on(page, lab):
    page.goto(lab("simulate"))
    expect(page.get_by_text("1 initial state and a second choice")).to_contain_text("70 trials")
    choose(page, "Agent", "Model-based")
    press(page, "Forgetting")
    page.get_by_text("Trials and rewards").click()
    typed = {
        "Trials": "90",
        "Probability of a common transition": "0.85",
        "Number of agents": "12",
        "Seed": "7",
        "Name": "Forgetful planners",
    }
    for label, value in typed.items():
        enter(page, label, value)
    visit(page, "Data", "Storage")
    visit(page, "Explain", "Simulate")
    page.reload()
    for label, value in typed.items():
        expect(field(page, label)).to_have_value(value)
    expect(marks(page, "stay-pattern", "rect").first).to_be_visible()

    press(page, "Plan a study with such agents")
    expect(field(page, "Trials")).to_have_value("90")
    page.reload()
    expect(page.get_by_text("Model-based + forgetting agents with")).to_have_count(2)
    expect(page.get_by_text("1 initial state and a second choice")).to_contain_text("probability 0.85")
    page.go_back()
    expect(field(page, "Name")).to_have_value("Forgetful planners")
    press(page, "Save and compare")
    expect(page.get_by_text("forgetting rate = 0.2").first).to_contain_text("Forgetful planners")


def test_a_plan_is_named_changed_copied_and_deleted(page, lab):
    page.goto(lab("plan"))
    expect(page.get_by_text("damaged.json can't be opened")).to_be_visible()
    expect(field(page, "Trials")).to_have_value("70")
    page.get_by_text("Paired conditions", exact=True).click()
    enter(page, "Name", "Drug study")
    enter(page, "Participants", "twelve")
    expect(page.get_by_role("alert")).to_contain_text("whole numbers")
    enter(page, "Participants", "12, 24")
    visit(page, "Data", "Storage")
    visit(page, "Plan", "Plan a study")
    press(page, "Save")
    sizes = page.get_by_text("Runs for each design: ")
    expect(sizes).to_contain_text("Participants: 12 and 24. Trials: 70.")
    bookmark = page.url

    for seed in ("7", "1"):  # the form starts from the plan, and never from an earlier form
        press(page, "Change")
        enter(page, "Seed", seed)
        press(page, "Save")
    press(page, "Change")
    expect(field(page, "Seed")).to_have_value("1")
    enter(page, "Seed", "9")
    press(page, "Discard")
    expect(page.get_by_text("The seed is 1.")).to_be_visible()

    for size in ("20", "10", "8"):  # every change counts, not every second one
        press(page, "Change")
        expect(field(page, "Seed")).to_have_value("1")
        enter(page, "Participants", size)
        field(page, "Name").fill(f"Drug study of {size}")
        press(page, "Save")
        expect(sizes).to_contain_text(f"Participants: {size}.")
    press(page, "Copy")
    expect(field(page, "Name")).to_have_value("Copy of Drug study of 8")
    enter(page, "Participants", "30")
    press(page, "Save")
    expect(sizes).to_contain_text("Participants: 30.")
    button(page, "Delete").click()
    press(page, "Delete this plan")
    expect(page.get_by_text("“Copy of Drug study of 8” was deleted")).to_be_visible()
    expect(button(page, "Delete this plan")).to_have_count(0)
    page.goto(bookmark)
    expect(sizes).to_contain_text("Participants: 8.")
    expect(page.get_by_text("correlates at 0.5 between the two")).to_be_visible()


def test_a_model_recovery_runs_to_its_full_matrix_and_into_the_report(page, lab):
    page.goto(lab("plan"))
    page.get_by_text("Model recovery", exact=True).click()
    page.get_by_role("button", name="Remove Hybrid").click()
    settle(page)
    for label, value in {"Participants": "8", "Trials": "200", "Runs for each design": "1"}.items():
        enter(page, label, value)
    press(page, "Save and start")
    expect(page.get_by_text("fits best in 2 of 2 simulated studies")).to_be_visible(timeout=FIRST_FIT)
    expect(marks(page, "plan-model-recovery-8x200", "text")).to_have_text(["100%", "0%", "0%", "100%"])
    assert keep(page) == "Study plan: Model recovery, 2 accounts"
    press(page, "Rename")
    page.get_by_label("New name").fill("Two accounts")
    press(page, "Save the name")
    press(page, "Update it in the report")
    page.goto(lab("report"))
    expect(kept_names(page)).to_have_text(["1. Study plan: Two accounts"])
    page.locator(".st-key-kept-results").get_by_role("button", name="Open").click()
    expect(page.get_by_text("fits best in 2 of 2 simulated studies")).to_be_visible()
