"""Puts the first choice and the final state into the layout, with what says which transitions were common."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfwm.arrays import Ints
from mfwm.errors import InputError
from mfwm.reading.cells import fold
from mfwm.reading.outcomes import COMMON, NO, RARE, YES
from mfwm.reading.proposal import evidence, keys, words
from mfwm.reading.proposal.columns import (
    FEW,
    Column,
    NoTrials,
    Trials,
    View,
    view_of,
)
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.pairs import Pair, choose, mapping_groups, same
from mfwm.reading.questions import Option
from mfwm.reading.transitions import SHORTEST_MAPPING


@dataclass(frozen=True)
class Transition:
    """What was found. The codes are -1 on trials that lack a choice or a state."""

    views: dict[str, View]  # by meaning
    aim: Ints  # the state to which the choice commonly leads
    state: Ints
    also_used: list[Column]


def find_transition(draft: Draft, trials: Trials, views: list[View]) -> Transition:
    pair = choose(draft, views, trials)
    if pair is None:
        return _without_states(draft, trials, views)
    choice, state = pair.choice, pair.state
    draft.add({"choice": choice.entry, "final_state": state.entry})
    if pair.initial:
        _add_initial_state(draft, pair)
    for column in [] if pair.initial else trials.columns:  # one that doesn't bear on the mapping
        if column.suggests("initial_state") and 2 <= column.take(choice.valid & state.valid).levels <= FEW:
            draft.values["initial_state"] = column.entry
    group = mapping_groups(trials.unit, pair.initial)
    valid = choice.valid & state.valid & (group >= 0)
    route = np.where(valid, choice.code ^ state.code, -1)
    found = {"choice": choice, "final_state": state}
    is_common = np.zeros(len(route), np.int64)
    is_common[valid] = route[valid] == evidence.usual(route[valid], group[valid])
    if common := _transition_column(views, route, group, [choice, state]):
        side = _common_side(common, valid)
        draft.add({"common": _flags(common, side)})
        found["common"] = common
        is_common = np.where(common.valid, common.code == side, is_common)
    elif mapping := _mapping_column(views, pair, group, trials.unit):
        draft.add({"mapping": mapping.entry})
        found["mapping"], turned = mapping, (route ^ mapping.code)[valid]
        is_common[valid] = turned == evidence.usual(turned, group[valid])
    aim = np.where(valid, state.code ^ (1 - is_common), -1)
    return Transition(found, aim, np.where(valid, state.code, -1), pair.initial)


def _add_initial_state(draft: Draft, pair: Pair) -> None:
    """One column of two values may instead give the stimuli's sides, with the key as the choice."""
    first = pair.initial[0]
    as_state = {"initial_state": first.entry | {"column": [column.name for column in pair.initial]}}
    if (
        len(pair.initial) > 1
        or first.levels > 2
        or first.suggests("initial_state")
        or not pair.choice.sides[0]
        or first.stage not in (None, pair.choice.column.stage)
    ):
        draft.add(as_state)
        return
    if not first.words & words.SIDE:
        text = f"Where the choice leads depends on {first.label}. What does that column hold?"
        options = [Option("Which side each stimulus was on", first.sample()), Option("The initial state")]
        if draft.interview.ask("initial-state", text, options):
            draft.add(as_state)
            return
    keys.add_stimulus(draft, pair.choice, first)


def _transition_column(views: list[View], route: Ints, group: Ints, taken: list[View]) -> View | None:
    """One that agrees with the choice and the state, even where the mapping changes now and then."""
    found = []
    for view in views:
        both = view.valid & (route >= 0)
        if view in taken or view.is_halved or view.per_participant or both.sum() < (route >= 0).sum() * 0.9:
            continue
        changes = evidence.switch_rate(np.where(both, view.code ^ route, -1), group)
        is_lopsided = abs(view.code[both].mean() - 0.5) > 0.05 or view.suggests("common")
        # One that is named so is taken even if a few rows contradict it, and the reader then names those.
        if is_lopsided and (
            changes == 0 or (changes < (0.06 if view.suggests("common") else 0.02) and both.sum() > 50)
        ):
            found.append((both.sum() == (route >= 0).sum(), view.suggests("common"), -changes, view))
    best = max(found, key=lambda item: item[:3], default=None)
    return best[3] if best and best[0] else None


