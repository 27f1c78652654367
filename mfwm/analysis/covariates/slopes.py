"""What a fit with covariates says about one term or parameter: its effects, and its value for any person."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mfwm.models.design import Design, Effect
from mfwm.models.model import interval
from mfwm.models.posterior import Posterior
from mfwm.models.quantity import Quantity
from mfwm.models.request import Fit

Term = tuple[str, ...]  # a covariate's name, or the names in an interaction


@dataclass(frozen=True, eq=False)
class Slopes:
    posterior: Posterior
    quantity: Quantity

    @property
    def fit(self) -> Fit:
        return self.posterior.fit

    @property
    def design(self) -> Design:
        return self.posterior.design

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

    def predicted(self, condition: str, values: pd.DataFrame) -> pd.DataFrame:
        """mean, lower and upper for a typical participant with each row of `values`, as scores are shown."""
        mean = self.posterior.coefficients[self.quantity.group_mean]
        given = {self.design.codings[name]: values[name].tolist() for name in values.columns}
        draws = self.posterior.at(mean, condition, given).reshape(-1, len(values))
        found = interval(self.quantity.link.natural(draws))
        return self.quantity.shown(pd.DataFrame(found, index=values.index)).drop(columns="sd")
