"""From uploaded files to a reading, with the user choosing the layout on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading.files import File
from mfwm.reading.grids import Grid, to_grids
from mfwm.reading.layout import Layout
from mfwm.reading.read import Reading, read_grids, recognise, why_unknown
from mfwm.settings import digest_of
from mfwm.store import layouts as stored_layouts
from mfwm.ui import mapping, widgets

BY_HAND = "Map the columns"
AS_TEXT = "Write or edit the layout as TOML"


@dataclass
class Upload:
    """Kept for the session, so that the files are parsed once and not at every click."""

    key: str
    files: list[File]
    grids: list[Grid]
    recognised: Layout | None
    readings: dict[str, Reading] = field(default_factory=dict)

    @property
    def name(self) -> str:
        first = PurePosixPath(self.files[0].name)
        return first.parts[0] if len(first.parts) > 1 else first.stem if len(self.files) == 1 else "My study"

    def read(self, layout: Layout) -> Reading:
        if layout.to_toml() not in self.readings:
            with st.spinner("Reading the trials"):
                self.readings = {layout.to_toml(): read_grids(self.grids, layout)}
        return self.readings[layout.to_toml()]


def opened(uploaded: Sequence[UploadedFile]) -> Upload:
    key = digest_of(*(file.file_id for file in uploaded))[:8]
    if getattr(st.session_state.get("upload"), "key", None) != key:
        with st.spinner("Opening the files"):
            files = [File(file.name, file.getvalue()) for file in uploaded]
            grids = to_grids(files)
            if not any(grid.columns for grid in grids):
                raise InputError(why_unknown(grids))
            st.session_state["upload"] = Upload(key, files, grids, recognise(grids))
    return st.session_state["upload"]


def forget() -> None:
    for name in ("upload", "proposal", "last-layout"):
        st.session_state.pop(name, None)


def choose_layout(upload: Upload) -> Layout:
    known = {f"Recognised: {upload.recognised.name}": upload.recognised} if upload.recognised else {}
    for file in upload.files:
        if file.suffix == ".toml":
            try:
                known = {f"Uploaded: {file.name}": layouts.from_toml(file.content, file.name), **known}
            except InputError as error:
                widgets.notice(str(error), "warning")
    saved = {f"Saved: {name}": layout for name, layout in stored_layouts.saved().items()}
    choice = st.selectbox("Layout", [*known, BY_HAND, *saved, AS_TEXT], key=f"layout-{upload.key}")
    if choice == AS_TEXT:
        start = st.session_state.get("last-layout") or layouts.built_in()["trial-table"].to_toml()
        return layouts.from_toml(
            st.text_area("Layout (see docs/data.md)", start, height=420).encode(), "The layout"
        )
    if choice == BY_HAND:
        values = mapping.form(upload.grids, upload.key)
        needed = ["participant", "choice", "common" if "common" in values else "final_state", "reward"]
        if lacking := [mapping.MEANINGS[name] for name in needed if name not in values]:
            raise InputError(f"Still to choose above: {'; '.join(lacking)}.")
        layout = layouts.from_values({"name": upload.name, **values}, "The layout")
    else:
        layout = (known | saved)[choice]
    st.session_state["last-layout"] = layout.to_toml()
    return layout
