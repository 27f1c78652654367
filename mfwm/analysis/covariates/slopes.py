"""What a fit with covariates says about one term or parameter: its effects, and its value for any person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mfwm.arrays import Floats
from mfwm.models.design import Design, Effect
from mfwm.models.model import CHAINS, interval, summary
from mfwm.models.quantity import Quantity
from mfwm.models.request import Fit

Term = tuple[str, ...]  # a covariate's name, or the names in an interaction


@dataclass(frozen=True, eq=False)
class Slopes:
    fit: Fit
    design: Design
    quantity: Quantity

    def is_number(self, name: str) -> bool:
        return not self.design.codings[name].levels

    def differs_within_people(self, name: str) -> bool:
        return bool((self.design.values[name].groupby(self.design.person).nunique() > 1).any())

    def split(self, term: Term) -> tuple[str, list[str]]:
        """The covariate whose effect is looked at, and those on which that effect depends.

        A number makes the best axis, and after it whatever differs within a person.
        """
        numbers = [name for name in term if self.is_number(name)]
        within = [name for name in term if self.differs_within_people(name)]
        main = [*numbers, *within, term[-1]][0]
        return main, [name for name in term if name != main]

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self.quantity.shown(self.fit.table())

    def rows(self, effect: Effect) -> pd.DataFrame:
        """The summary's rows for an effect, in each condition and contrast, in the unit that is shown."""
        name = effect.on(self.quantity.name) if effect.parts else self.quantity.group_mean
        return self._summary[self._summary[self.fit.model.estimates] == name]

    def _draws(self, condition: str, values: pd.DataFrame) -> Floats:
        """(draws, rows of `values`), on the scale on which effects add up.

        Covariates that aren't given are coded 0: a number is at its mean, and a category is averaged over.
        """
        draws = np.zeros((len(self.fit.tables["draws"]), len(values)))
        for effect in self.design.effects:
            if set(effect.covariates) <= set(values.columns):
                weight = np.ones(len(values))
                for name, level in effect.parts:
                    weight = weight * self.design.codings[name].column(values[name], level)
                rows = self.rows(effect)
                row = rows.index[rows["condition"] == condition][0]
                draws += np.outer(self.fit.tables["draws"][str(row)], weight)
        return draws

    def predicted(self, condition: str, values: pd.DataFrame) -> pd.DataFrame:
        """mean, lower and upper for a typical participant with each row of `values`, as scores are shown."""
        found = interval(self.quantity.link.natural(self._draws(condition, values)))
        return self.quantity.shown(pd.DataFrame(found, index=values.index)).drop(columns="sd")

    def simple_effect(self, condition: str, name: str, where: Mapping[str, str]) -> pd.Series:
        """The effect of a number or a two-level category at given levels of other covariates."""
        coding = self.design.codings[name]
        ends: Sequence[object] = coding.levels or [coding.mean, coding.mean + coding.sd]
        draws = np.diff(self._draws(condition, pd.DataFrame({name: ends, **where})))
        found = summary(pd.DataFrame(index=[0]), draws.reshape(CHAINS, -1, 1))
        return self.quantity.shown(found).iloc[0]
