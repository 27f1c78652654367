"""Finds what a study can do without: response times, reward probabilities and the better state."""

from itertools import permutations

import numpy as np
from scipy.special import xlogy

from mfwm.arrays import Bools
from mfwm.errors import listed
from mfwm.reading.cells import fold
from mfwm.reading.outcomes import YES
from mfwm.reading.proposal import evidence, words
from mfwm.reading.proposal.columns import FEW, Column, Trials, View, two_valued
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.transition import Transition
from mfwm.reading.questions import Option


def _is_time(column: Column, trials: Trials, complete: Bools) -> bool:
    """Positive, of a likely size, and neither rising nor drifting."""
    if column.levels < min(FEW, complete.sum() // 2) or np.isnan(column.numbers[complete]).mean() > 0.3:
        return False
    times = column.numbers
    before, after = evidence.successive(complete & (times > 0), trials.unit)
    if len(before) < 0.6 * complete.sum() - trials.starts.sum():
        return False
    typical = np.median(times[before])
    jumps = np.median(np.abs(times[after] - times[before])) / typical
    falls = np.mean(times[after] < times[before])
    is_probability = times[before].max() <= 1 and jumps < 0.15 and not column.words & words.TIME
    is_random = 0.3 < falls < 0.7 or (bool(column.words & words.TIME) and falls > 0.05)
    return bool((0.1 < typical < 10 or 100 < typical < 10_000) and is_random and not is_probability)


def find_times(draft: Draft, trials: Trials, transition: Transition, complete: Bools) -> list[Column]:
    is_named = any(column.words & words.TIME for column in trials.columns)
    times = [
        column
        for column in trials.columns
        if (
            column.words & words.TIME
            if is_named
            else not column.words & (words.CLOCK | words.PROBABILITY | {"iti", "isi", "jitter"})
        )
        and _is_time(column, trials, complete)
    ]
    found: dict[str, Column] = {}
    for name in ("rt1", "rt2"):
        named = sorted(
            (column for column in times if column.suggests(name)), key=lambda column: -column.suggests(name)
        )
        if named and (named[0].suggests(name) == 3 or len(named) == 1):
            found[name] = named[0]
    if not found and len(times) == 2:
        found = _by_behaviour(times, transition, complete)
    telling = [
        column for column in times if column not in found.values() and (column.numbers[complete] < 0).any()
    ]
    telling = [
        column
        for column in telling
        if not any((time.numbers < 0)[column.numbers < 0].all() for time in found.values())
    ]
    for column in telling[:2]:  # a negative time marks a missed trial, so it can't just be passed over
        free = [name for name in ("rt1", "rt2") if name not in found]
        labels = {"rt1": "The first-stage response time", "rt2": "The second-stage response time"}
        text = f"{column.label} is below 0 in some trials, which would mark them as missed. What is it?"
        answer = draft.interview.ask(
            f"time-{column.name}",
            text,
            [*(Option(labels[name], column.sample()) for name in free), Option("Something else")],
        )
        if answer < len(free):
            found[free[answer]] = column
    if times and not found:
        draft.interview.notes.append(
            f"{listed(column.label for column in times)} may hold response times, but nothing shows of which "
            "stage."
        )
    for name, column in list(found.items()):
        written = column.cells.take(np.isnan(column.numbers) & ~column.blank)
        text_values = list(written.counts().index)
        if odd := [value for value in text_values if not words.says_no_response(value)]:
            place = written.origin.place(int(written.among(odd).argmax()))
            draft.interview.notes.append(
                f"{place}: {column.label} holds {odd[0][:40]!r}, which is no time, so that column is not "
                "used."
            )
            del found[name]
            continue
        unit = "ms" if np.nanmedian(column.numbers[complete]) > 60 else "s"
        draft.add({name: column.entry | {"unit": unit, "missing": text_values}})
    return list(found.values())


def _by_behaviour(times: list[Column], transition: Transition, complete: Bools) -> dict[str, Column]:
    """People are slower after a rare transition, and miss the second stage whenever they miss the first."""
    slowing, absent = [], []
    for column in times:
        rows = complete & (column.numbers > 0)
        slowing.append(
            evidence.z_score(np.log(column.numbers[rows]), (transition.aim != transition.state)[rows])
        )
        absent.append(~(column.numbers > 0))
    for first, second in ((0, 1), (1, 0)):
        is_later = absent[second][absent[first]].all() and absent[second].sum() > absent[first].sum()
        in_stages = times[first].filled_in and max(times[first].filled_in) < min(times[second].filled_in)
        if in_stages or is_later or (slowing[second] > 4 and slowing[first] < slowing[second] / 2):
            return {"rt1": times[first], "rt2": times[second]}
    return {}


def _probability(column: Column, trials: Trials, complete: Bools) -> np.ndarray | None:
    """Its values, if they lie within 0 and 1 and stay put or drift."""
    values = column.numbers
    if (
        (column.levels < 2 and not column.words & words.PROBABILITY)
        or np.isnan(values[complete]).any()
        or column.stage is not None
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


def find_probabilities(
    draft: Draft, trials: Trials, transition: Transition, reward: View, option: View | None, complete: Bools
) -> list[Column]:
    """Gives each state and option the column that its rewards follow, if the rewards show that clearly."""
    found: dict[Column, np.ndarray] = {}
    for column in trials.columns:
        values = _probability(column, trials, complete)
        if values is not None and not any(
            np.array_equal(values[complete], v[complete]) for v in found.values()
        ):
            found[column] = values
    view = transition.views.get("final_state", transition.views["choice"])
    wanted = 4 if option else 2
    if not wanted <= len(found) <= 6 or view.per_participant or (option and option.per_participant):
        return []
    columns, won = list(found), reward.code[complete]
    cell = (2 * transition.state + option.code if option else transition.state)[complete]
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
    states = ["A", "B"] if view.is_halved else [side[0] for side in view.sides]
    taken = [columns[place].name for place in best]
    draft.add({"reward_probabilities": {states[0]: taken[: wanted // 2], states[1]: taken[wanted // 2 :]}})
    return [columns[place] for place in best]


def find_labels(draft: Draft, trials: Trials, transition: Transition, used: list[Column]) -> list[Column]:
    """The columns that only a name can give away."""
    found, final = [], transition.views.get("final_state")
    for column in trials.columns:
        if column.suggests("best_state") and final and not final.is_halved:
            if set(column.counts) <= {*final.sides[0], *final.sides[1]}:
                draft.add({"best_state": column.entry})
                found.append(column)
        elif column.words == {"simulated"} and any(fold(value) in YES for value in column.counts):
            draft.add({"simulated": column.entry})
        elif column.suggests("condition") and "condition" not in draft.values and 2 <= column.levels <= 6:
            view, codes = two_valued(column), [transition.state, transition.aim ^ transition.state]
            codes += [other.code for one in used if (other := two_valued(one))]
            is_task = view and any(evidence.agreement(view.code, code, trials.unit) > 0.97 for code in codes)
            if not is_task and not column.blank.any() and column.levels == 2:
                draft.add({"condition": column.entry})
                found.append(column)
    return found
