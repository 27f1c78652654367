"""Works out the chosen stimulus from the key and a column that gives the stimuli's sides."""

import numpy as np

from mfwm.arrays import Bools, Ints
from mfwm.reading.fields import joined_cells
from mfwm.reading.proposal import evidence, words
from mfwm.reading.proposal.columns import Column, Trials, View
from mfwm.reading.proposal.draft import Draft

CLEAR_Z = 8


def chosen(key: View, sides: Column) -> Ints:
    return np.where(key.valid, key.code ^ (sides.cells.code == sides.tally.argmax()), -1)


def add_stimulus(draft: Draft, key: View, sides: Column) -> None:
    both, stimulus = joined_cells(key.column.cells, sides.cells, "_"), chosen(key, sides)
    rows = np.unique(both.code, return_index=True)[1].tolist()
    meant = {both[row]: int(stimulus[row]) for row in rows if both[row]}
    draft.values["choice"] = key.column.entry | {
        "column": [key.column.name, sides.name],
        "labels": {value: "AB"[code] for value, code in meant.items() if code >= 0},
        "missing": [value for value, code in meant.items() if code < 0],
    }
    draft.interview.notes.append(
        f"The chosen stimulus was worked out from the key in {key.column.label} and the sides in "
        f"{sides.label}."
    )


def repeating(code: Ints, unit: Ints) -> float:
    """A z score for how much more often than by chance a value is repeated."""
    return float((0.5 - evidence.switch_rate(code, unit)) * 2 * np.sqrt(np.sum(code >= 0)))


def sides_behind(key: View, trials: Trials) -> Column | None:
    """A column of sides, with which a key that people don't repeat gives a stimulus that they do."""
    for column in trials.columns:
        is_sides = column.words & words.SIDE and column.levels == 2 and column.stage == key.column.stage
        swaps = is_sides and evidence.switch_rate(column.cells.code, trials.unit) > 0.4
        if swaps and repeating(chosen(key, column), trials.unit) > CLEAR_Z:
            return column
    return None


def find_key(
    draft: Draft, trials: Trials, views: list[View], choice: View, complete: Bools, used: list[Column]
) -> list[Column]:
    """The key of the first choice, where the stimuli swap sides."""
    if len(draft.values["choice"]["column"]) > 1:  # the choice was worked out from it
        draft.add({"key": choice.entry})
        return []
    plain = [view for view in views if not view.is_halved and not view.odd and view.valid[complete].all()]
    found: list[View] = []
    for view in plain:
        sides = np.where(complete, view.code ^ choice.code, -1)
        if view.column in used or evidence.switch_rate(sides, trials.unit) < 0.3:
            continue
        said = view.column.words
        is_named = said & words.KEY and not said & (words.SECOND | words.DERIVED) and view.suggests("choice")
        # The key and the sides give each other, but only the key is absent when the choice is.
        goes_with_the_choice = not choice.valid.all() and (view.valid == choice.valid).all()
        has_sides = goes_with_the_choice and any(
            evidence.agreement(sides, other.code, trials.unit) == 1 for other in plain
        )
        if is_named or has_sides:
            found.append(view)
    if len(found) == 1:
        draft.add({"key": found[0].entry})
    return [found[0].column] if len(found) == 1 else []
