"""Finds the tables in nested values, as JSON, MATLAB and R files hold them.

A value is a single number or text, a NumPy array, a data frame, or a list or dict of values.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mfwm.reading.limits import MAX_COLUMNS, check_shape
from mfwm.reading.long_json import LongList, json_values
from mfwm.reading.shaping import axes
from mfwm.reading.shaping.axes import Array, Roles

SHORTEST = 5  # a shorter vector is a setting, not a run of trials
WIDEST_BLOCK = 24  # a matrix beside the vectors, such as the reward probabilities, has at most these columns
FEWEST_TRIALS = 20  # a matrix with a shorter side has its trials along the longer one
BATCH_LETTERS = 2_000_000  # records go into Arrow in batches, since it holds text in far less memory
LARGE_FILE = 50_000_000  # bytes; in a larger one, long cells are shortened
LONG_CELL = 150  # letters; a longer cell is a page of HTML or a mouse's track, and no label


@dataclass(frozen=True)
class Table:
    name: str  # where it is in the file
    columns: Sequence[pa.Array | pa.ChunkedArray]  # of text
    header: list[str] | None  # None if the file doesn't name them
    array: "Array[Table] | None" = None  # what it was made from, if that can be read in other ways too


class StructArray(list[Any]):
    """The structs of an array with several axes, row by row."""

    def __init__(self, structs: Iterable[Any], shape: tuple[int, ...]) -> None:
        super().__init__(structs)
        self.shape = shape


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # workbooks and MATLAB hold every number as a float
        return str(int(value))
    return "" if value is None or value is pd.NA else str(value)


def text_column(cells: Sequence[str], file_size: int) -> pa.Array:
    """Most of a large jsPsych file is what was on the screen, which would fill the memory many times over."""
    if file_size > LARGE_FILE:
        cells = [cell if len(cell) <= LONG_CELL else _shortened(cell) for cell in cells]
    return pa.array(cells, pa.string())


def _shortened(cell: str) -> str:
    """Its start, and a digest so that cells that differed still do."""
    return f"{cell[:10]}..{hashlib.blake2s(cell.encode(), digest_size=6).hexdigest()}"


def _is_single(value: Any) -> bool:
    return not isinstance(value, dict | list | np.ndarray | pd.DataFrame)


def _texts(values: Any) -> pa.Array:
    if isinstance(values, list):
        return pa.array(map(as_text, values), pa.string())
    values = np.asarray(values)
    if values.dtype.kind in "biu":
        return pa.array(values.astype(np.uint64 if values.dtype.kind == "u" else np.int64)).cast(pa.string())
    return pa.array([as_text(value) for value in values.tolist()], pa.string())


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _record_cells(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A list of two or four numbers also gets a column for each of them."""
    for key, value in _flat(record):
        items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        yield key, as_text(items)
        if isinstance(items, list) and len(items) in (2, 4) and any(type(x) is float for x in items):
            for number, item in enumerate(items, 1):
                yield f"{key}[{number}]", as_text(item)


def _next_batch(records: Iterator[dict[str, Any]]) -> tuple[int, dict[str, dict[int, str]]]:
    """How many records were taken, and each column's cells by their row."""
    cells: dict[str, dict[int, str]] = defaultdict(dict)
    rows = letters = 0
    for record in records:
        for key, cell in _record_cells(record):
            cells[key][rows] = cell
            letters += len(key) + len(cell)
        rows += 1
        if letters > BATCH_LETTERS or len(cells) > MAX_COLUMNS:
            break
    return rows, cells


def records_table(name: str, records: Iterable[dict[str, Any]], size: int) -> Table:
    """A row for each record."""
    chunks: dict[str, list[pa.Array]] = {}
    height, remaining = 0, iter(records)
    while (batch := _next_batch(remaining))[0]:
        rows, cells = batch
        check_shape(height + rows, len(chunks.keys() | cells.keys()), size)
        chunks |= {key: [pa.repeat("", height)] for key in cells if key not in chunks}
        for key, column in chunks.items():
            filled = cells.get(key, {})
            column.append(text_column([filled.get(row, "") for row in range(rows)], size))
        height += rows
    return Table(name, [pa.chunked_array(column) for column in chunks.values()], list(chunks))


