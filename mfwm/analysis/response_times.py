"""Whether people take longer after a rare transition or a bad outcome, at either stage."""

from typing import Literal

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import each_subject, statistics
from mfwm.analysis.follow_up.simple_effects import SimpleEffects
from mfwm.analysis.grouping import Grouping
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.analysis.wording import BORDERLINE, MUST_NOT_REPORT, clear, judged, verdict
from mfwm.models.posterior import simple_effects
from mfwm.models.quantity import Quantity
from mfwm.models.regression.response_times import ResponseTimes, overlong
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.tasks.form import outcomes
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import values_of

IN_A_CONDITION = {
    "positive": "are slower after a rare transition than after a common one, by",
    "negative": "are faster after a rare transition than after a common one: rare minus common is",
    "borderline": "may differ by transition: rare minus common is",
    "unclear": "do not clearly differ by transition: rare minus common is",
}
BETWEEN_CONDITIONS = {"borderline": "may differ", "unclear": "does not clearly differ"}
MEANS = (
    "Small points are each participant's mean times, joined. Large points are the means over participants, "
    "with 95% intervals. Those include the differences between people, so they can overlap although nearly "
    "everyone slows."
)
CODED = (
    "Predictors are coded ±1, with +1 for common and for rewarded. So a slowing is −2 times its coefficient, "
    "and a difference between two slowings is 4 times their interaction's."
)
EACH = "Points are the means of a participant's times, with 95% intervals over their trials."


def _slowing(row: pd.Series, slowing: Quantity, several: bool) -> str:
    """The second stage's, after rare transitions."""
    found, where = verdict(row), f" in the condition {row['condition']}" if several else ""
    if found == "not estimable":
        return f"Slowing{where} can't be estimated, because some kind of trial has no times."
    if row["contrast"]:
        differs = BETWEEN_CONDITIONS.get(found, "differs")
        sentence = f"The slowing {differs} between conditions: {row['condition']} is {slowing.estimate(row)}."
    else:
        sentence = f"Second-stage responses{where} {IN_A_CONDITION[found]} {slowing.estimate(row)}."
    return f"{sentence} {BORDERLINE}" if found == "borderline" else sentence


def _sentence(row: pd.Series, quantity: Quantity, several: bool) -> str:
    where = (
        f" in the {'difference' if row['contrast'] else 'condition'} {row['condition']}" if several else ""
    )
    return f"{quantity.label}{where} is {judged(row, quantity.estimate)}."


def _findings(fit: Fit, model: ResponseTimes, data: DataSet) -> list[str]:
    """The main terms, the moderators' effects on the first of them, and whatever else is clear."""
    if not fit.passed:
        return [MUST_NOT_REPORT]
    summary, said, plain = fit.table(), [], model.shown_terms(data)["term"].tolist()
    parts = model.parts(data)
    for name, quantity in fit.quantities.items():
        rows = quantity.shown(summary[summary["term"] == name])
        is_slowing = model.stage == 2 and name == "transition"
        moderates_the_first = len(parts[name]) == 2 and parts[name] > parts[plain[0]]
        is_asked = quantity.is_main and (name in plain or moderates_the_first)
        is_told = is_asked & (~rows["contrast"] | (is_slowing and len(data.conditions) == 2))
        told = [row for _, row in rows[is_told].iterrows()]
        told += clear(rows[rows["contrast"] if name == "intercept" else ~is_told])
        sentence = _slowing if is_slowing else _sentence
        said += [sentence(row, quantity, len(data.conditions) > 1) for row in told]
    return said


def _halves(data: DataSet, moderator: str) -> pd.Series:
    """Its level on each completed trial. A number is low or high, about its mean."""
    values, coding = values_of(data, moderator)
    if coding.levels:
        return values.cat.rename_categories(lambda level: f"{moderator}: {level}")
    halves = [f"low {moderator}", f"high {moderator}"]
    return pd.Series(pd.Categorical.from_codes((values >= coding.mean).astype(int), pd.Index(halves)))


def _difference(times: pd.DataFrame, by: list[str]) -> pd.Series:
    """Rare minus common, in milliseconds."""
    means = times.groupby([*by, "transition"])["y"].mean().unstack("transition").reindex(columns=[-1, 1])
    return (means[-1] - means[1]).dropna().rename("slowing")


