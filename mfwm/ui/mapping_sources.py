"""The columns of the mapping's table, and what the layout does with each."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mfwm.errors import InputError
from mfwm.reading.cells import Cells
from mfwm.reading.fields import row_cells
from mfwm.reading.layout import Files, Meaning, heading
from mfwm.reading.proposal import names, tables
from mfwm.reading.rows import Rows, Sheet, find_header, reason_to_skip
from mfwm.ui.mapping_form import Form, stage_names
from mfwm.ui.meanings import MEANINGS
from mfwm.ui.upload import Path

MOST_FAMILIES = 40


@dataclass(frozen=True)
class Source:
    """A column of the trial files or of the participants table, or a part of the tables' names."""

    kind: str  # as a layout's `source`
    text: str  # the column's name, or the pattern that picks a part of a name
    title: str = field(default="", compare=False)

    @property
    def is_name(self) -> bool:
        return self.kind not in ("column", "participants")

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.text if self.is_name else heading(self.text)

    @property
    def entry(self) -> dict[str, Any]:
        """As a layout names it."""
        if self.is_name:
            return {"source": self.kind, "pattern": self.text}
        return {"source": self.kind, "column": [self.text]}


def _sources_of(entry: dict[str, Any]) -> list[Source]:
    kind = entry.get("source", "column")
    if columns := entry.get("column"):
        where = " (participants table)" if kind == "participants" else ""
        return [Source(kind, column, column + where) for column in columns]
    pattern = entry.get("pattern", "")
    whole = "path" if kind == "path" else f"{kind} name"
    return [Source(kind, pattern, f"Part of the {whole}" if pattern else f"The {whole}")]


def uses(values: dict[str, Any]) -> list[tuple[Path, Source]]:
    """Each place in a layout's values that names a column, with that column."""
    entries: dict[Path, dict[str, Any]] = {(name,): values[name] for name in MEANINGS if name in values}
    entries |= {("moderators", name): entry for name, entry in values.get("moderators", {}).items()}
    if column := values.get("stages", {}).get("column"):
        entries["stages",] = {"column": [column]}
    for kind in ("drop", "keep"):
        entries |= {("rows", kind, name): {"column": [name]} for name in values.get("rows", {}).get(kind, {})}
    if payoffs := [name for state in values.get("reward_probabilities", {}).values() for name in state]:
        entries["reward_probabilities",] = {"column": payoffs}
    return [(path, source) for path, entry in entries.items() for source in _sources_of(entry)]


def uses_of(form: Form, source: Source) -> list[Path]:
    return list(dict.fromkeys(path for path, used in uses(form.values) if used.key == source.key))


def use_at(path: Path) -> str:
    """The key in `meanings.USES`."""
    return path[1] if path[0] == "rows" else path[0]


def families(form: Form) -> list[tables.Family]:
    """The sets of like tables, whether or not the layout reads them."""
    grids = form.upload.shaped(form.values)
    shape = [form.get(("events",)), form.get(("axes",))]
    return form.upload.once("families", shape, lambda: tables.families(grids)[:MOST_FAMILIES])


def _sheets(family: tables.Family, files: Files, wanted: list[str]) -> list[Sheet]:
    """Those of the family that the layout reads, under the header that has the wanted columns."""
    sheets = []
    for grid in family.grids:
        if not reason_to_skip(grid, files):
            top = [name for name in next(grid.rows(1, grid.table_start[0])) if name]
            sheet, lacking = find_header(grid, files, wanted or top)
            if sheet.names and sheet.start < grid.height and not (wanted and lacking):
                sheets.append(sheet)
    return sheets


def all_rows(form: Form) -> Rows | None:
    """Of the tables that the layout reads. Until it names columns, those of the chosen or largest set."""
    files, chosen = Files.model_validate(form.get(("files",), {})), form.upload.said.table
    responses = [form.get((name, "column"), []) for name in ("choice", "final_state", "reward")]
    wanted = [column for columns in responses for column in columns]

    def find() -> Rows | None:
        ranked = sorted(families(form), key=lambda family: all(grid.name != chosen for grid in family.grids))
        if wanted and (sheets := [sheet for family in ranked for sheet in _sheets(family, files, wanted)]):
            return Rows.of(sheets)
        return next((Rows.of(sheets) for family in ranked if (sheets := _sheets(family, files, []))), None)

    shape = [form.get((name,)) for name in ("files", "events", "axes")]
    return form.upload.once("rows", [shape, wanted, chosen], find)


