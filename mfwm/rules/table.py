"""A table of learnt values, whose cells a trial's state and choices pick out."""

from collections.abc import Callable
from math import prod
from typing import Any

from mfwm.rules.arithmetic import Number, pick, where

Cells = Any  # a number, or a list of such lists or numbers
MOST_CELLS = 1024  # each cell becomes several lines of the rule's kernel


def each(function: Callable[..., Number], *tables: Cells) -> Cells:
    """`function` of the matching cells of tables of one shape."""
    if isinstance(tables[0], list):
        return [each(function, *rows) for rows in zip(*tables, strict=True)]
    return function(*tables)


def _either(condition: Number, yes: Cells, no: Cells) -> Cells:
    return each(lambda a, b: where(condition, a, b), yes, no)


def _row(rows: Cells, index: Number) -> Cells:
    if len(rows) == 1:  # as in V on a task without a second choice, where both options name the one cell
        return rows[0]
    if isinstance(index, int):
        return rows[index]
    return each(lambda *cells: pick(index, *cells), *rows)


def _with_cell(rows: Cells, indices: tuple[Number, ...], value: Number) -> Cells:
    if not indices:
        return value
    index, further = indices[0], indices[1:]
    changed = _with_cell(_row(rows, index), further, value) if further else value
    if len(rows) == 1:
        return [changed]
    if isinstance(index, int):
        return [changed if number == index else row for number, row in enumerate(rows)]
    return [_either(index == number, changed, row) for number, row in enumerate(rows)]


class Table:
    """Table(4, 2) has four rows of two cells. `Q[trial.state, trial.choice]` reads a cell, or assigns to it.

    Table() is a single value, which is read and assigned as `belief.value`.
    """

    def __init__(self, *shape: int, start: float = 0.5) -> None:
        if not 0 < prod(shape) <= MOST_CELLS:
            raise ValueError(f"a table can have 1 to {MOST_CELLS:,} cells, and this one has {prod(shape):,}")
        self.shape, self.start = shape, start
        self.value: Cells = start
        for size in reversed(shape):
            self.value = [self.value] * size
        self._latest: tuple[Any, Number] | None = None

    def _indices(self, key: Any) -> tuple[Number, ...]:
        indices = key if isinstance(key, tuple) else (key,)
        if len(indices) != len(self.shape):
            raise IndexError(f"this table takes {len(self.shape)} indices, not {len(indices)}")
        for index, size in zip(indices, self.shape, strict=True):
            if isinstance(index, int) and size > 1 and not -size <= index < size:
                raise IndexError(f"this table's index runs from 0 to {size - 1} here, so it can't be {index}")
        return tuple(
            index % size if isinstance(index, int) else index
            for index, size in zip(indices, self.shape, strict=True)
        )

    def __getitem__(self, key: Any) -> Number:
        found = self.value
        for index in self._indices(key):
            found = _row(found, index)
        return found

    def __setitem__(self, key: Any, value: Number) -> None:
        self.value = _with_cell(self.value, self._indices(key), value)
        self._latest = key, value

    def forget(self, rate: Number) -> None:
        """Moves every cell towards its start, but for the one that has just been assigned."""
        kept = 1 - rate
        self.value = each(lambda cell: kept * cell + rate * self.start, self.value)
        if self._latest:
            self[self._latest[0]] = self._latest[1]
        self._latest = None
