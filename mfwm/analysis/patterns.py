"""A data set's stay pattern in every subset at once, with no Stan."""

import pandas as pd

from mfwm.models.regression import Regression
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import filled_subsets, stay_counts


def stays_by_subset(data: DataSet) -> pd.DataFrame:
    """For one condition: panel (the subset), reward, transition, stays, pairs, observed."""
    counts = stay_counts(data).drop(columns="condition").rename(columns={"subset": "panel"})
    return counts.assign(observed=counts["stays"] / counts["pairs"].where(counts["pairs"] > 0))


def pooled_by_subset(data: DataSet, model: Regression) -> pd.DataFrame:
    """For one condition: each subset's two main coefficients, and the larger standard error."""
    rows = []
    for subset in filled_subsets(data, model.missed):
        pooled = (
            model.but(subset=subset).pooled(data).set_index("term").loc[["reward", "reward_x_transition"]]
        )
        rows.append({"subset": subset, **pooled["estimate"].to_dict(), "standard_error": pooled["se"].max()})
    return pd.DataFrame(rows)
