"""A rule's compiled library, as stan/call.hpp describes it: its data, and a way to call it from Python."""

import ctypes
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mfwm.arrays import Floats, Ints
from mfwm.models.learning.kernel_input import Trials, as_bits, pack

UNLIKELY = -1e6  # a log likelihood
SIZES = ["units", "sequences", "betas"]
# In the order of stan/call.hpp, where "packed" is `trials`.
ARRAYS = ["unit", "count", "pieces", "piece", "length", "packed", "centre", "spread", "a", "b", "z"]
OUTPUTS = ["d_centre", "d_spread", "d_a", "d_b", "d_z", "chance", "own", "report"]


class _Call(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int) for name in SIZES),
        *((name, ctypes.c_void_p) for name in ARRAYS + OUTPUTS),
    ]


@dataclass(frozen=True)
class Pieces:
    """Normal curves whose sum is near each unit's likelihood. See stan/pieces.hpp.

    log piece(x) = height + slope'(x - anchor) - (x - anchor)' curvature (x - anchor) / 2
    """

    height: Floats  # (units, pieces)
    anchor: Floats  # (units, pieces, parameters), as is the slope
    slope: Floats
    curvature: Floats  # (units, pieces, parameters, parameters), with no negative eigenvalue

    @classmethod
    def flat(cls, units: int, size: int) -> "Pieces":
        """They know nothing, which gives the non-centred form."""
        vectors = np.zeros((units, 1, size))
        return cls(np.zeros((units, 1)), vectors, vectors, np.zeros((units, 1, size, size)))

    @classmethod
    def joined(cls, several: Sequence["Pieces"]) -> "Pieces":
        arrays = zip(*(vars(each).values() for each in several), strict=True)
        return cls(*(np.concatenate(alike, axis=1) for alike in arrays))

    def log_sizes(self, own: Floats) -> Floats:
        """Each piece's, for (points, units, pieces or 1, parameters)."""
        away = np.moveaxis(own - self.anchor, 0, -2)
        halfway_slope = self.slope[..., None, :] - away @ self.curvature / 2
        return self.height + np.moveaxis((halfway_slope * away).sum(axis=-1), -1, 0)


@dataclass(frozen=True)
class Report:
    """Each piece's point for some z, as (z, units, pieces, ...). Only those that are in use have meaning."""

    own: Floats
    slope: Floats  # of the value
    value: Floats  # log(likelihood × the piece's share)
    term: Floats  # the log of its part of the density


@dataclass(frozen=True)
class Density:
    library: Path
    lanes: int
    trials: Trials
    wanted: Ints  # (units,) how many pieces each needs

    @cached_property
    def _order(self) -> Ints:
        """The units that need most come first, and the last one fills any spare lanes."""
        order = np.argsort(-self.wanted, kind="stable")
        return np.pad(order, (0, -len(order) % self.lanes), mode="edge").reshape(-1, self.lanes)

    @cached_property
    def _count(self) -> Ints:
        return self.wanted[self._order[:, 0]]

    @cached_property
    def _slots(self) -> tuple[Ints, Ints]:
        """The unit and the piece in each lane of each round."""
        rounds = np.concatenate([np.arange(count) for count in self._count])
        return np.repeat(self._order, self._count, axis=0), rounds[:, None]

    @cached_property
    def position(self) -> Ints:
        """(units, pieces) as the library counts them, or -1. A unit has as many as its block's first."""
        block, lane = np.divmod(np.argsort(self._order.ravel()[: len(self.wanted)]), self.lanes)
        first_round, piece = np.cumsum(self._count) - self._count, np.arange(self.wanted.max())
        position = (first_round[block, None] + piece) * self.lanes + lane[:, None]
        return np.where(piece < self._count[block, None], position, -1)

    @cached_property
    def _sequences(self) -> dict[str, Ints]:
        trials = self.trials
        sequence, piece = np.nonzero(self.position[trials.unit] >= 0)
        found = {
            "unit": self._order.ravel()[: len(self.wanted)],
            "count": self._count,
            "piece": self.position[trials.unit[sequence], piece],
            "length": trials.length[sequence],
            "packed": pack(trials.words, trials.start[sequence], trials.length[sequence], self.lanes),
        }
        return {name: values.astype(np.int32) for name, values in found.items()}

    def _arrays(self, pieces: Pieces) -> dict[str, Ints]:
        height = pieces.height - pieces.height.max(axis=1, keepdims=True)  # for the sake of single precision
        parts = [height[..., None], pieces.anchor, pieces.slope, pieces.curvature.reshape(*height.shape, -1)]
        in_lanes = np.concatenate(parts, axis=2)[self._slots].swapaxes(1, 2)
        return {**self._sequences, "pieces": as_bits(in_lanes.ravel())}

    def likelihood(self, own: Floats) -> tuple[Floats, Floats]:
        """The log likelihood and its slope at (points, units, parameters), if each unit wants one piece."""
        units, size = own.shape[1:]
        seen = self.report(Pieces.flat(units, size), np.zeros((units, size)), np.ones(size), own)
        return seen.value[:, :, 0], seen.slope[:, :, 0]

    def stan_data(self, pieces: Pieces) -> dict[str, Any]:
        arrays, path = self._arrays(pieces), list(os.fsencode(self.library))
        sizes = {"blocks": "count", "piece_words": "pieces", "sequences": "length", "words": "packed"}
        return (
            arrays
            | {size: len(arrays[name]) for size, name in sizes.items()}
            | {"letters": len(path), "library": path}
        )

    def report(self, pieces: Pieces, centre: Floats, spread: Floats, points: Floats) -> Report:
        """With normal priors about (units, parameters) centres.

        `points` is z as (points, units or 1, parameters).
        """
        function = ctypes.CDLL(str(self.library)).log_density
        function.restype = ctypes.c_double
        units, size = centre.shape
        rows, z = np.empty((len(points), self._slots[0].size, 2 * size + 2)), np.empty((size, units))
        arrays = {**self._arrays(pieces), "centre": centre.T.copy(), "spread": spread.astype(float), "z": z}
        call = _Call(
            units, len(arrays["length"]), 0, **{name: each.ctypes.data for name, each in arrays.items()}
        )
        for point, row in zip(points, rows, strict=True):
            z[:], call.report = point.T, row.ctypes.data
            function(ctypes.byref(call))
        # Far out, a rule's arithmetic can overflow. Such a point counts as very unlikely, and flat.
        rows[~np.isfinite(rows).all(axis=2), size:] = [*np.zeros(size), UNLIKELY, UNLIKELY]
        found = rows[:, np.where(self.position < 0, self.position[:, :1], self.position)]
        term = np.where(self.position < 0, -np.inf, found[..., -1])
        return Report(found[..., :size], found[..., size:-2], found[..., -2], term)
