"""Whether files can join a stored data set."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mfwm.errors import InputError, listed
from mfwm.models.covariates import Covariates
from mfwm.reading.assemble import Reading
from mfwm.reading.files import File
from mfwm.reading.grids import to_grids
from mfwm.reading.known import lacking
from mfwm.reading.layout import Layout, from_toml
from mfwm.reading.proposal import roster
from mfwm.reading.rows import Account
from mfwm.reading.study import later
from mfwm.reading.study.changes import changes
from mfwm.reading.study.tables import participants_tables
from mfwm.store.datasets import Entry
from mfwm.trials.dataset import DataSet

LARGEST_TABLE = 5_000_000  # bytes; larger files hold trials, and aren't worth parsing twice


def stored_layout(target: Entry) -> Layout:
    return from_toml(target.about.layout.encode(), "The stored layout")


def would_lose(target: Entry, reading: Reading) -> str:
    before = target.stored()
    if lost := set(before.participants) - set(reading.data.participants):
        return (
            f"Read this way, {target.label} would lose {listed(sorted(lost))}. Save these files as a new "
            "data set."
        )
    if len(reading.data.trials) < len(before.trials):
        return f"Read this way, {target.label} would lose trials. Save these files as a new data set."
    return ""


def cannot_join(target: Entry, reading: Reading) -> str:
    if problem := would_lose(target, reading):
        return problem
    # A table whose ids are all misspelt changes nothing until they are paired.
    may_be_paired = any(each.lacking and each.spare for each in reading.gathered.mismatches)
    is_as_stored = reading.layout.participants == stored_layout(target).participants
    if is_as_stored and not may_be_paired and not changes(target.stored(), reading.data):
        return f"Read by its layout, these files add no trials to {target.label}, and change no covariate."
    return ""


def results_at_risk(target: Entry, data: DataSet) -> list[str]:
    """The covariates that its kept results use, and that `data` lacks or has with other levels."""
    old, new = target.stored().covariates, data.covariates
    settings = [
        target.about.regression.model_dump(mode="json"),
        *(kept.settings for kept in target.about.kept),
    ]
    used = {name for each in settings for name in _names_in(each)}

    def is_lost(name: str) -> bool:
        if name not in new or (old[name].dtype == "category") != (new[name].dtype == "category"):
            return True
        return old[name].dtype == "category" and not {*old[name].cat.categories} <= {
            *new[name].cat.categories
        }

    return [name for name in old.columns if name in used and is_lost(name)]


def _names_in(settings: Any) -> Iterator[str]:
    """All the text in an analysis's settings, with formulas taken apart."""
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, list):
        for inner in settings:
            yield from _names_in(inner)
    elif isinstance(settings, dict):
        with suppress(InputError):
            yield from Covariates.checked(formula=settings.get("formula", "")).columns
        yield from _names_in(list(settings.values()))


def files_together(old: list[File], new: list[File], target: Entry | None = None) -> list[File]:
    """New tables of participants are marked as later, so that they win whatever they are called."""
    have = {file.content for file in old}  # a lab may well drop in its whole folder again
    new = [file for file in new if file.content not in have]
    tables = _tables_among(new, target) if target else set()
    others = [file for file in new if file.name not in tables]
    return [*old, *others, *later.as_later((file for file in new if file.name in tables), old)]


def _tables_among(files: list[File], target: Entry) -> set[str]:
    layout, names = stored_layout(target), set()
    optional = layout.but(participants=[table.but(optional=True) for table in layout.participants])
    with suppress(InputError):  # the reading itself will say what is wrong
        grids = to_grids([file for file in files if len(file.content) <= LARGEST_TABLE])
        if people := participants_tables(grids, optional, Account()):
            names |= {table.grid.file.name for table in people.tables}
        others = [grid for grid in grids if grid.columns and lacking(grid, layout)]
        names |= {grid.file.name for grid in others if roster.as_table(grid, target.stored())}
    return names
