"""Simulated studies in which the agents' parameters go together: across two conditions, or with a covariate.

A correlation is between normal deviations, which the population then turns into parameters. For a parameter
that is normal on its link's scale, it is therefore the ordinary correlation on that scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mfwm.agents.simulate import Population, check_size, played_by
from mfwm.agents.task import Task
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import NO_CONDITION, Floats

COVARIATE = "covariate"


def _correlated(deviation: Floats, other: Floats, correlation: float) -> Floats:
    """Still standard normal, and now correlated with `other`."""
    return correlation * other + np.sqrt(1 - correlation**2) * deviation


def paired(
    conditions: Mapping[str, Population], correlation: float, task: Task, agents: int, seed: Sequence[int]
) -> tuple[DataSet, pd.DataFrame]:
    """The same agents in two conditions, and their parameters in the first and then in the second."""
    check_size(agents, 2 * agents * task.trials)
    rng = np.random.default_rng(seed)
    first, second = (population.deviations(task, agents, rng) for population in conditions.values())
    for name in first.keys() & second.keys():
        second[name] = _correlated(second[name], first[name], correlation)
    return played_by(conditions, [first, second], task, rng, same_people=True)


def with_covariate(
    population: Population, correlations: Mapping[str, float], task: Task, agents: int, seed: Sequence[int]
) -> tuple[DataSet, pd.DataFrame]:
    """Agents with a standard normal covariate that correlates with some parameters, and their parameters."""
    check_size(agents, agents * task.trials)
    rng = np.random.default_rng(seed)
    deviations, covariate = population.deviations(task, agents, rng), rng.standard_normal(agents)
    for name, correlation in correlations.items():
        deviations[name] = _correlated(deviations[name], covariate, correlation)
    data, truth = played_by({NO_CONDITION: population}, [deviations], task, rng)
    return replace(data, covariates=pd.DataFrame({COVARIATE: covariate}, index=data.participants)), truth
