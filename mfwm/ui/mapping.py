"""The form in which a user says what a lab's columns mean. It starts from a proposal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from mfwm.errors import listed
from mfwm.reading import propose
from mfwm.reading.fields import USUAL_STAGE
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Files
from mfwm.reading.propose import FEW, Preview
from mfwm.ui import widgets

ABSENT = "(not in the files)"
MEANINGS = {
    "participant": "Participant",
    "condition": "Condition",
    "visit": "Visit or session",
    "trial": "Trial number",
    "initial_state": "Initial state",
    "choice": "First-stage choice (the stimulus, not the key)",
    "final_state": "Final state",
    "common": "Transition",
    "second_choice": "Second-stage choice (the stimulus)",
    "reward": "Reward",
    "missed": "Missed-trial flag",
    "best_state": "The better final state",
    "rt1": "First-stage response time",
    "rt2": "Second-stage response time",
}
FLAGS = {
    "common": ("Common", "Rare"),
    "reward": ("Rewarded", "Not rewarded"),
    "missed": ("Missed", "Not missed"),
}
ABOUT_PEOPLE = ("participant", "condition", "visit")


def _pick(
    label: str, options: Sequence[str], proposed: str | None, key: str, absent: str = ABSENT
) -> str | None:
    options = [absent, *options]
    chosen = st.selectbox(label, options, options.index(proposed) if proposed in options else 0, key=key)
    return None if chosen == absent else chosen


def _several(label: str, options: Sequence[str], proposed: Sequence[str], key: str) -> list[str]:
    options = list(dict.fromkeys([*options, *proposed]))
    return st.multiselect(
        label, options, list(proposed), key=key, accept_new_options=True, placeholder="none", select_all=False
    )


def _files(grids: Sequence[Grid], key: str) -> Files:
    proposed = propose.propose_files(grids)
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        exclude = _several(
            "Leave out files named", propose.name_patterns(grids), proposed.exclude, f"{key}-exclude"
        )
    with right:
        header = st.checkbox("The files have a row of column names", proposed.header, key=f"{key}-header")
        mark = (
            None
            if header
            else _pick(
                "Trials start after the row with",
                propose.preamble_marks(grids),
                None,
                f"{key}-mark",
                "(found by the rows' shape)",
            )
        )
    return Files(exclude=exclude, header=header, start_after=mark or "")


def _rows(preview: Preview, proposal: dict[str, Any], values: dict[str, Any], key: str) -> Preview:
    names, keep = preview.rows.names, {}
    proposed = list(proposal["rows"]["keep"].items())
    for number in range(3):
        left, right = st.columns(2)
        first, wanted = proposed[number] if number < len(proposed) else (None, [])
        with left:
            column = _pick(
                "Keep only rows whose column" if not number else "and whose column",
                names,
                first,
                f"{key}-keep{number}",
                "(keep every row)",
            )
        if not column:
            break
        with right:
            if kept := _several(
                "is one of",
                preview.values(column),
                wanted if column == first else [],
                f"{key}-keep{number}-{column}",
            ):
                keep[column], preview = kept, preview.keeping(column, kept)
    values["rows"] = {"keep": keep}

    stages = proposal.get("stages", {})
    left, middle, right = st.columns([2, 1, 1])
    with left:
        column = _pick(
            "Two rows a trial: the column that tells the stage",
            names,
            stages.get("column"),
            f"{key}-stages",
            "(one row a trial)",
        )
    if column:
        chosen: dict[str, Any] = {"column": column}
        for place, stage in ((middle, "first"), (right, "second")):
            with place:
                chosen[stage] = _several(
                    f"{stage.title()} stage",
                    preview.values(column),
                    stages[stage] if column == stages.get("column") else [],
                    f"{key}-{stage}-{column}",
                )
        if chosen["first"] and chosen["second"]:
            values["stages"], preview = chosen, replace(preview, stages=chosen)
    return preview


def _participants(grids: Sequence[Grid], preview: Preview, values: dict[str, Any], key: str) -> list[str]:
    """The participants table's columns, if the user names one."""
    used = {sheet.grid for sheet in preview.rows.sheets}
    others = {grid.name.rpartition("/")[2]: grid for grid in grids if grid.columns and grid not in used}
    if not others:
        return []
    left, right = st.columns(2)
    with left:
        file = _pick(
            "A table of participants, with groups or covariates", list(others), None, f"{key}-side", "(none)"
        )
    if not file:
        return []
    columns = Preview.of([others[file]], Files()).rows.names
    values["participants"] = {
        "file": file,
        "id": right.selectbox("Its column of ids", columns, key=f"{key}-side-{file}"),
    }
    return columns


