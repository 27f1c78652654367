"""Finds the cells of each of a layout's meanings, one cell a trial."""

from dataclasses import replace
from functools import cached_property, partial, reduce

import numpy as np
import pandas as pd

from mfwm.arrays import Bools
from mfwm.errors import InputError
from mfwm.reading.cells import NO_VALUE, Cells, Origin, plain
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Layout, Meaning, heading
from mfwm.reading.rows import Rows
from mfwm.reading.stages import Joined
from mfwm.reading.study.tables import People
from mfwm.tasks.form import SYMBOL_JOINER
from mfwm.trials.table import SEQUENCE

# The row of a two-row trial that holds a meaning. The others are taken from whichever row has a value.
USUAL_STAGE = {
    "initial_state": 1,
    "choice": 1,
    "key": 1,
    "forced": 1,
    "rt1": 1,
    "second_forced": 2,
    "second_choice": 2,
    "reward": 2,
    "rt2": 2,
    "final_state": 2,
}


def joined_cells(left: Cells, right: Cells, joiner: str) -> Cells:
    code, pairs = pd.factorize(left.code.astype(np.int64) * len(right.values) + right.code)
    firsts, seconds = (
        plain(left.values)[pairs // len(right.values)],
        plain(right.values)[pairs % len(right.values)],
    )
    values = []
    for first, second in zip(firsts, seconds, strict=True):
        are_symbols = joiner == SYMBOL_JOINER and len(first) == len(second) == 1
        whole = first + second if are_symbols else first + joiner + second
        values.append(whole if first and second else "")
    source = f"{left.source} with {right.source}"
    return Cells(pd.Index(values, dtype=str), code, left.origin, source).map(list)


def either_cell(left: Cells, right: Cells) -> Cells:
    """As where each final state has a column of its own for the second choice."""
    code = np.where(left.blank, right.code + len(left.values), left.code)
    return Cells(left.values.append(right.values), code, left.origin, f"{left.source} or {right.source}").map(
        list
    )


def name_of(grid: Grid, source: str) -> str:
    return {"file": grid.path.stem, "folder": grid.path.parent.name, "path": grid.name, "sheet": grid.sheet}[
        source
    ]


def row_cells(rows: Rows, meaning: Meaning, name: str) -> Cells:
    """A meaning's cell in each row, from the trial files' columns or names."""
    if meaning.source == "column":
        parts = [rows.column(column) for column in meaning.column]
        if name not in SEQUENCE:  # NA may be someone's initials
            parts = [part.blanked(part.among(NO_VALUE)) for part in parts]
        joiner = SYMBOL_JOINER if name == "initial_state" else "_"
        cells = reduce(either_cell if meaning.either else partial(joined_cells, joiner=joiner), parts)
    else:
        names = pd.Index([name_of(sheet.grid, meaning.source) for sheet in rows.sheets], dtype=str)
        cells = Cells(names, rows.origin.file, rows.origin, f"{meaning.source} name").map(list)
    if name in SEQUENCE:
        cells = cells.unescaped()
    if meaning.starts:
        count = (
            pd.Series(cells.among(meaning.yes or ["1", "true", "yes"])).groupby(cells.origin.file).cumsum()
        )
        cells = replace(cells, values=pd.RangeIndex(count.max() + 1).astype(str), code=count.to_numpy())
    if meaning.fill:
        cells = cells.blanked(cells.among(meaning.missing))
        known = pd.Series(cells.code).mask(cells.blank).groupby(cells.origin.file).ffill()
        known = known.groupby(cells.origin.file).bfill().fillna(pd.Series(cells.code))
        cells = replace(cells, code=known.to_numpy(np.int64))
    return cells


def decoded(meaning: Meaning, cells: Cells, skip: Bools | None = None) -> Cells:
    """With the layout's codes, pattern and labels applied. The rows to `skip` come back empty."""
    if meaning.missing:
        cells = cells.blanked(cells.among(meaning.missing))
    if skip is not None:
        cells = cells.blanked(skip)
    if meaning.pattern:
        cells = cells.extract(meaning.pattern)
    return cells.relabelled(meaning.labels) if meaning.labels else cells


class Fields:
    def __init__(self, rows: Rows, layout: Layout, people: People | None) -> None:
        self.rows, self.layout, self.people = rows, layout, people

    def _by_row(self, name: str, meaning: Meaning) -> Cells:
        if meaning.source != "participants":
            return row_cells(self.rows, meaning, name)
        tables = self.people.having(meaning.column[0]) if self.people else []
        by_visit = any(table.about.visit for table in tables)
        if not self.people or name == "participant" or (name == "visit" and by_visit):
            raise InputError(f"{name} can't come from the participants table here. Choose another source.")
        ids = self.in_each_row("participant")
        visits = self.in_each_row("visit") if by_visit and self.layout.visit else ids
        pair, pairs = pd.MultiIndex.from_arrays([ids.code, visits.code]).factorize()
        wanted = [ids.values[code] for code, _ in pairs], [visits.values[code] for _, code in pairs]
        cells, is_listed = self.people.cells(meaning.column[0], *wanted)
        ids.reject(
            ~is_listed[pair],
            f"is not in the participants table {tables[0].grid.name}. Add a row there, or pair the ids.",
        )
        return cells.take(pair)

    def in_each_row(self, name: str) -> Cells:
        """A meaning's values before a trial's rows are joined."""
        return self.decoded(name, self._by_row(name, self.layout.meanings[name]))

    @cached_property
    def joined(self) -> Joined | None:
        if not self.layout.stages:
            return None
        trial = self.in_each_row("trial").numbers() if self.layout.trial else None
        return Joined(
            self.rows, self.layout.stages, self._by_row("participant", self.layout.participant).code, trial
        )

    def raw(self, name: str, stage: int | None = None) -> Cells | None:
        """A meaning's cells as they are written, or None if the layout or the files don't have it."""
        meaning = self.layout.meanings.get(name)
        if not meaning:
            return None
        cells = self._by_row(name, meaning)
        if meaning.optional and cells.blank.all():
            return None
        if not self.joined:
            return cells
        if given := stage or meaning.stage:
            return self.joined.at(cells, self.joined.position(given))
        if not self.joined.stages.first:
            return self.joined.anywhere(cells, must_agree=name in USUAL_STAGE)
        if name in USUAL_STAGE and not (usual := self.joined.at(cells, USUAL_STAGE[name] - 1)).blank.all():
            return usual
        return self.joined.anywhere(cells)

    def decoded(self, name: str, cells: Cells, skip: Bools | None = None) -> Cells:
        return decoded(self.layout.meanings[name], cells, skip)

    def rows_of(self, trials: Bools) -> Origin:
        """Every row of these trials."""
        if not self.joined:
            return self.rows.origin.take(trials)
        rows = self.joined.row[:, trials]
        return self.rows.origin.take(rows[rows >= 0])

    def column(self, name: str) -> Cells:
        cells = self.rows.column(name)
        cells = cells.blanked(cells.among(NO_VALUE))
        return self.joined.anywhere(cells) if self.joined else cells

    def unused_columns(self) -> list[str]:
        used = {heading(name) for name in self.layout.columns()}
        return [name for name in self.rows.names if heading(name) not in used]
