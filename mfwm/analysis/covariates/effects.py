"""How stays, response times or a learning model's parameters differ with what is known about people."""

from collections.abc import Iterable
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from mfwm import charts, tables
from mfwm.analysis.covariates import slope_wording
from mfwm.analysis.covariates.slope_picture import picture
from mfwm.analysis.covariates.slopes import Slopes, Term
from mfwm.analysis.scores import fitted_scores
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.analysis.wording import BORDERLINE, uncorrected
from mfwm.errors import InputError
from mfwm.models.posterior import Posterior
from mfwm.models.quantity import ENDS
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.trials.dataset import DataSet


def leading_term(terms: tuple[Term, ...]) -> Term:
    """What a study most likely asks about: its highest interaction, or else its first covariate."""
    return max(terms, key=len)


def _effects(slopes: Slopes) -> pd.DataFrame:
    """Every effect on one quantity, in each condition and contrast."""
    parts = [
        slopes.rows(effect).assign(effect=slopes.design.label(effect)) for effect in slopes.design.effects[1:]
    ]
    return pd.concat(parts, ignore_index=True)


def _forest(slopes: Slopes) -> Figure:
    rows, quantity = _effects(slopes), slopes.quantity
    if len(slopes.design.conditions) > 2:
        rows = rows[~rows["contrast"]]
    column = "condition" if len(slopes.design.conditions) > 1 else None
    drawn = rows.assign(effect=rows["effect"].str.replace(") × ", ")\n× "))
    return Figure(
        f"effects-on-{quantity.name}",
        f"Every covariate's effect on {quantity.within_sentence}",
        lambda: charts.intervals.forest(drawn, "effect", quantity.effect_axis, column=column),
        "Posterior means with central 95% intervals, all from one model. The intervals are not corrected for "
        "the number of effects.",
        rows[["condition", "effect", *ENDS, "diagnostics"]],
    )


def _manuscript(everything: list[Slopes]) -> Table:
    parts = []
    for slopes in everything:
        quantity = slopes.quantity
        heading = f"{quantity.label} ({quantity.scale} scale)" if quantity.scale else quantity.axis
        mean = slopes.rows(slopes.design.effects[0]).assign(effect="Group mean")
        parts.append(pd.concat([mean, _effects(slopes)]).assign(heading=heading))
    rows = pd.concat(parts, ignore_index=True)
    index = ["condition", "effect"] if len(everything[0].design.conditions) > 1 else ["effect"]
    note = "Posterior means with central 95% intervals."
    if not everything[0].fit.passed:
        note += " This fit FAILED its diagnostics."
    return Table("effects", "All effects", tables.manuscript(rows, index, "heading"), note, folded=True)


def _sentences(slopes: Slopes, terms: Iterable[Term]) -> list[str]:
    said = []
    for term in terms:
        said += slope_wording.sentences(slopes, term) + slope_wording.at_each_level(slopes, term)
    return said


def _also_clear(everything: list[Slopes], said: list[str]) -> list[str]:
    """On any term or parameter, and not yet `said`."""
    found = []
    for slopes in everything:
        found += slope_wording.group_means(slopes)
        for term in slopes.design.terms:
            found += slope_wording.sentences(slopes, term, only_clear=True)
    if not (
        found := [
            sentence.replace(f". {BORDERLINE}", " (borderline).")
            for sentence in found
            if sentence not in said
        ]
    ):
        return []
    looks = sum(len(_effects(slopes)) for slopes in everything)
    return [*found[:-1], f"{found[-1]} {uncorrected(looks)}"]


class Effects(Analysis):
    topic = "Covariates"

    kind: Literal["covariates"] = "covariates"
    model: Annotated[AnyModel, Field(discriminator="kind")]
    quantity: str = ""  # the term or parameter to describe; by default, the one most studies ask about
    shown: Term = ()  # the covariate or interaction to draw; by default, `leading_term`
    picture: bool = True  # whether to draw people's scores, which takes a second fit

    def check(self, data: DataSet) -> None:
        if not self.model.covariates:
            raise InputError("Choose one or more covariates.")
        self.model.design(data)  # not `check`, which needs the rule file even where a study has the fit

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        models = [self.model]
        if self.picture:
            models.append(fitted_scores.for_scores(self.model, data))
        return [Request(data, model) for model in models]

    def choices(self) -> list[str]:
        by_what, *others = self.model.choices() or [""]
        said = [", ".join(filter(None, [self.model.outcome, by_what])), *others]  # as in "stays, by age"
        if self.quantity:
            said.append(f"showing {self.model.label(self.quantity)}")
        if self.shown:
            said.append(f"against {' × '.join(self.shown)}")
        return said if self.picture else [*said, "without participants' scores"]

    def _methods(self, fit: Fit, plain: Fit | None, slopes: Slopes) -> list[str]:
        said = list(fit.description)
        if slopes.quantity.factor < 0:
            said.append("Slowing is −2 times its coefficient, as in rare minus common transitions.")
        if plain:
            said.append(f"The points in the figure are fitted scores. {fitted_scores.METHOD}")
        return said

    def main_models(self, data: DataSet) -> list[AnyModel]:
        return [self.model]

    def section(self, data: DataSet, fits: Fits) -> Section:
        design = self.model.design(data)
        fit, *others = (fits.get(request) for request in self.requests(data, fits))
        if fit is None:
            return Section(self.label(), notes=design.notes())
        plain = others[0] if others else None
        posterior = Posterior(fit, data)
        everything = {name: Slopes(posterior, each) for name, each in fit.quantities.items()}
        slopes = everything.get(self.quantity) or next(iter(everything.values()))
        terms = design.terms
        shown = self.shown if self.shown in terms else leading_term(terms)

        printed = fit.table().drop(columns=["contrast", "estimable"], errors="ignore")
        parts: list[Figure | Table] = []
        if self.picture and (figure := picture(slopes, shown, plain, data)):
            parts.append(figure)
        parts.append(_forest(slopes))
        findings, rest = _sentences(slopes, [shown]), _sentences(slopes, [t for t in terms if t != shown])
        if not self.picture:
            findings += rest
        elif rest:  # they would push the picture off the screen
            rows = pd.DataFrame({"finding": rest})
            parts.append(Table("other-effects", "The other effects in words", rows, folded=True))
        findings += _also_clear(list(everything.values()), findings)
        parts.append(_manuscript(list(everything.values())))
        parts.append(
            Table("estimates", "The model's estimates and diagnostics", printed, design.coded(), folded=True)
        )
        methods = self._methods(fit, plain, slopes)
        return Section(
            self.label(),
            findings,
            parts,
            [*self.model.notes(data), *design.notes()],
            methods,
            fit.equations,
            printed,
        )
