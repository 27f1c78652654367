"""From uploaded files to a reading, with the user's answers and corrections on the way."""

import copy
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

import streamlit as st

from mfwm import labels
from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading.files import File
from mfwm.reading.grids import Grid, to_grids
from mfwm.reading.known import for_other_files, layouts_among
from mfwm.reading.layout import Layout
from mfwm.reading.proposal import tables
from mfwm.reading.questions import Interview, Option, Question
from mfwm.reading.shaping import shape as shaping
from mfwm.reading.shaping.settings import Axes, Events
from mfwm.reading.understand import Understanding, by_known, understand
from mfwm.settings import digest_of
from mfwm.store import datasets
from mfwm.store import layouts as stored_layouts
from mfwm.store.datasets import Entry
from mfwm.ui import joining
from mfwm.ui.meanings import MEANINGS

AUTOMATIC = "What the files show"
Path = tuple[str, ...]  # to one value of a layout, such as ("reward", "yes")
Made = TypeVar("Made")


@dataclass
class Decisions:
    """All that the user has said about the files. It outlasts a change of the files."""

    start: str = AUTOMATIC  # the key in `Upload.known` of the layout to start from
    answers: dict[str, int] = field(default_factory=dict)  # a question's key -> its option, counted from 1
    chosen: dict[str, Option] = field(default_factory=dict)  # those options, to find them again
    dismissed: set[str] = field(default_factory=set)  # questions that the user settles in the mapping
    edits: dict[Path, Any] = field(default_factory=dict)  # None removes a value
    earlier_edits: list[dict[Path, Any]] = field(default_factory=list)  # as they were before each click
    proposed: Layout | None = None  # for the earlier files; it stands in if these get no proposal
    table: str = ""  # the name of a table that holds trials, if the user chose one


