"""Inputs on which a default once gave a wrong or misleading number, with the right one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import studies
from support import agents, data_of, table

from mfwm.analysis.assumptions.check import Assumptions
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.lags import Lags
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.learning.values import TrialValues
from mfwm.analysis.registry import gather
from mfwm.analysis.reliability.agreement import Reliability
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores import fitted_scores
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.simulated.planned import UNDECIDED, Heading
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.stays.robustness import Robustness
from mfwm.charts import style
from mfwm.engine import fits
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.regression.stays import NO_CONTROLS
from mfwm.models.request import FAILED
from mfwm.planning import summaries
from mfwm.trials import exclusions, overview
from mfwm.trials.order import visit_covariate
from mfwm.ui.grouping import parsed_cuts

MAIN = "reward_x_transition"


def fitted(analysis, data):
    return gather(analysis, data, fits.fit).fits


def finished(analysis, data):
    return analysis.result(data, fitted(analysis, data))


def test_fitted_scores_do_not_know_the_condition_and_get_no_t_interval():
    """Someone who is moved to the other condition keeps their score."""
    frame = table(count=8, trials=100, conditions="ab")
    swapped = frame.assign(condition=frame["condition"].mask(frame["participant"] == "a-0001", "b"))
    analysis = Scores(x="condition", y=f"fitted_{MAIN}")
    first, second = (finished(analysis, data_of(rows)) for rows in (frame, swapped))
    assert first.printed[analysis.y].to_numpy() == pytest.approx(second.printed[analysis.y], abs=1e-9)
    assert "[" not in first.findings[0] and "lower" not in first.parts[0].numbers
    assert "[" in finished(analysis.but(y=f"raw_{MAIN}"), data_of(frame)).findings[0]


def test_within_people_each_condition_has_scores_of_its_own_about_one_mean():
    frame = table(count=8, trials=80, conditions="ab")
    data = data_of(frame.assign(participant=frame["participant"].str[-4:]))
    analysis = Scores(learning="model-based")
    for request, fit in fitted(analysis, data).items():
        assert request.model.shared_mean and set(fit.table()["condition"]) == {"all"}
    scores = finished(analysis, data).printed
    assert scores[f"fitted_{MAIN}"].nunique() == scores["alpha"].nunique() == 16


def test_one_very_long_response_time_is_left_out_and_counted():
    frame = studies.trials(studies.people(20), 0.3, slowing=0.117, count=200)
    clean = Slowing().section(studies.data_set(frame), {}).parts[0].numbers["mean"]
    frame.loc[frame.index[frame["common"] == 1][0], "rt2"] = 600
    section = finished(Slowing(), studies.data_set(frame))
    assert -2000 * section.printed.set_index("term").loc["transition", "mean"] == pytest.approx(117, abs=8)
    assert section.parts[0].numbers["mean"].to_numpy() == pytest.approx(clean, abs=1)
    assert "over 10 times that participant's median: 1 response time." in section.notes[0]


@pytest.mark.parametrize("without", [[], ["best_state"]])
def test_the_true_account_is_not_rejected_when_rewards_swap_in_blocks(without):
    frame = pd.read_csv(Path(__file__).parents[1] / "reading" / "inputs" / "reward-blocks.csv")
    section = finished(Accounts(names=("hybrid",)), data_of(frame.drop(columns=without)))
    assert "show no clear departure" in section.findings[0]


def test_slopes_between_and_within_people_are_told_apart():
    sessions, rng = studies.people(150, visits=2), np.random.default_rng(3)
    usual, passing = sessions["trait"], np.tile([-1, 1], 150) * np.repeat(rng.normal(size=150), 2)
    sessions["mood"] = usual + passing
    data = studies.data_set(studies.trials(sessions, 0.3 - 0.15 * usual + 0.08 * passing), ["mood"])
    section = finished(Effects(model=Regression(covariates=Covariates(formula="mood")), picture=False), data)
    slopes = section.printed.set_index("term")["mean"] / sessions["mood"].std()
    assert slopes[f"{MAIN}_x_mood_between"] == pytest.approx(-0.15, abs=0.04)
    assert slopes[f"{MAIN}_x_mood_within"] == pytest.approx(0.08, abs=0.04)
    assert (
        "falls with mood_between" in section.findings[0] and "rises with mood_within" in section.findings[1]
    )


def test_every_result_without_controls_says_so():
    blind = studies.clinic(12)
    by_age = Regression(covariates=Covariates(formula="age"))
    for analysis in (
        Compare(),
        Effects(model=by_age),
        Assumptions(),
        Robustness(),
        Scores(),
        Reliability(),
        Lags(),
    ):
        assert "no control predictors" in " ".join(analysis.result(blind, {}).cautions), analysis.topic
    assert not Compare().result(agents(), {}).cautions
    assert Compare(regression=Regression(controls=False)).result(agents(), {}).cautions == [NO_CONTROLS]


def test_priors_are_not_passed_off_as_results():
    with pytest.raises(InputError, match="would only repeat its priors"):
        Learning(name="hybrid").check(data_of(table(count=12, trials=2).query("trial == 1")))
    (caution,) = finished(Estimates(model=Learning(name="hybrid")), agents(count=4, trials=12)).cautions
    assert "say little about" in caution and "Eligibility trace" in caution


def test_failures_are_marked_in_a_panel_of_earlier_trials_and_in_a_participants_rows():
    data, model = agents(count=6, trials=100, agent="model-based"), Learning(name="model-based")
    ((request, fit),) = fitted(Estimates(model=model), data).items()
    failed = {request: replace(fit, diagnostics=replace(fit.diagnostics, rhat=1.2))}
    figure = Lags(agents=(model.name,), fitted=True).section(data, failed).parts[0]
    assert FAILED in style.render(figure.draw(), "svg").decode()

    people = fit.tables["participants"].assign(ess_bulk=1000, ess_tail=1000)
    people["rhat"] = np.where(people["participant"] == 2, 1.3, 1.0)
    one_failed = {request: replace(fit, tables={**fit.tables, "participants": people})}
    for analysis in (Scores(fitted=False, learning=model.name), TrialValues(model=model)):
        rows = analysis.section(data, one_failed).printed
        assert set(rows.loc[rows["diagnostics"] == FAILED, "participant"]) == {data.participants[2]}


def test_a_covariate_is_never_mistaken_for_a_score_of_its_name():
    sessions = studies.people(12).assign(slowing=np.arange(12.0))
    data = studies.data_set(studies.trials(sessions, 0.3), ["slowing"])
    score, covariate = (Scores(fitted=False, x=name) for name in ("slowing", "covariate:slowing"))
    assert score.section(data, {}).parts[0].numbers["x"].max() < 1 and not score.own_covariates()
    assert covariate.section(data, {}).parts[0].numbers["x"].max() == 11
    assert score.label() != covariate.label()


def test_visits_are_drawn_in_the_order_of_time():
    sessions = studies.people(6, visits=3).replace({"visit": {"1": "followup", "2": "post", "3": "pre"}})
    data = studies.data_set(studies.trials(sessions, 0.3))
    assert list(Scores(fitted=False, x="visit").section(data, {}).parts[0].numbers["level"]) == [
        "pre",
        "post",
        "followup",
    ]
    assert list(fitted_scores.units(data)["visit"][:3]) == ["pre", "post", "followup"]


def test_reliability_says_what_it_is_of_and_what_it_lacks():
    analysis = Reliability(regression=Regression(subset="same-letters"))
    section = analysis.result(agents("working-memory", count=8, trials=200), {})
    assert section.title == "Reliability: same letters" and "same letters" in section.parts[0].caption
    assert analysis.flat_settings()["subset"] == "same-letters"
    assert "needs a second visit" in section.findings[-1]


def test_a_failed_run_counts_against_no_account():
    runs = [("a", "a", True)] * 3 + [("a", "b", False), ("b", "b", True), ("b", "a", True)]
    rows = pd.DataFrame(runs, columns=["simulated", "best", "passed"]).assign(participants=10, trials=100)
    heading = Heading(question="model-recovery", description=(), accounts=("a", "b"))
    section = summaries.planned("A", heading, rows).results()
    shares = section.printed.set_index(["simulated", "chosen"])["share"]
    assert shares["a", "a"] == 1 and shares["b", "b"] == 0.5 and np.isnan(shares["a", UNDECIDED])
    assert "in 4 of 5 simulated studies" in section.findings[0] and "In 1 of 6 runs" in section.findings[-1]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interval_on_the_wrong_side_of_zero_is_no_part_of_power(sign):
    mean = sign * np.array([0.5, 0.5, 0.1, -0.4])
    rows = pd.DataFrame({"mean": mean, "lower": mean - 0.3, "upper": mean + 0.3, "passed": True})
    heading = Heading(question="contrast-precision", description=(), measure="it")
    section = summaries.planned("A", heading, rows.assign(participants=10, trials=100)).results()
    assert section.printed.loc[0, ["excludes_zero", "power"]].tolist() == [0.75, 0.5]
    assert "on the right side in 50% of 4" in section.findings[0]


def test_the_data_as_analysed_leave_out_skipped_trials():
    data = exclusions.apply(agents(count=3, trials=60), exclusions.Exclusions(skip_first=10))
    (row,) = overview.by_condition(data).to_dict("records")
    assert (row["completed_trials"], row["skipped_trials"]) == (150, 30)
    assert row["reward_rate"] == pytest.approx(data.trials.query("trial > 10")["reward"].mean())


def test_cuts_are_read_as_people_type_them():
    age = pd.Series([8, 70], name="age")
    assert [parsed_cuts(typed, age) for typed in ("30,50", "13, 18", "12.5; 40 ", "")] == [
        (30, 50),
        (13, 18),
        (12.5, 40),
        (),
    ]
    for typed in ("12,5", "teens", "71"):
        with pytest.raises(InputError, match="Type numbers above 8 and up to 70"):
            parsed_cuts(typed, age)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1.5mg", "0.5mg"], ["1.5mg", "0.5mg"]),
        (["T2_day30", "T1_day0"], ["T2_day30", "T1_day0"]),
        (["2021", "2019"], ["2021", "2019"]),
        (["2026-04-06", "2026-03-09"], ["2", "1"]),
    ],
)
def test_only_dates_are_numbered_and_then_in_the_order_of_time(labels, expected):
    sessions = studies.people(4, visits=2).replace({"visit": dict(zip("12", labels, strict=True))})
    data = studies.data_set(studies.trials(sessions, 0.3))
    assert [visit_covariate(data)[data.participants[0], label] for label in labels] == expected


def test_plans_for_different_coefficients_are_not_versions_of_each_other():
    heading = Heading(question="contrast-precision", description=("The same agents.",), measure="reward")
    rows = pd.DataFrame(
        [{"participants": 9, "trials": 99, "mean": 1, "lower": 0, "upper": 2, "passed": True}]
    )
    one, renamed, other = (
        summaries.planned(name, heading.but(measure=measure), rows)
        for name, measure in [("a", "reward"), ("b", "reward"), ("a", "transition")]
    )
    assert renamed.is_version_of(one) and not other.is_version_of(one)
