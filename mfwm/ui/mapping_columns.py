"""The part of the mapping that says which column holds each meaning, and how its values are spelled."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mfwm import labels
from mfwm.errors import listed
from mfwm.reading.layout import heading
from mfwm.reading.proposal import names
from mfwm.reading.proposal.columns import labels_and_codes
from mfwm.reading.proposal.words import LOSSES
from mfwm.reading.rows import Rows
from mfwm.ui import widgets
from mfwm.ui.mapping_form import Form, column_of, stage_names, values_in

ABSENT = "(not in the files)"
MEANINGS = {
    "participant": "Participant",
    "choice": "First-stage choice",
    "final_state": "Final state",
    "reward": "Reward",
    "common": "Transition",
    "second_choice": "Second-stage choice",
    "trial": "Trial number",
    "condition": "Condition",
    "visit": "Visit or session",
    "initial_state": "Initial state",
    "missed": "Missed-trial flag",
    "rt1": "First-stage response time",
    "rt2": "Second-stage response time",
    "best_state": "The better final state",
    "simulated": "Simulated-data flag",
}
FLAGS = {
    "common": ("Common", "Rare"),
    "reward": ("Rewarded", "Unrewarded"),
    "missed": ("Missed", "Not missed"),
}
CHOSEN = ("choice", "final_state", "second_choice")
ABOUT_PEOPLE = ("participant", "condition", "visit")


def _entry(name: str, rows: Rows, column: str) -> dict[str, Any]:
    """A newly chosen column, with a first guess at what its values mean."""
    entry: dict[str, Any] = {"column": [column]}
    found = column_of(rows, column)
    two = labels_and_codes(found, 2) if name in (*CHOSEN, *FLAGS) else None
    if two and not two[2]:
        entry["missing"] = two[1]
        if name in FLAGS:
            no, yes = sorted(two[0], key=lambda value: not LOSSES.search(value.lower()))
            entry |= {"yes": [yes], "no": [no]}
    return entry


def _source(form: Form, name: str, rows: Rows, in_table: list[str]) -> None:
    options: dict[str, Any] = {ABSENT: None} | {column: {"column": [column]} for column in rows.names}
    if name in ABOUT_PEOPLE:
        grids = [sheet.grid for sheet in rows.sheets]
        wholes = [names.part(grids, source) for source in ("file", "folder", "sheet")]
        for part in [*filter(None, wholes), *names.parts(grids)]:
            options[f"{labels.capitalised(part.label)} ({listed(dict.fromkeys(part.values), 2)})"] = (
                part.entry
            )
    if name in ("condition", "visit", "best_state"):
        options |= {
            f"{column} (participants table)": {"source": "participants", "column": [column]}
            for column in in_table
        }
    entry, current = form.get((name,)), ABSENT
    if entry:
        source, columns = entry.get("source", "column"), list(map(heading, entry.get("column", [])[:1]))
        alike = [
            text
            for text, option in options.items()
            if option
            and option.get("source", "column") == source
            and list(map(heading, option.get("column", []))) == columns
        ]
        exact = [text for text in alike if options[text].get("pattern", "") == entry.get("pattern", "")]
        current = next(iter([*exact, *alike]), ABSENT)

    def stored(text: str) -> Any:
        return _entry(name, rows, text) if text in rows.names else options[text]

    st.selectbox(MEANINGS[name], list(options), width=260, **form.bound((name,), current, stored))


def _parsed_labels(text: str) -> dict[str, str] | None:
    pairs = [pair.partition("=") for pair in text.split(",")]
    return {value.strip(): label.strip() for value, equals, label in pairs if equals} or None


def _further(form: Form, name: str, rows: Rows) -> None:
    if form.get((name, "column")) and form.get((name, "source"), "column") == "column":
        form.several("Columns, joined in this order", (name, "column"), rows.names)
    shown = ", ".join(f"{value} = {label}" for value, label in form.get((name, "labels"), {}).items())
    st.text_input(
        "Labels for its values",
        placeholder="1 = A, 2 = A, 3 = B, 4 = B",
        **form.bound((name, "labels"), shown, _parsed_labels),
    )
    form.text("A regular expression whose first group is the value", (name, "pattern"))
    form.switch("Fill empty cells from above", (name, "fill"))
    form.switch("Some files lack it", (name, "optional"))
    if name in CHOSEN:
        form.switch("Its two labels differ between participants", (name, "per_participant"))


def _meaning(form: Form, name: str, rows: Rows, in_table: list[str]) -> None:
    _source(form, name, rows, in_table)
    column = form.get((name, "column"), [""])[0]
    if form.get((name, "source"), "column") == "column" and heading(column) in map(heading, rows.names):
        seen = values_in(rows, column)
        if "stages" in form.values and name not in ABOUT_PEOPLE:
            named = [kind[0] for kind in stage_names(form) if kind]
            stages: list[str | int] = [*named] if named else [*range(1, 9)]
            current = form.get((name, "stage"))
            options = {"Any row that has it": None} | {
                f"The row {stage}": stage for stage in [*stages, current] if stage
            }
            form.one_of("Read from", (name, "stage"), options)
        for side, label in zip(("yes", "no"), FLAGS.get(name, ()), strict=False):
            form.several(label, (name, side), seen)
        if name in ("rt1", "rt2"):
            form.one_of("Unit", (name, "unit"), {"Seconds": None, "Milliseconds": "ms"})
        if name in (*CHOSEN, "reward", "common", "rt1", "rt2"):
            form.several("Codes for no response", (name, "missing"), seen)
        if name == "trial":
            form.switch("Numbers start again in each block", (name, "restarts"))
    elif name not in form.values or (column and form.get((name, "source")) != "participants"):
        return
    more = st.popover("More", key=f"map-more-{name}", on_change="rerun")
    if more.open:
        with more:
            _further(form, name, rows)


def _first_rows(rows: Rows) -> None:
    first = rows.take(np.arange(min(400, len(rows.index))))
    shown = {}
    for name in first.names:
        if not first.is_ambiguous(name):
            cells = first.column(name)
            shown[name] = cells.values[cells.code].str.slice(0, 60)
    widgets.small(
        f"The first rows of {rows.sheets[0].grid.name}. A choice is the stimulus, not the key that was "
        "pressed."
    )
    st.dataframe(pd.DataFrame(shown), hide_index=True, height=180)


def meanings(form: Form, rows: Rows, in_table: list[str]) -> None:
    """`in_table` are the columns of the participants table."""
    _first_rows(rows)
    for name in MEANINGS:
        with st.container(horizontal=True, vertical_alignment="bottom", key=f"meaning-{name}"):
            _meaning(form, name, rows, in_table)
