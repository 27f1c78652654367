"""Compares learning models by PSIS-LOO (Vehtari, Gelman & Gabry 2017, Statistics and Computing 27: 1413).

The unit left out is one trial's choices, predicted from the participant's earlier trials.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import log_expit, logsumexp, softmax

from mfwm.agents.learners import Learner, Outcome
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences
from mfwm.trials.table import Floats, codes

RELIABLE_K = 0.7
CHUNK = 2_000_000  # trials × draws held at once


def replay(
    agent: type[Learner], values: Mapping[str, Floats], data: DataSet, played: Sequences, chosen: slice
) -> Floats:
    """Log probability of each trial's choices in the `chosen` sequences, (trials, draws).

    `values` are (chosen sequences, draws).
    """
    start, length = played.start[chosen], played.length[chosen]
    draws = next(iter(values.values())).shape[1]
    learner = agent(
        {name: value.ravel() for name, value in values.items()}, data.initial_states, data.common_probability
    )
    columns = played.state, played.destination, played.choice, played.final, played.option, played.reward
    result = np.empty((length.sum(), draws))
    for trial in range(length.max()):
        row = start + np.minimum(trial, length - 1)
        seen = Outcome(*(np.repeat(column[row], draws) for column in columns))
        log_p = log_expit((1 - 2 * seen.choice) * learner.logit(seen.state, seen.destination))
        if "beta2" in values:
            log_p += log_expit((1 - 2 * seen.option) * learner.second_logit(seen.final))
        learner.learn(seen)
        result[row[trial < length] - start[0]] = log_p.reshape(-1, draws)[trial < length]
    return result


def psis(log_p: Floats) -> tuple[Floats, Floats]:
    """elpd and Pareto k of (trials, draws), as in Vehtari et al. (2024, JMLR 25(72)).

    arviz-stats gives the same numbers a trial at a time, which takes as long as sampling does.
    """
    log_p = -np.sort(-log_p, axis=1)  # so the importance ratios 1 / p rise, to 1 after scaling
    ratio = np.exp(log_p[:, -1:] - log_p)
    size = int(min(3 * np.sqrt(log_p.shape[1]), log_p.shape[1] / 5))
    cutoff = ratio[:, -size - 1, None]
    tail = ratio[:, -size:] - cutoff
    # Zhang & Stephens' (2009) estimate of the generalised Pareto distribution, from a grid of -k / sigma.
    points = 30 + int(np.sqrt(size))
    grid = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    with np.errstate(divide="ignore", invalid="ignore"):  # tied draws give no k, and are left unsmoothed
        theta = 1 / tail[:, -1:] + grid / (3 * tail[:, int(size / 4 + 0.5) - 1, None])
        shape = np.log1p(-theta[:, :, None] * tail[:, None]).mean(axis=2)
        weight = softmax(size * (np.log(-theta / shape) - shape - 1), axis=1)
        theta = (theta * weight).sum(axis=1, keepdims=True)
        k = np.log1p(-theta * tail).mean(axis=1, keepdims=True)
        sigma, k = -k / theta, (size * k + 5) / (size + 10)  # drawn towards 0.5 by a weak prior
        smoothed = cutoff + sigma * np.expm1(-k * np.log1p(-(np.arange(size) + 0.5) / size)) / k
        ratio[:, -size:] = np.where(np.isfinite(k), np.minimum(smoothed, 1), ratio[:, -size:])
    return logsumexp(log_p, axis=1, b=ratio / ratio.sum(axis=1, keepdims=True)), k[:, 0]


def pointwise(
    agent: type[Learner], values: Mapping[str, Floats], data: DataSet, played: Sequences
) -> pd.DataFrame:
    """participant, elpd, p_loo and pareto_k of every completed trial. `values` are (sequences, draws)."""
    draws = next(iter(values.values())).shape[1]
    step = max(1, int(CHUNK / draws / played.length.mean()))
    parts = []
    for first in range(0, len(played.length), step):
        chosen = slice(first, first + step)
        log_p = replay(agent, {name: value[chosen] for name, value in values.items()}, data, played, chosen)
        elpd, k = psis(log_p)
        k[np.ptp(log_p, axis=1) < 1e-9] = 0  # a first trial is predicted alike by every draw, and has no tail
        parts.append(np.column_stack([elpd, k, logsumexp(log_p, axis=1) - np.log(draws) - elpd]))
    table = pd.DataFrame(np.concatenate(parts), columns=["elpd", "pareto_k", "p_loo"])
    return table.assign(participant=np.repeat(codes(played.keys["participant"]), played.length))


def _standard_error(values: pd.Series) -> float:
    return float(np.sqrt(len(values)) * values.std())


def compare(models: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One row a model, the best first, from their `pointwise` tables."""
    best = max(models.values(), key=lambda table: table["elpd"].sum())
    rows = [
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
        for name, table in models.items()
        for behind in [table["elpd"] - best["elpd"]]
    ]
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
