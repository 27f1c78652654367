"""The form for a data set's exclusions. It edits a draft, which Apply or Discard ends."""

from typing import Any

import streamlit as st

from mfwm import labels
from mfwm.errors import ChangedError, MfwmError
from mfwm.store import datasets
from mfwm.store.datasets import Entry
from mfwm.trials.exclusions import Exclusions
from mfwm.trials.quality import FAST_SECONDS, quality
from mfwm.ui import widgets

SHARES = ("max_missed", "max_one_response", "max_fast")  # stored from 0 to 1, and typed as percentages


def _key(entry: Entry, name: str) -> str:
    return f"exclusions-{entry.id}-{name}"


def _control(entry: Entry, name: str) -> dict[str, Any]:
    """A draft outlasts a visit to another page."""
    return {"key": _key(entry, name), "persist_state": "session"}


def _typed(entry: Entry) -> Exclusions:
    typed: dict[str, Any] = {name: st.session_state[_key(entry, name)] for name in Exclusions.model_fields}
    for name in SHARES:
        if typed[name] is not None:
            typed[name] = round(typed[name] / 100, 8)
    return Exclusions.checked(**{name: value for name, value in typed.items() if value is not None})


def _discard(entry: Entry) -> None:
    st.session_state.pop(_key(entry, "began"), None)


def _fill(entry: Entry) -> None:
    """Puts the stored rules into the fields, unless those hold a draft."""
    rules, state = entry.about.exclusions, st.session_state
    keys = [_key(entry, name) for name in ["began", *Exclusions.model_fields]]
    if all(key in state for key in keys) and (state[keys[0]] == rules or _typed(entry) != state[keys[0]]):
        return
    state[keys[0]] = rules
    for name, value in rules:
        if name in SHARES and value is not None:
            value = round(100 * value, 6)
        state[_key(entry, name)] = list(value) if name == "by_hand" else value


def _apply(entry: Entry) -> None:
    """If another tab has changed the rules since the draft began, it is refused."""
    began = entry.but(about=entry.about.but(exclusions=st.session_state[_key(entry, "began")]))
    try:
        datasets.update(began, exclusions=_typed(entry))
    except MfwmError as error:
        st.session_state["exclusions-refused"] = f"These rules were not applied. {error}"
        if not isinstance(error, ChangedError):
            return
    _discard(entry)


def _percentage(entry: Entry, name: str, label: str, least: float = 0.0, disabled: bool = False) -> None:
    st.number_input(
        label,
        least,
        100.0,
        None,
        1.0,
        "%g",
        **_control(entry, name),
        placeholder="No limit",
        disabled=disabled,
    )


def _fields(entry: Entry) -> None:
    """Those that the data can't answer are disabled, unless they are set and so must be cleared."""
    data, rules = entry.stored(), entry.about.exclusions
    lacks = quality(data, ["participant"]).isna().all()
    no_times = lacks["fast_share"] and rules.max_fast is None
    left, middle, right, last = st.columns(4)
    with left:
        _percentage(entry, "max_missed", "Missed more than this % of trials")
        st.number_input(
            "Skip this many first trials",
            0,
            **_control(entry, "skip_first"),
            help="They count in no analysis, but a learning model still learns from them.",
        )
    with middle:
        _percentage(entry, "max_one_response", "One response on more than this %", least=50.0)
        st.multiselect(
            "Exclude by hand",
            data.participants,
            **_control(entry, "by_hand"),
            placeholder="Nobody",
            select_all=False,
            help="These participants' trials are also left out of any anonymous study file.",
        )
    with right:
        _percentage(entry, "max_fast", "Too fast on more than this %", disabled=no_times)
        st.number_input(
            "Too fast is under (seconds)",
            0.01,
            5.0,
            None,
            0.01,
            **_control(entry, "fast_seconds"),
            placeholder=f"{FAST_SECONDS:g}",
            disabled=no_times,
        )
    with last:
        st.number_input(
            "Reward rate less chance is below",
            -1.0,
            1.0,
            None,
            0.01,
            "%g",
            **_control(entry, "min_performance"),
            placeholder="No limit",
            help="On Daw's task even planners gain little, so many careful people fall below chance by luck.",
            disabled=lacks["performance"] and rules.min_performance is None,
        )
        with st.container(horizontal=True, wrap=False, height=68, border=False, vertical_alignment="bottom"):
            st.button("Apply exclusions", on_click=_apply, args=(entry,), type="primary")
            if _typed(entry) != rules:
                st.button("Discard", on_click=_discard, args=(entry,))


def form(entry: Entry) -> Exclusions | None:
    """The rules that are typed, if they aren't those that are applied."""
    _fill(entry)
    _fields(entry)
    if refusal := st.session_state.pop("exclusions-refused", ""):
        widgets.notice(refusal, "error")
    rules, everyone = entry.about.exclusions, labels.count(len(entry.stored().participants), "participant")
    widgets.small(
        " ".join([*rules.describe(), f"Analysed: {len(entry.analysed().participants):,} of {everyone}."])
    )
    return _typed(entry) if _typed(entry) != rules else None
