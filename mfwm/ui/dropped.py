"""The files that were dropped on the Upload page.

Streamlit empties an uploader when its page is left, so the files are moved out of it as they arrive.
"""

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mfwm import labels
from mfwm.errors import listed
from mfwm.reading.files import File
from mfwm.ui import widgets


def files() -> list[File]:
    return st.session_state.get("dropped", [])


def _keep(kept: list[File], note: str = "") -> None:
    st.session_state["dropped"], st.session_state["dropped-note"] = kept, note
    st.session_state["dropped-removing"] = False
    st.session_state["dropped-round"] = st.session_state.get("dropped-round", 0) + 1


def forget() -> None:
    """Forgets the files, and all that was said about them."""
    _keep([])
    st.session_state.pop("upload", None)


def _free(arrived: list[UploadedFile]) -> None:
    """Streamlit would hold its own copy until the tab is closed."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in arrived:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)


def _add(key: str) -> None:
    """A file takes the place of an earlier one of its name, which it is likely to mend."""
    arrived = st.session_state.get(key) or []
    new = [File(file.name, file.getvalue()) for file in arrived]
    names = {file.name for file in new}
    replaced = [file.name for file in files() if file.name in names and file not in new]
    note = f"An earlier file of the same name was replaced: {listed(replaced, 3)}." if replaced else ""
    _keep([*(file for file in files() if file.name not in names), *new], note)
    _free(arrived)


def _remove(key: str) -> None:
    _keep([file for place, file in enumerate(files()) if place != st.session_state[key]])
    st.session_state["dropped-removing"] = True  # the user may well remove another


def area() -> list[File]:
    """The controls that add and remove files."""
    kept, turn = files(), st.session_state.get("dropped-round", 0)
    if "upload" in st.session_state or kept:
        widgets.toolbar().button(
            "Start again",
            type="tertiary",
            icon=":material/restart_alt:",
            help="Forget these files, your answers and your corrections.",
            on_click=forget,
        )
    label = f"{labels.count(len(kept), 'file')} uploaded. Add or remove files" if kept else "Your files"
    with st.expander(label, expanded=not kept or st.session_state["dropped-removing"]):
        left, right = st.columns(2)
        key = f"files-{turn}"
        left.file_uploader(
            "Files, a zip or a study file", accept_multiple_files=True, key=key, on_change=_add, args=(key,)
        )
        key = f"folder-{turn}"
        right.file_uploader(
            "A folder", accept_multiple_files="directory", key=key, on_change=_add, args=(key,)
        )
        if kept:
            key = f"remove-{turn}"
            st.selectbox(
                "Remove a file",
                range(len(kept)),
                None,
                format_func=lambda place: kept[place].name,
                placeholder=listed((file.name for file in kept), 3),
                key=key,
                on_change=_remove,
                args=(key,),
            )
    with st.container():
        widgets.small(st.session_state.get("dropped-note", ""))
    return kept
