"""The Report page: the list of kept results, their missing fits, and the two files."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import streamlit as st

from mfwm import labels
from mfwm.analysis import kept
from mfwm.analysis.kept import Result, Together
from mfwm.analysis.registry import gather
from mfwm.analysis.section import Analysis
from mfwm.errors import InputError, MfwmError
from mfwm.report import html
from mfwm.sharing import study
from mfwm.sharing.contents import contents
from mfwm.sharing.shared import share
from mfwm.store import datasets
from mfwm.store.datasets import Entry, Kept
from mfwm.ui import address, downloads, opening, sections, widgets


def shown_results(entry: Entry) -> list[Result]:
    """Those of the report that can be shown for the data as they are now."""
    found = []
    for item in kept.in_report(entry.about):
        with suppress(InputError):
            found.append(kept.opened(item, entry.held()))
    return found


def _open(item: Kept, analysis: Analysis) -> None:
    page, given = opening.place_of(analysis)
    if page is None:
        address.next_view({"open": item.id})
        st.rerun()
    address.go(page, given)


def _change(entry: Entry, results: Sequence[Kept], removed: Kept | None = None) -> None:
    """`entry` is as the list was drawn, so a click on a list that is out of date changes nothing."""
    try:
        datasets.update(entry, kept=results)
        st.session_state["removed"] = removed and (entry.id, removed)
    except MfwmError as error:
        st.session_state["list-refused"] = str(error)


@st.dialog("Rename this result")
def _rename(entry: Entry, item: Kept, result: Result, taken: Sequence[str]) -> None:
    with st.form("rename-result", border=False):
        typed = st.text_input("New name", item.name, datasets.MAX_NAME, placeholder=result.analysis.label())
        widgets.small("Its captions still give its settings. Empty the name to have its own title again.")
        saved = st.form_submit_button("Save the name", type="primary")
    name = " ".join(typed.split())
    if saved and name in taken and name != result.name:
        widgets.notice("Another result has this name.", "error")
    elif saved:
        _change(entry, [item.but(name=name) if each == item else each for each in entry.about.kept])
        st.rerun()


def _arranging(entry: Entry, item: Kept) -> None:
    others = [each for each in entry.about.kept if each != item]
    place = entry.about.kept.index(item)
    for label, icon, to in (("Up", "arrow_upward", place - 1), ("Down", "arrow_downward", place + 1)):
        st.button(
            label,
            f"{label}-{item.id}",
            on_click=_change,
            args=(entry, [*others[:to], item, *others[to:]]),
            type="tertiary",
            icon=f":material/{icon}:",
            disabled=not 0 <= to <= len(others),
        )
    st.button(
        "Remove",
        f"remove-{item.id}",
        on_click=_change,
        args=(entry, others, item),
        type="tertiary",
        icon=":material/close:",
    )


def _after_a_change(entry: Entry) -> None:
    if refusal := st.session_state.pop("list-refused", ""):
        widgets.notice(refusal, "error")
    whose, item = st.session_state.get("removed") or ("", None)
    if item and whose == entry.id and item.id not in [each.id for each in entry.about.kept]:
        st.button(
            "Put back the result that was removed",
            on_click=_change,
            args=(entry, [*entry.about.kept, item]),
            icon=":material/undo:",
        )


def listing(entry: Entry) -> list[Result]:
    """Draws the list. Returns the results that can be shown for the data as they are now."""
    items, found, causes = kept.in_report(entry.about), {}, {}
    for item in items:
        try:
            found[item.id] = kept.opened(item, entry.held())
        except InputError as error:
            causes[item.id] = str(error)
    with st.container(border=True, gap="xsmall", key="kept-results"):
        widgets.title("In the report")
        for number, item in enumerate(items, start=1):
            result = found.get(item.id)
            usual = result.name if result else labels.capitalised(str(item.settings.get("kind")))
            name = item.name or widgets.worded(usual)
            with st.container(
                horizontal=True, vertical_alignment="center", wrap=False, key=f"kept-{item.id}"
            ):
                widgets.text(f"{number}. {name}")
                if result and st.button(
                    "Open", f"open-{item.id}", type="tertiary", icon=":material/visibility:"
                ):
                    _open(item, result.analysis)
                if (
                    result
                    and entry.about.kept
                    and st.button("Rename", f"rename-{item.id}", type="tertiary", icon=":material/edit:")
                ):
                    _rename(entry, item, result, [each.name for each in found.values()])
                if entry.about.kept:
                    _arranging(entry, item)
            if not result:
                widgets.notice(
                    f"This can't be shown now, so it is in neither file. {causes[item.id]}", "warning"
                )
        if not entry.about.kept:
            widgets.small(
                "Nothing is kept yet, so the report is the main regression. Press “Keep for the report” "
                "beside any result."
            )
        _after_a_change(entry)
    return list(found.values())


def fitted(entry: Entry, results: Sequence[Result]) -> bool:
    """Runs the fits that are missing, as after a change of exclusions. Returns whether all are there."""
    together, data = Together(analyses=tuple(result.analysis for result in results)), entry.analysed()
    missing = gather(together, data).missing
    is_quick = not entry.from_study and all(request.model.is_quick for request in missing)
    with st.container():
        if missing:
            needed = labels.count(len(missing), "fit")
            widgets.notice(f"The report needs {needed} of the data as they are now, before it can be saved.")
    gathered = sections.fitted(together, data, button=None if is_quick else "Run these fits")
    sections.failures(gathered.fits)
    return not gathered.missing


def _unless_changed(entries: Sequence[Entry], make: Callable[[], str | bytes]) -> Callable[[], str | bytes]:
    """Another tab may have excluded someone since the page said what the files will hold."""

    def checked() -> str | bytes:
        if any(datasets.find(entry.id) != entry for entry in entries):
            raise InputError(
                "The data set or its report has just been changed elsewhere. Check this page, and try again."
            )
        return make()

    return checked


@st.fragment(run_every=2)
def _follow(entries: Sequence[Entry]) -> None:
    """Results are often kept in one tab while this page stands open in another."""
    if any(datasets.find(entry.id) != entry for entry in entries):
        st.rerun()


def files(entry: Entry, results: Sequence[Result], ready: bool) -> None:
    """The two downloads, and what they will hold."""
    buttons = st.container(horizontal=True)
    with st.container(border=True, key="what-is-shared", gap="xsmall"):
        widgets.title("What the files will hold")
        place = st.container()
        # Not in the address, so that it is never ticked unawares.
        keep_ids = st.checkbox(
            "Keep participant ids, all covariates and the original files",
            help="For a colleague who may see everything, or for your own archive.",
            **address.control("keep-ids"),
        )
        shared = share(entry.held(), results, keep_ids)
        with place:
            widgets.lines(contents(shared, entry))
    entries, name = [entry, *filter(None, map(datasets.find, shared.others))], shared.about.name
    report = _unless_changed(entries, lambda: html.report(shared))
    study_file = _unless_changed(entries, lambda: study.to_bytes(shared, entry.originals()))
    with buttons:
        downloads.button(
            "Download the report", report, f"{name}-report", ".html", type="primary", disabled=not ready
        )
        downloads.button("Download the study file", study_file, name, study.SUFFIX, disabled=not ready)
    _follow(entries)


def show_opened(entry: Entry) -> None:
    """A result that has no page of its own."""
    for item in entry.about.kept:
        if item.id == address.given("open"):
            result, data = kept.opened(item, entry.held()), entry.analysed()
            widgets.result_title(result.name)
            sections.draw(
                sections.section_of(result.analysis, data, {}), sections.source_of(result.analysis, data)
            )
