"""Values that stand in the trial files but not in their trials: in a preamble, or in a survey's row."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import listed
from mfwm.reading.cells import Cells, Origin
from mfwm.reading.fields import Fields, row_cells
from mfwm.reading.grids import HEAD_ROWS, NUMBER
from mfwm.reading.rows import Account, Rows, Sheet
from mfwm.reading.study.values import cells_of, texts_of, without_na

LONGEST_NAME = 60  # characters; a longer cell is a sentence
MOST_NAMES = 300  # a battery of questionnaires has about this many items
NAME_AND_VALUE = re.compile(r"([^:=]+?)\s*(?:=|(?<!\d):|:(?!\d\d))\s*(.+)")  # 16:02 is a time of day
ANSWER = re.compile(r"^responses?\.")  # jsPsych's word before the name of each question

Owner = tuple[int, str]  # a file, and an id as it is written there
Stated = dict[str, dict[Owner, dict[str, int]]]  # name -> owner -> value -> its row


def stated_values(fields: Fields, ids: Cells, visit: Ints, account: Account) -> dict[str, Cells]:
    """Each name's values, with a cell a visit. `ids`, as they are written, and `visit` have one a trial."""
    everything = Rows.of(fields.rows.sheets)
    rows = replace(fields.rows, origin=everything.origin, index=everything.index)
    written = texts_of(row_cells(rows, fields.layout.participant, "participant"))
    named = pd.DataFrame({"file": rows.origin.file, "id": written}).drop_duplicates().query("id != ''")
    alone = named.drop_duplicates("file", keep=False)
    only_id: dict[int, str] = dict(zip(alone["file"], alone["id"], strict=True))

    stated: Stated = defaultdict(lambda: defaultdict(dict))
    for file, name in only_id.items():  # the preamble of a file of many people is nobody's
        for row, key, value in _preamble(rows.sheets[file], header=fields.layout.files.header):
            stated[key][file, name][value] = row
    is_other = ~np.isin(rows.index, fields.rows.index)
    others, their_ids = rows.take(is_other), written[is_other]
    for at, key, value in _survey(others, fields) if is_other.any() else []:
        file = int(others.origin.file[at])
        stated[key][file, their_ids[at] or only_id.get(file, "")][value] = int(others.origin.row[at])

    names = [name for name in stated if name and len(name) <= LONGEST_NAME]
    if names[MOST_NAMES:]:
        account.notes.append(
            f"Past the limit of {MOST_NAMES} answers, and not used: {listed(names[MOST_NAMES:])}."
        )
    if not names:
        return {}
    # A visit may be in several files, of which only one has the survey.
    starts = pd.DataFrame({"visit": visit, "file": ids.origin.file, "id": ids.code}).drop_duplicates().index
    owners: list[list[Owner]] = [[] for _ in range(visit.max() + 1)]
    for at in starts:
        owners[visit[at]].append((int(ids.origin.file[at]), ids[at]))
    found = {
        name: _for_each_visit(name, stated[name], owners, ids.origin.files) for name in names[:MOST_NAMES]
    }
    if several := [name for name in found if found[name] is None and name not in rows.names]:
        account.notes.append(
            f"Not used, as one person has several values beside the trials: {listed(several)}."
        )
    return {name: cells for name, cells in found.items() if cells is not None and not cells.blank.all()}


def _for_each_visit(
    name: str, by_owner: dict[Owner, dict[str, int]], owners: list[list[Owner]], files: Sequence[str]
) -> Cells | None:
    """None if some visit has several values."""
    chosen = []
    for own in owners:
        given = {value: (owner[0], row) for owner in own for value, row in by_owner.get(owner, {}).items()}
        if len(given) > 1:
            return None
        chosen.append(given.popitem() if given else ("", (0, 0)))
    texts, places = zip(*chosen, strict=True)
    file, row = np.array(places).T
    return without_na(cells_of(texts, Origin(files, file, row), repr(name)))


def _preamble(sheet: Sheet, *, header: bool) -> Iterator[tuple[int, str, str]]:
    """Row, name and value: of "age,20", of "age: 20", and of a row of names above a row of values."""
    lines = [_trimmed(row) for row in sheet.grid.rows(min(sheet.start - header, HEAD_ROWS))]
    number = 0
    while number < len(lines):
        cells, below = lines[number], lines[number + 1] if number + 1 < len(lines) else []
        number += 1
        pairs = [NAME_AND_VALUE.fullmatch(cell) for cell in cells]
        if all(pairs):
            found = [(pair[1], pair[2]) for pair in pairs if pair]
        elif _are_names_of(cells, below):
            found, number = list(zip(cells, below, strict=False)), number + 1
        else:
            found = [(cells[0], cells[1])] if len(cells) == 2 else []
        for name, value in found:
            if not NUMBER.fullmatch(name):
                yield number, name.strip("#%:= "), value


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((place + 1 for place, cell in enumerate(row) if cell), default=0)]


def _are_names_of(cells: list[str], below: list[str]) -> bool:
    if not 2 <= len(below) <= len(cells) or any(map(NUMBER.fullmatch, cells)):
        return False
    return len(cells) > 2 or bool(NUMBER.fullmatch(below[0]))  # two cells are usually a name and its value


def _survey(others: Rows, fields: Fields) -> Iterator[tuple[int, str, str]]:
    """Position, name and value: of the columns that no trial fills, and of the JSON objects in any cell."""
    for column in others.names:
        if others.is_ambiguous(column):
            continue
        cells = without_na(others.column(column))
        is_object = np.asarray(cells.values.str.startswith('{"'))[cells.code]
        for at in np.flatnonzero(is_object).tolist():
            yield from ((at, name, value) for name, value in _answers(cells[at]))
        if not cells.blank.all() and without_na(fields.rows.column(column)).blank.all():
            filled = np.flatnonzero(~cells.blank & ~is_object)
            name = ANSWER.sub("", column)
            for at, value in zip(filled.tolist(), texts_of(cells)[filled], strict=True):
                yield at, name, value


def _answers(text: str) -> list[tuple[str, str]]:
    with suppress(ValueError, RecursionError):
        single = {
            name: value for name, value in json.loads(text).items() if isinstance(value, str | int | float)
        }
        return [(name, str(value).strip()) for name, value in single.items() if value != ""]
    return []