def _spelling(name: str, column: str, preview: Preview, key: str) -> dict[str, Any]:
    """What the values of a chosen column mean."""
    stage = USUAL_STAGE.get(name)
    counts = preview.counts(column, stage)
    counts = counts if len(counts) else preview.counts(column)
    seen, proposed = list(counts.index[: 4 * FEW]), propose.propose_values(name, counts)
    entry: dict[str, Any] = {}
    if name in FLAGS:
        for side, label in zip(("yes", "no"), FLAGS[name], strict=True):
            entry[side] = _several(label, seen, proposed[side], f"{key}-{side}")
    if name == "final_state" and len(counts) > 3:
        first = [value for value, state in proposed.get("labels", {}).items() if state == "A"]
        if first := _several("Implied by the second choice: state A is", seen, first, f"{key}-labels"):
            entry["labels"] = {value: "A" if value in first else "B" for value in seen}
    if name in ("rt1", "rt2"):
        entry["unit"] = st.selectbox("Unit", ["s", "ms"], int(proposed["unit"] == "ms"), key=f"{key}-unit")
    if "missing" in proposed and name != "missed":
        entry["missing"] = _several("No response", seen, proposed["missing"], f"{key}-missing")
    if (
        name in ("choice", "final_state", "second_choice")
        and len(counts) - len(entry["missing"]) > 2 + 2 * (name == "second_choice")
        and "labels" not in entry
    ):
        entry["per_participant"] = st.checkbox("Labels differ between participants", key=f"{key}-own")
    if name == "trial":
        entry["restarts"] = st.checkbox("Numbers start again in each block", key=f"{key}-restarts")
    if name == "initial_state" and (
        second := _pick("Second symbol's column", preview.rows.names, None, f"{key}-second")
    ):
        entry["column"] = [column, second]
    if name in ABOUT_PEOPLE and preview.rows.column(column).blank.any():
        entry["fill"] = st.checkbox("Fill empty cells from above", key=f"{key}-fill")
    if preview.stages and stage and name != "choice":
        rows = {"the usual row": None, "first-stage row": 1, "second-stage row": 2}
        entry["stage"] = rows[st.selectbox("Read from", rows, key=f"{key}-stage")]
    return entry


def _meanings(
    preview: Preview, proposal: dict[str, Any], side: list[str], values: dict[str, Any], key: str
) -> None:
    columns = {name: {"column": [name]} for name in preview.rows.names}
    in_table = {f"{name} (participants table)": {"source": "participants", "column": [name]} for name in side}
    for name, label in MEANINGS.items():
        sources: dict[str, dict[str, Any]] = {**columns}
        if name in ABOUT_PEOPLE:
            sources |= preview.name_parts()
        if name in ("condition", "visit", "best_state"):
            sources |= in_table
        proposed = proposal.get(name, {})
        first = next((text for text, source in sources.items() if source.items() <= proposed.items()), None)
        left, right = st.columns([1, 2], vertical_alignment="bottom")
        with left:
            chosen = _pick(label, list(sources), first, f"{key}-{name}")
        if chosen:
            values[name] = dict(sources[chosen])
            if "source" not in values[name]:
                with right, st.container(horizontal=True, vertical_alignment="bottom"):
                    if name not in FLAGS:
                        with st.container(width=200):
                            widgets.small(listed(preview.counts(chosen, USUAL_STAGE.get(name)).index, 4))
                    values[name] |= _spelling(
                        name, chosen, preview, f"{key}-{name}-{chosen}-{preview.stages}"
                    )


def _design(preview: Preview, values: dict[str, Any], key: str) -> None:
    source = values.get("final_state") or (values.get("choice", {}) if "common" in values else {})
    states = sorted(set(source["labels"].values())) if "labels" in source else []
    if not states and "column" in source:
        states = [
            state
            for state in preview.values(source["column"][0], None if "final_state" in values else 1)
            if state not in source["missing"]
        ]
    if len(states) == 2:
        chosen = {}
        for place, state, which in zip(st.columns(2), states, ("first", "second"), strict=True):
            with place:
                chosen[state] = st.multiselect(
                    f"Reward probabilities of the {which} final state",
                    preview.rows.names,
                    max_selections=2,
                    key=f"{key}-p-{which}",
                    placeholder="unknown",
                )
                widgets.small(
                    f"State {state}: one column, or one for each option in the order of their labels."
                )
        if any(chosen.values()):
            values["reward_probabilities"] = chosen
    if "condition" in values:
        rules = {
            "(no id is in two conditions)": None,
            "one person who did both": "same-person",
            "different people, numbered afresh": "different-people",
        }
        values["design"] = {
            "repeated_ids": rules[st.selectbox("The same id in two conditions is", rules, key=f"{key}-ids")]
        }


def form(grids: Sequence[Grid], key: str) -> dict[str, Any]:
    """`key` names this upload, so that another upload starts afresh."""
    st.markdown("##### Files and rows")
    files = _files(grids, key)
    key = f"{key}-{files.model_dump_json()}"
    if st.session_state.get("proposal", ("",))[0] != key:
        st.session_state["proposal"] = key, Preview.of(grids, files), propose.propose(grids, files)
    _, preview, proposal = st.session_state["proposal"]
    widgets.small(
        f"The first rows of {preview.rows.sheets[0].grid.name}. Files like it: {len(preview.rows.sheets):,}."
    )
    st.dataframe(preview.head(), hide_index=True, height=215)
    values: dict[str, Any] = {"files": files.model_dump()}
    side = _participants(grids, preview, values, key)
    preview = _rows(preview, proposal, values, key)
    st.markdown("##### Columns and values")
    st.caption(
        "These are proposals: check each one. Empty cells, NA, null and negative response times always "
        "count as no response."
    )
    _meanings(preview, proposal, side, values, key)
    _design(preview, values, key)
    return values
