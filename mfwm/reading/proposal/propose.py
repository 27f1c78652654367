"""Works out a layout for files that no known one fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mfwm.arrays import Bools
from mfwm.errors import InputError, listed
from mfwm.reading.describe import what_it_takes
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Layout, from_values
from mfwm.reading.outcomes import RESPONSES
from mfwm.reading.proposal import (
    doubts,
    extras,
    keys,
    misses,
    numbering,
    outcome,
    pairs,
    payoffs,
    people,
    screens,
    second_choice,
    tables,
    transition,
    words,
)
from mfwm.reading.proposal.columns import Column, NoTrials, Trials
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.merged import with_merged
from mfwm.reading.proposal.tables import Family
from mfwm.reading.questions import STOP, Interview, Option, Stopped, merge
from mfwm.reading.rows import find_header, reason_to_skip

MOST_FAMILIES = 8
ENDING = 30  # the last trials by which a participant is recognised in another set of files
NAME = "proposed"


@dataclass
class Candidate:
    """A set of tables that holds trials, and how to read it."""

    family: Family
    draft: Draft
    endings: set[bytes] = field(default_factory=set)

    @property
    def is_in_doubt(self) -> bool:
        return any(
            question.key in ("choice", "stimulus", "by-values") for question in self.draft.interview.asked
        )


def propose(grids: Sequence[Grid], interview: Interview) -> dict[str, Any]:
    """A layout's values. Where `interview` is left with open questions, they hold the likeliest answers."""
    practice = tables.practice_tables(grids, interview)
    aside = practice + tables.set_aside(_without(grids, practice), interview)
    aside += _saved_twice(_without(grids, aside), interview)
    try:
        return _propose(grids, aside, interview)
    except NoTrials:
        if not practice:
            raise
        return _propose(grids, [], interview)  # the study's own name may speak of training


def _propose(grids: Sequence[Grid], aside: list[Grid], interview: Interview) -> dict[str, Any]:
    families = tables.families(_without(grids, aside))
    found: list[Candidate] = []
    refusals: list[InputError] = []
    for family in families[:MOST_FAMILIES]:
        if not any(_reads_too(candidate, family) for candidate in found):
            try:
                found.append(_candidate(family, interview))
            except NoTrials as error:
                refusals.append(NoTrials(f"{family.grids[0].name}: {error}"))
            except Stopped:
                raise
            except InputError as error:
                refusals.append(error)
    # A set of tables whose very choice is in doubt counts only if nothing better was found.
    sure = [one for one in found if not one.is_in_doubt]
    if not sure and (reason := _why_none(grids, refusals, is_needed=not found)):
        raise reason
    chosen = _choose(sure or found[:1], interview)
    interview.asked += chosen.draft.interview.asked
    interview.notes += chosen.draft.interview.notes
    values = {"name": NAME, **chosen.draft.values}
    merge(values, {"files": chosen.family.files})
    rivals = [grid for candidate in sure for grid in _without(candidate.family.grids, chosen.family.grids)]
    layout, spare = (
        from_values(values, "The proposal"),
        _without(grids, [*aside, *rivals, *chosen.family.grids]),
    )
    _ask_about_lookalikes(spare, chosen.family, layout, interview)
    if unwanted := [*aside, *rivals, *_in_the_way(grids, chosen.family, layout)]:
        merge(values, {"files": {"exclude": tables.wildcards(unwanted, chosen.family.grids)}})
    interview.notes.insert(0, what_it_takes(from_values(values, "The proposal")))
    return values


def _without(grids: Sequence[Grid], unwanted: Sequence[Grid]) -> list[Grid]:
    leaving = set(unwanted)
    return [grid for grid in grids if grid not in leaving]


def _saved_twice(grids: Sequence[Grid], interview: Interview) -> list[Grid]:
    """Where a file for each person lies beside one that merges them, the set that adds no one."""
    if not (sets := tables.single_and_merged(grids)):
        return []
    try:
        single, merged = (_candidate(family, Interview()).endings for family in sets)
    except InputError:
        return []
    if not single or not merged or not (single <= merged or merged <= single):
        return []
    is_whole = len(sets[1].rows.index) >= len(sets[0].rows.index)  # merging often drops the missed trials
    spare = sets[0] if single < merged or (single == merged and is_whole) else sets[1]
    interview.notes.append(f"The same trials are also in {spare.option().label}, which is left out.")
    return spare.grids


