"""The reward, as a win or none or as an amount, and what each option would have paid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats
from mfwm.errors import InputError, listed
from mfwm.reading import outcomes
from mfwm.reading.cells import Cells, folded
from mfwm.reading.fields import Fields
from mfwm.reading.layout import Meaning
from mfwm.reading.rows import Account
from mfwm.trials.table import REWARD_PROBS, codes, names

# Beside two usual amounts, others are suspect if they are in less than this share of the trials.
FEW_BEYOND = 0.15  # above or below both, where a code for no response would lie
FEW_BETWEEN = 0.02  # between the two, where only a slip would
FAR = 3  # an amount is an outlier if its distance from the others is this many times their whole range
OFTEN = 0.25  # payoffs that are outside 0 to 1 this often are in another unit, and aren't slips
DIGITS = 6  # to which amounts are compared, since files round them
SLIP_ADVICE = (
    "If it marks a missed trial, empty the cell or list it as missing under [reward] in a layout. If it is "
    "a real amount, give the task's lowest and highest as the range under [reward], or on the Upload page."
)

Range = tuple[float, float]


@dataclass(frozen=True)
class Rewards:
    values: Floats  # amounts if they are graded, and otherwise 0 or 1; NaN on a missed trial
    ends: Range = (0, 1)  # the lowest and the highest amount, as the files write them
    graded: bool = False


def add(frame: pd.DataFrame, fields: Fields, cells: Cells, account: Account) -> Range | None:
    """Adds the rewards and the payoffs to `frame`. Returns the range of the amounts, if they are graded."""
    meaning = fields.layout.reward
    rewards = _amounts(cells, meaning) if _holds_amounts(cells, meaning) else _wins(fields, cells)
    frame["reward"] = rewards.values
    columns = _payoff_columns(fields, names(frame["final_state"]))
    for name, values in _payoffs(columns, rewards, frame["missed"].to_numpy()).items():
        frame[name] = values
    if not rewards.graded:
        if rewards.ends != (0, 1):
            loss, win = rewards.ends
            account.notes.append(f"In {cells.source}, {win:g} counts as a reward and {loss:g} as none.")
        return None
    lowest, highest = meaning.range or _range_of_payoffs(frame) or rewards.ends
    account.notes.append(f"The rewards in {cells.source} are amounts, from {lowest:g} to {highest:g}.")
    return lowest, highest


def _holds_amounts(cells: Cells, meaning: Meaning) -> bool:
    """Where amounts are allowed, a column may still hold 1 and 0, or words such as yes and no."""
    if not meaning.amounts or meaning.range:
        return meaning.amounts
    filled = cells.take(~cells.blank)
    return filled.numeric.mean() > 0.5 and not filled.among([*outcomes.YES, *outcomes.NO]).all()


def _wins(fields: Fields, cells: Cells) -> Rewards:
    yes, no = outcomes.spellings("reward", fields.layout.reward)
    others = cells.numeric & ~cells.among([*yes, *no])
    if "*" not in no and len(cells.take(others).counts()) > 2:
        cells.reject(
            others,
            "is one of several amounts. If these are graded rewards, such as points, set amounts = true "
            "under [reward] in a layout, or choose An amount on the Upload page. If some amounts mean a "
            "win and "
            "the others none, list them as yes and no there.",
        )
    return Rewards(outcomes.flags(fields, "reward", cells))


def _amounts(cells: Cells, meaning: Meaning) -> Rewards:
    amounts = cells.numbers()
    known = amounts[~np.isnan(amounts)]
    lowest, highest = meaning.range or (float(known.min()), float(known.max()))
    is_graded = not np.isin(known, [lowest, highest]).all()
    if meaning.range:
        cells.reject(
            (amounts < lowest) | (amounts > highest),
            f"is outside the layout's range of rewards, {lowest:g} to {highest:g}. If it marks a missed "
            "trial, empty the cell or list it as missing under [reward].",
        )
    elif not is_graded:
        # Labs write a win as 1 and a loss as 2, and also the other way round.
        has_clear_loss = lowest < highest and lowest <= 0 <= highest
        cells.reject(
            ~np.isin(amounts, [0, 1]) & ~cells.blank & (not has_clear_loss),
            f"is neither 1 nor 0, and the column holds only {listed(sorted(cells.counts().index))}, which "
            "doesn't show what a win is. Write 1 and 0, or list yes and no under [reward] in a layout.",
        )
    elif not meaning.labels:  # the user has vouched for each labelled amount
        _check_not_two_amounts(cells, amounts, known)
        _check_no_outlier(cells, amounts, known)
    values = amounts if is_graded else (amounts - lowest) / (highest - lowest)
    return Rewards(values, (lowest, highest), is_graded)


def _check_not_two_amounts(cells: Cells, amounts: Floats, known: Floats) -> None:
    """A few 2s among 0s and 1s would halve every real reward."""
    low, high = sorted(pd.Series(known).value_counts().index[:2])
    others = ~np.isin(amounts, [low, high]) & ~cells.blank
    between = (amounts > low) & (amounts < high)
    if others.sum() < FEW_BEYOND * len(known) and between.sum() < FEW_BETWEEN * len(known):
        cells.reject(others, f"is neither {high:g} nor {low:g}, as most rewards are. {SLIP_ADVICE}")


def _check_no_outlier(cells: Cells, amounts: Floats, known: Floats) -> None:
    """One -999 among points would squeeze the real ones together."""
    distinct = np.unique(known)
    # Start from the middle third of the trials, and take in whatever lies near, until nothing more does.
    low, high = np.quantile(known, [1 / 3, 2 / 3], method="nearest")
    if low == high:
        low, high = sorted(distinct[np.argsort(np.abs(distinct - low))[:2]])
    while True:
        reach = FAR * (high - low)
        near = distinct[(distinct >= low - reach) & (distinct <= high + reach)]
        if (near[0], near[-1]) == (low, high):
            break
        low, high = near[0], near[-1]
    cells.reject(
        (amounts < low) | (amounts > high),
        f"is far from the other rewards, which run from {low:g} to {high:g}. {SLIP_ADVICE}",
    )


def _payoff_columns(fields: Fields, final_states: list[str]) -> dict[str, Cells]:
    """Under their names in the trial table."""
    columns, meaning = fields.layout.reward_probabilities, fields.layout.reward
    if not columns or len(final_states) < 2:
        return {}
    states = ["first", "second"] if "first" in columns else list(folded(final_states))
    by_state = dict(zip(folded(columns), columns.values(), strict=True))
    if set(by_state) != set(states):
        raise InputError(
            f"The layout has reward probabilities for {listed(columns)}, but the final states are "
            f"{listed(final_states)}."
        )
    found = {
        REWARD_PROBS[2 * place + option]: fields.column(column)
        for place, state in enumerate(states)
        for option, column in enumerate(by_state[state])
    }
    has_labels = meaning.amounts and meaning.labels
    if has_labels and all(cells.among(["", *meaning.labels]).all() for cells in found.values()):
        return {name: cells.relabelled(meaning.labels) for name, cells in found.items()}
    return found


def _payoffs(columns: dict[str, Cells], rewards: Rewards, missed: Bools) -> dict[str, Floats]:
    """From 0 to 1, whether the files have them so, as percentages, or in the task's own points."""
    numbers = {name: cells.numbers() for name, cells in columns.items()}
    known = np.concatenate([[], *(values[~np.isnan(values)] for values in numbers.values())])
    if not len(known):
        return {}
    if rewards.graded:
        in_points = bool(np.mean((known < 0) | (known > 1)) > OFTEN)
    else:
        in_points = rewards.ends != (0, 1) and bool(np.isin(known, rewards.ends).all())
    in_percent = not rewards.graded and np.mean([np.mean(values > 1) for values in numbers.values()]) > OFTEN
    lowest, highest = rewards.ends if in_points else (0, 100) if in_percent else (0, 1)
    # In a small study, an option that nobody took may have offered more, or less, than anyone got.
    margin = 1 if in_points else 0
    kind = f"a payoff from {lowest:g} to {highest:g}" if rewards.graded else "a probability"
    for name, values in numbers.items():
        scaled = (values - lowest) / (highest - lowest)
        outside = (scaled < -margin) | (scaled > 1 + margin)
        columns[name].reject(outside & ~missed, f"is not {kind}.")
        numbers[name] = np.where(outside, np.nan, scaled.clip(0, 1))
    return numbers


def _range_of_payoffs(frame: pd.DataFrame) -> Range | None:
    """The amounts that payoffs of 0 and 1 stand for, if every reward is its chosen option's payoff.

    So a table that mfwm wrote keeps its task's range, even if nobody got the lowest or the highest amount.
    """
    done = frame[~frame["missed"]]
    option = codes(done["second_choice"]) if "second_choice" in done else 0
    payoffs = done.reindex(columns=REWARD_PROBS).to_numpy(float)
    paid = payoffs[np.arange(len(done)), 2 * codes(done["final_state"]) + option]
    if np.isnan(paid).any() or np.ptp(paid) == 0:
        return None
    width, lowest = np.polyfit(paid, done["reward"], 1)
    if width <= 0 or np.abs(lowest + width * paid - done["reward"]).max() > 10**-DIGITS:
        return None
    # Adding 0 turns -0.0 into 0.0, which a digest would tell apart.
    return round(float(lowest), DIGITS) + 0, round(float(lowest + width), DIGITS) + 0
