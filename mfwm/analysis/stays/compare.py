"""The stay analysis as a section: for one data set's conditions, or for any panels side by side."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Literal

import pandas as pd
from pydantic import Field, InstanceOf

from mfwm import labels
from mfwm.analysis import each_subject
from mfwm.analysis.grouping import Grouping
from mfwm.analysis.section import Analysis, Fits, Section
from mfwm.analysis.stays import each_participant
from mfwm.analysis.stays.figures import Shown
from mfwm.analysis.stays.findings import findings
from mfwm.analysis.stays.panels import ESTIMATE, Comparison, Panel, panels_of, shared_model, split
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.models.request import AnyModel, Request
from mfwm.settings import Settings
from mfwm.store.datasets import Held
from mfwm.tasks.form import ALL, TaskForm
from mfwm.tasks.library.working_memory import LETTER_SUBSETS
from mfwm.trials.dataset import DataSet

PRINTED = [
    "subset",
    "condition",
    "term",
    *ESTIMATE,
    "rhat",
    "ess_bulk",
    "ess_tail",
    "p_positive",
    "diagnostics",
]


class PanelName(Settings):
    data_set: str = ""  # its id, or "" for the data set to which the comparison belongs
    condition: str
    level: str = ""  # of the group, where its own data set is split


class Compare(Analysis):
    """A data set's conditions, and any of other data sets beside them, under one model."""

    topic = "Stay probabilities and coefficients"

    kind: Literal["compare"] = "compare"
    regression: Regression = Regression()
    subsets: tuple[str, ...] = ()  # empty for every one that applies
    conditions: tuple[str, ...] | None = None  # of its own data set; None for all of them
    beside: tuple[PanelName, ...] = ()
    by: Grouping = Grouping()  # splits its own data set's panels
    baseline: PanelName | None = None  # the panel from which differences are taken; None for the first
    # The data sets that `beside` names, by id. They are no setting: whoever shows it looks them up.
    others: dict[str, InstanceOf[Held]] = Field(default={}, exclude=True)

    @property
    def identity(self) -> Hashable:
        return super().identity, tuple(
            (held.analysed.digest, held.stored.label) for held in self.others.values()
        )

    def _named(self, data_set: str, conditions: Sequence[str]) -> str:
        words = labels.joined(map(labels.condition, conditions))
        if not data_set:
            return words
        other = self.others[data_set].analysed
        return other.label if list(conditions) == other.conditions else f"{words} of {other.label}"

    def choices(self) -> list[str]:
        said = []
        if self.subsets:
            named = labels.joined(labels.subset(name).lower() for name in self.subsets)
            said.append("all four subsets" if list(self.subsets) == LETTER_SUBSETS else named)
        if self.conditions:
            said.append(f"only {self._named('', self.conditions)}")
        if self.beside:
            by_data_set = groupby(self.beside, lambda panel: panel.data_set)
            names = [self._named(key, [panel.condition for panel in own]) for key, own in by_data_set]
            said.append(f"{'only' if self.conditions == () else 'beside'} {labels.joined(names)}")
        if self.baseline:
            words = [self._named(self.baseline.data_set, [self.baseline.condition]), self.baseline.level]
            said.append(f"differences from {', '.join(filter(None, words))}")
        return [*said, *self.by.choices(), *self.regression.choices()]

    def own_covariates(self) -> list[str]:
        return [self.by.name]

    def whole_panels(self, data: DataSet) -> list[PanelName]:
        """Before any is split."""
        own = data.conditions if self.conditions is None else self.conditions
        return [*(PanelName(condition=name) for name in own), *self.beside]

    def named_panels(self, data: DataSet) -> dict[PanelName, Panel]:
        names = self.whole_panels(data)
        chosen = [
            (self.others[name.data_set].analysed if name.data_set else data, name.condition) for name in names
        ]
        if not chosen:
            raise InputError("Choose one or more panels: any conditions of any data sets.")
        for whose, condition in chosen:
            if condition not in whose.conditions:
                raise InputError(f"{whose.label} has nobody in the condition {condition}.")
        self.by.check(data, self.regression)
        groups = self.by.groups(data, self.regression.covariates)
        return {
            name.but(level=part.group.level) if part.group else name: part
            for name, panel in zip(names, panels_of(chosen), strict=True)
            for part in split(panel, [] if name.data_set else groups)
        }

    def panels(self, data: DataSet) -> list[Panel]:
        return list(self.named_panels(data).values())

    def data_sets(self, data: DataSet) -> list[DataSet]:
        return list(dict.fromkeys(panel.data for panel in self.panels(data)))

    def task(self, data: DataSet) -> TaskForm:
        return Comparison(self.panels(data), self.regression, {}).task

    def _subsets(self, data: DataSet) -> Sequence[str]:
        return self.subsets or self.task(data).subsets

    def settings(self, data: DataSet) -> dict[str, object]:
        shown = self.data_sets(data)
        model = shared_model(self.regression, shown)[0]
        return {
            **Compare(regression=model.but(controls=model.has_controls(shown[0]))).flat_settings(),
            "data_set": "; ".join(each.label for each in shown),
            **({"split_by": self.by.name} if self.by else {}),
            "model": "regression of stays",
            "subset": "; ".join(self._subsets(data)),
        }

    def check(self, data: DataSet) -> None:
        self.panels(data)
        if self.beside:
            self._comparisons(data, {})
        else:
            for subset in self.subsets or (ALL,):
                self.regression.but(subset=subset).check(data)

    def _comparisons(self, data: DataSet, fits: Fits) -> tuple[list[Comparison], list[Comparison]]:
        """One for each subset, and those whose differences are taken.

        In a subset a stay is the same key, and in all pairs it is the same aim. So where a task has no
        subsets, every panel's difference is taken on all pairs.
        """
        panels, chosen = self.panels(data), self._subsets(data)
        model = shared_model(self.regression, self.data_sets(data))[0]
        marked = [
            replace(panel, label=f"{panel.label}, all trial pairs") if _lacks(panel, chosen) else panel
            for panel in panels
        ]
        shown = [Comparison(marked, model.but(subset=subset), fits) for subset in chosen]
        if any(_lacks(panel, chosen) for panel in panels):
            return shown, [Comparison(panels, model.but(subset=ALL), fits)]
        return shown, shown

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        comparisons = chain(*self._comparisons(data, fits))
        return list(dict.fromkeys(request for each in comparisons for request in each.requests()))

    def main_models(self, data: DataSet) -> list[AnyModel]:
        return [request.model for request in self.requests(data, {}) if request.data is data]

    def section(self, data: DataSet, fits: Fits) -> Section:
        comparisons, subtracted = self._comparisons(data, fits)
        names = list(self.named_panels(data))
        shown = Shown(comparisons, subtracted, names.index(self.baseline) if self.baseline in names else 0)
        own_panels = [panel for name, panel in zip(names, shown.panels, strict=True) if not name.data_set]
        own = list(dict.fromkeys(panel.condition for panel in own_panels))
        apart = [
            figure
            for each in comparisons
            if self.by.is_participant and own and each.model.subset in data.task.subsets
            for figure in each_participant.figures(data, each.model, own, each.fit(own_panels[0]))
        ]
        alone = [
            each_subject.stays(data, each.model, own)
            for each in comparisons
            if each_subject.suits(data)
            and each.model.subset in data.task.subsets
            and not each.model.covariates
        ]
        said = [*(sentence for each in alone for sentence in each.findings), *findings(shown, own_panels)]
        used = [fits[request] for request in self.requests(data, fits) if request in fits]
        methods = [*(fit.description for fit in used), *(each.methods for each in alone)]
        summaries = [fit.table().assign(subset=fit.model.model_dump()["subset"]) for fit in used]
        return Section(
            title=self.label(),
            findings=[*said, *shared_model(self.regression, self.data_sets(data))[1]],
            parts=[*apart, *shown.parts(), *(part for each in alone for part in each.parts)],
            notes=[*_left_out(comparisons), *self._notes(data)],
            methods=list(dict.fromkeys(chain(*methods))),
            equations=list(dict.fromkeys(equation for fit in used for equation in fit.equations)),
            printed=pd.concat(summaries, ignore_index=True)[PRINTED] if summaries else None,
            cautions=list(dict.fromkeys(chain(*(each.cautions for each in alone)))),
        )

    def _notes(self, data: DataSet) -> list[str]:
        chosen, notes = self._subsets(data), []
        if self.by.has_groups:
            notes.append(
                f"Each group's coefficients are simple effects, from one model that has {self.by.name} in it."
            )
        if len(chosen) > 1:  # a lone one's meaning is in the figure's caption
            notes += [f"{labels.subset(subset)}: {self.task(data).meanings[subset]}" for subset in chosen]
        if not self.task(data).has_transitions and len(data.task.subsets) > 1:
            notes.append(self.task(data).about_subsets)
        if plain := [panel.label for panel in self.panels(data) if _lacks(panel, chosen)]:
            notes.append(f"The task of {labels.joined(plain)} has none of these subsets of pairs.")
        return [*notes, *(note for held in self.others.values() for note in held.notes())]


def _lacks(panel: Panel, chosen: Sequence[str]) -> bool:
    return not set(chosen) <= set(panel.data.task.subsets)


def _left_out(comparisons: Sequence[Comparison]) -> list[str]:
    """Why a term has no estimate, and who lacks a covariate."""
    notes = []
    for comparison in comparisons:
        for panel in comparison.panels:
            if not comparison.fit(panel):
                continue
            model = comparison.model_of(panel)
            rows = comparison.coefficients
            if rows.loc[rows["panel"] == panel.label, "mean"].isna().any():
                where = f"{panel.data.label}, {labels.subset(model.subset).lower()}"
                notes += [f"{where}: {sentence}" for sentence in model.not_estimable(panel.data)]
            if model.covariates:
                notes += model.design(panel.data).notes()
    return list(dict.fromkeys(notes))
