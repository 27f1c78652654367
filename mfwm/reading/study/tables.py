"""The tables of participants that a layout names, and each participant's cells in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Files, Layout, heading, name_matches
from mfwm.reading.rows import PARTICIPANTS_TABLE, Account, Rows, Sheet, find_header
from mfwm.reading.study.ids import compared, matching_rows
from mfwm.reading.study.later import arrival
from mfwm.reading.study.settings import Participants
from mfwm.reading.study.values import comparable, corrected, without_na

MOST_ROWS_EACH = 20  # in a participants table that has a row for each visit


@dataclass(frozen=True)
class Table:
    """It has a row for each participant, or for each participant and visit. A row may be repeated."""

    rows: Rows
    about: Participants
    place: int = 0  # of `about` among the layout's tables

    @classmethod
    def of(cls, sheet: Sheet, about: Participants, place: int = 0) -> "Table":
        rows = Rows.of([sheet])
        return cls(rows.take(~rows.column(about.id).blank), about, place)

    @property
    def grid(self) -> Grid:
        return self.rows.sheets[0].grid

    @cached_property
    def columns(self) -> dict[str, str]:
        """All but those of the id and the visit, each with the name of the covariate that it gives."""
        keys = heading(self.about.id), heading(self.about.visit)
        given = {heading(column): name for column, name in self.about.names.items()}
        before = "" if self.about.header else f"{self.grid.path.stem} "
        return {
            column: given.get(heading(column), before + column)
            for column in self.rows.names
            if heading(column) not in keys
        }

    def unnamed_columns(self) -> list[int]:
        """The numbers of those that hold something all the same."""
        sheet = self.rows.sheets[0]
        unnamed = [place for place, name in enumerate(sheet.names) if not name]
        return [place + 1 for place in unnamed if any(self.grid.columns[place][sheet.start :].to_pylist())]

    @cached_property
    def _ids(self) -> Cells:
        return self.rows.column(self.about.id).unescaped().map(compared)

    @cached_property
    def _visits(self) -> Cells:
        return self.rows.column(self.about.visit).map(compared)

    @cached_property
    def first_row(self) -> Ints:
        """For each row, the first that has the same id and visit."""
        keys = [self._ids.code, self._visits.code] if self.about.visit else [self._ids.code]
        return pd.Series(np.arange(len(self._ids.code))).groupby(keys).transform("first").to_numpy()

    def _person(self, ids: Sequence[str]) -> Ints:
        """Each id's code among the table's, or -1. A row that the user has paired is nobody else's."""
        own, pairs = self._ids.values, self.about.pairs
        person = matching_rows(list(own), ids)
        targets = own.get_indexer(compared(pairs.values()))
        paired = dict(zip(compared(pairs), targets, strict=True))
        person[np.isin(person, targets)] = -1
        # A pair is for the table that has that spelling. A later batch's table may spell the id rightly.
        pair = np.array([paired.get(name, -1) for name in compared(ids)], int)
        return np.where(pair >= 0, pair, person)

    def row_of(self, ids: Sequence[str], visits: Sequence[str]) -> Ints:
        """The first row of each, or -1 for those that it lacks."""
        firsts = np.unique(self.first_row)
        own, wanted = [self._ids.code[firsts]], [self._person(ids)]
        if self.about.visit:
            own.append(self._visits.code[firsts])
            wanted.append(matching_rows(list(self._visits.values), visits))
        found = pd.MultiIndex.from_arrays(own).get_indexer(pd.MultiIndex.from_arrays(wanted))
        return np.append(firsts, -1)[found]

    def unmatched(self, ids: Sequence[str]) -> tuple[list[str], list[str]]:
        """Those of `ids` that it lacks, and its own ids that are nobody's."""
        person, written = self._person(ids), self.rows.column(self.about.id)
        codes, rows = np.unique(self._ids.code, return_index=True)
        lacking = [name for name, code in zip(ids, person, strict=True) if code < 0]
        return list(dict.fromkeys(lacking)), [written[row] for row in np.sort(rows[~np.isin(codes, person)])]

    def _agreed(self, column: str) -> tuple[Cells, Ints]:
        """For each row, the cell that stands for it and its repeats. Also the first rows in dispute."""
        cells, first = self.rows.column(column), self.first_row
        standing = np.arange(len(first))
        if (first == standing).all():
            return cells, standing[:0]
        is_filled = ~without_na(cells).blank
        standing[first[is_filled]] = np.flatnonzero(is_filled)
        value = comparable(cells)
        disputed = np.unique(first[is_filled & (value != value[standing[first]])])
        return cells.take(standing[first]).blanked(np.isin(first, disputed)), disputed

    def cells(self, column: str, row: Ints) -> Cells:
        """Empty where the row is -1, and where repeated rows disagree."""
        return self._agreed(column)[0].take(row).blanked(row < 0)

    def disputes(self, column: str) -> list[str]:
        """Each id whose rows disagree in this column, with their values."""
        cells, ids = self.rows.column(column), self.rows.column(self.about.id)
        found = []
        for first in self._agreed(column)[1].tolist():
            rows = np.flatnonzero((self.first_row == first) & ~cells.blank).tolist()
            values = listed((f"{cells[row][:40]!r} in row {cells.origin.row[row]}" for row in rows), 4)
            found.append(f"{ids[first]} ({values})")
        return found


