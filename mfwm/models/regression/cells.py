"""A regression's data as cells, and which of its coefficients they can tell apart."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats, Ints
from mfwm.models.design import Design

MOST_SHARED = 100  # cells; with more, as a number that differs by trial gives, each unit lists its own
NOTHING = 1e-9  # an eigenvalue this much smaller than the largest is rounding error


@dataclass(frozen=True, eq=False)
class Cells:
    """Observations that share a unit and their predictors add up to one cell, with no loss of information."""

    design: Design
    unit: Ints  # (units,) into the design's; only those that have observations
    predictors: Floats  # (1, cells, terms) if all units have the same cells, or else (units, cells, terms)
    counts: Floats  # (units, cells)
    totals: Floats  # (units, cells) of stays, or of seconds
    sum_of_squares: float | None = None  # of all the seconds; None for stays

    @classmethod
    def of(cls, design: Design, unit: Ints, cell: Ints, outcome: Floats, predictors: Floats) -> "Cells":
        """From each observation's unit (-1 if it is left out), row of `predictors`, and outcome."""
        kept = unit >= 0
        units, row = np.unique(unit[kept], return_inverse=True)
        cells, column = np.unique(cell[kept], return_inverse=True)
        x = predictors[None, cells]
        if len(cells) > MOST_SHARED:
            column = pd.Series(column).groupby(row).rank(method="dense").to_numpy(int) - 1
            x = np.zeros((len(units), column.max() + 1, predictors.shape[1]))
            x[row, column] = predictors[cell[kept]]
        counts, totals = np.zeros((2, len(units), x.shape[1]))
        np.add.at(counts, (row, column), 1)
        np.add.at(totals, (row, column), outcome[kept])
        return cls(design, units, x, counts, totals)

    @property
    def terms(self) -> int:
        return self.predictors.shape[2]

    def filled(self, units: Bools | slice = slice(None)) -> Floats:
        """(cells, terms): the predictors of those cells in which some of these units have observations."""
        if len(self.predictors) == 1:
            return self.predictors[0, self.counts[units].any(axis=0)]
        return self.predictors[units][self.counts[units] > 0]

    @property
    def normal(self) -> bool:
        return self.sum_of_squares is not None

    @cached_property
    def matrix(self) -> Floats:
        return self.design.matrix[self.unit]

    @cached_property
    def person(self) -> Ints:
        return np.unique(self.design.person[self.unit], return_inverse=True)[1]

    @property
    def people(self) -> int:
        return int(self.person.max()) + 1

    @property
    def paired(self) -> bool:
        return self.people < len(self.unit)

    @cached_property
    def distinct_terms(self) -> list[int]:
        """Those that earlier terms don't add up to. With no rewarded trial, reward is minus the intercept."""
        kept: list[int] = []
        x = self.filled()
        for term in range(self.terms):
            if np.linalg.matrix_rank(x[:, [*kept, term]]) > len(kept):
                kept.append(term)
        return kept

    def with_terms(self, terms: list[int]) -> "Cells":
        return replace(self, predictors=self.predictors[..., terms])

    def estimable(self, weights: Floats) -> Bools:
        """(condition, effect, row): whether the data say anything of each row's sum of terms, `weights`.

        They do unless the coefficients can change that sum without changing any prediction.
        """
        design, terms = self.design, self.terms
        covariates, effects = design.encode(design.values)[self.unit], len(design.effects)
        seen = (self.predictors.mT * (self.counts > 0)[:, None]) @ self.predictors
        found = []
        for condition in range(len(design.conditions)):
            own = design.condition[self.unit] == condition
            x = covariates[own]
            gram = np.einsum("ue,uf,ukl->ekfl", x, x, seen[own], optimize=True)
            size, directions = np.linalg.eigh(gram.reshape(effects * terms, -1))
            unseen = directions[:, size <= NOTHING * size.max()].reshape(effects, terms, -1)
            found.append(np.abs(weights @ unseen).sum(axis=2) < 1e-6)
        return np.array(found)
