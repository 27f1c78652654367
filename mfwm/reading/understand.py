"""Reads files that come with no layout: by a known one that fits them, or else by a proposal."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfwm.errors import InputError
from mfwm.reading.assemble import Reading, assemble
from mfwm.reading.describe import what_it_takes
from mfwm.reading.grids import Grid
from mfwm.reading.known import lacking, recognise, samples, saved_that_fit
from mfwm.reading.layout import NEWER_MEANINGS, Layout, built_in, from_values, heading
from mfwm.reading.proposal import names, people, roster, run_names, screens, tables, words
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.propose import propose
from mfwm.reading.questions import Interview, NeedsDecision, Question, Stopped, merge
from mfwm.reading.shaping import shape as shaping
from mfwm.reading.shaping.settings import Axes, Events
from mfwm.trials.table import NO_CONDITION

MOST_DECISIONS = 6
GENERAL = ("trial-table", "hbayesdm")  # layouts that many labs write, with columns of their own beside


@dataclass(frozen=True)
class Understanding:
    """With open questions, the layout and the reading rest on the likeliest answers and are provisional."""

    layout: Layout | None
    reading: Reading | None
    questions: list[Question]  # the answered ones too
    open: list[Question]
    refusal: InputError | None = None  # why there is no reading
    known_as: str = ""  # "built-in" or "saved", if the layout was recognised and not proposed

    def settled(self) -> Reading:
        """The reading, if nothing stands in its way."""
        if self.open:
            raise InputError(
                "\n".join(["The files leave something open.", *map(str, self.open)])
                + (
                    f"\nTo answer, run `mfwm layout PATH... --answer {self.open[0].key}=NUMBER > "
                    "layout.toml`, and then pass --layout layout.toml. Or answer on the dashboard's Upload "
                    "page."
                )
            )
        if self.reading is None:
            raise self.refusal or InputError("The files can't be read.")
        return self.reading


def understand(
    grids: Sequence[Grid],
    saved: Iterable[Layout] = (),
    answers: Mapping[str, int] | None = None,
    name: str = "",
) -> Understanding:
    """`answers` maps a question's key to the number of its option, counted from 1."""
    interview = Interview(answers)
    try:
        known = recognise(grids)
    except InputError as error:
        return Understanding(None, None, [], [], error)
    for layout in saved_that_fit(grids, saved, known):
        if (found := by_known(grids, layout, "saved", answers, name)).reading:
            return found
    first = by_known(grids, known, "built-in", answers, name) if known else None
    if first and first.reading:
        return first
    is_own_table = known is built_in()["trial-table"]
    proposed = _by_proposal(grids, interview, name, is_own_table=is_own_table)
    if known is None or first is None:
        return proposed
    if is_own_table and proposed.layout and proposed.layout.run != known.run and not proposed.open:
        # The files' names may say the runs, which our own table would have in a column.
        in_runs = known.but(visit=proposed.layout.visit or known.visit, run=proposed.layout.run)
        if (found := by_known(grids, in_runs, "built-in", answers, name)).reading:
            return found
    if not proposed.reading:
        return first
    if not is_own_table:
        return proposed
    # A mistake in our own table is named, never worked round, unless it is only a code for no response.
    if proposed.open or not any(meaning.missing for meaning in proposed.reading.layout.meanings.values()):
        return first
    note = f"Codes for no response were taken as missed trials. Check that this is one: {first.refusal}"
    return replace(proposed, reading=replace(proposed.reading, notes=[*proposed.reading.notes, note]))


def _by_proposal(
    grids: Sequence[Grid], interview: Interview, name: str, *, is_own_table: bool
) -> Understanding:
    try:
        shape = shaping.propose(grids, interview)
        events = Events.model_validate(shape["events"]) if "events" in shape else None
        axes = Axes.model_validate(shape["axes"]) if "axes" in shape else None
        values = shape | propose(shaping.shaped(grids, events, axes), interview)
    except InputError as error:
        return Understanding(None, None, interview.asked, interview.open, error)
    if is_own_table:  # our own table names these, so they need no evidence
        values |= {meaning: built_in()["trial-table"].values()[meaning] for meaning in NEWER_MEANINGS}
    found = _read(grids, values, interview, name, adds_table=True)
    if not found.reading or not found.reading.layout.visit:
        return found
    own = found.reading.trial_grids(grids)
    if layout := run_names.with_runs(found.reading.layout, own, found.reading.data):
        with suppress(InputError):
            reading = assemble(grids, layout, name)
            # Transitions that differ from run to run suggest new stimuli, with which learning starts afresh.
            if found.reading.data.is_reversed.any() or not reading.data.is_reversed.any():
                notes = [what_it_takes(layout), *interview.notes[1:], *reading.notes]
                return replace(found, layout=layout, reading=replace(reading, notes=notes))
    return found


