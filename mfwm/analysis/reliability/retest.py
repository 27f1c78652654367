"""Two visits of the same people as a data set of their own, and how alike a model finds them."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from mfwm.analysis import statistics
from mfwm.analysis.scores import raw_scores
from mfwm.models.model import interval
from mfwm.models.request import Fit
from mfwm.trials.dataset import DataSet
from mfwm.trials.order import visit_numbers
from mfwm.trials.table import VISIT, trial_table

OCCASIONS = ["one visit", "the other visit"]


@lru_cache(maxsize=8)
def numbered_visits(data: DataSet) -> pd.Series:
    """Each visit's number from 1, indexed by participant and visit."""
    return visit_numbers(data).groupby([data.trials[name] for name in VISIT]).first().rename("number")


def visit_names(data: DataSet) -> dict[int, str]:
    """Each number's label. Where labels differ between people, as dates do, the number stands for them."""
    found = numbered_visits(data).reset_index().groupby("number")["visit"].unique()
    return {
        number: str(own[0] if len(own) == 1 else number)
        for number, own in zip(found.index, found, strict=True)
    }


def at_visit(rows: pd.DataFrame, number: int, data: DataSet) -> pd.DataFrame:
    """The trials or pairs of one visit."""
    return rows[rows[VISIT].join(numbered_visits(data), on=VISIT)["number"] == number]


@lru_cache(maxsize=16)
def as_conditions(data: DataSet, condition: str, between: tuple[int, int]) -> DataSet | None:
    """Those who have both visits, with the visit as the condition. None if they are too few.

    A model then gives each visit its own mean, so that a practice effect doesn't count as unreliability.
    """
    if data.is_running_task and condition != raw_scores.pooled_name(data):
        return None  # one condition's trials of a running task are no task of their own
    trials = raw_scores.of_condition(data.trials.assign(number=visit_numbers(data)), condition, data)
    trials = trials[trials["number"].isin(between)]
    attended = trials.loc[trials.index.intersection(data.scored.index)].groupby("participant")["number"]
    both = attended.nunique().loc[lambda visits: visits == 2].index
    if len(both) < statistics.FEWEST:
        return None
    trials = trials[trials["participant"].isin(both)]
    occasion = pd.Categorical.from_codes((trials["number"] == between[1]).astype(int), pd.Index(OCCASIONS))
    # The former conditions stand in as visits, so that a block that started afresh still does.
    blocks = trials["condition"] if data.conditions_share_visits and not data.is_running_task else ""
    played = {data.common_probabilities[name] for name in trials["condition"].unique()}
    return replace(
        data,
        trials=trial_table(trials.assign(condition=occasion, visit=blocks)),
        covariates=pd.DataFrame(),
        stated_common_probability=played.pop() if len(played) == 1 else None,
        running_conditions=False,
    )


def correlations(fit: Fit) -> pd.DataFrame:
    """term, mean, lower and upper of σ² / (σ² + τ²), from a fit of `as_conditions`."""
    if "reliability" in fit.tables:
        rows = fit.table("reliability")
        return rows.loc[rows["term"].isin(fit.quantities), ["term", "mean", "lower", "upper", "diagnostics"]]
    names, draws = list(fit.tables["summary"]["parameter"]), fit.tables["draws"]
    quantities, shares = fit.quantities, []
    for quantity in quantities.values():
        shared, own = (draws[str(names.index(quantity.row(sd)))] ** 2 for sd in ("sd", "sd_within"))
        shares.append(shared / (shared + own))
    found = pd.DataFrame({"term": list(quantities), **interval(np.column_stack(shares))})
    return found.drop(columns="sd").assign(diagnostics=fit.diagnostics.verdict)
