"""A long visit with several models, two data sets, two tabs, an exclusion and a restart.

Whatever else was looked at on the way, the report has exactly what was kept.
"""

import html
import re
from dataclasses import replace

import studies
from driving import (
    button,
    choose,
    download,
    enter,
    fits_finish,
    keep,
    kept_names,
    settle,
    upload,
    visit,
)
from playwright.sync_api import expect

from mfwm.models.regression import Regression
from mfwm.store import datasets
from mfwm.store.datasets import About

INTERCEPT = "only the intercept varying"


def title(page):
    return page.locator(".mfwm-result").first


def fit(page):
    button(page, "Fit this model").click()
    expect(page.get_by_role("combobox", name="Show")).to_be_visible()
    fits_finish(page)


def act(page, name, action):
    """Presses a button in one row of the report's list."""
    rows = page.locator("[class*=st-key-kept-]:not(.st-key-kept-results)")
    rows.filter(has_text=name).get_by_role("button", name=action).click()
    settle(page)


def results_in(report):
    return [html.unescape(name) for name in re.findall(r'<h2 id="result-\d+">(.*?)</h2>', report.read_text())]


def test_the_report_has_exactly_what_was_kept(page, serve, home, tmp_path):
    people = replace(studies.clinic(16), simulated=False)  # taken for people, so that its form decides
    clinic = datasets.save(people, About(name="Clinic", regression=Regression(varying="intercept")))
    pilot = datasets.save(replace(studies.clinic(12), simulated=False), About(name="Pilot"))
    (datasets.root() / ".examples-added").touch()
    server = serve(home=home)

    # Two models that differ only in their cuts have two names, and looking at a third term keeps nothing.
    page.goto(f"{server.url}covariates?data={clinic.id}")
    choose(page, "Covariates", "age")
    kept = []
    for cut in ("15", "20"):
        button(page, "Levels and cuts").click()
        enter(page, "Cut age into groups at", cut)
        page.keyboard.press("Escape")
        fit(page)
        kept.append(keep(page))
    assert kept == [f"Covariates: stays, by age; age cut at {cut}; {INTERCEPT}" for cut in (15, 20)]
    choose(page, "Covariates", "drug")
    fit(page)
    choose(page, "against", "drug")
    expect(title(page)).to_contain_text("against drug")
    choose(page, "Interactions", "age × drug")
    expect(page.get_by_text("Methods and diagnostics")).to_have_count(0)  # the fit of its scores is stored
    fit(page)
    expect(page.locator(".mfwm-lines li").first).to_contain_text("a difference of differences")

    # Nothing follows to the other data set, and Back returns to the model as it was.
    choose(page, "Data set", "Pilot")
    expect(page.get_by_text("Choose a covariate above")).to_be_visible()
    choose(page, "Covariates", "age")
    expect(title(page)).to_have_text("Covariates: stays, by age")
    for _ in range(2):
        page.go_back()
        settle(page)
    expect(title(page)).to_contain_text("by age × drug; age cut at 20")

    # The panels, and not the picker, decide the model and the files' names.
    visit(page, "Compare", "Compare")
    expect(title(page)).to_have_text(f"Stay probabilities and coefficients: {INTERCEPT}")
    choose(page, "Panels", "Pilot")
    expect(title(page)).to_have_text("Stay probabilities and coefficients: beside Pilot")
    kept.append(keep(page))
    page.get_by_role("button", name="Remove Clinic").click()
    expect(title(page)).to_have_text("Stay probabilities and coefficients: only Pilot")
    fits_finish(page)
    saved = download(page, button(page.locator(".st-key-coefficients"), "CSV"), tmp_path)
    assert saved.name == "Pilot-coefficients-only-Pilot.csv"
    page.go_back()
    expect(title(page)).to_contain_text("beside Pilot")
    for name in ("Pilot", "Clinic"):
        choose(page, "Data set", name)
    expect(title(page)).to_contain_text("beside Pilot")

    # A second tab looks at the scores, keeps one result, and excludes someone by hand.
    visit(page, "Data", "Quality and exclusions")
    page.get_by_role("spinbutton", name="Skip this many").fill("3")
    page.keyboard.press("Enter")
    other = page.context.new_page()
    other.goto(f"{server.url}scores?data={clinic.id}")
    expect(title(other)).to_contain_text("Participants' scores")
    visit(other, "People", "Response times")
    kept.append(keep(other))
    visit(other, "Data", "Quality and exclusions")
    choose(other, "Exclude by hand", "who-0005")
    button(other, "Apply exclusions").click()
    expect(other.get_by_text("Analysed: 15 of 16")).to_be_visible()
    button(page, "Apply exclusions").click()
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert datasets.find(clinic.id).about.exclusions.by_hand == ("who-0005",)

    # The list is arranged, and its first result opens as it was kept.
    visit(page, "Report", "Report and study file")
    expect(kept_names(page)).to_have_text([f"{number}. {name}" for number, name in enumerate(kept, 1)])
    fits_finish(page)
    act(page, "cut at 15", "Open")
    expect(title(page)).to_have_text(kept[0])
    page.go_back()
    act(page, "cut at 20", "Remove")
    act(page, "response times", "Up")
    act(page, "cut at 15", "Rename")
    page.get_by_label("New name").fill("Teenagers")
    button(page, "Save the name").click()
    wanted = ["Teenagers", kept[3], kept[2]]
    expect(kept_names(page)).to_have_text([f"{number}. {name}" for number, name in enumerate(wanted, 1)])

    # With the server gone a download says so, and after a restart it works in the same tab.
    link = button(page, "Download the report")
    before = link.get_attribute("href")
    server.process.kill()
    server.process.wait()
    link.click()
    expect(page.get_by_role("alert").filter(has_text="mfwm isn't running")).to_be_visible()
    server = serve(home=home, port=server.port)
    expect(link).not_to_have_attribute("href", before)
    report = download(page, link, tmp_path)
    assert results_in(report) == [*wanted[:2], wanted[2].replace("Pilot", "Other study 1")]
    assert "cover 15 participants" in report.read_text() and "drug" not in report.read_text()
    study = download(page, button(page, "Download the study file"), tmp_path)

    # A tab whose data set was deleted elsewhere offers no other in its place.
    for tab in (page, other):
        tab.goto(f"{server.url}data?data={pilot.id}")
        expect(button(tab, "Delete")).to_be_visible()
    button(other, "Delete").click()
    expect(other.get_by_role("dialog")).to_contain_text("The report of Clinic loses a comparison")
    button(other, "Delete for good").click()
    expect(other.get_by_text("“Pilot” was deleted")).to_be_visible()
    button(page, "Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("It may have been deleted")
    expect(page.get_by_role("dialog")).to_have_count(0)

    # The study file carries the list, with the data set that is now gone.
    upload(page, server, study)
    button(page, "Open the study").click()
    expect(kept_names(page)).to_have_text([f"{n}. {name}" for n, name in enumerate(results_in(report), 1)])
    assert results_in(download(page, button(page, "Download the report"), tmp_path)) == results_in(report)
