"""Pairs of successive trials, and their stays. People and agents are counted here, in the same way."""

from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats, Ints
from mfwm.errors import InputError, listed
from mfwm.tasks.form import ALL, Events, TaskForm
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import changes

MissedRule = Literal["bridge", "break"]
MISSED_RULES: tuple[MissedRule, ...] = get_args(MissedRule)


@lru_cache(maxsize=8)
def _first_trials(data: DataSet, missed: MissedRule) -> Ints:
    """Where each pair's first trial stands in `data.completed`."""
    completed, row = data.completed, np.flatnonzero(~data.trials["missed"])
    keep = (np.diff(data.run[row]) == 0) & data.is_scored[:-1] & ~data.flagged("forced")[1:]
    if missed == "break":
        number = completed["trial"].to_numpy()
        # Counting from the start again in a new block of a running task leaves no trial out.
        restarts = changes(completed, ["condition"])[1:] & (number[1:] == data.trials["trial"].min())
        keep &= (np.diff(row) == 1) & ((np.diff(number) == 1) | restarts)
    return np.flatnonzero(keep)


def stays_after(task: TaskForm, subset: str, events: Events, first: Ints) -> tuple[Bools, dict[str, Any]]:
    """Whether each of the trials `first` was followed by a stay, and that pair's predictors."""
    before, after = events.take(first), events.take(first + 1)
    return task.stayed(subset, before, after), task.predictors(before, after)


@lru_cache(maxsize=16)
def pairs(data: DataSet, subset: str, missed: MissedRule = "bridge") -> pd.DataFrame:
    """participant, condition, visit, stay, cell (see `TaskForm.cells`), and the task's predictors.

    Pairs are in playing order. Each belongs to the condition of its second trial, and both trials are scored.
    The column "first" says where its first trial stands in `data.completed`.
    """
    task, events, first = data.task, data.events, _first_trials(data, missed)
    if subset not in task.subsets:
        raise InputError(f"This data set has no subset {subset!r}. Choose from: {listed(task.subsets)}.")
    if subset != ALL:
        first = first[task.is_in(subset, events.take(first), events.take(first + 1))]
    stay, predictors = stays_after(task, subset, events, first)
    whose = {name: data.completed[name].array[first + 1] for name in ("participant", "condition", "visit")}
    return pd.DataFrame(
        {"first": first, **whose, "stay": stay, "cell": task.cell_of(predictors), **predictors}
    )


def filled_subsets(data: DataSet, missed: MissedRule) -> list[str]:
    """Those that have pairs."""
    return [subset for subset in data.task.subsets if not pairs(data, subset, missed).empty]


def tally(stay: Bools, place: Ints, places: int) -> tuple[Floats, Floats]:
    """The stays and the pairs in each place, as (copies, places), from agents' (pairs, copies)."""
    apart = (place + places * np.arange(stay.shape[1])).ravel()
    counts = np.bincount(2 * apart + stay.ravel(), minlength=2 * places * stay.shape[1]).reshape(
        -1, places, 2
    )
    return counts[:, :, 1].astype(float), counts.sum(axis=2, dtype=float)


def count_stays(found: pd.DataFrame, by: list[str], cells: pd.DataFrame, observed: bool) -> pd.DataFrame:
    """`by`, the columns of `cells`, stays and pairs. With `observed`, only for the cells that have pairs."""
    found = found.assign(cell=pd.Categorical(found["cell"], cells.index))
    counts = found.groupby([*by, "cell"], observed=observed)["stay"].agg(stays="sum", pairs="size")
    table = counts.reset_index().astype({**dict.fromkeys(by, str), "cell": int}).join(cells, on="cell")
    return table[[*by, *cells.columns, "stays", "pairs"]]


def stay_counts(
    data: DataSet, missed: MissedRule = "bridge", groups: pd.Series | None = None
) -> pd.DataFrame:
    """condition, subset, reward, transition, stays, pairs: for every subset that applies.

    `groups` are labels of the completed trials, and split the counts further, in a column of their name.
    """
    parts, by = [], ["condition"] if groups is None else [str(groups.name), "condition"]
    for subset in data.task.subsets:
        found = pairs(data, subset, missed)
        if groups is not None:
            found = found.assign(**{by[0]: groups.array[found["first"].to_numpy() + 1]})
        counts = count_stays(found, by, data.task.cells(subset), observed=groups is not None)
        if "transition" not in counts:  # all are common, and the bars are split by something else
            together = counts.assign(transition="common").groupby([*by, "reward", "transition"], sort=False)
            counts = together[["stays", "pairs"]].sum().reset_index()
        counts.insert(len(by), "subset", subset)
        parts.append(counts)
    return pd.concat(parts, ignore_index=True)
