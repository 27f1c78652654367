"""Moderators: the columns that change from trial to trial, such as stakes or load."""

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints
from mfwm.errors import InputError
from mfwm.reading.cells import Cells
from mfwm.reading.covariates import LONGEST_LEVEL
from mfwm.reading.files import natural_order
from mfwm.reading.rows import Account
from mfwm.trials.coding import MAX_LEVELS

MOST_FOUND = 30  # each is stored with every trial, and some programs write hundreds of columns
FEW = 0.02  # empty cells, or words among numbers, in a smaller share of the trials are slips
MOST_SPELLINGS = 4 * MAX_LEVELS  # a column with more distinct cells isn't worth a closer look


def named(cells: Cells, missed: Bools) -> pd.Series:
    """The numbers or categories of a column that is meant as a moderator."""
    cells.reject(cells.blank & ~missed, "gives no value, on a trial that wasn't missed.")
    is_text = ~cells.numeric
    if not is_text[~missed].any():
        return pd.Series(cells.blanked(is_text).numbers())
    if is_text[~missed].mean() < FEW:
        cells.reject(is_text & ~missed, "is not a number, as the column's other values are.")
    cells = cells.unescaped().one_spelling()
    levels = cells.take(~missed).counts().index
    cells.reject(
        ~cells.among(levels[:MAX_LEVELS]) & ~missed,
        f"is one label too many: a moderator is a number, or has at most {MAX_LEVELS} labels.",
    )
    return pd.Series(cells.categorical(sorted(levels, key=natural_order)))


def found(cells: Cells, missed: Bools, account: Account, *, any_number: bool) -> pd.Series | None:
    """Those of a column that the layout doesn't name, or None if it is no moderator."""
    has_many = np.count_nonzero(np.bincount(cells.code[~missed])) > MOST_SPELLINGS
    if has_many and not (any_number and cells.numeric[~missed].all()):
        return None
    try:
        values = named(cells, missed)
    except InputError as error:
        if cells.blank[~missed].mean() < FEW and len(cells.counts()) <= MAX_LEVELS:
            account.notes.append(f"{error} Until that is mended, the column is no moderator.")
        return None
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values if values.cat.categories.str.len().max() <= LONGEST_LEVEL else None
    return values if any_number or values[~missed].nunique() <= MAX_LEVELS else None


def varies(values: pd.Series, missed: Bools, visit: Ints) -> bool:
    """Whether the value changes between the completed trials of some visit."""
    completed = values[~missed]
    return bool((completed != completed.groupby(visit[~missed]).transform("first")).any())
