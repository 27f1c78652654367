"""The task that a data set's participants played, as far as a Task can say it."""

from functools import lru_cache

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats, Ints
from mfwm.errors import InputError
from mfwm.tasks import TASKS
from mfwm.tasks.environment import Blocks
from mfwm.tasks.task import Points, Task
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


def _rates(reward: Floats, is_better: Bools) -> tuple[float, float]:
    """How often the better and the worse final state paid, to the nearest 0.05."""
    paid = pd.Series(reward).groupby(is_better).mean()
    better, worse = (round(paid.get(reached, 0.5) * 20) / 20 for reached in (True, False))
    return better, worse


def _rewards(data: DataSet, played: Sequences, sequence: Ints) -> dict[str, object]:
    """From the files' reward probabilities, or else from their better state, or else as in Daw's task."""
    if data.task.graded:
        return {"points": _points(data, played, sequence)}
    if data.task.blocks:
        return _blocks(data, played, sequence)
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
        better, worse = _rates(played.reward, best.to_numpy() == played.final)
    else:
        return {"drift": TASKS["daw"].drift}
    return {"reward_probabilities": (round(float(better), 2), round(float(worse), 2))}


def _points(data: DataSet, played: Sequences, sequence: Ints) -> Points:
    """The step is seen wherever someone takes the same option again."""
    assert data.reward_range
    (lowest, highest), option = data.reward_range, 2 * played.final + played.option
    again = (np.diff(option) == 0) & (np.diff(sequence) == 0)
    step = np.sqrt(np.mean(np.diff(played.reward)[again] ** 2)) if again.any() else 0
    unit = max(np.diff(np.unique([0, *played.reward.round(6), 1])).min(), 0.01)
    step, unit = (float(f"{(highest - lowest) * share:.2g}") for share in (max(step, unit / 2), unit))
    return Points(lowest=lowest, highest=highest, step=step, unit=unit)


def _blocks(data: DataSet, played: Sequences, sequence: Ints) -> dict[str, object]:
    """As long as the middle half of the participants' blocks. Blocks with no better state count too."""
    best, goes_on = data.events.best_state[played.row], np.diff(sequence) == 0
    swaps, reverses = ((np.diff(1 * column) != 0) & goes_on for column in (best, played.is_reversed))
    shortest, longest = np.percentile(np.bincount(np.cumsum(swaps | reverses | ~goes_on)), [25, 75]).clip(1)
    share = round(reverses.sum() / (swaps | reverses).sum(), 2)
    blocks = Blocks(
        shortest=round(shortest), longest=round(longest), reversals=max(share, 0.01 * data.task.reverses)
    )
    known = best >= 0
    rates = _rates(played.reward[known], best[known] == played.final[known]) if known.any() else None
    return {"blocks": blocks, "reward_probabilities": rates or TASKS["blocks"].reward_probabilities}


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
        forced=min(0.9, round(played.forced.mean(), 2)),
        shuffled_keys=data.task.keys,
        **_rewards(data, played, sequence),
    )
