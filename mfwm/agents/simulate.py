"""Lets agents play, and writes down what they did as a trial table."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.special import betaincinv, ndtr

from mfwm import labels
from mfwm.agents.playing import play
from mfwm.arrays import Floats
from mfwm.errors import InputError, listed
from mfwm.rules import Parameter, Rule, rule_labels, rule_named
from mfwm.rules.moderation import moderated, usually_on
from mfwm.settings import DEFAULT_SEED, Settings
from mfwm.tasks.environment import Schedule
from mfwm.tasks.task import STAKE, Task
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import MAX_PARTICIPANTS, MAX_ROWS, MODERATOR, OPTIONS, REWARD_PROBS, trial_table


def checked_values(rule: type[Rule], second_choice: bool, values: Mapping[str, float]) -> dict[str, float]:
    """A value for each of the rule's parameters: the given one, or else its default."""
    valid = rule.parameters_for(second_choice)
    for name, value in values.items():
        if name not in valid:
            renamed = " It is now stickiness, which lies outside beta." if name == "perseveration" else ""
            raise InputError(
                f"The {rule.name} agent has no parameter {name!r} on this task.{renamed} "
                f"It has: {listed(valid, 20)}."
            )
        link = valid[name].link
        if not (np.isfinite(value) and link.low <= value <= link.high):
            raise InputError(f"{name} can't be {value:g}: it runs from {link.low:g} to {link.high:g}.")
    return {name: values.get(name, parameter.default) for name, parameter in valid.items()}


