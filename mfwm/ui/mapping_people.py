"""The participants tables and the covariates, on the Upload page."""

import glob
from typing import Any

import streamlit as st

from mfwm.reading.assemble import Reading
from mfwm.reading.layout import name_matches
from mfwm.reading.rows import Rows
from mfwm.ui.mapping_form import Form
from mfwm.ui.upload import Upload


def tables(form: Form, rows: Rows) -> list[str]:
    """Returns the participants table's columns."""
    used = {sheet.grid for sheet in rows.sheets}
    others = [grid for grid in form.upload.grids if grid.header and grid not in used][:300]
    file = form.get(("participants", "file"), "")
    chosen = next((grid for grid in others if name_matches(grid.name, [file])), None)
    options: dict[str, Any] = {"(none)": None}
    for grid in others:
        columns = [name for name in grid.header if name]
        name = grid.name.rpartition("/")[2]
        options[name] = {
            "file": glob.escape(name),
            "id": columns[0],
            "columns": columns[1:5],
            "optional": True,
        }
    if not others:
        return []
    columns = [name for name in chosen.header if name] if chosen else []
    with st.container(horizontal=True):
        form.one_of(
            "A table of participants, with groups or covariates",
            ("participants",),
            options,
            chosen.name.rpartition("/")[2] if chosen else None,
        )
        if chosen:
            form.one_of("Its column of ids", ("participants", "id"), {name: name for name in columns})
            form.one_of(
                "Its column of visits",
                ("participants", "visit"),
                {"(none)": None} | {name: name for name in columns},
            )
    return columns


def covariates(upload: Upload, reading: Reading) -> None:
    """Stands under the summary, before saving."""
