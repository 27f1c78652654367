"""Evidence for no effect: how probable it is that an effect is smaller than any that would matter."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from mfwm import charts
from mfwm.analysis.follow_up.about_fit import AboutFit
from mfwm.analysis.section import Figure, Section
from mfwm.analysis.wording import MUST_NOT_REPORT, probability
from mfwm.errors import InputError, listed
from mfwm.models.posterior import Posterior
from mfwm.models.quantity import ENDS, Quantity
from mfwm.trials.coding import plain

CONVINCING = 0.95
METHOD = (
    "The probability that an effect is too small to matter is the share of its posterior draws that lie "
    "within the stated bound of zero. It is no Bayes factor, which these wide priors would push towards no "
    "effect."
)


def in_words(chance: float, bound: float, quantity: Quantity) -> str:
    """What the probability of lying within the bound allows one to say."""
    if np.isnan(chance):
        return ""
    meaning = "these data don't settle whether it matters"
    if chance >= CONVINCING:
        meaning = "this is evidence for no effect that matters"
    elif chance <= 1 - CONVINCING:
        meaning = "it is large enough to matter"
    within = f"±{plain(bound)}{' ms' if quantity.unit == 'ms' else ''}"
    return f" The probability that it lies within {within} is {probability(chance)}, so {meaning}."


class Equivalence(AboutFit):
    topic = "Evidence for no effect"

    kind: Literal["equivalence"] = "equivalence"
    bound: PositiveFloat  # the smallest effect that matters, in the unit that is shown
    quantity: str = ""  # the term or parameter; by default, the one most studies ask about

    def choices(self) -> list[str]:
        on = [f"on {self.model.label(self.quantity)}"] if self.quantity else []
        return [f"within ±{plain(self.bound)}", *on, *super().choices()]

    def _rows(self, posterior: Posterior, quantity: Quantity) -> pd.DataFrame:
        every, column = posterior.summary, self.model.estimates
        words = {
            name: each.label for name, each in posterior.coefficients.items() if each.quantity == quantity
        }
        rows = every.rows.assign(
            p_equivalent=posterior.within_bound(every, self.bound / abs(quantity.factor))
        )
        rows = rows[rows[column].isin(words)].assign(effect=rows[column].map(words))
        return quantity.shown(rows.dropna(subset="p_equivalent"))

    def about(self, posterior: Posterior) -> Section:
        fit, several = posterior.fit, len(posterior.design.conditions) > 1
        if self.quantity not in ("", *fit.quantities):
            raise InputError(f"This model has no {self.quantity}. It has: {listed(fit.quantities, 20)}.")
        quantity = fit.quantities[self.quantity or next(iter(fit.quantities))]
        rows = self._rows(posterior, quantity)
        if rows.empty:
            raise InputError(
                f"There is nothing to test: this model has no covariate or conditions that could bear on "
                f"{quantity.within_sentence}. Add a covariate, or choose a moderator's slope."
            )
        findings = [
            f"{row['effect']}{f' ({row.condition})' if several else ''} is {quantity.estimate(row)}."
            + in_words(row["p_equivalent"], self.bound, quantity)
            for _, row in rows.iterrows()
        ]
        numbers = rows[["condition", "effect", *ENDS, "p_equivalent", "diagnostics"]]
        figure = Figure(
            f"equivalence-{quantity.name}",
            f"{quantity.label}, against the smallest effect that matters",
            lambda: charts.intervals.forest(
                numbers,
                "effect",
                quantity.effect_axis,
                group="condition" if several else None,
                band=self.bound,
            ),
            f"Posterior means with central 95% intervals. The band is ±{plain(self.bound)}.",
            numbers,
        )
        return Section(
            self.label(),
            findings if fit.passed else [MUST_NOT_REPORT],
            [figure],
            methods=[METHOD, *fit.description],
            printed=numbers,
        )
