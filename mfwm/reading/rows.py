"""Picks the files and rows that hold trials, and keeps account of all that is left out."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mfwm.arrays import Bools, Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import NO_VALUE, Cells, Origin
from mfwm.reading.files import JSON, TEXT, WORKBOOKS
from mfwm.reading.grids import HEAD_ROWS, Grid
from mfwm.reading.layout import Files, Layout, heading, name_matches
from mfwm.reading.questions import STOP, NeedsDecision, Option, Question

PARTICIPANTS_TABLE = "a table of participants"  # as the reason for which a table gives no trials
FORMAT_1_KINDS = TEXT | WORKBOOKS | JSON


@dataclass
class Account:
    """What the user is told beside the data."""

    left_out: list[tuple[str, str, int, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def leave_file(self, grid: Grid, reason: str) -> None:
        self.left_out.append((grid.name, "whole file", grid.height, reason))

    def leave_rows(self, origin: Origin, reason: str) -> None:
        if not len(origin.row):
            return
        order = np.lexsort((origin.row, origin.file))
        files, first = np.unique(origin.file[order], return_index=True)
        for file, rows in zip(files, np.split(origin.row[order], first[1:]), strict=False):
            breaks = np.flatnonzero(np.diff(rows) != 1)
            spans = zip(rows[np.r_[0, breaks + 1]].tolist(), rows[np.r_[breaks, -1]].tolist(), strict=True)
            text = ", ".join(f"{start}–{end}" if end > start else str(start) for start, end in spans)
            self.left_out.append((origin.files[file], text, len(rows), reason))

    def buckets(self) -> dict[str, int]:
        """How many rows are practice, in tables of participants, or left out for any other reason."""
        found = dict.fromkeys(["practice", "tables of participants", "what was left out"], 0)
        for _, _, count, reason in self.left_out:
            if reason == PARTICIPANTS_TABLE:
                found["tables of participants"] += count
            else:
                found[
                    "practice"
                    if re.search("(?i)prac|tutorial|train", reason) and "lacks" not in reason
                    else "what was left out"
                ] += count
        return found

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
    if matching := [pattern for pattern in files.exclude if name_matches(grid.name, [pattern])]:
        return f"the layout leaves out {listed(matching)}"
    if files.include and not name_matches(grid.name, files.include):
        return f"the layout takes only {listed(files.include)}"
    if files.width and grid.columns and (grid.header or not grid.has_width(files.width)):
        return f"the layout takes only tables of {files.width} columns with no header"
    return grid.not_a_table


def _faulty_files(faults: dict[Grid, str]) -> NeedsDecision:
    """Leaving these out might lose a participant, so that is the user's decision."""
    names = [glob.escape(grid.name) for grid in faults]
    text = " ".join(list(faults.values())[:5])
    if len(faults) > 5:
        text += f" {len(faults) - 5:,} more files can't be read either."
    label = f"Leave out {listed((grid.name for grid in faults), 5)}"
    question = Question("faulty-files", text, [Option(label, changes={"files": {"exclude": names}}), STOP])
    return NeedsDecision(question, "Mend such a file, or leave it out.")


