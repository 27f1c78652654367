"""Turns delimited text, workbooks and JSON into grids of text cells, with no meaning attached yet."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import PurePosixPath
from statistics import median_low
from typing import Any

import charset_normalizer
import pyarrow as pa
import python_calamine

from mfwm.errors import InputError
from mfwm.reading.files import JSON, TEXT, WORKBOOKS, File, is_clutter, unpack
from mfwm.trials.table import MAX_ROWS

HEAD_ROWS = 200  # a header is looked for this far down
MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000
SPARE_ROWS = 100_000  # for headers, titles and empty rows, on top of MAX_ROWS
SEPARATORS = "\t;|,"
NUMBER = re.compile(r"-?\d[\d.,]*")

csv.field_size_limit(1 << 26)  # jsPsych puts whole pages of HTML in a cell


@dataclass(frozen=True, eq=False)
class Grid:
    """One file, or one sheet of a workbook."""

    file: File
    sheet: str = ""
    columns: tuple[pa.ChunkedArray, ...] = ()  # row 0 is the file's row 1
    not_a_table: str = ""  # why it is passed over
    damage: str = ""  # why it can't be read; an error unless the layout leaves the file out

    @property
    def name(self) -> str:
        return f"{self.file.name}#{self.sheet}" if self.sheet else self.file.name

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.file.name)

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def rows(self, count: int) -> Iterator[list[str]]:
        """The first rows, a few at a time, since a header is nearly always at the top."""
        for start, stop in ((0, min(2, count)), (2, count)):
            cells = (column[start:stop].to_pylist() for column in self.columns)
            yield from ([cell.strip() for cell in row] for row in zip(*cells, strict=True))

    @cached_property
    def table_start(self) -> tuple[int, bool]:
        """The row at which the table seems to begin, below any title, and whether it is a header."""
        head = list(self.rows(HEAD_ROWS))
        widths = [max((place + 1 for place, cell in enumerate(row) if cell), default=0) for row in head]
        numbers = [sum(map(bool, map(NUMBER.fullmatch, row))) for row in head]
        usual = [row for row in range(len(head) // 2, len(head)) if widths[row]] or [0]
        width, numeric = median_low(widths[row] for row in usual), median_low(numbers[row] for row in usual)
        for row, cells in enumerate(head):
            if widths[row] >= width and not numbers[row] and len(set(cells) - {""}) >= 0.7 * widths[row] > 0:
                return row, True
            if widths[row] == width and numbers[row] >= max(1, numeric / 2):
                return row, False
        return 0, False


def to_grids(files: Sequence[File]) -> list[Grid]:
    unpacked = unpack(files)
    text = [file.content for file in unpacked if file.suffix in TEXT and not is_clutter(file.name)]
    _check_size(sum(content.count(b"\n") for content in text), 0)
    grids: list[Grid] = []
    rows = cells = 0
    for file in unpacked:
        for grid in _grids(file):
            grids.append(grid)
            rows, cells = rows + grid.height, cells + grid.height * len(grid.columns)
            _check_size(rows, cells)
    return grids


def _check_size(rows: int, cells: int) -> None:
    if rows > MAX_ROWS + SPARE_ROWS or cells > MAX_CELLS:
        raise InputError(
            f"The files pass the limit of {MAX_ROWS:,} rows and {MAX_CELLS:,} cells for one data set. "
            "Leave out what holds no trials, or split the study."
        )


def _grids(file: File) -> list[Grid]:
    if is_clutter(file.name):
        return [Grid(file, not_a_table="a hidden or system file")]
    if file.suffix not in TEXT | WORKBOOKS | JSON:
        return [Grid(file, not_a_table="not delimited text, a workbook or JSON")]
    try:
        if file.suffix in WORKBOOKS:
            book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
            return [
                _grid(
                    file,
                    name,
                    ([_cell(value) for value in row] for row in sheet.to_python(skip_empty_area=False)),
                )
                for name in book.sheet_names
                for sheet in [book.get_sheet_by_name(name, load_merged_cells=False)]
            ]
        decoded = charset_normalizer.from_bytes(
            file.content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
        ).best()
        text = str(decoded)
        if decoded is None or "\0" in text:
            problem = "it isn't text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8"
            return [Grid(file, damage=problem) if file.suffix else Grid(file, not_a_table="not text")]
        is_json = file.suffix in JSON or text.lstrip().startswith(("[{", '{"'))
        return [_grid(file, "", _json_rows(text) if is_json else _text_rows(text))]
    except (csv.Error, ValueError, RecursionError, python_calamine.CalamineError) as error:
        return [Grid(file, damage=f"it can't be read as a table ({error})")]


def _grid(file: File, sheet: str, rows: Iterable[Sequence[str]]) -> Grid:
    chunks: list[list[pa.Array]] = []
    height, rows = 0, iter(rows)
    while batch := list(islice(rows, 20_000)):  # Arrow holds text in a tenth of the memory that lists do
        width = max(len(chunks), *map(len, batch))
        if width > MAX_COLUMNS:
            raise ValueError(f"it has more than {MAX_COLUMNS:,} columns")
        _check_size(height + len(batch), (height + len(batch)) * width)
        chunks += [[pa.repeat("", height)] for _ in range(width - len(chunks))]
        for column, cells in zip_longest(chunks, zip_longest(*batch, fillvalue=""), fillvalue=None):
            assert column is not None
            column.append(pa.array(cells or [""] * len(batch), pa.string()))
        height += len(batch)
    if len(chunks) < 2:
        return Grid(file, sheet, not_a_table="holds no table")
    return Grid(file, sheet, tuple(pa.chunked_array(column) for column in chunks))


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # workbooks hold every number as a float
        return str(int(value))
    return "" if value is None else str(value)


def _separator(sample: list[str]) -> str:
    """The one that gives most rows the same, large, number of cells. Spaces only if no other does."""

    def regular_cells(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(sample, delimiter=separator) if len(row) > 1)
        return max((width * rows for width, rows in widths.items()), default=0)

    present = [
        separator for separator in SEPARATORS if sum(separator in line for line in sample) > len(sample) / 4
    ]
    return present[0] if len(present) == 1 else max(present, key=regular_cells, default=" ")


def _text_rows(text: str) -> Iterator[list[str]]:
    sample = [line for line in text[:300_000].splitlines()[: 2 * HEAD_ROWS] if line.strip()]
    separator = _separator(sample)
    if '" ' in text:  # a stray space after a closing quote
        text = re.sub(rf'(?<!")" +(?=[{separator}\r\n]|$)', '"', text)
    lines = (found[0] for found in re.finditer(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n)|[^\r\n]+", text))
    # Strict, so that an unclosed quote can't swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}; look for a stray quote there or above") from None


def _json_rows(text: str) -> Iterator[list[str]]:
    """Records in a list, in a list under one key, or in several of these one after another (JATOS)."""
    records: list[dict[str, str]] = []
    decoder, position, filled = json.JSONDecoder(), 0, re.compile(r"\S")
    while start := filled.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        shared: dict[str, Any] = {}
        if isinstance(value, dict):
            lists = [
                inner
                for inner in value.values()
                if isinstance(inner, list) and inner and isinstance(inner[0], dict)
            ]
            shared = {key: inner for key, inner in value.items() if lists and not isinstance(inner, list)}
            value = max(lists, key=len, default=[value])
        if isinstance(value, list):
            records += [dict(_flat({**shared, **record})) for record in value if isinstance(record, dict)]
    names = list(dict.fromkeys(name for record in records for name in record))
    yield names
    yield from ([record.get(name, "") for name in names] for record in records)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _cell(value)
