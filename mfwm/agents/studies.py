"""Simulated studies in which the agents' parameters go together: across two conditions, or with a covariate.

A correlation is between normal deviations, which the population then turns into parameters. For a parameter
that is normal on its link's scale, it is therefore the ordinary correlation on that scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mfwm.agents.simulate import Population, check_size, played_by
from mfwm.arrays import Floats
from mfwm.tasks import TASKS
from mfwm.tasks.task import Task
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import NO_CONDITION, VISIT, codes, trial_table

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


def clinic(people: int = 48, trials: int = 150) -> DataSet:
    """An example with something for every page: two groups, on and off a medication, on Daw's task."""
    rng, task = np.random.default_rng(5), TASKS["daw"].but(trials=trials)
    population = Population(agent="hybrid", values={"lambda": 0.6, "stickiness": 0.5, "beta": 6}, spread=0.4)
    person, is_second = np.repeat(np.arange(people), 2), np.tile([False, True], people)  # for each visit
    is_patient, is_on = person % 2 == 1, is_second == (person % 4 < 2)
    age = rng.integers(18, 66, people)[person]
    deviations = {name: own[person] for name, own in population.deviations(task, people, rng).items()}
    deviations["w"] = 1.5 + 2 * deviations["w"] + (age - 42) / 8 - 6 * (is_patient & ~is_on)
    data, truth = played_by({NO_CONDITION: population}, [deviations], task, rng)

    visits = pd.DataFrame(
        {"participant": [f"agent-{n + 1:02}" for n in person], "visit": np.where(is_second, "2", "1")}
    )
    of_trial, rare = codes(data.trials["participant"]), data.trials["common"].to_numpy(int) == 0
    pace = rng.lognormal(np.log(0.7), 0.12, people)[person][of_trial]  # seconds
    slowing = 0.25 * truth["w"].to_numpy()[of_trial] * rare
    rt1, rt2 = pace * rng.lognormal(0, 0.25, (2, len(pace)))
    played = data.trials.assign(
        **{name: visits[name].to_numpy()[of_trial] for name in VISIT},
        rt1=rt1.round(3),
        rt2=(rt2 + slowing).round(3),
    )
    covariates = visits.assign(
        group=np.where(is_patient, "patient", "control"), medication=np.where(is_on, "on", "off"), age=age
    )
    return replace(data, trials=trial_table(played), covariates=covariates.set_index(VISIT))
