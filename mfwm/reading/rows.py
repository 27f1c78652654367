"""Picks the files and rows that hold trials, and keeps account of all that is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mfwm.errors import InputError, listed
from mfwm.reading.cells import NO_VALUE, Cells, Origin
from mfwm.reading.grids import HEAD_ROWS, Grid
from mfwm.reading.layout import Files, Layout, heading, name_matches
from mfwm.trials.table import Bools, Ints


@dataclass
class Account:
    """What the user is told beside the data."""

    left_out: list[tuple[str, str, int, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def leave_file(self, grid: Grid, reason: str) -> None:
        self.left_out.append((grid.name, "whole file", grid.height, reason))

    def leave_rows(self, origin: Origin, reason: str) -> None:
        order = np.lexsort((origin.row, origin.file))
        files, first = np.unique(origin.file[order], return_index=True)
        for file, rows in zip(files, np.split(origin.row[order], first[1:]), strict=False):
            breaks = np.flatnonzero(np.diff(rows) != 1)
            spans = zip(rows[np.r_[0, breaks + 1]].tolist(), rows[np.r_[breaks, -1]].tolist(), strict=True)
            text = ", ".join(f"{start}–{end}" if end > start else str(start) for start, end in spans)
            self.left_out.append((origin.files[file], text, len(rows), reason))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.left_out, columns=["file", "rows", "count", "reason"])


@dataclass(frozen=True)
class Sheet:
    """A grid whose header has been found."""

    grid: Grid
    start: int  # the first row below the header
    names: list[str]

    @cached_property
    def headings(self) -> list[str]:
        return [heading(name) for name in self.names]

    def empty_rows(self) -> Bools:
        empty = np.ones(self.grid.height - self.start, bool)
        for column in self.grid.columns:
            if empty.any():
                empty &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column[self.start :]), ""))
        return empty


def find_header(grid: Grid, files: Files, needed: Sequence[str]) -> tuple[Sheet, list[str]]:
    """The row that names most of the needed columns, and those that it lacks."""
    start = 0 if files.header or files.start_after else sum(grid.table_start)
    if files.start_after:
        marks = [
            np.flatnonzero(pc.equal(pc.utf8_trim_whitespace(c), files.start_after)) for c in grid.columns
        ]
        start = int(np.concatenate([[-1], *marks]).max()) + 1
    if not files.header:
        names = [str(number + 1) for number in range(len(grid.columns))]
        return Sheet(grid, start, names), [name for name in needed if name not in names]
    best, lacking = Sheet(grid, 0, []), list(needed)
    wanted = {heading(name): name for name in needed}
    for number, row in enumerate(grid.rows(HEAD_ROWS)):
        present = {heading(cell) for cell in row if cell}
        absent = [name for key, name in wanted.items() if key not in present]
        if len(absent) < len(lacking):
            best, lacking = Sheet(grid, max(start, number + 1), row), absent
        if not lacking or (number and len(lacking) <= len(needed) / 2):
            break
    return best, lacking


def reason_to_skip(grid: Grid, files: Files) -> str:
    if name_matches(grid.name, files.exclude):
        return f"the layout leaves out {listed(files.exclude)}"
    if files.include and not name_matches(grid.name, files.include):
        return f"the layout takes only {listed(files.include)}"
    return grid.not_a_table


def trial_sheets(grids: Sequence[Grid], layout: Layout, account: Account) -> list[Sheet]:
    sheets, needed = [], layout.columns(needed_only=True)
    seen: dict[tuple[bytes, str], str] = {}
    for grid in grids:
        if layout.participants and name_matches(grid.name, [layout.participants.file]):
            continue
        if reason := reason_to_skip(grid, layout.files):
            account.leave_file(grid, reason)
            continue
        if grid.damage:
            raise InputError(f"{grid.name}: {grid.damage}. Mend the file or leave it out.")
        sheet, lacking = find_header(grid, layout.files, needed)
        if len(lacking) >= len(needed) / 2:
            account.leave_file(grid, f"holds no trials: it lacks the columns {listed(lacking)}")
        elif lacking:  # nearly a trial file, so dropping it might drop a participant
            raise InputError(
                f"{grid.name}, row {sheet.start}: the column {lacking[0]!r} is missing. It has: "
                f"{listed(filter(None, sheet.names), 30)}. Mend the header, or leave the file out."
            )
        elif sheet.start >= grid.height:
            account.leave_file(grid, "has a header but no rows")
        elif (key := (grid.file.content, grid.sheet)) in seen:
            raise InputError(
                f"{grid.name} is the same as {seen[key]}, so it would count twice. Leave one of them out."
            )
        else:
            seen[key] = grid.name
            sheets.append(sheet)
    if not sheets:
        reasons = listed((f"{file} ({reason})" for file, _, _, reason in account.left_out), 3)
        raise InputError(
            f"No file holds trials in the layout {layout.name!r}. Left out: {reasons or 'nothing'}."
        )
    return sheets


@dataclass(frozen=True)
class Rows:
    """Chosen rows of several sheets, one sheet after another."""

    sheets: Sequence[Sheet]
    origin: Origin
    index: Ints  # into all the sheets' rows below their headers
    _read: dict[str, tuple[pd.Index, Ints]] = field(default_factory=dict)  # shared by every selection

    @classmethod
    def of(cls, sheets: Sequence[Sheet]) -> Self:
        rows = [np.arange(sheet.start, sheet.grid.height) + 1 for sheet in sheets]
        file = np.repeat(np.arange(len(sheets)), [len(numbers) for numbers in rows])
        origin = Origin([sheet.grid.name for sheet in sheets], file, np.concatenate(rows))
        return cls(sheets, origin, np.arange(len(file)))

    def take(self, index: Ints | Bools) -> Self:
        return replace(self, origin=self.origin.take(index), index=self.index[index])

    @property
    def names(self) -> list[str]:
        """Every sheet's column names, each once."""
        distinct = dict.fromkeys(name for sheet in self.sheets for name in sheet.names if name)
        return list({heading(name): name for name in distinct}.values())

    def column(self, name: str) -> Cells:
        """Empty in the sheets that lack it."""
        key = heading(name)
        if key not in self._read:
            chunks = []
            for sheet in self.sheets:
                if sheet.headings.count(key) > 1:
                    raise InputError(
                        f"{sheet.grid.name}: two columns are called {name!r}. Rename one of them."
                    )
                if key in sheet.headings:
                    chunks += sheet.grid.columns[sheet.headings.index(key)][sheet.start :].chunks
                else:
                    chunks.append(pa.repeat("", sheet.grid.height - sheet.start))
            encoded = (
                pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string()))
                .combine_chunks()
                .dictionary_encode()
            )
            self._read[key] = pd.Index(encoded.dictionary.to_pandas(), dtype=str), encoded.indices.to_numpy()
        values, code = self._read[key]
        return Cells(values, code[self.index], self.origin, f"column {name!r}")