class Population(Settings):
    """Agents of one kind, and how they differ from each other."""

    agent: str
    values: dict[str, float] = Field(default_factory=dict)  # the median agent; defaults for the rest
    spread: float = Field(default=0.0, ge=0, le=3)  # times a parameter's usual SD on its link's scale
    # A fit's population has its own SDs there. The paper's rates are Beta, with their value as mean.
    sds: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    concentrations: dict[str, PositiveFloat] = Field(default_factory=dict)

    def having(self, values: Mapping[str, float]) -> "Population":
        return self.but(values={**self.values, **values})

    def rule(self, task: Task) -> type[Rule]:
        """Any stakes shift the usual parameters, and those whose slopes have values, as beta_x_stake."""
        rule = rule_named(self.agent, task.form)
        given = [
            name for name in rule.parameters_for(task.second_choice) if f"{name}_x_{STAKE}" in self.values
        ]
        on = tuple(dict.fromkeys([*usually_on(rule), *given]))
        stakes = (STAKE,) if task.stakes and on else ()
        return moderated(rule, task.second_choice, stakes, stakes, on)

    def parameters(self, task: Task) -> dict[str, Parameter]:
        return self.rule(task).parameters_for(task.second_choice)

    def centres(self, task: Task) -> dict[str, float]:
        """Every parameter's value. Raises InputError if these agents can't play the task."""
        return checked_values(self.rule(task), task.second_choice, self.values)

    def written_out(self, task: Task) -> "Population":
        """With every value stated, so that two ways of giving the same agents are equal."""
        return self.but(values=self.centres(task), spread=self.spread if self.uses_spread(task) else 0)

    def in_short(self, task: Task) -> "Population":
        """With only the values that differ from the defaults."""
        parameters = self.parameters(task)
        return self.but(
            values={name: value for name, value in self.values.items() if value != parameters[name].default}
        )

    def uses_spread(self, task: Task) -> bool:
        """Whether some parameter has no fitted distribution."""
        return not self.parameters(task).keys() <= {*self.sds, *self.concentrations}

    def choices(self, task: Task) -> list[str]:
        """The rule, and in a few words whatever differs from its defaults."""
        parameters, centres = self.parameters(task), self.centres(task)
        said = [
            f"{name} {centres[name]:g}" for name, each in parameters.items() if centres[name] != each.default
        ]
        said += [f"SD of {name} {sd:g}" for name, sd in self.sds.items()]
        said += [f"concentration of {name} {size:g}" for name, size in self.concentrations.items()]
        return [rule_labels.model(self.agent), *said, *([f"spread {self.spread:g}"] if self.spread else [])]

    def describe(self, task: Task) -> str:
        parts, centres = [], self.centres(task)
        for name, parameter in self.parameters(task).items():
            part = f"{parameter.label[0].lower()}{parameter.label[1:]} = {centres[name]:g}".replace(
                "= -", "= −"
            )
            if name in self.concentrations:
                part += f" (Beta, concentration {self.concentrations[name]:g})"
            elif name in self.sds:
                scale = f" on the {parameter.link.name} scale" if parameter.link.prefix else ""
                part += f" (SD {self.sds[name]:g}{scale})"
            parts.append(part)
        sentences = [f"{rule_named(self.agent).label} agents with {labels.joined(parts)}."]
        if self.sds or self.concentrations:
            sentences.append("They differ from each other as in a fit of earlier data.")
        elif not self.spread:
            sentences.append("They are all alike.")
        if self.spread and self.uses_spread(task):
            sentences.append(f"The spread between agents is {self.spread:g}.")
        return " ".join(sentences)

    def deviations(self, task: Task, agents: int, rng: np.random.Generator) -> dict[str, Floats]:
        """For each parameter, where each agent stands in the population, as a standard normal score."""
        return {name: rng.standard_normal(agents) for name in self.parameters(task)}

    def at(self, deviations: Mapping[str, Floats], task: Task) -> dict[str, Floats]:
        """The parameters of agents who stand there."""
        values, centres = {}, self.centres(task)
        for name, parameter in self.parameters(task).items():
            centre, link = centres[name], parameter.link
            if name in self.concentrations and 0 < centre < 1:
                size = self.concentrations[name]
                values[name] = betaincinv(centre * size, (1 - centre) * size, ndtr(deviations[name]))
            else:
                sd = self.sds.get(name, self.spread * parameter.spread)
                with np.errstate(divide="ignore"):  # a centre at the edge of its range stays there
                    values[name] = link.natural(link.unbounded(centre) + sd * deviations[name])
        return values

    def draw(self, task: Task, agents: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Each agent's parameters."""
        return self.at(self.deviations(task, agents, rng), task)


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
    choice, final, option = (
        column[:, 0].astype(np.int8) for column in (played.choice, played.final, played.option)
    )
    agents, rows = len(schedule.length), len(schedule.state)
    start, (lowest, highest) = np.cumsum(schedule.length) - schedule.length, schedule.reward_range or (0, 1)

    def labelled(code: np.ndarray, labels: list[str]) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(code, pd.Index(labels))

    payoff = np.full((rows, 2, 2), np.nan)
    payoff[:, :, : schedule.payoff.shape[2]] = np.where(
        played.swapped[..., None], schedule.payoff[:, ::-1], schedule.payoff
    )
    paid = payoff[np.arange(rows), final, option] if schedule.reward_range else played.reward[:, 0]
    return pd.DataFrame(
        {
            "agent": np.repeat(np.arange(agents), schedule.length),
            "trial": np.arange(rows) - np.repeat(start, schedule.length) + 1,
            "initial_state": labelled(schedule.state, schedule.initial_states),
            "choice": labelled(choice, schedule.choices),
            "final_state": labelled(final, schedule.final_states),
            "common": (played.final == played.aim)[:, 0],
            "second_choice": labelled(option if "beta2" in values else np.full(rows, -1), OPTIONS),
            "reward": (lowest + (highest - lowest) * paid).round(9),
            **dict(zip(REWARD_PROBS, payoff.reshape(rows, 4).T, strict=True)),
            "forced": schedule.forced_choice >= 0,
            "second_forced": schedule.forced_option >= 0,
            "key": labelled(
                np.full(rows, -1) if schedule.key is None else choice ^ schedule.key, ["left", "right"]
            ),
        }
    )


def _on_task(
    population: Population, values: Mapping[str, Floats], task: Task, rng: np.random.Generator
) -> pd.DataFrame:
    """As `crowd_trials`, with the task's visits and stakes."""
    schedule = task.schedule(len(next(iter(values.values()))), rng)
    each_visit = {name: np.repeat(own, task.visits) for name, own in values.items()}
    crowd = crowd_trials(population.rule(task), each_visit, schedule, rng)
    if task.visits > 1:
        crowd["agent"], visit = np.divmod(crowd["agent"].to_numpy(), task.visits)
        crowd["visit"] = pd.Categorical.from_codes(visit, pd.RangeIndex(1, task.visits + 1).astype(str))
    if task.stakes:
        crowd[MODERATOR + STAKE] = np.where(schedule.moderators[STAKE] > 0, task.stakes[1], task.stakes[0])
    return crowd


def as_data_set(
    crowds: Mapping[str, pd.DataFrame],
    common_probability: float | dict[str, float],
    reward_range: tuple[float, float] | None,
    name: str,
    same_people: bool = False,
) -> DataSet:
    """Several `crowd_trials` as one data set. Each is a condition, unless it has conditions of its own."""
    sizes = {condition: int(crowd["agent"].max()) + 1 for condition, crowd in crowds.items()}
    ids = [f"{condition}-{number + 1:04}" for condition, size in sizes.items() for number in range(size)]
    rows = [len(crowd) for crowd in crowds.values()]
    frame = pd.concat(crowds.values(), ignore_index=True)
    first = np.cumsum([0, *sizes.values()])[:-1]
    if same_people:
        ids = [f"agent-{number + 1:04}" for number in range(max(sizes.values()))]
        first = np.zeros_like(first)
    frame["participant"] = pd.Categorical.from_codes(frame["agent"] + np.repeat(first, rows), pd.Index(ids))
    if "condition" not in frame:
        crowd = np.repeat(np.arange(len(rows)), rows)
        frame["condition"] = pd.Categorical.from_codes(crowd, pd.Index(list(crowds)))
    return DataSet(
        trial_table(frame),
        name,
        simulated=True,
        stated_common_probability=common_probability,
        reward_range=reward_range,
    )


def played_by(
    conditions: Mapping[str, Population],
    deviations: Iterable[Mapping[str, Floats]],
    task: Task,
    rng: np.random.Generator,
    same_people: bool = False,
) -> tuple[DataSet, pd.DataFrame]:
    """The trials of the agents at each condition's `deviations`, and their parameters in the same order."""
    crowds, truth = {}, []
    for (condition, population), own in zip(conditions.items(), deviations, strict=True):
        values = population.at(own, task)
        truth.append(pd.DataFrame(values))
        check_size(len(truth[-1]), len(conditions) * len(truth[-1]) * task.trials * task.visits)
        crowds[condition] = _on_task(population, values, task, rng)
    data = as_data_set(
        crowds, task.common_probability, task.reward_range, " and ".join(conditions) + " agents", same_people
    )
    return data, pd.concat(truth, ignore_index=True)


def simulate_with_truth(
    conditions: Mapping[str, Population], task: Task, agents: int, seed: int | Sequence[int] = DEFAULT_SEED
) -> tuple[DataSet, pd.DataFrame]:
    """`agents` agents in each condition, and their parameters, indexed by participant."""
    check_size(agents * len(conditions), agents * len(conditions) * task.trials)
    rng = np.random.default_rng(seed)
    deviations = (population.deviations(task, agents, rng) for population in conditions.values())
    data, truth = played_by(conditions, deviations, task, rng)
    return data, truth.set_axis(data.participants)


def simulate(
    conditions: Mapping[str, Population], task: Task, agents: int, seed: int | Sequence[int] = DEFAULT_SEED
) -> DataSet:
    """`agents` agents in each condition."""
    return simulate_with_truth(conditions, task, agents, seed)[0]
