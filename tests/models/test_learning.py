import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import agents, printed

from mfwm.agents.fitted import fitted_agents
from mfwm.agents.simulate import Population, simulate, simulate_with_truth
from mfwm.analysis import statistics
from mfwm.analysis.learning import advice
from mfwm.engine import fits
from mfwm.engine.sampling import sample
from mfwm.models.learning import Learning
from mfwm.models.model import Effort
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.reading.read import read
from mfwm.rules import names_for, rule_named
from mfwm.tasks import TASKS
from mfwm.tasks.library.working_memory import LETTER_SUBSETS
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import stay_counts
from mfwm.trials.table import trial_table

# Pooled reward and reward × transition coefficients of agents at the fitted medians, computed independently.
FITTED = {
    "model-free": [(0.19, 0), (0, 0), (0, 0), (0, 0)],
    "model-based": [(0, 0.23), (0, -0.22), (0, -0.22), (0, 0.22)],
}


@pytest.fixture
def briefly(monkeypatch):
    """Fits in this process, with enough draws for an interval though not for the diagnostics."""
    monkeypatch.setattr(Learning, "efforts", (Effort(warmup=15, draws=120, inherits_step=True),))
    return lambda data, extras=False, **settings: sample(
        Request(data, Learning(**settings)), 2, extras=extras
    )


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
    crowd = fitted_agents(working_memory, {rule_named(name): fit.tables["participants"]}, copies=50)

    def pooled(**settings):
        return statistics.pooled(crowd, Regression(**settings)).set_index("term")["estimate"][
            ["reward", "reward_x_transition"]
        ]

    np.testing.assert_allclose([pooled(subset=subset) for subset in LETTER_SUBSETS], FITTED[name], atol=0.05)
    if name == "model-free":
        assert pooled(subset="same-letters", controls=False).iloc[1] == pytest.approx(0.22, abs=0.05)


def test_the_hybrid_finds_that_people_repeat_their_aim(working_memory, briefly):
    found = briefly(working_memory, name="hybrid").table().set_index("parameter")
    assert found.loc["stickiness_mean", "lower"] > 0.1


def test_every_rule_is_recovered_from_its_own_agents(briefly):
    """Each study is a fresh draw of agents, so the intervals of all of them together should cover 95%."""
    covered = []
    for seed, name in enumerate(
        [*names_for(TASKS["daw"].form), "model-based+stickiness+forgetting", "same-or-different"]
    ):
        task = TASKS["working-memory" if name == "same-or-different" else "daw"].but(trials=200)
        values = {"lambda": 0.6} if "lambda" in rule_named(name).parameters_for(True) else {}
        data, truth = simulate_with_truth(
            {"all": Population(agent=name, values=values, spread=0.7)}, task, 16, seed
        )
        people = briefly(data, ("participants",), name=name).tables["participants"]
        people["true"] = truth.to_numpy()[
            people["participant"], truth.columns.get_indexer(people["parameter"])
        ]
        covered.append(people["true"].between(people["lower"], people["upper"]))
        ranks = people.groupby("parameter")[["true", "median"]].rank()
        assert covered[-1].mean() > 0.8, name
        assert ranks["true"].corr(ranks["median"]) > 0.4, name
    assert 0.91 < pd.concat(covered).mean() < 0.985


def test_the_clinic_studys_five_effects_are_recovered(real, briefly):
    data = read([real / "data" / "clinic-simulated"]).data
    covariates = {"formula": "age + symptom + group * medication"}
    found = briefly(data, name="two-weight", covariates=covariates).table().set_index("parameter")
    truth = {"age": 1.5, "symptom": -1.2, "group": -1.5, "medication": 1, "group_x_medication": 3}
    for effect, value in truth.items():
        row = found.loc[f"beta_mb_x_{effect}"]
        assert abs(row["mean"] - value) < 2.5 * row["sd"] and row["mean"] * value > 0, effect


def two_conditions(first, second, **task):
    """Agents of two conditions, who may have played different tasks."""
    parts = [
        simulate({name: population}, TASKS["daw"].but(**{key: pair[n] for key, pair in task.items()}), 16, n)
        for n, (name, population) in enumerate({"a": first, "b": second}.items())
    ]
    return pd.concat([part.trials.astype({"participant": str, "condition": str}) for part in parts])


def test_paired_conditions_recover_a_difference_in_w(briefly):
    low, high = (Population(agent="hybrid", values={"beta": 10, "lambda": 0.7, "w": w}) for w in (0.2, 0.8))
    trials = two_conditions(low, high, trials=(120, 120))
    data = DataSet(trial_table(trials.assign(participant=trials["participant"].str[2:])))
    found = briefly(data, name="hybrid", by_condition=True).table()
    contrast = found.query("condition == 'b - a'").set_index("parameter")
    assert data.paired and "logit_w_sd_within" in set(found["parameter"])
    assert 0 < contrast.loc["w_mean", "lower"] < 0.6 < contrast.loc["w_mean", "upper"]
    assert contrast.loc["log_beta_mean", "lower"] < 0 < contrast.loc["log_beta_mean", "upper"]


