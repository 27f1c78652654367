"""The button that keeps a result for the report."""

from contextlib import suppress
from typing import cast

import streamlit as st

from mfwm.analysis import registry
from mfwm.analysis.kept import Result, is_kept
from mfwm.analysis.section import Analysis
from mfwm.analysis.simulated.planned import Planned
from mfwm.errors import InputError
from mfwm.store import datasets
from mfwm.store.datasets import Entry, Kept
from mfwm.ui import selection, widgets
from mfwm.ui.address import Chosen


def _older_version(analysis: Analysis, entry: Entry) -> Kept | None:
    """A plan's results are kept as a copy, which a new name or further runs make out of date."""
    if not isinstance(analysis, Planned):
        return None
    for kept in entry.about.kept:
        with suppress(InputError):
            if analysis.is_version_of(registry.parse(kept.settings)):
                return kept
    return None


def _button(analysis: Analysis, entry: Entry, ready: bool, until: str) -> None:
    if any(is_kept(analysis, kept) for kept in entry.about.kept):
        st.page_link(
            widgets.page_path("report"), label="Kept for the report", icon=":material/bookmark_check:"
        )
        return
    result, older = Result(analysis).kept, _older_version(analysis, entry)
    whose = f"Adds this result, as it is now, to the report of {widgets.literal(entry.label)}."
    if st.button(
        "Update it in the report" if older else "Keep for the report",
        key=f"keep-{entry.id}-{result.id}",  # so that a click never keeps anything but what was shown
        help=whose if ready else until,
        icon=":material/bookmark_add:",
        disabled=not ready,
    ):
        datasets.keep(entry, result, replacing=older)
        st.rerun()


def heading(
    analysis: Analysis, ready: bool = True, until: str = "It can be kept once its fits have finished."
) -> None:
    """The result's title, which says whatever differs from the default, and the button."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        widgets.result_title(analysis.label())
        if entry := selection.entry():
            _button(analysis, entry, ready, until)


def latest(usual: Chosen, entry: Entry) -> Chosen:
    """The last result of this kind that was kept, or else the usual one."""
    for kept in reversed(entry.about.kept):
        with suppress(InputError):
            if type(found := registry.parse(kept.settings)) is type(usual):
                return cast(Chosen, found)
    return usual
