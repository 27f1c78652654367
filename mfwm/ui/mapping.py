"""The parts of a layout that are about no one column: which files and rows are read, and the design."""

import glob
from itertools import product
from typing import Any

import streamlit as st
import tomli_w

from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading.proposal import tables
from mfwm.reading.rows import Rows
from mfwm.trials.dataset import DataSet
from mfwm.ui import mapping_people, mapping_sources, mapping_values, widgets
from mfwm.ui.mapping_form import Form
from mfwm.ui.meanings import MEANINGS
from mfwm.ui.upload import AUTOMATIC, Path, Upload

MOST_ROUTE_LABELS = 8  # a column with more is the wrong one, and its routes would be too many to list


def _which_tables(form: Form) -> None:
    """Choosing other tables clears the columns' meanings."""
    rows = mapping_sources.all_rows(form)
    found = {}
    for family in mapping_sources.families(form):
        others = f" and {len(family.grids) - 1:,} like it" if len(family.grids) > 1 else ""
        found[f"{family.grids[0].name}{others} ({family.height:,} rows)"] = family
    read = rows.sheets[0].grid if rows else None
    now = next((text for text, family in found.items() if read in family.grids), None)

    def changes(text: str) -> dict[Path, Any]:
        form.upload.said.table = found[text].grids[0].name
        shape = {name: form.values[name] for name in ("events", "axes") if name in form.values}
        return {(): shape | {"participant": {"source": "file"}, "files": found[text].files}}

    if len(found) > 1 or (found and not now):
        st.selectbox("The trials are in", list(found), **form.bound_to("tables", now, changes))


def _files(form: Form) -> None:
    _which_tables(form)
    grids = [grid for grid in form.upload.shaped(form.values) if grid.columns or grid.damage]
    patterns = [
        f"*{word}*" for word in tables.PRACTICE_WORDS if any(word in grid.name.lower() for grid in grids)
    ]
    patterns += [glob.escape(grid.name.rpartition("/")[2]) for grid in grids[:300]]
    left, right = st.columns(2)
    with left:
        form.several("Leave out files named", ("files", "exclude"), patterns)
    with right:
        form.several("Read only files named", ("files", "include"), patterns)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.checkbox(
            "The files have no row of column names",
            **form.bound_to(
                "header",
                not form.get(("files", "header"), True),
                lambda ticked: {("files", "header"): not ticked, ("files", "width"): None},
            ),
        )
        if not form.get(("files", "header"), True):
            widths = sorted({grid.width for grid in grids if grid.columns and not grid.header})
            form.one_of(
                "Read tables of",
                ("files", "width"),
                {"any width": None} | {f"{n} columns": n for n in widths},
            )
        form.text("Trials start after the row with this cell", ("files", "start_after"))


def _rows(form: Form, data: DataSet | None) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form.several("Leave out these participants", ("rows", "without"), data.participants if data else [])
        copies = {"Ask me": None, "Keep the first": "drop", "Keep every copy": "keep"}
        form.one_of("If a session is there twice", ("rows", "copies"), copies)
        form.switch(
            "Drop the practice before the trial numbers start again",
            ("rows", "practice"),
            on="before-restart",
        )


def _from_participants_table(form: Form, columns: list[str]) -> None:
    """Once chosen, such a column stands in the table of first rows."""
    options = {column: {"source": "participants", "column": [column]} for column in columns}
    with st.container(horizontal=True):
        for name in ("condition", "visit") if columns else ():
            is_from_table = form.get((name, "source")) == "participants"
            now = form.get((name, "column"))[0] if is_from_table else None
            st.selectbox(
                f"{MEANINGS[name]} from the participants table",
                list(dict.fromkeys([*options, *filter(None, [now])])),
                None,
                placeholder="no",
                **form.bound((name,), now, options.get, "from-table"),
            )


def _labels(form: Form, rows: Rows, name: str) -> list[str]:
    """A meaning's values as they are read."""
    if name not in form.values:
        return []
    seen = mapping_values.seen_values(form, rows, (name,))[:MOST_ROUTE_LABELS]
    meant = [mapping_values.meaning_of((name,), form.values[name], value) for value in seen]
    return list(dict.fromkeys(label for label in meant if label and label != mapping_values.NO_RESPONSE))


