from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import agents

from mfwm.analysis import statistics
from mfwm.engine import fits
from mfwm.engine.sampling import sample
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.model import Effort
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.models.request import Diagnostics, Request
from mfwm.reading.read import read
from mfwm.tasks.library.working_memory import LETTER_SUBSETS
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table

ENOUGH_FOR_AN_INTERVAL = (Effort(warmup=30, draws=150, learns_metric=False),)


def fitted(data, model):
    fit = sample(Request(data, model), cores=2)
    assert fit.passed, str(fit.diagnostics)
    return fit


@pytest.mark.parametrize(("varying", "called"), [("intercept", "intercept"), ("independent", "all")])
def test_the_reference_values(real, working_memory, varying, called):
    reference = pd.read_csv(real / "reference" / "regression.csv")
    reference = reference[reference["varying"] == called]
    assert set(reference["subset"]) >= set(LETTER_SUBSETS)
    for subset, rows in reference.groupby("subset"):
        fit = fits.fit(Request(working_memory, Regression(subset=subset, varying=varying)))
        expected, found = (table.set_index(["condition", "term"]) for table in (rows, fit.table()))
        off = found[["mean", "lower", "upper"]].sub(expected[["mean", "lower", "upper"]])
        off = off.abs().div(expected["sd"], axis=0).to_numpy()
        assert fit.passed
        assert off[:, 0].max() < 0.2
        assert off[:, 1:].max() < 0.35


@pytest.mark.parametrize("name", ["magic-carpet", "spaceship", "clinic-simulated"])
def test_lme4s_estimates(real, name):
    data, reference = read([real / "data" / name]).data, pd.read_csv(real / "reference" / "mixed.csv")
    for outcome, rows in reference[reference["dataset"] == name].fillna("").groupby("outcome"):
        model = ResponseTimes() if outcome == "rt2" else Regression(controls=False)
        fit = fits.fit(Request(data, model.but(covariates=Covariates(formula=rows["covariates"].iloc[0]))))
        expected, found = rows.set_index("term"), fit.table().set_index("term")
        assert fit.passed
        assert set(found.index) == set(expected.index)
        off = (found["mean"] - expected["estimate"]).abs() / expected["se"]
        if (name, outcome) == ("magic-carpet", "stay"):
            # With 24 people, LKJ(2) shrinks the correlations that this term leans on, and puts it 0.54 errors
            # from lme4's. stan/textbook/regression_textbook.stan gives 0.077 too.
            assert found.loc["reward", "mean"] == pytest.approx(0.077, abs=0.005)
            off = off.drop("reward")
        assert off.max() < 0.5


@pytest.mark.parametrize(
    ("subset", "condition", "in_the_paper"),
    [
        ("same-second-letter", "sequential", [-0.20, -0.39, -0.01]),
        ("different-letters", "simultaneous", [0.23, 0.02, 0.43]),
    ],
)
def test_the_papers_printed_estimates(working_memory, subset, condition, in_the_paper):
    fit = fits.fit(Request(working_memory, Regression(subset=subset, varying="intercept")))
    row = fit.table().query("condition == @condition and term == 'reward'")
    np.testing.assert_allclose(row[["mean", "lower", "upper"]].iloc[0], in_the_paper, atol=0.03)


def from_coefficients(units, coefficients, trials, rng, common=0.7, rewarded=0.5):
    """Daw-like trials whose stays follow the regression itself. `coefficients` is (units, 4)."""
    shape = (len(units), trials)
    reward, common = rng.random(shape) < rewarded, rng.random(shape) < common
    r, t = 2 * reward - 1, 2 * common - 1
    stay = rng.random(shape) < expit(np.einsum("uk,kut->ut", coefficients, [r * r, r, t, r * t]))
    choice = np.roll(np.cumsum(~stay, axis=1), 1, axis=1) % 2
    choice[:, 0] = 0
    frame = units.iloc[np.repeat(np.arange(len(units)), trials)]
    columns = {"choice": choice, "final_state": choice ^ ~common, "common": common, "reward": reward}
    frame = frame.assign(**{name: values.ravel() for name, values in columns.items()})
    return DataSet(trial_table(frame.astype({"choice": str, "final_state": str})))


def units_of(people, **levels):
    names = ["participant", *levels]
    return pd.DataFrame(product(map(str, range(people)), *levels.values()), columns=names)


