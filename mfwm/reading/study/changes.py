"""What differs between a stored data set and a new reading of it."""

import pandas as pd

from mfwm import labels
from mfwm.errors import listed
from mfwm.trials.coding import plain
from mfwm.trials.dataset import DataSet


def shown(value: object) -> str:
    if isinstance(value, float):
        return "unknown" if pd.isna(value) else plain(value)
    return str(value)


def changes(before: DataSet, after: DataSet) -> list[str]:
    """A sentence for each difference in the people, the number of trials and the covariates."""
    sentences, known = [], set(before.participants)
    if new := [name for name in after.participants if name not in known]:
        sentences.append(f"{labels.count(len(new), 'new participant')}: {listed(new)}.")
    if len(after.trials) != len(before.trials):
        sentences.append(f"There are {len(after.trials):,} trials, where there were {len(before.trials):,}.")
    old, now = before.covariates, after.covariates.reindex(before.visits)
    if added := [name for name in now if name not in old]:
        sentences.append(f"New covariates: {listed(added, 20)}.")
    if gone := [name for name in old if name not in now]:
        sentences.append(f"No longer covariates: {listed(gone, 20)}.")
    for name in old.columns.intersection(now.columns):
        sentences += _changed(name, old[name], now[name])
    return sentences + _changed(
        "The condition", _conditions(before), _conditions(after).reindex(before.visits)
    )


def _conditions(data: DataSet) -> pd.Series:
    played = data.trials[["participant", "visit", "condition"]].drop_duplicates().astype(str)
    return played.groupby(["participant", "visit"])["condition"].agg(" and ".join).reindex(data.visits)


def _changed(name: str, old: pd.Series, now: pd.Series) -> list[str]:
    rows = zip(old.index.get_level_values("participant"), map(shown, old), map(shown, now), strict=True)
    found = dict.fromkeys(f"{who} ({was} → {becomes})" for who, was, becomes in rows if was != becomes)
    return [f"{name} changes for {listed(found)}."] if found else []