def trial_sheets(grids: Sequence[Grid], layout: Layout, account: Account) -> list[Sheet]:
    sheets, needed = [], layout.columns(needed_only=True)
    faults: dict[Grid, str] = {}
    for grid in grids:
        if reason := reason_to_skip(grid, layout.files):
            account.leave_file(grid, reason)
            continue
        if grid.damage:
            faults[grid] = f"{grid.name}: {grid.damage}."
            continue
        sheet, lacking = find_header(grid, layout.files, needed)
        if len(lacking) >= len(needed) / 2:
            account.leave_file(grid, f"holds no trials: it lacks the columns {listed(lacking)}")
        elif lacking:
            faults[grid] = (
                f"{grid.name}, row {sheet.start}: the column {lacking[0]!r} is missing. It has: "
                f"{listed(filter(None, sheet.names), 30)}."
            )
        elif sheet.start >= grid.height:
            account.leave_file(grid, "has a header but no rows")
        else:
            sheets.append(sheet)
    # Format 1 read fewer kinds of file. Its layouts still pass over a .mat or .bak beside their trials.
    kinds = {sheet.grid.file.suffix for sheet in sheets}
    if layout.format == 1 and kinds & FORMAT_1_KINDS:
        kinds &= FORMAT_1_KINDS
    for grid in [*faults, *(sheet.grid for sheet in sheets)] if sheets else []:
        if grid.file.suffix not in kinds | FORMAT_1_KINDS:
            account.leave_file(grid, "another kind of file than those that hold the trials")
            faults.pop(grid, None)
    sheets = [sheet for sheet in sheets if sheet.grid.file.suffix in kinds]
    if faults:
        raise _faulty_files(faults)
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
        rows = [sheet.grid.row_numbers[sheet.start :] for sheet in sheets]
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

    def is_ambiguous(self, name: str) -> bool:
        """Whether some sheet has two columns of this name."""
        return any(sheet.headings.count(heading(name)) > 1 for sheet in self.sheets)

    def leave(self, where: Bools, reason: str, account: Account) -> Self:
        account.leave_rows(self.origin.take(where), reason)
        if where.all():
            reasons = listed(dict.fromkeys(row[3] for row in account.left_out if row[1] != "whole file"))
            raise InputError(f"No row is left to read. Rows were left out because: {reasons}.")
        return self.take(~where)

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


def filled_rows(sheets: Sequence[Sheet], header: bool, needed: Sequence[str], account: Account) -> Rows:
    """All but the empty rows, and the header where it comes again."""
    for sheet in sheets:
        if (above := sheet.start - header) > 0:
            account.left_out.append((sheet.grid.name, f"1–{above}", above, "above the trials"))
        for reason, lines in sheet.grid.spare_lines:
            account.leave_rows(Origin([sheet.grid.name], np.zeros_like(lines), lines), reason)
    rows = Rows.of(sheets).leave(np.concatenate([sheet.empty_rows() for sheet in sheets]), "empty", account)
    if not header:
        return rows
    repeats = []
    for name in needed:
        cells = rows.column(name)
        repeats.append(np.asarray(cells.values.str.lower() == name.lower())[cells.code])
    return rows.leave(np.mean(repeats, axis=0) > 0.5, "repeats the header", account)


def trial_rows(sheets: Sequence[Sheet], layout: Layout, account: Account) -> Rows:
    rows = filled_rows(sheets, layout.files.header, layout.columns(needed_only=True), account)
    column = "" if layout.files.header else "column "
    for name, values in layout.rows.keep.items():
        rows = rows.leave(
            ~rows.column(name).like(values), f"{column}{name} is not {listed(map(repr, values))}", account
        )
    for name, values in layout.rows.drop.items():
        rows = rows.leave(
            rows.column(name).like(values), f"{column}{name} is {listed(map(repr, values))}", account
        )
    if (stages := layout.stages) and stages.column:
        is_stage = rows.column(stages.column).like([value for kind in stages.kinds for value in kind])
        rows = rows.leave(~is_stage, f"{column}{stages.column} is none of the stages", account)
    told = [layout.choice, layout.second_choice, layout.final_state, layout.reward]
    responses = [rows.column(name) for meaning in told if meaning for name in meaning.column]
    silent = np.all([cells.among(NO_VALUE) for cells in responses], axis=0)  # instructions and breaks
    if (
        layout.trial
        and layout.trial.column
        and not (trial := rows.column(layout.trial.column[0])).blank.all()
    ):
        has_number = ~trial.among(NO_VALUE) if layout.trial.pattern else trial.numeric
        rows = rows.leave(silent & ~has_number, "has no trial number and no response", account)
    elif layout.participant.column and not layout.participant.fill:
        nobody = rows.column(layout.participant.column[0]).blank
        rows = rows.leave(silent & nobody, "has no participant and no response", account)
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
