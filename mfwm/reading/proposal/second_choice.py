"""Finds the second-stage choice: a rewarded option is taken again at the next visit to its state."""

import numpy as np

from mfwm.arrays import Ints
from mfwm.errors import listed
from mfwm.reading.proposal import evidence, words
from mfwm.reading.proposal.columns import (
    Column,
    Trials,
    View,
    coded,
    is_code,
    labels_and_codes,
    ranked_within,
    view_of,
)
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.pairs import same
from mfwm.reading.proposal.ranking import CLEAR, distinct, free, single_out
from mfwm.reading.proposal.transition import Transition

MOST_STRAY = 0.05  # of the trials may have an option that belongs to the other final state


def _with_strays(column: Column, state: Ints) -> View | None:
    """Four options, of which two belong to each final state but for a few cells."""
    found = labels_and_codes(column, 4)
    if not found or found[2] or not all(column.take(state >= 0).counts.get(value) for value in found[0]):
        return None
    shares = {value: state[column.cells.among([value]) & (state >= 0)].mean() for value in found[0]}
    own = [[value for value in found[0] if round(shares[value]) == side] for side in (0, 1)]
    if len(own[0]) != 2 or max(min(share, 1 - share) for share in shares.values()) > MOST_STRAY:
        return None
    sides = [own[0][0], own[1][0]], [own[0][1], own[1][1]]
    return View(column, coded(column, sides), sides, found[1])


def _note_strays(draft: Draft, option: View, state: Ints) -> None:
    cells, known = option.column.cells, option.valid & (state >= 0)
    is_stray = state[known] != evidence.usual(state[known], cells.code[known])
    places = map(cells.origin.place, np.flatnonzero(known)[is_stray].tolist())
    draft.interview.notes.append(
        f"In {option.column.label}, some options belong to the other final state ({is_stray.sum():,} in "
        f"all): "
        f"{listed(places, 10)}. Each counts as the option in the same place. Check these cells."
    )


def _options(trials: Trials, views: list[View], transition: Transition, reward: View) -> list[View]:
    """The readings of a column as the option taken in the final state."""
    unit, state = trials.unit, transition.state
    found = [
        view for view in free(views, transition, unit) if not view.is_halved and not view.per_participant
    ]
    for column in dict.fromkeys(view.column for view in views if view.is_halved or view.per_participant):
        labelled = labels_and_codes(column, 4)
        codes = (
            labelled[1] if labelled else [value for value in column.counts if is_code(value) or value == "-1"]
        )
        for own, group in ((False, state), (True, np.where(state < 0, -1, 2 * unit + state))):
            if (code := ranked_within(column, group, codes)) is not None:
                found += free([View(column, code, ([], []), codes, per_participant=own)], transition, unit)
                break
        else:
            found += free([view] if (view := _with_strays(column, state)) else [], transition, unit)
    lively = [
        view for view in found if evidence.switch_rate(view.code, 2 * unit + np.maximum(state, 0)) > 0.03
    ]
    return [
        view for view in lively if not same(view, reward, unit) and 0.1 < view.code[view.valid].mean() < 0.9
    ]


def _shows_misses(view: View, played: np.ndarray, reward: View) -> bool:
    """Whether it lacks a response on trials that would otherwise count as completed and unrewarded."""
    absent = played & ~view.valid
    return bool(absent.any() and (view.missing or (absent.sum() >= 3 and not reward.code[absent].any())))


def find(
    draft: Draft, trials: Trials, views: list[View], transition: Transition, reward: View
) -> View | None:
    unit, state = trials.unit, transition.state
    in_state = np.where(state < 0, -1, 2 * unit + state)
    options = _options(trials, views, transition, reward)
    named = distinct(options, "second_choice", lambda first, second: same(first, second, in_state))
    found = {view: evidence.win_stay(view.code, reward.code, state, unit) for view in named}
    final = transition.views.get("final_state")
    option = single_out(named, found)
    if final and final.is_halved and not option:
        option = next((view for view in named if view.column is final.column), None)
    if option and not named[option] and option.column.words & (words.DERIVED | words.FIRST):
        option = None
    if option is None:
        played = (state >= 0) & reward.valid
        doubtful = [
            view
            for view in sorted(named, key=lambda view: (-named[view], -found[view]))
            if named[view]
            or (not view.column.words & words.DERIVED and found[view] > CLEAR / 2)
            or _shows_misses(view, played, reward)
        ]
        text = (
            "Which column holds the option chosen in the final state? The key pressed won't do if the "
            "options swap sides."
        )
        likely = [view.column for view in doubtful]
        column = (
            draft.pick("second-choice", text, likely, trials.columns, "None: the task has no second choice")
            if likely
            else None
        )
        if column is None:
            return None
        option = view_of(column, [*doubtful, *options], "second choice")
    if option.is_halved:
        _note_strays(draft, option, state)
    draft.add({"second_choice": option.entry})
    return option
