"""What the analyses need to know of a task: its subsets of trial pairs, what a stay is, and its terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from mfwm.tasks.task import Task

ALL = "all"
SYMBOL_JOINER = "+"  # between the two symbols of an initial state when one is longer than a character

CELLS = 4  # rewarded or not, by the two levels of a task's split

Term = tuple[str, ...]  # the predictors that it multiplies; the intercept has none
CONTROLS: list[Term] = [("best_choice",), ("best_state",)]


def term_name(term: Term) -> str:
    return "_x_".join(term) or "intercept"


def term_columns(predictors: Any, terms: Sequence[Term]) -> Floats:
    """(rows, terms), from a table or a dict of predictors."""
    ones = np.ones(len(predictors[next(iter(predictors))]))
    return np.column_stack([reduce(np.multiply, [predictors[name] for name in term], ones) for term in terms])


def symbols(initial_states: Sequence[str]) -> list[tuple[str, str]] | None:
    """Each initial state's two symbols, or None if the states aren't several pairs of symbols."""
    split = [state.split(SYMBOL_JOINER) if len(state) > 2 else list(state) for state in initial_states]
    if len(split) < 2 or any(len(parts) != 2 for parts in split):
        return None
    return [(first, second) for first, second in split]


def outcomes(graded: bool) -> tuple[str, str]:
    """Words for a reward above the middle of its range, and for one that isn't."""
    return ("High reward", "Low reward") if graded else ("Rewarded", "Unrewarded")


def plus_or_minus(holds: Bools) -> Ints:
    return 2 * holds.astype(np.int8) - 1


