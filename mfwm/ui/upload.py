"""From uploaded files to a reading, with the user's answers and corrections on the way."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mfwm import labels
from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading import published
from mfwm.reading.assemble import Reading
from mfwm.reading.files import File
from mfwm.reading.grids import Grid, to_grids
from mfwm.reading.known import for_next_batch
from mfwm.reading.layout import Layout
from mfwm.reading.questions import Question
from mfwm.reading.understand import Understanding, by_known, understand
from mfwm.settings import digest_of
from mfwm.store import datasets
from mfwm.store import layouts as stored_layouts
from mfwm.store.datasets import Entry
from mfwm.ui import address, downloads, joining, widgets

AUTOMATIC = "What the files show"
NEW = "A new data set"
Path = tuple[str, ...]  # to one value of a layout, such as ("reward", "yes")


@dataclass
class Upload:
    """Kept for the session, so that the files are parsed once and not at every click."""

    key: str
    uploaded: list[File]
    files: list[File]  # with those of `target`
    grids: list[Grid]
    target: Entry | None = None  # the data set that these files are to join
    start: str = AUTOMATIC  # the key in `known` of the layout to start from
    answers: dict[str, int] = field(default_factory=dict)
    dismissed: set[str] = field(default_factory=set)  # questions that the user settles in the mapping
    edits: dict[Path, Any] = field(default_factory=dict)  # None removes a value
    _found: dict[str, tuple[str, Understanding]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        first = PurePosixPath(self.uploaded[0].name)
        if len(first.parts) > 1:
            return first.parts[0]
        return first.name.partition(".")[0] or first.name if len(self.uploaded) == 1 else "My study"

    def known(self) -> dict[str, Layout]:
        found = {}
        if self.target:
            found["The data set's own layout"] = layouts.from_toml(
                self.target.about.layout.encode(), "The stored layout"
            )
        for file in self.uploaded:
            if file.suffix == ".toml" and b"participant" in file.content:
                found[f"Uploaded: {file.name}"] = layouts.from_toml(file.content, file.name)
        found |= {f"Saved: {name}": layout for name, layout in stored_layouts.saved().items()}
        return found | {f"Built in: {name}": layout for name, layout in layouts.built_in().items()}

    def restart(self, start: str | None = None) -> None:
        """Forgets the answers and corrections."""
        given = [name for name in self.known() if not name.startswith(("Saved", "Built in"))]
        self.start = start or (given[0] if given else AUTOMATIC)
        self.answers, self.dismissed, self.edits = {}, set(), {}

    def edit(self, path: Path, value: Any) -> None:
        self.edits = {old: kept for old, kept in self.edits.items() if old[: len(path)] != path}
        self.edits[path] = value

    def _once(self, step: str, layout: Layout | None, known_as: str) -> Understanding:
        key = digest_of(layout and layout.to_toml(), self.answers)
        if self._found.get(step, ("",))[0] != key:
            with st.spinner("Reading the trials"):
                if layout:
                    found = by_known(self.grids, layout, known_as, self.answers)
                else:
                    found = understand(self.grids, stored_layouts.saved().values(), self.answers)
            self._found[step] = key, found
        return self._found[step][1]

    @property
    def unedited(self) -> Understanding:
        return self._once("start", self.known().get(self.start), "chosen")

    @property
    def values(self) -> dict[str, Any]:
        """The layout's values with the user's corrections. They may be incomplete."""
        layout = self.unedited.layout
        values = layout.values() if layout else {"participant": {"source": "file"}}
        for path, value in copy.deepcopy(self.edits).items():
            if not path:
                values = value
                continue
            section = values
            for name in path[:-1]:
                section = section.setdefault(name, {})
            section.pop(path[-1], None)
            if value is not None:
                section[path[-1]] = value
        return values

    def understanding(self) -> Understanding:
        found = first = self.unedited
        if self.edits:
            try:
                found = self._once("edited", _complete(self.values), "")
            except InputError as error:
                found = Understanding(None, None, [], [], error)
            found = replace(
                found, questions=[*first.questions, *found.questions], open=[*first.open, *found.open]
            )
        found = replace(
            found, open=[question for question in found.open if question.key not in self.dismissed]
        )
        if self.target and found.reading and (problem := joining.cannot_join(self.target, found.reading)):
            return replace(found, reading=None, refusal=InputError(problem))
        return found


def _complete(values: dict[str, Any]) -> Layout:
    needed = ["participant", "choice", "common" if "common" in values else "final_state", "reward"]
    if lacking := [name.replace("_", " ") for name in needed if name not in values]:
        raise InputError(f"Choose the {labels.joined(lacking)} in the mapping below.")
    return layouts.from_values(values, "The mapping")


def opened(uploaded: Sequence[UploadedFile]) -> Upload:
    key = digest_of(*(file.file_id for file in uploaded))[:8]
    target = datasets.find(st.session_state.get(f"target-{key}", ""))
    kept: Upload | None = st.session_state.get("upload")
    if kept is None or (kept.key, kept.target and kept.target.id) != (key, target and target.id):
        with st.spinner("Opening the files"):
            new = [File(file.name, file.getvalue()) for file in uploaded]
            old = target.original_files() if target else []
            files = joining.files_together(old, new)
            kept = Upload(key, new, files, to_grids(files), target)
            kept.restart()
            st.session_state["upload"] = kept
    return kept


def forget() -> None:
    st.session_state.pop("upload", None)


def _answered(upload: Upload, question: Question, key: str) -> None:
    number = st.session_state[key] + 1
    upload.dismissed.discard(question.key)
    if number > len(question.options):
        upload.answers.pop(question.key, None)
        upload.dismissed.add(question.key)
        st.session_state["mapping"] = True
    else:
        upload.answers[question.key] = number


def ask(upload: Upload, question: Question) -> None:
    options = [widgets.literal(option.label) for option in question.options]
    options.append("Something else: I will correct the mapping below, or mend the files")
    given = len(options) if question.key in upload.dismissed else upload.answers.get(question.key)
    key = f"question-{upload.key}-{question.key}"
    st.session_state[key] = given - 1 if given and given <= len(options) else None
    with st.container(border=True, gap="xsmall"):
        widgets.title(question.text)
        st.radio(
            "Your answer",
            range(len(options)),
            format_func=options.__getitem__,
            captions=[widgets.literal(option.sample) for option in question.options],
            key=key,
            on_change=_answered,
            args=(upload, question, key),
            label_visibility="collapsed",
        )


def save_row(upload: Upload, found: Understanding) -> None:
    """The name, where the files are to go, and Save."""
    reading = found.reading
    can_save = (
        reading is not None
        and not found.open
        and not any(question.key in upload.dismissed for question in found.questions if not upload.edits)
    )
    joinable = {
        entry.id: entry.label
        for entry in datasets.listing()[0]
        if entry.about.layout and not entry.from_study
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if joinable:
            st.selectbox(
                "Save as",
                ["", *joinable],
                format_func=lambda chosen: f"More participants of {joinable[chosen]}" if chosen else NEW,
                key=f"target-{upload.key}",
                width=300,
            )
        name = ""
        if not upload.target:
            usual = published.NAME if reading and published.is_published(reading.data) else upload.name
            name = st.text_input(
                "Name", usual[: datasets.MAX_NAME], datasets.MAX_NAME, f"name-{upload.key}", width=300
            )
        pressed = st.button("Save and compare", type="primary", disabled=not can_save)
        if found.layout:
            layout = found.layout.but(undecided=[question.text for question in found.open])
            downloads.button(
                "Download the layout", layout.to_toml, f"{upload.name}-layout", ".toml", type="tertiary"
            )
    if pressed and reading:
        _save(upload, reading, name, is_own=bool(upload.edits) or found.known_as not in ("built-in", "saved"))


def _save(upload: Upload, reading: Reading, name: str, is_own: bool) -> None:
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
    forget()
    address.go("compare", {}, data=entry.id)