@dataclass
class Upload:
    """Kept for the session, so that the files are parsed once and not at every click."""

    key: str  # changes with the files
    uploaded: list[File]
    files: list[File]  # with those of `target`
    grids: list[Grid]
    target: Entry | None = None  # the data set that these files are to join
    target_id: str = ""  # the one that the user has chosen, which `opened` makes the target
    typed_name: str | None = None
    open_column: tuple[str, ...] = ()  # the key of the column whose values are shown
    by_target: dict[str, Decisions] = field(default_factory=dict)
    _made: dict[str, tuple[str, Any]] = field(default_factory=dict)

    @property
    def said(self) -> Decisions:
        """A data set is read by its own layout, so what is said for one destination stays with it."""
        return self.by_target.setdefault(self.target.id if self.target else "", Decisions())

    @property
    def edits(self) -> dict[Path, Any]:
        return self.said.edits

    @property
    def answers(self) -> dict[str, int]:
        return self.said.answers

    @answers.setter
    def answers(self, numbers: dict[str, int]) -> None:
        self.said.answers, self.said.chosen = numbers, {}

    @property
    def dismissed(self) -> set[str]:
        return self.said.dismissed

    @dismissed.setter
    def dismissed(self, keys: set[str]) -> None:
        self.said.dismissed = keys

    @property
    def name(self) -> str:
        first = PurePosixPath(self.uploaded[0].name)
        if len(first.parts) > 1:
            return first.parts[0]
        return first.name.partition(".")[0] or first.name if len(self.uploaded) == 1 else "My study"

    def once(self, step: str, inputs: Any, make: Callable[[], Made]) -> Made:
        """What `make` gave the last time, unless the step's inputs have changed."""
        key = digest_of(inputs)
        if self._made.get(step, ("",))[0] != key:
            self._made[step] = key, make()
        return self._made[step][1]

    def given(self) -> dict[str, Layout]:
        """The layouts that came with the files."""
        found = {}
        if self.target:
            found["The data set's own layout"] = layouts.from_toml(
                self.target.about.layout.encode(), "The stored layout"
            )
        return found | {f"Uploaded: {name}": one for name, one in layouts_among(self.uploaded)[0].items()}

    def known(self) -> dict[str, Layout]:
        saved = {f"Saved: {name}": for_other_files(one) for name, one in stored_layouts.saved().items()}
        return self.given() | saved | {f"Built in: {name}": one for name, one in layouts.built_in().items()}

    def restart(self, start: str | None = None) -> None:
        """Forgets the answers and corrections."""
        start = start or next(iter(self.given()), AUTOMATIC)
        self.by_target[self.target.id if self.target else ""] = Decisions(start)

    def edit(self, path: Path, value: Any) -> None:
        self.change({path: value})

    def change(self, changes: dict[Path, Any]) -> None:
        """Several edits, which are undone together."""
        self.said.earlier_edits.append(self.edits)
        for path, value in changes.items():
            others = {old: kept for old, kept in self.edits.items() if old[: len(path)] != path}
            self.said.edits = others | {path: value}
            if len(path) > 1 and path[0] in MEANINGS:
                # What was said of one column's values must never pass to a column that is proposed later.
                others = {old: kept for old, kept in self.edits.items() if old[:1] != path[:1]}
                self.said.edits = others | {path[:1]: self.values[path[0]]}

    def undo(self) -> None:
        if self.said.earlier_edits:
            self.said.edits = self.said.earlier_edits.pop()

    def undo_all(self) -> None:
        self.said.earlier_edits.append(self.edits)
        self.said.edits, self.said.table, self.said.proposed = {}, "", None

    def answer(self, question: Question, number: int | None) -> None:
        """`number` counts from 1. None leaves the matter to the mapping."""
        self.answers.pop(question.key, None)
        self.dismissed.discard(question.key)
        if number is None:
            self.dismissed.add(question.key)
            return
        self.answers[question.key], self.said.chosen[question.key] = number, question.options[number - 1]
        if overruled := {(name,) for name in _meanings_asked(question)} & set(self.edits):
            self.said.earlier_edits.append(self.edits)
            self.said.edits = {path: value for path, value in self.edits.items() if path not in overruled}

    def is_put_off(self, question: Question) -> bool:
        """Whether the user has refused its options, and has not yet said anything in their place."""
        changed = {name for option in question.options for name in option.changes} or {
            *MEANINGS,
            "rows",
            "files",
        }
        return question.key in self.dismissed and not any(
            not path or path[0] in changed for path in self.edits
        )

    def is_left_to_mapping(self, question: Question) -> bool:
        asked = _meanings_asked(question)
        is_mapped = bool(asked) and all((name,) in self.edits for name in asked)
        return is_mapped or question.key in self.dismissed

    def _read(self, step: str, layout: Layout | None, known_as: str) -> Understanding:
        def read() -> Understanding:
            with st.spinner("Reading the trials"):
                if layout:
                    return by_known(self.grids, layout, known_as, self.answers)
                return understand(self.grids, stored_layouts.saved().values(), self.answers)

        return self.once(step, [layout and layout.to_toml(), self.answers], read)

    def _follow_answers(self, questions: Sequence[Question]) -> bool:
        """With other files, a chosen option may have moved or gone. Returns whether one has."""
        for question in {question.key: question for question in questions}.values():
            if question.key in self.answers and question.key in self.said.chosen:
                number = self.answers.pop(question.key)
                now = _number_of(self.said.chosen[question.key], question.options, number)
                if now is not None:
                    self.answers[question.key] = now
                if now != number:
                    return True
        return False

    @property
    def unedited(self) -> Understanding:
        return self._read("start", self.known().get(self.said.start), "chosen")

    def shaped(self, values: dict[str, Any]) -> Sequence[Grid]:
        """The tables that a layout with these values reads."""
        events, axes = values.get("events"), values.get("axes")

        def make() -> Sequence[Grid]:
            try:
                return shaping.shaped(
                    self.grids,
                    None if events is None else Events.model_validate(events),
                    None if axes is None else Axes.model_validate(axes),
                )
            except (InputError, ValueError):  # the reading says what is wrong
                return self.grids

        return self.once("shaped", [events, axes], make)

    def _from_nothing(self) -> dict[str, Any]:
        """The values to begin with if there is no proposal: the largest set of tables, a person each."""

        def proposed_shape() -> dict[str, Any]:
            try:
                return shaping.propose(self.grids, Interview(self.answers))
            except InputError:
                return {}

        shape = copy.deepcopy(self.once("shape", self.answers, proposed_shape))
        edited = self._edited(copy.deepcopy(shape))
        inputs = [edited.get("events"), edited.get("axes")]
        largest = self.once("largest", inputs, lambda: tables.families(self.shaped(edited))[:1])
        return shape | {"participant": {"source": "file"}, "files": largest[0].files if largest else {}}

    @property
    def values(self) -> dict[str, Any]:
        """The layout's values with the user's corrections. They may be incomplete."""
        layout = self.unedited.layout or self.said.proposed
        return self._edited(layout.values() if layout else self._from_nothing())

    def _edited(self, values: dict[str, Any]) -> dict[str, Any]:
        for path, value in copy.deepcopy(self.edits).items():
            if not path:
                values = value
                continue
            section = values
            for name in path[:-1]:
                section = section.setdefault(name, {})
            if value is None:
                section.pop(path[-1], None)
            else:
                section[path[-1]] = value
        return values

    def _corrected(self) -> Understanding:
        first = self.unedited
        if not self.edits:
            return first
        moot = []
        try:
            layout = _complete(self.values)
        except InputError as error:
            found = Understanding(None, None, [], [], error)
        else:
            found = self._read("edited", layout, "")
            moot = [one for one in first.open if first.layout and _is_moot(one, first.layout, layout)]
        questions = [one for one in [*first.questions, *found.questions] if one not in moot]
        still_open = [one for one in [*first.open, *found.open] if one not in moot]
        return replace(found, questions=questions, open=still_open)

    def understanding(self) -> Understanding:
        found = self._corrected()
        for _ in range(2 * len(self.answers)):
            if not self._follow_answers(found.questions):
                break
            found = self._corrected()
        unsettled = {one.key: one for one in found.open if not self.is_left_to_mapping(one)}
        found = replace(found, open=list(unsettled.values()))
        if self.target and found.reading and (problem := joining.cannot_join(self.target, found.reading)):
            return replace(found, reading=None, refusal=InputError(problem))
        return found


