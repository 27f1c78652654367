"""The base of every learning rule, with the steps that most of them share."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any, ClassVar

from mfwm.rules.arithmetic import Number, maximum
from mfwm.rules.behaviour import fingerprint
from mfwm.rules.parameters import BETA2, Parameter, Shift
from mfwm.rules.table import Table
from mfwm.rules.trial import Situation, Trial
from mfwm.settings import digest_of
from mfwm.tasks.form import symbols

Values = Mapping[str, Number]  # of the parameters, by name

CACHED = r"\Delta Q_\text{mf} = Q(s,a) - Q(s,a')"
PLANNED = r"\Delta Q_\text{mb} = \sum_f [P(f \mid s,a) - P(f \mid s,a')]\, V(f)"
REPEAT = r"\text{rep} = \pm 1 \text{ for the previous aim or the other, and } 0 \text{ at first}"


class Rule:
    """A subclass says what a learner believes, how it chooses (`logit`) and how it learns (`learn`).

    An instance is one crowd of such learners. All that it remembers is in its Tables.
    """

    name: ClassVar[str]
    label: ClassVar[str]  # the name, for pages and figures
    belief: ClassVar[str] = ""
    equations: ClassVar[tuple[str, ...]] = ()  # LaTeX
    parameters: ClassVar[tuple[Parameter, ...]]
    paper_priors: ClassVar[bool] = False  # the paper's Beta rates and vague priors, which nothing inherits
    needs_rare_transitions: ClassVar[bool] = False
    files: ClassVar[dict[Path, str]] = {}  # a researcher's own files behind it, with their text
    moderators: ClassVar[tuple[str, ...]] = ()  # see moderation.py
    shifts: ClassVar[tuple[Shift, ...]] = ()

    __hash__: ClassVar[Any]  # mypy would otherwise deny that a rule's class can be a cache's key

    def __init_subclass__(cls) -> None:
        cls.paper_priors = vars(cls).get("paper_priors", False)

    def __init__(self, states: int, second_choice: bool) -> None:
        self.states, self.second_choice = states, second_choice
        self.recorded: dict[str, Number] = {}
        self.V = Table(2, 2 if second_choice else 1)  # by final state and option
        self.start()

    # What a rule says for itself.

    def start(self) -> None:
        """Sets up any tables beside V."""

    def logit(self, p: Values, trial: Situation) -> Number:
        """The log odds of choice 0."""
        raise NotImplementedError("the rule needs a method logit(self, p, trial)")

    def second_logit(self, p: Values, final: Number) -> Number:
        """The log odds of option 0, on a task with a second choice."""
        return p["beta2"] * (self.V[final, 0] - self.V[final, 1])

    def learn(self, p: Values, trial: Trial) -> None:
        raise NotImplementedError("the rule needs a method learn(self, p, trial)")

    @classmethod
    def sees(cls, state: tuple[str, str] | str) -> Hashable:
        """What the learner takes an initial state to be. States that look alike share their values."""
        return state

    @classmethod
    def unsuited(cls, initial_states: list[str]) -> str:
        """Why the rule makes no sense on a task with these initial states, or "" if it does."""
        return ""

    # Steps to build a rule from. Those of Q need `self.Q = Table(self.states, 2)` in `start`.

    Q: Table

    def record(self, **signals: Number) -> None:
        """Names values for the trial-wise export. A pair is the values of choice 0 and of choice 1."""
        self.recorded.update(signals)

    def cached_values(self, trial: Situation) -> tuple[Number, Number]:
        """What choice 0 and choice 1 are worth, by the model-free values."""
        values = self.Q[trial.state, 0], self.Q[trial.state, 1]
        self.record(model_free_value=values)
        return values

    def cached_advantage(self, trial: Situation) -> Number:
        """How much more choice 0 is worth than choice 1, by those values."""
        first, second = self.cached_values(trial)
        return first - second

    def final_values(self) -> tuple[Number, Number]:
        """What each final state is worth: its best option's V."""
        first, second = (reduce(maximum, options) for options in self.V.value)
        return first, second

    def planned_values(self, trial: Situation) -> tuple[Number, Number]:
        """What choice 0 and choice 1 are worth by planning: the final value that each can expect."""
        self.planned_advantage(trial)
        return self.recorded["model_based_value"]

    def planned_advantage(self, trial: Situation, worth: tuple[Number, Number] | None = None) -> Number:
        """The lead of choice 0 by planning. `worth` stands in for the final values."""
        a, b = worth or self.final_values()
        self.record(model_based_value=tuple(b + chance * (a - b) for chance in trial.chances))
        return trial.reach * (a - b)

    def learn_q(self, trial: Trial, rate: Number, eligibility: Number) -> None:
        """SARSA(λ) for the first choice. It uses V as it was before the trial, so it comes before learn_v."""
        q, v = self.Q[trial.state, trial.choice], self.V[trial.final, trial.option]
        self.record(transition_prediction_error=v - q)
        self.Q[trial.state, trial.choice] = q + rate * (v - q + eligibility * (trial.reward - v))

    def learn_v(self, trial: Trial, rate: Number) -> None:
        v = self.V[trial.final, trial.option]
        error = trial.reward - v
        self.record(final_value=v, reward_prediction_error=error)
        self.V[trial.final, trial.option] = v + rate * error

    # What the rest of mfwm asks of a rule.

    @property
    def tables(self) -> list[Table]:
        return [value for value in vars(self).values() if isinstance(value, Table)]

    @classmethod
    def parameters_for(cls, second_choice: bool) -> dict[str, Parameter]:
        own = {parameter.name: parameter for parameter in cls.parameters}
        own.setdefault(BETA2.name, BETA2)
        own |= {shift.name: shift for shift in cls.shifts}
        return {name: each for name, each in own.items() if second_choice or not each.second_choice_only}

    @classmethod
    def on_trial(cls, p: Values, trial: Situation) -> Values:
        """The parameters as this trial's moderators shift them."""
        shifted = dict(p)
        for shift in cls.shifts:
            by = p[shift.name] * trial.moderators[shift.effect]
            shifted[shift.of.name] = shift.of.link.shifted(shifted[shift.of.name], by)
        return shifted

    @classmethod
    @cache
    def plans(cls) -> bool:
        """Whether its choices depend on knowing the transitions."""
        return fingerprint(cls) != fingerprint(cls, turned_round=("destination", "previous_aim"))

    @classmethod
    @cache
    def uses_aims(cls) -> bool:
        """Whether it plans, or is sticky."""
        return cls.plans() or fingerprint(cls) != fingerprint(cls, turned_round=("destination",))

    @classmethod
    def views(cls, initial_states: Sequence[str]) -> list[int]:
        """For each initial state, the number of the state that the learner takes it to be."""
        seen = [cls.sees(state) for state in symbols(initial_states) or initial_states]
        distinct = list(dict.fromkeys(seen))
        return [distinct.index(view) for view in seen]

    @classmethod
    @cache
    def digest(cls, graded: bool = False) -> str:
        """Changes with what the rule does, with its priors and defaults, and with a researcher's own file.

        With `graded`, it is also sensitive to what the rule does with rewards between 0 and 1.
        """
        declared = {
            name: [each.link.name, each.default, each.spread, *vars(each.prior).values()]
            for name, each in cls.parameters_for(second_choice=True).items()
        }
        views = cls.views(["AA", "AB", "BA", "BB"])
        return digest_of(cls.name, fingerprint(cls, graded), declared, views, list(cls.files.values()))
