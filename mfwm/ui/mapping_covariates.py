"""Each covariate's values, and the controls to rename it, name its levels and mark its codes."""

from typing import Any

import pandas as pd
import streamlit as st

from mfwm.errors import listed
from mfwm.reading.assemble import Reading
from mfwm.reading.covariates import LONGEST_LEVEL
from mfwm.reading.layout import heading, is_reserved
from mfwm.reading.study.gather import TRIAL_FILES, Candidate
from mfwm.reading.study.settings import Covariate
from mfwm.tables import to_html
from mfwm.trials.coding import MAX_LEVELS, is_number, plain
from mfwm.trials.moderators import own_names
from mfwm.ui import widgets
from mfwm.ui.mapping_form import Form

MOST_LISTED = 6  # numbers with more values than this are given as a range


def _in_words(candidate: Candidate) -> str:
    values = candidate.values
    if values is None:
        return f"not used, as {candidate.why_not}"
    if is_number(values) and values.nunique() > MOST_LISTED:
        return f"{plain(values.min())} to {plain(values.max())}, median {values.median():.4g}"
    counts = values.value_counts().sort_index()
    names = map(plain, counts.index) if is_number(values) else counts.index
    return listed((f"{name} ({count:,})" for name, count in zip(names, counts, strict=True)), MAX_LEVELS)


def _overview(candidates: list[Candidate]) -> None:
    rows = pd.DataFrame(
        {
            "Covariate": [each.name for each in candidates],
            "Values": [_in_words(each) for each in candidates],
            "Unknown": [
                "" if each.values is None else f"{each.values.isna().sum():,}" for each in candidates
            ],
            "From": [listed(each.places, 3) for each in candidates],
        }
    )
    if len(rows) <= widgets.MOST_PLAIN_ROWS:
        st.html(to_html(rows))
    else:
        st.dataframe(rows, hide_index=True)


def show(form: Form, reading: Reading) -> None:
    # Trial files have many columns that never change, such as the task's version. A note lists those.
    candidates = {
        each.key: each
        for each in reading.gathered.candidates
        if each.places != [TRIAL_FILES] or len(each.written) > 1
    }
    if not candidates:
        return
    widgets.title("Covariates")
    _overview(list(candidates.values()))
    key = f"covariate-{form.upload.key}"
    chosen = st.selectbox(
        "Rename a covariate, name its levels or mark its codes",
        ["", *candidates],
        format_func=lambda key: key or "(choose a covariate)",
        key=key,
        width=420,
    )
    if chosen:
        others = [each for each in candidates.values() if each.key != chosen]
        taken = [*(each.name for each in others), *(each.key for each in others), *own_names(reading.data)]
        with st.container(border=True):
            settings = reading.layout.covariates.get(chosen, Covariate())  # with the answers to questions
            _controls(form, candidates[chosen], settings.in_brief(), taken)


def _controls(form: Form, candidate: Candidate, settings: dict[str, Any], taken: list[str]) -> None:
    path = ("covariates", candidate.key)
    refused = f"covariate-{form.upload.key}-refused"
    unknown = settings.get("unknown", [])

    def renamed(typed: str) -> str | None:
        name = " ".join(typed.split())
        if name and (not heading(name) or is_reserved(name) or heading(name) in map(heading, taken)):
            st.session_state[refused] = f"The name {name!r} is taken. Choose another."
            return settings.get("name")
        return name if name not in ("", candidate.key) else None

    def marked(codes: list[str]) -> dict[str, object]:
        """A code that the user takes off the list is a real value, and is not asked about again."""
        real = [code for code in dict.fromkeys([*settings.get("real", []), *unknown]) if code not in codes]
        return settings | {"unknown": codes, "real": real}

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "Its name", max_chars=LONGEST_LEVEL, **form.bound((*path, "name"), candidate.name, renamed)
        )
        st.multiselect(
            "Values that mean unknown",
            list(dict.fromkeys([*unknown, *candidate.written])),
            placeholder="none",
            select_all=False,
            **form.bound(path, unknown, marked, "unknown"),
        )
        form.switch("Don't use it", (*path, "use"), on=False)
    if problem := st.session_state.pop(refused, ""):
        widgets.notice(problem, "error")
    values = [value for value in candidate.written if value not in unknown]
    if len(values) <= MAX_LEVELS:
        with st.container(horizontal=True):
            for value in values:
                level = (*path, "levels", value)
                bound = form.bound(level, form.get(level, ""), lambda typed: typed.strip() or None)
                label = f"Name for {widgets.literal(value[:LONGEST_LEVEL])}"
                st.text_input(label, max_chars=LONGEST_LEVEL, placeholder=value, width=180, **bound)
