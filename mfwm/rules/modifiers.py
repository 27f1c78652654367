"""What can be added to any rule's name, as in hybrid+forgetting+second-letter.

A modifier is put in front of the rule's class, so `super()` here is the rule as it was.
"""

from collections.abc import Hashable
from dataclasses import replace

from mfwm.rules.arithmetic import Number, where
from mfwm.rules.parameters import STICKINESS, Prior, rate, weight
from mfwm.rules.rule import REPEAT, Rule, Values
from mfwm.rules.table import Table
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


class Bias(Rule):
    name = "bias"
    label = "bias"
    belief = "It also prefers one aim to the other, whatever has happened."
    equations = (r"\operatorname{logit} P(\text{the first aim}) \mathrel{+}= \text{bias}",)
    parameters = (
        weight(
            "bias",
            "Bias",
            "The pull towards the first final state, or with one initial state the first choice.",
            0.5,
            Prior(0, 1, 1),
        ),
    )

    def logit(self, p: Values, trial: Situation) -> Number:
        towards = 1.0 if self.states == 1 else where(trial.destination, -1.0, 1.0)
        return super().logit(p, trial) + p["bias"] * towards


class KeyStickiness(Rule):
    name = "key-stickiness"
    label = "key stickiness"
    belief = "It also tends to press the same key as last time."
    equations = (
        r"\operatorname{logit} P(a) \mathrel{+}= \pm \text{key stickiness, for the last key or the other}",
    )
    parameters = (
        weight(
            "key_stickiness",
            "Key stickiness",
            "The pull to press the same key as last time.",
            0.5,
            Prior(0, 2, 1),
        ),
    )

    def logit(self, p: Values, trial: Situation) -> Number:
        same_key = where(trial.first, 0.0, where(trial.key == trial.previous_key, 1.0, -1.0))
        return super().logit(p, trial) + p["key_stickiness"] * same_key


class ChoiceTrace(Rule):
    name = "choice-trace"
    label = "choice trace"
    belief = "Its stickiness follows a fading trace of its aims, and not just the last one."
    equations = (
        r"\text{rep} \mathrel{+}= \alpha_\text{trace}\,(\pm 1 - \text{rep}), \text{ towards the latest aim}",
    )
    parameters = (
        rate("alpha_trace", "Learning rate, choice trace", "How far the trace moves to the latest aim."),
    )

    def start(self) -> None:
        super().start()
        self.aim_trace = Table(start=0)  # +1 stands for final state 0

    def logit(self, p: Values, trial: Situation) -> Number:
        return super().logit(p, replace(trial, trace=self.aim_trace.value))

    def learn(self, p: Values, trial: Trial) -> None:
        trace = self.aim_trace.value
        super().learn(p, replace(trial, trace=trace))
        self.aim_trace.value = trace + p["alpha_trace"] * (where(trial.aim, -1.0, 1.0) - trace)


class LearntTransitions(Rule):
    name = "learnt-transitions"
    label = "learnt transitions"
    belief = "It isn't told the transitions, and plans with those that it has learnt."
    equations = (
        r"P(f \mid s,a) \mathrel{+}= \alpha_\text{transition}\,[1 - P(f \mid s,a)], \text{ from } 0.5",
    )
    parameters = (
        rate(
            "alpha_transition",
            "Learning rate, transitions",
            "How far a transition moves the belief in it.",
            0.2,
        ),
    )

    def start(self) -> None:
        super().start()
        self.learnt_chance = Table(self.states, 2)  # of final state 0, after each choice

    def _believed(self, trial: Situation) -> tuple[Number, Number]:
        return self.learnt_chance[trial.state, 0], self.learnt_chance[trial.state, 1]

    def logit(self, p: Values, trial: Situation) -> Number:
        return super().logit(p, replace(trial, believed=self._believed(trial)))

    def learn(self, p: Values, trial: Trial) -> None:
        trial = replace(trial, believed=self._believed(trial))
        super().learn(p, trial)
        self.record(state_prediction_error=1 - trial.expected)
        chance = self.learnt_chance[trial.state, trial.choice]
        error = where(trial.final, 0.0, 1.0) - chance
        self.learnt_chance[trial.state, trial.choice] = chance + p["alpha_transition"] * error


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


ADDITIONS = [Stickiness, Bias, KeyStickiness, ChoiceTrace, LearntTransitions, Forgetting]
MODIFIERS = {each.name: each for each in [*ADDITIONS, FirstLetter, SecondLetter, SameOrDifferent]}
VIEWS = [name for name, modifier in MODIFIERS.items() if issubclass(modifier, View)]
