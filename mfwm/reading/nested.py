"""Finds the tables in nested values, as JSON, MATLAB and R files hold them.

A value is a single number or text, a NumPy array, a data frame, or a list or dict of values.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mfwm.reading.limits import MAX_COLUMNS, check_shape

SHORTEST = 5  # a shorter vector is a setting, not a run of trials
WIDEST_BLOCK = 24  # a matrix beside the vectors, such as the reward probabilities, has at most these columns


@dataclass(frozen=True)
class Table:
    name: str  # where it is in the file
    columns: list[pa.Array]  # of text
    header: list[str] | None  # None if the file doesn't name them


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # workbooks and MATLAB hold every number as a float
        return str(int(value))
    return "" if value is None or value is pd.NA else str(value)


def _is_single(value: Any) -> bool:
    return not isinstance(value, dict | list | np.ndarray | pd.DataFrame)


def _texts(values: Any) -> pa.Array:
    values = np.asarray(values) if not isinstance(values, list) else np.array(values, object)
    if values.dtype.kind in "biu":
        return pa.array(values.astype(np.int64)).cast(pa.string())
    return pa.array([as_text(value) for value in values.tolist()], pa.string())


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def records_table(name: str, records: list[dict[str, Any]], size: int) -> Table:
    """A row for each record. A list of two or four numbers also gets a column for each of them."""
    cells: dict[str, dict[int, str]] = defaultdict(dict)
    for row, record in enumerate(records):
        for key, value in _flat(record):
            items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
            cells[key][row] = as_text(items)
            if isinstance(items, list) and len(items) in (2, 4) and any(type(x) is float for x in items):
                for number, item in enumerate(items, 1):
                    cells[f"{key}[{number}]"][row] = as_text(item)
        if len(cells) > MAX_COLUMNS:
            break
    check_shape(len(records), len(cells), size)
    rows = range(len(records))
    columns = [pa.array([column.get(row, "") for row in rows], pa.string()) for column in cells.values()]
    return Table(name, columns, list(cells))


def json_tables(text: str) -> list[Table]:
    """Records in a list, in a list under one key, or in several of these one after another (JATOS)."""
    records: list[dict[str, Any]] = []
    decoder, position, filled = json.JSONDecoder(), 0, re.compile(r"\S")
    value: Any = None
    while start := filled.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        records += _json_records(value, {})
    if len(records) < SHORTEST and (found := list(tables(value, len(text)))):
        return found  # a list for each column, or records deeper down
    return [records_table("", records, len(text))]


def _json_records(value: Any, shared: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                yield shared | item
            elif isinstance(item, list):
                yield from _json_records(item, shared)
    elif isinstance(value, dict):
        lists = [inner for inner in value.values() if _is_records(inner)]
        if lists:
            beside = {key: inner for key, inner in value.items() if not isinstance(inner, list)}
            yield from _json_records(max(lists, key=len), beside)
        else:
            yield value


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_vector(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) >= SHORTEST and all(map(_is_single, value))
    return isinstance(value, np.ndarray) and value.ndim == 1 and len(value) >= SHORTEST


def _holds_trials(record: Any) -> bool:
    """Whether an element of a list has runs of trials in it, and so isn't one trial itself."""
    if isinstance(record, dict):
        return any(map(_holds_trials, record.values()))
    if isinstance(record, np.ndarray):
        return max(record.shape, default=0) >= 2 * SHORTEST
    return not _is_single(record) and len(record) >= 2 * SHORTEST


def tables(value: Any, size: int, name: str = "", shared: dict[str, Any] | None = None) -> Iterator[Table]:
    """`size` is the file's, in bytes. `shared` are single values from further out, such as a subject id."""
    shared = shared or {}
    if isinstance(value, pd.DataFrame):
        columns = {
            str(key): column.astype(object).where(column.notna(), None) for key, column in value.items()
        }
        yield _columns_table(name, columns, shared, size)
    elif isinstance(value, dict):
        yield from _struct_tables(value, size, name, shared)
    elif _is_records(value) and not any(map(_holds_trials, value)):
        yield records_table(name, [shared | record for record in value if isinstance(record, dict)], size)
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from tables(item, size, f"{name}({number})", shared)
    elif isinstance(value, np.ndarray) and value.ndim == 2 and max(value.shape) >= SHORTEST:
        upright = value if value.shape[0] >= value.shape[1] or value.dtype == object else value.T
        check_shape(upright.shape[0], upright.shape[1], size)
        yield Table(name, [_texts(column) for column in upright.T], None)
    elif isinstance(value, np.ndarray) and value.ndim == 3 and min(value.shape) >= 3:
        # Participants, trials and columns. The longest side is taken for the trials.
        trials = int(np.argmax(value.shape))
        people = 2 if trials == 0 else 0
        for number, matrix in enumerate(np.moveaxis(value, people, 0), 1):
            yield from tables(matrix, size, f"{name}({number})")


