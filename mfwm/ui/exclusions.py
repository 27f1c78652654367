"""The form for a data set's exclusions."""

from typing import Any

import streamlit as st

from mfwm import labels
from mfwm.errors import MfwmError
from mfwm.store import datasets
from mfwm.store.datasets import Entry
from mfwm.trials.exclusions import Exclusions, excluded
from mfwm.ui import widgets

SHARES = ("max_missed", "max_one_response", "max_fast")  # stored from 0 to 1, and typed as percentages


def _key(entry: Entry, name: str) -> str:
    return f"exclusions-{entry.id}-{name}"


def _fill(entry: Entry) -> None:
    """Puts the stored rules into the fields. A field whose default changed would lose what was typed."""
    rules, state = entry.about.exclusions, st.session_state
    changed = state.get(_key(entry, "shown")) != rules
    state[_key(entry, "shown")] = rules
    for name, value in rules:
        if changed or _key(entry, name) not in state:
            if name in SHARES and value is not None:
                value = round(100 * value, 6)
            state[_key(entry, name)] = list(value) if name == "by_hand" else value


def _apply(entry: Entry) -> None:
    """`entry` is as the form was drawn. If another tab has changed the rules since, these are refused."""
    typed: dict[str, Any] = {name: st.session_state[_key(entry, name)] for name in Exclusions.model_fields}
    for name in SHARES:
        if typed[name] is not None:
            typed[name] = round(typed[name] / 100, 8)
    if typed["fast_seconds"] is None:
        del typed["fast_seconds"]
    try:
        datasets.update(entry, exclusions=Exclusions.checked(**typed))
    except MfwmError as error:
        st.session_state["exclusions-refused"] = f"These rules were not applied. {error}"


def _percentage(entry: Entry, name: str, label: str, least: float = 0.0) -> None:
    st.number_input(label, least, 100.0, None, 1.0, "%g", key=_key(entry, name), placeholder="No limit")


def form(entry: Entry) -> None:
    """The rules, and who falls under them."""
    data = entry.stored()
    _fill(entry)
    with st.form(_key(entry, "form"), border=False):
        left, middle, right = st.columns(3)
        with left:
            _percentage(entry, "max_missed", "Missed more than this % of trials")
            _percentage(entry, "max_one_response", "Made the same choice on more than this % of trials", 50.0)
        with middle:
            st.multiselect(
                "Exclude by hand",
                data.participants,
                key=_key(entry, "by_hand"),
                placeholder="Nobody",
                select_all=False,
                help="These participants' trials are also left out of any anonymous study file.",
            )
            st.number_input(
                "Skip this many first trials",
                0,
                key=_key(entry, "skip_first"),
                help="They count in no analysis, but a learning model still learns from them.",
            )
        if data.trials["rt1"].notna().any():
            with right:
                _percentage(entry, "max_fast", "Answered too fast on more than this % of trials")
                st.number_input(
                    "Too fast is under (seconds)",
                    0.01,
                    5.0,
                    None,
                    0.01,
                    key=_key(entry, "fast_seconds"),
                    placeholder=f"{Exclusions().fast_seconds:g}",
                )
        st.form_submit_button("Apply exclusions", on_click=_apply, args=(entry,))
    if refusal := st.session_state.pop("exclusions-refused", ""):
        widgets.notice(refusal, "error")
    rules = entry.about.exclusions
    left_in = (
        f"{len(entry.analysed().participants):,} of {labels.count(len(data.participants), 'participant')}"
    )
    widgets.lines([*rules.describe(), f"Analysed: {left_in}."])
    if len(reasons := excluded(data, rules)):
        widgets.table(reasons, "excluded-participants", source=widgets.Source(entry.label))
