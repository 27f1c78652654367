"""The agents' learning rules. An instance is a whole crowd: every array has one entry an agent.

To add an agent, subclass one of these and list it in `AGENTS`. The Simulate page, the assumption
check, the planner and `mfwm simulate` read nothing else.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mfwm.errors import InputError, listed
from mfwm.trials.table import Floats, Ints, symbols

INITIAL_VALUE = 0.5


@dataclass(frozen=True)
class Parameter:
    meaning: str
    default: float
    low: float = 0.0
    high: float = 1.0
    slider: tuple[float, float] = (0.0, 1.0)


PARAMETERS = {
    "alpha": Parameter("Learning rate of the final states' values", 0.5),
    "alpha1": Parameter("Learning rate of the first-stage values", 0.5),
    "alpha2": Parameter("Learning rate of the final states' values", 0.5),
    "alpha_common": Parameter("Learning rate after a common transition", 0.8),
    "alpha_rare": Parameter("Learning rate after a rare transition", 0.2),
    "lambda": Parameter("Eligibility trace: how much of the reward reaches the first choice", 1.0),
    "w": Parameter("Weight of the model-based values", 0.5),
    "perseveration": Parameter("Pull towards the previous choice", 0.0, -np.inf, np.inf, (-1.0, 1.0)),
    "beta": Parameter("Inverse temperature of the first choice", 5.0, 0.0, np.inf, (0.0, 20.0)),
    "beta2": Parameter("Inverse temperature of the second choice", 5.0, 0.0, np.inf, (0.0, 20.0)),
}


@dataclass(frozen=True)
class Outcome:
    """What each agent did and saw on one trial, counted from 0."""

    state: Ints
    destination: Ints  # the final state to which choice 0 commonly leads
    choice: Ints
    final: Ints
    option: Ints
    reward: Ints


class Learner:
    """What all agents share: values V of the final states' options, and a softmax second choice."""

    name: ClassVar[str]
    belief: ClassVar[str]
    equations: ClassVar[tuple[str, ...]]  # LaTeX
    first_stage_parameters: ClassVar[tuple[str, ...]]
    needs_symbols: ClassVar[bool] = False

    @classmethod
    def parameters(cls, second_choice: bool) -> list[str]:
        return [*cls.first_stage_parameters, *(["beta2"] if second_choice else [])]

    def __init__(
        self, values: Mapping[str, Floats], initial_states: list[str], common_probability: float
    ) -> None:
        """`values` holds an (agents,) array for each parameter; beta2 among them means a second choice."""
        self.values = values
        self.common_probability = common_probability
        self.agent = np.arange(len(next(iter(values.values()))))
        self.v = np.full((len(self.agent), 2, 2 if "beta2" in values else 1), INITIAL_VALUE)
        seen = [self.sees(state) for state in symbols(initial_states) or initial_states]
        self.perceived = np.array([seen.index(view) for view in seen])
        self.q = np.full((len(self.agent), len(seen), 2), INITIAL_VALUE)

    def sees(self, state: tuple[str, str] | str) -> Hashable:
        """What the model-free values take an initial state to be."""
        return state

    def logit(self, state: Ints, destination: Ints) -> Floats:
        """Log odds of choice 0."""
        raise NotImplementedError

    def second_logit(self, final: Ints) -> Floats:
        """Log odds of option 0."""
        return self.values["beta2"] * (self.v[self.agent, final, 0] - self.v[self.agent, final, 1])

    def learn(self, seen: Outcome) -> None:
        raise NotImplementedError

    def cached_advantage(self, state: Ints) -> Floats:
        state = self.perceived[state]
        return self.q[self.agent, state, 0] - self.q[self.agent, state, 1]

    def planned_advantage(self, destination: Ints) -> Floats:
        best = np.maximum(self.v[:, :, 0], self.v[:, :, -1])
        return (2 * self.common_probability - 1) * (1 - 2 * destination) * (best[:, 0] - best[:, 1])

    def update_v(self, seen: Outcome, rate: Floats) -> None:
        cell = self.agent, seen.final, seen.option
        self.v[cell] += rate * (seen.reward - self.v[cell])


class ModelFree(Learner):
    name = "model-free"
    belief = "A choice that paid off in this initial state is worth repeating there, however it came to pay."
    equations: ClassVar[tuple[str, ...]] = (
        r"\operatorname{logit} P(a) = \beta\,[Q(s,a) - Q(s,a')]",
        r"Q(s,a) \mathrel{+}= \alpha_1 [V(f) - Q(s,a)] + \alpha_1 \lambda\,[r - V(f)]",
        r"\text{and only then } V(f) \mathrel{+}= \alpha_2 [r - V(f)]",
    )
    first_stage_parameters: ClassVar[tuple[str, ...]] = ("alpha1", "alpha2", "lambda", "beta")

    def logit(self, state: Ints, destination: Ints) -> Floats:
        return self.values["beta"] * self.cached_advantage(state)

    def learn(self, seen: Outcome) -> None:
        v = self.v[self.agent, seen.final, seen.option]
        cell = self.agent, self.perceived[seen.state], seen.choice
        self.q[cell] += self.values["alpha1"] * (v - self.q[cell] + self.values["lambda"] * (seen.reward - v))
        self.update_v(seen, self.values["alpha2"])


