"""The first screen, Compare, and what every page shares: the address, Back, cancelling and downloads."""

import re

import pandas as pd
import pytest
from driving import (
    FIRST_FIT,
    Server,
    bars,
    button,
    choose,
    download,
    fits_finish,
    marks,
    sentences,
    settle,
    visit,
)
from playwright.sync_api import expect
from support import agents, chains, descendants, gone

from mfwm.models.regression import Regression
from mfwm.store import datasets
from mfwm.store.datasets import About


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """No examples, so that no fits are run but those that a test looks at."""
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("compare")
        patch.setenv("MFWM_HOME", str(home))
        for name, data in (
            ("letters", agents("working-memory", count=6, trials=120, conditions=["drug", "placebo"])),
            ("daw", agents(count=6)),
            ("large", agents(count=1500, trials=30)),
        ):
            model = Regression(varying="all" if name == "large" else "intercept")
            datasets.save(
                data, About(name=name.title(), notes=["Beta 5."], regression=model), identifier=name
            )
        (datasets.root() / ".examples-added").touch()
        server = Server(home)
        yield server
        server.process.kill()
        assert "Traceback" not in server.process.communicate()[0]


def test_the_first_screen_fits_the_window_and_starts_no_fit(page, store):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(store.url)
    expect(bars(page, "classic-patterns")).to_have_count(8)
    expect(page.locator(".st-key-task")).to_contain_text("common, 70%")
    for name in ("Open the published study", "Upload files", "Simulate agents"):
        expect(button(page, name)).to_be_in_viewport(ratio=1)
    assert not descendants(store.process.pid)
    button(page, "Upload files").click()
    expect(page.locator("h1")).to_have_text("Upload")
    expect(button(page, "Regression settings")).to_have_count(0)


def test_panels_and_settings_outlast_a_page_switch_back_a_reload_and_a_new_name(page, store, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 768})
    page.goto(store.url + "compare?data=letters")
    page.get_by_text("Same first letter", exact=True).click()
    choose(page, "Panels", "Daw")
    expect(sentences(page)).to_have_count(3, timeout=FIRST_FIT)
    for figure in ("stays-same-first-letter", "coefficients-same-first-letter"):
        expect(page.locator(f".st-key-{figure} svg.marks")).to_be_in_viewport(ratio=1)
    expect(bars(page, "stays-same-first-letter")).to_have_count(12)
    expect(page.get_by_text("Daw (simulated): Beta 5.")).to_be_visible()
    said = sentences(page).all_inner_texts()

    visit(page, "Explain", "Trajectory extrapolation")
    expect(page.get_by_text("does better from about 13")).to_be_visible()
    expect(marks(page, "extrapolation-accuracy", "line")).to_have_count(1)
    page.go_back()
    expect(sentences(page)).to_have_text(said)
    visit(page, "Data", "Storage")
    visit(page, "Compare", "Compare")
    expect(sentences(page)).to_have_text(said)
    datasets.update(datasets.find("letters"), name="Pilot")
    page.reload()
    expect(sentences(page)).to_have_text(said)

    both, choices = "Pilot-simulated-Daw-simulated", "beside-Daw-simulated-only-the-intercept-varying"
    saved = download(page, button(page.locator(".st-key-coefficients-same-first-letter"), "CSV"), tmp_path)
    assert saved.name == f"{both}-coefficients-same-first-letter-{choices}.csv"
    numbers = pd.read_csv(saved)
    assert set(numbers["subset"]) == {"same-first-letter", "all"}
    assert numbers.loc[0, ["varying", "missed", "controls"]].tolist() == ["intercept", "bridge", True]
    button(page, "Save figure").click()
    page.get_by_text("One column (89 mm)").click()
    settle(page)
    expect(page.locator("code")).to_contain_text("Observed stay probabilities: same first letter. Bars are")
    picture = download(page, button(page, "SVG"), tmp_path)
    assert picture.name == f"{both}-stays-same-first-letter-89mm-{choices}.svg"
    assert 'width="89.000mm"' in picture.read_text() and "Observed stay" not in picture.read_text()
    page.keyboard.press("Escape")

    page.get_by_text("All four subsets").click()
    fits_finish(page)
    expect(bars(page, "stays-by-subset")).to_have_count(4 * 12)
    expect(marks(page, "coefficients-by-subset", "symbol")).to_have_count(4 * 6)
    assert not datasets.find("letters").about.kept


def test_fit_again_acts_on_what_was_cancelled_and_the_paper_keeps_its_button(page, store):
    page.goto(store.url + "compare?data=large")
    expect(marks(page, "stays", "area")).to_have_count(4)  # everyone, in outline
    expect(page.get_by_text("Same letters")).to_have_count(0)  # this task has one subset, so no picker
    running = chains(store.process.pid)
    button(page, "Cancel").click()
    expect(page.get_by_text("The fit was cancelled.")).to_be_visible()
    assert gone(running)
    page.reload()
    button(page, "Fit again").click()
    running = chains(store.process.pid)

    page.goto(store.url + 'compare?data=letters&compare={"regression":{"varying":"independent"}}')
    expect(page.get_by_role("progressbar")).to_be_visible()  # fits that the paper needs too
    visit(page, "Compare", "The paper")
    expect(button(page, "Run the whole study")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    button(page, re.compile("Stop all fits")).click()
    assert gone(running)


def test_a_table_that_is_copied_in_the_dark_theme_has_no_colours(page, store):
    page.emulate_media(color_scheme="dark")
    page.context.grant_permissions(["clipboard-read"])
    page.goto(store.url + "data?data=daw")
    page.locator(".mfwm-table table").first.select_text()
    page.keyboard.press("Control+C")
    copied = page.evaluate(
        "async () => (await (await navigator.clipboard.read())[0].getType('text/html')).text()"
    )
    assert "<table>" in copied and "Completed trials</th>" in copied and "color" not in copied
