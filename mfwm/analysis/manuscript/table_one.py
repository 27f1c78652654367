"""A paper's Table 1: the participants' covariates, trials and scores, by group."""

from typing import Literal, Self

import pandas as pd

from mfwm import labels
from mfwm.analysis.grouping import Grouping, covariates_for_groups
from mfwm.analysis.scores import raw_scores
from mfwm.analysis.scores.table import scores_table
from mfwm.analysis.section import Analysis, Fits, Section, Table
from mfwm.errors import InputError, listed
from mfwm.models.regression import Regression
from mfwm.trials.coding import is_number
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MissedRule
from mfwm.trials.table import SEQUENCE, names

SHORTEST_CODE = 1000  # whole numbers of this size are ids, postcodes or dates more often than measures
EVERYONE = "Everyone"
NOTE = (
    "Numbers are the mean (SD) over participants, and categories are counts (%). Scores are raw, from "
    "no model."
)
REPEATED = (
    " Someone with several visits or conditions in a column counts once, with their mean, and under "
    "each level that they had."
)


def _decimals(values: pd.Series) -> int:
    """As many as the spread deserves."""
    size = values.std() if values.std() > 0 else values.abs().max()
    return 0 if size >= 50 or size == 0 else 1 if size >= 2 else 2 if size >= 0.1 else 3


def _mean_and_sd(values: pd.Series, decimals: int) -> str:
    if values.count() < 2:
        return labels.number(values.mean(), decimals) if values.count() else ""
    return f"{labels.number(values.mean(), decimals)} ({labels.number(values.std(), decimals)})"


def _count(some: int, among: int) -> str:
    return f"{some:,} ({some / among:.0%})"


def _of_a_number(
    label: str, column: str, groups: dict[str, pd.DataFrame], total: bool = False
) -> list[list[str]]:
    people = {
        name: rows.groupby("participant")[column].agg("sum" if total else "mean").astype(float)
        for name, rows in groups.items()
    }
    decimals = _decimals(people[EVERYONE])
    return [
        [label, *(_mean_and_sd(values, decimals) for values in people.values())],
        *_unknown(label, column, groups),
    ]


def _of_a_category(label: str, column: str, groups: dict[str, pd.DataFrame]) -> list[list[str]]:
    rows = [
        [
            f"{label}: {level}",
            *(
                _count(own.loc[own[column] == level, "participant"].nunique(), own["participant"].nunique())
                for own in groups.values()
            ),
        ]
        for level in names(groups[EVERYONE][column])
    ]
    return [*rows, *_unknown(label, column, groups)]


def _unknown(label: str, column: str, groups: dict[str, pd.DataFrame]) -> list[list[str]]:
    lacking = [own.groupby("participant")[column].count() == 0 for own in groups.values()]
    return (
        [[f"{label}: unknown", *(_count(each.sum(), len(each)) for each in lacking)]]
        if lacking[-1].any()
        else []
    )


def describable(data: DataSet) -> list[str]:
    return [name for name in covariates_for_groups(data) if name in data.covariates]


def _could_identify(column: pd.Series) -> bool:
    people = column.groupby(level="participant").first().dropna()
    if is_number(column):
        return bool((people % 1 == 0).all() and people.abs().median() >= SHORTEST_CODE)
    return people.nunique() > len(people) / 2


class TableOne(Analysis):
    topic = "Table 1"

    kind: Literal["table-one"] = "table-one"
    by: Grouping = Grouping()  # a covariate; without one, the columns are any conditions
    covariates: tuple[str, ...] = ()
    missed: MissedRule = "bridge"

    @classmethod
    def usual(cls, data: DataSet, missed: MissedRule) -> Self:
        """With the covariates that vary, unless they could be someone's initials, number or date."""
        names = [name for name in describable(data) if not _could_identify(data.covariates[name])]
        return cls(covariates=tuple(names), missed=missed)

    def choices(self) -> list[str]:
        described = [f"with {labels.joined(self.covariates)}"] if self.covariates else []
        return [*self.by.choices(), *described, *Regression(missed=self.missed).choices()]

    def own_covariates(self) -> list[str]:
        return [self.by.name, *self.covariates]

    def check(self, data: DataSet) -> None:
        known = covariates_for_groups(data)
        if self.by and self.by.name not in known:
            raise InputError(
                f"Table 1 can't be split by {self.by.name!r}. Choose from: {listed(known, 20) or 'none'}."
            )
        if unknown := [name for name in self.covariates if name not in data.covariates]:
            raise InputError(
                f"There is no covariate {unknown[0]!r}. This data set has: "
                f"{listed(data.covariates.columns, 20) or 'none'}."
            )

    def _groups(self, data: DataSet, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Each column's rows of the table of scores."""
        groups = {}
        for group in self.by.groups(data):
            members = data.completed.loc[group.holds(data), SEQUENCE].drop_duplicates().astype(str)
            groups[group.label] = scores.merge(members)
        if not self.by and len(data.conditions) > 1:
            groups = {f"Condition: {name}": scores[scores["condition"] == name] for name in data.conditions}
        return {**groups, EVERYONE: scores}

    def section(self, data: DataSet, fits: Fits) -> Section:
        scores, headings = scores_table(data, Regression(missed=self.missed), ())
        scaled = {"missed_share": 100, "rt2_common": 1000, "slowing": 1000}
        scores = scores.assign(
            **{name: scores[name] * factor for name, factor in scaled.items() if name in scores}
        )
        groups = self._groups(data, scores)
        rows = [["Participants", *(f"{own['participant'].nunique():,}" for own in groups.values())]]
        for name in self.covariates:
            describe = _of_a_number if is_number(data.covariates[name]) else _of_a_category
            if (
                name != self.by.name or describe is _of_a_number
            ):  # a category's levels head the columns already
                rows += describe(name, headings[name], groups)
        rows += _of_a_number("Completed trials", "completed_trials", groups, total=True)
        measures = {
            "missed_share": "Missed trials (%)",
            "reward_rate": "Reward rate",
            "performance": "Reward rate less chance",
            "raw_intercept": "Stay probability",
            **{f"raw_{term}": f"{labels.term(term)} score" for term in data.task.main_terms()},
            "rt2_common": "Second response time after common transitions (ms)",
            "slowing": "Slowing after rare transitions (ms)",
        }
        for column, label in measures.items():
            if column in scores and column not in headings.values():
                rows += _of_a_number(label, column, groups)
        table = pd.DataFrame(rows, columns=["Measure", *groups])
        table.attrs["own_headings"] = list(table.columns)
        note = NOTE + (REPEATED if scores["participant"].duplicated().any() else "")
        return Section(
            self.label(),
            parts=[Table("table-one", "The participants", table, note, pasted=True)],
            methods=[raw_scores.method(data)],
            printed=table,
        )
