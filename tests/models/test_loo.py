import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import expit
from support import agents

from mfwm.agents.playing import replay
from mfwm.models.learning import loo
from mfwm.rules import rule_named
from mfwm.trials.sequences import sequences
from mfwm.trials.table import trial_table

RULE = rule_named("model-based")


def test_memory_does_not_hang_on_the_longest_participant():
    data = agents("daw", 30, 6000)
    short = (data.trials["trial"] <= 20) | (data.trials["participant"].cat.codes == 7)
    data = replace(data, trials=trial_table(data.trials[short]), skip_first=3)
    values = dict.fromkeys(["alpha", "beta", "beta2"], np.random.default_rng(1).random((30, 1000)))
    tracemalloc.start()
    found = loo.pointwise(RULE, values, data, sequences(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 6000 + 29 * 20 - 30 * 3
    assert peak < 6000 * 1000 * 8 * 0.7  # less than that one participant's log probabilities


def test_psis_equals_arviz():
    rng = np.random.default_rng(1)
    log_p = np.log(expit(rng.normal(1, np.geomspace(0.01, 5, 60)[:, None], (60, 1000))))
    elpd, k, _ = array_stats.loo(log_p[:, None], chain_axis=1, draw_axis=2)
    assert k.min() < 0 < 1 < k.max()
    np.testing.assert_allclose(loo.psis(log_p), [elpd, k], atol=1e-8)


def test_loo_equals_the_exact_value_of_a_known_posterior():
    """With one free parameter, the posterior and every leave-one-out posterior can be summed on a grid."""
    data = agents("working-memory", 1, 150, agent="model-based", spread=0)
    played, grid = sequences(data), np.linspace(0.01, 20, 2000)

    def values(beta):
        return {"alpha": np.full((1, len(beta)), 0.5), "beta": beta[None]}

    steps = replay(RULE, values(grid), played, data.task)
    log_p = np.concatenate([step.log_probabilities[0] for step in steps])
    weight = np.exp(log_p.sum(axis=0) - log_p.sum(axis=0).max())
    exact = np.log(weight.sum() / (weight / np.exp(log_p)).sum(axis=1))
    draws = np.random.default_rng(1).choice(grid, 4000, p=weight / weight.sum())
    found = loo.pointwise(RULE, values(draws), data, played)
    np.testing.assert_allclose(found["elpd"], exact, atol=0.02)
    worse = found.assign(elpd=found["elpd"] - np.resize([0, 0.2], len(found)))
    compared = loo.compare({"worse": worse, "true": found})
    assert list(compared["model"]) == ["true", "worse"]
    expected = pd.Series({"difference": -15, "se_difference": 0.1 * np.sqrt(150)})
    np.testing.assert_allclose(compared.loc[1, expected.index].astype(float), expected, rtol=0.01)