def test_the_paired_contrast_has_the_right_coverage(monkeypatch):
    monkeypatch.setattr(Regression, "efforts", ENOUGH_FOR_AN_INTERVAL)
    people, effect, parts = 10, np.array([0, 0.3, 0, -0.2]), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        own = rng.normal([0.8, 0.3, 0, 0.3], 0.7, (people, 1, 4)) + rng.normal(0, 0.2, (people, 2, 4))
        own = (own + np.outer([0, 1], effect)).reshape(-1, 4)
        data = from_coefficients(units_of(people, condition="ab"), own, 120, rng)
        rows = sample(Request(data, Regression(seed=seed)), cores=2, extras=False).table().query("contrast")
        parts.append(rows.assign(truth=effect))
    rows = pd.concat(parts)
    assert rows["truth"].between(rows["lower"], rows["upper"]).mean() >= 0.89  # 0.95 less 2.5 errors
    # Not by being wide: ignoring the pairing would give an SD above 0.33.
    assert 0.7 < (rows["mean"] - rows["truth"]).std() / rows["sd"].mean() < 1.2
    assert rows["sd"].mean() < 0.25


def null_study(seed, people=24):
    """People differ, and so do their visits, but not with group, medication or age."""
    rng, units = np.random.default_rng(seed), units_of(people, visit="12")
    own = rng.normal([0.8, 0.3, 0, 0.3], 0.4, (people, 1, 4)) + rng.normal(0, 0.2, (people, 2, 4))
    covariates = units.assign(
        group=np.repeat(["control", "patient"], people),
        medication=rng.permuted(np.tile(["off", "on"], (people, 1)), axis=1).ravel(),
        age=np.repeat(rng.uniform(20, 60, people), 2),
    )
    data = from_coefficients(units, own.reshape(-1, 4), 100, rng)
    data = replace(data, covariates=covariates.set_index(["participant", "visit"]))
    model = Regression(covariates=Covariates(formula="group * medication + age"), seed=seed)
    return sample(Request(data, model), cores=2, extras=False).table()


def test_with_no_true_effect_intervals_exclude_zero_about_one_time_in_twenty(monkeypatch):
    monkeypatch.setattr(Regression, "efforts", ENOUGH_FOR_AN_INTERVAL)
    rows = pd.concat(map(null_study, range(25)))
    for effect in ("_x_age", "_x_group_x_medication"):
        own = rows[rows["term"].str.endswith(effect)]
        assert len(own) == 100
        assert 0.01 <= ((own["lower"] > 0) | (own["upper"] < 0)).mean() <= 0.1
        assert 0.75 < (own["mean"] / own["sd"]).std() < 1.2


def test_a_slope_a_correlation_and_each_persons_coefficients_are_recovered():
    rng, people = np.random.default_rng(1), 60
    age = pd.Series(rng.uniform(20, 60, people), list(map(str, range(people))))
    z, shared = ((age - age.mean()) / age.std()).to_numpy(), rng.normal(size=people)
    own = np.array([0.8, 0.3, 0, 0.4]) + np.outer(z, [0, 0, 0, -0.4]) + np.outer(shared, [0, 0.5, 0, -0.3])
    own += rng.normal(0, 0.1, own.shape)
    data = from_coefficients(units_of(people), own, 300, rng)
    data = replace(data, covariates=age.to_frame("age")[1:])
    fit = fitted(data, Regression(covariates=Covariates(formula="age")))
    found = fit.table().set_index("term")["mean"]
    slope, mean = np.polyfit(z[1:], own[1:, 3], 1)
    np.testing.assert_allclose(
        found[["reward_x_transition", "reward_x_transition_x_age"]], [mean, slope], atol=0.06
    )
    correlations = fit.table("correlations").set_index(["term", "other_term"])
    assert correlations.loc[("reward", "reward_x_transition"), "upper"] < -0.5
    rows = fit.table("participants")
    assert set(rows["participant"]) == set(range(1, people))
    assert pd.Series(own[1:].ravel()).between(rows["lower"], rows["upper"]).mean() > 0.88
    assert "leaves out 1 participant with no value for age" in " ".join(fit.description)


