"""Covariates: the columns that have one value for each participant and visit."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells, fold
from mfwm.reading.files import natural_order
from mfwm.reading.rows import Account
from mfwm.trials.coding import MAX_LEVELS

LONGEST_LEVEL = 40


class NoCovariate(Exception):
    """Says why some values make no covariate."""


def as_covariate(cells: Cells, account: Account) -> pd.Series:
    """Numbers or categories. There is one cell a visit."""
    is_number = cells.numeric
    odd = ~is_number & ~cells.blank
    if is_number.sum() >= 4 * odd.sum() and (not odd.any() or len(cells.counts()) > 5):
        if odd.any():
            found = listed(map(repr, cells.take(odd).counts().index), 3)
            account.notes.append(f"In {cells.source}, {found} is not a number, and counts as unknown.")
        try:
            return pd.Series(cells.blanked(odd).numbers())
        except InputError as error:
            account.notes.append(f"{error} Until then it is no covariate.")
            raise NoCovariate("its numbers can't be read") from None
    levels = cells.one_spelling().counts()
    if len(levels) > 3 and levels.max() == 1:
        raise NoCovariate("it is text that differs for everyone")
    return _categories(cells.one_spelling(), sorted(levels.index, key=natural_order))


def _categories(cells: Cells, levels: list[str]) -> pd.Series:
    if len(levels) > MAX_LEVELS:
        raise NoCovariate(f"it is text with more than {MAX_LEVELS} values")
    if max(map(len, levels), default=0) > LONGEST_LEVEL:
        raise NoCovariate(f"it has text of more than {LONGEST_LEVEL} characters")
    return pd.Series(cells.categorical(levels))


def with_levels(cells: Cells, levels: Mapping[str, str], account: Account) -> pd.Series:
    """With some values renamed. Categories keep the old values' order, so that no effect changes sign."""
    new = {fold(value): name for value, name in levels.items()}

    def renamed(values: pd.Index) -> list[str]:
        return [new.get(fold(value), value) for value in values]

    cells = cells.one_spelling()
    order = renamed(pd.Index(sorted(cells.counts().index, key=natural_order)))
    cells = cells.map(renamed).one_spelling()
    if (cells.numeric | cells.blank).all():
        return as_covariate(cells, account)
    spelled = {fold(level): level for level in cells.counts().index}
    return _categories(
        cells, list(dict.fromkeys(spelled[fold(name)] for name in order if fold(name) in spelled))
    )


def one_a_visit(cells: Cells, visit: Ints, account: Account) -> Cells | None:
    """The cell that stands for each visit, or None if the value changes within one."""
    count = visit.max() + 1
    if np.count_nonzero(np.bincount(cells.code)) > 3 * count + 1:
        return None
    cells = cells.one_spelling()
    filled = np.flatnonzero(~cells.blank)
    chosen = np.unique(visit, return_index=True)[1]
    chosen[visit[filled]] = filled
    differs = ~cells.blank & (cells.code != cells.code[chosen][visit])
    varies = len(np.unique(cells.code[chosen])) > 1
    if varies and 0 < differs.sum() <= 3:  # a slip, in a column that is meant as a covariate
        account.notes.append(
            f"{cells.origin.place(int(differs.argmax()))}: {cells.source} changes within a visit, so it is "
            "no covariate."
        )
    return None if differs.any() else cells.take(chosen)