def _mapping_column(views: list[View], pair: Pair, group: Ints, unit: Ints) -> View | None:
    """One that changes now and then, and with which the transitions reverse."""
    choice, state = pair.choice, pair.state
    plain = evidence.link(choice.code, state.code, group, unit).evidence
    for view in views:
        is_slow = 0 < evidence.switch_rate(view.code, unit) < 1 / SHORTEST_MAPPING
        if is_slow and not view.is_halved and view.valid[choice.valid & state.valid].all():
            turned = np.where(choice.valid, choice.code ^ view.code, -1)
            if evidence.link(turned, state.code, group, unit).evidence > max(plain, 0) + 10:
                return view
    return None


def _common_side(view: View, valid: np.ndarray) -> int:
    """Which of the two values means common: what the words say, else the commoner, unless that is close."""
    values = [fold(side[0]) for side in view.sides]
    for side in (0, 1):
        if values[side] in COMMON or values[1 - side] in RARE:
            return side
    code = view.code[valid & view.valid]
    is_close = abs(code.mean() - 0.5) < 1.5 / np.sqrt(len(code))
    if is_close and values[0] in NO and values[1] in YES and view.suggests("common"):
        return int(not view.column.words & {"rare", "uncommon"})
    return int(code.mean() > 0.5)


def _flags(view: View, yes: int) -> dict[str, Any]:
    return view.column.entry | {
        "yes": view.sides[yes],
        "no": view.sides[1 - yes],
        "missing": [*view.missing, *view.odd],
    }


def _without_states(draft: Draft, trials: Trials, views: list[View]) -> Transition:
    """Files that give the choice and the kind of transition. Nothing can check them, so names must."""
    unit = trials.unit
    named = [view for view in views if view.suggests("common")]
    if not named or not any(view.suggests("choice") for view in views):
        raise InputError(
            "Without a final state, name the choice and the transition on the Upload page or in a layout."
        )
    common = max(named, key=lambda view: view.valid.sum())
    side = _common_side(common, common.valid)
    if np.mean(common.code[common.valid] == side) < 0.55 and common.valid.sum() > 200:
        raise NoTrials(
            f"{common.column.label} has each value about half the time, so no transition is the common one"
        )
    choices: list[View] = []
    for view in sorted(views, key=lambda view: (-view.suggests("choice"), -view.coded_misses)):
        if view.suggests("choice") and not any(same(view, other, unit) for other in choices):
            choices.append(view)
    # People repeat a stimulus. They repeat a key only where the stimuli keep their sides.
    repeats = [keys.repeating(view.code, unit) for view in choices]
    is_named = choices[0].suggests("choice") >= 2 and all(
        view.suggests("choice") < choices[0].suggests("choice") for view in choices[1:]
    )
    at_chance = abs(repeats[0]) < 3 and (choices[0].valid.sum() > 200 or not is_named)
    choice = choices[0]
    sides = keys.sides_behind(choice, trials) if at_chance else None
    in_doubt = at_chance or max(repeats) > 2 * abs(repeats[0]) + 3 or (not is_named and len(choices) > 1)
    if in_doubt and not sides:
        choices = [view for _, view in sorted(zip(repeats, choices, strict=True), key=lambda item: -item[0])]
        text = (
            "Which column holds the stimulus chosen at the first stage? The key pressed won't do if the "
            "stimuli swap sides."
        )
        likely = [view.column for view in choices]
        if not (column := draft.pick("stimulus", text, likely, trials.columns, "None of them")):
            raise InputError("No column holds the stimulus that was chosen, and every analysis needs it.")
        choice = view_of(column, views, "first-stage choice")
    draft.add({"choice": choice.entry, "common": _flags(common, side)})
    if sides:
        keys.add_stimulus(draft, choice, sides)
        choice = replace(choice, code=keys.chosen(choice, sides))
    valid = choice.valid & common.valid
    state = np.where(valid, choice.code ^ (common.code != side), -1)
    if (~common.valid & choice.valid).any():  # the reader needs a transition on every completed trial
        draft.add(
            {
                "missed": common.column.entry
                | {"yes": ["", *common.missing, *common.odd], "no": [*common.sides[0], *common.sides[1]]}
            }
        )
    return Transition(
        {"choice": choice, "common": common},
        np.where(valid, choice.code, -1),
        state,
        [sides] if sides else [],
    )
