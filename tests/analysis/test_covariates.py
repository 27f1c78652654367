"""Covariates, fitted scores, response times and retest reliability, on real fits of simulated studies."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import studies
import support

from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.kept import Result
from mfwm.analysis.lags import Lags
from mfwm.analysis.registry import gather, parse
from mfwm.analysis.reliability.agreement import Reliability
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores.table import Scores
from mfwm.charts import style
from mfwm.engine import fits
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.models.request import Request
from mfwm.sharing.shared import share
from mfwm.store.datasets import NOTHING_LEFT_OUT, About, Held
from mfwm.tables import trial_export

CLINIC = studies.clinic()
MAIN = "reward_x_transition"
FACTORIAL = Regression(covariates=Covariates(formula="group * drug + age + IQ"))


def finished(analysis, data=CLINIC):
    found = gather(analysis, data, fits.fit).fits
    assert all(fit.passed for fit in found.values())
    return analysis.section(data, found)


def anonymous(data, analyses):
    return share(Held(data, About(name="A study"), NOTHING_LEFT_OUT), list(map(Result, analyses)))


def estimates(sentence):
    """Each mean, lower and upper end in a sentence."""
    found = re.findall(r"(-?[\d.]+) \[(-?[\d.]+), (-?[\d.]+)\]", sentence.replace("−", "-"))
    return [[float(number) for number in numbers] for numbers in found]


def holds(estimate, truth):
    mean, lower, upper = estimate
    return abs(mean - truth) < 0.75 * (upper - lower)  # three SDs


def svg(figure):
    return style.render(figure.draw(), "svg").decode()


def test_an_interaction_is_a_difference_of_differences():
    section = finished(Effects(model=FACTORIAL))
    first, simple, *others = section.findings
    assert any("rises with age" in sentence for sentence in others)
    assert first.startswith(
        "The effect of drug (on minus off) on reward × transition is higher when group is patient than "
        "when it is control, by"
    )
    assert first.endswith("(a difference of differences), adjusted for age and IQ.")
    assert holds(estimates(first)[0], 0.8)
    control, patient = estimates(simple)
    assert holds(control, 0) and holds(patient, 0.8)
    assert any(
        "averaged over the levels of drug" in sentence for sentence in section.parts[2].rows["finding"]
    )

    cells = section.parts[0].numbers.set_index(["group", "value"])["mean"].unstack()
    effect = section.printed.set_index("term").loc[f"{MAIN}_x_group_x_drug", "mean"]
    assert (cells["on"] - cells["off"]).diff().iloc[-1] == pytest.approx(effect, abs=1e-4)
    drawing = svg(section.parts[0])
    assert "group: patient" in drawing
    assert drawing.count('class="mark-line role-mark') == 38 + 2  # each person, and each group's means


def test_a_slope_is_told_for_each_sd_and_drawn_as_that_line():
    section = finished(Effects(model=FACTORIAL, shown=("age",)))
    sd = CLINIC.covariates.dropna()["age"].groupby("participant").first().std()
    assert re.fullmatch(
        rf"Reward × transition rises with age, by .* for each SD of {sd:.3g}, "
        r"adjusted for group, drug and IQ\.",
        section.findings[0],
    )
    assert holds(estimates(section.findings[0])[0], 0.3)
    line, table = section.parts[0].numbers, section.printed.set_index("term")["mean"]
    assert np.polyfit(line["value"], line["mean"], 1)[0] * sd == pytest.approx(
        table[f"{MAIN}_x_age"], abs=1e-4
    )
    assert "mark-area" in svg(section.parts[0])


@pytest.mark.parametrize("shown", [("age",), ("group", "drug")])
def test_the_answer_is_drawn_before_peoples_scores_are_fitted(shown):
    request = Request(CLINIC, FACTORIAL)
    section = Effects(model=FACTORIAL, shown=shown).section(CLINIC, {request: fits.fit(request)})
    assert "Reward × transition" in svg(section.parts[0])
    assert "Small points" not in section.parts[0].caption


def test_those_who_lack_a_value_are_counted_and_named_before_any_fit():
    (note,) = Effects(model=FACTORIAL).section(CLINIC, {}).notes
    assert "2 participants with no value for IQ: who-0003" in note and "who-0008" in note


@pytest.mark.parametrize(
    ("ends", "words"),
    [
        ((-0.3, -0.1), "falls with age, with a slope of −0.20 [−0.30, −0.10] for each SD"),
        ((-0.1, 0.3), "does not clearly change with age: the slope is 0.10 [−0.10, 0.30]"),
        ((0.001, 0.3), "This is borderline"),
        ((np.nan, np.nan), "can't be estimated from these trials"),
    ],
)
def test_each_verdict_has_its_own_words(ends, words):
    request = Request(CLINIC, FACTORIAL)
    fit = fits.fit(request)
    table = fit.tables["summary"].copy()
    table.loc[table["term"] == f"{MAIN}_x_age", ["mean", "lower", "upper"]] = [np.mean(ends), *ends]
    changed = {request: replace(fit, tables={**fit.tables, "summary": table})}
    assert words in Effects(model=FACTORIAL, shown=("age",)).section(CLINIC, changed).findings[0]


def test_each_condition_has_its_own_slopes_and_each_age_group_its_own_sentence():
    sessions = studies.people(48)
    sessions["condition"] = np.resize(["calm", "stress"], 48)
    adult_and_calm = (sessions["age"] >= 18) & (sessions["condition"] == "calm")
    data = studies.data_set(studies.trials(sessions, 0.2 + 1.0 * adult_and_calm), ["age"])
    model = Regression(covariates=Covariates(formula="age", cuts={"age": (13, 18)}))
    section = finished(Effects(model=model), data)
    calm, stress, between = (sentence for sentence in section.findings if "18 and over" in sentence)
    assert calm.startswith(
        "In the condition calm, reward × transition is higher when age is 18 and over "
        "than when it is under 13"
    )
    assert holds(estimates(calm)[0], 1) and holds(estimates(stress)[0], 0)
    assert "differs between the conditions: stress - calm" in between
    assert all(f">{label}" in svg(section.parts[0]) for label in ("calm", "stress", "under 13"))


def test_a_drug_that_is_the_condition_gives_the_same_answer_and_joins_each_person():
    frame = trial_export(CLINIC)
    frame = frame.assign(condition=frame["drug"])
    model = Regression(covariates=Covariates(formula="group"))
    section = finished(Effects(model=model), studies.data_set(frame, ["group"]))
    assert "differs between the conditions: on - off" in section.findings[2]
    assert holds(estimates(section.findings[2])[0], 0.8)
    assert svg(section.parts[0]).count('class="mark-line role-mark') == 40 + 2


def test_slowing_is_told_in_milliseconds_with_and_without_covariates():
    section = finished(Slowing())
    assert section.findings[0].startswith("Second-stage responses are slower after a rare transition")
    assert holds(estimates(section.findings[0])[0], 100)
    assert ">Rare<" in svg(section.parts[0])

    section = finished(Effects(model=ResponseTimes(covariates=Covariates(formula="age"))))
    assert section.findings[0].startswith("Slowing after rare transitions rises with age")
    assert holds(estimates(section.findings[0])[0], 40)
    line = section.parts[0].numbers
    assert (line["lower"] < line["mean"]).all() and 0 < line["mean"].iloc[0] < 100 < line["mean"].iloc[-1]


def test_response_times_need_a_second_choice():
    frame = studies.trials(studies.people(3), 0.5).drop(columns="second_choice")
    with pytest.raises(InputError, match="second"):
        Slowing().check(studies.data_set(frame))


def test_fitted_scores_are_each_visits_own_and_know_no_covariate():
    analysis = Scores(regression=FACTORIAL.but(varying="intercept"))
    assert not any(request.model.covariates for request in analysis.requests(CLINIC, {}))
    table = finished(analysis).printed
    assert len(table) == table[f"fitted_{MAIN}"].nunique() == 80
    assert table[f"fitted_{MAIN}"].corr(table[f"raw_{MAIN}"]) > 0.9
    assert table[f"fitted_{MAIN}"].between(table[f"fitted_{MAIN}_lower"], table[f"fitted_{MAIN}_upper"]).all()


def test_the_model_sees_through_the_noise_that_lowers_a_retest_correlation():
    sessions = studies.people(120, visits=2)
    own = np.random.default_rng(2).normal(size=len(sessions))
    truth = 0.3 * (0.8**0.5 * sessions["trait"] + 0.2**0.5 * own)
    practice = 0.6 * (sessions["visit"] == "2")
    data = studies.data_set(studies.trials(sessions, truth + practice).drop(columns="rt2"))
    row = finished(Reliability(), data).printed.set_index("term").loc[MAIN]
    assert row["retest_upper"] < 0.8 and row["retest"] < row["retest_model"]
    assert row["retest_model_lower"] < 0.8 < row["retest_model_upper"]
    shared = anonymous(data, [Reliability()])
    copied = Reliability().section(shared.data, shared.fits).printed.set_index("term").loc[MAIN]
    assert copied["retest_model"] == row["retest_model"]


def test_a_learning_models_parameters_are_described_drawn_and_scored():
    frame = support.table(agent="model-based", count=20, trials=100, alpha=0.6, beta=6)
    agent = pd.factorize(frame["participant"])[0]
    frame = frame.assign(participant=(agent // 2).astype(str), visit=(agent % 2).astype(str), age=agent // 2)
    data = studies.data_set(frame.astype({"second_choice": str}), ["age"])
    model = Learning(name="model-based", covariates=Covariates(formula="age"))
    section = finished(Effects(model=model, quantity="alpha"), data)
    assert section.findings[0].startswith("Learning rate α") and "on the logit scale" in section.findings[0]
    assert section.parts[0].numbers[["lower", "upper"]].stack().between(0, 1).all()
    table = finished(Scores(fitted=False, learning="model-based"), data).printed
    assert table["alpha"].nunique() == 20 and (table["alpha_lower"] < table["alpha"]).all()
    table = finished(Reliability(fitted=False, learning="model-based"), data).printed.set_index("term")
    assert table.loc["beta", "retest_model_lower"] < 0.2  # each visit was another agent's
    lags = finished(Lags(agents=("model-based",), fitted=True), data).printed
    people, agents = (row for _, row in lags[(lags["lag"] == 1) & (lags["term"] == MAIN)].iterrows())
    assert (
        agents["condition"] == "model-based agents"
        and abs(agents["mean"] - people["mean"]) < 3 * people["se"]
    )


def test_an_anonymous_copy_says_the_same_and_has_no_unused_covariate():
    analyses = [Effects(model=FACTORIAL), Scores(x="covariate:site")]
    original = [finished(analysis) for analysis in analyses]
    shared = anonymous(CLINIC, analyses)
    effects, scores = (parse(kept.settings).section(shared.data, shared.fits) for kept in shared.about.kept)
    assert effects.findings == original[0].findings
    assert "who-" not in " ".join(effects.notes) + svg(effects.parts[0]) + scores.printed.to_csv()
    assert "site" in scores.printed and "student_number" not in scores.printed
    own, copied = (
        table.sort_values("rt2_rare")[f"fitted_{MAIN}"].tolist()
        for table in (original[1].printed, scores.printed)
    )
    assert own == copied