def test_each_condition_plans_with_its_own_transition_probability(briefly):
    alike = Population(agent="model-based", values={"beta": 10})
    data = DataSet(trial_table(two_conditions(alike, alike, common_probability=(0.6, 0.9))))
    found = briefly(data, name="model-based", by_condition=True).table().query("parameter == 'log_beta_mean'")
    assert list(np.exp(found["mean"])[:2]) == pytest.approx([10, 10], rel=0.2)  # pooled, they are 4 and 16


def test_a_recurring_condition_is_one_learner_and_skipped_trials_teach(briefly):
    data = agents("daw", 16, 200, agent="model-based", spread=0, alpha=0.1, beta=15)
    labels = np.random.default_rng(1).choice(["low", "high"], len(data.trials))
    data = replace(data, trials=trial_table(data.trials.assign(condition=labels)), skip_first=100)
    fit = briefly(data, True, name="model-based")
    found = fit.table().set_index("parameter")["mean"]
    assert (found["alpha_mean"], np.exp(found["log_beta_mean"])) == pytest.approx((0.1, 15), rel=0.25)
    assert len(fit.tables["pointwise"]) == 16 * 100

    # The true rule's free-running agents show the pattern of the trials that it was fitted to.
    cell = ["condition", "reward", "transition"]
    observed = stay_counts(data).set_index(cell).eval("stays / pairs")
    repeats = fit.tables["pattern"].groupby(cell)["pooled"]
    assert ((observed - repeats.mean()).abs() / repeats.std()).max() < 3.5


def test_known_parameters_are_recovered_with_the_real_settings():
    population = Population(agent="two-weight+bias", values={"lambda": 0.6, "bias": 0.3}, spread=0.7)
    data, truth = simulate_with_truth({"all": population}, TASKS["daw"].but(trials=200), 40, seed=5)
    fit = sample(Request(data, Learning(name="two-weight+bias")), 2, extras=("participants",))
    people = fit.tables["participants"]
    true = truth.to_numpy()[people["participant"], truth.columns.get_indexer(people["parameter"])]
    assert fit.passed and 0.9 < ((people["lower"] < true) & (true < people["upper"])).mean() < 0.99
    group = fit.table().set_index("parameter")
    for name in ("beta_mb", "beta_mf", "stickiness", "bias"):
        assert group.loc[f"{name}_mean", "lower"] < truth[name].mean() < group.loc[f"{name}_mean", "upper"]


def test_a_patient_study_passes_although_some_people_have_two_modes(real):
    data = read([real / "data" / "labs" / "wyckmans2019"]).data
    fit = sample(Request(data, Learning(name="two-weight+bias")), 2, extras=False)
    assert fit.passed and fit.run["draws"] <= 1200
    assert fit.table().set_index("parameter").loc["bias_sd", "mean"] == pytest.approx(0.52, abs=0.05)


def test_a_hopeless_fit_stops_at_its_first_look_and_names_another_account(monkeypatch):
    crawling = Effort(
        warmup=5, draws=50, most_draws=500, adapt_delta=0.9999, max_treedepth=1, inherits_step=True
    )
    monkeypatch.setattr(Learning, "efforts", (crawling,))
    data = agents(count=8)
    fit = sample(Request(data, Learning(name="hybrid")), 2, extras=("participants",))
    assert not fit.passed and fit.run["draws"] == 50
    assert re.fullmatch(
        "The chains disagree on “.+”. The nearest .* is hybrid[+]bias.", advice.after_failure(fit, data)
    )
    with_bias = replace(fit, model=Learning(name="hybrid+bias"))
    with_bias.__dict__["quantities"] = {**fit.quantities, "bias": None}
    assert advice.nearest(with_bias, data) == "two-weight+bias"
    assert "two-weight" not in advice.after_failure(with_bias, data, tried=["two-weight+bias"])
    with_trace = replace(fit, model=Learning(name="hybrid+bias+choice-trace"))
    with_trace.__dict__["quantities"] = with_bias.quantities
    assert advice.nearest(with_trace, data) == "hybrid+bias"


@pytest.mark.parametrize(("bias", "is_evident"), [(0, False), (0.6, True)])
def test_a_missing_bias_is_noticed(briefly, bias, is_evident):
    data = agents("daw", 16, 150, agent="model-based+stickiness+bias", spread=0, bias=bias)
    fit = briefly(data, ("participants",), name="model-based+stickiness")
    assert advice.lacks_a_bias(fit, data) == is_evident
