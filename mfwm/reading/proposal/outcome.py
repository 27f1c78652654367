"""Finds the reward, which bears on the next choice, and the second-stage choice."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mfwm.arrays import Ints
from mfwm.reading.cells import fold
from mfwm.reading.proposal import evidence, words
from mfwm.reading.proposal.columns import (
    Column,
    NoTrials,
    Trials,
    View,
    is_code,
    labels_and_codes,
    ranked_within,
    two_valued,
)
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.transition import Transition, same
from mfwm.reading.questions import Option

CLEAR = 8  # evidence, as a log likelihood ratio, that stands without a name
CLEAR_Z = 4


def graded_column(trials: Trials) -> Column | None:
    """A column named as the reward with more than two amounts, unless another such column has just two."""
    named = [column for column in trials.columns if column.suggests("reward") and column.levels > 1]
    graded = []
    for column in named:
        amounts = column.numbers[~np.isnan(column.numbers)]
        view = two_valued(column)
        numeric_codes = (
            sum(column.counts[value] for value in view.missing if fold(value) in ("0", "-1")) if view else 0
        )
        odd = [column.counts[value] for value in view.odd] if view else []
        most_odd = 0.15 if len(odd) == 1 else 0.03  # a single one may be the lab's code for no response
        if view and sum(odd) < most_odd * len(amounts) + 2 and numeric_codes < 0.2 * len(amounts) + 1:
            return None
        before, after = evidence.successive(~np.isnan(column.numbers), trials.unit)
        earlier, later = column.numbers[before], column.numbers[after]
        is_running_total = (later < earlier).sum() <= 0.025 * len(later) or evidence.correlation(
            earlier, later
        ) > 0.9
        is_probability = ((amounts > 0) & (amounts < 1)).mean() > 0.9 if len(amounts) else False
        if not is_running_total and not is_probability:
            graded.append(column)
    return graded[0] if graded else None


def find_amounts(draft: Draft, trials: Trials) -> View | None:
    """A graded reward, if the user agrees. Its code is 1 for an amount above the mean."""
    if not (column := graded_column(trials)) or np.isnan(column.numbers).all():
        return None
    amounts = column.numbers
    text = f"{column.label} has values from {np.nanmin(amounts):g} to {np.nanmax(amounts):g}. What are they?"
    options = [
        Option("They are amounts of points, and each is its trial's reward", column.sample()),
        Option("They are something else, and another column is the reward"),
    ]
    if draft.interview.ask("amounts", text, options):
        return None
    draft.add({"reward": column.entry | {"amounts": True}})
    return View(column, np.where(np.isnan(amounts), -1, amounts > np.nanmean(amounts)), ([], []))


def _distinct(views: list[View], meaning: str, is_same: Callable[[View, View], bool]) -> dict[View, int]:
    """One of each set of views that say the same, with the best that any of their names suggests."""
    kept: dict[View, int] = {}
    for view in sorted(
        views, key=lambda view: (-view.coded_misses, -view.column.suggests(meaning), -view.valid.sum())
    ):
        twin = next((other for other in kept if is_same(view, other)), view)
        kept[twin] = max(kept.get(twin, 0), view.column.suggests(meaning))
    return kept


def _single_out(named: dict[View, int], found: dict[View, float]) -> View | None:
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


def _free(views: list[View], transition: Transition, unit: Ints) -> list[View]:
    """Those that aren't the choice, the state, the transition or the stay again."""
    aim, state = transition.aim, transition.state
    before, after = evidence.successive(aim >= 0, unit)
    stayed, stays = np.full((2, len(aim)), -1)
    stayed[after] = stays[before] = aim[before] == aim[after]
    known = [aim, state, np.where(aim >= 0, aim ^ state, -1), stayed, stays, transition.views["choice"].code]
    return [
        view
        for view in views
        if view.column not in transition.also_used
        and view.valid[aim >= 0].mean() > 0.7
        and all(evidence.agreement(view.code, code, unit) < 0.97 for code in known)
    ]


