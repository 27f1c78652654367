"""Gives the rest of the reader tables in place of logs and arrays, and asks what it needs for that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mfwm.errors import InputError, listed
from mfwm.reading.grids import Grid, from_tables
from mfwm.reading.limits import UnreadableError
from mfwm.reading.questions import Interview, Option
from mfwm.reading.shaping.axes import Evidence, Roles, in_words
from mfwm.reading.shaping.guess import MOST_KINDS, guess
from mfwm.reading.shaping.log_trials import trial_grid
from mfwm.reading.shaping.logs import Log, kinds
from mfwm.reading.shaping.settings import EVENT_WORDS, Axes, Events

EVENTS = "events"  # the question's key. An answer such as events.choice.left=1 picks an event.
ROWS_A_SESSION = 20  # tables with this many rows for each log may hold the trials themselves
FEWEST_PEOPLE = 5  # a shorter axis may as well count one person's blocks
SMALL_SHARE = 0.2  # arrays with less of the files' rows are something beside the trials

Said = dict[str, list[str]]  # a meaning -> its events


def shaped(grids: Sequence[Grid], events: Events | None, axes: Axes | None) -> Sequence[Grid]:
    """The tables that a layout's other sections read."""
    if axes:
        grids = _turned(grids, {name: tuple(roles) for name, roles in axes})
    if events:
        _check_events(logs_in(grids), events)
        grids = [trial_grid(grid, grid.log, events) if grid.log else grid for grid in grids]
    return grids


def propose(grids: Sequence[Grid], interview: Interview) -> dict[str, Any]:
    """A layout's `events` and `axes`, if these files need them."""
    found = {"events": _ask_events(grids, interview), "axes": _ask_axes(grids, interview)}
    return {section: values for section, values in found.items() if values}


def logs_in(grids: Sequence[Grid]) -> list[Log]:
    return [grid.log for grid in grids if grid.log]


def _check_events(logs: list[Log], events: Events) -> None:
    for meaning in ("start", "end", "choice", "final_state", "second_choice", "reward"):
        names = getattr(events, meaning)
        if logs and names and not any(log.where(names).any() for log in logs):
            raise InputError(
                f"No log has the event {listed(map(repr, names))}, which is to be {EVENT_WORDS[meaning]}. "
                f"The commonest events are {listed(map(repr, kinds(logs)), 20)}."
            )


