"""Shows an analysis on a page: asks for its fits, and lays out its section."""

import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

import streamlit as st

from mfwm.analysis.learning import advice
from mfwm.analysis.registry import Gathered, gather
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Simulated, Table
from mfwm.analysis.with_and_without import WithAndWithout
from mfwm.engine import fits, toolchain
from mfwm.models.request import MAX_RHAT, MIN_ESS, Request
from mfwm.settings import digest_of
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import Exclusions
from mfwm.ui import address, kept, waiting, widgets
from mfwm.ui.widgets import Source

NO_FITS = Gathered([], {})


@dataclass(frozen=True)
class _Asked:
    """Equal whenever the section would be the same."""

    identity: Hashable
    make: Callable[[], Section] = field(compare=False)


@lru_cache(maxsize=48)
def _worked_out(asked: _Asked) -> Section:
    return asked.make()


def section_of(analysis: Analysis, data: DataSet, found: Fits) -> Section:
    """Worked out once, so that its figures are built once too."""
    identity = (analysis.identity, data.digest, data.label, data.subjects, tuple(found.items()))
    return _worked_out(_Asked(identity, lambda: analysis.result(data, found)))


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


def fitted(
    analysis: Analysis, data: DataSet, button: str | None = None, then: Sequence[Analysis] = ()
) -> Gathered:
    """Its fits. The missing ones start at once, or when `button` is pressed.

    `then` are guesses at what will be looked at next. They are fitted when nobody is waiting.
    """
    analysis.check(data)
    key = digest_of(str(analysis.identity), data.digest)[:8]  # so that a click never reaches another analysis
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
    # Unasked work never sets off an install, nor follows a failure or a cancel.
    if not (run and run.stopped) and then and toolchain.find():
        fits.want([request for other in then for request in other.requests(data, {})], unasked=True)
    return gathered


def _with_and_without(analysis: Analysis, data: DataSet) -> WithAndWithout | None:
    """A switch, wherever there are exclusions."""
    if analysis.has_one_sample or not data.before_exclusions:
        return None
    (kind,), rules = address.entries(analysis), Exclusions.of(data)
    name, by_hand_too = address.BOTH + kind, True
    with st.container(horizontal=True, vertical_alignment="center"):
        both = st.toggle(
            "With and without the exclusions", bool(address.given(name)), **address.control(name)
        )
        if both and rules.by_hand and rules.but(by_hand=()).describe():
            by_hand_too = st.checkbox(
                "Bring back those excluded by hand too",
                address.given(name) == address.EVERYONE,
                help="A result that has them can only be shared with the participants' ids.",
                **address.control(f"{name}-by-hand"),
            )
    found = WithAndWithout.around(analysis, by_hand_too) if both else None
    address.put(name, address.lifted(found) if found else "")
    return found


def show(
    analysis: Analysis,
    data: DataSet,
    button: str | None = None,
    then: Sequence[Analysis] = (),
    kept_as: Analysis | None = None,
) -> Fits:
    """The result under its title, as far as its fits allow. `kept_as` is its fuller form for a report."""
    top = st.container()
    if both := _with_and_without(kept_as or analysis, data):
        analysis, kept_as, then = both, None, ()
    gathered = fitted(analysis, data, button, then)
    section = section_of(analysis, data, gathered.fits)
    with top:
        kept.heading(kept_as or analysis, ready=not gathered.missing)
    draw(section, source_of(analysis, data), gathered)
    if then:
        _ahead.submit(_prepare, then, data)
    return gathered.fits


def source_of(analysis: Analysis, data: DataSet) -> Source:
    settings = analysis.settings(data)
    return Source(str(settings["data_set"]), settings, analysis.choices())


def show_simulated(analysis: Simulated) -> None:
    with st.spinner("Simulating"):
        section = _worked_out(_Asked(analysis.identity, lambda: analysis.captioned(analysis.results())))
    kept.heading(analysis)
    draw(section, Source("simulated", analysis.flat_settings(), analysis.choices()))


def draw(section: Section, source: Source, gathered: Gathered = NO_FITS) -> None:
    """Findings first and methods last."""
    with st.container(gap="xsmall"):
        failures(gathered.fits, said=section.findings)
        widgets.lines(section.findings)
        widgets.cautions(section.cautions)
        widgets.prose(section.prose)
    for _, neighbours in groupby((part for part in section.parts if not part.folded), _row_of):
        with st.container(horizontal=True):
            for part in neighbours:
                widgets.part(part, source)
    widgets.small(*section.notes)
    for part in section.parts:
        if part.folded:
            _folded(part, source)
    methods(section, gathered)


def _row_of(part: Figure | Table) -> object:
    """Narrow figures that follow each other share a row."""
    return "narrow" if isinstance(part, Figure) and part.width else part


@st.fragment
def _folded(part: Figure | Table, source: Source) -> None:
    with st.expander(widgets.literal(part.title), key=f"{part.name}-open", on_change="rerun") as fold:
        if fold.open:
            widgets.part(part, source, titled=False)


def _name(request: Request) -> str:
    return f"{request.model.full_title} ({request.data.label})"


def failures(found: Fits, said: Sequence[str] = ()) -> None:
    """`said` are lines that the page shows anyway, which may hold the advice."""
    for request, fit in found.items():
        if not fit.passed:
            why = "The usual cause is too few participants or trials for the model."
            if fit.model.rule_name:
                is_said = any(advice.disagreement(fit) in line for line in said)
                why = "The findings say what to try." if is_said else advice.after_failure(fit, request.data)
            widgets.notice(
                f"{_name(request)}: this fit FAILED its diagnostics, so don't report its numbers. "
                f"{fit.how_it_went}. It needs R-hat ≤ {MAX_RHAT}, ESS ≥ {MIN_ESS} and no divergences. {why}",
                "error",
            )


def methods(section: Section, gathered: Gathered) -> None:
    """With fits still to come, there is no verdict yet."""
    found = gathered.fits
    if not (section.methods or section.equations):
        return
    label = "Methods"
    if found and not gathered.missing:
        passed = all(fit.passed for fit in found.values())
        label = f"Methods and diagnostics ({'passed' if passed else 'not all passed'})"
    with st.expander(label):
        widgets.lines(section.methods)
        for equation in section.equations:
            st.latex(equation)
        widgets.small(
            *(
                f"{'✓' if fit.passed else '✗'} {_name(request)}: {fit.how_it_went}."
                for request, fit in found.items()
            )
        )
