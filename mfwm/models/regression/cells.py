"""A regression's data as cells, and which of its coefficients they can tell apart."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mfwm.arrays import Bools, Floats, Ints
from mfwm.models.design import Design

NOTHING = 1e-9  # an eigenvalue this much smaller than the largest is rounding error


@dataclass(frozen=True, eq=False)
class Cells:
    """Observations that share a unit and their predictors add up to one cell, with no loss of information."""

    design: Design
    unit: Ints  # (units,) into the design's; only those that have observations
    predictors: Floats  # (cells, terms)
    counts: Floats  # (units, cells)
    totals: Floats  # (units, cells) of stays, or of seconds
    sum_of_squares: float | None = None  # of all the seconds; None for stays

    @classmethod
    def of(cls, design: Design, unit: Ints, cell: Ints, outcome: Floats, predictors: Floats) -> "Cells":
        """From each observation's unit (-1 if it is left out), row of `predictors`, and outcome."""
        kept, shape = unit >= 0, (len(design.units), len(predictors))
        place = np.ravel_multi_index((unit[kept], cell[kept]), shape)
        counts = np.bincount(place, minlength=shape[0] * shape[1]).reshape(shape).astype(float)
        totals = np.bincount(place, outcome[kept], minlength=counts.size).reshape(shape).astype(float)
        units, cells = np.flatnonzero(counts.any(axis=1)), np.flatnonzero(counts.any(axis=0))
        used = np.ix_(units, cells)
        return cls(design, units, predictors[cells], counts[used], totals[used])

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
        for term in range(self.predictors.shape[1]):
            if np.linalg.matrix_rank(self.predictors[:, [*kept, term]]) > len(kept):
                kept.append(term)
        return kept

    def with_terms(self, terms: list[int]) -> "Cells":
        return replace(self, predictors=self.predictors[:, terms])

    def estimable(self, weights: Floats) -> Bools:
        """(condition, effect, row): whether the data say anything of each row's sum of terms, `weights`.

        They do unless the coefficients can change that sum without changing any prediction.
        """
        design, terms = self.design, self.predictors.shape[1]
        covariates, effects = design.encode(design.values)[self.unit], len(design.effects)
        seen = np.einsum("uc,ck,cl->ukl", self.counts > 0, self.predictors, self.predictors)
        found = []
        for condition in range(len(design.conditions)):
            own = design.condition[self.unit] == condition
            x = covariates[own]
            gram = np.einsum("ue,uf,ukl->ekfl", x, x, seen[own], optimize=True)
            size, directions = np.linalg.eigh(gram.reshape(effects * terms, -1))
            unseen = directions[:, size <= NOTHING * size.max()].reshape(effects, terms, -1)
            found.append(np.abs(weights @ unseen).sum(axis=2) < 1e-6)
        return np.array(found)
