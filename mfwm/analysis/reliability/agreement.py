"""How well participants' scores agree with themselves: between halves of the trials, and between visits."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import statistics
from mfwm.analysis.reliability import retest
from mfwm.analysis.scores import raw_scores
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table, subset_choice
from mfwm.errors import InputError, listed
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.quantity import ENDS
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import ResponseTimes, overlong
from mfwm.models.request import AnyModel, Request
from mfwm.rules import rule_labels
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import pairs
from mfwm.trials.table import SEQUENCE

SLOWING = "slowing"
MEASURES = {
    "split_half": "Split-half",
    "spearman_brown": "Split-half, Spearman-Brown",
    "retest": "Between visits, raw scores",
    "retest_model": "Between visits, the model's estimate",
}
Split = Literal["halves", "odd-even"]
HALVES = {"halves": ["Earlier half", "Later half"], "odd-even": ["Odd pairs", "Even pairs"]}
SPLITS = {
    "halves": "the earlier and the later half of each participant's pairs in each visit and condition",
    "odd-even": "each participant's odd and even pairs of trials, over all of their visits",
}
ODD_EVEN = (
    "Odd and even pairs share their trials, so they agree even where people don't differ at all. That "
    "overstates the reliability, above all the intercept's."
)
Rows = Callable[[pd.DataFrame], pd.DataFrame]  # picks some of the pairs, or some of the trials


def _half(which: int, split: Split) -> Rows:
    """Half 0 or 1.

    Neighbouring pairs share a trial, and the luck of that stretch of the task. So odd and even pairs agree
    even in identical agents, whose true reliability is 0. The earlier and the later half of a run hardly do.
    """

    def pick(rows: pd.DataFrame) -> pd.DataFrame:
        if split == "odd-even":
            return rows[rows.groupby("participant").cumcount() % 2 == which]
        runs = rows.groupby(SEQUENCE)["participant"]
        return rows[2 * runs.cumcount() // runs.transform("size") == which]

    return pick


def _agreement(first: pd.DataFrame, second: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = [{"term": term, **statistics.correlation(first[term], second[term])} for term in first.columns]
    return pd.DataFrame(rows).assign(measure=measure)


def _split_half(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    halves = _agreement(first, second, "split_half")
    whole, agreement = halves.assign(measure="spearman_brown"), halves[ENDS].clip(lower=0)
    whole[ENDS] = 2 * agreement / (1 + agreement)  # below 0, the formula would run off to minus infinity
    return pd.concat([halves, whole])


def _wide(long: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition and term, as the command prints it."""
    table = long[["condition", "term"]].drop_duplicates()
    for measure, rows in long.groupby("measure", sort=False):
        names = {name: f"{measure}_{name}" for name in ("lower", "upper", "participants")}
        own = rows[["condition", "term", *ENDS, "participants"]].astype({"participants": "Int64"})
        table = table.merge(own.rename(columns={"mean": measure, **names}), how="left")
    leading = ["condition", "term", *(measure for measure in MEASURES if measure in table)]
    return table[[*leading, *table.columns.drop(leading)]]


