"""Q-learning on the trajectory extrapolation task (Fulvio, Green & Schrater 2014, supplement)."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from mfwm.arrays import Bools, Floats
from mfwm.errors import InputError
from mfwm.settings import DEFAULT_SEED, Settings

MAX_STEPS = 2_000_000_000  # runs × trials × bins × set sizes: about a minute
CURVE_POINTS = 40


class Extrapolation(Settings):
    trajectories: tuple[Annotated[int, Field(ge=1, le=100)], ...] = Field(
        default=(4, 8, 12, 16, 20), min_length=1
    )
    trials: int = Field(default=2000, ge=1, le=20_000)
    runs: int = Field(default=1000, ge=1, le=10_000)
    learning_rate: float = Field(default=0.8, ge=0, le=1)
    discount: float = Field(default=0.8, ge=0, le=1)
    bins: int = Field(default=20, ge=2, le=100)  # our assumption: the source gives none
    inverse_temperature: float = Field(default=5.0, ge=0, le=1000)  # likewise
    seed: int = Field(default=DEFAULT_SEED, ge=0)


@dataclass(frozen=True)
class Extrapolated:
    accuracy: pd.DataFrame  # trajectories, percent_correct, and sd, lower, upper over runs
    curves: pd.DataFrame  # trajectories, trial, percent_correct
    values: pd.DataFrame  # trajectories, trajectory, bin, value, correct: the first run's learned table


def _learn(settings: Extrapolation, count: int) -> tuple[Bools, Floats, np.ndarray]:
    """Correct trials (trials, runs), the tables (runs, count, bins), the correct bins (runs, count)."""
    rng = np.random.default_rng([settings.seed, count])
    run = np.arange(settings.runs)
    q = np.full((settings.runs, count, settings.bins), 1 / settings.bins)
    answer = rng.integers(settings.bins, size=(settings.runs, count))
    even = (np.arange(settings.trials) % count).astype(np.int8)
    order = rng.permuted(np.tile(even, (settings.runs, 1)), axis=1)
    correct = np.empty((settings.trials, settings.runs), bool)
    for trial, shown in enumerate(order.T):
        row = q[run, shown]
        best = row.max(axis=1)
        weights = np.exp(settings.inverse_temperature * (row - best[:, None])).cumsum(axis=1)
        chosen = (weights < rng.random((settings.runs, 1)) * weights[:, -1:]).sum(axis=1)
        correct[trial] = chosen == answer[run, shown]
        q[run, shown, chosen] += settings.learning_rate * (
            correct[trial] + settings.discount * best - row[run, chosen]
        )
    return correct, q, answer


@lru_cache(maxsize=4)
def extrapolate(settings: Extrapolation) -> Extrapolated:
    if settings.runs * settings.trials * settings.bins * len(settings.trajectories) > MAX_STEPS:
        raise InputError(
            f"runs × trials × bins × set sizes passes the limit of {MAX_STEPS:,}. Use fewer runs."
        )
    accuracy, curves, values = [], [], []
    for count in sorted(set(settings.trajectories)):
        correct, q, answer = _learn(settings, count)
        percent = pd.Series(100 * correct.mean(axis=0))
        accuracy.append((count, percent.mean(), percent.std(), *percent.quantile([0.025, 0.975])))
        steps = pd.DataFrame(
            {"trial": np.arange(settings.trials) + 1, "percent_correct": 100 * correct.mean(axis=1)}
        )
        curves.append(
            steps.groupby(steps.index * CURVE_POINTS // settings.trials).mean().assign(trajectories=count)
        )
        row, column = np.indices(q[0].shape).reshape(2, -1)
        table = {
            "trajectory": row + 1,
            "bin": column + 1,
            "value": q[0].ravel(),
            "correct": column == answer[0, row],
        }
        values.append(pd.DataFrame({"trajectories": count, **table}))
    columns = ["trajectories", "percent_correct", "sd", "lower", "upper"]
    return Extrapolated(pd.DataFrame(accuracy, columns=columns), pd.concat(curves), pd.concat(values))


def crossing(accuracy: pd.DataFrame, model_based: float) -> float | None:
    """At how many trajectories Q-learning first falls to the model-based level, by interpolation."""
    count, lead = accuracy["trajectories"].to_numpy(), accuracy["percent_correct"].to_numpy() - model_based
    for at in np.flatnonzero((lead[:-1] > 0) & (lead[1:] <= 0))[:1]:
        return float(count[at] + (count[at + 1] - count[at]) * lead[at] / (lead[at] - lead[at + 1]))
    return None
