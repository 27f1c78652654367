import re

import pandas as pd
from driving import FIRST_FIT, button, download, keep, kept_names, marks, settle
from playwright.sync_api import expect
from support import agents

from mfwm.models.regression import Regression
from mfwm.reading.read import read
from mfwm.sharing import study
from mfwm.store import datasets
from mfwm.store.datasets import About


def test_hbayesdm_from_the_ranking_of_accounts_to_the_report(page, serve, home, real, tmp_path):
    reading = read([real / "data" / "hbayesdm"])
    entry = datasets.save(reading.data, About.of(reading, "Smith pilot"), reading.left_out)
    (home / "rules").mkdir()
    (home / "rules" / "unfinished.py").write_text("def logit(:\n")
    server = serve(home=home)
    page.goto(f"{server.url}learning?data={entry.id}")
    expect(page.get_by_text("unfinished.py, line 1")).to_be_visible()
    for name in ("Latent state", "Transition-dependent"):
        page.locator(".st-key-accounts-ticked").get_by_text(name, exact=True).click()
        settle(page)
    button(page, "Fit these accounts").click()
    findings = page.locator(".mfwm-lines").first
    expect(findings).to_contain_text(
        "“Hybrid” predicts the participants' choices best of the 3", timeout=FIRST_FIT
    )
    expect(findings).to_contain_text("Model-based + stickiness")
    expect(marks(page, "accounts-ranking", "symbol")).to_have_count(3)
    expect(marks(page, "accounts-stay-pattern-1", "symbol")).to_have_count(3 * 4)

    page.reload()
    expect(findings).to_contain_text("best of the 3")
    expect(marks(page, "hybrid-bias-group-rates", "symbol")).to_have_count(4)
    ranking = keep(page)
    assert keep(page, place=1) == "Estimates: Hybrid + bias"
    values = pd.read_csv(download(page, button(page, "Trial-wise values"), tmp_path))
    assert len(values) == len(reading.data.trials) and values["reward_prediction_error"].abs().max() <= 1

    button(page, "Compare its agents").click()
    button(page, "Simulate and open Compare").click()
    expect(page.get_by_text("3 agents for each participant")).to_be_visible()

    page.goto(f"{server.url}assumptions?data={entry.id}")
    expect(page.get_by_text("Of 2 coefficients, none lies clearly outside")).to_be_visible(timeout=FIRST_FIT)
    expect(marks(page, "check-reward", "symbol")).to_have_count(1)

    page.goto(f"{server.url}report?data={entry.id}")
    expect(kept_names(page)).to_have_text([f"1. {ranking}", "2. Estimates: Hybrid + bias"])
    settle(page)
    report = download(page, button(page, "Download the report"), tmp_path)
    opened = study.read(
        download(page, button(page, "Download the study file"), tmp_path).read_bytes(), "study"
    )
    assert opened.fits == 3 and not re.search("Smith", report.name + report.read_text())
    page.set_content(report.read_text())
    expect(page.locator("li").filter(has_text="best of the 3").first).to_be_visible()
    assert page.locator("math").first.bounding_box()["height"] > 10


def test_an_agent_that_produces_a_flag_opens_in_simulate_with_its_parameters(page, serve, home):
    data = agents(
        agent="transition-dependent", count=30, trials=200, alpha_common=0.1, alpha_rare=0.9, beta=10
    )
    entry = datasets.save(data, About(name="Odd", regression=Regression(varying="intercept")))
    page.goto(f"{serve(home=home).url}assumptions?data={entry.id}")
    button(page, "Try an agent's parameters yourself").click(timeout=FIRST_FIT)
    page.get_by_role("link", name="Transition-dependent").click()
    expect(page.locator(".mfwm-result")).to_contain_text(
        "Transition-dependent; alpha_common 0.1; alpha_rare 0.9"
    )
