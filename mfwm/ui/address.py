"""A page's whole state stands in its address: the data set's id, and each analysis's settings as JSON.

A *view* begins when a page is reached, by a link, the menu, Back or a reload, or when its data set changes.
Its controls start from the settings in the address, under keys that no other view has, so nothing that was
set for another data set or an abandoned form can come back. From then on, the page writes what its controls
hold.
"""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from mfwm.analysis.section import Analysis
from mfwm.analysis.with_and_without import WithAndWithout
from mfwm.errors import InputError
from mfwm.ui import widgets

Chosen = TypeVar("Chosen", bound=Analysis)
# What the address has besides the analyses' settings.
FOLLOW_UP = "follow-up"  # the kind of the follow-up question that is open
BOTH = "with-and-without-"  # before the kind of an analysis that is shown so
EVERYONE, RULES_ONLY = "everyone", "rules"  # who then comes back


@dataclass
class View:
    page: str = ""
    data: str = ""
    given: dict[str, str] | None = None  # the rest of the address when it began; None if it had no more
    now: dict[str, str] = field(default_factory=dict)
    usual: dict[str, Any] = field(default_factory=dict)  # each analysis as the page has it if none is given
    key: str = field(default_factory=lambda: secrets.token_hex(3))


def view() -> View:
    return st.session_state.setdefault("view", View())


def _left() -> dict[tuple[str, str], dict[str, str]]:
    """How this tab left each page for each data set."""
    return st.session_state.setdefault("views-left", {})


def begin(page: str) -> None:
    """Every run starts with this."""
    context, before = get_script_run_ctx(), view()
    went_back = bool(context and context.is_history_navigation)
    if "next-view" in st.session_state:
        st.session_state["view"] = st.session_state.pop("next-view")
    elif before.page != page or went_back:
        given = st.query_params.to_dict()
        data = given.pop("data", before.data)
        st.session_state["view"] = View(page, data, given if given or went_back else None)
    view().page = page
    if view() is not before:
        view().now = dict(view().given or {})
    _write()


def _write() -> None:
    whole = {name: text for name, text in {"data": view().data, **view().now}.items() if text}
    if whole != st.query_params.to_dict():
        st.query_params.from_dict(whole)


def pin(data: str) -> None:
    """Names the data set that is shown, so that this tab never slips to another."""
    view().data = data
    _write()


def given(name: str) -> str:
    """What the address had when the view began. The menu leads to a page as it was left."""
    if view().given is None:
        view().given = dict(_left().get((view().page, view().data), {}))
        view().now = dict(view().given or {})
    return (view().given or {}).get(name, "")


def put(name: str, text: str) -> None:
    view().now[name] = text
    if not text:
        del view().now[name]
    _left()[view().page, view().data] = dict(view().now)
    _write()


def control(name: str) -> dict[str, Any]:
    """The arguments that tie a widget to this view. It keeps its value even while it isn't drawn."""
    return {"key": f"{view().key}-{name}", "persist_state": "session"}


def entries(*analyses: Analysis) -> dict[str, str]:
    """Each analysis's settings under its kind."""
    briefs = [analysis.in_brief() for analysis in analyses]
    return {
        brief.pop("kind"): json.dumps(brief, separators=(",", ":"), ensure_ascii=False) for brief in briefs
    }


def lifted(both: WithAndWithout) -> str:
    return EVERYONE if both.by_hand_too else RULES_ONLY


def start(usual: Chosen) -> Chosen:
    """The analysis of this kind in the address, or else the `usual` one."""
    (kind,) = entries(usual)
    first: Chosen = view().usual.setdefault(kind, usual)
    try:
        return type(usual).checked(**json.loads(given(kind))) if given(kind) else first
    except (ValueError, TypeError, InputError):
        widgets.notice(
            "The settings in this page's address can't be read, so the usual ones are shown.", "warning"
        )
        return first


def show(analysis: Analysis) -> None:
    """Says what the controls now hold."""
    for kind, text in entries(analysis).items():
        put(kind, text)


def is_usual() -> bool:
    return all(view().now.get(kind, text) == text for kind, text in entries(*view().usual.values()).items())


def next_view(given: Mapping[str, str] | None = None, data: str | None = None) -> None:
    """The next run begins a view. With nothing `given`, the page is as this tab left it for that data set."""
    chosen = view().data if data is None else data
    st.session_state["next-view"] = View(data=chosen, given=None if given is None else dict(given))


def go(page: str, given: Mapping[str, str] | None = None, data: str | None = None) -> NoReturn:
    next_view(given, data)
    st.switch_page(widgets.page_path(page))


def link(page: str, label: str, analysis: Analysis) -> None:
    """To another page, which opens on this analysis."""
    st.page_link(
        widgets.page_path(page), label=f"{label} →", query_params={"data": view().data, **entries(analysis)}
    )
