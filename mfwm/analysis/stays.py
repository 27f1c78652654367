"""Observed stay probabilities as the field reports them: the mean of participants' proportions."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mfwm.models.design import Design
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MissedRule, count_stays, pairs

CELL = ["reward", "transition"]


@lru_cache(maxsize=64)
def observed(
    data: DataSet, subset: str, missed: MissedRule = "bridge", within: Design | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each condition's four cells, and each participant's. Neither needs Stan.

    The first table has condition, reward, transition, stays, pairs, participants, and the participants' mean
    with its 95% t interval as lower and upper. The second has each participant's own proportion as mean.
    With `within`, only the participants and visits of that model count.
    """
    found = pairs(data, subset, missed)
    if within:
        found = found[within.unit_of(found) >= 0]
    people = count_stays(found, ["participant", "condition"], observed=True)
    people = people.assign(mean=people["stays"] / people["pairs"])
    across = people.groupby(["condition", *CELL])["mean"].agg(participants="size", mean="mean", se="sem")
    cells = count_stays(found, ["condition"], observed=False).merge(across.reset_index(), how="left")
    cells["participants"] = cells["participants"].fillna(0).astype(int)
    margin = cells.pop("se") * stdtrit(np.maximum(cells["participants"] - 1, 1), 0.975)
    lower, upper = (cells["mean"] - margin).clip(lower=0), (cells["mean"] + margin).clip(upper=1)
    return cells.assign(lower=lower, upper=upper), people
