"""The task that a data set's participants played, as far as a Task can say it."""

from functools import lru_cache

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import InputError
from mfwm.tasks import TASKS
from mfwm.tasks.task import Task
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences, sequences
from mfwm.trials.table import REWARD_PROBS, codes

FEWEST_TRIALS, MOST_TRIALS = 10, 2000


def _destinations(data: DataSet, played: Sequences, sequence: Ints) -> dict[str, int]:
    """The commonest mapping. Labs counterbalance, so two that only swap the choices are the same."""
    own = np.full((len(played.length), len(data.task.initial_states)), -1)
    own[sequence, played.state] = played.destination
    own = own[(own >= 0).sum(axis=1) == (own >= 0).sum(axis=1).max()]  # those who met the most states
    mappings, counts = np.unique(own != own[:, :1], axis=0, return_counts=True)
    return dict(zip(data.task.initial_states, mappings[counts.argmax()].astype(int).tolist(), strict=True))


def _rewards(data: DataSet, played: Sequences, sequence: Ints) -> dict[str, object]:
    """From the files' reward probabilities, or else from their better state, or else as in Daw's task."""
    trials = data.completed.take(played.row)
    stated, best = trials[REWARD_PROBS].reset_index(drop=True), pd.Series(codes(trials["best_state"]))
    steps = stated.groupby(sequence).diff().stack().dropna()
    if len(steps) and steps.any():
        drift = float(np.clip(round(np.sqrt((steps**2).mean()) / 0.005) * 0.005, 0.005, 0.25))
        low, high = (round(float(bound), 2) for bound in (stated.min().min(), stated.max().max()))
        return {"drift": round(drift, 3), "drift_bounds": (low, max(high, low + 0.01))}
    if len(steps):
        better, worse = stated.max(axis=1).median(), stated.min(axis=1).median()
    elif (best >= 0).all() and best.groupby(sequence).nunique().max() == 1:
        paid = pd.Series(played.reward).groupby(best == played.final).mean()
        better, worse = (round(paid.get(reached, 0.5) * 20) / 20 for reached in (True, False))  # to 0.05
    else:
        return {"drift": TASKS["daw"].drift}
    return {"reward_probabilities": (round(float(better), 2), round(float(worse), 2))}


@lru_cache(maxsize=8)
def own_task(data: DataSet) -> Task:
    """Its number of trials is the median of those that were completed, since agents miss none."""
    if data.common_probability <= 0.5:
        raise InputError(
            "Common transitions are no more frequent than rare ones here, so agents can't play this task."
        )
    played = sequences(data)
    sequence = np.repeat(np.arange(len(played.length)), played.length)
    return Task.checked(
        destinations=_destinations(data, played, sequence),
        common_probability=data.common_probability,
        second_choice=data.task.second_choice,
        trials=int(np.clip(np.median(played.length), FEWEST_TRIALS, MOST_TRIALS)),
        **_rewards(data, played, sequence),
    )
