"""Sums of a fit's coefficients, worked out draw by draw: simple effects, and their differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, product

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.arrays import Floats
from mfwm.errors import InputError, listed
from mfwm.models.design import Design, Effect
from mfwm.models.factors import Factor, Level
from mfwm.models.model import with_contrasts
from mfwm.models.quantity import Quantity
from mfwm.models.regression.hierarchy import estimated
from mfwm.models.request import AnyModel, Fit
from mfwm.trials.coding import Coding, Part
from mfwm.trials.dataset import DataSet

MOST_CELLS = 36  # combinations of levels


@dataclass(frozen=True)
class Coefficient:
    """A term's or a parameter's group mean, or an effect of covariates on it."""

    name: str  # in the summary
    label: str
    quantity: Quantity
    effect: Effect
    parts: frozenset[Part]

    @property
    def is_an_effect(self) -> bool:
        """Whether zero means none. On its link's scale it would be a rate of 0.5, or a temperature of 1."""
        return bool(self.effect.parts) or not self.quantity.scale

    def has(self, factors: Sequence[Factor]) -> bool:
        return any(coding == factor.coding for coding, _ in self.parts for factor in factors)


@dataclass(frozen=True, eq=False)
class Estimated:
    rows: pd.DataFrame  # numbered from 0
    draws: Floats  # (chain, draw, row)


def factors_named(model: AnyModel, data: DataSet, names: Sequence[str]) -> list[Factor]:
    known = {factor.name: factor for factor in reversed(model.factors(data))}
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"This model has no {unknown[0]} to take simple effects within. Add it to the model first"
            + (f", or choose from: {listed(reversed(known), 20)}." if known else ".")
        )
    factors = [known[name] for name in dict.fromkeys(names)]
    if np.prod([len(factor.levels) for factor in factors]) > MOST_CELLS:
        raise InputError(
            f"{labels.joined(names)} have more than {MOST_CELLS} combinations of levels. Use fewer."
        )
    return factors


def level_name(factors: Sequence[Factor], levels: Sequence[Level]) -> str:
    return ", ".join(f"{factor.name}={level.name}" for factor, level in zip(factors, levels, strict=True))


def _compared(factors: Sequence[Factor], cells: Sequence[tuple[Level, ...]]) -> list[tuple[int, int, int]]:
    """The pairs of cells that differ in one factor, with that factor's place.

    A number's two ends are enough.
    """
    found = []
    for (a, one), (b, other) in combinations(enumerate(cells), 2):
        differing = [k for k in range(len(factors)) if one[k] != other[k]]
        factor, ends = factors[differing[0]], (one[differing[0]], other[differing[0]])
        if len(differing) == 1 and (factor.coding.levels or ends == (factor.levels[0], factor.levels[-1])):
            found.append((a, b, differing[0]))
    return found


