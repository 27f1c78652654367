"""Turns files of every kind into grids of text cells, with no meaning attached yet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import PurePosixPath
from statistics import median_low

import numpy as np
import pyarrow as pa

from mfwm.arrays import Ints
from mfwm.errors import InputError
from mfwm.reading import nested, text, thousands, workbooks
from mfwm.reading.files import (
    JSON,
    MATLAB,
    PROGRAMS,
    SPSS,
    TEXT,
    WORKBOOKS,
    Allowance,
    File,
    R,
    is_clutter,
    unpack,
)
from mfwm.reading.limits import UnreadableError, check_shape, check_total
from mfwm.reading.programs import program_tables
from mfwm.reading.shaping import logs
from mfwm.reading.shaping.axes import Array

HEAD_ROWS = 500  # a header is looked for this far down
SHAPE_ROWS = 100  # enough to meet each kind of row that a trial has several times
USUAL_SHARE = 0.05  # a rarer shape of row may be a block's title or a footer
BATCH_BYTES = 2_000_000  # rows go into Arrow in batches, since it holds text in a tenth of the memory
BATCH_ROWS = 20_000
NUMBER = re.compile(r"[-+]?\.?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")
# What to do about a file on which a library fails. Its own message would mean nothing to the user.
REMEDIES = [
    (MATLAB, "Load it in MATLAB and save it again, with only the variables that hold the trials"),
    (R, "Load it in R and save only the data frame, with saveRDS or write.csv"),
    (SPSS, "Open it in SPSS and save it again without a password, or export it as CSV"),
    (WORKBOOKS, "Open it and save it again without a password, as .xlsx or CSV"),
]


@dataclass(frozen=True, eq=False)
class Grid:
    """One file, one sheet of a workbook, or one table in a MATLAB or R file."""

    file: File
    sheet: str = ""
    columns: tuple[pa.ChunkedArray, ...] = ()  # row 0 is the file's row 1
    not_a_table: str = ""  # why it is passed over
    damage: str = ""  # why it can't be read; an error unless the layout leaves the file out
    named: bool = False  # row 0 is known to be the header
    array: Array[nested.Table] | None = None  # what it was made from, if that can be read in other ways too
    lines: tuple[int, ...] = ()  # in a table made from a log: the line on which each row's trial begins
    spare_lines: tuple[tuple[str, Ints], ...] = ()  # that log's lines outside any trial, by their reason

    @property
    def name(self) -> str:
        return f"{self.file.name}#{self.sheet}" if self.sheet else self.file.name

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.file.name)

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def row_numbers(self) -> Ints:
        """(height,) Where each row is in the file, counted from 1."""
        return np.array(self.lines) if self.lines else np.arange(self.height) + 1

    @cached_property
    def log(self) -> logs.Log | None:
        """The file's events, if it is a log of them."""
        if self.lines or is_clutter(self.file.name):
            return None
        if self.header and (found := logs.from_table(self.header, self.columns, self.table_start[0] + 1)):
            return found
        is_text = not self.named and self.file.suffix not in WORKBOOKS | PROGRAMS | JSON
        return logs.from_text(self.file.content) if is_text else None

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
    def _usual_shapes(self) -> set[str]:
        """The kinds of row that keep coming, such as one for each stage of a trial."""
        start = min(self.height // 2, HEAD_ROWS)
        shapes = Counter(_shape(row) for row in self.rows(SHAPE_ROWS, start) if any(row))
        return {shape for shape, count in shapes.items() if count >= max(2, USUAL_SHARE * shapes.total())}

    @cached_property
    def _commonest_width(self) -> int:
        return Counter(map(_width, self._usual_rows)).most_common(1)[0][0]

    @cached_property
    def width(self) -> int:
        """How many cells the widest usual row has."""
        if self._commonest_width == len(self.columns):
            return self._commonest_width
        return max([self._commonest_width, *map(len, self._usual_shapes)])

    def has_width(self, width: int) -> bool:
        """Whether a layout's `files.width` takes this table. It may count any usual row's cells."""
        return width == self._commonest_width or width in map(len, self._usual_shapes)

    def _is_like_a_trial(self, row: list[str]) -> bool:
        return _numbers(row) > 0 and sum(map(bool, row)) >= 3 and _shape(row) in self._usual_shapes

    @cached_property
    def table_start(self) -> tuple[int, bool]:
        """The row at which the table seems to begin, below any title, and whether it is a header."""
        if self.named or not self.columns:
            return 0, self.named
        usual, widest = self._commonest_width, max(map(_width, self._usual_rows))
        numeric = median_low(map(_numbers, self._usual_rows))
        for number, row in enumerate(self.rows(HEAD_ROWS)):
            width, numbers = _width(row), _numbers(row)
            has_numbers = numbers >= max(1, numeric / 2)
            if (0.75 * usual <= width <= widest and has_numbers) or self._is_like_a_trial(row):
                return number, False
            are_names = len(set(row) - {""}) >= 0.7 * sum(map(bool, row)) and numbers <= width // 12
            if width >= usual > 0 and are_names and sum(map(bool, row)) >= 0.6 * width:
                return number, not has_numbers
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


def _shape(row: list[str]) -> str:
    """A letter for each cell up to the last filled one: n for a number, t for text, a space if empty."""
    return "".join("n" if NUMBER.fullmatch(cell) else "t" if cell else " " for cell in row).rstrip()


def to_grids(files: Sequence[File]) -> list[Grid]:
    allowance = Allowance()
    unpacked = unpack(files, allowance)
    plain = [file.content for file in unpacked if file.suffix in TEXT and not is_clutter(file.name)]
    # A quoted cell may hold line breaks, so only files without quotes can be counted this quickly.
    check_total(
        sum(
            content.count(b"\n")
            for content in plain
            if b'"' not in content and not logs.is_pycontrol(content)
        ),
        0,
    )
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
            return from_tables(file, program_tables(file, allowance))
        return _from_text(file)
    except InputError:
        raise
    except UnreadableError as error:
        return [Grid(file, damage=f"it can't be read as a table ({error})")]
    except Exception:  # on a damaged file the libraries raise errors of every kind
        remedy = next((remedy for kinds, remedy in REMEDIES if file.suffix in kinds), "Save it again as CSV")
        cause = (
            f"it is damaged, or holds something that mfwm doesn't expect in a {file.suffix or 'text'} file"
        )
        return [Grid(file, damage=f"it can't be read, because {cause}. {remedy}")]


def _from_text(file: File) -> list[Grid]:
    expected = file.suffix in TEXT | JSON
    content = text.as_utf8(file.content)
    if content is None:
        if expected and file.suffix:
            return [Grid(file, damage="it isn't text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8")]
        return [Grid(file, not_a_table="not a kind of file that holds a table")]
    start = text.start_of(content)
    if logs.is_pycontrol(content):
        return [Grid(file, not_a_table="a pyControl log, for which the layout has no [events]")]
    if file.suffix in JSON or re.match(r'\s*(\[\s*\{|\{")', start):
        return from_tables(file, nested.json_tables(content))
    if start.lstrip().startswith(text.EPRIME_START):
        return from_tables(file, [nested.records_table("", text.eprime_records(content), len(content))])
    if text.PSITURK_START.match(start):
        return from_tables(file, [nested.records_table("", text.psiturk_records(content), len(content))])
    if not expected and not text.looks_like_a_table(start):
        return [Grid(file, not_a_table="holds no table")]
    batch_rows = min(BATCH_ROWS, 1 + BATCH_BYTES * (content.count(b"\n") + 1) // (len(content) + 1))
    grid = _from_rows(file, "", text.delimited_rows(content), max(batch_rows, 50))
    if any(mark in content for mark in (b'"', b";", b"\t", b"|")):  # else no cell can hold a comma
        grid = replace(grid, columns=thousands.removed_by_the_files_decimal_mark(grid.columns))
    return [grid]


def from_tables(file: File, tables: Iterable[nested.Table]) -> list[Grid]:
    grids, rows = [], 0
    for table in tables:
        tops = [[name] for name in table.header] if table.header else [[]] * len(table.columns)
        columns = [
            pa.chunked_array([pa.array(top, pa.string()), *getattr(column, "chunks", [column])])
            for top, column in zip(tops, table.columns, strict=True)
        ]
        if len(columns) > 1:
            grids.append(Grid(file, table.name, tuple(columns), named=bool(table.header), array=table.array))
            rows += grids[-1].height
            check_total(rows, 0)
    return grids or [Grid(file, not_a_table="holds no table")]


def _from_rows(file: File, sheet: str, rows: Iterable[Sequence[str]], batch_rows: int = BATCH_ROWS) -> Grid:
    chunks: list[list[pa.Array]] = []
    height, rows = 0, iter(rows)
    while batch := list(islice(rows, batch_rows)):
        width = max(len(chunks), *map(len, batch))
        check_shape(height + len(batch), width, len(file.content))
        chunks += [[pa.repeat("", height)] for _ in range(width - len(chunks))]
        for column, cells in zip_longest(chunks, zip_longest(*batch, fillvalue=""), fillvalue=None):
            assert column is not None
            column.append(nested.text_column(cells or [""] * len(batch), len(file.content)))
        height += len(batch)
    if len(chunks) < 2:
        return Grid(file, sheet, not_a_table="holds no table")
    return Grid(file, sheet, tuple(pa.chunked_array(column) for column in chunks))
