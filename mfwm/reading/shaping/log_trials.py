"""Makes a table with one row a trial of a log, by what the layout says of its events."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from mfwm.arrays import Bools, Ints
from mfwm.reading.grids import Grid
from mfwm.reading.shaping.logs import Log
from mfwm.reading.shaping.settings import Events

NONE = -1  # in place of an event that a trial lacks
LONGEST_TRIAL = 200  # in seconds; trials that usually take longer are timed in ms
MOST_PAIRS = 100  # columns of name:value pairs; the commonest are kept


def first_among(found: Bools, start: Ints, stop: Ints) -> Ints:
    """(trials,) The first found event from each `start` up to its `stop`, or NONE."""
    places = np.append(np.flatnonzero(found), len(found))
    first = places[np.searchsorted(places, np.minimum(start, len(found)))]
    return np.where(first < stop, first, NONE)


def last_among(found: Bools, start: Ints, stop: Ints) -> Ints:
    """(trials,) The last found event from each `start` up to its `stop`, or NONE."""
    places = np.append(NONE, np.flatnonzero(found))
    last = places[np.searchsorted(places, np.maximum(stop, 0)) - 1]
    return np.where(last >= start, last, NONE)


def _bounds(log: Log, events: Events) -> tuple[Ints, Ints]:
    """Each trial's first event, and the event after its last."""
    if not events.start:
        stop = np.flatnonzero(log.where(events.end)) + 1
        return np.append(0, stop)[:-1], stop
    start = np.flatnonzero(log.where(events.start))
    stop = np.append(start, len(log.event))[1:]
    end = first_among(log.where(events.end), start, stop)
    return start, np.where(end == NONE, stop, end + 1)


def _steps(log: Log, events: Events, start: Ints, stop: Ints) -> dict[str, Ints]:
    """Where each trial's choices and final state are. Each counts only after the one before it."""
    found, position = {}, start
    for step in ("onset", "choice", "final_state", "second_choice"):
        if names := getattr(events, step):
            if step == "second_choice":  # a press before the options appear isn't the choice
                onset = first_among(log.where(events.second_onset), position, stop)
                position = np.maximum(position, onset)
            found[step] = first_among(log.where(names), position, stop)
            position = np.where(found[step] == NONE, position, found[step] + 1)
    found.pop("onset", None)
    return found


def _names(log: Log, places: Ints) -> list[str]:
    return ["" if place == NONE else log.names[log.event[place]] for place in places]


def _rewards(log: Log, events: Events, after: Ints, stop: Ints) -> list[str]:
    """Empty if the layout names the events of both outcomes, and a trial has neither."""
    won = first_among(log.where(events.reward), after, stop) != NONE
    lost = first_among(log.where(events.no_reward), after, stop) != NONE
    if events.reward and events.no_reward:
        return np.select([won, lost], ["1", "0"], "").tolist()
    return np.where(won if events.reward else ~lost, "1", "0").tolist()


def _times(log: Log, onsets: Sequence[str], start: Ints, response: Ints, per_second: int) -> list[str]:
    onset = last_among(log.where(onsets), start, response)
    seconds = (log.time[response] - log.time[onset]) / per_second
    return [f"{time:.6f}" if known else "" for time, known in zip(seconds, onset != NONE, strict=True)]


def _trial_numbers(log: Log, start: Ints) -> list[str]:
    """Those in the start events, as in trial-12, which show gaps and restarts. Or else a count."""
    numbers = [re.findall(r"\d+", name) for name in _names(log, start)]
    if all(len(found) == 1 for found in numbers):
        own = [found[0] for found in numbers]
        if len(own) > 1 and np.mean(np.diff(list(map(float, own))) == 1) > 0.5:
            return own
    return [str(number + 1) for number in range(len(start))]


def _pairs(log: Log, trial_of: Ints, trials: int) -> dict[str, list[str]]:
    """A column for each name. Its second value in one trial goes under "name 2", and so on."""
    cells: dict[str, dict[int, str]] = defaultdict(dict)
    seen: Counter[tuple[int, str]] = Counter()
    for place, values in log.values.items():
        if (trial := int(trial_of[place])) != NONE:
            for name, value in values:
                seen[trial, name] += 1
                cells[name if seen[trial, name] == 1 else f"{name} {seen[trial, name]}"][trial] = value
    kept = set(sorted(cells, key=lambda name: -len(cells[name]))[:MOST_PAIRS])
    return {name: [cells[name].get(trial, "") for trial in range(trials)] for name in cells if name in kept}


def _own_columns(log: Log, events: Events, start: Ints, stop: Ints) -> dict[str, list[str]]:
    steps = _steps(log, events, start, stop)
    columns = {step: _names(log, places) for step, places in steps.items()}
    if events.reward or events.no_reward:
        columns["reward"] = _rewards(log, events, np.maximum(start, steps.get("choice", start)), stop)
    if events.forced:
        columns["forced"] = np.where(
            first_among(log.where(events.forced), start, stop) == NONE, "0", "1"
        ).tolist()
    usual_length = np.median(log.time[stop - 1] - log.time[start])
    unit = events.unit or log.unit or ("ms" if usual_length > LONGEST_TRIAL else "s")
    second_response = steps.get("second_choice", steps.get("final_state"))
    for name, onsets, response in (
        ("rt1", events.onset, steps.get("choice")),
        ("rt2", events.second_onset, second_response),
    ):
        if onsets and response is not None:
            columns[name] = _times(log, onsets, start, response, 1000 if unit == "ms" else 1)
    return columns


def trial_grid(grid: Grid, log: Log, events: Events) -> Grid:
    start, stop = _bounds(log, events)
    cut_short = len(log.event)  # where a last trial without a choice begins
    if len(start) and events.choice and _steps(log, events, start, stop)["choice"][-1] == NONE:
        cut_short, start, stop = start[-1], start[:-1], stop[:-1]
    if not len(start):
        return Grid(grid.file, grid.sheet, not_a_table="a log in which the layout's [events] find no trial")
    place = np.arange(len(log.event))
    latest = np.searchsorted(start, place, side="right") - 1
    trial_of = np.where(place < stop[latest], latest, NONE)

    columns = _own_columns(log, events, start, stop)
    logged = {name: [value] * len(start) for name, value in log.facts.items()}
    logged |= {name: [cells[first] for first in start] for name, cells in log.beside.items()}
    logged |= _pairs(log, trial_of, len(start))
    columns = {"trial": _trial_numbers(log, start)} | columns
    for name, cells in logged.items():
        is_taken = _compared(name) in map(_compared, columns)
        columns[f"{name} as logged" if is_taken else name] = cells

    outside = trial_of == NONE
    spare = {
        "lines of the log that hold no event": log.other_lines,
        "events before the first trial": log.line[: start[0]],
        "events between trials": log.line[outside & (place > start[0]) & (place < stop[-1])],
        "events after the last trial": log.line[stop[-1] : cut_short],
        "events of a last trial that ends before its choice": log.line[cut_short:],
    }
    return Grid(
        grid.file,
        grid.sheet,
        tuple(pa.chunked_array([[name, *cells]], pa.string()) for name, cells in columns.items()),
        named=True,
        lines=(0, *log.line[start].tolist()),
        spare_lines=tuple((reason, lines) for reason, lines in spare.items() if len(lines)),
    )


def _compared(name: str) -> str:
    return "".join(letter for letter in name.casefold() if letter not in " _.-")
