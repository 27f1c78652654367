"""Whether people take longer over the second choice after a rare transition."""

from typing import Literal

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import each_subject, statistics
from mfwm.analysis.scores import raw_scores
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.analysis.wording import BORDERLINE, verdict
from mfwm.models.regression.response_times import SLOWING, ResponseTimes, overlong
from mfwm.models.request import Request
from mfwm.trials.dataset import DataSet

IN_A_CONDITION = {
    "positive": "are slower after a rare transition than after a common one, by",
    "negative": "are faster after a rare transition than after a common one: rare minus common is",
    "borderline": "may differ by transition: rare minus common is",
    "unclear": "do not clearly differ by transition: rare minus common is",
}
BETWEEN_CONDITIONS = {"borderline": "may differ", "unclear": "does not clearly differ"}


def _sentence(row: pd.Series, several: bool) -> str:
    found, where = verdict(row), f" in the condition {row['condition']}" if several else ""
    if found == "not estimable":
        return f"Slowing{where} can't be estimated, because it needs times after both kinds of transition."
    if row["contrast"]:
        differs = BETWEEN_CONDITIONS.get(found, "differs")
        sentence = f"The slowing {differs} between conditions: {row['condition']} is {SLOWING.estimate(row)}."
    else:
        sentence = f"Second-stage responses{where} {IN_A_CONDITION[found]} {SLOWING.estimate(row)}."
    return f"{sentence} {BORDERLINE}" if found == "borderline" else sentence


def _figure(own: pd.DataFrame, several: bool) -> Figure:
    times = own.rename(columns={"rt2_common": "Common", "rt2_rare": "Rare"}).sort_values("condition")
    points = times.melt(["participant", "condition"], ["Common", "Rare"], "level", "y").dropna()
    points = points.assign(y=1000 * points["y"], panel=points["condition"] if several else "")
    means = statistics.means(points, ["panel", "condition", "level"], "y")
    return Figure(
        "response-times",
        "Second-stage response times by transition",
        lambda: charts.people.groups(points, means, "Transition", "Response time (ms)"),
        "Small points are each participant's mean times, joined. Large points are the means over "
        "participants, with 95% intervals. Those include the differences between people, so they can overlap "
        "although nearly everyone slows.",
        means.drop(columns="panel").rename(columns={"level": "transition"}).assign(unit="ms"),
    )


def _each_subject(trials: pd.DataFrame) -> list[str]:
    visits = 1000 * raw_scores.response_times(trials, ["participant", "visit"])
    return [
        f"{each_subject.alone(row['participant'], row['participants'])}: rare minus common is "
        f"{labels.estimate(row, 0)} ms."
        for _, row in statistics.means(visits.reset_index(), ["participant"], "slowing").iterrows()
    ]


def _as_regress_prints(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(subset="all")[["subset", *table.columns]]


class Slowing(Analysis):
    topic = "Second-stage response times"

    kind: Literal["response-times"] = "response-times"
    model: ResponseTimes = ResponseTimes()

    def choices(self) -> list[str]:
        return self.model.choices()

    def check(self, data: DataSet) -> None:
        self.model.check(data)

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [Request(data, self.model)]

    def section(self, data: DataSet, fits: Fits) -> Section:
        title, several = self.label(), len(data.conditions) > 1
        trials = raw_scores.timed(data)
        own = raw_scores.response_times(trials, ["participant", "condition"]).reset_index()
        parts: list[Figure | Table] = [_figure(own, several)]
        slowing = own.groupby("participant")["slowing"].mean().dropna()
        counted = (
            f"Of {labels.count(len(slowing), 'participant')}, {(slowing > 0).sum():,} took longer after rare "
            "transitions."
        )
        alone = _each_subject(trials) if each_subject.suits(data) else []
        notes = overlong(data)
        if untimed := int((~np.isfinite(data.scored["rt2"])).sum()):
            notes.append(f"Left out for lack of a time: {labels.count(untimed, 'completed trial')}.")
        fit = fits.get(Request(data, self.model))
        if fit is None:
            return Section(title, [*alone, counted], parts, notes)

        notes += self.model.not_estimable(data)
        summary = fit.table()
        rows = SLOWING.shown(summary[summary["term"] == "transition"])
        if len(data.conditions) > 2:
            rows = rows[~rows["contrast"]]
        findings = [*alone, *(_sentence(row, several) for _, row in rows.iterrows()), counted]
        printed = summary.drop(columns="contrast")
        note = (
            "The transition is coded +1 for common and −1 for rare, so slowing is −2 times its coefficient."
        )
        parts.append(Table("response-time-coefficients", "Coefficients, in seconds", printed, note))
        return Section(
            title,
            findings,
            parts,
            notes,
            fit.description,
            fit.equations,
            _as_regress_prints(printed),
            [each_subject.CAUTION] if alone else [],
        )
