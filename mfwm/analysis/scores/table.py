"""One table with a row for each participant, condition and visit, and any of its columns against another."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, Self

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.analysis.scores import fitted_scores, raw_scores, score_plots
from mfwm.analysis.scores.score_plots import MOST_GROUPS
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table, subset_choice
from mfwm.arrays import Bools
from mfwm.errors import listed
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import overlong
from mfwm.models.request import FAILED, Fit, Request
from mfwm.rules import rule_labels
from mfwm.tasks.form import TaskForm
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import Exclusions
from mfwm.trials.order import visit_order
from mfwm.trials.pairs import pairs
from mfwm.trials.quality import MEASURES, quality
from mfwm.trials.table import SEQUENCE, VISIT

COVARIATE = "covariate:"  # before its name in a plot's settings, since a score can have the same name
SPSS_WORDS = ["all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"]
R_WORDS = ["if", "else", "repeat", "while", "function", "for", "next", "break", "in"]
R_CONSTANTS = ["true", "false", "null", "inf", "nan", "na"]
WORDS = {
    "raw_intercept": "Mean stay proportion",
    "rt2_common": "Response time after a common transition (s)",
    "rt2_rare": "Response time after a rare transition (s)",
    "slowing": "Slowing after a rare transition (s)",
    **MEASURES,
}


def plain_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Headings that R and SPSS keep as they are: "Age (years)" becomes Age_years. SPSS ignores case."""
    used, plain = {*(name.lower() for name in taken), *SPSS_WORDS, *R_WORDS, *R_CONSTANTS}, []
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")
        if not stem[:1].isalpha():
            stem = f"covariate_{stem}".strip("_")
        candidate, number = stem[:60], 1
        while candidate.lower() in used:
            number += 1
            candidate = f"{stem[:60]}_{number}"
        used.add(candidate.lower())
        plain.append(candidate)
    return plain


def _with_intervals(
    scores: pd.DataFrame, lower: pd.DataFrame, upper: pd.DataFrame, prefix: str
) -> pd.DataFrame:
    columns = {}
    for name in scores.columns:
        columns[f"{prefix}{name}"] = scores[name]
        columns[f"{prefix}{name}_lower"] = lower[name]
        columns[f"{prefix}{name}_upper"] = upper[name]
    return pd.DataFrame(columns)


def _quality(data: DataSet) -> pd.DataFrame:
    return quality(data, SEQUENCE, Exclusions.of(data).fast_seconds).dropna(axis=1, how="all")


def _raw(data: DataSet, regression: Regression) -> list[pd.DataFrame]:
    found = pairs(data, regression.subset, regression.missed)
    counted, task = (data, regression.subset, found, SEQUENCE), data.task
    stays, totals = raw_scores.cell_counts(*counted)
    cells = task.cells(regression.subset).sort_values("reward", ascending=False, kind="stable")
    names = "stay_" + cells["reward"].map({1: "rewarded_", 0: "unrewarded_"}) + cells[task.split.column]
    return [
        totals.sum(axis=1).to_frame("pairs"),
        (stays / totals)[cells.index].set_axis(list(names), axis=1),
        _with_intervals(raw_scores.raw_scores(*counted), *raw_scores.raw_intervals(*counted), prefix="raw_"),
    ]


@lru_cache(maxsize=8)
def _fitted(fit: Fit, data: DataSet) -> pd.DataFrame:
    long = fitted_scores.scores(fit, data)
    order, prefix = list(long["quantity"].unique()), "" if fit.model.rule_name else "fitted_"
    score, lower, upper = (
        long.pivot(index=SEQUENCE, columns="quantity", values=name)[order]
        for name in ("score", "lower", "upper")
    )
    return _with_intervals(score, lower, upper, prefix)


def _failed(fit: Fit, data: DataSet) -> Bools:
    """For each row of the table, whether the fit or that row's own estimates failed their diagnostics."""
    long = fitted_scores.scores(fit, data)
    failed = pd.MultiIndex.from_frame(long.loc[long["diagnostics"] == FAILED, SEQUENCE])
    return pd.MultiIndex.from_frame(fitted_scores.units(data)).isin(failed)


