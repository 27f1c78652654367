"""Completed trials as integer arrays, for whatever learns from them one after another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats, Ints
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import moderators
from mfwm.trials.table import SEQUENCE, aims, codes


@dataclass(frozen=True)
class Sequences:
    """In a sequence, learning starts afresh. It is a visit, or one condition's block within it."""

    # participant, condition and visit of each sequence. The condition is empty where it changes on the way.
    keys: pd.DataFrame
    length: Ints  # (sequences,)
    # The rest are (completed trials,), sequence after sequence, counted from 0.
    row: Ints  # where the trial stands in DataSet.completed
    state: Ints
    destination: Ints  # the final state to which choice 0 commonly led from this state at the start
    is_reversed: Bools  # whether it now commonly leads to the other
    choice: Ints
    final: Ints
    option: Ints  # 0 throughout if there is no second choice
    reward: Floats  # from 0 to 1
    key: Bools  # with which choice 0 was to be made; false throughout if the data have no keys
    forced: Bools
    second_forced: Bools
    moderators: Floats  # (completed trials, effects)
    condition: Ints  # into DataSet.conditions
    common_probability: Floats  # that of the trial's own condition
    scored: Bools  # false for skipped first trials, which teach but don't count

    @property
    def start(self) -> Ints:
        return np.cumsum(self.length) - self.length

    @property
    def place(self) -> Ints:
        """Where each of `DataSet.completed` stands in the per-trial arrays."""
        return np.argsort(self.row)

    def rows_of(self, whose: Ints, length: Ints) -> Ints:
        """Where the first `length` trials of each of the sequences `whose` stand in the per-trial arrays."""
        new_start = np.cumsum(length) - length
        return np.repeat(self.start[whose] - new_start, length) + np.arange(length.sum())

    def part(self, whose: Ints, length: Ints) -> "Sequences":
        """Those trials as sequences of their own."""
        rows = self.rows_of(whose, length)
        per_trial = {
            name: value[rows] for name, value in vars(self).items() if name not in ("keys", "length")
        }
        return Sequences(self.keys.take(whose), length, **per_trial)


def sequences(data: DataSet, moderated_by: tuple[str, ...] = ()) -> Sequences:
    """In the order of the participants, then of the conditions in which they begin, then of the visits."""
    runs = data.completed[SEQUENCE].groupby(data.of_completed(data.sequence))
    keys = runs.first().assign(length=runs.size(), conditions=runs["condition"].nunique())
    keys = keys.reset_index(drop=True).sort_values(SEQUENCE, kind="stable")
    keys["condition"] = keys["condition"].mask(keys["conditions"] > 1)
    place = np.argsort(keys.index)  # of each sequence in that order
    row = np.argsort(place[runs.ngroup().to_numpy()], kind="stable")
    trials = data.completed.take(row)
    choice, condition = codes(trials["choice"]), codes(trials["condition"])
    return Sequences(
        keys=keys[SEQUENCE].reset_index(drop=True),
        length=keys["length"].to_numpy(np.int64),
        row=row,
        state=codes(trials["initial_state"]),
        destination=aims(trials) ^ choice ^ data.is_reversed[row],
        is_reversed=data.is_reversed[row],
        choice=choice,
        final=codes(trials["final_state"]),
        option=np.maximum(codes(trials["second_choice"]), 0),
        reward=data.events.reward[row],
        key=codes(trials["key"]) != choice if data.task.keys else np.zeros(len(row), bool),
        forced=data.flagged("forced")[row],
        second_forced=data.flagged("second_forced")[row],
        moderators=moderators(data, moderated_by).codes.to_numpy(float)[row],
        condition=condition,
        common_probability=np.array(list(data.common_probabilities.values()))[condition],
        scored=data.is_scored[row],
    )
