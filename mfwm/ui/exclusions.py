"""The form for a data set's exclusions."""

import streamlit as st

from mfwm.store.datasets import Entry
from mfwm.trials.exclusions import Exclusions


def _share(label: str, value: float | None, least: float = 0.0, disabled: bool = False) -> float | None:
    percent = st.number_input(
        label,
        least,
        100.0,
        None if value is None else 100 * value,
        1.0,
        "%g",
        placeholder="off",
        disabled=disabled,
    )
    return None if percent is None else percent / 100


def form(entry: Entry) -> Exclusions | None:
    """The new rules, once the user applies them."""
    data, rules = entry.stored(), entry.about.exclusions
    untimed = bool(data.trials["rt1"].isna().all())
    with st.form(f"exclusions-{entry.id}", border=False):
        left, middle, right = st.columns(3)
        with left:
            max_missed = _share("Missed more than (% of trials)", rules.max_missed)
            skip_first = st.number_input("Skip the first trials", 0, value=rules.skip_first)
        with middle:
            max_one_response = _share("One response on more than (%)", rules.max_one_response, least=50.0)
            by_hand = st.multiselect("By hand", data.participants, rules.by_hand, placeholder="nobody")
        with right:
            max_fast = _share("Fast responses on more than (%)", rules.max_fast, disabled=untimed)
            fast_seconds = st.number_input(
                "Fast means under (s)", 0.01, 5.0, rules.fast_seconds, 0.01, disabled=untimed
            )
        if st.form_submit_button("Apply exclusions"):
            return Exclusions.checked(
                max_missed=max_missed,
                max_one_response=max_one_response,
                max_fast=max_fast,
                fast_seconds=fast_seconds,
                by_hand=by_hand,
                skip_first=skip_first,
            )
    return None