def trial_rows(sheets: Sequence[Sheet], layout: Layout, account: Account) -> Rows:
    rows = Rows.of(sheets)

    def leave(where: Bools, reason: str) -> Rows:
        account.leave_rows(rows.origin.take(where), reason)
        return rows.take(~where)

    for sheet in sheets:
        if (above := sheet.start - layout.files.header) > 0:
            account.left_out.append((sheet.grid.name, f"1–{above}", above, "above the trials"))
    needed = layout.columns(needed_only=True)
    rows = leave(np.concatenate([sheet.empty_rows() for sheet in sheets]), "empty")
    if layout.files.header:
        repeats = [
            np.asarray(c.values.str.lower() == name.lower())[c.code]
            for name in needed
            for c in [rows.column(name)]
        ]
        rows = leave(np.mean(repeats, axis=0) > 0.5, "repeats the header")
    for name, values in layout.rows.keep.items():
        rows = leave(~rows.column(name).like(values), f"{name} is not {listed(map(repr, values))}")
    for name, values in layout.rows.drop.items():
        rows = leave(rows.column(name).like(values), f"{name} is {listed(map(repr, values))}")
    if stages := layout.stages:
        rows = leave(
            ~rows.column(stages.column).like([*stages.first, *stages.second]),
            f"{stages.column} is neither stage",
        )
    if layout.trial and layout.trial.column and not rows.column(layout.trial.column[0]).blank.all():
        told = [layout.trial, layout.choice, layout.second_choice, layout.final_state, layout.reward]
        columns = [rows.column(name) for meaning in told if meaning for name in meaning.column]
        nothing = np.all([cells.among(NO_VALUE) for cells in columns], axis=0)
        rows = leave(nothing, "has no trial number and no response")  # instructions and breaks
    if not len(rows.index):
        raise InputError(
            "No row is left to read. Rows were left out because: "
            f"{listed({row[3] for row in account.left_out})}."
        )
    _check_widths(rows)
    return rows


def _check_widths(rows: Rows) -> None:
    """A cell beyond the header means that a separator inside a value has shifted the row."""
    for number, sheet in enumerate(rows.sheets):
        named = max(place for place, name in enumerate(sheet.names) if name) + 1
        for column in sheet.grid.columns[named:]:
            used = rows.origin.row[rows.origin.file == number]
            beyond = used[np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), ""))[used - 1]]
            if len(beyond):
                raise InputError(
                    f"{sheet.grid.name}, row {beyond[0]}: it has more cells than the header has names, so "
                    "its values may have shifted. Put quotes round values that hold the separator, or name "
                    "the column."
                )
