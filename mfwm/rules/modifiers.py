"""What can be added to any rule's name, as in hybrid+forgetting+second-letter.

A modifier is put in front of the rule's class, so `super()` here is the rule as it was.
"""

from collections.abc import Hashable
from dataclasses import replace

from mfwm.rules.arithmetic import Number
from mfwm.rules.parameters import STICKINESS, Prior, rate
from mfwm.rules.rule import REPEAT, Rule, Values
from mfwm.rules.trial import Situation, Trial
from mfwm.tasks.form import symbols


class Stickiness(Rule):
    name = "stickiness"
    label = "stickiness"
    belief = "It also tends to aim for the same final state as last time."
    equations = (r"\operatorname{logit} P(a) \mathrel{+}= \text{stickiness} \cdot \text{rep}", REPEAT)
    parameters = (replace(STICKINESS, default=0.5),)

    def logit(self, p: Values, trial: Situation) -> Number:
        return super().logit(p, trial) + p["stickiness"] * trial.repeat


class Forgetting(Rule):
    name = "forgetting"
    label = "forgetting"
    belief = "The values that a trial doesn't update fade back towards 0.5."
    equations = (
        r"\text{every other } Q \text{ and } V \mathrel{+}= \text{forgetting} \cdot (0.5 - \text{itself})",
    )
    parameters = (
        rate(
            "forgetting",
            "Forgetting rate",
            "How far unused values fade each trial.",
            0.2,
            Prior(-1.5, 1.5, 1),
        ),
    )

    def learn(self, p: Values, trial: Trial) -> None:
        super().learn(p, trial)
        self.V.forget(p["forgetting"])
        if hasattr(self, "Q"):
            self.Q.forget(p["forgetting"])


class View(Rule):
    """Changes what the model-free part takes the state to be."""

    parameters = ()

    @classmethod
    def unsuited(cls, initial_states: list[str]) -> str:
        if not symbols(initial_states):
            return "needs initial states of two symbols"
        if not hasattr(cls(len(initial_states), second_choice=True), "Q"):
            return "has no model-free part whose state could change"
        return super().unsuited(initial_states)


class FirstLetter(View):
    name = "first-letter"
    label = "first letter only"
    belief = "Only the first symbol counts as the state, so AA and AB are one situation."
    equations = (r"s = \text{the first symbol}",)

    @classmethod
    def sees(cls, state: tuple[str, str] | str) -> Hashable:
        return state[0]


class SecondLetter(View):
    name = "second-letter"
    label = "second letter only"
    belief = "Only the second symbol counts as the state, so AB and BB are one situation."
    equations = (r"s = \text{the second symbol}",)

    @classmethod
    def sees(cls, state: tuple[str, str] | str) -> Hashable:
        return state[1]


class SameOrDifferent(View):
    name = "same-or-different"
    label = "same or different"
    belief = "The state is whether the symbols match, so AB and BA are one situation."
    equations = (r"s = \text{whether the symbols match}",)

    @classmethod
    def sees(cls, state: tuple[str, str] | str) -> Hashable:
        return state[0] == state[1]


MODIFIERS = {each.name: each for each in (Stickiness, Forgetting, FirstLetter, SecondLetter, SameOrDifferent)}
VIEWS = [name for name, modifier in MODIFIERS.items() if issubclass(modifier, View)]