def by_known(
    grids: Sequence[Grid],
    layout: Layout,
    known_as: str,
    answers: Mapping[str, int] | None = None,
    name: str = "",
) -> Understanding:
    """`known_as` is empty for a layout that the user has just corrected, to which nothing is added."""
    interview = Interview(answers)
    values = layout.values()
    if known_as == "built-in" and layout.name in GENERAL:
        _leave_out_practice(grids, layout, values, interview)
        _add_visits_and_flags(grids, layout, values, interview)
    if known_as == "built-in" and layout.name != "trial-table":
        interview.notes.append(f"The files have the columns of the built-in layout {layout.name!r}.")
    if known_as == "saved":
        interview.notes.append(f"The files were read by your saved layout {layout.name!r}.")
    found = _read(grids, values, interview, name, adds_table=bool(known_as))
    if known_as == "built-in" and found.reading and (groups := _groups_in_names(grids, found.reading)):
        found = _read(
            grids,
            found.reading.layout.values() | {"condition": groups.entry},
            interview,
            name,
            adds_table=False,
        )
    return replace(found, known_as=known_as)


def _groups_in_names(grids: Sequence[Grid], reading: Reading) -> names.Part | None:
    """A built-in layout knows the columns, but not what a lab puts in its files' names."""
    own = reading.trial_grids(grids)
    if reading.data.conditions != [NO_CONDITION] or len(own) != len(reading.data.participants):
        return None
    return people.groups_in_names(names.parts(own), np.arange(len(own)), np.arange(len(own)))


def _leave_out_practice(
    grids: Sequence[Grid], layout: Layout, values: dict[str, Any], interview: Interview
) -> None:
    own = [grid for grid in grids if grid.header and not lacking(grid, layout)]
    if practice := tables.practice_tables(own, interview):
        own = [grid for grid in own if grid not in practice]
        merge(values, {"files": {"exclude": tables.wildcards(practice, own)}})
    for family in tables.families(own)[:1]:
        ours = set(map(heading, layout.without_newer_meanings().columns()))  # a run may be the practice
        draft = Draft.of(family.rows, Interview(interview.answers), leaving=ours)
        screens.drop_marked_practice(draft)
        interview.asked += draft.interview.asked
        merge(values, draft.values)


def _add_visits_and_flags(
    grids: Sequence[Grid], layout: Layout, values: dict[str, Any], interview: Interview
) -> None:
    """Takes from a proposal what a lab has put under other names than the layout's."""
    header = [name for grid in samples(grids) if not lacking(grid, layout) for name in grid.header]
    present, ours = set(map(heading, header)), set(map(heading, layout.columns()))
    others = [words.words_of(name) for name in header if heading(name) not in ours]
    hinted = {
        "visit": any(words.suggests(said, "visit") for said in others),
        "missed": any(said & (words.MISSED | words.VALID) for said in others),
    }
    if wanted := [name for name in hinted if hinted[name] and name not in present]:
        with suppress(InputError):
            proposed = propose(grids, asked := Interview(interview.answers))
            values |= {name: proposed[name] for name in wanted if name in proposed}
            interview.asked += [question for question in asked.asked if question.key.startswith("flag")]


def _read(
    grids: Sequence[Grid], values: dict[str, Any], interview: Interview, name: str, adds_table: bool
) -> Understanding:
    """Reads, asking about whatever the reader refuses that a choice would settle."""
    layout: Layout | None = None
    refusal: InputError | None = None
    has_looked = not adds_table
    for _ in range(MOST_DECISIONS):
        try:
            layout = from_values(values, "The proposal")
            reading = assemble(grids, layout, name)
        except NeedsDecision as error:
            refusal, question = error, error.question
            if any(asked.key == question.key for asked in interview.asked):
                break
            try:
                merge(values, interview.choose(question.key, question.text, question.options))
            except Stopped:
                break
        except InputError as error:
            refusal = error
            break
        else:
            if not has_looked and (joined := roster.tables_beside(grids, reading)):
                values, has_looked = values | joined, True
                continue
            reading = replace(reading, notes=[*interview.notes, *reading.notes])
            return Understanding(layout, reading, interview.asked, interview.open)
    return Understanding(layout, None, interview.asked, interview.open, refusal)
