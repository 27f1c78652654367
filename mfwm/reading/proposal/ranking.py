"""Ranks the columns for a meaning, by their names and their values."""

from collections.abc import Callable

import numpy as np

from mfwm.arrays import Ints
from mfwm.reading.proposal import evidence
from mfwm.reading.proposal.columns import (
    View,
    two_valued,
)
from mfwm.reading.proposal.transition import Transition

CLEAR = 8  # evidence, as a log likelihood ratio, that stands without a name


def distinct(views: list[View], meaning: str, is_same: Callable[[View, View], bool]) -> dict[View, int]:
    """One of each set of views that say the same, with the best that any of their names suggests."""
    kept: dict[View, int] = {}
    for view in sorted(
        views, key=lambda view: (-view.coded_misses, -view.column.suggests(meaning), -view.valid.sum())
    ):
        twin = next((other for other in kept if is_same(view, other)), view)
        kept[twin] = max(kept.get(twin, 0), view.column.suggests(meaning))
    return kept


def single_out(named: dict[View, int], found: dict[View, float]) -> View | None:
    """The view that the evidence picks, or that its name picks from those that the evidence leaves in."""
    best = max(found.values(), default=0)
    running = [view for view in named if best < CLEAR or found[view] >= best / 2 - 2]
    running.sort(key=lambda view: -named[view])
    if not running or named[running[0]] < 2 <= max(named.values()):
        return None  # the names point elsewhere
    if len(running) == 1 and best >= CLEAR:
        return running[0]
    is_alone = len(running) == 1 or named[running[0]] > named[running[1]]
    return running[0] if named[running[0]] >= 2 and is_alone else None


def free(views: list[View], transition: Transition, unit: Ints) -> list[View]:
    """Those that aren't the choice, a state, the transition or the stay again."""
    aim, state = transition.aim, transition.state
    before, after = evidence.successive(aim >= 0, unit)
    stayed, stays = np.full((2, len(aim)), -1)
    stayed[after] = stays[before] = aim[before] == aim[after]
    known = [aim, state, np.where(aim >= 0, aim ^ state, -1), stayed, stays, transition.views["choice"].code]
    known += [start.code for column in transition.also_used if (start := two_valued(column))]
    return [
        view
        for view in views
        if view.column not in [*transition.also_used, transition.views["choice"].column]
        and view.valid[aim >= 0].mean() > 0.7
        and all(evidence.agreement(view.code, code, unit) < 0.97 for code in known)
    ]
