"""The stay pattern that a fitted rule's agents show when they run free, for each of some posterior draws."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mfwm.agents.fitted import own_tasks
from mfwm.agents.playing import play
from mfwm.rules import Rule
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import ALL, filled_subsets, pairs
from mfwm.trials.sequences import sequences
from mfwm.trials.table import Bools, Floats, Ints, codes

CELLS = [(0, "rare"), (0, "common"), (1, "rare"), (1, "common")]  # reward and transition


def _proportions(stay: Bools, cell: Ints, unit: Ints, units: int) -> tuple[Floats, Floats]:
    """Stays and pairs as (draw, unit, cell), from (pairs, draws) and each pair's unit."""
    counts = np.empty((2, stay.shape[1], units * len(CELLS)))
    for draw in range(stay.shape[1]):
        place = unit * len(CELLS) + cell[:, draw]
        counts[0, draw] = np.bincount(place, stay[:, draw], counts.shape[2])
        counts[1, draw] = np.bincount(place, minlength=counts.shape[2])
    stays, total = counts.reshape(2, -1, units, len(CELLS))
    return stays, total


def stay_pattern(data: DataSet, rule: type[Rule], values: Mapping[str, Floats], seed: int) -> pd.DataFrame:
    """draw, subset, condition, reward, transition, pooled and mean_of_participants.

    `values` are (sequences, draws).
    Each draw is one repeat of the study. Its agents meet the participants' own states and reward
    probabilities, and are counted on the same pairs of trials, across any missed ones. Anyone whose
    values are NaN is left out.
    """
    played = sequences(data)
    schedule = own_tasks(data, played, np.arange(len(played.length)), played.length)[0]
    agents = play(rule, values, schedule, np.random.default_rng(seed))
    aim = agents.choice ^ (played.destination == 1)[:, None]
    cell = 2 * agents.reward.astype(np.int8) + (agents.final == aim)
    place = np.argsort(played.row)  # of each completed trial in `played`
    fitted = np.repeat(~np.isnan(next(iter(values.values()))[:, 0]), played.length)[place]
    parts = []
    for subset in filled_subsets(data, "bridge"):
        repeated = aim if subset == ALL else agents.choice
        every = pairs(data, subset)
        for condition, found in every[fitted[every["first"]]].groupby("condition"):
            first = place[found["first"]]
            people, person = np.unique(codes(found["participant"]), return_inverse=True)
            stays, total = _proportions(
                repeated[first] == repeated[first + 1], cell[first], person, len(people)
            )
            with np.errstate(invalid="ignore"):  # a cell may have no pairs
                pooled = stays.sum(axis=1) / total.sum(axis=1)
                mean = np.nansum(stays / total, axis=1) / (total > 0).sum(axis=1)
            part = pd.DataFrame(CELLS * len(pooled), columns=["reward", "transition"])
            part.insert(0, "draw", part.index // len(CELLS))
            part.insert(1, "subset", subset)
            part.insert(2, "condition", str(condition))
            parts.append(part.assign(pooled=pooled.ravel(), mean_of_participants=mean.ravel()))
    columns = ["draw", "subset", "condition", "reward", "transition", "pooled", "mean_of_participants"]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)