def _ask_about_lookalikes(spare: list[Grid], family: Family, layout: Layout, interview: Interview) -> None:
    """A file that is named like the others but has other columns may be a participant who would be lost."""
    needed = layout.columns(needed_only=True)
    lost = [
        grid
        for grid in tables.lookalikes(spare, family)
        if reason_to_skip(grid, layout.files)
        or len(find_header(grid, layout.files, needed)[1]) >= len(needed) / 2
    ]
    if lost:
        text = (
            f"Some files are named like the trial files, but have other columns: "
            f"{listed((grid.name for grid in lost), 5)}. If they hold trials, give them the others' columns."
        )
        interview.ask("other-columns", text, [Option("Leave them out"), STOP])


def _candidate(family: Family, interview: Interview) -> Candidate:
    """Names that lead nowhere may be wrong, so the values then get a second try alone."""
    own = Interview(interview.answers)
    try:
        return _work_out(family, Draft.of(family.rows, own))
    except NoTrials:
        if family.headings and (second := _by_values_alone(family, interview.answers)):
            return second
        raise
    except InputError:
        interview.asked += own.asked  # so that the answer which led here can be changed
        raise


def _by_values_alone(family: Family, answers: dict[str, int]) -> Candidate | None:
    try:
        found = _work_out(family, Draft.of(family.rows, Interview(answers), named=False))
    except InputError:
        return None
    if found.is_in_doubt:
        return None
    text = "The columns' names don't suit a two-step task, but their values do. Is this reading right?"
    reading = what_it_takes(from_values(found.draft.values, "The proposal"))
    found.draft.interview.ask("by-values", text, [Option("Yes", reading), STOP])
    return found


def _work_out(family: Family, draft: Draft) -> Candidate:
    if len(draft.columns) < 3:
        raise NoTrials("it has too few columns for a choice, a final state and a reward")
    people.find_people(draft)
    screens.drop_marked_practice(draft)
    cycle = screens.find_cycle(draft)
    number = screens.repeated_trial_number(draft)
    trials = screens.joined_rows(draft, cycle, number) if cycle or number else None
    if trials is None:
        screens.keep_trial_screens(draft)
        trials = screens.one_row_each(draft)
    draft.columns = []  # `trials` has them now, and a large file's are worth freeing
    trials, number = numbering.find_numbering(draft, trials)

    trials = with_merged(trials)
    views = pairs.candidates(trials)
    moves = transition.find_transition(draft, trials, views)
    reward = outcome.find_reward(draft, trials, views, moves)
    option = second_choice.find(draft, trials, views, moves, reward)
    responses = {name: view for name, view in moves.views.items() if name not in ("common", "mapping")} | {
        "reward": reward
    }
    if option:
        responses["second_choice"] = option
    complete = misses.settle_codes(draft, trials, responses) & (moves.aim >= 0)
    if complete.sum() < 5:
        raise NoTrials("hardly any row has a choice, a final state and a reward together")
    used = [*(view.column for view in [*responses.values(), *moves.views.values()]), *moves.also_used]
    _ask_doubts(draft, trials, complete, number, [view.column for view in responses.values()])
    doubts.repeated_rows(draft, (moves.aim == moves.state)[complete])
    times = extras.find_times(draft, trials, moves, complete)
    for time in times:
        complete = complete & ~(time.numbers < 0)
    used += misses.find_flags(draft, trials, complete, reward, used)
    used += payoffs.find(draft, trials, moves, reward, option, complete)
    used += extras.find_labels(draft, trials, moves, used)
    used += extras.find_forced(draft, trials, moves.views["choice"])
    used += keys.find_key(draft, trials, views, moves.views["choice"], complete, used)
    screens.settle_stages(draft, [*used, *times], ~np.all([column.blank for column in used], axis=0))

    events = (2 * (moves.aim == moves.state) + reward.code)[complete].astype(np.int8)
    by_unit = np.split(events, np.flatnonzero(np.diff(trials.unit[complete])) + 1)
    return Candidate(family, draft, {run[-ENDING:].tobytes() for run in by_unit if len(run) >= ENDING})


