"""Conditions of any data sets side by side: their stay probabilities and coefficients, as tidy tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from mfwm import labels
from mfwm.analysis.grouping import Group
from mfwm.analysis.section import Fits
from mfwm.analysis.stays.observed import by_amount, observed
from mfwm.errors import InputError
from mfwm.models.covariates import available
from mfwm.models.design import Design
from mfwm.models.model import interval
from mfwm.models.posterior import Estimated, Posterior, simple_effects
from mfwm.models.quantity import ENDS
from mfwm.models.regression import Regression
from mfwm.models.request import FAILED, Fit, Request
from mfwm.tasks.form import ALL, TaskForm
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import moderators
from mfwm.trials.pairs import MissedRule
from mfwm.trials.table import NO_CONDITION

ESTIMATE = ["mean", "sd", "lower", "upper"]


@dataclass(frozen=True, eq=False)
class Panel:
    data: DataSet
    condition: str
    label: str
    group: Group | None = None  # if it shows only a part of its condition

    @property
    def kind(self) -> str:
        return "agents" if self.data.simulated else "people"


def panels_of(chosen: Sequence[tuple[DataSet, str]]) -> list[Panel]:
    """Labelled by condition, with the data set's name where that is needed to tell them apart."""
    repeated = Counter(condition for _, condition in chosen)
    panels: list[Panel] = []
    for data, condition in chosen:
        if condition == NO_CONDITION and len(chosen) == 1:
            label = labels.condition(condition)
        elif data.conditions == [NO_CONDITION] or (data.simulated and len(data.conditions) == 1):
            label = data.name
        elif repeated[condition] > 1:
            label = f"{condition}, {data.name}"
        else:
            label = condition
        if any(panel.label.removesuffix(" (simulated)") == label for panel in panels):
            label = f"{label}, panel {len(panels) + 1}"
        panels.append(Panel(data, condition, f"{label} (simulated)" if data.simulated else label))
    return panels


def split(panel: Panel, groups: Sequence[Group]) -> list[Panel]:
    """A panel for each group, or the panel itself if there are none."""
    start = f"{panel.condition}, " if len(panel.data.conditions) > 1 else ""
    end = " (simulated)" if panel.data.simulated else ""
    return [replace(panel, label=start + group.label + end, group=group) for group in groups] or [panel]


def shared_model(model: Regression, datas: Sequence[DataSet]) -> tuple[Regression, list[str]]:
    """One model that all of the data sets can take, and what had to change for that.

    A coefficient's meaning depends on what else is in the model, so only one model's can be compared.
    """
    changes = []
    if unlike := [data.label for data in datas if data.task.split != datas[0].task.split]:
        raise InputError(
            f"Only one of {datas[0].label} and {unlike[0]} has rare transitions, so their regressions have "
            "different terms, and can't share panels. Take one of them away."
        )
    if len({tuple(moderators(data, model.moderators).codings) for data in datas}) > 1:
        raise InputError(
            f"{labels.joined(model.moderators)} must have the same values in all panels' data sets."
        )
    lacking = [data.label for data in datas if not data.knows_best_state]
    if model.controls and datas[0].task.has_transitions and 0 < len(lacking) < len(datas):
        model = model.but(controls=False)
        changes.append(
            f"The reward probabilities are unknown in {labels.joined(lacking)}. So that the panels share one "
            "model, the control predictors are left out of all of them."
        )
    for name in model.covariates.columns if len(datas) > 1 else ():
        if lacking := [data.label for data in datas if name not in available(data)]:
            raise InputError(
                f"All panels share one model, and {name} is not known in {labels.joined(lacking)}. Take away "
                "those panels, or the covariate."
            )
    if model.covariates:
        model = model.but(covariates=model.covariates.on_one_scale(datas))
    return model, changes


def _stack(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    parts = [part for part in parts if len(part)]
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)


