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
from mfwm.ui.upload import Path

ABSENT = "(not in the files)"
MEANINGS = {
    "participant": "Participant",
    "choice": "First-stage choice",
    "final_state": "Final state",
    "reward": "Reward",
    "common": "Transition",
    "mapping": "Which way the transitions run, if they reverse",
    "second_choice": "Second-stage choice",
    "trial": "Trial number",
    "condition": "Condition",
    "visit": "Visit or session",
    "run": "Run within a visit",
    "initial_state": "Initial state",
    "key": "Key or side of the first choice",
    "forced": "Forced first choice",
    "second_forced": "Forced second choice",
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
    "forced": ("Forced", "Free"),
    "second_forced": ("Forced", "Free"),
}
CHOSEN = ("choice", "final_state", "second_choice", "key")
ABOUT_PEOPLE = ("participant", "condition", "visit", "run")


def _says_no(value: str) -> bool:
    return bool(LOSSES.search(value.lower())) or value.lower() == "free"


def _entry(name: str, rows: Rows, column: str) -> dict[str, Any]:
    """A newly chosen column, with a first guess at what its values mean."""
    entry: dict[str, Any] = {"column": [column]}
    found = column_of(rows, column)
    two = labels_and_codes(found, 2) if name in (*CHOSEN, *FLAGS) else None
    if two and not two[2]:
        entry["missing"] = two[1]
        if name in FLAGS:
            no, yes = sorted(two[0], key=lambda value: not _says_no(value))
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


def _further(form: Form, path: Path, rows: Rows) -> None:
    """`path` leads to a meaning or a moderator."""
    more = st.popover("More", key="-".join(["map-more", *path]), on_change="rerun")
    if not more.open:
        return
    with more:
        if form.get((*path, "column")) and form.get((*path, "source"), "column") == "column":
            form.several("Columns, joined in this order", (*path, "column"), rows.names)
        shown = ", ".join(f"{value} = {label}" for value, label in form.get((*path, "labels"), {}).items())
        st.text_input(
            "Labels for its values",
            placeholder="1 = A, 2 = A, 3 = B, 4 = B",
            **form.bound((*path, "labels"), shown, _parsed_labels),
        )
        form.text("A regular expression whose first group is the value", (*path, "pattern"))
        form.switch("Fill empty cells from above", (*path, "fill"))
        form.switch("Some files lack it", (*path, "optional"))
        if path[0] in CHOSEN:
            form.switch("Its two labels differ between participants", (*path, "per_participant"))


def _stage(form: Form, path: Path) -> None:
    named = [kind[0] for kind in stage_names(form) if kind]
    stages: list[str | int] = [*named] if named else [*range(1, 9)]
    current = form.get((*path, "stage"))
    options = {"Any row that has it": None} | {
        f"The row {stage}": stage for stage in [*stages, current] if stage
    }
    form.one_of("Read from", (*path, "stage"), options)


def _parsed_range(text: str) -> list[str] | None:
    """The layout checks that these are two numbers."""
    return (
        [end.strip() for end in text.replace("−", "-").replace(",", ".").split("to")]
        if text.strip()
        else None
    )


def _amounts(form: Form) -> None:
    entry = form.get(("reward",))

    def stored(ticked: bool) -> dict[str, Any]:
        """A reward has amounts and a range, or else yes and no."""
        rest = {key: value for key, value in entry.items() if key not in ("yes", "no", "range")}
        return rest | {"amounts": ticked}

    has_amounts = entry.get("amounts", False)
    st.checkbox("Any amount, such as points", **form.bound(("reward",), has_amounts, stored, "amounts"))
    if has_amounts:
        shown = " to ".join(str(end).removesuffix(".0") for end in entry.get("range", []))
        st.text_input(
            "Lowest and highest amount, as -4 to 5",
            placeholder="as in the data",
            **form.bound(("reward", "range"), shown, _parsed_range),
        )


def _meaning(form: Form, name: str, rows: Rows, in_table: list[str]) -> None:
    _source(form, name, rows, in_table)
    column = form.get((name, "column"), [""])[0]
    if form.get((name, "source"), "column") == "column" and heading(column) in map(heading, rows.names):
        seen = values_in(rows, column)
        if "stages" in form.values and name not in ABOUT_PEOPLE:
            _stage(form, (name,))
        if name == "reward":
            _amounts(form)
        if name in FLAGS and not form.get((name, "amounts")):
            for side, label in zip(("yes", "no"), FLAGS[name], strict=True):
                form.several(label, (name, side), seen)
        if name in ("rt1", "rt2"):
            form.one_of("Unit", (name, "unit"), {"Seconds": None, "Milliseconds": "ms"})
        if name in (*CHOSEN, "reward", "common", "rt1", "rt2"):
            form.several("Codes for no response", (name, "missing"), seen)
        if name == "trial":
            form.switch("Numbers start again in each block", (name, "restarts"))
    elif name not in form.values or (column and form.get((name, "source")) != "participants"):
        return
    _further(form, (name,), rows)


def _moderators(form: Form, rows: Rows) -> None:
    given = form.get(("moderators",), {})

    def stored(chosen: list[str]) -> dict[str, Any] | None:
        """A name that is no column's begins with the first column, which the user then changes."""
        return {
            name: given.get(name, {"column": [name if name in rows.names else rows.names[0]]})
            for name in chosen
        } or None

    st.multiselect(
        "Moderators: choose a column, or type a name such as stake",
        list(dict.fromkeys([*given, *rows.names])),
        accept_new_options=True,
        placeholder="unused columns with a few values",
        select_all=False,
        **form.bound(("moderators",), list(given), stored),
    )
    for name in given:
        path = ("moderators", name)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            form.one_of(
                f"Column of {widgets.literal(name)}", (*path, "column"), {one: [one] for one in rows.names}
            )
            if "stages" in form.values:
                _stage(form, path)
            _further(form, path, rows)
    form.switch("Every unused column of numbers is a moderator", ("design", "numeric_moderators"))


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
    _moderators(form, rows)
