"""Finds the tables of participants among the files that hold no trials."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfwm.reading.assemble import Reading
from mfwm.reading.cells import Cells
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Layout, heading, name_matches
from mfwm.reading.proposal.words import suggests, words_of
from mfwm.reading.rows import PARTICIPANTS_TABLE, Rows
from mfwm.reading.study import tables
from mfwm.reading.study.ids import compared, cores, matching_rows
from mfwm.reading.study.settings import Participants
from mfwm.reading.study.tables import Table, sheet_of
from mfwm.reading.study.values import differ, without_na
from mfwm.trials.dataset import DataSet

LIKELY_NAME = re.compile(r"partic|subj|demog|info|ages?\b|report|covar|group", re.I)
CORRECTION = re.compile(r"correct|fix|update|revis|errat", re.I)  # such a file is the later one
MOST_ID_COLUMNS = 40  # Qualtrics puts 17 columns of its own before the first question
LONGEST_SMALL_ID = 3  # characters; numbers as small as this are in any table
MOST = 0.5  # of the participants, or of a table's ids; the rest may be misspelt or have dropped out
NEARLY_ALL = 0.8  # of both, where only the values say that a column holds the ids
MOST_REPEATS = 2  # rows for an id, as a median: the table may have been pasted twice
TELLING_COLUMNS = 4  # enough to know a table again under another name
FEWEST_TO_JUDGE = 4  # shared people, below which two tables' columns of one name are taken to be the same


@dataclass(frozen=True)
class Way:
    """One way to read a grid as a table of participants."""

    table: Table
    says_id: bool  # whether the column's name does
    of_people: float  # the share of the participants that it has
    of_its_ids: float  # the share of its ids that are participants


def tables_beside(grids: Sequence[Grid], reading: Reading) -> dict[str, Any]:
    """What a layout's values gain from the tables that this reading left out."""
    left_out, layout = reading.left_out, reading.layout
    is_spare = (left_out["rows"] == "whole file") & ~left_out["reason"].str.contains(
        f"copy|{PARTICIPANTS_TABLE}"
    )
    unread = set(left_out["file"][is_spare])
    passed_over = ["*prac*", "*tutorial*", *layout.not_tables]
    spare = [grid for grid in grids if grid.name in unread and not name_matches(grid.name, passed_over)]
    found = [table for grid in spare if (table := as_table(grid, reading.data))]
    found.sort(key=lambda table: bool(CORRECTION.search(table.grid.path.name)))
    added = _sections(found, reading.data)
    return with_tables(layout, added) if added else {}


def with_tables(layout: Layout, added: Sequence[Participants]) -> dict[str, Any]:
    """The values that change when these tables come after the layout's own."""
    values = layout.but(participants=[*layout.participants, *added]).values()
    # Format 2 has only one table and asks about no codes. Format 1 also says which kinds of file are read.
    return {"participants": values["participants"], "format": 3 if layout.format == 2 else layout.format}


def as_table(grid: Grid, data: DataSet) -> Table | None:
    """If the grid is clearly about these participants."""
    if not grid.header and not _is_named(grid) and _are_small(data.participants):
        return None  # nothing could say that a column's numbers are ids
    way = best_way(grid, data)
    return way.table if way and _is_convincing(way) else None


def best_way(grid: Grid, data: DataSet) -> Way | None:
    """By the column that has most of the ids, however few those are."""
    ids = data.participants
    if not grid.columns or grid.height > 30 * len(ids) + 1000:
        return None
    ways = _ways(grid, data, header=bool(grid.header))
    best = max(ways, key=lambda way: (_is_convincing(way), way.says_id, way.of_people), default=None)
    if best and grid.header and _header_is_a_row(best.table, ids):
        return max(_ways(grid, data, header=False), key=lambda way: way.of_people, default=None)
    return best


def _header_is_a_row(table: Table, ids: list[str]) -> bool:
    """A first row with no numbers in it looks like a header, until its id is found among the participants."""
    return bool((matching_rows([table.about.id, *_ids_in(table)], ids) == 0).any())


def _ids_in(table: Table) -> list[str]:
    return list(compared(table.rows.column(table.about.id).counts().index).unique())


