"""Takes out of a data set what could name a participant."""

from dataclasses import replace

import pandas as pd

from mfwm.reading.layout import Layout, built_in, from_toml
from mfwm.store.datasets import About
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import SEQUENCE, names

SHARED_NAME = "Shared study"


def pseudonyms(data: DataSet) -> dict[str, str]:
    return {name: f"P{number + 1:03}" for number, name in enumerate(data.participants)}


def _without_names(layout: Layout) -> Layout:
    """File names and ids can stand in a layout's patterns, labels and filters."""
    if layout in built_in().values():
        return layout
    meanings = {
        name: meaning.but(pattern="", labels={}, missing=[])
        for name, meaning in layout.meanings.items()
        if name in SEQUENCE or meaning.source != "column"
    }
    return layout.but(
        name="shared layout, with file names and row filters taken out",
        files=layout.files.but(include=[], exclude=[]),
        rows={},
        participants=layout.participants and layout.participants.but(file="participants"),
        **meanings,
    )


def anonymised(data: DataSet, about: About, covariates: list[str]) -> tuple[DataSet, About]:
    """Ids and visits become numbers, in the same order, and only the given covariates stay."""
    alias, visits = pseudonyms(data), names(data.trials["visit"])
    trials = data.trials.assign(
        participant=data.trials["participant"].cat.rename_categories(alias),
        visit=data.trials["visit"].cat.rename_categories(
            [visit and str(n + 1) for n, visit in enumerate(visits)]
        ),
    )
    kept = (
        data.covariates.loc[:, data.covariates.columns.isin(covariates)]
        .groupby(level="participant")
        .first()
        .rename(index=alias)
    )
    shared = about.but(
        name=about.name if about.published else SHARED_NAME,
        notes=["Participant ids were replaced for sharing."],
        layout=about.layout
        and _without_names(from_toml(about.layout.encode(), "The stored layout")).to_toml(),
        exclusions=about.exclusions.but(by_hand=[alias[name] for name in about.exclusions.by_hand]),
    )
    return replace(data, trials=trials, covariates=kept, name=shared.name), shared


def left_out_totals(left_out: pd.DataFrame) -> pd.DataFrame:
    """How much was left out, without the file names and reasons, which can hold ids."""
    what = left_out["rows"].map(
        lambda rows: "whole files" if rows == "whole file" else "rows of the files that were read"
    )
    return (
        left_out.groupby(what.rename("left out"))
        .agg(files=("file", "nunique"), rows=("count", "sum"))
        .reset_index()
    )
