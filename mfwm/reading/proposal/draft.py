"""A layout while it is being worked out for one set of tables."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints
from mfwm.reading.fields import decoded, row_cells
from mfwm.reading.layout import Meaning, heading
from mfwm.reading.proposal.columns import FEW, Column, take_all, tidied
from mfwm.reading.proposal.words import words_of
from mfwm.reading.questions import Interview, Option, merge
from mfwm.reading.rows import Rows


@dataclass
class Draft:
    rows: Rows
    columns: list[Column]  # a cell for each of `rows`
    interview: Interview
    values: dict[str, Any] = field(default_factory=dict)  # the layout so far

    @classmethod
    def of(
        cls, rows: Rows, interview: Interview, leaving: Container[str] = (), named: bool = True
    ) -> "Draft":
        """`leaving` are the headings of columns that need no looking at."""
        names = [name for name in rows.names if heading(name) not in leaving and not rows.is_ambiguous(name)]
        said = {name: frozenset() if name.isdecimal() else words_of(name) for name in names}  # 2 is no stage
        columns = [Column(name, tidied(rows.column(name)), said[name]) for name in names]
        columns = [column for column in columns if column.levels]
        if not named or not _names_hold(columns):
            interview.notes.append("The columns' names don't suit their values, so only the values counted.")
            columns = [Column(column.name, column.cells) for column in columns]
        return cls(rows, columns, interview)

    def add(self, changes: Mapping[str, Any]) -> None:
        merge(self.values, changes)

    def pick(
        self, key: str, text: str, likely: Iterable[Column | None], among: Iterable[Column], none: str
    ) -> Column | None:
        """Asks for a column. Every one is offered, with the `likely` ones first. None stands for `none`."""
        offered = list(dict.fromkeys([*likely, None, *among]))
        options = [column.option() if column else Option(none) for column in offered]
        return offered[self.interview.ask(key, text, options)]

    def keep(self, where: Bools | Ints) -> None:
        self.rows = self.rows.take(where)
        self.columns = take_all(self.columns, where)

    def numbered(self, *meanings: str) -> Ints:
        """For each row, a number for its combination of those of these meanings that are settled."""
        number = np.zeros(len(self.rows.index), np.int64)
        for name in meanings:
            if name in self.values:
                meaning = Meaning.model_validate(self.values[name])
                cells = decoded(meaning, row_cells(self.rows, meaning, name))
                number = pd.factorize(number * len(cells.values) + cells.code)[0]
        return number

    def ids(self) -> list[str]:
        meaning = Meaning.model_validate(self.values["participant"])
        return list(decoded(meaning, row_cells(self.rows, meaning, "participant")).counts().index)

    def units(self) -> Ints:
        """For each row, a number for its file, participant and visit."""
        return pd.factorize(
            self.numbered("participant", "visit") * len(self.rows.sheets) + self.rows.origin.file
        )[0]


def _names_hold(columns: list[Column]) -> bool:
    """False if several plain names sit over values that they can't have, as under a shifted header."""
    wrong = right = 0
    for column in columns:
        changes = np.mean(np.diff(column.cells.code[~column.blank]) != 0) if (~column.blank).sum() > 1 else 0
        if any(column.suggests(name) == 3 for name in ("choice", "second_choice", "final_state", "common")):
            suits = column.levels <= FEW and changes > 0.02
        elif column.suggests("rt1") or column.suggests("rt2"):
            suits = column.levels > FEW or column.levels == 1
        elif column.suggests("participant") or column.words in ({"age"}, {"block"}):
            suits = column.levels <= len(column.blank) / 8 and (changes < 0.1 or changes > 0.9)
        elif column.suggests("trial") == 3 and not column.words & {"id", "name", "code"}:
            suits = column.levels > 5
        else:
            continue
        wrong, right = wrong + (not suits), right + bool(suits)
    return wrong < 2 or wrong < right / 2
