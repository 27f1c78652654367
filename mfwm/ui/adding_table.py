"""Adds a table of participants to a stored data set, or corrects one."""

from collections.abc import Sequence

import streamlit as st

from mfwm.errors import InputError
from mfwm.reading.assemble import Reading
from mfwm.reading.files import File
from mfwm.reading.grids import to_grids
from mfwm.reading.layout import from_values
from mfwm.reading.proposal import roster
from mfwm.reading.study import later
from mfwm.reading.study.changes import changes
from mfwm.reading.study.settings import Participants
from mfwm.reading.understand import Understanding, by_known
from mfwm.settings import digest_of
from mfwm.store import datasets
from mfwm.store import layouts as stored_layouts
from mfwm.store.datasets import Entry
from mfwm.ui import asking, joining, mapping_people, widgets
from mfwm.ui.upload import Upload

TITLE = "Add or correct a table"
KEPT, READ = "adding-table", "adding-table-read"  # in the session


def with_tables(entry: Entry, given: Sequence[File], key: str) -> Upload:
    """The data set's own files and layout, with these tables after the others."""
    old, layout = entry.original_files(), joining.stored_layout(entry)
    grids = to_grids(old)
    new = later.as_later(later.named_apart(given, [grid.file.name for grid in grids]), old)
    new_grids = to_grids(new)
    tables = [grid for grid in new_grids if grid.columns]
    if new_grids and not tables:
        reason = new_grids[0].damage or new_grids[0].not_a_table
        raise InputError(f"{given[0].name}: {reason}. A table needs a column of ids and one of values.")
    ways = {grid: roster.best_way(grid, entry.stored()) for grid in tables}
    # A workbook's other sheets may be a code book. If nothing fits, the user says where the ids are.
    added = [way.table.about for way in ways.values() if way] or [
        Participants(**mapping_people.as_table(grid, header=bool(grid.header))) for grid in tables[:1]
    ]
    files = Upload(key, new or old, [*old, *new], [*grids, *new_grids], entry)
    files.restart()
    values = layout.values() | (roster.with_tables(layout, added) if added else {})
    files.edit((), values)
    return files


def understanding(files: Upload) -> Understanding:
    """By the corrected layout alone. It is kept, so that the files aren't read again at every click."""
    assert files.target
    key = digest_of(files.key, files.values, files.answers)
    if st.session_state.get(READ, ("",))[0] != key:
        with st.spinner("Reading the trials"):
            layout = from_values(files.values, "The tables")
            st.session_state[READ] = key, by_known(files.grids, layout, "", files.answers)
    found: Understanding = st.session_state[READ][1]
    if found.reading and (problem := joining.would_lose(files.target, found.reading)):
        raise InputError(problem)
    return found


def _forget() -> None:
    for key in (KEPT, READ):
        st.session_state.pop(key, None)


def save(files: Upload, reading: Reading) -> list[str]:
    """Returns what changed."""
    assert files.target
    changed = changes(files.target.stored(), reading.data)
    datasets.replace_reading(files.target, reading, files.files)
    saved = len(stored_layouts.saved())
    stored_layouts.release(files.target.about.layout, [other.about.layout for other in datasets.listing()[0]])
    if len(stored_layouts.saved()) < saved:
        stored_layouts.save(reading.layout)
    return changed


@st.dialog(TITLE, width="large", on_dismiss=_forget)
def _dialog(entry: Entry) -> None:
    given = st.file_uploader(
        "Tables with a column of ids. Where they differ from the earlier ones they win, and an empty cell "
        "changes nothing.",
        accept_multiple_files=True,
    )
    key = digest_of(entry.id, *(file.file_id for file in given))[:8]
    with widgets.errors_shown():
        if KEPT not in st.session_state or st.session_state[KEPT].key != key:
            with st.spinner("Opening the files"):
                new = [File(file.name, file.getvalue()) for file in given]
                st.session_state[KEPT] = with_tables(entry, new, key)
        _review(st.session_state[KEPT])


def _review(files: Upload) -> None:
    assert files.target
    earlier = len(joining.stored_layout(files.target).participants)
    for place in range(earlier, len(mapping_people.sections(files))):
        mapping_people.one_table(files, place)
    found = understanding(files)
    asking.questions(files, found.questions)
    if not found.reading:
        raise found.refusal or InputError("The files can't be read.")
    mapping_people.covariates(files, found.reading)
    changed = changes(files.target.stored(), found.reading.data)
    if changed:
        widgets.small(
            "The name, exclusions and kept results stay. Models are fitted again when they are shown."
        )
    if st.button("Save the changes", type="primary", disabled=bool(found.open) or not changed):
        st.session_state["was-done"] = " ".join(["The changes were saved.", *save(files, found.reading)])
        _forget()
        st.rerun()


def button(entry: Entry) -> None:
    """Only for a data set that has its original files, since they are read again."""
    can_be_read = entry.about.layout and (entry.folder / "originals.zip").exists()
    if can_be_read and st.button(TITLE, f"table-{entry.id}", icon=":material/table:"):
        _forget()
        _dialog(entry)
