"""Covariates: the columns that have one value for each participant and visit, and the participants table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import NO_VALUE, Cells, folded
from mfwm.reading.files import natural_order
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Files, Layout, Participants, heading, name_matches
from mfwm.reading.rows import Account, Rows, Sheet, find_header
from mfwm.trials.coding import MAX_LEVELS

LONGEST_LEVEL = 40
MOST_ROWS_EACH = 20  # in a participants table that has a row for each visit


def matching_rows(known: Sequence[str], wanted: Sequence[str]) -> Ints:
    """Each wanted id's position among the known ones, or -1.

    Spreadsheets drop leading zeros, and file names add "sub-". Both are overlooked if no two ids merge, and
    so is any other word that one side has before all its numbers where the other has none.
    """
    best = np.full(len(wanted), -1)
    starts = ["^$", "^0+(?=.)", r"^(?:sub(?:j|ject)?|participant|ppt?|id|s|p)?[-_ ]?0*(?=.)"]
    before = [set(folded(ids).str.rstrip("0123456789")) for ids in (known, wanted)]
    if {""} in before and all(len(words) == 1 for words in before):
        starts.append(r"^\D*0*(?=.)")
    for start in starts:
        have, want = (folded(ids).str.replace(start, "", regex=True) for ids in (known, wanted))
        if have.is_unique and want.nunique() == folded(wanted).nunique():
            found = have.get_indexer(want)
            best = found if (found >= 0).sum() > (best >= 0).sum() else best
    return best


@dataclass(frozen=True)
class People:
    """The participants table, with a row for each participant, or for each participant and visit."""

    rows: Rows
    about: Participants

    def row_of(self, ids: Sequence[str], visits: Sequence[str]) -> Ints:
        """-1 for those that it lacks."""
        own = self.rows.column(self.about.id).map(folded)
        person = matching_rows(list(own.values), ids)
        if not self.about.visit:
            return pd.Index(own.code).get_indexer(pd.Index(person))
        own_visits = self.rows.column(self.about.visit).map(folded)
        listed_pairs = pd.MultiIndex.from_arrays([own.code, own_visits.code])
        visit = matching_rows(list(own_visits.values), visits)
        return listed_pairs.get_indexer(pd.MultiIndex.from_arrays([person, visit]))


def participants_table(grids: Sequence[Grid], layout: Layout, account: Account) -> People | None:
    if not (about := layout.participants):
        return None
    keys = [about.id, about.visit] if about.visit else [about.id]
    sourced = [meaning for meaning in layout.meanings.values() if meaning.source == "participants"]
    needed = [*keys, *(column for meaning in sourced for column in meaning.column)]
    sheets = _participants_sheets(grids, layout, about, needed)
    if not sheets:
        if not about.optional:
            raise InputError(
                f"The layout needs a participants table, such as {about.file}, with the columns "
                f"{listed(dict.fromkeys([*needed, *about.columns]))}. Add it to the files."
            )
        if about.columns:
            account.notes.append(f"There is no participants table here, so no {listed(about.columns)}.")
        return None
    rows = Rows.of(sheets)
    rows = rows.take(~rows.column(about.id).blank)
    cells = pd.DataFrame({name: rows.column(name).code for name in rows.names})
    rows = rows.take(~cells.duplicated().to_numpy())  # a later batch's table may repeat the earlier rows
    identity = pd.DataFrame({key: rows.column(key).map(folded).code for key in keys})
    rows.column(about.id).reject(
        identity.duplicated().to_numpy(), "is listed twice in the participants table. Keep one row."
    )
    return People(rows, about)


def _participants_sheets(
    grids: Sequence[Grid], layout: Layout, about: Participants, needed: list[str]
) -> list[Sheet]:
    """Those with the layout's name for it, and those under other names that have its columns."""
    sheets, trial_columns = [], layout.columns(needed_only=True)
    named = [grid for grid in grids if grid.columns and name_matches(grid.name, [about.file])]
    for grid in grids:
        if grid in named:
            sheet, lacking = find_header(grid, Files(), needed)
            if lacking:
                raise InputError(f"{grid.name}: the participants table has no column {lacking[0]!r}.")
            sheets.append(sheet)
        elif (
            grid.header and (about.columns or not named) and not name_matches(grid.name, layout.files.exclude)
        ):
            has = set(map(heading, grid.header))
            is_trials = sum(heading(name) in has for name in trial_columns) > len(trial_columns) / 2
            if has >= set(map(heading, [*needed, *about.columns])) and not is_trials:
                sheet = find_header(grid, Files(), needed)[0]
                ids = Rows.of([sheet]).column(about.id).counts()
                if ids.median() <= MOST_ROWS_EACH:  # a table for a regression repeats each age on every trial
                    sheets.append(sheet)
    return sheets


def as_covariate(cells: Cells, account: Account) -> pd.Series | None:
    """Numbers or categories, or None if the values are neither. There is one cell a visit."""
    cells = cells.unescaped()
    is_number = cells.numeric
    odd = ~is_number & ~cells.blank
    if is_number.sum() >= 4 * odd.sum() and (not odd.any() or len(cells.counts()) > 5):
        if odd.any():
            found = listed(map(repr, cells.take(odd).counts().index), 3)
            account.notes.append(f"In {cells.source}, {found} is not a number, and counts as unknown.")
        try:
            return pd.Series(cells.blanked(odd).numbers())
        except InputError as error:
            account.notes.append(f"{error} Until then it is no covariate.")
            return None
    levels = cells.one_spelling().counts()
    all_differ = len(levels) > 3 and levels.max() == 1
    if len(levels) > MAX_LEVELS or all_differ or levels.index.str.len().max() > LONGEST_LEVEL:
        return None
    return pd.Series(cells.one_spelling().categorical(sorted(levels.index, key=natural_order)))


def one_a_visit(cells: Cells, visit: Ints, account: Account) -> Cells | None:
    """The cell that stands for each visit, or None if the value changes within one."""
    count = visit.max() + 1
    if np.count_nonzero(np.bincount(cells.code)) > 3 * count + 1:
        return None
    cells = cells.one_spelling()
    filled = np.flatnonzero(~cells.blank)
    chosen = np.unique(visit, return_index=True)[1]
    chosen[visit[filled]] = filled
    differs = ~cells.blank & (cells.code != cells.code[chosen][visit])
    varies = len(np.unique(cells.code[chosen])) > 1
    if varies and 0 < differs.sum() <= 3:  # a slip, in a column that is meant as a covariate
        account.notes.append(
            f"{cells.origin.place(int(differs.argmax()))}: {cells.source} changes within a visit, so it is "
            "no covariate."
        )
    return None if differs.any() else cells.take(chosen)


def from_table(people: People, ids: list[str], visits: list[str], account: Account) -> dict[str, pd.Series]:
    """The table's other columns, with a value for each of the given participants and visits."""
    row = people.row_of(ids, visits)
    if absent := list(dict.fromkeys(name for name, at in zip(ids, row, strict=True) if at < 0)):
        account.notes.append(f"The participants table has no row for {listed(absent)}.")
    found = {}
    for name in people.rows.names if (row >= 0).any() else []:
        if heading(name) not in (heading(people.about.id), heading(people.about.visit)):
            cells = people.rows.column(name).take(row)
            values = as_covariate(cells.blanked(cells.among(NO_VALUE) | (row < 0)), account)
            if values is not None:
                found[name] = values
    return found
