"""Finds the cells of each of a layout's meanings, one cell a trial."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from mfwm.errors import InputError
from mfwm.reading.cells import NO_VALUE, Cells, folded, plain
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Files, Layout, Meaning, heading, name_matches
from mfwm.reading.rows import Rows, find_header
from mfwm.trials.table import SEQUENCE, SYMBOL_JOINER, Bools, Ints

# The row of a two-row trial that holds a meaning. The others are taken from whichever row has a value.
USUAL_STAGE = {
    "initial_state": 1,
    "choice": 1,
    "rt1": 1,
    "second_choice": 2,
    "reward": 2,
    "rt2": 2,
    "final_state": 2,
}


def participants_table(grids: Sequence[Grid], layout: Layout) -> Rows | None:
    if not (side := layout.participants):
        return None
    found = [grid for grid in grids if name_matches(grid.name, [side.file]) and grid.columns]
    if not found and side.optional:
        return None
    if len(found) != 1:
        raise InputError(
            f"The layout needs one participants table called {side.file}, and there are {len(found)}."
        )
    needed = [side.id, *(c for m in layout.meanings.values() if m.source == "participants" for c in m.column)]
    sheet, lacking = find_header(found[0], Files(), needed)
    if lacking:
        raise InputError(f"{found[0].name}: the participants table has no column {lacking[0]!r}.")
    rows = Rows.of([sheet])
    rows = rows.take(~rows.column(side.id).blank)
    ids = rows.column(side.id).map(folded)
    ids.reject(pd.Index(ids.code).duplicated(), "is listed twice in the participants table. Keep one row.")
    return rows


def _joined(left: Cells, right: Cells, joiner: str) -> Cells:
    code, pairs = pd.factorize(left.code.astype(np.int64) * len(right.values) + right.code)
    halves = zip(
        plain(left.values)[pairs // len(right.values)],
        plain(right.values)[pairs % len(right.values)],
        strict=True,
    )
    values = [
        ""
        if not a or not b
        else a + b
        if joiner == SYMBOL_JOINER and len(a) == len(b) == 1
        else a + joiner + b
        for a, b in halves
    ]
    return Cells(pd.Index(values, dtype=str), code, left.origin, f"{left.source} with {right.source}").map(
        list
    )


class Fields:
    def __init__(self, rows: Rows, layout: Layout, side: Rows | None) -> None:
        self.rows, self.layout, self.side = rows, layout, side

    def side_row(self, ids: Sequence[str]) -> Ints:
        """Each id's row in the participants table, or -1. Spreadsheets drop leading zeros there."""
        assert self.side and self.layout.participants
        cells = self.side.column(self.layout.participants.id)
        known, wanted = folded(cells.values)[cells.code], folded(ids)
        row = known.get_indexer(wanted)
        short_known, short_wanted = known.str.lstrip("0"), wanted.str.lstrip("0")
        if short_known.is_unique and short_wanted.nunique() == wanted.nunique():
            row = short_known.get_indexer(short_wanted)
        return np.asarray(row, np.int64)

    def _source(self, meaning: Meaning, name: str) -> Cells:
        rows = self.rows
        if meaning.source == "participants":
            if not self.side or name == "participant":
                raise InputError(
                    f"{name} can't come from the participants table here. Choose another source."
                )
            ids = self.decoded("participant", self._by_row("participant", self.layout.participant))
            row = self.side_row(list(ids.values))[ids.code]
            ids.reject(
                row < 0, f"is not in the participants table {self.side.origin.files[0]}. Add a row there."
            )
            return self.side.column(meaning.column[0]).take(row)
        if meaning.source == "column":
            parts = [rows.column(column) for column in meaning.column]
            if name not in SEQUENCE:  # NA may be someone's initials
                parts = [part.blanked(part.among(NO_VALUE)) for part in parts]
            return reduce(
                lambda a, b: _joined(a, b, SYMBOL_JOINER if name == "initial_state" else "_"), parts
            )
        names = [
            {"file": grid.path.stem, "folder": grid.path.parent.name, "path": grid.name, "sheet": grid.sheet}[
                meaning.source
            ]
            for grid in (sheet.grid for sheet in rows.sheets)
        ]
        return Cells(pd.Index(names, dtype=str), rows.origin.file, rows.origin, f"{meaning.source} name").map(
            list
        )

    def _by_row(self, name: str, meaning: Meaning) -> Cells:
        cells = self._source(meaning, name)
        if name in SEQUENCE:  # the apostrophe with which our own downloads keep a formula as text
            cells = cells.map(lambda values: values.str.replace(r"^'([=+@-])", r"\1", regex=True))
        if meaning.fill:
            known = pd.Series(cells.code).mask(cells.blank).groupby(cells.origin.file).ffill()
            known = known.groupby(cells.origin.file).bfill().fillna(pd.Series(cells.code))
            cells = replace(cells, code=known.to_numpy(np.int64))
        return cells

    @cached_property
    def _stage_rows(self) -> tuple[Ints, Ints]:
        """Each trial's first-stage and second-stage row, -1 where it has none."""
        stages, layout = self.layout.stages, self.layout
        assert stages
        second = self.rows.column(stages.column).like(stages.second)
        frame = pd.DataFrame(
            {"file": self.rows.origin.file, "who": self._by_row("participant", layout.participant).code}
        )
        frame["trial"] = self._by_row("trial", layout.trial).numbers() if layout.trial else np.nan
        frame["second"] = second
        # Rows pair up by trial number where it is unambiguous, and as neighbours where it isn't.
        by_number = frame["trial"].notna().all() and not frame.duplicated().any()
        frame = frame.sort_values(["file", "who", *(["trial", "second"] if by_number else [])], kind="stable")
        step, row = frame.astype(float).diff(), frame.index.to_numpy()
        follows = (
            (step["file"] == 0) & (step["who"] == 0) & (step["second"] == 1) & (step["trial"].fillna(0) == 0)
        ).to_numpy()
        if not follows.any():
            raise InputError(
                "No second-stage row follows a first-stage row of the same trial. Check the values of "
                f"{stages.column!r} for each stage. If the trial number counts rows, not trials, leave it "
                "out of the layout."
            )
        trial = np.cumsum(~follows) - 1
        both = np.full((2, trial[-1] + 1), -1)
        both[second[row].astype(int), trial] = row
        return both[0], both[1]

    def _by_trial(self, cells: Cells, stage: int | None) -> Cells:
        if not self.layout.stages:
            return cells
        first, second = self._stage_rows
        if stage is None:
            row = np.where((first < 0) | (cells.blank[first] & (second >= 0)), second, first)
        else:
            row = first if stage == 1 else second
        return cells.take(np.where(row < 0, np.maximum(first, second), row)).blanked(row < 0)

    def raw(self, name: str, stage: int | None = None) -> Cells | None:
        """A meaning's cells as they are written, or None if the layout or the files don't have it."""
        meaning = self.layout.meanings.get(name)
        if not meaning:
            return None
        cells = self._by_row(name, meaning)
        if meaning.optional and cells.blank.all():
            return None
        stage = stage or meaning.stage
        by_trial = self._by_trial(cells, stage or USUAL_STAGE.get(name))
        return self._by_trial(cells, None) if not stage and by_trial.blank.all() else by_trial

    def decoded(self, name: str, cells: Cells, skip: Bools | None = None) -> Cells:
        """With the layout's codes, pattern and labels applied. The rows to `skip` come back empty."""
        meaning = self.layout.meanings[name]
        cells = cells.blanked(cells.among(meaning.missing) | (False if skip is None else skip))
        if meaning.pattern:
            cells = cells.extract(meaning.pattern)
        return cells.relabelled(meaning.labels) if meaning.labels else cells

    def column(self, name: str) -> Cells:
        cells = self.rows.column(name)
        return self._by_trial(cells.blanked(cells.among(NO_VALUE)), None)

    def unused_columns(self) -> list[str]:
        used = {heading(name) for name in self.layout.columns()}
        return [name for name in self.rows.names if heading(name) not in used]
