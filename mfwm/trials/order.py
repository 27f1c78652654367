"""Orders of participants and of visits that owe nothing to their labels, or to the order of their files."""

import hashlib

import numpy as np
import pandas as pd

from mfwm.trials.dataset import DataSet
from mfwm.trials.table import Ints, codes


def neutral_order(data: DataSet) -> Ints:
    """Positions in `data.participants`, sorted by a hash of what each participant did.

    Shared data are put in this order. Agents that are simulated in it come out the same before and after.
    """
    trials = data.trials
    labels = [codes(trials[name]) for name in ("condition", "initial_state", "choice", "final_state")]
    played = np.column_stack([*labels, trials["reward"].to_numpy(np.int64, na_value=-1)]).astype(np.int8)
    ends = np.cumsum(np.bincount(codes(trials["participant"])))  # a participant's rows lie together
    hashes = [hashlib.sha256(rows.tobytes()).hexdigest() for rows in np.split(played, ends[:-1])]
    return np.argsort(hashes, kind="stable")


def visit_numbers(data: DataSet) -> pd.Series:
    """For each row of trials, its visit's number. Dates and the like are counted for each participant."""
    participant, number = codes(data.trials["participant"]), pd.Series(codes(data.trials["visit"]) + 1)
    begins = pd.Series(np.arange(len(number))).groupby([participant, number]).transform("min")
    within = begins.groupby(participant).rank(method="dense").astype(int)
    labels_are_personal = number.max() > 2 * within.max()
    return within if labels_are_personal else number