@dataclass(frozen=True, eq=False)
class Comparison:
    """One subset of trial pairs. The model must be one that the panels share."""

    panels: Sequence[Panel]
    model: Regression
    fits: Fits

    @property
    def task(self) -> TaskForm:
        """The one with the most subsets. All of the panels' tasks have the same terms."""
        return max((panel.data.task for panel in self.panels), key=lambda task: len(task.subsets))

    @property
    def cell_columns(self) -> list[str]:
        return list(self.task.cells(ALL).columns)

    def subset_of(self, panel: Panel) -> str:
        """A task without the letter subsets shows all of its pairs, so that no panel is ever missing."""
        return self.model.subset if self.model.subset in panel.data.task.subsets else ALL

    def model_of(self, panel: Panel) -> Regression:
        model = self.model.but(subset=self.subset_of(panel))
        return panel.group.by.added_to(model, panel.data) if panel.group else model

    def request(self, panel: Panel) -> Request:
        """One fit serves all of a data set's conditions and groups."""
        return Request(panel.data, self.model_of(panel))

    def requests(self) -> list[Request]:
        return list(dict.fromkeys(self.request(panel) for panel in self.panels if self.pairs(panel)))

    def fit(self, panel: Panel) -> Fit | None:
        return self.fits.get(self.request(panel))

    def _counted(self, panel: Panel) -> tuple[DataSet, str, MissedRule, Design | None, Group | None]:
        """Only those who are in the model, so that the bars and the coefficients describe the same people."""
        model = self.model_of(panel)
        within = model.design(panel.data) if model.covariates else None
        return panel.data, model.subset, model.missed, within, panel.group

    def _observed(self, panel: Panel) -> tuple[pd.DataFrame, pd.DataFrame]:
        return observed(*self._counted(panel))

    def _own(self, table: pd.DataFrame, panel: Panel) -> pd.DataFrame:
        own = table["condition"] == panel.condition
        if "contrast" in table:
            own &= ~table["contrast"]
        return table[own].assign(panel=panel.label, kind=panel.kind, subset=self.subset_of(panel))

    @cached_property
    def _estimates(self) -> dict[Panel, Estimated]:
        """The coefficients of each panel that is fitted. A group's are its simple effects."""
        found = {}
        for panel in self.panels:
            if not (fit := self.fit(panel)):
                continue
            every = Posterior(fit, panel.data).summary
            rows = every.rows
            if panel.group:
                every = simple_effects(fit, panel.data, (panel.group.by.name,))
                rows = every.rows[every.rows["within"] == f"{panel.group.by.name}={panel.group.level}"]
            own = self._own(rows, panel)
            found[panel] = Estimated(own.reset_index(drop=True), every.draws[:, :, own.index])
        return found

    def _estimated_stays(self, panel: Panel, found: Estimated) -> pd.DataFrame:
        if not panel.group:
            return self._own(self.fits[self.request(panel)].table("stays"), panel)
        task, subset = panel.data.task, self.subset_of(panel)
        coding = task.coding(subset)
        draws = found.draws[:, :, pd.Index(found.rows["term"]).get_indexer(coding.columns)]
        stays = expit(draws.reshape(-1, coding.shape[1]) @ coding.to_numpy().T)
        marks = found.rows[["subset", "panel", "diagnostics"]].head(1)
        return task.cells(subset).assign(**interval(stays)).merge(marks, how="cross")

    def people(self, panel: Panel) -> int:
        """How many have pairs in it."""
        return self._own(self._observed(panel)[1], panel)["participant"].nunique()

    def pairs(self, panel: Panel) -> int:
        cells = self._observed(panel)[0]
        return int(cells["pairs"].to_numpy()[cells["condition"].to_numpy() == panel.condition].sum())

    @cached_property
    def stays(self) -> pd.DataFrame:
        """The mean of participants' observed proportions in each cell."""
        parts = [self._own(self._observed(panel)[0], panel) for panel in self.panels]
        return _stack(
            parts,
            [
                "subset",
                "panel",
                *self.cell_columns,
                "participants",
                "stays",
                "pairs",
                "mean",
                "lower",
                "upper",
            ],
        )

    @cached_property
    def amounts(self) -> pd.DataFrame:
        """The same by the previous reward's amount, for the panels whose rewards are graded."""
        parts = [
            self._own(by_amount(*self._counted(panel)), panel)
            for panel in self.panels
            if panel.data.task.graded
        ]
        return _stack(parts, ["subset", "panel", "amount", self.task.split.column, "participants", *ENDS])

    @cached_property
    def terms(self) -> pd.DataFrame:
        """As `Regression.term_table`."""
        return self.model.but(subset=self.subset_of(self.panels[0])).term_table(self.panels[0].data)

    @cached_property
    def participants(self) -> pd.DataFrame:
        parts = [self._own(self._observed(panel)[1], panel) for panel in self.panels]
        return _stack(parts, ["panel", *self.cell_columns, "mean"])

    @cached_property
    def estimated_stays(self) -> pd.DataFrame:
        return _stack(
            [self._estimated_stays(panel, found) for panel, found in self._estimates.items()],
            ["subset", "panel", *self.cell_columns, "mean", "lower", "upper", "diagnostics"],
        )

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """A term that the trials can't estimate has no numbers."""
        columns = ["subset", "panel", "kind", "term", *ESTIMATE, "p_positive", "rhat", "ess_bulk", "ess_tail"]
        table = _stack([found.rows for found in self._estimates.values()], [*columns, "diagnostics"])
        return table.assign(
            participants=table["panel"].map({each.label: self.people(each) for each in self.panels})
        )

    def differences(self, baseline: Panel) -> pd.DataFrame:
        """Each other panel less `baseline`. All must have the subset, so that a stay means one thing."""
        parts = [self.difference(panel, baseline) for panel in self.panels if panel is not baseline]
        return _stack(
            parts, ["subset", "panel", "kind", "term", *ESTIMATE, "p_positive", "ess_tail", "diagnostics"]
        )

    def difference(self, panel: Panel, baseline: Panel) -> pd.DataFrame:
        """Draw by draw within a fit, and by independent draws between fits."""
        ours, theirs = self._estimates.get(panel), self._estimates.get(baseline)
        if not (ours and theirs):
            return pd.DataFrame()
        both = ours.rows.reset_index(names="row").merge(
            theirs.rows.reset_index(names="row"), on="term", suffixes=("", "_base")
        )
        if both.empty:
            return both
        a = ours.draws[:, :, both["row"]].reshape(-1, len(both))
        b = theirs.draws[:, :, both["row_base"]].reshape(-1, len(both))
        if panel.data is not baseline.data:  # fits share a seed, so their draws are shuffled apart
            a = a[np.random.default_rng(0).permutation(max(len(a), len(b))) % len(a)]
            b = b[np.arange(len(a)) % len(b)]
        found = pd.DataFrame(interval(a - b)).assign(p_positive=(a > b).mean(axis=0))
        found.loc[both["mean"].isna() | both["mean_base"].isna()] = np.nan
        failed = (both[["diagnostics", "diagnostics_base"]] == FAILED).any(axis=None)
        table = found.assign(
            subset=self.model.subset,
            panel=f"{panel.label} − {baseline.label}",
            kind=panel.kind,
            term=both["term"],
            ess_tail=both[["ess_tail", "ess_tail_base"]].min(axis=1),
            diagnostics=FAILED if failed else "passed",
        )
        return table[table["sd"] != 0]  # groups share the effects of other covariates
