"""Lets agents play, and writes down what they did as a trial table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit, logit

from mfwm.agents.learners import PARAMETERS, Learner, Outcome, agent_named
from mfwm.agents.task import Schedule, Task
from mfwm.errors import InputError, listed
from mfwm.settings import DEFAULT_SEED, Settings
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import (
    MAX_PARTICIPANTS,
    MAX_ROWS,
    OPTIONS,
    REWARD_PROBS,
    Floats,
    Ints,
    trial_table,
)

# Population.spread is an SD of logit rates and log betas. Perseveration is multiplied by beta,
# so the same SD would swamp every other effect.
PERSEVERATION_SPREAD = 0.1


class Population(Settings):
    """Agents of one kind, and how they differ from each other."""

    agent: str
    values: dict[str, float] = Field(default_factory=dict)  # the median agent; defaults for the rest
    spread: float = Field(default=0.0, ge=0, le=3)
    people: list[dict[str, float]] = Field(default_factory=list)  # if given, agents are drawn from these

    def describe(self) -> str:
        if self.people:
            return f"{self.agent} agents, drawn from {len(self.people)} fitted participants."
        values = (
            ", ".join(f"{name} {value:g}" for name, value in self.values.items()) or "the default parameters"
        )
        return f"{self.agent} agents with {values}, and a spread of {self.spread:g}."

    def draw(self, task: Task, agents: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Each agent's parameters."""
        valid = agent_named(self.agent, task.initial_states).parameters(task.second_choice)
        if unknown := [name for name in self.values if name not in valid]:
            raise InputError(
                f"The {self.agent} agent has no parameter {unknown[0]!r} on this task. It has: "
                f"{listed(valid)}."
            )
        if self.people:
            chosen = pd.DataFrame(self.people).sample(agents, replace=True, random_state=rng)
            return {
                name: np.full(agents, chosen.get(name, PARAMETERS[name].default), float) for name in valid
            }
        return {name: self._scatter(name, rng.normal(0, self.spread, agents)) for name in valid}

    def _scatter(self, name: str, deviation: Floats) -> Floats:
        parameter = PARAMETERS[name]
        centre = self.values.get(name, parameter.default)
        if not parameter.low <= centre <= parameter.high:
            raise InputError(
                f"{name} can't be {centre:g}: it runs from {parameter.low:g} to {parameter.high:g}."
            )
        if parameter.high == 1:
            return expit(logit(centre) + deviation)
        return centre * np.exp(deviation) if parameter.low == 0 else centre + PERSEVERATION_SPREAD * deviation


def check_size(agents: int, rows: int) -> None:
    if not 1 <= agents <= MAX_PARTICIPANTS or rows > MAX_ROWS:
        raise InputError(
            f"{agents:,} agents with {rows:,} trials in all can't be simulated. A data set holds 1 to "
            f"{MAX_PARTICIPANTS:,} participants and at most {MAX_ROWS:,} trials."
        )


def play(
    agent: type[Learner], values: Mapping[str, Floats], schedule: Schedule, rng: np.random.Generator
) -> pd.DataFrame:
    """Free-running agents' trials, with the agent's number from 0 in the column `agent`."""
    learner = agent(values, schedule.initial_states, schedule.common_probability)
    agents, rows = len(schedule.length), len(schedule.state)
    start = np.cumsum(schedule.length) - schedule.length
    played = np.zeros((4, rows), np.int8)
    option: Ints = np.zeros(agents, np.int64)
    for trial in range(schedule.length.max()):
        row = start + np.minimum(trial, schedule.length - 1)  # finished agents idle on their last trial
        state, destination = schedule.state[row], schedule.destination[row]
        chance = rng.random((4, agents))
        choice = (chance[0] >= expit(learner.logit(state, destination))).astype(np.int64)
        final = destination ^ choice ^ (chance[1] >= schedule.common_probability)
        if "beta2" in values:
            option = (chance[2] >= expit(learner.second_logit(final))).astype(np.int64)
        reward = (chance[3] < schedule.reward_probability[row, final, option]).astype(np.int64)
        learner.learn(Outcome(state, destination, choice, final, option, reward))
        playing = trial < schedule.length
        played[:, row[playing]] = np.array([choice, final, option, reward])[:, playing]

    def labelled(code: np.ndarray, labels: list[str]) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(code, pd.Index(labels))

    probability = np.full((rows, 2, 2), np.nan)
    probability[:, :, : schedule.reward_probability.shape[2]] = schedule.reward_probability
    return pd.DataFrame(
        {
            "agent": np.repeat(np.arange(agents), schedule.length),
            "trial": np.arange(rows) - np.repeat(start, schedule.length) + 1,
            "initial_state": labelled(schedule.state, schedule.initial_states),
            "choice": labelled(played[0], schedule.choices),
            "final_state": labelled(played[1], schedule.final_states),
            "common": played[1] == schedule.destination ^ played[0],
            "second_choice": labelled(played[2] if "beta2" in values else np.full(rows, -1), OPTIONS),
            "reward": played[3],
            **dict(zip(REWARD_PROBS, probability.reshape(rows, 4).T, strict=True)),
        }
    )


def as_data_set(crowds: Mapping[str, pd.DataFrame], common_probability: float, name: str) -> DataSet:
    """What `play` returned for each condition, as one data set. No agent is in two conditions."""
    sizes = {condition: int(crowd["agent"].max()) + 1 for condition, crowd in crowds.items()}
    ids = [f"{condition}-{number + 1:04}" for condition, size in sizes.items() for number in range(size)]
    rows = [len(crowd) for crowd in crowds.values()]
    frame = pd.concat(crowds.values(), ignore_index=True)
    first = np.cumsum([0, *sizes.values()])[:-1]
    frame["participant"] = pd.Categorical.from_codes(frame["agent"] + np.repeat(first, rows), pd.Index(ids))
    frame["condition"] = pd.Categorical.from_codes(
        np.repeat(np.arange(len(rows)), rows), pd.Index(list(crowds))
    )
    return DataSet(trial_table(frame), name, simulated=True, stated_common_probability=common_probability)


def simulate_with_truth(
    conditions: Mapping[str, Population], task: Task, agents: int, seed: int | Sequence[int] = DEFAULT_SEED
) -> tuple[DataSet, pd.DataFrame]:
    """`agents` agents in each condition, and their parameters, indexed by participant."""
    check_size(agents * len(conditions), agents * len(conditions) * task.trials)
    rng = np.random.default_rng(seed)
    crowds, truth = {}, []
    for condition, population in conditions.items():
        values = population.draw(task, agents, rng)
        agent = agent_named(population.agent, task.initial_states)
        crowds[condition] = play(agent, values, task.schedule(agents, rng), rng)
        truth.append(pd.DataFrame(values))
    data = as_data_set(crowds, task.common_probability, " and ".join(conditions) + " agents")
    return data, pd.concat(truth).set_axis(data.participants)


def simulate(
    conditions: Mapping[str, Population], task: Task, agents: int, seed: int | Sequence[int] = DEFAULT_SEED
) -> DataSet:
    """`agents` agents in each condition."""
    return simulate_with_truth(conditions, task, agents, seed)[0]
