"""Orders of participants and of visits that owe nothing to their labels, or to the order of their files."""

import hashlib
import re
from contextlib import suppress
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import VISIT, codes, names

# What labs call their visits, the earliest first.
STAGES = ["baseline|before|pre(test)?", "mid|during", "after|post(test)?", "follow ?up|fu"]
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
DATE = re.compile(
    rf"\d{{6}}|\d{{4}}\W\d\d|\d/\d|\d+[-._ ]\d+[-._ ]\d+|\d\W*({MONTHS})|\b({MONTHS})\w*\W*\d", re.IGNORECASE
)


def neutral_order(data: DataSet) -> Ints:
    """Positions in `data.participants`, sorted by a hash of what each participant did.

    Shared data are put in this order. Agents that are simulated in it come out the same before and after.
    """
    trials = data.trials
    labels = [codes(trials[name]) for name in ("condition", "initial_state", "choice", "final_state")]
    played = np.column_stack(
        [*labels, trials["reward"].to_numpy(float, na_value=-1).astype(np.int64)]
    ).astype(np.int8)
    ends = np.cumsum(np.bincount(codes(trials["participant"])))  # a participant's rows lie together
    hashes = [hashlib.sha256(rows.tobytes()).hexdigest() for rows in np.split(played, ends[:-1])]
    return np.argsort(hashes, kind="stable")


def _visits_as_played(data: DataSet) -> pd.DataFrame:
    """participant and visit, each participant's in the order of their rows."""
    return data.trials[VISIT].drop_duplicates()


@lru_cache(maxsize=8)
def visits_are_personal(data: DataSet) -> bool:
    """Whether the visits' labels are dates, or differ from person to person as dates do."""
    labels, most = names(data.trials["visit"]), _visits_as_played(data)["participant"].value_counts().max()
    return bool(len(labels) > 2 * most or any(map(DATE.search, labels)))


def _place_by_name(label: str) -> tuple[int, int] | None:
    """The stage and any number of a label such as "post" or "follow-up 2"."""
    words = re.sub(r"[\W\d_]+", " ", label.lower()).strip()
    stage = next((number for number, stage in enumerate(STAGES) if re.fullmatch(stage, words)), None)
    return None if stage is None else (stage, _number_in(label))


def _number_in(label: str) -> int:
    return int(found[0]) if (found := re.search(r"-?\d+$" if label[:1] == "-" else r"\d+", label)) else 0


@lru_cache(maxsize=8)
def visit_order(data: DataSet) -> list[str]:
    """The visits' labels in the order of time: by what they say, or else as everyone played them."""
    labels = sorted(names(data.trials["visit"]))
    places = {label: place for label in labels if (place := _place_by_name(label))}
    if len(places) == len(labels):
        return sorted(labels, key=places.__getitem__)
    if len({re.sub(r"^-|\d+", "", label) for label in labels}) == 1:  # as in T1, T2 and T10
        return sorted(labels, key=_number_in)
    follows: dict[str, list[str]] = {label: [] for label in labels}
    for _, own in _visits_as_played(data).groupby("participant")["visit"]:
        for earlier, later in pairwise(own):
            follows[later].append(earlier)
    with suppress(CycleError):  # the order was counterbalanced
        return list(TopologicalSorter(follows).static_order())
    return labels


def visit_numbers(data: DataSet) -> pd.Series:
    """For each row of trials, its visit's number from 1. Personal labels are counted for each participant."""
    visits = _visits_as_played(data)
    if visits_are_personal(data):
        day = pd.to_datetime(visits["visit"].astype(str), format="ISO8601", errors="coerce", utc=True)
        in_order = visits.loc[day.sort_values(kind="stable").index] if day.notna().all() else visits
        number = in_order.groupby("participant").cumcount()
    else:
        number = visits["visit"].astype(str).map(visit_order(data).index)
    return data.trials[VISIT].merge(visits.assign(number=number + 1), how="left")["number"]


@lru_cache(maxsize=8)
def visit_covariate(data: DataSet) -> pd.Series:
    """The visit as a category in the order of time, indexed as `data.visits`. Numbers stand in for dates."""
    if visits_are_personal(data):
        number = visit_numbers(data).groupby([data.trials[name].astype(str) for name in VISIT]).first()
        levels = pd.RangeIndex(1, number.max() + 1).astype(str)
        return number.reindex(data.visits).astype(str).astype(pd.CategoricalDtype(levels))
    visit = pd.Series(data.visits.get_level_values("visit"), data.visits)
    return visit.where(visit != "").astype(pd.CategoricalDtype([name for name in visit_order(data) if name]))
