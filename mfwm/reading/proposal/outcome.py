"""Finds the reward, which bears on the next choice. It is a win or none, or else an amount."""

from dataclasses import replace

import numpy as np

from mfwm.arrays import Bools
from mfwm.errors import InputError
from mfwm.reading.cells import fold
from mfwm.reading.files import natural_order
from mfwm.reading.proposal import evidence, words
from mfwm.reading.proposal.columns import (
    CODES_OR_VALUES,
    Column,
    NoTrials,
    Trials,
    View,
    is_code,
    two_valued,
    view_of,
)
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.pairs import same
from mfwm.reading.proposal.ranking import distinct, free, single_out
from mfwm.reading.proposal.transition import Transition
from mfwm.reading.questions import STOP, Option

CLEAR_Z = 4
# A reward changes from one trial to the next, but not like clockwork.
FEWEST_CHANGES, MOST_CHANGES = 0.05, 0.8
MOST_AMOUNTS = 64  # a column without a reward's name that has more values is a time or a measure
MOST_LEVELS = 6  # of reward, where 1 may stand for the largest


def _has_two_amounts(column: Column) -> bool:
    """Whether its other values are few enough to be slips, or codes for no response."""
    if not (view := two_valued(column)):
        return False
    known = np.count_nonzero(~np.isnan(column.numbers))
    zeros = sum(column.counts[value] for value in view.missing if fold(value) in CODES_OR_VALUES)
    most_odd = 0.15 if len(view.odd) == 1 else 0.03  # a single one may be the lab's own code
    return bool(
        sum(column.counts[value] for value in view.odd) < most_odd * known + 2 and zeros < 0.2 * known + 1
    )


def _as_amounts(column: Column) -> View | None:
    # Among points -2 is an amount, and so is 99 beside others of its size.
    codes = [value for value in column.cells.counts().index if is_code(value) and len(value.lstrip("-")) > 1]
    largest = np.nanmax(np.abs(column.numbers), initial=0, where=~column.cells.among(codes))
    codes = [value for value in codes if not value.lstrip("-").isdecimal() or abs(int(value)) > 2 * largest]
    amounts = np.where(column.cells.among(codes), np.nan, column.numbers)
    if column.levels < 3 or np.isnan(amounts[~column.blank]).mean() > 0.5 or _has_two_amounts(column):
        return None
    code = np.where(np.isnan(amounts), -1, amounts > np.nanmean(amounts))
    return View(column, code, ([], []), codes, graded=True)


def _could_be_amounts(column: Column, trials: Trials, played: Bools) -> bool:
    """Not a running total, a probability, a time, or a copy of the last trial's amount."""
    has_too_many = column.levels > MOST_AMOUNTS and not column.suggests("reward")
    if has_too_many or column.words & (words.DERIVED | words.TIME | words.CLOCK | words.PROBABILITY):
        return False
    before, after = evidence.successive(played & ~np.isnan(column.numbers), trials.unit)
    earlier, later = column.numbers[before], column.numbers[after]
    if len(later) < 5:
        return False
    is_total = np.mean(later < earlier) <= 0.025 or evidence.correlation(earlier, later) > 0.9
    is_probability = np.mean((later > 0) & (later < 1)) > 0.9
    is_copy = any(
        np.mean(other.numbers[before] == later) > 0.97
        for other in trials.columns
        if abs(other.levels - column.levels) <= 2
    )
    return not (is_total or is_probability or is_copy)


def _empty_for_none(column: Column) -> View:
    """A column that holds a win or nothing at all."""
    return View(column, (~column.blank).astype(np.int64), ([""], list(column.counts)))


def _candidates(trials: Trials, views: list[View], transition: Transition) -> list[View]:
    played = transition.aim >= 0
    graded = [
        view
        for column in trials.columns
        if column.levels > 2 and _could_be_amounts(column, trials, played) and (view := _as_amounts(column))
    ]
    plain = [
        view
        for view in views
        if not (view.is_halved or view.per_participant or any(view.column is each.column for each in graded))
    ]
    found = [
        view
        for view in free([*plain, *graded], transition, trials.unit)
        if 0.1 < view.code[view.valid & played].mean() < 0.9
        and FEWEST_CHANGES < evidence.switch_rate(view.code, trials.unit) < MOST_CHANGES
    ]
    return found or [view for view in plain if view.suggests("reward") == 3 and view.column.levels <= 3]


