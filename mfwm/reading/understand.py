"""Reads files that come with no layout: by a known one that fits them, or else by a proposal."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from mfwm.errors import InputError, listed
from mfwm.reading.assemble import Reading, assemble
from mfwm.reading.describe import what_it_takes
from mfwm.reading.grids import Grid
from mfwm.reading.layout import NEWER_MEANINGS, Layout, built_in, from_values, heading, name_matches
from mfwm.reading.proposal import roster, run_names, screens, tables, words
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.propose import propose
from mfwm.reading.questions import Interview, NeedsDecision, Question, merge
from mfwm.reading.rows import find_header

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
    try:
        known = recognise(grids)
    except InputError as error:
        return Understanding(None, None, [], [], error)
    for layout in saved:
        # Whom to leave out, and that copies may go, was decided for those files and not for these.
        general = layout.but(rows=layout.rows.but(without=[], copies="refuse"))
        # Many studies share a built-in layout's columns, so those alone don't show that this is the same one.
        is_particular = not known or layout.participants or set(layout.columns()) - set(known.columns())
        if is_particular and _fits(grids, general):
            found = by_known(grids, general, "saved", answers, name)
            if found.reading:
                return found
    first = by_known(grids, known, "built-in", answers, name) if known else None
    if first and first.reading:
        return first
    is_own_table = known is built_in()["trial-table"]
    proposed = _by_proposal(grids, Interview(answers), name, is_own_table=is_own_table)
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
        values = propose(grids, interview)
    except InputError as error:
        return Understanding(None, None, interview.asked, interview.open, error)
    if is_own_table:  # a proposal doesn't look for these
        values |= {meaning: built_in()["trial-table"].values()[meaning] for meaning in NEWER_MEANINGS}
    found = _read(grids, values, interview, name, adds_table=False)
    if not found.reading or not found.reading.layout.visit:
        return found
    left_out = found.reading.left_out
    unread = set(left_out["file"][left_out["rows"] == "whole file"])
    own = [grid for grid in grids if grid.name not in unread]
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
    return replace(_read(grids, values, interview, name, adds_table=bool(known_as)), known_as=known_as)


def _leave_out_practice(
    grids: Sequence[Grid], layout: Layout, values: dict[str, Any], interview: Interview
) -> None:
    own = [grid for grid in grids if grid.header and not _lacking(grid, layout)]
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
    header = [name for grid in _samples(grids) if not _lacking(grid, layout) for name in grid.header]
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
    has_looked = "participants" in values or not adds_table
    for _ in range(MOST_DECISIONS):
        try:
            layout = from_values(values, "The proposal")
            reading = assemble(grids, layout, name)
        except NeedsDecision as error:
            refusal, question = error, error.question
            if any(asked.key == question.key for asked in interview.asked):
                break
            merge(values, interview.choose(question.key, question.text, question.options))
        except InputError as error:
            refusal = error
            break
        else:
            if not has_looked and (table := _participants_table(grids, reading)):
                values["participants"], has_looked = table, True
                continue
            reading = replace(reading, notes=[*interview.notes, *reading.notes])
            return Understanding(layout, reading, interview.asked, interview.open)
    return Understanding(layout, None, interview.asked, interview.open, refusal)


def _participants_table(grids: Sequence[Grid], reading: Reading) -> dict[str, Any] | None:
    whole = reading.left_out[reading.left_out["reason"].str.contains("holds no trials|no header|leaves out")]
    unread = set(whole["file"][whole["rows"] == "whole file"])
    spare = [
        grid
        for grid in grids
        if grid.name in unread and not name_matches(grid.name, ["*prac*", "*tutorial*"])
    ]
    return roster.participants_table(spare, reading.data.participants, bool(reading.layout.visit))


def _lacking(grid: Grid, layout: Layout) -> list[str]:
    return find_header(grid, layout.files, layout.columns(needed_only=True))[1]


def _samples(grids: Sequence[Grid]) -> list[Grid]:
    """One file of each width and first row stands for the rest, so that thousands are quick too."""
    by_width = {len(grid.columns): grid for grid in sorted(grids, key=lambda grid: grid.height)}
    by_first_row = {tuple(next(grid.rows(1), [])): grid for grid in grids}
    return [
        grid
        for grid in dict.fromkeys([*by_width.values(), *list(by_first_row.values())[:30]])
        if grid.columns
    ]


def _headings(grids: Iterable[Grid]) -> set[str]:
    return {heading(name) for grid in grids for name in grid.header if name}


def for_next_batch(reading: Reading, grids: Sequence[Grid], name: str) -> Layout:
    """The layout as it is saved: under the data set's name, and knowing the files' columns."""
    layout = reading.layout
    own = [grid for grid in grids if layout.files.header and grid.header and not _lacking(grid, layout)]
    return layout.but(name=name, files=layout.files.but(seen=sorted(_headings(own))))


def _fits(grids: Sequence[Grid], layout: Layout) -> bool:
    if layout.files.header:
        fitting = [grid for grid in _samples(grids) if not _lacking(grid, layout)]
        # A column that it has never met may mark practice or misses, so such files are looked at afresh.
        new = _headings(fitting) - set(map(heading, layout.files.seen)) if layout.files.seen else set()
        return bool(fitting) and not new
    # Numbered columns fit any table, so only the width can tell. Format 1 didn't record it.
    return layout.format > 1 and any(
        not grid.header and grid.width == layout.files.width for grid in _samples(grids)
    )


def recognise(grids: Sequence[Grid]) -> Layout | None:
    """The built-in layout whose columns the files have."""
    samples = _samples(grids)
    fitting = {
        name: grid for grid in samples for name, layout in built_in().items() if not _lacking(grid, layout)
    }
    if len({grid.file.content for grid in fitting.values()}) > 1:
        found = listed(f"{grid.name} ({name})" for name, grid in fitting.items())
        raise InputError(f"These files are in different layouts: {found}. Load them as separate data sets.")
    # A lab's layout names more columns than the trial table needs, so it wins if a file fits both.
    return max(
        (built_in()[name] for name in fitting), key=lambda layout: len(layout.columns(True)), default=None
    )