class Reliability(Analysis):
    topic = "Reliability"

    kind: Literal["reliability"] = "reliability"
    regression: Regression = Regression()
    between: tuple[int, int] = (1, 2)  # the visits to compare, by number
    fitted: bool = True  # whether the regressions' estimates between visits are added
    learning: str | None = None  # a learning model whose parameters are compared between visits
    split: Split = "halves"

    def choices(self) -> list[str]:
        words = {
            "odd and even pairs": self.split == "odd-even",
            f"visits {self.between[0]} and {self.between[1]}": self.between != (1, 2),
            f"with {rule_labels.model(self.learning or '')}": self.learning,
            "no regression": not self.fitted,
        }
        model = self.regression.but(covariates=Covariates(), moderators=(), varying="all")
        return [
            *subset_choice(model.subset),
            *(word for word, holds in words.items() if holds),
            *model.choices(),
        ]

    def flat_settings(self) -> dict[str, object]:
        return {"subset": self.regression.subset, **super().flat_settings()}

    def check(self, data: DataSet) -> None:
        known = retest.visit_names(data)
        if self.between[0] == self.between[1]:
            raise InputError("Choose two different visits to compare.")
        if self.between != (1, 2) and not set(self.between) <= set(known):
            raise InputError(f"The visits are counted from 1, and this data set has: {listed(known)}.")
        if self.learning and not retest.as_conditions(data, raw_scores.pooled_name(data), self.between):
            raise InputError(
                f"A learning model's reliability needs {statistics.FEWEST} or more people with two visits."
            )

    def _models(self, data: DataSet) -> list[AnyModel]:
        models: list[AnyModel] = []
        if self.fitted:
            models.append(self.regression.but(covariates=Covariates(), moderators=(), varying="all"))
        if self.fitted and len(raw_scores.timed(data)):
            models.append(ResponseTimes(seed=self.regression.seed))
        if self.learning:
            models.append(Learning(name=self.learning, by_condition=True, seed=self.regression.seed))
        return models

    def _asked(self, data: DataSet) -> list[tuple[str, Request]]:
        asked = []
        for condition in raw_scores.pooled_and_each(data):
            if both := retest.as_conditions(data, condition, self.between):
                asked += [(condition, Request(both, model)) for model in self._models(both)]
        return asked

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [request for _, request in self._asked(data)]

    def _scores(self, data: DataSet, condition: str, *picks: Rows) -> pd.DataFrame:
        """Each participant's raw scores from the picked pairs, and slowing from the picked trials."""
        subset = self.regression.subset
        found, trials = pairs(data, subset, self.regression.missed), raw_scores.timed(data)
        has_times = len(trials) > 0
        found, trials = (raw_scores.of_condition(rows, condition, data) for rows in (found, trials))
        for pick in picks:
            found, trials = pick(found), pick(trials)
        scores = raw_scores.raw_scores(data, subset, found, ["participant"])
        if has_times:
            scores = scores.join(raw_scores.response_times(trials, ["participant"])[SLOWING], how="outer")
        return scores

    def _halves(self, data: DataSet, condition: str, *picks: Rows) -> list[pd.DataFrame]:
        return [self._scores(data, condition, *picks, _half(which, self.split)) for which in (0, 1)]

    def _visits(self, data: DataSet) -> list[Rows]:
        return [partial(retest.at_visit, number=number, data=data) for number in self.between]

    def _main_terms(self, data: DataSet) -> list[str]:
        """The one that most studies ask about comes first."""
        return list(
            dict.fromkeys([data.task.planning_term, *data.task.main_terms(self.regression.subset), SLOWING])
        )

    def _label(self, data: DataSet, term: str) -> str:
        if term == SLOWING:
            return "Slowing after rare transitions"
        return (
            labels.term(term)
            if term in data.task.term_names()
            else rule_labels.parameter(term, self.learning or "")
        )

    def _at_each_visit(self, data: DataSet, condition: str) -> list[pd.DataFrame]:
        return [self._scores(data, condition, visit) for visit in self._visits(data)]

    def _long(self, data: DataSet, fits: Fits) -> pd.DataFrame:
        """condition, term, measure, mean, lower, upper, participants."""
        parts = []
        for condition in raw_scores.pooled_and_each(data):
            parts.append(_split_half(*self._halves(data, condition)).assign(condition=condition))
            if len(retest.visit_names(data)) > 1:
                first, second = self._at_each_visit(data, condition)
                if len(first.index.intersection(second.index)):
                    parts.append(_agreement(first, second, "retest").assign(condition=condition))
        for condition, request in self._asked(data):
            if request in fits:
                rows = retest.correlations(fits[request])
                if request.model.kind == "response-times":
                    rows = rows[rows["term"] == "transition"].assign(term=SLOWING)
                people = len(request.data.participants)
                parts.append(rows.assign(condition=condition, measure="retest_model", participants=people))
        return pd.concat(parts, ignore_index=True)

    def _findings(self, data: DataSet, pooled: pd.DataFrame, visits: str) -> list[str]:
        sentences = []
        for term in self._main_terms(data):
            rows = dict(pooled[pooled["term"] == term].set_index("measure").iterrows())
            if not rows:
                continue
            half = rows["split_half"]
            if pd.isna(half["mean"]):
                sentence = (
                    f"{self._label(data, term)}: the split-half reliability can't be estimated. There are "
                    f"too "
                    "few participants with this score, or it doesn't vary."
                )
            else:
                sentence = (
                    f"{self._label(data, term)} has a split-half correlation of {labels.estimate(half)}, or "
                    f"{labels.number(rows['spearman_brown']['mean'])} by Spearman-Brown."
                )
            if "retest" in rows and pd.notna(rows["retest"]["mean"]):
                sentence += (
                    f" Between {visits}, its raw scores correlate at {labels.estimate(rows['retest'])}"
                )
                if "retest_model" in rows:
                    sentence += f", and the model's estimate is {labels.estimate(rows['retest_model'])}"
                sentence += "."
            sentences.append(sentence)
        return sentences

    def _forest(self, data: DataSet, long: pd.DataFrame) -> Figure:
        order = {term: place for place, term in enumerate(self._main_terms(data))}
        rows = long[
            ~long["term"].isin(["intercept", data.task.split.predictor]) & (long["measure"] != "split_half")
        ]
        rows = rows.sort_values("term", key=lambda terms: terms.map(order), kind="stable")
        rows = rows.assign(
            row=rows["measure"].map(MEASURES),
            group=[self._label(data, term) for term in rows["term"]],
            column=rows["condition"].map(labels.condition),
        )
        column = "column" if rows["condition"].nunique() > 1 else None
        caption = "Correlations across participants, with 95% intervals."
        if "retest_model" in set(rows["measure"]):
            caption += (
                " The model's estimate allows for the noise in a limited number of trials, so it is usually "
                "the higher. It says how stable people are, and the raw one how well one visit ranks them."
            )
        if (rows["lower"] == 0).any():
            caption += " Where the halves correlate below zero, the Spearman-Brown value is 0."
        return Figure(
            "reliability",
            "Reliability of participants' scores",
            lambda: charts.intervals.forest(rows, "row", "Correlation", "group", column),
            caption,
            _wide(long),
        )

    def _scatter(self, data: DataSet, names: list[str]) -> Figure | None:
        """The main score at both visits, or else in both halves."""
        pooled, main = raw_scores.pooled_name(data), data.task.planning_term
        if names:
            (x, y), titles = self._at_each_visit(data, pooled), [f"Visit {name}" for name in names]
        else:
            (x, y), titles = self._halves(data, pooled), HALVES[self.split]
        points = pd.DataFrame({"x": x[main], "y": y[main]}).dropna().reset_index()
        if points.empty:
            return None
        return Figure(
            "reliability-scores",
            f"Raw {labels.term(main, capital=False)} scores "
            f"{'at the two visits' if names else 'in the two halves'}",
            lambda: charts.people.scatter(points, *titles, widest=380),
            "Each point is a participant.",
            points.set_axis(["participant", *titles], axis=1),
        )

    def _within_visits(self, data: DataSet, names: list[str]) -> Table:
        tables = []
        for visit, name in zip(self._visits(data), names, strict=True):
            own = _split_half(*self._halves(data, raw_scores.pooled_name(data), visit))
            tables.append(_wide(own.assign(condition=name)).rename(columns={"condition": "visit"}))
        rows = pd.concat(tables, ignore_index=True)
        return Table("split-half-by-visit", "Split-half reliability within each visit", rows, folded=True)

    def _methods(self, long: pd.DataFrame, data: DataSet, fits: Fits) -> list[str]:
        sentences = [raw_scores.method(data)]
        if SLOWING in set(long["term"]):
            sentences.append(raw_scores.SLOWING_METHOD)
        sentences.append(
            "Split-half reliability is Pearson's correlation between the raw scores of "
            f"{SPLITS[self.split]}, with Fisher's 95% interval. The Spearman-Brown correction for the "
            "halved length, 2r / (1 + r), was applied to it and to the interval's ends, with a negative r "
            "taken as 0."
        )
        if "retest" in set(long["measure"]):
            sentences.append("Retest reliability is the same correlation between two visits' raw scores.")
        pooled = [
            request
            for condition, request in self._asked(data)
            if condition == raw_scores.pooled_name(data) and request in fits
        ]
        if pooled:
            sentences.append(
                "For the model's estimate, those who had both visits were fitted with the visits as two "
                "conditions. Each person has an effect that both visits share, with SD σ, and a deviation "
                "at each visit, with SD τ. The correlation between the visits is then σ² / (σ² + τ²), "
                "worked out for each posterior draw. It can't be negative."
            )
        for request in pooled:
            sentences += fits[request].description
        return sentences

    def section(self, data: DataSet, fits: Fits) -> Section:
        self.check(data)
        long = self._long(data, fits)
        pooled = long[long["condition"] == raw_scores.pooled_name(data)]
        repeated = "retest" in set(pooled["measure"])
        names = [retest.visit_names(data)[number] for number in self.between] if repeated else []
        parts: list[Figure | Table] = [self._forest(data, long)]
        if scatter := self._scatter(data, names):
            parts.append(scatter)
        if repeated:
            parts.append(self._within_visits(data, names))

        counted = pooled[pooled["term"] == data.task.planning_term].set_index("measure")["participants"]
        everyone = labels.count(len(data.participants), "participant")
        notes = [f"Of {everyone}, {counted['split_half']:,} had pairs in every cell of both halves."]
        if repeated:
            notes.append(f"Those with raw scores at both visits: {counted['retest']:,}.")
            notes.append("The split-half uses all visits together. That of a single visit is usually lower.")
        if SLOWING in set(long["term"]):
            notes += overlong(data)
        findings = self._findings(data, pooled, f"visits {labels.joined(names)}")
        if not repeated:
            findings.append(
                "Retest reliability needs a second visit of the same people, which these data lack."
            )
        cautions = [*raw_scores.cautions(data), *([ODD_EVEN] if self.split == "odd-even" else [])]
        methods = self._methods(long, data, fits)
        return Section(self.label(), findings, parts, notes, methods, printed=_wide(long), cautions=cautions)
