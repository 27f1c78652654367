"""What an analysis is, and what it gives. Pages, the report, study files and commands all show sections."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from mfwm import labels
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.settings import Settings
from mfwm.tasks.form import ALL
from mfwm.trials.dataset import DataSet

if TYPE_CHECKING:
    from mfwm.charts.style import Chart

Fits = Mapping[Request, Fit]  # those that are finished


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # says what it holds, as in "coefficients-same-letters"; it names the download
    title: str
    rows: pd.DataFrame  # under the column names and values of the commands and CSV files
    note: str = ""
    folded: bool = False  # a detail, which opens on demand
    pasted: bool = False  # whether it is for a manuscript, and so never scrolls however long it is


@dataclass(frozen=True, eq=False)
class Figure:
    name: str  # as a table's
    title: str
    draw: Callable[[], "Chart"]  # with no title; called only where the figure is shown
    caption: str = ""  # whole sentences that could stand under it in a paper
    numbers: pd.DataFrame | None = None
    folded: bool = False
    width: int | None = None  # pixels on a page, where narrow figures stand side by side


@dataclass(frozen=True, eq=False)
class Section:
    """All of its text is plain, never Markdown or HTML, because it can hold users' own words."""

    title: str
    findings: Sequence[str] = ()  # the answer, the most important sentence first
    parts: Sequence[Figure | Table] = ()
    notes: Sequence[str] = ()  # who was left out, and what else a reader must know
    methods: Sequence[str] = ()  # about a fit, always from `Fit.description`
    equations: Sequence[str] = ()  # LaTeX
    printed: pd.DataFrame | None = None  # the table that the analysis's command prints
    cautions: Sequence[str] = ()  # what could mislead; they stand beside the findings, wherever those go
    prose: Sequence[str] = ()  # paragraphs to paste into a manuscript

    def worded(self, data: DataSet) -> "Section":
        """In the data set's own word for its participants."""
        if not data.subjects:
            return self
        parts = [
            replace(part, title=data.worded(part.title), caption=data.worded(part.caption))
            if isinstance(part, Figure)
            else replace(part, title=data.worded(part.title), note=data.worded(part.note))
            for part in self.parts
        ]
        texts: dict[str, Any] = {
            name: list(map(data.worded, getattr(self, name)))
            for name in ("findings", "notes", "methods", "cautions", "prose")
        }
        return replace(self, title=data.worded(self.title), parts=parts, **texts)


class Analysis(Settings):
    """A question about a data set. Its fields are its settings, and `kind` tells it apart when stored."""

    topic: ClassVar[str]  # its title when every setting is at its default
    expected_fits: ClassVar[int] = 0  # for a progress bar, where later fits depend on earlier ones
    has_one_sample: ClassVar[bool] = False  # whether it makes no sense with and without the exclusions

    @property
    def identity(self) -> Hashable:
        """Equal for two analyses that ask the same question."""
        return type(self).__name__, self.model_dump_json()

    def choices(self) -> list[str]:
        """In words, whatever differs from the default. Analyses that differ in their settings differ here."""
        return []

    def label(self) -> str:
        """The result's title."""
        return f"{self.topic}: {'; '.join(self.choices())}" if self.choices() else self.topic

    def own_covariates(self) -> list[str]:
        """Those that it shows without a request for a fit. They are shared with it, as its models' are."""
        return []

    def settings(self, data: DataSet) -> dict[str, object]:
        """The columns that a downloaded table carries. "data_set" also begins the file's name."""
        return {"data_set": data.label, **self.flat_settings()}

    def flat_settings(self) -> dict[str, object]:
        flat = pd.json_normalize(self.model_dump(mode="json"), sep="_").to_dict("records")[0]
        columns: dict[str, object] = {}
        for name, value in flat.items():
            # An analysis chooses its regression's subset itself, and its tables name it.
            if not str(name).endswith(("kind", "regression_subset")) and value not in (None, "", []):
                text = "; ".join(map(str, value)) if isinstance(value, list) else value
                columns[str(name).removeprefix("regression_")] = text
        return columns

    def check(self, data: DataSet) -> None:
        """Raise InputError, with the reason, if the question can't be asked of these data. Quick."""

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        """The fits that it needs. Finished `fits` may make it need more, as agents need their model."""
        return []

    def main_models(self, data: DataSet) -> list[AnyModel]:
        """Those whose estimates it reports, as opposed to any that only serve a figure or a check."""
        return []

    @abstractmethod
    def section(self, data: DataSet, fits: Fits) -> Section:
        """What can be said with the `fits` that are finished, which may be none. It looks nothing up."""

    def so_far(self, data: DataSet, fits: Fits) -> str:
        """A line for a command to say while further fits are running."""
        return ""

    def captioned(self, section: Section) -> Section:
        """With its choices in every caption, since a figure or a table may be taken away alone."""
        chosen = f"Settings: {'; '.join(self.choices())}." if self.choices() else ""
        parts = [
            replace(part, caption=f"{part.caption} {chosen}".strip())
            if isinstance(part, Figure)
            else replace(part, note=f"{part.note} {chosen}".strip())
            for part in section.parts
        ]
        return replace(section, parts=parts)

    def result(self, data: DataSet, fits: Fits) -> Section:
        """The section as it is shown: captioned, and with its models' cautions."""
        section = self.captioned(self.section(data, fits))
        requests = self.requests(data, fits)
        cautions = [sentence for request in requests for sentence in request.model.cautions(request.data)]
        return replace(section, cautions=list(dict.fromkeys([*section.cautions, *cautions]))).worded(data)


class Simulated(Analysis):
    """One that makes its own data. It goes into a data set's report, but uses nothing of that data set."""

    has_one_sample = True

    @abstractmethod
    def results(self) -> Section: ...

    def section(self, data: DataSet, fits: Fits) -> Section:
        return self.results()


def subset_choice(subset: str) -> list[str]:
    return [] if subset == ALL else [labels.subset(subset).lower()]