def _meanings_asked(question: Question) -> set[str]:
    changed = {name for option in question.options for name in option.changes}
    return {question.key, *changed} & set(MEANINGS)


def _is_moot(question: Question, proposed: Layout, corrected: Layout) -> bool:
    """Whether it speaks only of columns whose meanings the user has since given to others."""

    def is_named(column: str) -> bool:
        name = f"column {column}" if column.isdecimal() else column
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", question.text))

    named = set(filter(is_named, proposed.columns()))
    # Names such as "choice" and "trial" are also words that any question may use.
    return bool(named - {*MEANINGS, "state"}) and not named & set(corrected.columns())


def _number_of(chosen: Option, options: Sequence[Option], before: int) -> int | None:
    """The number of the option that says the same as `chosen`, or at least does the same."""
    same = [number for number, option in enumerate(options, 1) if option.label == chosen.label]
    if not same and chosen.changes:
        same = [number for number, option in enumerate(options, 1) if option.changes == chosen.changes]
    return before if before in same else next(iter(same), None)


def _complete(values: dict[str, Any]) -> Layout:
    needed = ["participant", "choice", "common" if "common" in values else "final_state", "reward"]
    if lacking := [MEANINGS[name].lower() for name in needed if name not in values]:
        raise InputError(f"Above the columns, say which holds the {labels.joined(lacking)}.")
    return layouts.from_values(values, "The mapping")


def opened(uploaded: list[File], before: Upload | None = None) -> Upload:
    """With other files or another destination than `before`, it keeps what the user has said."""
    before = before or Upload("", [], [], [])
    target = datasets.find(before.target_id)
    if before.uploaded is uploaded and before.target == target:
        return before
    if before.uploaded and before.edits:
        before.said.proposed = before.unedited.layout or before.said.proposed
    with st.spinner("Opening the files"):
        files = joining.files_together(target.original_files() if target else [], uploaded, target)
        grids = to_grids(files)
    now = replace(
        before, key=secrets.token_hex(4), uploaded=uploaded, files=files, grids=grids, target=target, _made={}
    )
    new_layouts = [name for name in now.given() if name not in before.given()]
    if (target.id if target else "") not in now.by_target:
        now.restart()
    elif new_layouts and before.uploaded is not uploaded:
        now.restart(new_layouts[0])
    return now
