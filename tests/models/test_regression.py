from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import agents, data_of, printed, table

from mfwm.engine import fits
from mfwm.engine.sampling import sample
from mfwm.errors import InputError
from mfwm.models.model import Effort
from mfwm.models.regression import Regression
from mfwm.models.request import Diagnostics, Request
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table

KEY = ["subset", "condition", "term"]


@pytest.mark.parametrize("varying", ["intercept", "all"])
def test_the_reference_values(real, varying):
    reference = pd.read_csv(real / "reference" / "regression.csv").query("varying == @varying").set_index(KEY)
    found = printed("regress", real / "data" / "working-memory", "--varying", varying).set_index(KEY)
    off = (
        (found.loc[reference.index, ["mean", "lower", "upper"]] - reference)
        .abs()
        .div(reference["sd"], axis=0)
    )
    assert off["mean"].max() < 0.2
    assert off[["lower", "upper"]].max(axis=None) < 0.35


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


@pytest.mark.parametrize("name", ["magic-carpet", "spaceship"])
def test_other_labs_data_passes(real, name):
    assert set(printed("regress", real / "data" / name)["diagnostics"]) == {"passed"}


def from_coefficients(units, coefficients, trials, rng):
    """Daw-like trials whose stays follow the regression itself. `coefficients` is (units, 4)."""
    reward, common = rng.integers(2, size=(len(units), trials)), rng.random((len(units), trials)) < 0.7
    r, t = 2 * reward - 1, 2 * common - 1
    stay = rng.random(r.shape) < expit(np.einsum("uk,kut->ut", coefficients, [r * r, r, t, r * t]))
    choice = np.roll(np.cumsum(~stay, axis=1), 1, axis=1) % 2
    choice[:, 0] = 0
    frame = pd.DataFrame(np.repeat(units, trials, axis=0), columns=["participant", "condition"])
    columns = {"choice": choice.astype(str), "final_state": (choice ^ ~common).astype(str)}
    columns |= {"common": common, "reward": reward}
    return DataSet(trial_table(frame.assign(**{name: values.ravel() for name, values in columns.items()})))


def test_the_paired_contrast_has_the_right_coverage(monkeypatch):
    monkeypatch.setattr(Regression, "efforts", (Effort(warmup=120, draws=150),))  # enough for an interval
    people, runs, effect = 10, 30, np.array([0, 0.3, 0, -0.2])

    def errors(seed):
        rng = np.random.default_rng(seed)
        own = rng.normal([0.8, 0.3, 0, 0.3], 0.7, (people, 1, 4)) + rng.normal(0, 0.2, (people, 2, 4))
        units = list(product(map(str, range(people)), "ab"))
        data = from_coefficients(units, (own + np.outer([0, 1], effect)).reshape(-1, 4), 120, rng)
        assert data.paired
        rows = sample(Request(data, Regression(seed=seed)), cores=1, attempts=1).table().query("contrast")
        return rows.assign(
            covered=(rows["lower"] < effect) & (effect < rows["upper"]), off=rows["mean"] - effect
        )

    with ThreadPoolExecutor(2) as pool:
        rows = pd.concat(pool.map(errors, range(runs)))
    assert rows["covered"].mean() >= 0.9  # 120 intervals; 0.95 less 2.5 standard errors
    # Not by being wide: ignoring the pairing would give an SD above 0.33.
    assert 0.7 < rows["off"].std() / rows["sd"].mean() < 1.2
    assert rows["sd"].mean() < 0.25


def test_a_covariates_slope_is_recovered():
    rng = np.random.default_rng(1)
    age = pd.Series(rng.uniform(20, 60, 30), [f"p{number}" for number in range(30)])
    z = ((age - age.mean()) / age.std()).to_numpy()
    own = np.array([0.8, 0.3, 0, 0.4]) + np.outer(z, [0, 0, 0, -0.4]) + rng.normal(0, 0.1, (30, 4))
    data = from_coefficients([(who, "all") for who in age.index], own, 200, rng)
    data = replace(data, covariates=age.to_frame("age"))
    found = fits.fit(Request(data, Regression(covariate="age"))).table().set_index("term")["mean"]
    terms = ["reward_x_transition", "reward_x_transition_x_age", "reward_x_age"]
    np.testing.assert_allclose(found[terms], [0.4, -0.4, 0], atol=0.1)
    with pytest.raises(InputError, match="age is unknown for p0"):
        Regression(covariate="age").check(replace(data, covariates=data.covariates[1:]))


def test_estimated_stays_are_the_inverse_logit_of_the_group_means():
    fit = fits.fit(Request(agents(count=10, trials=100), Regression()))
    draws = fit.tables["draws"][["0", "1", "2", "3"]].to_numpy()
    found = fit.tables["stays"].set_index(["reward", "transition"])["mean"]
    assert found[1, "rare"] == pytest.approx(expit(draws @ [1, 1, -1, -1]).mean(), abs=1e-5)
    assert found[0, "common"] == pytest.approx(expit(draws @ [1, -1, 1, -1]).mean(), abs=1e-5)


def test_unknown_reward_probabilities_drop_the_controls_and_say_so():
    data = data_of(table()[["participant", "choice", "final_state", "common", "reward"]])
    assert "best_choice" not in Regression().terms(data)
    assert "the reward probabilities are unknown" in " ".join(Regression().describe(data))


@pytest.mark.parametrize(
    "worst",
    [(1.011, 900, 900, 0), (1, 399, 900, 0), (1, 900, 399, 0), (1, 900, 900, 1), (np.nan, 900, 900, 0)],
)
def test_each_diagnostic_can_fail_a_fit(worst):
    rows = pd.DataFrame([(1.0, 900, 900), worst[:3]], columns=["rhat", "ess_bulk", "ess_tail"])
    assert Diagnostics.of({"summary": rows[:1]}, 0).passed
    assert not Diagnostics.of({"summary": rows[:1], "spread": rows}, worst[3]).passed
