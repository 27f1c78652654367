"""What every page shares: navigation, the chosen data set, and the last word on errors."""

import logging
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import streamlit as st

from mfwm.engine import scratch
from mfwm.errors import MfwmError
from mfwm.models.regression.response_times import stages
from mfwm.store import examples, space
from mfwm.trials.dataset import DataSet
from mfwm.ui import address, downloads, selection, waiting, widgets

# Section -> (file in pages/, title).
PAGES = {
    "": [("home", "mfwm")],
    "1 Data": [
        ("data", "Data sets"),
        ("upload", "Upload"),
        ("quality", "Quality and exclusions"),
        ("storage", "Storage"),
    ],
    "2 Compare": [("compare", "Compare"), ("paper", "The paper")],
    "3 Explain": [
        ("learning", "Learning models"),
        ("assumptions", "Assumption check"),
        ("simulate", "Simulate"),
        ("extrapolation", "Trajectory extrapolation"),
    ],
    "4 People": [
        ("covariates", "Covariates"),
        ("scores", "Scores"),
        ("response_times", "Response times"),
        ("lags", "Earlier trials"),
        ("reversals", "Reversals"),
        ("reliability", "Reliability"),
    ],
    "5 Plan": [("plan", "Plan a study")],
    "6 Report": [("manuscript", "Table 1 and methods"), ("report", "Report and study file")],
}
HOME = "home"
SCRIPT = f"<script>{Path(__file__).with_name('page.js').read_text()}</script>"


@cache
def _sweep_once() -> None:
    space.sweep()
    scratch.sweep()


@lru_cache(maxsize=4)
def _unsuited(data: DataSet) -> set[str]:
    """Such a page is left out of the menu. By its address it can be reached, and says why it has nothing."""
    pages = {
        "response_times": not stages(data),
        "reversals": not (data.task.blocks and data.knows_best_state),
    }
    return {page for page, is_unsuited in pages.items() if is_unsuited}


def _menu() -> dict[str, list[Any]]:
    data = None
    with suppress(MfwmError):  # the page that is open reports it
        data = entry.stored() if (entry := selection.upcoming_entry()) else None
    hidden = _unsuited(data) if data else {"reversals"}
    # Of that page, only its second half suits a task without rare transitions.
    titles = {"assumptions": "Robustness"} if data and not data.task.has_transitions else {}
    if data:
        widgets.this_run()["wording"] = data.worded
    return {
        section: [
            st.Page(
                widgets.page_path(name),
                title=titles.get(name, title),
                url_path=name,
                default=name == HOME,
                visibility="hidden" if name in hidden else "visible",
            )
            for name, title in pages
        ]
        for section, pages in PAGES.items()
    }


@st.fragment(run_every=3600)
def _redrawn_after_a_restart() -> None:
    """A tab that reconnects is drawn again, with new download links, only if it has a timed fragment."""


def main() -> None:
    st.set_page_config(page_title="mfwm", layout="wide")
    widgets.this_run().clear()
    st.html(widgets.STYLE + downloads.STYLE)
    with st.container(key="hidden-script"):
        st.html(SCRIPT, unsafe_allow_javascript=True)
        _redrawn_after_a_restart()
    page = st.navigation(_menu(), position="top")
    try:
        _sweep_once()
        examples.add_once()
    except MfwmError as error:
        widgets.notice(str(error), "error")
    try:
        address.begin(page.url_path or HOME)
        page.run()
    except MfwmError as error:
        widgets.notice(str(error), "error")
    except Exception as error:
        logging.getLogger("mfwm").exception("The page %s failed", page.title)
        widgets.notice(
            f"Something went wrong on this page ({type(error).__name__}). Your data and fits are safe. Try "
            "another selection or reload; the terminal has the details for a bug report.",
            "error",
        )
    if not address.is_usual():
        widgets.toolbar().button(
            "Reset",
            type="tertiary",
            icon=":material/restart_alt:",
            help="Go back to this page's usual settings.",
            on_click=address.next_view,
            args=({},),
        )
    waiting.background_work()
