"""Saves an upload as a data set, or adds it to one."""

from dataclasses import replace

import streamlit as st

from mfwm.reading import layout as layouts
from mfwm.reading import published
from mfwm.reading.assemble import Reading
from mfwm.reading.known import for_next_batch
from mfwm.reading.understand import Understanding
from mfwm.store import datasets
from mfwm.store import layouts as stored_layouts
from mfwm.ui import address, downloads, dropped
from mfwm.ui.upload import Upload


def _destination(upload: Upload) -> None:
    joinable = {
        entry.id: entry.label
        for entry in datasets.listing()[0]
        if entry.about.layout and not entry.from_study
    }
    if joinable:
        key = f"target-{upload.key}"
        st.session_state[key] = upload.target_id if upload.target_id in joinable else ""
        st.selectbox(
            "Save as",
            ["", *joinable],
            format_func=lambda chosen: f"An addition to {joinable[chosen]}" if chosen else "A new data set",
            help="An addition may be more participants, or a table of facts about them.",
            key=key,
            on_change=lambda: setattr(upload, "target_id", st.session_state[key]),
            width=240,
        )


def _name(upload: Upload, reading: Reading | None) -> str:
    usual = published.NAME if reading and published.is_published(reading.data) else upload.name
    key = f"name-{upload.key}"
    st.session_state[key] = usual[: datasets.MAX_NAME] if upload.typed_name is None else upload.typed_name
    return st.text_input(
        "Name",
        max_chars=datasets.MAX_NAME,
        key=key,
        on_change=lambda: setattr(upload, "typed_name", st.session_state[key]),
        width=240,
    )


def row(upload: Upload, found: Understanding) -> None:
    """Where the files are to go, the name, and Save."""
    reading = found.reading
    is_put_off = any(map(upload.is_put_off, found.questions))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _destination(upload)
        name = "" if upload.target else _name(upload, reading)
        pressed = st.button(
            "Save and compare", type="primary", disabled=not reading or bool(found.open) or is_put_off
        )
        if found.layout:
            layout = found.layout.but(undecided=[question.text for question in found.open])
            downloads.button(
                "Download the layout", layout.to_toml, f"{upload.name}-layout", ".toml", type="tertiary"
            )
    if pressed and reading:
        _save(upload, reading, name, is_own=bool(upload.edits) or found.known_as not in ("built-in", "saved"))


def _save(upload: Upload, reading: Reading, name: str, *, is_own: bool) -> None:
    if upload.target:
        entry = datasets.replace_reading(upload.target, reading, upload.files)
        stored_layouts.release(
            upload.target.about.layout, [other.about.layout for other in datasets.listing()[0]]
        )
    else:
        if is_own and not layouts.is_built_in(reading.layout):
            reading = replace(reading, layout=for_next_batch(reading, upload.grids, name))
        entry = datasets.save_reading(reading, name, upload.files)
    if is_own:
        stored_layouts.save(reading.layout)
    dropped.forget()
    address.go("compare", {}, data=entry.id)
