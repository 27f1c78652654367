"""A first guess at what a log's events mean, for the user to confirm or correct.

A trial's start comes once a trial. A choice, a final state and an outcome are each a set of events of which
every trial has just one, and they come in that order.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np

from mfwm.arrays import Bools, Floats, Ints
from mfwm.reading.shaping.logs import Log, kinds

MOST_LOGS = 8
MOST_EVENTS = 5_000  # of each log
MOST_KINDS = 60
FEWEST_TRIALS = 8
NEARLY_ALL = 0.8  # of the trials; the rest may be missed
NEARLY_NONE = 0.03
SAME = 0.95  # two sets of events that agree on this share of the trials tell the same thing
VARIED = 0.15  # a response time's interquartile range is over this share of its median, and a delay's isn't

STARTS = re.compile(r"trial|init|start|begin", re.I)
ENDS = re.compile(r"(?<![a-z])(end|iti|done|finish)|inter.?trial", re.I)
CHOICES = re.compile(r"cho(ice|ose|se)|select|pick|resp", re.I)
REWARDS = re.compile(r"re?wa?r?d|win|won|outcome|feedback|coin|pellet|juice|water|food", re.I)
NOTHING = re.compile(r"(?<![a-z])(no|un)|(?-i:No)|omi[st]|los[est]|empty|fail|(?<![\d.])0$|false", re.I)

Group = tuple[int, ...]  # kinds of event of which a trial has one


@dataclass(frozen=True)
class _Trials:
    """A sample of the logs, cut at one kind of event. The arrays are (trials, kinds)."""

    names: list[str]
    count: Ints
    place: Floats  # of a kind's first event within the trial; NaN if it has none
    time: Floats  # of that event

    @property
    def has(self) -> Bools:
        return self.count > 0

    def usual_place(self, group: Group) -> float:
        return float(np.nanmedian(self.place[:, group]))

    def exactness(self, group: Group) -> float:
        """The share of trials with exactly one of these events."""
        return float(np.mean(self.count[:, group].sum(axis=1) == 1))

    def either_or(self) -> list[Group]:
        """The pairs of events of which nearly every trial has one, and hardly any has both."""
        share = self.has.mean(axis=0)
        both = self.has.T.astype(float) @ self.has / len(self.has)
        return [
            (a, b)
            for a, b in combinations(np.flatnonzero(share > NEARLY_NONE).tolist(), 2)
            if both[a, b] < NEARLY_NONE and share[a] + share[b] > NEARLY_ALL
        ]

    def agree(self, one: Group, other: Group) -> bool:
        played = self.has[:, one].any(axis=1) & self.has[:, other].any(axis=1)
        same = np.mean(self.has[played, one[0]] == self.has[played, other[0]])
        return bool(max(same, 1 - same) > SAME)

    def named(self, group: Sequence[int]) -> list[str]:
        return sorted(self.names[kind] for kind in group)


def _sample(logs: Sequence[Log], names: list[str]) -> tuple[Ints, Floats]:
    """The kinds and times of some logs' events, one log after another. Rare kinds are -1."""
    found, times = [], []
    for log in logs[:: max(1, len(logs) // MOST_LOGS)]:
        kind = np.full(len(log.event), -1)
        for number, name in enumerate(names):
            kind[log.where([name])] = number
        found.append(kind[:MOST_EVENTS])
        times.append(log.time[:MOST_EVENTS])
    return np.concatenate(found), np.concatenate(times)


def _cut(names: list[str], kind: Ints, time: Floats, start: int) -> _Trials:
    trial, starts = np.cumsum(kind == start) - 1, np.flatnonzero(kind == start)
    places = np.flatnonzero((trial >= 0) & (kind >= 0))
    cells, first, counts = np.unique(trial[places] * len(names) + kind[places], True, return_counts=True)
    shape, first = (len(starts), len(names)), places[first]
    trials = _Trials(names, np.zeros(shape, int), np.full(shape, np.nan), np.full(shape, np.nan))
    trials.count.flat[cells] = counts
    trials.place.flat[cells] = first - starts[trial[first]]
    trials.time.flat[cells] = time[first]
    return trials


def _orderliness(trials: _Trials) -> int:
    """How many kinds of event come once a trial, alone or as one of a pair."""
    groups = [(kind,) for kind in range(len(trials.names))] + trials.either_or()
    return len({kind for group in groups if trials.exactness(group) > NEARLY_ALL for kind in group})


def _steps(trials: _Trials) -> list[Group]:
    """One pair of events for each thing that a trial settles, in the order of the trial."""

    def merit(pair: Group) -> tuple[float, bool, float, float]:
        first, second = trials.named(pair)
        gap = abs(trials.usual_place(pair[:1]) - trials.usual_place(pair[1:]))
        are_alike = SequenceMatcher(None, first, second).ratio() > 0.5
        return round(trials.exactness(pair), 1), are_alike, -gap, -trials.usual_place(pair)

    steps: list[Group] = []
    for pair in sorted(trials.either_or(), key=merit, reverse=True):
        if not any(set(pair) & set(step) or trials.agree(pair, step) for step in steps):
            steps.append(pair)
    return sorted(steps, key=trials.usual_place)


def _outcome(trials: _Trials, steps: list[Group]) -> dict[str, list[str]]:
    """Takes the outcome's pair from `steps`, if it has one."""
    named = [step for step in steps if any(map(REWARDS.search, trials.named(step)))]
    sometimes = np.flatnonzero(np.abs(trials.has.mean(axis=0) - 0.5) < 0.5 - NEARLY_NONE)
    wins = [
        name for name in trials.named(sometimes.tolist()) if REWARDS.search(name) and not NOTHING.search(name)
    ]
    if wins and not named:
        return {"reward": wins}
    if not named and len(steps) < 3:
        return {}
    pair = (named or steps)[-1]
    steps[:] = [step for step in steps if trials.usual_place(step) < trials.usual_place(pair)]

    def wins_by(kind: int) -> tuple[bool, bool, float]:
        """Its name, or else that the same choice tends to follow it."""
        name, chose = trials.names[kind], trials.has[:, steps[0][0] if steps else kind]
        stays = (chose[1:] == chose[:-1])[trials.has[:-1, kind]]
        return not NOTHING.search(name), bool(REWARDS.search(name)), stays.sum() / max(len(stays), 1)

    lost, won = sorted(pair, key=wins_by)
    return {"reward": [trials.names[won]], "no_reward": [trials.names[lost]]}


def _second_choices(trials: _Trials, state: Group) -> Group:
    """Two events for each final state, which come only in that state."""
    found: Group = ()
    for kind in state:
        here = trials.has[:, kind]
        own = np.flatnonzero((trials.has[here].mean(axis=0) > NEARLY_NONE) & ~trials.has[~here].any(axis=0))
        pairs = [
            pair
            for pair in combinations(own.tolist(), 2)
            if np.mean(trials.count[here][:, pair].sum(axis=1) == 1) > NEARLY_ALL
            and all(trials.has[here, one].mean() < 1 - NEARLY_NONE for one in pair)
            and not any(map(REWARDS.search, trials.named(pair)))
        ]
        found += pairs[0] if pairs else ()
    return found if len(found) == 4 else ()


def _onset(trials: _Trials, after: Group, response: Group) -> list[str]:
    """The last regular event before a response, if the time between the two varies as a person's does."""
    once = [kind for kind in range(len(trials.names)) if trials.exactness((kind,)) > NEARLY_ALL]
    earliest = trials.usual_place(after) if after else -1
    between = [kind for kind in once if earliest < trials.usual_place((kind,)) < trials.usual_place(response)]
    for kind in sorted(between, key=lambda kind: -trials.usual_place((kind,))):
        waits = np.fmin.reduce(trials.time[:, response], axis=1) - trials.time[:, kind]
        low, usual, high = np.nanquantile(waits, [0.25, 0.5, 0.75])
        if low > 0 and high - low > VARIED * usual:
            return [trials.names[kind]]
    return []


def guess(logs: Sequence[Log]) -> dict[str, list[str]]:
    """Values for a layout's `[events]`, or nothing if no event comes often enough to mark trials."""
    names = list(kinds(logs))[:MOST_KINDS]
    kind, time = _sample(logs, names)
    often = np.flatnonzero(np.bincount(kind[kind >= 0], minlength=len(names)) >= FEWEST_TRIALS).tolist()
    if not often:
        return {}
    order = {start: _orderliness(_cut(names, kind, time, start)) for start in often}

    def merit(start: int) -> tuple[bool, bool, int]:
        says_so = bool(STARTS.search(names[start])) and not ENDS.search(names[start])
        return order[start] >= NEARLY_ALL * max(order.values()), says_so, -int(np.argmax(kind == start))

    start = max(often, key=merit)
    trials = _cut(names, kind, time, start)
    steps = _steps(trials)
    found = {"start": [names[start]]} | _outcome(trials, steps)
    # What comes before an event that is called a choice is the display, such as the stimuli's sides.
    called_choices = [step for step in steps[:-1] if all(map(CHOICES.search, trials.named(step)))]
    steps = steps[steps.index(called_choices[0]) :] if called_choices else steps
    if len(steps) < 2:  # the trials may be in printed summaries, which end them
        summaries = [names[kind] for kind in often if names[kind].endswith(":") and merit(kind)[0]]
        return {"end": summaries} if len(summaries) == 1 and not merit(start)[1] else found
    choice, state = steps[:2]
    second = steps[2] if len(steps) > 2 else _second_choices(trials, state)
    found |= {
        "choice": trials.named(choice),
        "final_state": trials.named(state),
        "second_choice": trials.named(second),
        "onset": _onset(trials, (), choice),
        "second_onset": _onset(trials, choice, second or state),
    }
    if second and not found["second_onset"]:
        found["second_onset"] = found["final_state"]
    return {meaning: events for meaning, events in found.items() if events}