def json_tables(content: bytes) -> list[Table]:
    """Records in a list, in a list under one key, or in several of these one after another (JATOS)."""
    values = json_values(content)
    records = chain.from_iterable(_json_records(value, {}) for value in values)
    first = list(islice(records, SHORTEST))
    if len(first) < SHORTEST and values and (found := list(tables(_loaded(values[-1]), len(content)))):
        return found  # a list for each column, or records deeper down
    return [records_table("", chain(first, records), len(content))]


def _loaded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _loaded(inner) for key, inner in value.items()}
    return [_loaded(item) for item in value] if isinstance(value, LongList) else value


def _json_records(value: Any, shared: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if isinstance(value, list | LongList):
        for item in value:
            if isinstance(item, dict):
                yield shared | item
            elif isinstance(item, list | LongList):
                yield from _json_records(item, shared)
    elif isinstance(value, dict):
        lists = [inner for inner in value.values() if _is_records(inner)]
        if lists:
            beside = {key: inner for key, inner in value.items() if not isinstance(inner, list | LongList)}
            yield from _json_records(max(lists, key=len), beside)
        else:
            yield value


def _is_records(value: Any) -> bool:
    return isinstance(value, list | LongList) and bool(value) and isinstance(value[0], dict)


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
        check_shape(*value.shape, size)
        columns = {
            str(key): column.astype(object).where(column.notna(), None) for key, column in value.items()
        }
        yield _columns_table(name, columns, shared, size)
    elif isinstance(value, dict):
        yield from _struct_tables(value, size, name, shared)
    elif _is_records(value) and not any(map(_holds_trials, value)):
        if isinstance(value, StructArray):
            yield from _struct_array(name, value, shared, size)
        else:
            yield records_table(name, (shared | item for item in value if isinstance(item, dict)), size)
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from tables(item, size, f"{name}({number})", shared)
    elif _is_array(value) and value.ndim == 2 and max(value.shape) >= SHORTEST:
        if value.dtype.kind in "iuf" and min(value.shape) >= FEWEST_TRIALS:
            yield from _read(Array(name, axes.of_matrix(value), partial(_numbers_as, name, value, size)))
        else:
            is_upright = value.shape[0] >= value.shape[1] or value.dtype == object
            yield _matrix_table(name, value if is_upright else value.T, size)
    elif (
        _is_array(value) and value.ndim == 3 and sorted(value.shape)[1] >= 3 and max(value.shape) >= SHORTEST
    ):
        yield from _read(Array(name, axes.of_cube(value), partial(_numbers_as, name, value, size)))


def _read(array: Array[Table]) -> list[Table]:
    """In the way that holds unless a layout says otherwise."""
    return [replace(table, array=array) for table in array.tables(array.evidence.usual)]


def _matrix_table(name: str, matrix: np.ndarray, size: int) -> Table:
    check_shape(matrix.shape[0], matrix.shape[1], size)
    return Table(name, [_texts(column) for column in matrix.T], None)


def _numbers_as(name: str, array: np.ndarray, size: int, roles: Roles) -> list[Table]:
    """An array whose columns have no names. Each participant gets a table."""
    turned = axes.in_playing_order(array, roles)
    if "participant" not in roles:
        return [_matrix_table(name, turned.reshape(-1, turned.shape[-1]), size)]
    return [_matrix_table(f"{name}({number})", matrix, size) for number, matrix in enumerate(turned, 1)]


def _participants(shape: tuple[int, ...], roles: Roles) -> np.ndarray:
    """For each element in playing order, its participant's number."""
    people = shape[roles.index("participant")]
    return np.repeat(np.arange(people) + 1, np.prod(shape) // people)


def _struct_array(name: str, structs: StructArray, shared: dict[str, Any], size: int) -> list[Table]:
    """A struct for each trial, as in data(trial, block)."""
    records = [struct if isinstance(struct, dict) else {} for struct in structs]

    def read(roles: Roles) -> list[Table]:
        order = axes.in_playing_order(np.arange(len(records)).reshape(structs.shape), roles).ravel()
        rows = [shared | records[place] for place in order]
        if "participant" in roles:
            people = _participants(structs.shape, roles).tolist()
            rows = [{"participant": who} | row for who, row in zip(people, rows, strict=True)]
        return [records_table(name, rows, size)]

    fields = {
        key: np.array([as_text(record.get(key)) for record in records], object).reshape(structs.shape)
        for key in records[0]
    }
    return _read(Array(name, axes.of_fields(fields, other="block"), read))


def _matrices(
    name: str, matrices: dict[str, np.ndarray], shared: dict[str, Any], size: int, other: axes.Role
) -> list[Table]:
    """A matrix for each column, as in choice(participant, trial)."""
    shape = next(iter(matrices.values())).shape

    def read(roles: Roles) -> list[Table]:
        turned = {key: axes.in_playing_order(matrix, roles) for key, matrix in matrices.items()}
        if "column" in roles:
            columns = {
                f"{key}[{number}]": column
                for key, matrix in turned.items()
                for number, column in enumerate(matrix.T, 1)
            }
        else:
            columns = {key: matrix.ravel() for key, matrix in turned.items()}
        if "participant" in roles:
            return [_columns_table(name, {"participant": _participants(shape, roles)} | columns, {}, size)]
        return [_columns_table(name, columns, shared, size)]

    return _read(Array(name, axes.of_fields(matrices, other=other, may_be_columns=True), read))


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
        max(value.shape) if _is_block(value) else len(value)
        for value in fields.values()
        if _is_vector(value) or _is_block(value)
    )
    for place, (length, count) in enumerate(lengths.most_common(3)):
        has_vector = any(_is_vector(value) and len(value) == length for value in fields.values())
        thin = [
            value.shape
            for value in fields.values()
            if _is_block(value) and value.shape in ((2, length), (length, 2))
        ]
        label = f"{name}[{length}]" if place else name
        as_long = sum(_is_array(value) and length in value.shape for value in fields.values())
        if len(thin) == as_long == count >= 3 and len(set(thin)) == 1:  # two stages, or else two blocks
            yield from _matrices(label, _take_shape(fields, thin[0]), shared, size, "column")
        elif count >= 2 and (has_vector or thin):
            yield _columns_table(label, _take_columns(fields, length), shared, size)
    shapes = Counter(value.shape for value in fields.values() if _is_array(value) and value.ndim in (2, 3))
    for shape, count in shapes.items():
        if count >= 3 and max(shape) >= 2 * SHORTEST and not _are_own_tables(fields, shape):
            yield from _matrices(name or "matrices", _take_shape(fields, shape), shared, size, "participant")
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


def _are_own_tables(fields: dict[str, Any], shape: tuple[int, ...]) -> bool:
    """Whether the matrices of this shape are a table each, as s1, s2 and s3 may be.

    Beside a far longer table with as many columns, they are rather its pieces, and would count twice.
    """
    values = [item for value in fields.values() for item in (value if isinstance(value, list) else [value])]
    matrices = [value for value in values if _is_array(value) and min(value.shape) == min(shape)]
    is_pooled = any(max(matrix.shape) >= 2 * max(shape) for matrix in matrices)
    return not is_pooled and all(axes.is_a_table(matrix) for matrix in matrices if matrix.shape == shape)


def _take_shape(fields: dict[str, Any], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """Removes the arrays of this shape from `fields`."""
    keys = [key for key, value in fields.items() if _is_array(value) and value.shape == shape]
    return {key: fields.pop(key) for key in keys}
