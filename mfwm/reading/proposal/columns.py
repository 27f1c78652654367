"""The files' columns with one cell a trial, and the ways in which a column can have two values."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats, Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import NO_VALUE, Cells, Origin, fold
from mfwm.reading.files import natural_order
from mfwm.reading.proposal import words
from mfwm.reading.questions import Option

FEW = 16  # a column with more values than this holds no labels
CODES = {"-2", "-9", "-99", "-999", "-9999", "99", "999", "9999", "-inf", "inf"}  # for no response
CODES_OR_VALUES = ["0", "-1"]


class NoTrials(InputError):
    """These tables don't look like a two-step task's."""


def tidied(cells: Cells) -> Cells:
    """With NA and its like empty, one spelling of each label, and only the values that occur."""
    used = np.flatnonzero(np.bincount(cells.code, minlength=len(cells.values)))
    if len(used) < len(cells.values):
        recode = np.zeros(len(cells.values), np.int64)
        recode[used] = np.arange(len(used))
        cells = replace(cells, values=cells.values[used], code=recode[cells.code])
    cells = cells.blanked(cells.among(NO_VALUE))
    few = cells.values.tolist() if len(cells.values) <= 4 * FEW else []
    is_respelled = len({fold(value) for value in few}) < len(few) or any(fold(v) != v.lower() for v in few)
    cells = cells.one_spelling() if is_respelled else cells
    return replace(cells, code=cells.code.astype(np.int32, copy=False))


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Cells
    words: frozenset[str] = frozenset()  # of its name, and of its stage's
    stage: str | int | None = None  # which of a trial's rows it is taken from, if that matters
    filled_in: tuple[int, ...] = ()  # the stages whose rows hold it
    parts: tuple[str, ...] = ()  # the columns of the files, if it is whichever of several has a value

    @property
    def label(self) -> str:
        name = f"column {self.name}" if self.name.isdecimal() else self.name
        return name if self.stage is None else f"{name} (in the row {self.stage})"

    @property
    def entry(self) -> dict[str, Any]:
        """As a layout names it."""
        if self.parts:
            return {"column": list(self.parts), "either": True}
        return {"column": [self.name]} if self.stage is None else {"column": [self.name], "stage": self.stage}

    @cached_property
    def blank(self) -> Bools:
        return self.cells.blank

    @cached_property
    def tally(self) -> Ints:
        """How often each of the cells' values occurs; 0 for the empty one."""
        return np.bincount(self.cells.code[~self.blank], minlength=len(self.cells.values))

    @property
    def levels(self) -> int:
        return int(np.count_nonzero(self.tally))

    @cached_property
    def counts(self) -> dict[str, int]:
        """The commonest values, commonest first."""
        values = self.cells.values[top := np.argsort(-self.tally, kind="stable")[: 4 * FEW]].tolist()
        return {value: int(count) for value, count in zip(values, self.tally[top], strict=True) if count}

    @cached_property
    def numbers(self) -> Floats:
        """NaN where a cell holds no number."""
        with suppress(InputError):
            if (numeric := self.cells.numeric).any():
                return self.cells.blanked(~numeric).numbers()
        return np.broadcast_to(np.nan, len(self.blank))  # which takes no memory

    def suggests(self, meaning: str) -> int:
        return words.suggests(self.words, meaning)

    def sample(self) -> str:
        filled = np.flatnonzero(~self.blank)[:8]
        return f"{listed(self.cells[row][:24] for row in filled)}, …"

    def option(self, changes: dict[str, Any] | None = None) -> Option:
        return Option(self.label, self.sample(), changes or {})

    def take(self, index: Ints | Bools) -> Self:
        return replace(self, cells=self.cells.take(index))


def take_all(columns: Iterable[Column], index: Ints | Bools) -> list[Column]:
    """Columns that shared their record of files and rows go on sharing it, as it outweighs their cells."""
    origins: dict[int, Origin] = {}
    taken = []
    for column in columns:
        cells = column.cells
        if id(cells.origin) not in origins:
            origins[id(cells.origin)] = cells.origin.take(index)
        taken.append(
            replace(column, cells=replace(cells, code=cells.code[index], origin=origins[id(cells.origin)]))
        )
    return taken


