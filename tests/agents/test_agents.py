import numpy as np
import pytest
from support import agents

from mfwm.agents.extrapolation import Extrapolation, crossing, extrapolate
from mfwm.analysis.simulated.agents import pooled_by_subset
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.rules import names_for
from mfwm.tasks import TASKS

# Pooled reward and reward × transition coefficients in the four subsets, from an independent simulation.
EXPECTED = {
    "model-free": [(1.00, 0), (0, 0), (0, 0), (0, 0)],
    "model-based": [(0, 0.67), (0, -0.65), (0, -0.65), (0, 0.66)],
    "first-letter": [(0.99, 0), (1.00, 0), (0, 0), (0, 0)],
    "second-letter": [(0.99, 0), (0, 0), (1.01, 0), (0, 0)],
    "same-or-different": [(1.00, 0), (0, 0), (0, 0), (1.01, 0)],
    "transition-dependent": [(0.43, 0.64), (-0.43, -0.66), (-0.44, -0.63), (0.43, 0.65)],
}


def pattern(agent, count=2000, **values):
    data = agents("working-memory", count, 250, agent=agent, spread=0, **values)
    return pooled_by_subset(data, Regression())[["reward", "reward_x_transition"]].to_numpy()[:4]


@pytest.mark.parametrize("agent", EXPECTED)
def test_stay_patterns(agent):
    np.testing.assert_allclose(pattern(agent), EXPECTED[agent], atol=0.05)


@pytest.mark.parametrize(("w", "agent"), [(0, "model-free"), (1, "model-based")])
@pytest.mark.parametrize("task", TASKS)
def test_the_hybrids_ends_are_the_pure_agents(task, w, agent):
    mixed, pure = (
        pooled_by_subset(agents(task, 1500, 200, agent=name, spread=0, **values), Regression()).iloc[0]
        for name, values in (("hybrid", {"w": w}), (agent, {}))
    )
    for term in TASKS[task].form.main_terms(TASKS[task].form.subsets[0]):
        assert mixed[term] == pytest.approx(pure[term], abs=0.06)


def test_the_seed_decides_everything():
    assert agents(seed=3).digest == agents(seed=3).digest != agents(seed=4).digest


def test_daws_task():
    schedule = TASKS["daw"].schedule(300, np.random.default_rng(1))
    walk = schedule.payoff.reshape(300, -1, 4)
    assert 0.25 <= walk.min() < 0.251 and 0.749 < walk.max() <= 0.75
    assert np.diff(walk, axis=1).std() == pytest.approx(0.025, rel=0.04)
    assert agents("daw", 300, 200).completed["common"].mean() == pytest.approx(0.7, abs=0.01)
    assert "first-letter" not in names_for(TASKS["daw"].form)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "first-letter"}, "needs initial states of two symbols"),
        ({"gamma": 1}, "no parameter 'gamma' on this task. It has: alpha1"),
        ({"w": 1.5}, "w can't be 1.5: it runs from 0 to 1"),
        ({"count": 5001}, "1 to 5,000 participants"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        agents(**options)


def test_q_learning_percentages():
    accuracy = extrapolate(Extrapolation()).accuracy
    np.testing.assert_allclose(accuracy["percent_correct"], [96.2, 92.3, 88.8, 84.8, 81.0], atol=1)
    assert 12 < crossing(accuracy, 87) < 16
    assert crossing(accuracy, 50) is None
