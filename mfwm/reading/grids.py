"""Turns files of every kind into grids of text cells, with no meaning attached yet."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import PurePosixPath
from statistics import median_low
from xml.etree.ElementTree import ParseError

import pyarrow as pa
import python_calamine

from mfwm.reading import nested, text, workbooks
from mfwm.reading.files import JSON, PROGRAMS, TEXT, WORKBOOKS, Allowance, File, is_clutter, unpack
from mfwm.reading.limits import check_shape, check_total
from mfwm.reading.programs import program_tables

HEAD_ROWS = 500  # a header is looked for this far down
NUMBER = re.compile(r"[-+]?\.?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")
UNREADABLE = (csv.Error, ValueError, RecursionError, ParseError, zipfile.BadZipFile)


@dataclass(frozen=True, eq=False)
class Grid:
    """One file, one sheet of a workbook, or one table in a MATLAB or R file."""

    file: File
    sheet: str = ""
    columns: tuple[pa.ChunkedArray, ...] = ()  # row 0 is the file's row 1
    not_a_table: str = ""  # why it is passed over
    damage: str = ""  # why it can't be read; an error unless the layout leaves the file out
    named: bool = False  # row 0 is known to be the header

    @property
    def name(self) -> str:
        return f"{self.file.name}#{self.sheet}" if self.sheet else self.file.name

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.file.name)

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def rows(self, count: int, start: int = 0) -> Iterator[list[str]]:
        """Rows from `start` on, a few at a time, since a header is nearly always at the top."""
        stop, step = min(start + count, self.height), 2
        while start < stop:
            cells = (column[start : min(start + step, stop)].to_pylist() for column in self.columns)
            yield from ([cell.strip() for cell in row] for row in zip(*cells, strict=True))
            start, step = start + step, 8 * step

    @cached_property
    def _usual_rows(self) -> list[list[str]]:
        """Some rows from well below any title."""
        middle = [row for row in self.rows(18, min(self.height // 2, HEAD_ROWS)) if any(row)]
        return middle or [row for row in self.rows(18) if any(row)] or [[""]]

    @cached_property
    def width(self) -> int:
        """How many cells a usual row has."""
        return Counter(map(_width, self._usual_rows)).most_common(1)[0][0]

    @cached_property
    def table_start(self) -> tuple[int, bool]:
        """The row at which the table seems to begin, below any title, and whether it is a header."""
        if self.named or not self.columns:
            return 0, self.named
        widest = max(map(_width, self._usual_rows))
        numeric = median_low(map(_numbers, self._usual_rows))
        for number, row in enumerate(self.rows(HEAD_ROWS)):
            width, numbers = _width(row), _numbers(row)
            are_names = len(set(row) - {""}) >= 0.7 * sum(map(bool, row)) and numbers <= width // 12
            if width >= self.width > 0 and are_names and sum(map(bool, row)) >= 0.6 * width:
                return number, numbers < max(1, numeric / 2)
            if 0.75 * self.width <= width <= widest and numbers >= max(1, numeric / 2):
                return number, False
        return 0, False

    @cached_property
    def header(self) -> list[str]:
        """The columns' names, or nothing if the table seems to have none."""
        start, has_header = self.table_start
        return next(self.rows(1, start)) if has_header else []


def _width(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _numbers(row: list[str]) -> int:
    return sum(map(bool, map(NUMBER.fullmatch, row)))


def to_grids(files: Sequence[File]) -> list[Grid]:
    allowance = Allowance()
    unpacked = unpack(files, allowance)
    plain = [file.content for file in unpacked if file.suffix in TEXT and not is_clutter(file.name)]
    # A quoted cell may hold line breaks, so only files without quotes can be counted this quickly.
    check_total(sum(content.count(b"\n") for content in plain if b'"' not in content), 0)
    grids: list[Grid] = []
    rows = cells = 0
    for file in unpacked:
        for grid in _grids(file, allowance):
            grids.append(grid)
            rows, cells = rows + grid.height, cells + grid.height * len(grid.columns)
            check_total(rows, cells)
    return grids


def _grids(file: File, allowance: Allowance) -> list[Grid]:
    if is_clutter(file.name):
        return [Grid(file, not_a_table="a hidden or system file")]
    try:
        if file.suffix in WORKBOOKS:
            return [_from_rows(file, name, rows) for name, rows in workbooks.sheets(file)]
        if file.suffix in PROGRAMS:
            return _from_tables(file, program_tables(file, allowance))
        return _from_text(file)
    except (*UNREADABLE, python_calamine.CalamineError) as error:
        return [Grid(file, damage=f"it can't be read as a table ({error})")]


def _from_text(file: File) -> list[Grid]:
    expected = file.suffix in TEXT | JSON
    content = text.decode(file.content)
    if content is None:
        if expected and file.suffix:
            return [Grid(file, damage="it isn't text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8")]
        return [Grid(file, not_a_table="not a kind of file that holds a table")]
    if file.suffix in JSON or re.match(r'\s*(\[\s*\{|\{")', content):
        return _from_tables(file, nested.json_tables(content))
    if content.lstrip().startswith(text.EPRIME_START):
        return _from_tables(file, [nested.records_table("", text.eprime_records(content), len(content))])
    if text.PSITURK_START.match(content):
        return _from_tables(file, [nested.records_table("", text.psiturk_records(content), len(content))])
    if not expected and not text.looks_like_a_table(content):
        return [Grid(file, not_a_table="holds no table")]
    return [_from_rows(file, "", text.delimited_rows(content))]


def _from_tables(file: File, tables: list[nested.Table]) -> list[Grid]:
    grids = []
    for table in tables:
        tops = [[name] for name in table.header] if table.header else [[]] * len(table.columns)
        columns = [
            pa.chunked_array([pa.array(top, pa.string()), column])
            for top, column in zip(tops, table.columns, strict=True)
        ]
        if len(columns) > 1:
            grids.append(Grid(file, table.name, tuple(columns), named=bool(table.header)))
    return grids or [Grid(file, not_a_table="holds no table")]


def _from_rows(file: File, sheet: str, rows: Iterable[Sequence[str]]) -> Grid:
    chunks: list[list[pa.Array]] = []
    height, rows = 0, iter(rows)
    while batch := list(islice(rows, 20_000)):  # Arrow holds text in a tenth of the memory that lists do
        width = max(len(chunks), *map(len, batch))
        check_shape(height + len(batch), width, len(file.content))
        chunks += [[pa.repeat("", height)] for _ in range(width - len(chunks))]
        for column, cells in zip_longest(chunks, zip_longest(*batch, fillvalue=""), fillvalue=None):
            assert column is not None
            column.append(pa.array(cells or [""] * len(batch), pa.string()))
        height += len(batch)
    if len(chunks) < 2:
        return Grid(file, sheet, not_a_table="holds no table")
    return Grid(file, sheet, tuple(pa.chunked_array(column) for column in chunks))
