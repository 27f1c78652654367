"""How well participants' scores agree with themselves: between halves of the trials, and between visits."""

from collections.abc import Callable
from typing import Literal

import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import raw_scores, retest
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table, subset_choice
from mfwm.errors import InputError, listed
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import AnyModel, Request
from mfwm.models.response_times import ResponseTimes, overlong
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import pairs
from mfwm.trials.table import SEQUENCE

MAIN = "reward_x_transition"
SLOWING = "slowing"
ENDS = ["mean", "lower", "upper"]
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


def _visit(number: int, data: DataSet) -> Rows:
    return lambda rows: retest.at_visit(rows, number, data)


def _scores(found: pd.DataFrame, trials: pd.DataFrame, part: Rows) -> pd.DataFrame:
    """Each participant's raw scores from part of their pairs, and slowing from that part of their trials."""
    scores = raw_scores.raw_scores(part(found), ["participant"])
    if len(trials):
        slowing = raw_scores.response_times(part(trials), ["participant"])[SLOWING]
        scores = scores.join(slowing, how="outer")
    return scores


def _agreement(first: pd.DataFrame, second: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = [{"term": term, **raw_scores.correlation(first[term], second[term])} for term in first.columns]
    return pd.DataFrame(rows).assign(measure=measure)


def _split_half(found: pd.DataFrame, trials: pd.DataFrame, split: Split) -> pd.DataFrame:
    first, second = (_scores(found, trials, _half(which, split)) for which in (0, 1))
    halves = _agreement(first, second, "split_half")
    whole, agreement = halves.assign(measure="spearman_brown"), halves[ENDS].clip(lower=0)
    whole[ENDS] = 2 * agreement / (1 + agreement)  # below 0, the formula would run off to minus infinity
    return pd.concat([halves, whole])


def _label(term: str, rule: str | None = None) -> str:
    if term == SLOWING:
        return "Slowing after rare transitions"
    return labels.term(term) if term in raw_scores.TERMS else labels.parameter(term, rule or "")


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
            f"with {labels.model(self.learning or '')}": self.learning,
            "no regression": not self.fitted,
        }
        model = self.regression.but(covariates=Covariates(), varying="all")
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
                f"A learning model's reliability needs {raw_scores.FEWEST} or more people with two visits."
            )

    def _models(self, data: DataSet) -> list[AnyModel]:
        models: list[AnyModel] = []
        if self.fitted:
            models.append(self.regression.but(covariates=Covariates(), varying="all"))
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

    def _rows(self, data: DataSet, condition: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        found = pairs(data, self.regression.subset, self.regression.missed)
        trials = raw_scores.timed(data)
        return raw_scores.of_condition(found, condition, data), raw_scores.of_condition(
            trials, condition, data
        )

    def _at_each_visit(self, data: DataSet, condition: str) -> list[pd.DataFrame]:
        return [_scores(*self._rows(data, condition), _visit(number, data)) for number in self.between]

    def _long(self, data: DataSet, fits: Fits) -> pd.DataFrame:
        """condition, term, measure, mean, lower, upper, participants."""
        parts = []
        for condition in raw_scores.pooled_and_each(data):
            parts.append(_split_half(*self._rows(data, condition), self.split).assign(condition=condition))
            if len(retest.visit_names(data)) > 1:
                first, second = self._at_each_visit(data, condition)
                if len(first.index.intersection(second.index)):
                    parts.append(_agreement(first, second, "retest").assign(condition=condition))
        for condition, request in self._asked(data):
            if request in fits:
                rows = retest.correlations(fits[request])
                if isinstance(request.model, ResponseTimes):
                    rows = rows[rows["term"] == "transition"].assign(term=SLOWING)
                elif isinstance(request.model, Regression):
                    rows = rows[rows["term"].isin(raw_scores.TERMS)]
                people = len(request.data.participants)
                parts.append(rows.assign(condition=condition, measure="retest_model", participants=people))
        return pd.concat(parts, ignore_index=True)

    def _findings(self, pooled: pd.DataFrame, visits: str) -> list[str]:
        sentences = []
        for term in (MAIN, "reward", SLOWING):
            rows = dict(pooled[pooled["term"] == term].set_index("measure").iterrows())
            if not rows:
                continue
            half = rows["split_half"]
            if pd.isna(half["mean"]):
                sentence = f"{_label(term)}: the split-half reliability can't be estimated from these trials."
            else:
                sentence = (
                    f"{_label(term)} has a split-half correlation of {labels.estimate(half)}, or "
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

    def _forest(self, long: pd.DataFrame) -> Figure:
        order = {term: place for place, term in enumerate([MAIN, "reward", SLOWING])}
        rows = long[~long["term"].isin(["intercept", "transition"]) & (long["measure"] != "split_half")]
        rows = rows.sort_values("term", key=lambda terms: terms.map(order), kind="stable")
        rows = rows.assign(
            row=rows["measure"].map(MEASURES),
            group=[_label(term, self.learning) for term in rows["term"]],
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
        pooled = raw_scores.pooled_name(data)
        if names:
            (x, y), titles = self._at_each_visit(data, pooled), [f"Visit {name}" for name in names]
        else:
            x, y = (_scores(*self._rows(data, pooled), _half(which, self.split)) for which in (0, 1))
            titles = HALVES[self.split]
        points = pd.DataFrame({"x": x[MAIN], "y": y[MAIN]}).dropna().reset_index()
        if points.empty:
            return None
        return Figure(
            "reliability-scores",
            f"Raw reward × transition scores {'at the two visits' if names else 'in the two halves'}",
            lambda: charts.people.scatter(points, *titles, widest=380),
            "Each point is a participant.",
            points.set_axis(["participant", *titles], axis=1),
        )

    def _within_visits(self, data: DataSet, names: list[str]) -> Table:
        found, trials = self._rows(data, raw_scores.pooled_name(data))
        tables = []
        for number, name in zip(self.between, names, strict=True):
            at_visit = _visit(number, data)
            own = _split_half(at_visit(found), at_visit(trials), self.split)
            tables.append(_wide(own.assign(condition=name)).rename(columns={"condition": "visit"}))
        rows = pd.concat(tables, ignore_index=True)
        return Table("split-half-by-visit", "Split-half reliability within each visit", rows, folded=True)

    def _methods(self, long: pd.DataFrame, data: DataSet, fits: Fits) -> list[str]:
        sentences = [raw_scores.METHOD]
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
        parts: list[Figure | Table] = [self._forest(long)]
        if scatter := self._scatter(data, names):
            parts.append(scatter)
        if repeated:
            parts.append(self._within_visits(data, names))

        counted = pooled[pooled["term"] == MAIN].set_index("measure")["participants"]
        everyone = labels.count(len(data.participants), "participant")
        notes = [f"Of {everyone}, {counted['split_half']:,} had pairs in every cell of both halves."]
        if repeated:
            notes.append(f"Those with raw scores at both visits: {counted['retest']:,}.")
            notes.append("The split-half uses all visits together. That of a single visit is usually lower.")
        if SLOWING in set(long["term"]):
            notes += overlong(data)
        findings = self._findings(pooled, f"visits {labels.joined(names)}")
        if not repeated:
            findings.append(
                "Retest reliability needs a second visit of the same people, which these data lack."
            )
        cautions = [raw_scores.NO_CONTROLS, *([ODD_EVEN] if self.split == "odd-even" else [])]
        methods = self._methods(long, data, fits)
        return Section(self.label(), findings, parts, notes, methods, printed=_wide(long), cautions=cautions)
