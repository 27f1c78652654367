"""The hierarchical regression of second-stage response times on the transition just seen."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.errors import InputError
from mfwm.models.design import Design
from mfwm.models.quantity import Quantity
from mfwm.models.regression.cells import Cells
from mfwm.models.regression.hierarchy import HierarchicalRegression
from mfwm.trials.dataset import DataSet

TERMS = ["intercept", "transition"]
PREDICTORS = np.array([[1.0, -1.0], [1.0, 1.0]])  # rare, common
# The transition is coded ±1, so a rare one is slower than a common one by −2 times its coefficient.
SLOWING = Quantity(
    "transition", "Slowing after rare transitions", "transition", "ms", factor=-2000, is_main=True
)
TIME = Quantity("intercept", "Second-stage response time", "intercept", "ms", factor=1000)
LONGEST_MEDIAN = 30  # seconds; beyond it the times must be in another unit, and the priors wouldn't be vague
LONGEST = 10  # times a participant's median; a longer time is a break, and one could outweigh all the rest


def _with_a_time(data: DataSet) -> pd.DataFrame:
    is_free = ~data.flagged("second_forced")[data.is_scored]
    return data.scored[is_free & np.isfinite(data.scored["rt2"])]


@lru_cache(maxsize=8)
def timed(data: DataSet) -> pd.DataFrame:
    """The scored trials whose second choice was free and has a time, and not an overlong one."""
    trials = _with_a_time(data)
    median = trials.groupby("participant")["rt2"].transform("median")
    return trials[(trials["rt2"] <= LONGEST * median) | (median <= 0)]


def overlong(data: DataSet) -> list[str]:
    """A sentence on the times that are left out for their length, if any are."""
    count = len(_with_a_time(data)) - len(timed(data))
    times = labels.count(count, "response time")
    return [f"Left out for being over {LONGEST} times that participant's median: {times}."] if count else []


@lru_cache(maxsize=8)
def _cells(data: DataSet, design: Design) -> Cells:
    trials = timed(data)
    unit, seconds = design.unit_of(trials), trials["rt2"].to_numpy()
    cells = Cells.of(design, unit, trials["common"].to_numpy(np.int64), seconds, PREDICTORS)
    return replace(cells, sum_of_squares=float((seconds[unit >= 0] ** 2).sum()))


class ResponseTimes(HierarchicalRegression):
    kind: Literal["response-times"] = "response-times"

    @property
    def title(self) -> str:
        return "Regression of second-stage response times"

    @property
    def outcome(self) -> str:
        return "response times"

    def label(self, name: str) -> str:
        return (SLOWING if name == SLOWING.name else TIME).within_sentence

    def quantities(self, tables: Mapping[str, pd.DataFrame]) -> list[Quantity]:
        return [SLOWING, TIME]

    def notes(self, data: DataSet) -> list[str]:
        return [*super().notes(data), *overlong(data)]

    def terms(self, data: DataSet) -> list[str]:
        return TERMS

    def cells(self, data: DataSet) -> Cells:
        return _cells(data, self.design(data))

    def definition(self, data: DataSet) -> dict[str, Any]:
        return super().definition(data) | ({"longest": LONGEST} if overlong(data) else {})

    def check(self, data: DataSet) -> None:
        if self.moderators:
            raise InputError("Moderators can't be added to the response times. Leave them out.")
        if not data.task.has_transitions:
            raise InputError(
                "This task's transitions are certain, so there is no rare one to slow down after."
            )
        if not data.task.second_choice:
            raise InputError("This task has no second-stage choice, so there is no response to time.")
        seconds = timed(data)["rt2"]
        if seconds.empty or not len(self.cells(data).unit):
            raise InputError("This data set has no second-stage response times (rt2).")
        if seconds.median() > LONGEST_MEDIAN:
            raise InputError(
                f"The median second-stage response time is {seconds.median():g}, which is too long to be in "
                "seconds. Read the files again with the right unit."
            )
        cells = self.cells(data)
        if not cells.estimable(np.eye(len(TERMS))).any():
            raise InputError(" ".join(self.not_estimable(data)))
        means = cells.totals**2 / np.maximum(cells.counts, 1)
        if np.isclose(means.sum(), cells.sum_of_squares or 0, rtol=1e-9):
            raise InputError("The second-stage response times don't vary from trial to trial.")

    def lacking(self, data: DataSet, cells: pd.DataFrame) -> str:
        if len(cells) == 1:
            return f"no timed trials with {'rare' if cells['transition'][0] > 0 else 'common'} transitions"
        return "too few timed trials" if len(cells) else "no timed trials"

    def describe(self, data: DataSet) -> list[str]:
        return [
            "The second-stage response time in seconds = intercept + transition, where this trial's "
            "transition is coded +1 if common and −1 if rare. A negative coefficient is therefore slowing "
            "after rare transitions, by twice that many seconds.",
            f"Completed trials were used if their time was at most {LONGEST} times that participant's "
            f"median. Their errors are normal, with one SD whose prior is half-Normal(0, {self.prior_sd:g}).",
            *overlong(data),
            *self.hierarchy(data),
        ]

    def equations(self, data: DataSet) -> list[str]:
        return [r"\text{RT}_2 \sim \operatorname{Normal}(\beta_0 + \beta_t t,\ \sigma)"]
