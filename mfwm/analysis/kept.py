"""Kept results: from the settings that are stored to an analysis that can be shown."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass

from pydantic import InstanceOf

from mfwm.analysis import registry
from mfwm.analysis.section import Analysis, Fits, Section
from mfwm.analysis.stays.compare import Compare
from mfwm.engine import results
from mfwm.errors import InputError
from mfwm.models.request import Request
from mfwm.store import datasets
from mfwm.store.datasets import About, Held, Kept
from mfwm.trials.dataset import DataSet

Find = Callable[[str], Held | None]  # another data set, by its id


@dataclass(frozen=True)
class Result:
    analysis: Analysis
    own_name: str = ""  # what the user called it

    @property
    def name(self) -> str:
        return self.own_name or self.analysis.label()

    @property
    def kept(self) -> Kept:
        return Kept(settings=self.analysis.model_dump(mode="json"), name=self.own_name)


def with_others(comparison: Compare, find: Find = datasets.held) -> Compare:
    """With the other data sets that it shows."""
    others = {key: find(key) for key in dict.fromkeys(panel.data_set for panel in comparison.beside)}
    if None in others.values():
        raise InputError("A data set that this comparison shows is not here. It may have been deleted.")
    return comparison.but(others=others)


def opened(kept: Kept, own: Held, find: Find = datasets.held) -> Result:
    """Raises InputError, with the reason, if it can't be shown for these data as they are now."""
    settings = kept.settings
    if settings.get("kind") == "stored-fit":
        listed = next(
            (
                each
                for each in results.every_fit(own.analysed, even_if_refitted=True)
                if each.fit.id == settings.get("fit")
            ),
            None,
        )
        if listed is None:
            raise InputError("This fit was cleared from the store, or was made with other exclusions.")
        settings = {**settings, "listed": listed}
    analysis = registry.parse(settings)
    if isinstance(analysis, Compare):
        analysis = with_others(analysis, find)
    analysis.check(own.analysed)
    return Result(analysis, kept.name)


def in_report(about: About) -> tuple[Kept, ...]:
    """With nothing kept, the report is the main regression."""
    return about.kept or (Result(Compare(regression=about.regression)).kept,)


def is_kept(analysis: Analysis, kept: Kept) -> bool:
    """Settings that an older release stored lack the fields that have been added since."""
    settings = analysis.model_dump(mode="json")
    if kept.settings != settings and kept.settings.get("kind") == settings["kind"]:
        with suppress(InputError):
            return registry.parse(kept.settings).model_dump(mode="json") == settings
    return kept.settings == settings


class Together(Analysis):
    """Several analyses as one, to run all of their fits."""

    topic = "The report"

    analyses: tuple[InstanceOf[Analysis], ...]

    @property
    def identity(self) -> Hashable:
        return tuple(analysis.identity for analysis in self.analyses)

    def check(self, data: DataSet) -> None:
        for analysis in self.analyses:
            analysis.check(data)

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [request for analysis in self.analyses for request in analysis.requests(data, fits)]

    def section(self, data: DataSet, fits: Fits) -> Section:
        return Section(self.topic)
