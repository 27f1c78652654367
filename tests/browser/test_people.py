"""A study of individual differences, from upload to report, by clicking alone."""

import html
import re

import pandas as pd
import studies
from driving import FIRST_FIT, button, choose, download, enter, fits_finish, keep, marks, upload, visit
from playwright.sync_api import expect

PICTURE = "reward_x_transition-by-group-and-medication"


def finding(page, text):
    return page.locator(".mfwm-lines li:visible").filter(has_text=text).first


def test_the_clinic_study_goes_from_upload_to_a_report_of_its_interaction(page, serve, real, tmp_path):
    upload(page, serve(), real / "data" / "clinic-simulated" / "trials.csv.gz")
    button(page, "Save and compare").click()
    expect(page.locator("h1")).to_have_text("Compare")

    visit(page, "People", "Covariates")
    for name in ("group", "medication", "age"):
        choose(page, "Covariates", name)
    choose(page, "Interactions", "group × medication")
    expect(marks(page, "scores-plotted", "symbol")).to_have_count(200 + 4)  # raw scores come before any fit
    button(page, "Fit this model").click()
    answer = finding(page, "a difference of differences")
    expect(answer).to_contain_text("is higher when group is patient", timeout=FIRST_FIT)
    fits_finish(page)
    sentence = answer.inner_text()
    assert sentence.endswith("adjusted for age.")
    reference = pd.read_csv(real / "reference" / "mixed.csv").set_index("term")
    lme4 = reference.loc["reward_x_transition_x_group_x_medication"]
    assert abs(float(re.search(r"by ([\d.]+) \[", sentence)[1]) - lme4["estimate"]) < lme4["se"] / 2
    expect(marks(page, PICTURE, "symbol")).to_have_count(200 + 4)  # each visit, and the model's four means

    page.reload()
    expect(answer).to_have_text(sentence)
    keep(page)

    page.get_by_text("Simple effects and contrasts").click()
    expect(finding(page, "medication (on − off) when group is patient is positive")).to_be_visible()
    expect(finding(page, "medication (on − off) when group is control is not clearly")).to_be_visible()
    expect(marks(page, "simple-effects", "symbol")).to_have_count(3)

    visit(page, "People", "Scores")
    fits_finish(page)
    scores = pd.read_csv(
        download(
            page, page.locator(".st-key-scores-csv").get_by_role("button", name="CSV", exact=True), tmp_path
        )
    )
    assert len(scores) == 200 and {"fitted_reward_x_transition_lower", "slowing", "iq"} <= set(scores)

    visit(page, "Report", "Report and study file")
    fits_finish(page)
    report = html.unescape(download(page, button(page, "Download the report"), tmp_path).read_text("utf-8"))
    assert sentence in report and "group: patient" in report
    words = re.sub(r"<[^>]*>", " ", report)
    assert not re.search(r"\b(s0\d\d|symptom|iq)\b", words, re.IGNORECASE)


def test_cuts_and_orders_outlast_a_reload_and_the_other_pages_answer(page, serve, tmp_path):
    sessions = studies.people(24)
    frame = studies.trials(sessions, 0.2 + 1.0 * (sessions["age"] >= 18), count=100)
    frame.drop(columns=["visit", "trait"]).assign(simulated=1).to_csv(tmp_path / "ages.csv", index=False)
    upload(page, serve(), tmp_path / "ages.csv")
    button(page, "Save and compare").click()
    expect(page.locator("h1")).to_have_text("Compare")

    visit(page, "People", "Covariates")
    choose(page, "Covariates", "age")
    button(page, "Levels and cuts").click()
    enter(page, "Cut age into groups at", "13, 18")
    choose(page, "Order of the levels of age", "18 and over")
    page.reload()
    button(page, "Fit this model").click()
    lower = "is lower when age is under 13 than when it is 18 and over"
    expect(finding(page, lower)).to_be_visible(timeout=FIRST_FIT)

    visit(page, "People", "Response times")
    expect(finding(page, "are slower after a rare transition")).to_be_visible(timeout=FIRST_FIT)
    expect(marks(page, "response-times", "symbol")).to_have_count(2 * 24 + 2)
    visit(page, "People", "Earlier trials")
    expect(marks(page, "lagged-regression", "symbol")).to_have_count(3 * 4 * 5)
    visit(page, "People", "Reliability")
    expect(finding(page, "Reward × transition has a split-half correlation of")).to_be_visible()
    expect(button(page, "Regression settings")).to_have_count(0)


def test_a_patient_study_goes_from_its_folder_through_exclusions_to_a_report(page, serve, real, tmp_path):
    upload(page, serve(), real / "data" / "labs" / "wyckmans2019")
    button(page, "Save and compare").click()
    expect(page.locator("h1")).to_have_text("Compare")

    visit(page, "Data", "Quality and exclusions")
    enter(page, "Too fast on more than this %", "20")
    would_go = int(re.search(r"leave out (\d+) of 79", finding(page, "not applied yet").inner_text())[1])
    expect(page.locator(".st-key-excluded-participants tbody tr")).to_have_count(would_go)
    expect(page.locator(".st-key-quality svg").get_by_text("Limit: 20")).to_be_visible()
    expect(page.get_by_text("Analysed: 79 of 79")).to_be_visible()
    button(page, "Apply exclusions").click()
    expect(page.get_by_text(f"Analysed: {79 - would_go} of 79")).to_be_visible()
    keep(page)

    visit(page, "Compare", "Compare")
    page.get_by_text("With and without the exclusions").click()
    expect(
        finding(page, "Without the exclusions (n = 79). Everyone: the reward effect is positive")
    ).to_be_visible(timeout=FIRST_FIT)
    keep(page)

    visit(page, "Report", "Table 1 and methods")
    page.context.grant_permissions(["clipboard-read"])
    button(page, "Copy the table").click()
    assert f"Participants\t{79 - would_go}" in page.evaluate("navigator.clipboard.readText()")
    keep(page)
    keep(page)

    visit(page, "Report", "Report and study file")
    fits_finish(page)
    report = html.unescape(download(page, button(page, "Download the report"), tmp_path).read_text("utf-8"))
    for text in (
        "Who is excluded",
        "with and without the exclusions",
        "Table 1",
        f"which left {79 - would_go}",
    ):
        assert text in report