@dataclass(frozen=True, eq=False)
class View:
    """A column read as having two values."""

    column: Column
    code: Ints  # 0, 1, and -1 where there is neither
    sides: tuple[list[str], list[str]]  # the values that count as 0, and as 1
    missing: list[str] = field(default_factory=list)  # its codes for no response
    odd: list[str] = field(default_factory=list)  # rare values that nothing explains
    per_participant: bool = False
    graded: bool = False  # it holds amounts, and its code is 1 for the higher ones

    @cached_property
    def valid(self) -> Bools:
        return self.code >= 0

    @property
    def is_halved(self) -> bool:
        """Whether it sorts four values into two, as the second choice may give the final state."""
        return len(self.sides[1]) > 1

    @property
    def coded_misses(self) -> int:
        return sum(self.column.counts.get(value, 0) for value in self.missing)

    @property
    def entry(self) -> dict[str, Any]:
        entry = self.column.entry | {"missing": list(self.missing), "per_participant": self.per_participant}
        if self.is_halved:
            entry["labels"] = dict.fromkeys(self.sides[0], "A") | dict.fromkeys(self.sides[1], "B")
        return entry

    def suggests(self, meaning: str) -> int:
        if self.is_halved:
            in_order = natural_order(self.sides[0][1]) < natural_order(
                self.sides[1][0]
            )  # 1 and 2, then 3 and 4
            return int(meaning == "final_state" and in_order and self.column.suggests("second_choice") >= 2)
        return self.column.suggests(meaning)


@dataclass(frozen=True, eq=False)
class Trials:
    """Columns whose trials lie in playing order, one participant's visit after another."""

    columns: list[Column]
    unit: Ints  # numbers the visits, from 0

    def __len__(self) -> int:
        return len(self.unit)

    @cached_property
    def starts(self) -> Bools:
        return np.diff(self.unit, prepend=-1) != 0

    def take(self, index: Ints | Bools) -> "Trials":
        return Trials(take_all(self.columns, index), pd.factorize(self.unit[index])[0])


def is_code(value: str) -> bool:
    return fold(value) in CODES or words.says_no_response(value)


def labels_and_codes(column: Column, wanted: int) -> tuple[list[str], list[str], list[str]] | None:
    """The `wanted` values that are responses, the codes for none, and any odd values.

    0 and -1 are responses in some files and codes in others. They are taken for responses, the commoner
    first, as long as the column has too few others.
    """
    counts, total = column.counts, sum(column.counts.values())
    if column.levels > FEW:
        return None
    either = [value for value in counts if fold(value) in CODES_OR_VALUES]
    others = [value for value in counts if value not in either and not is_code(value)]
    frequent = [value for value in either if counts[value] > 0.45 * total]
    labels = [*frequent, *others][:wanted]
    for value in either:
        rarest = min(labels, key=counts.__getitem__, default=value)
        if value not in labels and len(labels) < wanted:
            labels.append(value)
        elif value not in labels and counts[value] > 3 * counts[rarest]:
            labels[labels.index(rarest)] = value
    odd = [value for value in others if value not in labels]
    if (
        len(labels) < wanted
        or sum(counts[value] for value in odd) > (0.25 if len(odd) == 1 else 0.08) * total
    ):
        return None
    codes = [value for value in counts if value not in labels and value not in odd]
    return sorted(labels, key=natural_order), codes, odd


def coded(column: Column, sides: tuple[list[str], list[str]]) -> Ints:
    lookup = [0 if v in sides[0] else 1 if v in sides[1] else -1 for v in column.cells.values.tolist()]
    return np.array(lookup, np.int32)[column.cells.code]


def two_valued(column: Column) -> View | None:
    if not (found := labels_and_codes(column, 2)):
        return None
    sides = found[0][:1], found[0][1:]
    return View(column, coded(column, sides), sides, found[1], found[2])


def ranked_within(column: Column, group: Ints, codes: list[str]) -> Ints | None:
    """0 or 1 by the order of the two values that each group uses, or None if some group has more."""
    labels = sorted((value for value in column.counts if value not in codes), key=natural_order)
    position = pd.Index(labels, dtype=str).get_indexer(column.cells.values)[column.cells.code]
    known = (position >= 0) & (group >= 0)
    used = np.zeros((group.max() + 1, len(labels)), bool)
    used[group[known], position[known]] = True
    if column.levels > 4 * FEW or not known.any() or used.sum(axis=1).max() != 2:
        return None
    return np.where(known, used.cumsum(axis=1)[group, position] - 1, -1)


def views_of(column: Column, unit: Ints) -> Iterator[View]:
    if not 2 <= column.levels <= 4 * FEW:
        return
    if view := two_valued(column):
        yield view
        if not view.odd:
            return
    codes = [value for value in column.counts if is_code(value) or fold(value) == "-1"]
    if unit.max() > 0 and (own := ranked_within(column, unit, codes)) is not None:
        yield View(column, own, ([], []), codes, per_participant=True)
    elif found := labels_and_codes(column, 4):
        labels, codes, odd = found
        for partner in labels[1:]:
            sides = [labels[0], partner], [value for value in labels[1:] if value != partner]
            yield View(column, coded(column, sides), sides, codes, odd)


def view_of(column: Column, known: Iterable[View], meaning: str) -> View:
    """The reading of a column that the user has chosen."""
    if view := next((view for view in known if view.column is column), None) or two_valued(column):
        return view
    raise InputError(
        f"{column.label} has {column.levels:,} different values ({listed(column.counts, 5)}), and a "
        f"{meaning} has "
        "two. Say what each value means on the Upload page, or with labels in a layout."
    )