def find_reward(draft: Draft, trials: Trials, views: list[View], transition: Transition) -> View:
    """Its code is 1 for a win."""
    unit, everyone = trials.unit, np.zeros(len(trials), np.int64)
    candidates = _candidates(trials, views, transition)
    named = distinct(
        candidates, "reward", lambda one, other: one.graded == other.graded and same(one, other, everyone)
    )
    found = {}
    for view in named:
        bearing = evidence.bearing(view.code, transition.aim, transition.state, unit)
        # Points drift, so they are alike from one visit of a state to the next, as a habit is.
        is_outcome = bearing.comes_first and (view.graded or not bearing.is_habit)
        found[view] = bearing.evidence if is_outcome or named[view] else 0
    reward = single_out(named, found)
    if reward is None or (
        not named[reward] and reward.column.words & (words.DERIVED | words.CHOSEN | words.KEY)
    ):
        blank_or_won = [
            _empty_for_none(column)
            for column in trials.columns
            if column.suggests("reward")
            and column.levels == 1
            and 0.1 < column.blank[transition.aim >= 0].mean() < 0.9
        ]
        ranked = [*blank_or_won, *sorted(named, key=lambda view: (-named[view], -found[view]))]
        if not ranked:
            raise NoTrials("no column is left that could be the reward")
        reward = _asked(draft, trials, ranked)
    z = evidence.bearing(reward.code, transition.aim, transition.state, unit).z
    if not (_add_amounts if reward.graded else _add_wins)(draft, reward, z):
        return replace(reward, code=np.where(reward.valid, 1 - reward.code, -1), sides=reward.sides[::-1])
    return reward


def _asked(draft: Draft, trials: Trials, ranked: list[View]) -> View:
    likely = [view.column for view in ranked]
    column = draft.pick(
        "reward", "Which column holds the trial's reward?", likely, trials.columns, "None of them"
    )
    if column is None:
        raise InputError("No column holds the reward, and every analysis needs it.")
    other = _empty_for_none(column) if column.levels == 1 else _as_amounts(column)
    return view_of(column, [*ranked, *filter(None, [other])], "reward")


def _add_amounts(draft: Draft, reward: View, z: float) -> bool:
    """Returns whether a higher number is a larger reward."""
    column = reward.column
    entry = column.entry | {"amounts": True, "missing": reward.missing}
    if z < -CLEAR_Z and column.levels <= MOST_LEVELS:
        levels = sorted((value for value in column.counts if value not in reward.missing), key=natural_order)
        steps = {
            level: f"{share:.3g}" for level, share in zip(levels, np.linspace(1, 0, len(levels)), strict=True)
        }
        text = (
            f"People repeat their choice more after a low {column.label}. Which value is the largest reward?"
        )
        options = [
            Option(f"{levels[0]}, with even steps down to {levels[-1]}", changes={"labels": steps}),
            Option(levels[-1]),
        ]
        entry |= draft.interview.choose("win", text, options)
    elif z < -CLEAR_Z:
        text = (
            f"People repeat their choice more after a low {column.label}. Is a higher number a larger reward?"
        )
        draft.interview.ask("win", text, [Option("Yes"), STOP])
    draft.add({"reward": entry})
    return "labels" not in entry


def _add_wins(draft: Draft, reward: View, z: float) -> bool:
    """Returns whether the second of its sides is the win."""
    win = _winning_side(draft, reward, z)
    flags = {"yes": reward.sides[win], "no": reward.sides[1 - win], "missing": reward.missing}
    draft.add({"reward": reward.column.entry | flags})
    return bool(win)


def _winning_side(draft: Draft, reward: View, z: float) -> int:
    values = [fold(side[0]) for side in reward.sides]
    says = [
        bool(words.WINS.search(value)) - bool(words.LOSSES.search(value) or not value) for value in values
    ]
    if "0" in values and min(values).startswith("-"):  # 0 is the better of 0 and -1
        says = [int(value == "0") for value in values]
    spelled = None if says[0] == says[1] or sorted(values) == ["1", "2"] else int(says[1] > says[0])
    behaved = int(z > 0) if abs(z) >= CLEAR_Z else None
    if spelled is not None and (
        behaved == spelled or (behaved is None and (reward.suggests("reward") or (z > 0) == spelled))
    ):
        return spelled
    if spelled is None and behaved is not None:
        return behaved
    order = [1, 0] if z >= 0 else [0, 1]
    text = (
        f"Which value in {reward.column.label} means a reward? People repeat their choice more after "
        f"{reward.sides[order[0]][0]}."
    )
    return order[
        draft.interview.ask("win", text, [Option(reward.sides[side][0] or "(empty)") for side in order])
    ]
