"""Lets agents play, and writes down what they did as a trial table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pydantic import Field

from mfwm.agents.playing import play
from mfwm.agents.task import Schedule, Task
from mfwm.errors import InputError, listed
from mfwm.rules import Parameter, Rule, rule_named
from mfwm.settings import DEFAULT_SEED, Settings
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import (
    MAX_PARTICIPANTS,
    MAX_ROWS,
    OPTIONS,
    REWARD_PROBS,
    Floats,
    trial_table,
)


def checked_values(rule: type[Rule], second_choice: bool, values: Mapping[str, float]) -> dict[str, float]:
    """A value for each of the rule's parameters: the given one, or else its default."""
    valid = rule.parameters_for(second_choice)
    for name, value in values.items():
        if name not in valid:
            renamed = " It is now stickiness, which lies outside beta." if name == "perseveration" else ""
            raise InputError(
                f"The {rule.name} agent has no parameter {name!r} on this task.{renamed} It has: {listed(valid, 20)}."
            )
        link = valid[name].link
        if not (np.isfinite(value) and link.low <= value <= link.high):
            raise InputError(f"{name} can't be {value:g}: it runs from {link.low:g} to {link.high:g}.")
    return {name: values.get(name, parameter.default) for name, parameter in valid.items()}


def _scattered(parameter: Parameter, centre: float, deviation: Floats) -> Floats:
    with np.errstate(divide="ignore"):  # a centre at the edge of its range stays there
        return parameter.link.natural(parameter.link.unbounded(centre) + parameter.spread * deviation)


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
        rule = rule_named(self.agent, task.initial_states)
        centres = checked_values(rule, task.second_choice, self.values)
        if self.people:
            chosen = pd.DataFrame(self.people).sample(agents, replace=True, random_state=rng)
            return {
                name: np.full(agents, chosen.get(name, centre), float) for name, centre in centres.items()
            }
        return {
            name: _scattered(parameter, centres[name], rng.normal(0, self.spread, agents))
            for name, parameter in rule.parameters_for(task.second_choice).items()
        }


def check_size(agents: int, rows: int) -> None:
    if not 1 <= agents <= MAX_PARTICIPANTS or rows > MAX_ROWS:
        raise InputError(
            f"{agents:,} agents with {rows:,} trials in all can't be simulated. A data set holds 1 to "
            f"{MAX_PARTICIPANTS:,} participants and at most {MAX_ROWS:,} trials."
        )


def crowd_trials(
    rule: type[Rule], values: Mapping[str, Floats], schedule: Schedule, rng: np.random.Generator
) -> pd.DataFrame:
    """Free-running agents' trials, with the agent's number from 0 in the column `agent`."""
    played = play(rule, {name: value[:, None] for name, value in values.items()}, schedule, rng)
    choice, final, option, reward = (column[:, 0].astype(np.int8) for column in vars(played).values())
    agents, rows = len(schedule.length), len(schedule.state)
    start = np.cumsum(schedule.length) - schedule.length

    def labelled(code: np.ndarray, labels: list[str]) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(code, pd.Index(labels))

    probability = np.full((rows, 2, 2), np.nan)
    probability[:, :, : schedule.reward_probability.shape[2]] = schedule.reward_probability
    return pd.DataFrame(
        {
            "agent": np.repeat(np.arange(agents), schedule.length),
            "trial": np.arange(rows) - np.repeat(start, schedule.length) + 1,
            "initial_state": labelled(schedule.state, schedule.initial_states),
            "choice": labelled(choice, schedule.choices),
            "final_state": labelled(final, schedule.final_states),
            "common": final == schedule.destination ^ choice,
            "second_choice": labelled(option if "beta2" in values else np.full(rows, -1), OPTIONS),
            "reward": reward,
            **dict(zip(REWARD_PROBS, probability.reshape(rows, 4).T, strict=True)),
        }
    )


def as_data_set(
    crowds: Mapping[str, pd.DataFrame], common_probability: float | dict[str, float], name: str
) -> DataSet:
    """Several `crowd_trials` as one data set. Each is a condition, unless they have conditions of their own."""
    sizes = {condition: int(crowd["agent"].max()) + 1 for condition, crowd in crowds.items()}
    ids = [f"{condition}-{number + 1:04}" for condition, size in sizes.items() for number in range(size)]
    rows = [len(crowd) for crowd in crowds.values()]
    frame = pd.concat(crowds.values(), ignore_index=True)
    first = np.cumsum([0, *sizes.values()])[:-1]
    frame["participant"] = pd.Categorical.from_codes(frame["agent"] + np.repeat(first, rows), pd.Index(ids))
    if "condition" not in frame:
        crowd = np.repeat(np.arange(len(rows)), rows)
        frame["condition"] = pd.Categorical.from_codes(crowd, pd.Index(list(crowds)))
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
        agent = rule_named(population.agent, task.initial_states)
        crowds[condition] = crowd_trials(agent, values, task.schedule(agents, rng), rng)
        truth.append(pd.DataFrame(values))
    data = as_data_set(crowds, task.common_probability, " and ".join(conditions) + " agents")
    return data, pd.concat(truth).set_axis(data.participants)


def simulate(
    conditions: Mapping[str, Population], task: Task, agents: int, seed: int | Sequence[int] = DEFAULT_SEED
) -> DataSet:
    """`agents` agents in each condition."""
    return simulate_with_truth(conditions, task, agents, seed)[0]
