"""A term at each level of a covariate, of a moderator or of the reward, and every difference of levels."""

from typing import Literal

import pandas as pd
from pydantic import Field, PositiveFloat

from mfwm import charts, labels
from mfwm.analysis.follow_up import equivalence
from mfwm.analysis.follow_up.about_fit import AboutFit
from mfwm.analysis.section import Figure, Section, Table
from mfwm.analysis.wording import BORDERLINE, MUST_NOT_REPORT, judged, verdict
from mfwm.errors import InputError, listed
from mfwm.models.factors import Factor
from mfwm.models.model import side
from mfwm.models.posterior import Coefficient, Posterior, factors_named, simple_effects
from mfwm.models.quantity import ENDS, Quantity
from mfwm.tasks.form import ALL
from mfwm.trials.coding import plain
from mfwm.trials.dataset import DataSet

METHOD = (
    "A simple effect is a term at one level, worked out draw by draw from the fitted model, with every other "
    "number at its mean and every other category averaged over its levels. The intervals are not corrected "
    "for the number of effects."
)
PLANNING = (
    "Planning makes the transition's effect on staying positive after the better outcome, and negative after "
    "the worse one. So after the worse outcome, a higher value is less planning."
)


def _differs(row: pd.Series, estimate: str) -> str:
    found, way = verdict(row), "higher" if row["mean"] > 0 else "lower"
    if found == "not estimable":
        return f"{row['when']} can't be compared with the same {row['less']}."
    start = {"unclear": "is not clearly different", "borderline": f"may be {way}"}.get(found, f"is {way}")
    sentence = f"{start} {row['when']} than {row['less']}: the difference is {estimate}."
    return f"{sentence} {BORDERLINE}" if found == "borderline" else sentence


def askable(posterior: Posterior, factors: list[Factor]) -> list[Coefficient]:
    """Those that depend on the factors. What is left of the study's likeliest question comes first."""
    every = list(posterior.coefficients.values())
    found = [
        each
        for each in every
        if not each.has(factors) and any(posterior.depends_on(each, factor) for factor in factors)
    ]
    codings = [factor.coding for factor in factors]
    on_the_first = [each for each in every if each.quantity == every[0].quantity]
    likeliest = sorted(on_the_first, key=lambda each: len(each.parts), reverse=True)
    left = [{part for part in each.parts if part[0] not in codings} for each in likeliest]

    def rank(each: Coefficient) -> tuple[bool, int]:
        depends_on_all = all(posterior.depends_on(each, factor) for factor in factors)
        return not depends_on_all, left.index(set(each.parts)) if each.parts in left else len(left)

    return sorted(found, key=rank)


class SimpleEffects(AboutFit):
    topic = "Simple effects"

    kind: Literal["simple-effects"] = "simple-effects"
    within: tuple[str, ...] = Field(min_length=1, max_length=3)  # several are crossed
    term: str = ""  # as the summary names it; by default, the first that is `askable`
    bound: PositiveFloat | None = None  # as in `Equivalence`

    def choices(self) -> list[str]:
        said = [f"within {' × '.join(self.within)}"]
        if self.term:
            said.append(f"of {self.model.label(self.term)}")
        if self.bound:
            said.append(f"against ±{plain(self.bound)}")
        return [*said, *super().choices()]

    def check(self, data: DataSet) -> None:
        factors_named(self.model, data, self.within)

    def _sentence(self, row: pd.Series, chosen: Coefficient, several: bool) -> str:
        where = (
            f" in the {'difference' if row['contrast'] else 'condition'} {row['condition']}"
            if several
            else ""
        )
        sentence = f"{chosen.label}{where} {row['when']} is {judged(row, chosen.quantity.estimate)}."
        if not (chosen.is_an_effect or row["less"] or row["contrast"]):
            return f"{chosen.label}{where} {row['when']} is {chosen.quantity.estimate(row)}."
        if row["less"]:
            among = f", {row['among']}," if row["among"] else ""
            sentence = f"{chosen.label}{where}{among} {_differs(row, chosen.quantity.estimate(row))}"
        if self.bound:
            sentence += equivalence.in_words(row["p_equivalent"], self.bound, chosen.quantity)
        return sentence

    def _figure(self, rows: pd.DataFrame, label: str, quantity: Quantity, several: bool) -> Figure:
        drawn = rows.assign(
            part=rows["less"].map(lambda less: "Differences" if less else "At each level"),
            level=rows["when"].where(
                rows["less"] == "",
                (rows["among"] + ":\n").where(rows["among"] != "", "") + rows["when"] + "\n− " + rows["less"],
            ),
        )
        return Figure(
            "simple-effects",
            f"{label}, within {labels.joined(self.within)}",
            lambda: charts.intervals.forest(
                drawn,
                "level",
                quantity.effect_axis,
                "part",
                "condition" if several else None,
                band=self.bound,
            ),
            "Posterior means with central 95% intervals, all from one model.",
            rows.filter(["condition", self.model.estimates, "within", *ENDS, "p_equivalent", "diagnostics"]),
        )

    def about(self, posterior: Posterior) -> Section:
        fit, data, several = posterior.fit, posterior.data, len(posterior.design.conditions) > 1
        known = {each.name: each for each in askable(posterior, factors_named(self.model, data, self.within))}
        if not known or self.term not in ("", *known):
            raise InputError(
                f"In this model, {self.term or 'no term'} {'does not depend' if self.term else 'depends'} on "
                f"{labels.joined(self.within)}. Choose from: {listed(known, 20) or 'none'}."
            )
        chosen, found = known[self.term or next(iter(known))], simple_effects(fit, data, self.within)
        every = found.rows.drop(columns=["contrast", "estimable", "when", "less", "among"])
        rows = found.rows
        if self.bound:
            rows = rows.assign(
                p_equivalent=posterior.within_bound(found, self.bound / abs(chosen.quantity.factor))
            )
        rows = chosen.quantity.shown(rows[rows[self.model.estimates] == chosen.name])
        findings = [
            self._sentence(row, chosen, several)
            for _, row in rows.iterrows()
            if not row["contrast"] or side(row)
        ]
        if len(posterior.design.conditions) > 2:
            rows = rows[~rows["contrast"]]
        is_planning = (
            self.model.kind == "regression"
            and self.model.subset == ALL
            and "reward" in self.within
            and chosen.quantity.name == "transition"
        )
        return Section(
            self.label(),
            findings if fit.passed else [MUST_NOT_REPORT],
            [
                self._figure(rows, chosen.label, chosen.quantity, several),
                Table(
                    "every-simple-effect",
                    "Every term at these levels",
                    every,
                    "In the model's own units.",
                    folded=True,
                ),
            ],
            notes=[PLANNING] if is_planning else [],
            methods=[METHOD, *([equivalence.METHOD] if self.bound else []), *fit.description],
            equations=fit.equations,
            printed=every,
        )