def _routes(form: Form, rows: Rows) -> None:
    path = ("design", "common_routes")
    steps = [_labels(form, rows, "choice"), _labels(form, rows, "final_state") or ["A", "B"]]
    possible = [*product(*steps), *product(_labels(form, rows, "initial_state"), *steps)]
    routes = {" → ".join(route): list(route) for route in [*possible, *form.get(path, [])]}
    now = [" → ".join(route) for route in form.get(path, [])]
    st.multiselect(
        "Common routes, from a choice to a final state",
        list(routes),
        placeholder="inferred for each participant",
        select_all=False,
        **form.bound(path, now, lambda chosen: [routes[text] for text in chosen] or None),
    )


def _design(form: Form, rows: Rows | None, data: DataSet | None) -> None:
    path, conditions = ("design", "common_probability"), data.conditions if data else ["all"]
    stated = form.get(path, {})
    each = stated if isinstance(stated, dict) else dict.fromkeys(conditions, stated)
    with st.container(horizontal=True):
        for condition in conditions:

            def stored(value: float | None, condition: str = condition) -> Any:
                changed = {name: p for name, p in (each | {condition: value}).items() if p}
                return (changed or None) if len(conditions) > 1 else value

            where = f" in {widgets.literal(condition)}" if len(conditions) > 1 else ""
            bound = form.bound(path, each.get(condition), stored, condition)
            st.number_input(
                f"Probability of a common transition{where}",
                0.51,
                1.0,
                None,
                0.05,
                placeholder="as observed",
                **bound,
            )
    with st.container(horizontal=True):
        if rows:
            _routes(form, rows)
        rules = {
            "(no id is in two)": None,
            "One person": "same-person",
            "Different people": "different-people",
        }
        form.one_of("The same id in two conditions is", ("design", "repeated_ids"), rules)
    form.switch("These aren't people, so say subjects", ("design", "subjects"))
    form.switch("Every unused column of numbers is a moderator", ("design", "numeric_moderators"))


def running_or_blocks(upload: Upload, data: DataSet) -> None:
    """Offered only where the condition changes within a visit."""
    if data.conditions_share_visits:
        options = {"One running task": "running", "Blocks that each start afresh": "blocks"}
        bound = Form(upload).bound(
            ("design", "conditions"), list(options)[0 if data.is_running_task else 1], options.get
        )
        st.radio("The conditions within a visit are", list(options), horizontal=True, **bound)


def _as_text(upload: Upload) -> None:
    with st.form(f"toml-{upload.key}", border=False):
        text = tomli_w.dumps(upload.values)
        typed = st.text_area("The layout as TOML", text, height=360)
        if st.form_submit_button("Use this layout"):
            try:
                upload.edit((), layouts.from_toml(typed.encode(), "The layout").values())
            except InputError as error:
                widgets.notice(str(error), "error")
            else:
                st.rerun()


def form(upload: Upload, data: DataSet | None) -> None:
    key = f"map-{upload.key}-start"
    starts = [AUTOMATIC, *upload.known()]
    st.session_state[key] = upload.said.start if upload.said.start in starts else AUTOMATIC
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Start from", starts, key=key, on_change=lambda: upload.restart(st.session_state[key]), width=360
        )
        st.button("Undo all my corrections", on_click=upload.undo_all, disabled=not upload.edits)
    editing = Form(upload)
    rows = mapping_sources.all_rows(editing)
    files, people, design, toml = st.tabs(
        ["Files and rows", "Participants tables", "Design", "As TOML"], key="mapping-tab", on_change="rerun"
    )
    if files.open:
        with files:
            _files(editing)
            _rows(editing, data)
    if people.open and rows:
        with people:
            if columns := mapping_people.tables(editing, rows):
                _from_participants_table(editing, columns)
            else:
                widgets.small("No participants table is read. You can add one to the files at any time.")
    if design.open:
        with design:
            _design(editing, rows, data)
    if toml.open:
        with toml:
            _as_text(upload)
