"""Completed trials as integer arrays, for whatever learns from them one after another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mfwm.trials.dataset import DataSet
from mfwm.trials.table import SEQUENCE, Ints, aims, codes


@dataclass(frozen=True)
class Sequences:
    """A sequence is one participant in one condition and visit. Learning starts afresh in each."""

    keys: pd.DataFrame  # participant, condition and visit of each sequence
    length: Ints  # (sequences,)
    # The rest are (completed trials,), sequence after sequence, counted from 0.
    row: Ints  # where the trial stands in DataSet.completed
    state: Ints
    destination: Ints  # the final state to which choice 0 commonly leads from this trial's state
    choice: Ints
    final: Ints
    option: Ints  # 0 throughout if there is no second choice
    reward: Ints

    @property
    def start(self) -> Ints:
        return np.cumsum(self.length) - self.length


def sequences(data: DataSet) -> Sequences:
    grouped = data.completed.groupby(SEQUENCE)
    row = np.argsort(grouped.ngroup().to_numpy(), kind="stable")
    trials = data.completed.take(row)
    sizes = grouped.size()
    choice = codes(trials["choice"])
    return Sequences(
        keys=sizes.index.to_frame(index=False),
        length=sizes.to_numpy(np.int64),
        row=row,
        state=codes(trials["initial_state"]),
        destination=aims(trials) ^ choice,
        choice=choice,
        final=codes(trials["final_state"]),
        option=np.maximum(codes(trials["second_choice"]), 0),
        reward=trials["reward"].to_numpy(np.int64),
    )