def as_answers(said: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Events that the user has picked, as answers that the next proposal starts from."""
    return {f"{EVENTS}.{meaning}.{name}": 1 for meaning, names in said.items() for name in names}


def picked(answers: Mapping[str, int]) -> Said:
    said: Said = defaultdict(list)
    for key in answers:
        match key.split(".", 2):
            case [first, meaning, name] if first == EVENTS and meaning in EVENT_WORDS:
                said[meaning].append(name)
    return dict(said)


def _in_words(said: Said) -> str:
    return "; ".join(
        f"{words}: {' or '.join(said[key])}" for key, words in EVENT_WORDS.items() if key in said
    )


def _ask_events(grids: Sequence[Grid], interview: Interview) -> Said:
    logs, said = logs_in(grids), picked(interview.answers)
    if not logs or (not said and _has_trial_tables(grids, len(logs))):
        return {}
    if not (said := said or guess(logs)):
        return {}
    options = [
        Option("Yes", _in_words(said), {"events": said}),
        Option("No, ask me about each meaning"),
        Option("No, these files aren't logs of the task"),
    ]
    answer = interview.ask(EVENTS, "The files are logs of events. Is this what the events mean?", options)
    if answer == 2:
        return {}
    if answer == 1:
        said = _ask_each_meaning(said, kinds(logs), interview)
    if "start" not in said and "end" not in said:
        raise InputError("Say which event starts a trial, or which one ends it.")
    interview.notes.append(f"The logs' events were read as follows: {_in_words(said)}.")
    return said


def _has_trial_tables(grids: Sequence[Grid], sessions: int) -> bool:
    """Programs such as PsychoPy keep a log beside each table, and the table is the better source."""
    heights = [grid.height for grid in grids if len(grid.columns) >= 3 and not grid.log]
    return sum(height for height in heights if height >= ROWS_A_SESSION) >= ROWS_A_SESSION * sessions


def _ask_each_meaning(guessed: Said, counts: dict[str, int], interview: Interview) -> Said:
    """A question for each event that a meaning needs, with every common event as an option."""
    said: Said = defaultdict(list)
    for meaning, words in EVENT_WORDS.items():
        likeliest = guessed.get(meaning, [])
        needed = max(len(likeliest), 2 if meaning in ("choice", "final_state", "second_choice") else 1)
        for place in range(needed):
            names = list(dict.fromkeys([*likeliest[place : place + 1], "", *list(counts)[:MOST_KINDS]]))
            options = [
                Option(name, f"{counts.get(name, 0):,} times") if name else Option("None") for name in names
            ]
            text = f"Which {'other ' if place else ''}event is {words}?"
            if not (name := names[interview.ask(f"{meaning}-event-{place + 1}", text, options)]):
                break
            said[meaning].append(name)
    return dict(said)


def arrays_in(grids: Sequence[Grid]) -> dict[str, list[Evidence]]:
    """The arrays that may hold the trials, by their name in a layout."""
    rows: dict[str, int] = defaultdict(int)
    found: dict[str, dict[object, Evidence]] = defaultdict(dict)
    for grid in grids:
        if grid.array and grid.array.evidence.may_hold_trials:
            rows[grid.array.name] += grid.height
            found[grid.array.name][grid.array] = grid.array.evidence
    total = sum(grid.height for grid in grids)
    return {name: list(found[name].values()) for name in found if rows[name] >= SMALL_SHARE * total}


def _likeliest(arrays: list[Evidence]) -> tuple[Roles, bool]:
    """How to read the arrays of one name, and whether that is sure.

    Values can't tell blocks from people. One long axis in the only such array is taken for people.
    """
    usual = [array.usual for array in arrays]
    roles = max(usual, key=usual.count)
    array = arrays[usual.index(roles)]
    is_clear = any(array.is_clear for array in arrays) and len(set(usual)) == 1
    others = [axis for axis, role in enumerate(roles) if role != "trial"]
    loose = [axis for axis in others if roles[axis] in ("participant", "block")]
    if not loose and not is_clear and len(arrays) > 1 and array.shape[others[0]] == 2:
        loose = others  # two columns that hold the same kind of thing
    if len(loose) != 1:
        return roles, is_clear and not loose
    is_study = len(arrays) == 1 and array.shape[loose[0]] >= FEWEST_PEOPLE
    changed = list(roles)
    changed[loose[0]] = "participant" if is_study else "block"
    return tuple(changed), is_clear and is_study


def axes_question(name: str) -> str:
    return f"What do the axes of {name} count? Blocks are read as one person's, one after another."


def _ask_axes(grids: Sequence[Grid], interview: Interview) -> dict[str, list[str]]:
    said: dict[str, list[str]] = {}
    for name, arrays in arrays_in(grids).items():
        roles, is_sure = _likeliest(arrays)
        array = next(array for array in arrays if roles in array.possible)
        if not is_sure:
            others = sorted(array.possible, key=lambda other: other.index("trial") != roles.index("trial"))
            orders = list(dict.fromkeys([roles, *others]))
            options = [Option(in_words(order, array.shape)) for order in orders]
            roles = orders[interview.ask(f"axes-{name}", axes_question(name), options)]
        interview.notes.append(f"The axes of {name} were read as {in_words(roles, array.shape)}.")
        said[name] = list(roles)
    return said


def _turned(grids: Sequence[Grid], said: dict[str, Roles]) -> list[Grid]:
    result: list[Grid] = []
    done = set()
    for grid in grids:
        array = grid.array
        roles = said.get(array.name) if array else None
        if not array or not roles or roles == array.evidence.usual:
            result.append(grid)
        elif array not in done:
            done.add(array)
            if roles not in array.evidence.possible:
                ways = listed((str(list(way)) for way in array.evidence.possible), 12)
                raise InputError(f"{grid.name}: its axes can't be {list(roles)}. They can be {ways}.")
            try:
                result += from_tables(grid.file, array.tables(roles))
            except UnreadableError as error:
                result.append(replace(grid, columns=(), damage=f"it can't be read with these axes ({error})"))
    return result