@dataclass(frozen=True)
class Events:
    """What happened on some trials. Each is (trials,), or for agents broadcasts to (trials, copies)."""

    state: Ints
    choice: Bools
    aim: Bools  # the final state to which the choice commonly leads
    common: Bools
    reward: Floats  # from 0 to 1
    best_state: Ints  # -1 where neither final state is known to be the better one

    def take(self, rows: Ints) -> "Events":
        return Events(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Split:
    """What tells apart the two bars after each outcome."""

    predictor: str  # in the regression
    column: str  # in tables of stays
    words: str  # as they can follow "by the previous trial's reward and"
    levels: tuple[str, str]  # where the predictor is +1, and where it is −1
    when: tuple[str, str]  # the same, in words that can follow an estimate


@dataclass(frozen=True)
class TaskForm:
    """A subclass is one task. An instance adds what a data set, or a simulation of it, is like."""

    initial_states: tuple[str, ...]
    second_choice: bool
    certain: bool  # whether no transition is ever rare
    graded: bool  # whether rewards come in several sizes
    reverses: bool  # whether the transitions reverse
    blocks: bool  # whether they do, or the better final state changes in blocks
    keys: bool  # whether the key of each first choice is known

    name: ClassVar[str]
    label: ClassVar[str]
    source: ClassVar[str] = "Daw et al., 2011"  # a key of analysis/manuscript/references.py
    usual: ClassVar["Task"]  # its environment and rewards, as simulated agents meet them
    asked_last: ClassVar[bool] = False  # whether every other task is asked first if it `fits`
    # Its subsets of trial pairs, with ALL last.
    meanings: ClassVar[dict[str, str]] = {
        ALL: "Every pair of trials. A stay is aiming for the same final state."
    }
    about_subsets: ClassVar[str] = ""
    split: ClassVar[Split] = Split(
        "transition",
        "transition",
        "transition",
        ("common", "rare"),
        ("after a common transition", "after a rare transition"),
    )
    planning_term: ClassVar[str] = "reward_x_transition"  # the one that most studies ask about
    planning_subset: ClassVar[str] = ALL  # and the subset in which they do
    first_view: ClassVar[tuple[str, ...]] = ()  # the subsets that Compare opens on, if it has any
    # The regression's predictors, in words that can follow "each predictor", and as an equation.
    coded: ClassVar[str] = "coded ±1 from the first trial of the pair"
    letters: ClassVar[dict[str, str]] = {
        "reward": "r",
        "transition": "t",
        "best_choice": "c",
        "best_state": "f",
    }

    # What a task says for itself.

    def fits(self) -> bool:
        """Whether data that are like this come from this task."""
        raise NotImplementedError

    def is_in(self, subset: str, first: Events, second: Events) -> Bools:
        """Which pairs of trials belong to a subset other than ALL."""
        raise NotImplementedError

    def stayed(self, subset: str, first: Events, second: Events) -> Bools:
        return self.aim(first) == self.aim(second)

    def predictors(self, first: Events, second: Events) -> dict[str, Any]:
        """Of each pair, from −1 to 1. The controls are 0 where no final state is known to be better."""
        transition = plus_or_minus(first.common)
        best_choice = plus_or_minus(first.aim == first.best_state) * (first.best_state >= 0)
        return {
            "reward": 2 * first.reward - 1,
            "transition": transition,
            "best_choice": best_choice,
            "best_state": best_choice * transition,  # a rare transition reverses the aim
        }

    def terms(self, subset: str) -> list[Term]:
        """Those of the stay regression, without the CONTROLS."""
        return [(), ("reward",), (self.split.predictor,), ("reward", self.split.predictor)]

    # What the rest of mfwm asks of a task.

    @staticmethod
    def every() -> list[type["TaskForm"]]:
        return sorted(TaskForm.__subclasses__(), key=lambda form: form.asked_last)

    @staticmethod
    def of(**facts: Any) -> "TaskForm":
        """The task that has these values of the fields above."""
        return next(task for form in TaskForm.every() if (task := form(**facts)).fits())

    @property
    def subsets(self) -> list[str]:
        return list(self.meanings)

    @property
    def after_outcomes(self) -> tuple[str, str]:
        """Words that can follow an estimate, for where the predictor `reward` is +1, and where it is −1."""
        if self.graded:
            return "after the highest reward", "after the lowest reward"
        return "after a reward", "after no reward"

    def aim(self, trials: Events) -> Bools:
        """With one initial state it is the choice, so that reversed transitions turn no stay round."""
        return trials.choice if len(self.initial_states) == 1 else trials.aim

    def term_names(self, subset: str = ALL) -> list[str]:
        return [term_name(term) for term in self.terms(subset)]

    def main_terms(self, subset: str = ALL) -> list[str]:
        """Those that findings are about."""
        return [term_name(term) for term in self.terms(subset) if "reward" in term]

    @property
    def has_transitions(self) -> bool:
        """Whether its analyses tell common from rare transitions. Only then can they have the CONTROLS."""
        return self.split == TaskForm.split

    def cell_of(self, predictors: Mapping[str, Any]) -> Ints:
        """Each pair's row in `cells`."""
        return 2 * (predictors["reward"] > 0).astype(np.int8) + (predictors[self.split.predictor] < 0)

    def cells(self, subset: str) -> pd.DataFrame:
        """The four bars of a stay chart: reward (0, 1), and the split's column."""
        return pd.DataFrame({"reward": [0, 0, 1, 1], self.split.column: self.split.levels * 2})

    def coding(self, subset: str) -> pd.DataFrame:
        """Each term's ±1 in each of `cells`."""
        cells = self.cells(subset)
        predictors = {
            "reward": 2 * cells["reward"] - 1,
            self.split.predictor: np.where(cells[self.split.column] == self.split.levels[0], 1, -1),
        }
        return pd.DataFrame(
            term_columns(predictors, self.terms(subset)), cells.index, self.term_names(subset)
        )

    def scores(self, subset: str, proportions: pd.DataFrame) -> pd.DataFrame:
        """From a column for each of `cells` to one for each term: the proportions, signed and averaged."""
        coding = self.coding(subset)
        return proportions.reindex(columns=coding.index) @ coding / len(coding)
