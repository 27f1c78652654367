import numpy as np
import pandas as pd
import pytest
from support import printed

from mfwm.agents.fitted import fitted_agents, medians
from mfwm.agents.simulate import Population, simulate_with_truth
from mfwm.agents.task import TASKS
from mfwm.analysis.patterns import pooled_by_subset
from mfwm.engine import fits
from mfwm.engine.sampling import sample
from mfwm.models.learning import Learning
from mfwm.models.model import Effort
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table

# Pooled reward and reward × transition coefficients of agents at the fitted medians, computed independently.
FITTED = {
    "model-free": [(0.19, 0), (0, 0), (0, 0), (0, 0)],
    "model-based": [(0, 0.23), (0, -0.22), (0, -0.22), (0, 0.22)],
}


@pytest.mark.parametrize("name", FITTED)
def test_the_reference_values(real, name):
    reference = (
        pd.read_csv(real / "reference" / "learning.csv").query("model == @name").set_index("parameter")
    )
    found = printed("fit", real / "data" / "working-memory", "--model", name).set_index("parameter")
    assert ((found.loc[reference.index, "mean"] - reference["mean"]).abs() / reference["sd"]).max() < 0.3


@pytest.mark.parametrize("name", FITTED)
def test_fitted_agents_show_the_expected_pattern(working_memory, name):
    fit = fits.fit(Request(working_memory, Learning(name=name)))
    agents = fitted_agents(working_memory, {name: fit.tables["participants"]}, copies=50)
    found = pooled_by_subset(agents, Regression())
    np.testing.assert_allclose(found[["reward", "reward_x_transition"]][:4], FITTED[name], atol=0.05)
    if name == "model-free":
        uncontrolled = pooled_by_subset(agents, Regression(controls=False))
        assert uncontrolled["reward_x_transition"][0] == pytest.approx(0.22, abs=0.05)


@pytest.mark.parametrize("name", ["working-memory", "magic-carpet", "spaceship"])
def test_the_hybrid_passes_on_real_data(real, name):
    found = printed("fit", real / "data" / name, "--model", "hybrid")
    assert set(found["diagnostics"]) == {"passed"}
    assert {"w_mean", "perseveration_mean"} <= set(found["parameter"])


def test_known_parameters_are_recovered():
    population = Population(agent="model-based", values={"alpha": 0.4, "beta": 8}, spread=0.8)
    data, truth = simulate_with_truth({"all": population}, TASKS["daw"], 16)
    fit = fits.fit(Request(data, Learning(name="model-based")))
    people = fit.tables["participants"]
    true = truth.to_numpy()[people["participant"], truth.columns.get_indexer(people["parameter"])]
    assert fit.passed
    assert ((people["lower"] < true) & (true < people["upper"])).mean() > 0.85
    for name, found in medians(people).items():
        assert np.corrcoef(np.log(found), np.log(truth[name]))[0, 1] > 0.7


def test_the_paired_hybrid_recovers_a_difference_in_w(monkeypatch):
    monkeypatch.setattr(Learning, "efforts", (Effort(warmup=150, draws=200),))  # enough for an interval
    values = {"beta": 10, "perseveration": 0.1, "lambda": 0.7}
    groups = {
        name: Population(agent="hybrid", values={**values, "w": w}) for name, w in (("a", 0.2), ("b", 0.8))
    }
    trials = simulate_with_truth(groups, TASKS["daw"].but(trials=150), 8)[0].trials
    data = DataSet(
        trial_table(trials.assign(participant=trials["participant"].str[2:])), stated_common_probability=0.7
    )
    found = sample(Request(data, Learning(name="hybrid", by_condition=True)), cores=2).table()
    contrast = found.query("condition == 'b - a'").set_index("parameter")
    assert data.paired and "logit_w_sd_within" in set(found["parameter"])
    assert 0 < contrast.loc["w_mean", "lower"] < 0.6 < contrast.loc["w_mean", "upper"]
    assert contrast.loc["log_beta_mean", "lower"] < 0 < contrast.loc["log_beta_mean", "upper"]
