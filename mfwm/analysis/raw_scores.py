"""Participants' scores that need no model, and the plain statistics that relate them."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mfwm.models import response_times as times
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import NO_CONDITION

CELLS = ["stay_rewarded_common", "stay_rewarded_rare", "stay_unrewarded_common", "stay_unrewarded_rare"]
# Each term's ±1 coding of the four cells.
SIGNS = pd.DataFrame(
    {
        "intercept": [1, 1, 1, 1],
        "reward": [1, 1, -1, -1],
        "transition": [1, -1, 1, -1],
        "reward_x_transition": [1, -1, -1, 1],
    },
    index=CELLS,
)
TERMS = list(SIGNS.columns)
Z_95 = 1.959964
FEWEST = 4  # people; a correlation of fewer has no interval
METHOD = (
    "A raw score is the mean of a participant's four stay proportions (rewarded or not, after a common or a "
    "rare transition), each signed by the term's ±1 coding. Anyone with an empty cell has none."
)
SLOWING_METHOD = (
    "Slowing is a participant's mean second-stage response time after rare transitions, minus the mean after "
    "common ones, in seconds. "
    f"A time over {times.LONGEST} times that participant's median is left out."
)
NO_CONTROLS = (
    "Raw scores have no control predictors for the better final state, so model-free learning alone could "
    "produce a reward × transition score."
)


def cell_counts(pairs: pd.DataFrame, by: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The numbers of stays and of pairs, indexed `by`, with a column for each of CELLS."""
    cell = 2 * (1 - pairs["reward"]) + (1 - pairs["common"])
    counts = pairs.assign(cell=cell).groupby([*by, "cell"])["stay"].agg(["sum", "size"])
    stays, totals = (
        counts[name].unstack("cell", fill_value=0).reindex(columns=range(4), fill_value=0)
        for name in ("sum", "size")
    )
    return stays.set_axis(CELLS, axis=1), totals.set_axis(CELLS, axis=1)


def raw_scores(pairs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Indexed `by`, with a column for each of TERMS. A row is NaN if one of its cells has no pairs."""
    stays, totals = cell_counts(pairs, by)
    return (stays / totals) @ SIGNS / 4


def raw_intervals(pairs: pd.DataFrame, by: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The lower and upper ends of the raw scores' 95% intervals.

    Half a stay and half a switch are added to each cell, so that no proportion is taken as certain.
    """
    stays, totals = cell_counts(pairs, by)
    share = (stays + 0.5) / (totals.where(totals > 0) + 1)
    centre = share @ SIGNS / 4
    margin = Z_95 * np.sqrt((share * (1 - share) / (totals + 1)).sum(axis=1)) / 4
    return centre.sub(margin, axis=0), centre.add(margin, axis=0)


def timed(data: DataSet) -> pd.DataFrame:
    """The trials with a second-stage response time. Without a second choice there are none."""
    return times.timed(data) if data.has_second_choice else data.scored.iloc[:0]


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


def correlation(first: pd.Series, second: pd.Series) -> dict[str, float]:
    """Pearson's r as mean, with Fisher's 95% interval, over the participants who have both values."""
    both = pd.concat([first, second], axis=1).dropna()
    if len(both) < FEWEST or (both.nunique() == 1).any():
        return {"mean": np.nan, "lower": np.nan, "upper": np.nan, "participants": len(both)}
    r = float(np.corrcoef(both.to_numpy(float).T)[0, 1])
    z, margin = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)), Z_95 / np.sqrt(len(both) - 3)
    return {"mean": r, "lower": np.tanh(z - margin), "upper": np.tanh(z + margin), "participants": len(both)}


def means(table: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """`by`, participants, mean, se and the 95% t interval, from one row a person in each group."""
    grouped = table.dropna(subset=value).groupby(by, sort=False)[value]
    found = grouped.agg(participants="size", mean="mean", se="sem").reset_index()
    margin = found["se"] * stdtrit(np.maximum(found["participants"] - 1, 1), 0.975)
    return found.assign(lower=found["mean"] - margin, upper=found["mean"] + margin)
