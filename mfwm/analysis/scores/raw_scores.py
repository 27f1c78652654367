"""Participants' scores that need no model, and the plain statistics that relate them."""

import numpy as np
import pandas as pd

from mfwm.analysis.statistics import Z_95
from mfwm.models.regression import response_times as times
from mfwm.models.regression.stays import NO_CONTROLS
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import NO_CONDITION

SLOWING_METHOD = (
    "Slowing is a participant's mean second-stage response time after rare transitions, minus the mean "
    f"after common ones, in seconds. A time over {times.LONGEST} times that participant's median is left "
    "out."
)


def method(data: DataSet) -> str:
    graded = " A reward counts as one if it is above the middle of the range." if data.task.graded else ""
    return (
        "A raw score is the mean of a participant's stay proportions, by the previous trial's reward and "
        f"{data.task.split.words}, each signed by the term's ±1 coding. Anyone with an empty cell has "
        f"none.{graded}"
    )


def cautions(data: DataSet) -> list[str]:
    return [NO_CONTROLS] if data.task.has_transitions else []


def cell_counts(
    data: DataSet, subset: str, pairs: pd.DataFrame, by: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The numbers of stays and of pairs, indexed `by`, with a column for each of the task's cells."""
    counts, cells = pairs.groupby([*by, "cell"])["stay"].agg(["sum", "size"]), data.task.cells(subset).index
    stays, totals = (
        counts[name].unstack("cell", fill_value=0).reindex(columns=cells, fill_value=0)
        for name in ("sum", "size")
    )
    return stays, totals


def raw_scores(data: DataSet, subset: str, pairs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Indexed `by`, with a column for each term. A row is NaN if one of its cells has no pairs."""
    stays, totals = cell_counts(data, subset, pairs, by)
    return data.task.scores(subset, stays / totals)


def raw_intervals(
    data: DataSet, subset: str, pairs: pd.DataFrame, by: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The lower and upper ends of the raw scores' 95% intervals.

    Half a stay and half a switch are added to each cell, so that no proportion is taken as certain.
    """
    stays, totals = cell_counts(data, subset, pairs, by)
    share = (stays + 0.5) / (totals.where(totals > 0) + 1)
    centre = data.task.scores(subset, share)
    margin = Z_95 * np.sqrt((share * (1 - share) / (totals + 1)).sum(axis=1)) / share.shape[1]
    return centre.sub(margin, axis=0), centre.add(margin, axis=0)


def timed(data: DataSet) -> pd.DataFrame:
    """The trials with a second-stage response time. Without rare transitions, none are of use."""
    return (
        times.timed(data) if data.task.second_choice and data.task.has_transitions else data.scored.iloc[:0]
    )


def response_times(trials: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """rt2_common, rt2_rare and slowing in seconds, indexed `by`, from `timed` trials."""
    means = trials.groupby([*by, "common"])["rt2"].mean().unstack("common").reindex(columns=[1, 0])
    means = means.set_axis(["rt2_common", "rt2_rare"], axis=1)
    return means.assign(slowing=means["rt2_rare"] - means["rt2_common"])


def pooled_and_each(data: DataSet) -> list[str]:
    """Everyone together, and then each condition if there are several."""
    return list(dict.fromkeys([pooled_name(data), *data.conditions]))


def pooled_name(data: DataSet) -> str:
    """The condition under which everyone together is listed."""
    if len(data.conditions) == 1:
        return data.conditions[0]
    return "all conditions" if NO_CONDITION in data.conditions else NO_CONDITION


def of_condition(rows: pd.DataFrame, condition: str, data: DataSet) -> pd.DataFrame:
    """The trials or pairs of one of `pooled_and_each`."""
    return rows if condition == pooled_name(data) else rows[rows["condition"] == condition]
