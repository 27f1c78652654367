"""Any result twice: with the exclusions, and without them."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from mfwm import labels, tables
from mfwm.analysis import registry
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.wording import FIRM, verdict
from mfwm.errors import InputError
from mfwm.models.quantity import ENDS
from mfwm.models.request import FAILED, AnyModel, Request
from mfwm.trials import exclusions
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import Exclusions

WITH, WITHOUT = "with", "without"
HEADINGS = {WITH: "With the exclusions", WITHOUT: "Without the exclusions"}
OWN_SCALES = "Any number is z-scored, or cut at its median, within each of the two samples."
MOST_BESIDE_A_TABLE = 3  # findings of each version, where one table has all estimates of both
NAMING = ["subset", "condition", "model", "lag", "term", "parameter", "effect", "within"]  # a table's rows


@lru_cache(maxsize=4)
def _unexcluded(data: DataSet, by_hand_too: bool) -> DataSet:
    staying_out = Exclusions(by_hand=() if by_hand_too else Exclusions.of(data).by_hand)
    return exclusions.apply(data.before_exclusions or data, staying_out)


def _side_by_side(both: pd.DataFrame) -> tuple[list[str], list[Table]]:
    """From the two printed tables, if those are estimates with intervals."""
    keys = [name for name in NAMING if name in both]
    if not keys or not set(ENDS) <= set(both) or both.duplicated([*keys, "exclusions"]).any():
        return [], []
    both = both[both.duplicated(keys, keep=False)]  # a number's levels can differ between the two samples
    if both.empty:
        return [], []
    rows = both.assign(
        exclusions=both["exclusions"].map(HEADINGS), verdict=[verdict(row) for _, row in both.iterrows()]
    )
    rows["mark"] = np.where(rows.get("diagnostics", "") == FAILED, f" {FAILED}", "")
    is_sound = rows["verdict"].isin(FIRM) & (rows["mark"] == "")
    changes = rows["verdict"].where(is_sound).groupby([rows[name] for name in keys]).transform("nunique") > 1
    rows.loc[changes, "mark"] += " ◄"
    table = tables.manuscript(rows, [name for name in keys if rows[name].nunique() > 1] or keys, "exclusions")
    table.attrs["rule"] = both["model"].iloc[0] if "model" in both else ""
    count, looked_at = int(changes.sum()) // 2, labels.count(len(table), "interval")
    finding = f"None of {looked_at} clearly changes its side of zero without the exclusions."
    if count:
        finding = (
            f"Of {looked_at}, {count} would lead to another conclusion without the exclusions. The "
            f"table marks {'it' if count == 1 else 'them'}."
        )
    note = (
        "Means with 95% intervals. ◄ marks an interval that excludes zero in only one of the two, or on "
        "opposite sides."
    )
    return [finding], [
        Table("with-and-without", "The estimates, with and without the exclusions", table, note)
    ]


class WithAndWithout(Analysis):
    topic = "With and without the exclusions"

    kind: Literal["with-and-without"] = "with-and-without"
    of: dict[str, Any]  # the settings of the analysis that is shown twice
    by_hand_too: bool = True  # whether those who were excluded by hand come back as well

    @classmethod
    def around(cls, analysis: Analysis, by_hand_too: bool = True) -> Self:
        if isinstance(analysis, Compare):  # other data sets' panels would only be shown twice
            own_baseline = analysis.baseline if analysis.baseline and not analysis.baseline.data_set else None
            analysis = analysis.but(
                beside=(), others={}, baseline=own_baseline, conditions=analysis.conditions or None
            )
        return cls(of=analysis.model_dump(mode="json"), by_hand_too=by_hand_too)

    @cached_property
    def analysis(self) -> Analysis:
        return registry.parse(self.of)

    @property
    def identity(self) -> Hashable:
        return self.kind, self.analysis.identity, self.by_hand_too

    def choices(self) -> list[str]:
        apart = "" if self.by_hand_too else ", other than those by hand"
        return [*self.analysis.choices(), f"with and without the exclusions{apart}"]

    def label(self) -> str:
        return f"{self.analysis.label()} ({self.choices()[-1]})"

    def own_covariates(self) -> list[str]:
        return self.analysis.own_covariates()

    def settings(self, data: DataSet) -> dict[str, object]:
        return self.analysis.settings(data)

    def versions(self, data: DataSet) -> dict[str, DataSet]:
        return {WITH: data, WITHOUT: _unexcluded(data, self.by_hand_too)}

    def check(self, data: DataSet) -> None:
        if self.versions(data)[WITHOUT].digest == data.digest:
            raise InputError("There is no exclusion to lift, so both results would be the same.")
        for version in self.versions(data).values():
            self.analysis.check(version)

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [
            request
            for version in self.versions(data).values()
            for request in self.analysis.requests(version, fits)
        ]

    def main_models(self, data: DataSet) -> list[AnyModel]:
        return self.analysis.main_models(data)

    def section(self, data: DataSet, fits: Fits) -> Section:
        versions = self.versions(data)
        sections = {name: self.analysis.section(version, fits) for name, version in versions.items()}
        parts: list[Figure | Table] = [
            replace(part, name=f"{part.name}-{name}", title=f"{part.title}, {HEADINGS[name].lower()}")
            for name, section in sections.items()
            for part in section.parts
        ]
        printed, changed, (first, second) = None, list[str](), sections.values()
        if first.printed is not None and second.printed is not None:
            printed = pd.concat(
                [first.printed.assign(exclusions=WITH), second.printed.assign(exclusions=WITHOUT)],
                ignore_index=True,
            )
            changed, beside = _side_by_side(printed)
            parts = [*beside, *parts]
        findings = [
            f"{HEADINGS[name]} (n = {len(versions[name].participants):,}). {sentence}"
            for name, section in sections.items()
            for sentence in section.findings[: MOST_BESIDE_A_TABLE if changed else None]
        ]
        notes = [
            *Exclusions.of(data).describe(),
            *([OWN_SCALES] if any(model.covariates for model in self.main_models(data)) else []),
            *first.notes,
            *(f"{HEADINGS[WITHOUT]}: {note}" for note in second.notes if note not in first.notes),
        ]
        return Section(
            self.label(),
            [*changed, *findings],
            parts,
            notes,
            first.methods,
            first.equations,
            printed,
            first.cautions,
        )
