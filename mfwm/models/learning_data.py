"""Trials in the two forms that stan/learning.stan takes: packed for the C++ likelihood, or plain."""

from typing import Any

import numpy as np

from mfwm.trials.sequences import Sequences
from mfwm.trials.table import Ints

BLOCK = 8  # sequences side by side, as in stan/likelihood.hpp


def pack(trials: dict[str, Ints], start: Ints, length: Ints) -> Ints:
    """A word of bits for each trial, in blocks of (trial, BLOCK sequences) padded with 0."""
    words = (
        trials["choice"] | trials["state"] << 1 | trials["option"] << 5 | trials["visited"] << 6 | trials["aim"] << 7
        | trials["reward"] << 8 | (trials["repeated"] == 1) << 9 | (trials["repeated"] == -1) << 10 | 1 << 11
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
    rows = np.concatenate([np.arange(first, first + count * plain) for first, count in zip(start, length, strict=True)])
    return {
        **{"sequences": len(order), "unit": unit[order] + 1, "length": length},
        **{"words": len(packed), "packed": packed, "trials": len(rows)},
        **{name: values[rows] + (name not in ("reward", "repeated")) for name, values in trials.items()},
    }