def _ask_doubts(
    draft: Draft, trials: Trials, complete: Bools, number: Column | None, used: list[Column]
) -> None:
    silent = np.all([column.blank for column in used], axis=0)
    is_trial = np.ones(len(trials), bool)
    if number:
        doubts.unnumbered_responses(draft, number, silent)
        is_trial = ~(silent & np.isnan(number.numbers))
    is_trial &= ~screens.drop_instructions(draft, trials, silent & is_trial)
    doubts.many_misses(draft, complete[is_trial])
    people.ask_about_long_files(draft, trials)


def _reads_too(candidate: Candidate, family: Family) -> bool:
    """Whether the candidate's layout finds its columns in these tables too, as in a later version."""
    layout = from_values(candidate.draft.values, "The proposal")
    has_names = bool(family.headings and candidate.family.headings)
    return has_names and not find_header(family.grids[0], layout.files, layout.columns(needed_only=True))[1]


def _choose(found: list[Candidate], interview: Interview) -> Candidate:
    if len(found) == 1:
        return found[0]
    everyone = set.union(*(candidate.endings for candidate in found))
    whole = [candidate for candidate in found if everyone and candidate.endings == everyone]
    if whole:
        best = min(
            whole,
            key=lambda one: (len(one.draft.interview.asked), not one.family.headings, -len(one.draft.values)),
        )
        others = listed(candidate.family.option().label for candidate in found if candidate is not best)
        interview.notes.append(f"The same trials are also in {others}, which is left out.")
        return best
    together = Family(found[0].family.headings, 0, [grid for one in found for grid in one.family.grids])
    read_alike = len({str([one.draft.values.get(name) for name in RESPONSES]) for one in found}) == 1
    offered: list[Candidate | None] = [None, *found] if read_alike else [*found, None]
    options = [one.family.option() if one else Option("All of these files") for one in offered]
    text = "Several sets of files hold trials, each in a form of its own. Which are to be read?"
    return offered[interview.ask("files", text, options)] or _candidate(together, interview)


def _in_the_way(grids: Sequence[Grid], family: Family, layout: Layout) -> list[Grid]:
    """Files of other kinds on which the reader would stop: summaries with some of the columns, and damage."""
    needed, own = layout.columns(needed_only=True), set(family.grids)
    kinds = {grid.file.suffix for grid in own}
    found = []
    for grid in grids:
        if grid in own or reason_to_skip(grid, layout.files):
            continue
        if grid.damage:
            is_in_the_way = grid.file.suffix not in kinds
        else:
            lacking = find_header(grid, layout.files, needed)[1]
            is_summary = grid.height < 30 or grid.file.suffix not in kinds or len(family.grids) == 1
            is_in_the_way = 0 < len(lacking) < len(needed) / 2 and is_summary
        if is_in_the_way:
            found.append(grid)
    return found


def _why_none(grids: Sequence[Grid], refusals: list[InputError], is_needed: bool) -> InputError | None:
    """What the files are instead. Unless a reason `is_needed`, only one that is plain to see."""
    for error in refusals:
        if not isinstance(error, NoTrials):
            return error
    for grid in grids[:200]:
        if is_needed and grid.log:
            return InputError(
                f"{grid.name} is a log of events. Say which events mean what, on the Upload page or under "
                "[events] in a layout; docs/files.md describes it."
            )
    for grid in grids[:200]:
        said = [words.words_of(name) for name in grid.header]
        if {"stay"} in said and not any(words.suggests(name, "choice") for name in said):
            return NoTrials(
                f"{grid.name} says whether each trial was a stay, but not what was chosen. mfwm needs the "
                "choices themselves, so give it the files from which this table was made."
            )
    if not is_needed:
        return None
    if not refusals:
        reasons = listed(
            (
                f"{grid.name}: {grid.damage or grid.not_a_table or 'it has too few rows or columns'}"
                for grid in grids
            ),
            3,
        )
        return InputError(f"There is no table of trials to read. {reasons or 'The folder is empty'}.")
    return NoTrials(
        f"No trials of a two-step task were found. In {refusals[0]}. A trial needs the stimulus chosen at "
        "the first stage, the final state or the kind of transition, and the reward. If the files have "
        "them, map the columns on the dashboard's Upload page, or give a layout with --layout."
    )