def _as_regress_prints(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(subset="all")[["subset", *table.columns]]


class Slowing(Analysis):
    topic = "Response times"

    kind: Literal["response-times"] = "response-times"
    model: ResponseTimes = ResponseTimes()
    by: Grouping = Grouping()

    def choices(self) -> list[str]:
        return [*self.by.choices(), *self.model.choices()]

    def label(self) -> str:
        return ": ".join(filter(None, [labels.capitalised(self.model.times), "; ".join(self.choices())]))

    def own_covariates(self) -> list[str]:
        return [self.by.name]

    def check(self, data: DataSet) -> None:
        self.model.check(data)
        self.by.check(data, self.model)

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [Request(data, self.by.added_to(self.model, data))]

    def _times(self, data: DataSet) -> tuple[pd.DataFrame, list[str]]:
        """The model's observations with the time "y" in milliseconds, and the columns that make panels."""
        model = self.by.added_to(self.model, data)
        times = model.observed(data)
        times = times[model.design(data).unit_of(times) >= 0]
        panels = {"condition": times["condition"]} if len(data.conditions) > 1 else {}
        if self.by:
            start = "" if self.by.is_participant else f"{self.by.name}: "
            levels = self.by.of_trials(data, self.model.covariates).cat.rename_categories(
                lambda level: start + level
            )
            panels["whose" if self.by.is_participant else "group"] = levels.iloc[times["place"]].set_axis(
                times.index
            )
        for place, name in enumerate(name for name in self.model.moderators if name != self.by.name):
            panels[f"moderator_{place + 1}"] = _halves(data, name).iloc[times["place"]].set_axis(times.index)
        if model.looks_back:
            after = pd.Index([f"previous: {word.lower()}" for word in outcomes(data.task.graded)])
            panels["previous"] = pd.Series(
                pd.Categorical.from_codes((times["reward"] <= 0).astype(int), after), times.index
            )
        return times.assign(y=1000 * times["outcome"], **panels), list(panels)

    def _figure(self, data: DataSet, times: pd.DataFrame, panels: list[str]) -> Figure:
        split, each = data.task.split, self.by.is_participant
        times = times.sort_values([*panels, split.predictor], ascending=[*(True for _ in panels), False])
        times["level"] = np.where(times[split.predictor] > 0, *map(labels.capitalised, split.levels))
        counted = times.groupby(panels or np.zeros(len(times)))["participant"].transform(
            "size" if each else "nunique"
        )
        times["panel"] = counted.map("{:,} trials".format if each else "n = {:,}".format)
        for name in reversed(panels):
            times["panel"] = times[name].astype(str) + "\n" + times["panel"]
        keys = list(dict.fromkeys(["panel", "condition", *panels, "level"]))
        points = times.groupby([*keys, "participant"], sort=False)["y"].mean().reset_index()
        means = statistics.means(times if each else points, keys, "y")
        x_title = labels.column(split.column)
        if self.model.stage == 1 and data.task.has_transitions:
            x_title = "Previous transition"
        names = {
            "level": split.column,
            **({"participants": "trials", "whose": "participant"} if each else {}),
        }
        return Figure(
            "response-times",
            f"{labels.capitalised(self.model.times)} by {x_title.lower()}",
            lambda: charts.people.groups(
                points[:0] if each else points, means, x_title, "Response time (ms)"
            ),
            EACH if each else MEANS,
            means.drop(columns="panel").rename(columns=names).assign(unit="ms"),
        )

    def _without_a_model(self, data: DataSet, times: pd.DataFrame) -> tuple[list[str], list[str]]:
        """Sentences on each of a few subjects, and on how many participants slow."""
        if "transition" not in times:
            return [], []
        slowing = _difference(times, ["participant", "condition"]).groupby("participant").mean()
        counted = (
            f"Of {labels.count(len(slowing), 'participant')}, {(slowing > 0).sum():,} took longer after rare "
            "transitions."
        )
        if not each_subject.suits(data):
            return [], [counted]
        visits = _difference(times, ["participant", "visit"]).reset_index()
        alone = [
            f"{each_subject.alone(row['participant'], row['participants'])}: rare minus common is "
            f"{labels.estimate(row, 0)} ms."
            for _, row in statistics.means(visits, ["participant"], "slowing").iterrows()
        ]
        return alone, [counted]

    def main_models(self, data: DataSet) -> list[AnyModel]:
        return [self.by.added_to(self.model, data)]

    def _in_each_group(self, model: ResponseTimes, data: DataSet, fits: Fits) -> list[str]:
        """The leading term, and any other in which the groups differ clearly."""
        rows = simple_effects(fits[Request(data, model)], data, (self.by.name,)).rows
        differing = {row["term"] for row in clear(rows[rows["less"] != ""])}
        leading, *others = model.shown_terms(data)["term"]
        asked = SimpleEffects(model=model, within=(self.by.name,))
        terms = [leading, *(term for term in others if term in differing)]
        return [sentence for term in terms for sentence in asked.but(term=term).section(data, fits).findings]

    def section(self, data: DataSet, fits: Fits) -> Section:
        (request,), (times, panels) = self.requests(data, fits), self._times(data)
        model = self.by.added_to(self.model, data)
        parts: list[Figure | Table] = [self._figure(data, times, panels)]
        alone, counted = self._without_a_model(data, times)
        notes = [*overlong(data, model.stage), *model.design(data).notes()]
        if untimed := int((~np.isfinite(data.scored[f"rt{model.stage}"])).sum()):
            notes.append(f"Left out for lack of a time: {labels.count(untimed, 'completed trial')}.")
        if not (fit := fits.get(request)):
            return Section(self.label(), [*alone, *counted], parts, notes)

        findings = _findings(fit, model, data)
        if self.by.has_groups and fit.passed:
            findings = [*self._in_each_group(model, data, fits), *findings]
        printed = fit.table().drop(columns="contrast")
        parts.append(Table("response-time-coefficients", "Coefficients, in seconds", printed, CODED))
        return Section(
            self.label(),
            [*alone, *findings, *counted],
            parts,
            [*notes, *model.not_estimable(data)],
            fit.description,
            fit.equations,
            _as_regress_prints(printed),
            [each_subject.CAUTION] if alone else [],
        )
