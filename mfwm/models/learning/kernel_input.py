"""People's trials as a rule's kernel reads them."""

import os
from dataclasses import dataclass

import numpy as np

from mfwm.agents.playing import as_seen
from mfwm.arrays import Floats, Ints
from mfwm.rules import Rule
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences


def widest_lanes() -> int:
    """Single-precision numbers in this processor's widest vector register."""
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    found = {*simd.get("baseline", []), *simd.get("found", [])}
    if os.name == "nt":  # MinGW doesn't align the stack for wider registers
        return 4
    if found & {"X86_V4", "AVX512_SKX"}:
        return 16
    return 8 if found & {"X86_V3", "AVX2"} else 4


def as_bits(numbers: Floats) -> Ints:
    """Stan's data has no single precision, so a number travels as the integer that has its bits."""
    return numbers.astype(np.float32).view(np.int32)


def pack(words: Ints, start: Ints, length: Ints, lanes: int) -> Ints:
    """From (trials, words) to blocks of (trial, word, lane), for sequences that come longest first.

    A sequence that has ended repeats its last trial unscored, so that no lane works on made-up numbers.
    """
    blocks = []
    for first in range(0, len(length), lanes):
        members = np.arange(first, first + lanes)
        real, sequence = members < len(length), np.minimum(members, len(length) - 1)
        trial = np.arange(length[first])[:, None]
        block = words[start[sequence] + np.minimum(trial, length[sequence] - 1)]  # (trial, lane, word)
        block[~real | (trial >= length[sequence]), 0] &= ~1
        blocks.append(block.transpose(0, 2, 1).ravel())
    return np.concatenate(blocks)


@dataclass(frozen=True)
class Trials:
    """The sequences that have a unit, longest first, so that a block of them wastes little on padding."""

    words: Ints  # (trials, words)
    start: Ints  # (sequences,), as are the next two
    length: Ints
    unit: Ints


def kernel_input(
    rule: type[Rule], order: list[str], data: DataSet, played: Sequences, unit: Ints
) -> tuple[str, Trials]:
    """The kernel's C++, and what it reads. `unit` is each sequence's, or -1 if it has none."""
    from mfwm.rules.kernel import kernel  # SymPy is slow to import, and only a fit needs it

    states, forced = max(rule.views(data.task.initial_states)) + 1, played.forced | played.second_forced
    written = kernel(rule, states, data.task.second_choice, bool(forced.any()), tuple(order))
    seen = as_seen(rule, played, data.task).columns()
    flags = played.scored.astype(np.int32)
    for bit, name in enumerate(written.flags, start=1):
        flags |= seen[name].astype(np.int32) << bit
    words = np.column_stack([flags, *(as_bits(seen[name]) for name in written.numbers)])
    kept = np.argsort(-played.length, kind="stable")
    kept = kept[unit[kept] >= 0]
    return written.source, Trials(words, played.start[kept], played.length[kept], unit[kept])
