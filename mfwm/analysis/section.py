"""What an analysis is, and what it gives. Pages, the report, study files and commands all show sections."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from mfwm.models.request import Fit, Request
from mfwm.settings import Settings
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


class Analysis(Settings):
    """A question about a data set. Its fields are its settings, and `kind` tells it apart when stored."""

    place: ClassVar[int] = 60  # the report's sections are in this order
    # The report keeps the latest of the analyses that agree in these settings.
    told_apart_by: ClassVar[tuple[str, ...]] = ("kind",)
    expected_fits: ClassVar[int] = 0  # for a progress bar, where later fits depend on earlier ones

    @property
    def identity(self) -> Hashable:
        """Equal for two analyses that ask the same question."""
        return type(self).__name__, self.model_dump_json()

    def settings(self) -> dict[str, object]:
        """The settings as the columns that a downloaded table carries."""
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

    @abstractmethod
    def section(self, data: DataSet, fits: Fits) -> Section:
        """What can be said with the `fits` that are finished, which may be none. It looks nothing up."""
