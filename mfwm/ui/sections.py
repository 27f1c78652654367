"""Shows an analysis on a page: asks for its fits, and lays out its section."""

import time
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

import streamlit as st

from mfwm.analysis.registry import gather
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.engine import fits, toolchain
from mfwm.models.request import MAX_RHAT, MIN_ESS, Request
from mfwm.store import datasets
from mfwm.trials.dataset import DataSet
from mfwm.ui import selection, waiting, widgets
from mfwm.ui.widgets import Source


@dataclass(frozen=True)
class _Asked:
    """Equal whenever the section would be the same."""

    identity: Hashable
    analysis: Analysis = field(compare=False)
    data: DataSet = field(compare=False)
    found: Fits = field(compare=False)


@lru_cache(maxsize=48)
def _section(asked: _Asked) -> Section:
    return asked.analysis.section(asked.data, asked.found)


def section_of(analysis: Analysis, data: DataSet, found: Fits) -> Section:
    """Worked out once, so that its figures are built once too."""
    identity = (analysis.identity, data.digest, data.label, tuple(found.items()))
    return _section(_Asked(identity, analysis, data, found))


_ahead = ThreadPoolExecutor(max_workers=1)
BROWSER_FIRST = 0.5  # seconds for the page in view to be sent and drawn


def _prepare(analyses: Sequence[Analysis], data: DataSet) -> None:
    """Builds the sections and figures of those whose fits are stored, so that switching to one is instant."""
    time.sleep(BROWSER_FIRST)
    for analysis in analyses:
        gathered = gather(analysis, data)
        if not gathered.missing:
            for part in section_of(analysis, data, gathered.fits).parts:
                if isinstance(part, Figure) and not part.folded:
                    widgets.specification(part)


def remember(analysis: Analysis, data: DataSet) -> None:
    """So that the report and the study file have what the user last looked at."""
    entry = selection.entry()
    if "kind" in type(analysis).model_fields and entry and entry.analysed().digest == data.digest:
        datasets.keep_analysis(entry, analysis, by=analysis.told_apart_by)


def fitted(
    analysis: Analysis, data: DataSet, button: str | None = None, then: Sequence[Analysis] = ()
) -> Fits:
    """The fits that are finished. The others start at once, or when `button` is pressed.

    `then` are guesses at what will be looked at next. They are fitted when nobody is waiting.
    """
    analysis.check(data)
    key = f"{type(analysis).__name__}-{button or ''}"
    run = waiting.run_of(analysis, data)
    shown = run.finished if run else 0  # counted first, so that a fit that ends meanwhile redraws the page
    gathered = gather(analysis, data)
    with st.container():  # always there, so that the figures below keep their place and aren't redrawn
        if gathered.missing:
            if run is None:
                place = st.empty()
                if button is None or place.button(button, key=f"start-{key}", type="primary"):
                    place.empty()
                    run = waiting.start(analysis, data)
            elif run.thread.is_alive():  # what is in view goes to the front of the queue
                fits.want(request for request in gathered.missing if request.key in run.jobs)
            if run and run.jobs:
                waiting.show(run, shown, key)
            elif run:  # they finished just now, for another page
                gathered = gather(analysis, data)
    if run or not gathered.missing:
        remember(analysis, data)
    # Unasked work never sets off an install, nor follows a failure or a cancel.
    if not (run and run.stopped) and then and toolchain.find():
        fits.want([request for other in then for request in other.requests(data, {})], unasked=True)
    return gathered.fits


def show(
    analysis: Analysis,
    data: DataSet,
    button: str | None = None,
    then: Sequence[Analysis] = (),
    titled: bool = False,
) -> Fits:
    """The analysis, as far as its fits allow. `titled` puts the section's title over it."""
    top = st.container() if titled else None
    found = fitted(analysis, data, button, then)
    section = section_of(analysis, data, found)
    if top:
        top.subheader(widgets.literal(section.title), anchor=False)
    draw(section, data.label, found, {"data_set": data.label, **analysis.settings()})
    if then:
        _ahead.submit(_prepare, then, data)
    return found


def draw(
    section: Section, name: str = "", found: Fits | None = None, settings: dict[str, object] | None = None
) -> None:
    """Findings first and methods last. `name` and `settings` go into the downloads."""
    source, found = Source(name, settings or {}), found or {}
    with st.container(gap="xsmall"):
        failures(found)
        widgets.lines(section.findings)
    for _, neighbours in groupby((part for part in section.parts if not part.folded), _row_of):
        with st.container(horizontal=True):
            for part in neighbours:
                widgets.part(part, source)
    widgets.small(*section.notes)
    for part in section.parts:
        if part.folded:
            _folded(part, source)
    methods(section, found)


def _row_of(part: Figure | Table) -> object:
    """Narrow figures that follow each other share a row."""
    return "narrow" if isinstance(part, Figure) and part.width else part


@st.fragment
def _folded(part: Figure | Table, source: Source) -> None:
    with st.expander(widgets.literal(part.title), key=f"{part.name}-open", on_change="rerun") as fold:
        if fold.open:
            widgets.part(part, source, titled=False)


def _name(request: Request) -> str:
    return f"{request.model.title} ({request.data.label})"


def failures(found: Fits) -> None:
    for request, fit in found.items():
        if not fit.passed:
            widgets.notice(
                f"{_name(request)}: this fit FAILED its diagnostics, so don't report its numbers. "
                f"{fit.diagnostics}. It needs R-hat ≤ {MAX_RHAT}, ESS ≥ {MIN_ESS} and no divergences. The "
                "usual cause is too few participants or trials for the model.",
                "error",
            )


def methods(section: Section, found: Fits) -> None:
    if not (section.methods or section.equations or found):
        return
    label = "Methods"
    if found:
        passed = all(fit.passed for fit in found.values())
        label = f"Methods and diagnostics ({'passed' if passed else 'not all passed'})"
    with st.expander(label):
        widgets.lines(section.methods)
        for equation in section.equations:
            st.latex(equation)
        widgets.small(
            *(
                f"{'✓' if fit.passed else '✗'} {_name(request)}: {fit.diagnostics}."
                for request, fit in found.items()
            )
        )
