"""Which covariates a model has, and how each one becomes numbers."""

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, ValidationInfo, field_validator

from mfwm import labels
from mfwm.errors import InputError, listed
from mfwm.models.formula import Terms, parse, written
from mfwm.settings import Settings
from mfwm.trials.coding import MAX_LEVELS, Coding, is_number, plain
from mfwm.trials.dataset import DataSet
from mfwm.trials.order import visit_covariate
from mfwm.trials.table import names


class Covariates(Settings):
    """A formula over a data set's covariates. Empty, it is false and adds nothing to a model."""

    formula: str = ""  # written out when it is set, so that `a * b` and `a + b + a:b` are one model
    # A category's levels in order; this makes a number a category.
    orders: dict[str, tuple[str, ...]] = Field(default={})
    # Where a number is cut; a value at a cut joins the group above.
    cuts: dict[str, tuple[float, ...]] = Field(default={})
    # A z-score's mean and SD, in place of the data's.
    scales: dict[str, tuple[float, PositiveFloat]] = Field(default={})

    @field_validator("formula")
    @classmethod
    def _written_out(cls, formula: str) -> str:
        try:
            terms = parse(written(parse(formula)))
        except InputError as error:
            raise ValueError(str(error)) from None
        return written(terms)

    @field_validator("orders", "cuts", "scales")
    @classmethod
    def _only_those_in_use(cls, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        used = {name for term in parse(info.data.get("formula", "")) for name in term}
        kept = {name: given[name] for name in sorted(given) if name in used and given[name]}
        if info.field_name == "cuts":
            return {name: tuple(sorted(set(points))) for name, points in kept.items()}
        return kept

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def __bool__(self) -> bool:
        return bool(self.formula)

    @classmethod
    def of(cls, terms: Iterable[Iterable[str]], **settings: Any) -> Self:
        """From lists of names, as in [["group"], ["medication"], ["group", "medication"]]."""
        return cls.checked(formula=written(terms), **settings)

    @property
    def terms(self) -> Terms:
        return parse(self.formula)

    @property
    def columns(self) -> list[str]:
        """The covariates that it uses."""
        return list(dict.fromkeys(name for term in self.terms for name in term))

    def choices(self) -> list[str]:
        """In words: "by group × drug and age", and then any cuts, orders and scales."""
        if not self:
            return []
        highest = [term for term in self.terms if not any(set(term) < set(other) for other in self.terms)]
        implied = {
            part for term in highest for size in range(len(term)) for part in combinations(term, size + 1)
        }
        named = sorted(highest, key=len, reverse=True) if implied == set(self.terms) else self.terms
        formula = f"by {labels.joined(' × '.join(term) for term in named)}"
        if implied != set(self.terms):
            formula += " alone"
        cuts = [f"{name} cut at {labels.joined(map(plain, points))}" for name, points in self.cuts.items()]
        orders = [f"{name} in the order {', '.join(levels)}" for name, levels in self.orders.items()]
        scales = [f"{name} scaled by {plain(m)} and {plain(sd)}" for name, (m, sd) in self.scales.items()]
        return [formula, *cuts, *orders, *scales]

    def values(self, data: DataSet) -> pd.DataFrame:
        """`columns` for each of `data.visits`, after the cuts and orders. Unknown values are empty."""
        known = available(data)
        if unknown := [name for name in self.columns if name not in known]:
            raise InputError(
                f"There is no covariate {unknown[0]!r}. This data set has: {listed(known, 20) or 'none'}."
            )
        return pd.DataFrame({name: self._arranged(known[name]) for name in self.columns}, index=known.index)

    def _arranged(self, column: pd.Series) -> pd.Series:
        name = str(column.name)
        if name in self.cuts:
            column = _cut(column, self.cuts[name])
        if is_number(column):
            column = column.where(np.isfinite(column))
            if name not in self.orders and (name in self.scales or column.nunique() > 2):
                return column
            column = column.astype("category").cat.rename_categories(plain)
        first = [level for level in dict.fromkeys(self.orders.get(name, ())) if level in names(column)]
        if name in self.orders and not first:
            raise InputError(
                f"{name} has no level {self.orders[name][0]!r}. Its levels are: {listed(names(column))}."
            )
        return column.cat.reorder_categories(list(dict.fromkeys([*first, *names(column)])))

    def coding(self, column: pd.Series) -> Coding:
        """From a column of `values`, less the visits that are left out."""
        name = str(column.name)
        if column.nunique() < 2:
            raise InputError(f"{name} is the same for everyone here, so it can't explain anything.")
        if is_number(column):
            mean, sd = self.scales.get(name) or _mean_and_sd(column)
            return Coding(name, mean=mean, sd=sd)
        levels = names(column.cat.remove_unused_categories())
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"{name} has {len(levels):,} different labels ({listed(levels, 4)}), and a category can have "
                f"at most {MAX_LEVELS}. If it is meant as a number, look for text among its values."
            )
        return Coding(name, levels=tuple(levels))

    def on_one_scale(self, data_sets: Sequence[DataSet]) -> Self:
        """So that effects mean the same in all these data sets: numbers get their pooled mean and SD."""
        if len({data.digest for data in data_sets}) < 2:
            return self
        tables = [self.values(data).dropna() for data in data_sets]
        scales = dict(self.scales)
        for name in self.columns:
            codings = [self.coding(table[name]) for table in tables]
            if codings[0].levels and len(set(codings)) == 1:
                continue
            columns = [available(data).loc[t.index, name] for data, t in zip(data_sets, tables, strict=True)]
            if name in self.cuts or name in self.orders or not all(map(is_number, columns)):
                raise InputError(f"{name} has different levels in these data sets, so it can't be compared.")
            mean, sd = _mean_and_sd(pd.concat(columns, keys=range(len(columns))))
            scales.setdefault(name, (float(f"{mean:.10g}"), float(f"{sd:.10g}")))
        return self.but(scales=scales)


def available(data: DataSet) -> pd.DataFrame:
    """What a formula can name: the data's covariates, and `visit` if there are several."""
    if len(names(data.trials["visit"])) < 2:
        return data.covariates
    return data.covariates.assign(visit=visit_covariate(data))


def _cut(column: pd.Series, points: tuple[float, ...]) -> pd.Series:
    if not is_number(column):
        raise InputError(f"{column.name} holds labels, so it can't be cut into groups.")
    shown = [plain(point) for point in points]
    between = [f"{low} to under {high}" for low, high in pairwise(shown)]
    groups = [f"under {shown[0]}", *between, f"{shown[-1]} and over"]
    return pd.cut(column, [-np.inf, *points, np.inf], right=False, labels=groups)


def _mean_and_sd(column: pd.Series) -> tuple[float, float]:
    """Across participants, each of whom counts once however many visits they made."""
    participant = list(range(column.index.nlevels - 1))  # the last level is the visit
    mean = column.groupby(level=participant).mean().mean()
    squares = ((column - mean) ** 2).groupby(level=participant).mean()
    return float(mean), float(np.sqrt(squares.sum() / max(len(squares) - 1, 1)))
