"""The controls for what a log's events mean, and for what an array's axes count."""

from contextlib import suppress
from typing import Any

import streamlit as st

from mfwm.errors import InputError
from mfwm.reading.questions import Interview
from mfwm.reading.shaping import axes, shape
from mfwm.reading.shaping.logs import kinds
from mfwm.reading.shaping.settings import EVENT_WORDS
from mfwm.ui import widgets
from mfwm.ui.mapping_form import Form
from mfwm.ui.upload import Upload

MOST_OFFERED = 300  # a rarer event can be typed
ROWS = [
    ("start", "choice", "final_state"),
    ("reward", "no_reward", "second_choice"),
    ("onset", "second_onset", "forced", "end"),
]
UNITS = {"As the trials' length suggests": None, "Seconds": "s", "Milliseconds": "ms"}


def form(upload: Upload) -> None:
    """Stands above the summary if the files are logs of events, or have an array whose axes are in doubt."""
    _events(upload)
    _axes(upload)


def _said(upload: Upload) -> dict[str, Any]:
    """The events as they stand, also where they gave no table that could be read."""
    if "events" in upload.values or upload.unedited.layout:
        return upload.values.get("events", {})
    with suppress(InputError):
        return shape.propose(upload.grids, Interview(upload.answers)).get("events", {})
    return shape.picked(upload.answers)


def _pick(upload: Upload, said: dict[str, Any], meaning: str, key: str) -> None:
    """Other events make another table, so a proposal starts afresh. A given layout is only edited."""
    chosen = st.session_state[key]
    if upload.unedited.known_as or () in upload.edits:
        upload.edit(("events", meaning), chosen or None)
    else:
        picks = {name: said.get(name, []) for name in EVENT_WORDS} | {meaning: chosen}
        upload.answers, upload.dismissed = shape.as_answers(picks), set()


def _events(upload: Upload) -> None:
    if not (logs := shape.logs_in(upload.grids)):
        return
    said, counts = _said(upload), kinds(logs)
    title = "What the logs' events mean" if said else "Read the trials from the logs of events instead"
    with st.expander(title, expanded=bool(said) or not upload.unedited.layout):
        widgets.small(
            "Each event has its count beside it, and # stands for a number. Values such as block:2 become "
            "columns by themselves. The onsets are needed only for response times."
        )
        for row in ROWS:
            for column, meaning in zip(st.columns(len(row)), row, strict=True):
                key = f"events-{upload.key}-{meaning}"
                st.session_state[key] = said.get(meaning, [])
                column.multiselect(
                    EVENT_WORDS[meaning].capitalize(),
                    list(dict.fromkeys([*list(counts)[:MOST_OFFERED], *said.get(meaning, [])])),
                    format_func=lambda name: f"{name} ({counts[name]:,})" if name in counts else name,
                    key=key,
                    on_change=_pick,
                    args=(upload, said, meaning, key),
                    accept_new_options=True,
                    placeholder="none",
                    select_all=False,
                )
        if "events" in upload.values and not all(log.unit for log in logs):
            with st.container(width=300):
                Form(upload).one_of("The unit of the time stamps", ("events", "unit"), UNITS)


def _axes(upload: Upload) -> None:
    """For the arrays that raised no question, so that their reading can be corrected too."""
    asked = {question.text for question in upload.unedited.questions}
    for name, (array, *_) in shape.arrays_in(upload.grids).items():
        if shape.axes_question(name) not in asked:
            orders = dict.fromkeys([array.usual, *array.possible])
            options = {axes.in_words(order, array.shape): list(order) for order in orders}
            with st.container(width=450):
                Form(upload).one_of(f"The axes of {widgets.literal(name)}", ("axes", name), options)
