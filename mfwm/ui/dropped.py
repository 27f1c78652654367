"""The files that were dropped on the Upload page.

Streamlit empties an uploader when its page is left, so the files are moved out of it as they arrive. It
also begins a new session when a tab is reloaded, so the latest files are held outside the session.
"""

import secrets
from dataclasses import dataclass, field

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mfwm import labels
from mfwm.errors import listed
from mfwm.reading.files import File
from mfwm.ui import address, widgets
from mfwm.ui.upload import Upload, opened


@dataclass
class Dropped:
    files: list[File] = field(default_factory=list)
    upload: Upload | None = None  # it outlasts the removal of the last file
    key: str = field(default_factory=lambda: secrets.token_hex(8))  # stands in the address
    changes: int = 0  # the controls are made anew, and so emptied, after each
    note: str = ""
    is_removing: bool = False

    def keep(self, files: list[File], note: str = "", *, is_removing: bool = False) -> None:
        self.files, self.note, self.is_removing = files, note, is_removing
        self.changes += 1
        _latest.clear()
        _latest[self.key] = self

    def opened(self) -> Upload:
        self.upload = opened(self.files, self.upload)
        return self.upload


_latest: dict[str, Dropped] = {}  # one at most, since it may be large


def _of_this_tab() -> Dropped:
    if "dropped" not in st.session_state:
        st.session_state["dropped"] = _latest.get(address.given("files")) or Dropped()
    return st.session_state["dropped"]


def forget() -> None:
    """Forgets the files, and all that was said about them."""
    _latest.pop(_of_this_tab().key, None)
    st.session_state["dropped"] = Dropped()


def _free(arrived: list[UploadedFile]) -> None:
    """Streamlit would hold its own copy until the tab is closed."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in arrived:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)


def _add(dropped: Dropped, key: str) -> None:
    """A file takes the place of an earlier one of its name, which it is likely to mend."""
    arrived = st.session_state.get(key) or []
    new = [File(file.name, file.getvalue()) for file in arrived]
    names = {file.name for file in new}
    replaced = [file.name for file in dropped.files if file.name in names and file not in new]
    note = f"An earlier file of the same name was replaced: {listed(replaced, 3)}." if replaced else ""
    dropped.keep([*(file for file in dropped.files if file.name not in names), *new], note)
    _free(arrived)


def _remove(dropped: Dropped, key: str) -> None:
    rest = [file for place, file in enumerate(dropped.files) if place != st.session_state[key]]
    dropped.keep(rest, is_removing=True)


def area() -> Dropped:
    """The controls that add and remove files."""
    dropped = _of_this_tab()
    kept, turn = dropped.files, f"{dropped.key}-{dropped.changes}"
    address.put("files", dropped.key if kept else "")
    if dropped.upload or kept:
        widgets.toolbar().button(
            "Start again",
            type="tertiary",
            icon=":material/restart_alt:",
            help="Forget these files, your answers and your corrections.",
            on_click=forget,
        )
    label = f"{labels.count(len(kept), 'file')} uploaded. Add or remove files" if kept else "Your files"
    with st.expander(label, expanded=not kept or dropped.is_removing):
        left, right = st.columns(2)
        key = f"files-{turn}"
        left.file_uploader(
            "Files, a zip or a study file",
            accept_multiple_files=True,
            key=key,
            on_change=_add,
            args=(dropped, key),
        )
        key = f"folder-{turn}"
        right.file_uploader(
            "A folder", accept_multiple_files="directory", key=key, on_change=_add, args=(dropped, key)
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
                args=(dropped, key),
            )
    with st.container():
        widgets.small(dropped.note)
    return dropped
