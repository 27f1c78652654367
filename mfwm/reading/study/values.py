"""One covariate's cells from several places, of which the later wins."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mfwm.arrays import Bools
from mfwm.reading.cells import NO_VALUE, Cells, Origin, folded


def cells_of(texts: Sequence[str] | np.ndarray, origin: Origin, source: str) -> Cells:
    code, values = pd.Index(texts, dtype=str).factorize()
    return Cells(pd.Index(values), code, origin, source)


def without_na(cells: Cells) -> Cells:
    return cells.blanked(cells.among(NO_VALUE))


def texts_of(cells: Cells) -> np.ndarray:
    return cells.values.to_numpy(object)[cells.code]


def comparable(cells: Cells) -> np.ndarray:
    """The cells' texts, with 20,5 and 20.50 alike, and Male and male."""
    text = folded(cells.values).str.normalize("NFC")
    numbers = pd.to_numeric(pd.Series(text.str.replace(",", ".")), errors="coerce").astype(float)
    return np.where(numbers.isna(), text.to_numpy(object), numbers.map(repr).to_numpy(object))[cells.code]


def differ(earlier: Cells, later: Cells) -> Bools:
    """Where both have a value, and not the same."""
    return ~earlier.blank & ~later.blank & (comparable(earlier) != comparable(later))


def corrected(earlier: Cells, later: Cells) -> Cells:
    """The later cells, and the earlier ones where those are empty."""
    stays, before, after = without_na(later).blank & ~earlier.blank, earlier.origin, later.origin
    origin = Origin(
        [*before.files, *after.files],
        np.where(stays, before.file, after.file + len(before.files)),
        np.where(stays, before.row, after.row),
    )
    return cells_of(np.where(stays, texts_of(earlier), texts_of(later)), origin, earlier.source)
