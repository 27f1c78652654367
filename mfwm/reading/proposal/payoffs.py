"""Finds what each option would have paid: reward probabilities, or amounts."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import xlogy

from mfwm.arrays import Bools, Floats, Ints
from mfwm.errors import listed
from mfwm.reading.proposal import evidence, words
from mfwm.reading.proposal.columns import Column, Trials, View
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.transition import Transition

EQUAL = 0.97  # the share of trials on which a payoff must be the reward


def _probability(column: Column, trials: Trials, complete: Bools) -> np.ndarray | None:
    """Its values, if they lie within 0 and 1 and stay put or drift."""
    values = column.numbers
    if (
        (column.levels < 2 and not column.words & words.PROBABILITY)
        or np.isnan(values[complete]).any()
        or column.stage is not None
        or column.parts
    ):
        return None
    if column.words & words.PROBABILITY and 1 < np.median(values[complete]) <= 100:
        values = values / 100
    inside = values[complete]
    if inside.min() < 0 or inside.max() > 1 or np.mean((inside > 0) & (inside < 1)) < 0.8:
        return None
    before, after = evidence.successive(complete, trials.unit)
    is_model_value = column.words & {"q", "value", "v", "choice", "stay", "rt"}
    return values if np.median(np.abs(values[after] - values[before])) < 0.06 and not is_model_value else None


def _probabilities(
    draft: Draft, trials: Trials, won: Ints, cell: Ints, wanted: int, complete: Bools
) -> list[Column]:
    """For each state and option the column that its rewards follow, if the rewards show that clearly."""
    found: dict[Column, Floats] = {}
    for column in trials.columns:
        values = _probability(column, trials, complete)
        if values is not None and not any(
            np.array_equal(values[complete], v[complete]) for v in found.values()
        ):
            found[column] = values
    if not wanted <= len(found) <= 6:
        return []
    columns = list(found)
    chances = [np.clip(found[column][complete], 0.02, 0.98) for column in columns]
    fits = np.array([np.bincount(cell, xlogy(won, p) + xlogy(1 - won, 1 - p), wanted) for p in chances])
    totals = {order: fits[order, range(wanted)].sum() for order in permutations(range(len(columns)), wanted)}
    best, runner_up = sorted(totals, key=totals.__getitem__, reverse=True)[:2]
    flat = np.sum(xlogy(won, won.mean()) + xlogy(1 - won, 1 - won.mean()))
    in_order = list(best) == list(range(best[0], best[0] + wanted))  # as most labs write them
    if totals[best] < flat or totals[best] - totals[runner_up] < (1 if in_order else 5):
        names = listed(column.label for column in columns)
        draft.interview.notes.append(
            f"{names} may be reward probabilities, but the rewards don't show of which state and option."
        )
        return []
    return [columns[place] for place in best]


def _amounts(trials: Trials, reward: Column, cell: Ints, wanted: int, complete: Bools) -> list[Column]:
    """For each state and option the column that equals the reward whenever it is taken."""
    found = []
    for column in trials.columns:
        if column.stage is None and not column.parts and abs(column.levels - reward.levels) < reward.levels:
            equal = pd.Series((column.numbers == reward.numbers)[complete]).groupby(cell).mean() > EQUAL
            if equal.sum() == 1:
                found.append((int(equal.to_numpy().argmax()), column))
    by_cell = dict(found)
    return [by_cell[place] for place in range(wanted)] if len(by_cell) == wanted else []


def find(
    draft: Draft, trials: Trials, transition: Transition, reward: View, option: View | None, complete: Bools
) -> list[Column]:
    view = transition.views.get("final_state", transition.views["choice"])
    if view.per_participant or (option and option.per_participant):
        return []
    cell, wanted = (
        (2 * transition.state + option.code if option else transition.state)[complete],
        4 if option else 2,
    )
    if reward.graded:
        columns = _amounts(trials, reward.column, cell, wanted, complete)
    else:
        columns = _probabilities(draft, trials, reward.code[complete], cell, wanted, complete)
    if columns:
        states = ["A", "B"] if view.is_halved else [side[0] for side in view.sides]
        taken = [column.name for column in columns]
        draft.add(
            {"reward_probabilities": {states[0]: taken[: wanted // 2], states[1]: taken[wanted // 2 :]}}
        )
    return columns
