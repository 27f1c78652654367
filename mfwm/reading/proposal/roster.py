"""Finds a table of the participants among the files that hold no trials."""

import glob
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mfwm.reading.assemble import Reading
from mfwm.reading.cells import NO_VALUE
from mfwm.reading.covariates import matching_rows
from mfwm.reading.grids import Grid
from mfwm.reading.layout import name_matches
from mfwm.reading.proposal.columns import tidied
from mfwm.reading.proposal.words import suggests, words_of
from mfwm.reading.rows import Rows, Sheet

LIKELY_NAME = re.compile(r"partic|subj|demog|info|ages?\b|report|covar|group", re.I)
Merit = tuple[bool, float, int]


def participants_table(grids: Sequence[Grid], ids: list[str], has_visits: bool) -> dict[str, Any] | None:
    """The layout's section for the table that has a row for most of these participants."""
    small = [
        grid
        for grid in grids
        if grid.header and grid.table_start[0] + 1 < grid.height <= 30 * len(ids) + 1000
    ]
    found = [way for grid in small for way in _ways_to_read(grid, ids, has_visits)]
    return max(found, key=lambda way: way[0])[1] if found else None


def _ways_to_read(grid: Grid, ids: list[str], has_visits: bool) -> Iterator[tuple[Merit, dict[str, Any]]]:
    """One for each column that could hold the ids."""
    rows = Rows.of([Sheet(grid, grid.table_start[0] + 1, grid.header)])
    names = [name for name in rows.names if not rows.is_ambiguous(name)]
    visits = [name for name in names if has_visits and suggests(words_of(name), "visit")]
    file = grid.name.rpartition("/")[2]
    is_named = bool(LIKELY_NAME.search(file))
    for name in names[:20]:
        # Small numbers are in any table, so they count only under a name that says that they are ids.
        says_id = suggests(words_of(name), "participant") or (is_named and name == names[0])
        if not says_id and min(map(len, ids)) <= 3:
            continue
        filled = rows.take(~rows.column(name).among(NO_VALUE))
        share = float(np.mean(matching_rows(list(filled.column(name).counts().index), ids) >= 0))
        keys = [name] if _is_once_each(filled, [name]) else [name, *visits[:1]]
        if share < 0.5 or not _is_once_each(filled, keys):
            continue
        varied = [
            other for other in names if other not in keys and len(tidied(rows.column(other)).counts()) > 1
        ]
        if varied:
            section = {"file": glob.escape(file), "id": name, "columns": varied[:4], "optional": True}
            if len(keys) > 1:
                section["visit"] = keys[1]
            yield (is_named, share, -(len(varied) // 50)), section  # scores before a questionnaire's items


def _is_once_each(rows: Rows, keys: list[str]) -> bool:
    return not pd.MultiIndex.from_arrays([rows.column(key).code for key in keys]).has_duplicates


def tables_beside(grids: Sequence[Grid], reading: Reading) -> dict[str, Any]:
    """What a layout gains from the tables that this reading left out."""
    whole = reading.left_out[reading.left_out["reason"].str.contains("holds no trials|no header|leaves out")]
    unread = set(whole["file"][whole["rows"] == "whole file"])
    spare = [
        grid
        for grid in grids
        if grid.name in unread and not name_matches(grid.name, ["*prac*", "*tutorial*"])
    ]
    table = participants_table(spare, reading.data.participants, bool(reading.layout.visit))
    return {"participants": table} if table else {}
