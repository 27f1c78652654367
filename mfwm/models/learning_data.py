"""The parts of stan/learning.stan's data that are there for speed: packed trials and tuned coordinates."""

from typing import Any

import numpy as np
from scipy.special import digamma, expit, polygamma

from mfwm.models.model import Draws
from mfwm.trials.sequences import Sequences
from mfwm.trials.table import Floats, Ints

BLOCK = 8  # sequences side by side, as in stan/likelihood.hpp
TRUST = 0.3  # a short pilot overstates how much is known, and coordinates that are too tight mix worse


def pack(trials: dict[str, Ints], start: Ints, length: Ints) -> Ints:
    """A word of bits for each trial, in blocks of (trial, BLOCK sequences) padded with 0."""
    words = (
        trials["choice"] | trials["state"] << 1 | trials["option"] << 5 | trials["visited"] << 6
        | trials["aim"] << 7 | trials["reward"] << 8
        | (trials["repeated"] == 1) << 9 | (trials["repeated"] == -1) << 10 | 1 << 11
    )  # fmt: skip
    blocks = []
    for first in range(0, len(length), BLOCK):
        block = np.zeros((length[first], BLOCK), np.int64)
        for lane, sequence in enumerate(range(first, min(first + BLOCK, len(length)))):
            block[: length[sequence], lane] = words[start[sequence] : start[sequence] + length[sequence]]
        blocks.append(block.ravel())
    return np.concatenate(blocks)


def stan_trials(played: Sequences, unit: Ints, plain: bool) -> dict[str, Any]:
    """`unit` says whose parameters each sequence uses."""
    repeated = np.where(played.choice == np.roll(played.choice, 1), 1, -1)
    repeated[played.start] = 0
    trials = {
        "state": played.state,
        "choice": played.choice,
        "aim": played.destination ^ played.choice,
        "visited": played.final,
        "option": played.option,
        "reward": played.reward,
        "repeated": repeated,
    }
    order = np.argsort(-played.length, kind="stable")  # so that a block wastes little on padding
    start, length = played.start[order], played.length[order]
    packed = pack(trials, start, length)
    rows = np.concatenate(
        [np.arange(first, first + count * plain) for first, count in zip(start, length, strict=True)]
    )
    return {
        **{"sequences": len(order), "unit": unit[order] + 1, "length": length},
        **{"words": len(packed), "packed": packed, "trials": len(rows)},
        **{name: values[rows] + (name not in ("reward", "repeated")) for name, values in trials.items()},
    }


def coordinates(earlier: Draws | None, share: Floats, parameters: int, beta: int) -> dict[str, Floats]:
    """What a person's own trials say of each parameter: their `earlier` posterior, less the group's pull.

    With no earlier draws nothing is known, which gives the non-centred form. `beta` is log beta's column.
    """
    if earlier is None:
        nothing = np.zeros((len(share), parameters))
        return {"guess": nothing, "information": nothing, "ridge": nothing[:, :beta]}
    own = earlier["own"].reshape(-1, len(share), parameters)  # (draw, person, parameter)
    expected, variance = (
        share @ earlier["mu"].mean(axis=(0, 1)),
        np.median(earlier["sigma"], axis=(0, 1)) ** 2,
    )
    if "logit_mean" in earlier:
        concentration, mean = (
            np.median(earlier[name], axis=(0, 1)) for name in ("log_concentration", "logit_mean")
        )
        a, b = np.exp(concentration) * expit(mean), np.exp(concentration) * expit(-mean)
        expected = np.hstack([np.tile(digamma(a) - digamma(b), (len(share), 1)), expected])
        variance = np.r_[polygamma(1, a) + polygamma(1, b), variance]
    size, rates = earlier["log_value_size"].reshape(-1, len(share)), expit(own[..., :beta])
    left = own.var(axis=0)
    left[:, beta] = _regress(own[..., beta] + size, rates)[2]
    information = TRUST * np.maximum(1 / (left + 1e-6 * variance + 1e-12) - 1 / variance, 0)
    # The share of the way from `expected` to `guess` that Stan goes; floored so that a weak guess stays near.
    pull = information * variance / (1 + information * variance)
    centre = own.mean(axis=0)
    centre[:, beta], slope, _ = _regress(own[..., beta] + pull[:, beta] * size, rates)
    pull = np.maximum(pull, 0.2)
    guess = expected + (centre - expected) / pull
    return {"guess": guess, "information": information, "ridge": slope / pull[:, beta, None]}


def _regress(y: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
    """Each person's intercept, slopes and residual variance, from (draw, person) on (draw, person, k)."""
    dx, dy = x - x.mean(axis=0), y - y.mean(axis=0)
    # The added variance keeps a slope small where a rate hardly moved in the pilot.
    covariance = np.einsum("dpk,dpl->pkl", dx, dx) / len(y) + 1e-3 * np.eye(x.shape[2])
    slope = np.linalg.solve(covariance, np.einsum("dpk,dp->pk", dx, dy)[..., None] / len(y))[..., 0]
    return (y - (slope * x).sum(axis=2)).mean(axis=0), slope, (dy - (slope * dx).sum(axis=2)).var(axis=0)
