"""The form in which a user corrects a layout. It has a control for each of a layout's keys."""

import glob
from typing import Any

import streamlit as st
import tomli_w

from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading.layout import Files, heading
from mfwm.reading.proposal import tables
from mfwm.reading.rows import Rows, find_header, reason_to_skip
from mfwm.trials.dataset import DataSet
from mfwm.ui import mapping_columns, mapping_people, widgets
from mfwm.ui.mapping_form import Form, stage_names, values_in
from mfwm.ui.upload import AUTOMATIC, Upload

OR = " | "  # between values that mark the same stage


def _rows(form: Form) -> Rows | None:
    """Of the tables that the layout reads, or else of the largest set of like tables."""
    files = Files.model_validate(form.get(("files",), {}))
    grids = [grid for grid in form.upload.grids if grid.columns and not reason_to_skip(grid, files)]
    wanted = [column for name in ("choice", "reward") for column in form.get((name, "column"), [])]
    for family in tables.families(grids)[:20]:
        needed = [name for name in family.grids[0].header if name] if files.header else []
        sheets = [find_header(grid, files, needed)[0] for grid in family.grids[:40]]
        if all(sheet.names for sheet in sheets) and set(map(heading, wanted)) <= set(sheets[0].headings):
            return Rows.of(sheets)
    return None


def _files(form: Form) -> None:
    grids = [grid for grid in form.upload.grids if grid.columns or grid.damage]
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
        form.switch("The files have no row of column names", ("files", "header"), on=False)
        if not form.get(("files", "header"), True):
            widths = sorted({grid.width for grid in grids if grid.columns and not grid.header})
            form.one_of(
                "Read tables of",
                ("files", "width"),
                {"any width": None} | {f"{n} columns": n for n in widths},
            )
        form.text("Trials start after the row with this cell", ("files", "start_after"))


def _filters(form: Form, rows: Rows, kind: str, label: str) -> None:
    filters = form.get(("rows", kind), {})
    for name in filters:
        form.several(f"{label} {widgets.literal(name)} is", ("rows", kind, name), values_in(rows, name))
    key = f"map-{form.upload.key}-new-{kind}"
    free = [name for name in rows.names if name not in filters]
    options = ["", *free]
    if name := st.selectbox(
        f"{label} …", options, format_func=lambda name: name or "(choose a column)", key=key
    ):
        form.several(f"{label} {widgets.literal(name)} is", ("rows", kind, name), values_in(rows, name))


def _row_choices(form: Form, rows: Rows, data: DataSet | None) -> None:
    left, right = st.columns(2)
    with left:
        _filters(form, rows, "drop", "Drop the rows whose")
        form.several("Leave out these participants", ("rows", "without"), data.participants if data else [])
    with right:
        _filters(form, rows, "keep", "Keep only the rows whose")
        form.switch("Drop copies of a session, and keep the first", ("rows", "copies"), on="drop")
        form.switch(
            "Drop the practice before the trial numbers start again",
            ("rows", "practice"),
            on="before-restart",
        )


def _stages(form: Form, rows: Rows) -> None:
    options: dict[str, Any] = {"One row": None, "The rows that share a trial number": {}}
    for name in rows.names:
        options[f"Several rows, told apart by {name}"] = {"column": name}
    column = form.get(("stages", "column"))
    current = f"Several rows, told apart by {column}" if column else None
    left, right = st.columns(2)
    with left:
        form.one_of("A trial is", ("stages",), options, current if current in options else None)
    if column:
        shown = [OR.join(kind) for kind in stage_names(form) if kind]
        bound = form.bound(
            ("stages",),
            shown,
            lambda chosen: {"column": column, "order": [kind.split(OR) for kind in chosen]},
            "order",
        )
        choices = list(dict.fromkeys([*shown, *values_in(rows, column)]))
        right.multiselect(
            "A trial's rows, in their order", choices, accept_new_options=True, select_all=False, **bound
        )


def _parsed_routes(text: str) -> list[list[str]] | None:
    return [[step.strip() for step in route.split(">")] for route in text.split(",") if route.strip()] or None


def _design(form: Form, rows: Rows, data: DataSet | None) -> None:
    given = form.get(("reward_probabilities",), {})
    states = (
        list(given) if len(given) == 2 else list(data.trials["final_state"].cat.categories) if data else []
    )
    with st.container(horizontal=True):
        for state in states:
            form.several(
                f"Reward probabilities or payoffs of final state {widgets.literal(state)}, by option",
                ("reward_probabilities", state),
                rows.names,
            )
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
        routes = ", ".join(" > ".join(route) for route in form.get(("design", "common_routes"), []))
        bound = form.bound(("design", "common_routes"), routes, _parsed_routes)
        st.text_input(
            "Common routes, as choice > final state", placeholder="inferred for each participant", **bound
        )
        rules = {
            "(no id is in two)": None,
            "One person": "same-person",
            "Different people": "different-people",
        }
        form.one_of("The same id in two conditions is", ("design", "repeated_ids"), rules)
    form.switch("These aren't people, so say subjects", ("design", "subjects"))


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
    st.session_state[key] = upload.start if upload.start in starts else AUTOMATIC
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Start from", starts, key=key, on_change=lambda: upload.restart(st.session_state[key]), width=360
        )
        st.button("Undo my corrections", on_click=upload.edits.clear, disabled=not upload.edits)
    editing = Form(upload)
    rows = _rows(editing)
    columns, files, design, toml = st.tabs(
        ["Columns", "Files and rows", "Design", "As TOML"], key="mapping-tab", on_change="rerun"
    )
    with files:
        _files(editing)
        if rows:
            _row_choices(editing, rows, data)
            _stages(editing, rows)
        in_table = mapping_people.tables(editing, rows) if rows else []
    if rows is None:
        with columns:
            widgets.notice(
                "No table has these columns. Under Files and rows, say whether the files have column names."
            )
    elif columns.open:
        with columns:
            mapping_columns.meanings(editing, rows, in_table)
    elif design.open:
        with design:
            _design(editing, rows, data)
    if toml.open:
        with toml:
            _as_text(upload)
