"""The hierarchical regression of response times, at either stage."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.errors import InputError
from mfwm.models.quantity import Quantity
from mfwm.models.regression.hierarchy import HierarchicalRegression
from mfwm.tasks.form import ALL, Term, plus_or_minus, term_name
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import moderators
from mfwm.trials.pairs import pairs
from mfwm.trials.table import SEQUENCE

STAGES = {1: "first", 2: "second"}
SLOWINGS = {
    "transition": "Slowing after rare transitions",
    "reward": "Slowing after the worse outcome",
    "same_state": "Slowing when the initial state changes",
    "reward_x_transition": "Slowing after rare transitions × previous outcome (worse − better)",
    "reward_x_same_state": "Slowing when the initial state changes × previous outcome (worse − better)",
}
LONGEST_MEDIAN = 30  # seconds; beyond it the times must be in another unit, and the priors wouldn't be vague
LONGEST = 10  # times a participant's median; a longer time is a break, and one could outweigh all the rest


def _with_a_time(data: DataSet, stage: int) -> pd.DataFrame:
    is_free = ~data.flagged("forced" if stage == 1 else "second_forced")[data.is_scored]
    return data.scored[is_free & np.isfinite(data.scored[f"rt{stage}"])]


@lru_cache(maxsize=8)
def timed(data: DataSet, stage: int = 2) -> pd.DataFrame:
    """The scored trials whose choice at that stage was free and has a time, and not an overlong one."""
    trials = _with_a_time(data, stage)
    seconds = trials[f"rt{stage}"]
    median = seconds.groupby(trials["participant"]).transform("median")
    return trials[(seconds <= LONGEST * median) | (median <= 0)]


def overlong(data: DataSet, stage: int = 2) -> list[str]:
    """A sentence on the times that are left out for their length, if any are."""
    count = len(_with_a_time(data, stage)) - len(timed(data, stage))
    times = labels.count(count, "response time")
    return [f"Left out for being over {LONGEST} times that participant's median: {times}."] if count else []


def unpaired(data: DataSet) -> str:
    """The trials that a model of the previous outcome leaves out."""
    forced = ["any whose first choice was forced"] if data.flagged("forced").any() else []
    return labels.joined(["a run's first trial", "any trial after a missed one", *forced])


def stages(data: DataSet) -> list[Literal[1, 2]]:
    """Those whose times can be analysed, with the usual one first."""
    second = data.task.second_choice and data.task.has_transitions and len(timed(data, 2))
    return [*([2] if second else []), *([1] if len(timed(data, 1)) else [])]  # type: ignore[list-item]


class ResponseTimes(HierarchicalRegression):
    """At the second stage the transition is the one just seen. At the first it is the previous trial's."""

    is_normal = True

    kind: Literal["response-times"] = "response-times"
    stage: Literal[1, 2] = 2
    previous_outcome: bool = False  # adds `reward` at the second stage; the first always has it

    @property
    def looks_back(self) -> bool:
        return self.stage == 1 or self.previous_outcome

    @property
    def times(self) -> str:
        return f"{STAGES[self.stage]}-stage response times"

    @property
    def title(self) -> str:
        return f"Regression of {self.times}"

    @property
    def outcome(self) -> str:
        return "response times" if self.stage == 2 else self.times

    def choices(self) -> list[str]:
        return [*super().choices(), *(["by the previous outcome"] if self.previous_outcome else [])]

    @property
    def _labels(self) -> dict[str, str]:
        return {**SLOWINGS, "intercept": labels.capitalised(self.times).removesuffix("s")}

    def label(self, name: str) -> str:
        plain = max(
            (each for each in self._labels if f"{name}_x_".startswith(f"{each}_x_")), key=len, default=""
        )
        words = self._labels.get(plain, "") + name.removeprefix(plain).replace("_x_", " × ")
        return words[:1].lower() + words[1:]

    def plain_terms(self, data: DataSet) -> list[Term]:
        if self.stage == 1:
            return data.task.terms(ALL)
        return [(), ("transition",), *([("reward",), ("reward", "transition")] if self.looks_back else [])]

    def shown_terms(self, data: DataSet) -> pd.DataFrame:
        """With the factor that gives milliseconds of slowing: for each predictor, −1 less +1."""
        intercept, *others = self.plain_terms(data)
        rows = [
            (term_name(term), self._labels[term_name(term)], bool(term), 1000.0 * (-2) ** len(term))
            for term in [*others, intercept]
        ]
        return pd.DataFrame(rows, columns=["term", "label", "is_main", "factor"])

    def quantities(self, tables: Mapping[str, pd.DataFrame]) -> list[Quantity]:
        return [
            Quantity(
                row["term"], row["label"], row["term"], "ms", factor=row["factor"], is_main=row["is_main"]
            )
            for row in tables["terms"].to_dict("records")
        ]

    def observed(self, data: DataSet) -> pd.DataFrame:
        trials = timed(data, self.stage)
        found = trials[SEQUENCE].assign(
            outcome=trials[f"rt{self.stage}"], place=data.completed.index.get_indexer(trials.index)
        )
        if self.stage == 2:
            found["transition"] = plus_or_minus(trials["common"].to_numpy(bool))
        if not self.looks_back:
            return found
        before = pairs(data, ALL, "break")  # after a missed trial, the miss is what came before
        predictors = ["reward", data.task.split.predictor] if self.stage == 1 else ["reward"]
        return found.merge(before[predictors].assign(place=before["first"] + 1), on="place")

    def notes(self, data: DataSet) -> list[str]:
        return [*super().notes(data), *overlong(data, self.stage)]

    def definition(self, data: DataSet) -> dict[str, Any]:
        return super().definition(data) | ({"longest": LONGEST} if overlong(data, self.stage) else {})

    def check(self, data: DataSet) -> None:
        super().check(data)
        if self.stage == 2 and not data.task.has_transitions:
            raise InputError(
                "This task's transitions are certain, so there is no rare one to slow down after."
            )
        if self.stage == 2 and not data.task.second_choice:
            raise InputError("This task has no second-stage choice, so there is no response to time.")
        seconds = self.observed(data)["outcome"]
        if seconds.empty or not len(self.cells(data).unit):
            raise InputError(f"This data set has no {self.times} (rt{self.stage}).")
        if seconds.median() > LONGEST_MEDIAN:
            raise InputError(
                f"The median of the {self.times} is {seconds.median():g}, which is too long to be in "
                "seconds. Read the files again with the right unit."
            )
        if not self.cells(data).estimable(np.eye(len(self.terms(data)))).any():
            raise InputError(" ".join(self.not_estimable(data)))
        cells = self.but(moderators=()).cells(data)  # with a moderator, a cell may hold a single time
        means = cells.totals**2 / np.maximum(cells.counts, 1)
        if np.isclose(means.sum(), cells.sum_of_squares or 0, rtol=1e-9):
            raise InputError(f"The {self.times} don't vary from trial to trial.")

    def lacking(self, data: DataSet, cells: pd.DataFrame) -> str:
        if "transition" in cells and cells["transition"].nunique() == 1:
            return f"no timed trials with {'rare' if cells['transition'][0] > 0 else 'common'} transitions"
        return "too few timed trials" if len(cells) else "no timed trials"

    def describe(self, data: DataSet) -> list[str]:
        written = " + ".join(labels.term(term_name(term), capital=False) for term in self.plain_terms(data))
        coded = f"each predictor is {data.task.coded}, and the time is that of the second"
        if self.stage == 2:
            coded = "this trial's transition is coded +1 if common and −1 if rare"
        sentences = [
            f"The {STAGES[self.stage]}-stage response time in seconds = {written}, where {coded}. A negative "
            "coefficient is therefore slowing where its predictor is −1, by twice that many seconds."
        ]
        if self.looks_back:
            high, low = data.task.after_outcomes
            sentences.append(
                f"Reward is the previous trial's: +1 {high} and −1 {low}. The model leaves out "
                f"{unpaired(data)}."
            )
        if self.moderators:
            sentences.append(f"Every term was also crossed with {labels.joined(self.moderators)}.")
        return [
            *sentences,
            *moderators(data, self.moderators).describe(),
            f"Completed trials were used if their time was at most {LONGEST} times that participant's "
            f"median. Their errors are normal, with one SD whose prior is half-Normal(0, {self.prior_sd:g}).",
            *overlong(data, self.stage),
            *self.hierarchy(data),
        ]

    def equations(self, data: DataSet) -> list[str]:
        return [
            rf"\text{{RT}}_{self.stage} \sim \operatorname{{Normal}}({self.linear(data)},\ \sigma)",
            *self.moderation,
        ]