def _columns_table(name: str, columns: dict[str, Any], shared: dict[str, Any], size: int) -> Table:
    rows = len(next(iter(columns.values()), []))
    repeated = {key: value for key, value in shared.items() if key not in columns}
    check_shape(rows, len(columns), size)
    if len(repeated) > 50:  # a whole workspace: only its short names can be an id, an age or the like
        repeated = dict(sorted(repeated.items(), key=lambda item: len(item[0]))[:50])
    texts = [*map(_texts, columns.values()), *(pa.repeat(as_text(v)[:100], rows) for v in repeated.values())]
    return Table(name, texts, [*columns, *repeated])


def _struct_tables(struct: dict[str, Any], size: int, name: str, shared: dict[str, Any]) -> Iterator[Table]:
    """Vectors of one length make a table. Whatever else there is gets searched in its turn."""
    parts = [value for value in struct.values() if isinstance(value, dict) and _holds_trials(value)]
    one_each = len(parts) > 1 and all(part.keys() == parts[0].keys() and len(part) > 2 for part in parts)
    fields = dict(struct) if one_each else dict(_flat(struct))  # data.s01, data.s02 stay apart
    shared = shared | {key: value for key, value in fields.items() if _is_single(value)}
    yield from _one_cell_each(fields, size, name)
    lengths = Counter(
        max(np.shape(value)) for value in fields.values() if _is_vector(value) or _is_block(value)
    )
    for place, (length, count) in enumerate(lengths.most_common(3)):
        has_vector = any(_is_vector(value) and len(value) == length for value in fields.values())
        is_thin = any(
            _is_block(value) and value.shape in ((2, length), (length, 2)) for value in fields.values()
        )
        if count >= 2 and (has_vector or is_thin):
            label = f"{name}[{length}]" if place else name
            yield _columns_table(label, _take_columns(fields, length), shared, size)
    matrices = Counter(value.shape for value in fields.values() if getattr(value, "ndim", 0) == 2)
    for shape, count in matrices.items():
        if count >= 3 and max(shape) >= 2 * SHORTEST:
            keys = [key for key, value in fields.items() if np.shape(value)[:3] == shape and _is_array(value)]
            if keys:
                yield _stacked(name or "matrices", {key: fields.pop(key) for key in keys}, size)
    for key, value in fields.items():
        if not _is_single(value) and not _is_vector(value):
            yield from tables(value, size, f"{name}.{key}" if name else key, shared)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray)


def _is_block(value: Any) -> bool:
    """A few values for each trial, such as both stages' choices."""
    return _is_array(value) and value.ndim == 2 and min(value.shape) <= 4 and max(value.shape) >= 2 * SHORTEST


def _one_cell_each(fields: dict[str, Any], size: int, name: str) -> Iterator[Table]:
    """Takes from `fields` the lists that have a vector for each participant, as in choice{subject}."""
    lists = {
        key: value
        for key, value in fields.items()
        if isinstance(value, list) and value and all(_is_array(item) and item.ndim == 1 for item in value)
    }
    if len(lists) >= 3 and len({len(value) for value in lists.values()}) == 1:
        people = zip(*(fields.pop(key) for key in lists), strict=True)
        yield from tables([dict(zip(lists, vectors, strict=True)) for vectors in people], size, name)


def _take_columns(fields: dict[str, Any], length: int) -> dict[str, Any]:
    """Removes the vectors of this length from `fields`, and the narrow arrays with a side of this length."""
    columns = {}
    for key, value in list(fields.items()):
        if _is_vector(value) and len(value) == length:
            columns[key] = fields.pop(key)
        elif _is_array(value) and length in value.shape and value.size <= WIDEST_BLOCK * length:
            block = np.moveaxis(fields.pop(key), value.shape.index(length), 0).reshape(length, -1)
            columns |= {f"{key}[{number}]": column for number, column in enumerate(block.T, 1)}
    return columns


def _stacked(name: str, matrices: dict[str, np.ndarray], size: int) -> Table:
    """Matrices of participants by trials, or trials by participants, as one long table."""

    def repeats(axis: int) -> float:
        """People repeat their choices, so neighbours are more alike along the trials."""
        turned = [np.moveaxis(matrix, axis, 0) for matrix in matrices.values()]
        varied = [matrix for matrix in turned if len(pd.unique(matrix.ravel())) <= 5]
        return float(sum(np.mean(matrix[1:] == matrix[:-1]) for matrix in varied))

    shape = next(iter(matrices.values())).shape
    trial_axis = int(np.argmax(shape))
    if min(shape) >= 50 and abs(repeats(0) - repeats(1)) > 0.03:
        trial_axis = int(repeats(1) > repeats(0))
    people, trials = shape[1 - trial_axis], shape[trial_axis]
    columns = {
        "participant": np.repeat(np.arange(people) + 1, trials),
        **{key: np.moveaxis(matrix, trial_axis, 1).ravel() for key, matrix in matrices.items()},
    }
    return _columns_table(name, columns, {}, size)