class ModelBased(Learner):
    name = "model-based"
    belief = "A choice is worth what the final states are worth, weighted by its chance of reaching each."
    equations: ClassVar[tuple[str, ...]] = (
        r"\operatorname{logit} P(a) = \beta \sum_f [P(f \mid s,a) - P(f \mid s,a')]\, V(f)",
        r"V(f) \mathrel{+}= \alpha\,[r - V(f)]",
    )
    first_stage_parameters: ClassVar[tuple[str, ...]] = ("alpha", "beta")

    def logit(self, state: Ints, destination: Ints) -> Floats:
        return self.values["beta"] * self.planned_advantage(destination)

    def learn(self, seen: Outcome) -> None:
        self.update_v(seen, self.values["alpha"])


class Hybrid(ModelFree):
    name = "hybrid"
    belief = "Both accounts count, mixed by the weight w, and the previous choice has a pull of its own."
    equations = (
        r"\operatorname{logit} P(a) = \beta\,[w\,\Delta Q_{mb} + (1-w)\,\Delta Q_{mf}"
        r" + \text{perseveration} \cdot \text{rep}]",
        r"\Delta Q_{mb} = \sum_f [P(f \mid s,a) - P(f \mid s,a')]\, V(f)",
        r"\Delta Q_{mf} = Q(s,a) - Q(s,a')",
        *ModelFree.equations[1:],
    )
    first_stage_parameters = ("alpha1", "alpha2", "lambda", "w", "perseveration", "beta")
    repeat: Ints | int = 0  # +1 after choice 0, -1 after choice 1

    def logit(self, state: Ints, destination: Ints) -> Floats:
        w = self.values["w"]
        advantage = w * self.planned_advantage(destination) + (1 - w) * self.cached_advantage(state)
        return self.values["beta"] * (advantage + self.values["perseveration"] * self.repeat)

    def learn(self, seen: Outcome) -> None:
        super().learn(seen)
        self.repeat = 1 - 2 * seen.choice


class FirstLetter(ModelFree):
    name = "first-letter"
    belief = "Model-free, but only the first symbol counts as the state: AA and AB are one situation."
    equations = (r"s = \text{the first symbol}", *ModelFree.equations)
    needs_symbols = True

    def sees(self, state: tuple[str, str] | str) -> Hashable:
        return state[0]


class SecondLetter(ModelFree):
    name = "second-letter"
    belief = "Model-free, but only the second symbol counts as the state: AB and BB are one situation."
    equations = (r"s = \text{the second symbol}", *ModelFree.equations)
    needs_symbols = True

    def sees(self, state: tuple[str, str] | str) -> Hashable:
        return state[1]


class SameOrDifferent(ModelFree):
    name = "same-or-different"
    belief = "Model-free, but the state is whether the symbols match: AB and BA are one situation."
    equations = (r"s = \text{whether the symbols match}", *ModelFree.equations)
    needs_symbols = True

    def sees(self, state: tuple[str, str] | str) -> Hashable:
        return state[0] == state[1]


class TransitionDependent(ModelBased):
    """Feher da Silva & Hare (2020), whose rates are the defaults."""

    name = "transition-dependent"
    belief = "Purely model-based, but an outcome teaches less when it follows a rare transition."
    equations = (
        *ModelBased.equations,
        r"\alpha = \alpha_\text{common} \text{ or } \alpha_\text{rare}, \text{ by the transition}",
    )
    first_stage_parameters = ("alpha_common", "alpha_rare", "beta")

    def learn(self, seen: Outcome) -> None:
        common = seen.final == seen.destination ^ seen.choice
        self.update_v(seen, np.where(common, self.values["alpha_common"], self.values["alpha_rare"]))


AGENTS: dict[str, type[Learner]] = {
    agent.name: agent
    for agent in (
        ModelFree,
        ModelBased,
        Hybrid,
        FirstLetter,
        SecondLetter,
        SameOrDifferent,
        TransitionDependent,
    )
}


def agents_for(initial_states: list[str]) -> list[str]:
    """The agents that make sense on a task with these initial states."""
    return [name for name, agent in AGENTS.items() if symbols(initial_states) or not agent.needs_symbols]


def agent_named(name: str, initial_states: list[str]) -> type[Learner]:
    if name not in (valid := agents_for(initial_states)):
        cause = "needs initial states of two symbols" if name in AGENTS else "doesn't exist"
        raise InputError(f"The agent {name!r} {cause}. On this task choose from: {listed(valid)}.")
    return AGENTS[name]