def test_retest_reliability_is_recovered_when_some_have_one_visit():
    rng, people = np.random.default_rng(2), 60
    own = rng.normal(0.3, [0.6, 0.1, 0.1, 0.4], (people, 1, 4))
    own = (own + rng.normal(0, [0.2, 0.4, 0.1, 0.4], (people, 2, 4))).reshape(-1, 4)
    kept = ~np.isin(np.arange(2 * people), [0, 7, 20])
    data = from_coefficients(units_of(people, visit="12")[kept], own[kept], 300, rng)
    fit = fitted(data, Regression(by_visit=True, varying="independent"))
    found = fit.table("reliability").set_index("term").loc[["intercept", "reward", "reward_x_transition"]]
    assert (found["lower"] < [0.9, 0.06, 0.5]).all() and (found["upper"] > [0.9, 0.06, 0.5]).all()
    assert (found["sd"] < 0.15).all()
    intercepts = fit.table("participants").query("term == 'intercept'")
    assert np.corrcoef(intercepts["mean"], own[kept, 0])[0, 1] > 0.93


def test_terms_that_cannot_be_estimated_get_no_number():
    data = from_coefficients(units_of(12), np.full((12, 4), 0.3), 100, np.random.default_rng(1), rewarded=0)
    fit = fitted(data, Regression())
    for name in ("summary", "spread", "correlations", "participants"):
        assert fit.table(name)[["mean", "sd", "lower", "upper"]].isna().all(axis=None)
    stays = fit.table("stays")
    assert list(stays["mean"].notna()) == list(stays["reward"] == 0)
    assert stays["mean"].max() == pytest.approx(0.5, abs=0.06)
    assert statistics.pooled(data, Regression())["estimate"].isna().all()
    assert any("rewarded trials" in line and "can't be estimated" in line for line in fit.description)


def test_one_conditions_empty_cell_leaves_the_other_condition_alone():
    units = units_of(10, condition="ab")
    rewarded = np.where(units["condition"] == "a", 0.5, 0)[:, None]
    data = from_coefficients(units, np.full((20, 4), 0.3), 100, np.random.default_rng(1), rewarded=rewarded)
    fit = fitted(data, Regression())
    for name in ("summary", "participants"):
        rows = fit.table(name)
        assert list(rows["mean"].notna()) == list(rows["condition"] == "a")
    assert Regression().not_estimable(data)[0].startswith("In b, there are no pairs that begin with rewarded")


@pytest.mark.parametrize(("people", "intercept"), [(1, 1), (4, 1), (20, 3)])
def test_tiny_samples_and_people_who_nearly_always_stay_pass(people, intercept):
    rng = np.random.default_rng(people)
    own = rng.normal([intercept, 0.3, 0, 0.3], 0.4, (people, 4))
    rows = fitted(from_coefficients(units_of(people), own, 100, rng), Regression()).table()
    assert rows["lower"][0] < intercept < rows["upper"][0]


def test_estimated_stays_are_the_inverse_logit_of_the_group_means():
    fit = fitted(agents(count=10, trials=100), Regression(varying="intercept"))
    draws = fit.tables["draws"][["0", "1", "2", "3"]].to_numpy()
    found = fit.tables["stays"].set_index(["reward", "transition"])["mean"]
    assert found[1, "rare"] == pytest.approx(expit(draws @ [1, 1, -1, -1]).mean(), abs=1e-5)
    assert found[0, "common"] == pytest.approx(expit(draws @ [1, -1, 1, -1]).mean(), abs=1e-5)


def test_unknown_reward_probabilities_drop_the_controls_and_say_so():
    data = from_coefficients(units_of(3), np.zeros((3, 4)), 50, np.random.default_rng(1))
    assert "best_choice" not in Regression().terms(data)
    assert "the reward probabilities are unknown" in " ".join(Regression().describe(data))


def test_response_times_need_a_second_choice_and_seconds():
    data = agents(count=4, trials=50)
    for seconds, message in [(np.nan, "no second-stage response"), (700.0, "too long"), (1.0, "don't vary")]:
        with pytest.raises(InputError, match=message):
            ResponseTimes().check(replace(data, trials=data.trials.assign(rt2=seconds)))
    with pytest.raises(InputError, match="no second-stage choice"):
        ResponseTimes().check(agents("working-memory", count=2))


@pytest.mark.parametrize(
    "worst",
    [(1.011, 900, 900, 0), (1, 399, 900, 0), (1, 900, 399, 0), (1, 900, 900, 1), (np.nan, 900, 900, 0)],
)
def test_each_diagnostic_can_fail_a_fit(worst):
    rows = pd.DataFrame([(1.0, 900, 900), worst[:3]], columns=["rhat", "ess_bulk", "ess_tail"])
    assert Diagnostics.of({"summary": rows[:1]}, 0, 0, 1).passed
    assert not Diagnostics.of({"summary": rows[:1], "spread": rows}, worst[3], 0, 1).passed
