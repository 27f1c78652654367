"""The stay pattern that a fitted rule's agents show when they run free, for each of some posterior draws."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mfwm.agents.fitted import own_tasks
from mfwm.agents.playing import Played, play
from mfwm.arrays import Floats
from mfwm.rules import Rule
from mfwm.tasks.environment import Schedule
from mfwm.tasks.form import CELLS
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import filled_subsets, pairs, stays_after, tally
from mfwm.trials.sequences import Sequences, sequences
from mfwm.trials.table import codes

MOST_TRIALS = 4_000_000  # agents' trials; each takes some 30 bytes while it is counted


def stay_pattern(data: DataSet, rule: type[Rule], values: Mapping[str, Floats], seed: int) -> pd.DataFrame:
    """draw, subset, condition, the columns of the task's cells, pooled and mean_of_participants.

    `values` are (sequences, draws).
    Each draw is one repeat of the study. Its agents meet the participants' own states and reward
    probabilities, and are counted on the same pairs of trials, across any missed ones. Anyone whose
    values are NaN is left out.
    """
    played, rng = sequences(data, rule.moderators), np.random.default_rng(seed)
    schedule = own_tasks(data, played, np.arange(len(played.length)), played.length)[0]
    size, parts = max(1, MOST_TRIALS // len(played.row)), []
    for first in range(0, next(iter(values.values())).shape[1], size):
        some = {name: value[:, first : first + size] for name, value in values.items()}
        found = _counted(data, played, schedule, play(rule, some, schedule, rng), some)
        parts += [part.assign(draw=part["draw"] + first) for part in found]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["draw"])


def _counted(
    data: DataSet, played: Sequences, schedule: Schedule, agents: Played, values: Mapping[str, Floats]
) -> list[pd.DataFrame]:
    task = data.task
    events, place = agents.events(schedule, np.full(len(played.row), -1)), played.place
    fitted = np.repeat(~np.isnan(next(iter(values.values()))[:, 0]), played.length)[place]
    parts = []
    for subset in filled_subsets(data, "bridge"):
        every, cells = pairs(data, subset), task.cells(subset)
        for condition, found in every[fitted[every["first"]]].groupby("condition"):
            stay, predictors = stays_after(task, subset, events, place[found["first"]])
            people, person = np.unique(codes(found["participant"]), return_inverse=True)
            counts = tally(stay, CELLS * person[:, None] + task.cell_of(predictors), CELLS * len(people))
            stays, total = np.reshape(counts, (2, -1, len(people), CELLS))[..., cells.index]
            with np.errstate(invalid="ignore"):  # a cell may have no pairs
                pooled = stays.sum(axis=1) / total.sum(axis=1)
                mean = np.nansum(stays / total, axis=1) / (total > 0).sum(axis=1)
            draws = pd.DataFrame({"draw": range(len(pooled)), "subset": subset, "condition": str(condition)})
            part = draws.merge(cells, how="cross")
            parts.append(part.assign(pooled=pooled.ravel(), mean_of_participants=mean.ravel()))
    return parts
