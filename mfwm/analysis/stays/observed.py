"""Observed stay probabilities as the field reports them: the mean of participants' proportions."""

from functools import lru_cache

import pandas as pd

from mfwm.analysis import statistics
from mfwm.analysis.grouping import Group
from mfwm.models.design import Design
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MissedRule, count_stays, pairs

MOST_AMOUNTS = 12  # more are put in as many bins


def _pairs(
    data: DataSet, subset: str, missed: MissedRule, within: Design | None, group: Group | None
) -> pd.DataFrame:
    found = pairs(data, subset, missed)
    if group:
        found = found[group.holds(data)[found["first"] + 1]]
    return found[within.unit_of(found) >= 0] if within else found


@lru_cache(maxsize=64)
def observed(
    data: DataSet,
    subset: str,
    missed: MissedRule = "bridge",
    within: Design | None = None,
    group: Group | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each condition's cells, and each participant's. Neither needs Stan.

    The first table has condition, the cell's columns, stays, pairs, participants, and the participants' mean
    with its 95% t interval as lower and upper. The second has each participant's own proportion as mean.
    With `within`, only the participants and visits of that model count, and with `group` only its pairs.
    """
    found, cells = _pairs(data, subset, missed, within, group), data.task.cells(subset)
    people = count_stays(found, ["participant", "condition"], cells, observed=True)
    people = people.assign(mean=people["stays"] / people["pairs"])
    across = statistics.mean_shares(people, ["condition", *cells.columns], "mean").drop(columns="se")
    table = count_stays(found, ["condition"], cells, observed=False).merge(across, how="left")
    table["participants"] = table["participants"].fillna(0).astype(int)
    return table, people


@lru_cache(maxsize=16)
def by_amount(
    data: DataSet,
    subset: str,
    missed: MissedRule = "bridge",
    within: Design | None = None,
    group: Group | None = None,
) -> pd.DataFrame:
    """Stays by the previous reward: condition, amount, the split's column, and their `statistics.means`."""
    found, split = _pairs(data, subset, missed, within, group), data.task.split.column
    amount = pd.Series(data.completed["reward"].to_numpy(float)[found["first"]], found.index)
    if amount.nunique() > MOST_AMOUNTS:
        amount = amount.groupby(pd.cut(amount, MOST_AMOUNTS)).transform("mean")
    found = found.assign(amount=amount, **{split: data.task.cells(subset)[split][found["cell"]].to_numpy()})
    people = found.groupby(["condition", "amount", split, "participant"])["stay"].mean().reset_index()
    return statistics.mean_shares(people, ["condition", "amount", split], "stay").drop(columns="se")