def find_reward(draft: Draft, trials: Trials, views: list[View], transition: Transition) -> View:
    """Its code is 1 for a win."""
    unit, everyone = trials.unit, np.zeros(len(trials), np.int64)
    played = transition.aim >= 0
    possible = [
        view
        for view in _free(views, transition, unit)
        if not view.is_halved
        and not view.per_participant
        and 0.1 < view.code[view.valid & played].mean() < 0.9
        and evidence.switch_rate(view.code, unit) > 0.05
    ]
    possible += [
        view
        for view in views
        if view.suggests("reward") == 3
        and view.column.levels <= 3
        and not view.per_participant
        and not possible
    ]
    named = _distinct(possible, "reward", lambda first, second: same(first, second, everyone))
    bearings = {view: evidence.bearing(view.code, transition.aim, transition.state, unit) for view in named}
    found = {view: bearings[view].evidence if bearings[view].is_fresh or named[view] else 0 for view in named}
    reward = _single_out(named, found)
    if reward is None or (
        not named[reward] and reward.column.words & (words.DERIVED | words.CHOSEN | words.KEY)
    ):
        ranked = sorted(named, key=lambda view: (-named[view], -found[view]))[:6]
        ranked = [*_empty_for_none(trials, played), *ranked]
        if not ranked:
            raise NoTrials("no column of two values is left that could be the reward")
        reward = ranked[
            draft.interview.ask(
                "reward",
                "Which column says whether the trial was rewarded?",
                [view.column.option() for view in ranked],
            )
        ]
    z = evidence.bearing(reward.code, transition.aim, transition.state, unit).z
    win = _winning_side(draft, reward, z)
    draft.add(
        {
            "reward": reward.column.entry
            | {"yes": reward.sides[win], "no": reward.sides[1 - win], "missing": reward.missing}
        }
    )
    return (
        reward
        if win
        else replace(reward, code=np.where(reward.valid, 1 - reward.code, -1), sides=reward.sides[::-1])
    )


def _empty_for_none(trials: Trials, played: np.ndarray) -> list[View]:
    """Columns named as the reward that hold a win or nothing at all."""
    found = [column for column in trials.columns if column.suggests("reward") and column.levels == 1]
    return [
        View(column, (~column.blank).astype(np.int64), ([""], list(column.counts)))
        for column in found
        if 0.1 < column.blank[played].mean() < 0.9
    ]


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


def _options(trials: Trials, views: list[View], transition: Transition, reward: View) -> list[View]:
    """The readings of a column as the option taken in the final state."""
    unit, state = trials.unit, transition.state
    found = [
        view for view in _free(views, transition, unit) if not view.is_halved and not view.per_participant
    ]
    for column in dict.fromkeys(view.column for view in views if view.is_halved or view.per_participant):
        labelled = labels_and_codes(column, 4)
        codes = (
            labelled[1] if labelled else [value for value in column.counts if is_code(value) or value == "-1"]
        )
        for own, group in ((False, state), (True, np.where(state < 0, -1, 2 * unit + state))):
            if (code := ranked_within(column, group, codes)) is not None:
                found += _free([View(column, code, ([], []), codes, per_participant=own)], transition, unit)
                break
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


def find_second_choice(
    draft: Draft, trials: Trials, views: list[View], transition: Transition, reward: View
) -> View | None:
    unit, state = trials.unit, transition.state
    in_state = np.where(state < 0, -1, 2 * unit + state)
    named = _distinct(
        _options(trials, views, transition, reward),
        "second_choice",
        lambda first, second: same(first, second, in_state),
    )
    found = {view: evidence.win_stay(view.code, reward.code, state, unit) for view in named}
    final = transition.views.get("final_state")
    option = _single_out(named, found)
    if final and final.is_halved and not option:
        option = next((view for view in named if view.column is final.column), None)
    if option and not named[option] and option.column.words & (words.DERIVED | words.FIRST):
        option = None
    if option is None:
        played = (state >= 0) & reward.valid
        doubtful = [
            view
            for view in named
            if named[view]
            or (not view.column.words & words.DERIVED and found[view] > CLEAR / 2)
            or _shows_misses(view, played, reward)
        ]
        doubtful.sort(key=lambda view: (-named[view], -found[view]))
        if not doubtful:
            return None
        text = (
            "Which column holds the option chosen in the final state? The key pressed won't do if the "
            "options swap sides."
        )
        answer = draft.interview.ask(
            "second-choice", text, [*(view.column.option() for view in doubtful[:5]), Option("None of them")]
        )
        if answer == len(doubtful[:5]):
            return None
        option = doubtful[answer]
    draft.add({"second_choice": option.entry})
    return option