def _ways(grid: Grid, data: DataSet, *, header: bool) -> Iterator[Way]:
    sheet = sheet_of(grid, header=header)
    rows, ids = Rows.of([sheet]), data.participants
    wanted = cores(ids)
    names = [name for name in rows.names if not rows.is_ambiguous(name)]
    has_visits = len(data.visits) > len(ids) or data.visits[0][1] != ""
    visits = [name for name in names if has_visits and suggests(words_of(name), "visit")]
    file = glob.escape(grid.name.rpartition("/")[2])
    for name in names[:MOST_ID_COLUMNS]:
        says_id = header and bool(suggests(words_of(name), "participant"))
        rows_each = np.median(np.bincount(rows.column(name).code[~rows.column(name).blank], minlength=1))
        if rows_each > (tables.MOST_ROWS_EACH if visits else MOST_REPEATS):
            continue
        if not says_id and not _may_be_ids(rows.column(name), wanted):
            continue
        counts = without_na(rows.column(name)).counts()
        own = list(compared(counts.index).unique())
        shared = int((matching_rows(own, ids) >= 0).sum()) if own else 0
        if not own or not (shared or says_id):
            continue
        # A table of everyone, once each, holds for all visits. A few rows may correct single visits.
        is_by_visit = counts.max() > 1 or shared < MOST * len(ids)
        visit = visits[0] if is_by_visit and visits and visits[0] != name else ""
        others = [other for other in names if other not in (name, visit)]
        varied = [other for other in others if len(without_na(rows.column(other)).counts()) > 1]
        if columns := (varied or others)[:TELLING_COLUMNS]:
            about = Participants(
                file=file,
                id=name,
                visit=visit,
                columns=columns if header else [],
                optional=True,
                header=header,
            )
            yield Way(Table.of(sheet, about), says_id, shared / len(ids), shared / len(own))


def _may_be_ids(cells: Cells, wanted: set[str]) -> bool:
    """A quick test, since a folder may hold thousands of another task's files."""
    own = cores(cells.values.tolist()) - {""}
    return len(own & wanted) >= MOST * min(len(own), len(wanted))


def _is_named(grid: Grid) -> bool:
    return bool(LIKELY_NAME.search(grid.name.rpartition("/")[2]))


def _are_small(ids: list[str]) -> bool:
    return min(map(len, ids)) <= LONGEST_SMALL_ID and all(map(str.isdecimal, ids))


def _is_convincing(way: Way) -> bool:
    table, about = way.table, way.table.about
    is_named = _is_named(table.grid)
    if np.median(np.bincount(table.first_row)[np.unique(table.first_row)]) > MOST_REPEATS:
        return False
    if way.says_id and is_named:  # even if every id is misspelt
        return True
    if way.says_id or not _are_small(_ids_in(table)) or (is_named and about.id == table.rows.names[0]):
        return max(way.of_people, way.of_its_ids) >= MOST
    counts_trials = suggests(words_of(about.id), "trial")
    return about.header and not counts_trials and min(way.of_people, way.of_its_ids) >= NEARLY_ALL


def _sections(found: list[Table], data: DataSet) -> list[Participants]:
    """One for each table, but batches of other people under the same columns share theirs."""
    ids, visits = (list(data.visits.get_level_values(level)) for level in (0, 1))
    kept: list[Table] = []
    covered: dict[tuple[str, ...], np.ndarray] = {}
    for table in found:
        has = table.row_of(ids, visits) >= 0
        kind = (table.about.id, *table.columns) if table.about.header else (table.about.file,)
        is_batch = kind in covered and not (covered[kind] & has).any()
        covered[kind] = covered.get(kind, has) | has
        if not is_batch and all(table.about.file != other.about.file for other in kept):
            kept.append(_named_apart(table, kept, ids, visits))
    return [table.about for table in kept]


def _named_apart(table: Table, earlier: list[Table], ids: list[str], visits: list[str]) -> Table:
    """Two questionnaires may each have a `total`. A column that differs for most people is no correction."""
    names, row = {}, table.row_of(ids, visits)
    for other in [] if CORRECTION.search(table.grid.path.name) else earlier:
        theirs = {heading(name): column for column, name in other.columns.items()}
        for column, name in table.columns.items():
            if heading(name) not in theirs or table.rows.is_ambiguous(column):
                continue
            if other.rows.is_ambiguous(theirs[heading(name)]):
                continue
            before = without_na(other.cells(theirs[heading(name)], other.row_of(ids, visits)))
            after = without_na(table.cells(column, row))
            shared = (~before.blank & ~after.blank).sum()
            if shared >= FEWEST_TO_JUDGE and differ(before, after).sum() > MOST * shared:
                names[column] = f"{name} ({table.grid.sheet or table.grid.path.stem})"
    return replace(table, about=table.about.but(names=names))
