"""Compares learning models by PSIS-LOO (Vehtari, Gelman & Gabry 2017, Statistics and Computing 27: 1413).

The unit left out is one trial's choices, predicted from the participant's earlier trials.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy.special import softmax

from mfwm.agents.playing import replay
from mfwm.arrays import Floats, Ints
from mfwm.rules import Rule
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences
from mfwm.trials.table import codes

RELIABLE_K = 0.7
CHUNK = 250_000  # trials × draws in a chunk

Chunk = tuple[Ints, Floats]


def _pareto_fit(tail: Floats) -> tuple[Floats, Floats]:
    """k and sigma of a generalised Pareto distribution for each rising row (Zhang & Stephens 2009)."""
    size = tail.shape[1]
    points = 30 + int(np.sqrt(size))
    grid = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    theta = 1 / tail[:, -1:] + grid / (
        3 * tail[:, int(size / 4 + 0.5) - 1, None]
    )  # candidates for -k / sigma
    shape = _mean_log(1 - theta[:, :, None] * tail[:, None])
    weight = softmax(size * (np.log(-theta / shape) - shape - 1), axis=1)
    theta = (theta * weight).sum(axis=1, keepdims=True)
    k = np.log1p(-theta * tail).mean(axis=1, keepdims=True)
    return (size * k + 5) / (size + 10), -k / theta  # k is drawn towards 0.5 by a weak prior


def _mean_log(values: Floats) -> Floats:
    """Along the last axis. Multiplying in pairs first halves the logs, which are most of the cost."""
    size = values.shape[-1]
    half = size // 2
    paired = np.log(values[..., :half] * values[..., half : 2 * half]).sum(axis=-1)
    return (paired + np.log(values[..., 2 * half :]).sum(axis=-1)) / size


def psis(log_p: Floats) -> tuple[Floats, Floats]:
    """elpd and Pareto k of (trials, draws), as in Vehtari et al. (2024, JMLR 25(72)).

    arviz-stats gives the same numbers a trial at a time, which takes as long as sampling does.
    """
    log_p = -np.sort(-log_p, axis=1)  # so the importance ratios 1 / p rise, to 1 after scaling
    ratio = np.exp(log_p[:, -1:] - log_p)
    size = int(min(3 * np.sqrt(log_p.shape[1]), log_p.shape[1] / 5))
    cutoff = ratio[:, -size - 1, None]
    with np.errstate(divide="ignore", invalid="ignore"):  # tied draws give no k, and are left unsmoothed
        k, sigma = _pareto_fit(ratio[:, -size:] - cutoff)
        smoothed = cutoff + sigma * np.expm1(-k * np.log1p(-(np.arange(size) + 0.5) / size)) / k
        ratio[:, -size:] = np.where(np.isfinite(k), np.minimum(smoothed, 1), ratio[:, -size:])
    best = log_p[:, :1]
    return best[:, 0] + np.log((ratio * np.exp(log_p - best)).sum(axis=1) / ratio.sum(axis=1)), k[:, 0]


def _in_chunks(
    rule: type[Rule], values: Mapping[str, Floats], data: DataSet, played: Sequences
) -> Iterator[Chunk]:
    """Some trials' rows and their log probabilities, (trials, draws). All at once would fill the memory."""
    rows, log_p, size = [], [], 0
    for step in replay(rule, values, played, data.task):
        rows.append(step.rows)
        log_p.append(np.sum(step.log_probabilities, axis=0))
        size += log_p[-1].size
        if size >= CHUNK:
            yield np.concatenate(rows), np.concatenate(log_p)
            rows, log_p, size = [], [], 0
    if rows:
        yield np.concatenate(rows), np.concatenate(log_p)


def _one_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """The same chunks. Another core works out the next one while this one is being used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while chunk := coming.result():
            coming = pool.submit(next, chunks, None)
            yield chunk


def pointwise(
    rule: type[Rule], values: Mapping[str, Floats], data: DataSet, played: Sequences
) -> pd.DataFrame:
    """participant, elpd, p_loo and pareto_k of every scored trial.

    `values` are (sequences, draws), and NaN for anyone who was left out of the fit.
    """
    found = np.empty((len(played.row), 3))
    for rows, log_p in _one_ahead(_in_chunks(rule, values, data, played)):
        elpd, k = psis(log_p)
        k[np.ptp(log_p, axis=1) < 1e-9] = 0  # a first trial is predicted alike by every draw, and has no tail
        found[rows] = np.column_stack([elpd, k, np.log(np.exp(log_p).mean(axis=1)) - elpd])
    table = pd.DataFrame(found, columns=["elpd", "pareto_k", "p_loo"])
    table["participant"] = np.repeat(codes(played.keys["participant"]), played.length)
    fitted = np.repeat(~np.isnan(next(iter(values.values()))[:, 0]), played.length)
    has_a_choice = ~played.forced | (data.task.second_choice & ~played.second_forced)
    return table[played.scored & fitted & has_a_choice].reset_index(drop=True)


def _standard_error(values: pd.Series) -> float:
    return float(np.sqrt(len(values)) * values.std())


def compare(models: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One row a model, the best first, from their `pointwise` tables."""
    best = max(models.values(), key=lambda table: table["elpd"].sum())
    rows = []
    for name, table in models.items():
        behind = table["elpd"] - best["elpd"]
        rows.append(
            {
                "model": name,
                "elpd": table["elpd"].sum(),
                "se": _standard_error(table["elpd"]),
                "difference": behind.sum(),
                "se_difference": _standard_error(behind),
                "se_difference_by_participant": _standard_error(behind.groupby(table["participant"]).sum()),
                "p_loo": table["p_loo"].sum(),
                "largest_pareto_k": table["pareto_k"].max(),
                "unreliable_trials": int((~(table["pareto_k"] <= RELIABLE_K)).sum()),
            }
        )
    return pd.DataFrame(rows).sort_values("elpd", ascending=False, ignore_index=True)


def compare_by_participant(models: Mapping[str, pd.DataFrame], participants: list[str]) -> pd.DataFrame:
    """One row a participant and model, with its difference from that participant's best model."""
    person = next(iter(models.values()))["participant"].to_numpy()
    elpd = pd.DataFrame({name: table["elpd"] for name, table in models.items()})
    best = elpd.groupby(person).transform("sum").to_numpy().argmax(axis=1)
    best_elpd = elpd.to_numpy()[np.arange(len(elpd)), best]
    parts = []
    for name, table in models.items():
        own = table.assign(behind=table["elpd"] - best_elpd).groupby("participant")
        root = np.sqrt(own.size())
        columns = {
            "model": name,
            "elpd": own["elpd"].sum(),
            "se": root * own["elpd"].std(),
            "difference": own["behind"].sum(),
            "se_difference": root * own["behind"].std(),
            "largest_pareto_k": own["pareto_k"].max(),
        }
        parts.append(pd.DataFrame(columns))
    table = pd.concat(parts).sort_index(kind="stable").reset_index()
    return table.assign(participant=np.array(participants)[table["participant"]])
