"""How large the files of one data set may be. Each limit is checked before the memory is taken."""

from mfwm.errors import InputError
from mfwm.trials.table import MAX_ROWS

MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000
SPARE_ROWS = 100_000  # for headers, titles and empty rows, on top of MAX_ROWS
CELLS_A_BYTE = 30  # even a compressed table has fewer, unless nearly all of its cells are empty
FREE_CELLS = 1_000_000


class UnreadableError(ValueError):
    """Why one file can't be read, in words for the user. The other files still can be."""


def check_total(rows: int, cells: int) -> None:
    if rows > MAX_ROWS + SPARE_ROWS or cells > MAX_CELLS:
        raise InputError(
            f"The files pass the limit of {MAX_ROWS:,} rows and {MAX_CELLS:,} cells for one data set. "
            "Leave out what holds no trials, or split the study."
        )


def check_shape(rows: int, columns: int, file_size: int) -> None:
    """Refuses one table that is too wide, or out of all proportion to its file."""
    if columns > MAX_COLUMNS:
        raise UnreadableError(f"it has more than {MAX_COLUMNS:,} columns")
    if rows * columns > FREE_CELLS + CELLS_A_BYTE * file_size:
        raise UnreadableError(
            f"it reaches row {rows:,} and column {columns:,} but is nearly all empty; look for a stray "
            "cell far from the trials"
        )
    check_total(rows, rows * columns)