@lru_cache(maxsize=8)
def scores_table(
    data: DataSet, regression: Regression, fits: tuple[Fit, ...]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The scores, and the covariates' headings in it by their own names."""
    parts = [_quality(data), *_raw(data, regression), *(_fitted(fit, data) for fit in fits)]
    if len(trials := raw_scores.timed(data)):
        parts.append(raw_scores.response_times(trials, SEQUENCE))
    table = fitted_scores.units(data)
    for part in parts:
        table = table.merge(part.reset_index().astype(dict.fromkeys(SEQUENCE, str)), "left", SEQUENCE)
    table["pairs"] = table["pairs"].fillna(0).astype(int)
    if fits:
        table["diagnostics"] = np.where(
            np.any([_failed(fit, data) for fit in fits], axis=0), FAILED, "passed"
        )
    if data.simulated:
        table["simulated"] = 1
    own = list(data.covariates.columns)
    headings = dict(zip(own, plain_names(own, table.columns), strict=True))
    covariates = data.covariates.rename(columns=headings)
    for name, column in covariates.select_dtypes("number").items():
        if (column.dropna() % 1 == 0).all() and column.abs().max() < 2**53:
            covariates[name] = column.astype("Int64")  # a CSV file would round a long one
    return table.join(covariates, on=VISIT), headings


def _unsettled(fit: Fit, data: DataSet) -> list[str]:
    """One person's learning parameters can mix badly while the group's are sound."""
    if not fit.passed:
        return []
    people = fit.table("participants")
    positions = people.loc[people["diagnostics"] == FAILED, "participant"].unique()
    who = listed(data.participants[position] for position in positions)
    return (
        [f"The learning parameters of {who} failed their own diagnostics, so they are rough."] if who else []
    )


class Scores(Analysis):
    topic = "Participants' scores"

    kind: Literal["scores"] = "scores"
    regression: Regression = Regression()
    fitted: bool = True  # whether the regression is fitted, or the raw scores stand alone
    learning: str | None = None  # the learning model whose parameters are added
    # The figure's columns, as `columns` names them.
    x: str = "raw_reward"
    y: str = "raw_reward_x_transition"
    colour: str | None = None

    @classmethod
    def usual(cls, regression: Regression, task: TaskForm) -> Self:
        return cls(regression=regression, y=f"raw_{task.main_terms()[-1]}")

    def column_label(self, name: str) -> str:
        if name.startswith(COVARIATE):
            return name.removeprefix(COVARIATE)
        for ending in ("lower", "upper"):
            if name.endswith(f"_{ending}"):
                return f"{self.column_label(name.removesuffix(f'_{ending}'))}, 95% {ending} end"
        kind, _, term = name.partition("_")
        if kind == "stay" and "rewarded_" in term:
            return f"Stay proportion, {term.replace('_', ' and ')}"
        if kind in ("raw", "fitted") and name not in WORDS:
            return f"{labels.term(term)} ({kind})"
        return WORDS.get(name) or rule_labels.parameter(name, self.learning or "")

    def choices(self) -> list[str]:
        said = []
        if (self.x, self.y) != (Scores().x, Scores().y):
            plotted = f"{self.column_label(self.y)} against {self.column_label(self.x)}"
            said.append(plotted if self.x and self.y else "no plot")
        if self.colour:
            said.append(f"split by {self.column_label(self.colour)}")
        if self.learning:
            said.append(f"with {rule_labels.model(self.learning)}")
        if not self.fitted:
            said.append("no regression")
        return [
            *said,
            *subset_choice(self.regression.subset),
            *self.regression.but(covariates=Covariates()).choices(),
        ]

    def own_covariates(self) -> list[str]:
        names = (self.x, self.y, self.colour or "")
        return [name.removeprefix(COVARIATE) for name in names if name.startswith(COVARIATE)]

    def flat_settings(self) -> dict[str, object]:
        chosen = {"subset": self.regression.subset, "missed_rule": self.regression.missed}
        return {**chosen, "learning_model": self.learning} if self.learning else dict(chosen)

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        models: list[Regression | Learning] = [self.regression] if self.fitted else []
        if self.learning:
            models.append(Learning(name=self.learning, seed=self.regression.seed))
        return [Request(data, fitted_scores.for_scores(model, data)) for model in models]

    def _finished(self, data: DataSet, fits: Fits) -> tuple[Fit, ...]:
        return tuple(fits[request] for request in self.requests(data, fits) if request in fits)

    def columns(self, data: DataSet, fits: Fits) -> pd.DataFrame:
        """Those that can be drawn, with the covariates named as in "covariate:age"."""
        table, headings = scores_table(data, self.regression, self._finished(data, fits))
        orders = {
            "condition": pd.CategoricalDtype(data.conditions),
            "visit": pd.CategoricalDtype(visit_order(data)),
        }
        table = table.astype({**dict.fromkeys(table.select_dtypes("number").columns, float), **orders})
        table = table.rename(columns={heading: COVARIATE + name for name, heading in headings.items()})
        counts = table.nunique().to_dict()
        drawn = [
            name
            for name, column in table.items()
            if counts[name] > 1 and (pd.api.types.is_numeric_dtype(column) or counts[name] <= MOST_GROUPS)
        ]
        return table[list(dict.fromkeys(["participant", *drawn]))]

    def _plot(self, table: pd.DataFrame, shrunken: set[str]) -> tuple[list[str], list[Figure | Table]]:
        x, y = self.x, self.y
        if x not in table or y not in table:
            return [], []
        numbers = table.select_dtypes("number").columns
        if x in numbers and y not in numbers:
            x, y = y, x
        x_title, y_title = self.column_label(x), self.column_label(y)
        if y not in numbers:
            counts = table.groupby([table[x].rename("row"), table[y].rename("column")])[
                "participant"
            ].nunique()
            crossed = counts.unstack(fill_value=0).rename_axis(index=f"{x_title} (rows)", columns=None)
            return [], [
                Table("scores-counted", f"Participants by {x_title} and {y_title}", crossed.reset_index())
            ]
        series = table.drop(columns=numbers).get(self.colour, "")
        rows = pd.DataFrame(
            {"participant": table["participant"], "x": table[x], "y": table[y], "series": series}
        )
        if rows.dropna().empty:
            return [f"Nobody has both {x_title} and {y_title}."], []
        if x in numbers:
            # A covariate is unknown to the fit. Another score is not, and the fit draws the two together.
            judged = not {x, y} & shrunken or any(name.startswith(COVARIATE) for name in (x, y))
            findings, figure = score_plots.against_number(rows.dropna(), x_title, y_title, judged)
        else:
            findings, figure = score_plots.by_group(rows.dropna(), x_title, y_title, judged=y not in shrunken)
        return findings, [figure]

    def section(self, data: DataSet, fits: Fits) -> Section:
        finished = self._finished(data, fits)
        table, headings = scores_table(data, self.regression, finished)
        shrunken = {name for fit in finished for name in _fitted(fit, data).columns}
        findings, parts = self._plot(self.columns(data, fits), shrunken)
        table = table.copy(deep=False)
        table.attrs = {"rule": self.learning or "", "own_headings": list(headings.values())}
        note = (
            "There is a row for each participant, condition and visit. R and SPSS read the CSV file as it is."
        )
        parts.append(Table("scores", "Every participant's scores", table, note))

        notes = []
        if renamed := [f"{name} is {heading}" for name, heading in headings.items() if name != heading]:
            notes.append(f"For R and SPSS, some covariates have plainer headings: {'; '.join(renamed)}.")
        if empty := int(table["raw_intercept"].isna().sum()):
            notes.append(f"Raw scores are empty in {labels.count(empty, 'row')}, where a cell has no pairs.")
        notes += [note for fit in finished for note in _unsettled(fit, data)]
        methods = [
            raw_scores.method(data),
            "A raw score's 95% interval is the normal one for independent proportions, with half a stay and "
            "half a switch added to each cell.",
        ]
        if "slowing" in table:
            methods.append(raw_scores.SLOWING_METHOD)
            notes += overlong(data)
        if finished:
            methods.append(fitted_scores.METHOD)
            methods.append(
                "Coefficients are posterior means, and learning parameters are posterior medians, each with "
                "its central 95% interval."
            )
        for fit in finished:
            methods += fit.description
        equations = [equation for fit in finished for equation in fit.equations]
        return Section(
            self.label(), findings, parts, notes, methods, equations, table, raw_scores.cautions(data)
        )