def has_column(rows: Rows, name: str) -> bool:
    return heading(name) in map(heading, rows.names) and not rows.is_ambiguous(name)


def kept_rows(form: Form, rows: Rows) -> Rows:
    """Without those that the layout leaves out by their values, unless that leaves none."""
    tests = [(name, values, True) for name, values in form.get(("rows", "keep"), {}).items()]
    tests += [(name, values, False) for name, values in form.get(("rows", "drop"), {}).items()]
    if column := form.get(("stages", "column")):
        tests.append((column, [value for stage in stage_names(form) for value in stage], True))
    kept = np.ones(len(rows.index), bool)
    for name, values, is_wanted in tests:
        if has_column(rows, name):
            kept &= rows.column(name).like(values) == is_wanted
    return rows.take(kept) if kept.any() else rows


def _name_parts(rows: Rows) -> list[names.Part]:
    """Each that doesn't just repeat an earlier one's values."""
    grids = [sheet.grid for sheet in rows.sheets]
    wholes = [names.part(grids, source) for source in ("file", "folder", "sheet")]
    if len({grid.path.stem for grid in grids}) < len({grid.path for grid in grids}):
        wholes.append(names.part(grids, "path"))  # only that tells the files apart
    distinct: dict[tuple[str, ...], names.Part] = {}
    for part in [*filter(None, wholes), *names.parts(grids)]:
        distinct.setdefault(tuple(part.values), part)
    return list(distinct.values())


def sources(form: Form, rows: Rows) -> list[Source]:
    """Those that the first reading uses come first. The order then holds, so that no column moves away."""
    tables_read = [sheet.grid.name for sheet in rows.sheets]
    varying: list[Source] = []
    constant: list[Source] = []
    for part in form.upload.once("names", tables_read, lambda: _name_parts(rows)):
        (source,) = _sources_of(part.entry)
        (varying if part.levels > 1 else constant).append(source)
    columns = [Source("column", name, name) for name in rows.names if not rows.is_ambiguous(name)]
    beside = [source for _, source in uses(form.values) if source.kind != "column"]
    found = {source.key: source for source in [*beside, *varying, *columns, *constant]}
    layout = form.upload.unedited.layout
    first = [source.key for _, source in uses(layout.values())] if layout else []
    own = [source for source in beside if source not in [*varying, *constant]]
    order = [*first, *(source.key for source in [*varying, *own, *columns, *constant])]
    return [found[key] for key in dict.fromkeys(order) if key in found]


def cells_of(form: Form, rows: Rows, entry: dict[str, Any]) -> Cells | None:
    """A meaning's cells before its codes and labels are applied, or None if the files lack its column."""
    kind, columns = entry.get("source", "column"), entry.get("column", [])
    if kind == "participants":
        trial_tables = {sheet.grid for sheet in rows.sheets}
        others = [grid for grid in form.upload.grids if grid.header and grid not in trial_tables]
        sheets = [Sheet(grid, grid.table_start[0] + 1, grid.header) for grid in others]
        if not (sheets := [sheet for sheet in sheets if heading(columns[0]) in sheet.headings]):
            return None
        kind, rows = "column", Rows.of(sheets)
    if not all(has_column(rows, name) for name in columns):
        return None
    name = "initial_state" if entry is form.get(("initial_state",)) else ""  # its columns join differently
    cells = row_cells(rows, Meaning(source=kind, column=columns), name)
    with suppress(InputError, ValueError):  # the reading says what is wrong with the pattern
        if pattern := Meaning(source="file", pattern=entry.get("pattern", "")).pattern:
            cells = cells.blanked(cells.among(entry.get("missing", []))).extract(pattern)
    return cells