@dataclass(frozen=True)
class Posterior:
    fit: Fit
    data: DataSet

    @cached_property
    def design(self) -> Design:
        return self.fit.model.design(self.data)

    @cached_property
    def coefficients(self) -> dict[str, Coefficient]:
        """By name. Those on the quantity that most studies ask about come first, and the controls' last."""
        quantities, found = self.fit.quantities, {}
        parts = self.fit.model.parts(self.data, quantities)
        for name in dict.fromkeys([*quantities, *parts]):
            quantity = quantities.get(name) or Quantity(name, labels.term(name), name, "log odds")
            for effect in self.design.effects:
                row = effect.on(name) if effect.parts else quantity.group_mean
                label = " × ".join(filter(None, [quantity.label, self.design.label(effect)]))
                covariates = {(self.design.codings[covariate], level) for covariate, level in effect.parts}
                found[row] = Coefficient(row, label, quantity, effect, parts[name] | covariates)
        return found

    @cached_property
    def summary(self) -> Estimated:
        return Estimated(self.fit.table(), self.fit.draws)

    @cached_property
    def _places(self) -> dict[tuple[str, str], int]:
        rows = self.summary.rows
        return {
            key: row
            for row, key in enumerate(zip(rows["condition"], rows[self.fit.model.estimates], strict=True))
        }

    def within_bound(self, found: Estimated, bound: float) -> Floats:
        """Each row's probability of lying between −bound and bound. It is NaN for what is no effect."""
        rows, effects = found.rows, [name for name, each in self.coefficients.items() if each.is_an_effect]
        is_difference = rows["contrast"] | (rows.get("less", "") != "")
        is_judged = (rows[self.fit.model.estimates].isin(effects) | is_difference) & rows["mean"].notna()
        return np.where(is_judged, (np.abs(found.draws) < bound).mean(axis=(0, 1)), np.nan)

    def _crossings(self, coefficient: Coefficient, codings: Sequence[Coding]) -> dict[str, frozenset[Part]]:
        """The coefficient and its interactions with these, each with the parts that it adds."""
        added = {
            name: other.parts - coefficient.parts
            for name, other in self.coefficients.items()
            if other.parts >= coefficient.parts
        }
        return {name: parts for name, parts in added.items() if all(coding in codings for coding, _ in parts)}

    def depends_on(self, coefficient: Coefficient, factor: Factor) -> bool:
        return len(self._crossings(coefficient, [factor.coding])) > 1

    def at(
        self, coefficient: Coefficient, condition: str, values: Mapping[Coding, Sequence[object]]
    ) -> Floats:
        """(chain, draw, place): the coefficient at each place along `values`, with all else coded 0.

        So a number that isn't given is at its mean, and a category is averaged over its levels.
        """
        places = len(next(iter(values.values())))
        total = np.zeros((*self.fit.draws.shape[:2], places))
        for name, parts in self._crossings(coefficient, list(values)).items():
            weight = np.ones(places)
            for coding, level in parts:
                weight = weight * coding.column(pd.Series(values[coding]), level)
            total += self.fit.draws[:, :, self._places[condition, name], None] * weight
        return total


@lru_cache(maxsize=16)
def simple_effects(fit: Fit, data: DataSet, within: tuple[str, ...]) -> Estimated:
    """Every term at each combination of the levels of `within`, and the differences between levels.

    The rows have the summary's columns, and also `within`, as in "group=patient", "when" with the same in
    words, and for a difference "less" with the level that is subtracted and "among" with any that both share.
    """
    posterior, factors = Posterior(fit, data), factors_named(fit.model, data, within)
    cells = list(product(*(factor.levels for factor in factors)))
    values = {factor.coding: [cell[k].value for cell in cells] for k, factor in enumerate(factors)}
    names = [level_name(factors, cell) for cell in cells]
    words = [" and ".join(level.words for level in cell) for cell in cells]
    rows, draws, conditions = [], [], posterior.design.conditions
    for coefficient in posterior.coefficients.values():
        if coefficient.has(factors):
            continue
        own = np.stack([posterior.at(coefficient, condition, values) for condition in conditions], axis=2)
        for number, (condition, levels) in enumerate(_by_condition(conditions, own)):
            which = {
                "condition": condition,
                fit.model.estimates: coefficient.name,
                "contrast": number >= len(conditions),
            }
            for a in range(len(cells)):
                rows.append({**which, "within": names[a], "when": words[a], "less": "", "among": ""})
                draws.append(levels[..., a])
            for a, b, k in _compared(factors, cells):
                if posterior.depends_on(coefficient, factors[k]):
                    among = " and ".join(level.words for level in cells[a] if level is not cells[a][k])
                    told = {"when": cells[b][k].words, "less": cells[a][k].words, "among": among}
                    rows.append({**which, "within": f"{names[b]} - {names[a]}", **told})
                    draws.append(levels[..., b] - levels[..., a])
    every = np.stack(draws, axis=2)
    table = estimated(pd.DataFrame(rows), every)
    table["p_positive"] = np.where(table["estimable"], (every > 0).mean(axis=(0, 1)), np.nan)
    return Estimated(table.assign(diagnostics=fit.diagnostics.verdict), every)


def _by_condition(conditions: list[str], draws: Floats) -> list[tuple[str, Floats]]:
    """Each condition's and each contrast's part of (chain, draw, condition, cell)."""
    names, every = with_contrasts(conditions, draws)
    return [(name, every[:, :, number]) for number, name in enumerate(names)]
