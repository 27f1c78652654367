from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import agents

from mfwm.agents.fitted import stand_in_agents
from mfwm.analysis import statistics
from mfwm.analysis.assumptions import agent_search, check
from mfwm.analysis.assumptions.check import Assumptions
from mfwm.analysis.registry import gather
from mfwm.analysis.stays import robustness
from mfwm.engine import fits
from mfwm.models.regression import Regression
from mfwm.rules import rule_named
from mfwm.trials.table import trial_table

INTERCEPT = Regression(varying="intercept")


def checked(data, analysis=None):
    analysis = analysis or Assumptions(regression=INTERCEPT)
    return analysis.section(data, gather(analysis, data, fits.fit).fits)


def test_a_negative_reward_effect_on_daws_task_is_flagged_and_an_agent_is_found():
    rates = {"alpha_common": 0.2, "alpha_rare": 0.8}
    section = checked(agents(count=30, trials=200, agent="transition-dependent", spread=0, **rates))
    assert list(section.printed["result"]) == ["flagged", "allowed"]
    assert "Transition-dependent (−" in section.findings[2]
    found = next(part.rows for part in section.parts if part.name == "agents-for-flagged-signs")
    found = found.set_index("agent")
    assert "alpha_common=0.1 alpha_rare=0.9" in found.loc["transition-dependent", "parameters"]
    assert "model-free" not in found.index


def test_the_papers_design_has_a_26_percent_chance_of_a_flag():
    section = checked(agents("working-memory", count=8, trials=150, conditions=("a", "b")))
    assert "Of 16 coefficients" in section.findings[0] and "about 26%" in section.findings[0]
    # Planning repeats the key when both letters or neither change.
    interactions = section.printed.query("term == 'reward_x_transition' and condition == 'a'")
    assert [text.split()[-1] for text in interactions["allowed"]] == [
        "positive",
        "negative",
        "negative",
        "positive",
    ]


def test_the_chance_of_a_flag_agrees_with_simulated_studies():
    z = np.random.default_rng(0).normal(size=(100_000, 16))
    least, most = check.chance_of_a_flag(pd.Series(["zero"] * 6 + ["zero or positive"] * 10))
    two_sided, one_sided = (abs(z[:, :6]) > 1.96).any(axis=1), (z[:, 6:] < -1.96).any(axis=1)
    assert (least, most) == pytest.approx((two_sided.mean(), (two_sided | one_sided).mean()), abs=0.005)


@pytest.mark.parametrize(
    ("lower", "allowed", "expected"),
    [
        (0.01, "zero", "borderline"),
        (-0.01, "zero", "borderline"),
        (0.1, "zero", "flagged"),
        (-0.1, "zero", "allowed"),
        (0.01, "zero or positive", "allowed"),
    ],
)
def test_a_flag_that_hangs_on_sampling_error_is_borderline(lower, allowed, expected):
    row = {"mean": 0.26, "lower": lower, "upper": 0.52, "ess_tail": 3000, "diagnostics": "passed"}
    assert check.result(pd.Series({**row, "allowed": allowed})) == expected


def test_terms_that_cannot_be_estimated_are_not_counted_as_checked():
    data = agents(count=8)
    section = checked(replace(data, trials=trial_table(data.trials.assign(reward=0))))
    assert set(section.printed["result"]) == {"can't be estimated"}
    assert section.findings[0].startswith("No coefficient could be checked")


def test_the_searchs_coefficients_are_those_of_the_pooled_regression():
    data, values = agents("working-memory", trials=200), {"alpha_common": 0.8, "alpha_rare": 0.2, "beta": 5}
    tasks = agent_search.tasks_of(data, ("same-letters", "same-first-letter"), True)
    found = agent_search.coefficients(tasks, rule_named("transition-dependent"), [values], 10, seed=1)
    crowd = stand_in_agents(data, "transition-dependent", 160_000)  # those values are its defaults
    for row in found.itertuples():
        expected = statistics.pooled(crowd, Regression(subset=row.subset)).set_index("term").loc[row.term]
        assert row.estimate == pytest.approx(expected["estimate"], abs=0.08)
        assert row.se == pytest.approx(expected["se"], rel=0.15)


def test_one_very_long_participant_does_not_set_the_cost():
    short = agents(count=40, trials=30).trials
    long = pd.concat([agents(count=1, trials=2000).trials] * 10, ignore_index=True)
    long = long.assign(participant="long", trial=np.arange(len(long)) + 1)
    data = replace(agents(), trials=trial_table(pd.concat([short.astype({"participant": str}), long])))
    length = agent_search.tasks_of(data, ("all",), True).schedule.length
    assert length.max() <= agent_search.LONGEST and length.sum() < 1.2 * agent_search.TRIALS


def test_robustness_tells_a_real_change_from_sampling_error():
    assert robustness.change("positive", "unclear") == "changed"
    assert robustness.change("positive", "borderline") == "borderline"
    assert robustness.change("borderline", "unclear") == robustness.change("positive", "positive") == ""


def test_robustness_shows_what_a_narrow_prior_does():
    data = agents(count=8, trials=100, agent="model-free", spread=0)
    section = checked(data, robustness.Robustness(regression=INTERCEPT.but(prior_sd=1)))
    reward = section.printed.query("term == 'reward'").set_index("variation")["mean"]
    assert len(reward) == 5  # nobody missed a trial, so that variation is left out
    assert reward["Prior SD 0.2"] + 0.1 < reward["As chosen"] == pytest.approx(reward["Prior SD 5"], abs=0.05)
