"""An order of the participants that owes nothing to their ids, or to the order of their files."""

import hashlib

import numpy as np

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