@dataclass(frozen=True)
class People:
    tables: list[Table]  # where they disagree, the later wins

    def having(self, column: str) -> list[Table]:
        return [table for table in self.tables if heading(column) in table.rows.sheets[0].headings]

    def cells(self, column: str, ids: Sequence[str], visits: Sequence[str]) -> tuple[Cells, Bools]:
        """A column that gives a meaning, such as the condition, and whether any table lists each of these."""
        tables = self.having(column)
        rows = [table.row_of(ids, visits) for table in tables]
        cells = reduce(corrected, (table.cells(column, row) for table, row in zip(tables, rows, strict=True)))
        for table in tables:
            if cells.blank.any() and (disputes := table.disputes(column)):
                raise InputError(
                    f"{table.grid.name}, column {column!r}: rows disagree for {listed(disputes)}. "
                    "Keep one row."
                )
        return cells, np.max(rows, axis=0) >= 0


def sheet_of(grid: Grid, *, header: bool) -> Sheet:
    """The table as it seems to begin, with or without a row of names."""
    start = grid.table_start[0]
    if header:
        return Sheet(grid, start + 1, next(grid.rows(1, start)))
    return Sheet(grid, start, [str(number + 1) for number in range(len(grid.columns))])


def participants_tables(grids: Sequence[Grid], layout: Layout, account: Account) -> People | None:
    sourced = [meaning for meaning in layout.meanings.values() if meaning.source == "participants"]
    wanted = [column for meaning in sourced for column in meaning.column]
    grids = [grid for grid in grids if grid.columns and not name_matches(grid.name, layout.not_tables)]
    files = [about.file for about in layout.participants]
    unclaimed = [grid for grid in grids if not name_matches(grid.name, files)]
    tables = []
    for place, about in enumerate(layout.participants):
        # With several tables, any of them may hold the column of a meaning.
        needed = list(filter(None, [about.id, about.visit, *(wanted if len(files) == 1 else [])]))
        sheets = [_named(grid, about, needed) for grid in grids if name_matches(grid.name, [about.file])]
        if about.header and (about.columns or not sheets):
            alike = [grid for grid in unclaimed if _looks_like(grid, layout, about, needed)]
            sheets += [find_header(grid, Files(), needed)[0] for grid in alike]
            unclaimed = [grid for grid in unclaimed if grid not in alike]
        if not sheets and not about.optional:
            raise InputError(
                f"The layout needs a participants table, such as {about.file}, with the columns "
                f"{listed(dict.fromkeys([*needed, *about.columns]))}. Add it to the files."
            )
        if not sheets and about.columns:
            account.notes.append(f"There is no participants table here, so no {listed(about.columns)}.")
        tables += [Table.of(sheet, about, place) for sheet in sheets]
    for grid in dict.fromkeys(table.grid for table in tables):
        account.leave_file(grid, PARTICIPANTS_TABLE)
    tables = [table for table in tables if len(table.rows.index)]
    people = People(sorted(tables, key=lambda table: arrival(table.grid.name)))
    if tables and (absent := [column for column in wanted if not people.having(column)]):
        raise InputError(f"No participants table has the column {absent[0]!r}.")
    return people if tables else None


def _named(grid: Grid, about: Participants, needed: list[str]) -> Sheet:
    if about.header:
        sheet, lacking = find_header(grid, Files(), needed)
    else:
        sheet = sheet_of(grid, header=False)
        lacking = [name for name in needed if name not in sheet.names]
    if lacking:
        raise InputError(f"{grid.name}: the participants table has no column {lacking[0]!r}.")
    return sheet


def _looks_like(grid: Grid, layout: Layout, about: Participants, needed: list[str]) -> bool:
    """Whether a table of another name has this one's columns."""
    has, trial_columns = set(map(heading, grid.header)), layout.columns(needed_only=True)
    is_trials = sum(heading(name) in has for name in trial_columns) > len(trial_columns) / 2
    if is_trials or not has >= set(map(heading, [*needed, *about.columns])):
        return False
    if name_matches(grid.name, layout.files.exclude):
        return False
    rows_each = Rows.of([find_header(grid, Files(), needed)[0]]).column(about.id).counts()
    return rows_each.median() <= MOST_ROWS_EACH  # a table for a regression repeats each age on every trial
