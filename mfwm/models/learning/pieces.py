"""Fits the pieces that stan/pieces.hpp needs. Any pieces give the same posterior.

It is variational inference with a mixture of normals for each unit (Lin, Khan & Schmidt 2019, PMLR 97: 3992).
Each round looks at the likelihood's slopes around every piece, and bends the piece towards what they show.
Arrays are (units, pieces, parameters), or a part of that, unless a comment says otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from mfwm.arrays import Floats
from mfwm.models.learning.density import UNLIKELY, Density, Pieces, Report

# The counts of rounds, the rates and the widths in this file were tuned on real studies. They bear on speed
# alone, because any pieces give the same posterior.
REACH = 1.15  # a piece is fitted over somewhat more than its own width, so that its tails are good too
# Noise in a flat direction's curvature would pass for knowledge, and summed over many units it would hold the
# group in place. So every piece is this much flatter than it seems, as a share of the population's precision.
LOOSENING = 0.2
MOST_NARROWING = 3  # what one look may add to a piece's precision, as a multiple of it
MEMORY = 0.9  # of a piece's usual mass, from round to round


@dataclass(frozen=True)
class Population:
    group: Floats  # (effects, parameters)
    sd: Floats  # (parameters,)


@dataclass(frozen=True)
class Mixture:
    density: Density
    design: Floats  # (units, effects)
    pieces: Pieces

    def look(self, population: Population, rng: np.random.Generator) -> Report:
        """At both ends of some perpendicular axes, which together have the variance REACH²."""
        size = len(population.sd)
        axes = REACH * np.sqrt(size) * np.linalg.qr(rng.normal(size=(size, size)))[0]
        centre = self.design @ population.group
        return self.density.report(self.pieces, centre, population.sd, np.vstack([axes, -axes])[:, None])

    def prior_slope(self, population: Population, points: Floats) -> Floats:
        return ((self.design @ population.group)[:, None] - points) / population.sd**2

    def bent(self, seen: Report, population: Population, rate: Floats) -> "Mixture":
        """With each piece moved a share `rate` of the way to the quadratic that fits what was `seen`."""
        old, sd, size = self.pieces, population.sd, len(population.sd)
        anchor, across = seen.own.mean(axis=0), np.moveaxis(seen.own[:size] - seen.own[size:], 0, -2)
        bend = -np.linalg.solve(across, np.moveaxis(seen.slope[:size] - seen.slope[size:], 0, -2))
        covariance = across.mT @ across / (4 * size)
        slope = old.slope - times(old.curvature, anchor - old.anchor)
        average = old.log_sizes(anchor[None])[0] - _trace(old.curvature, covariance) / 2

        # A look that hit a cliff, as of a huge beta, would leave a piece far too narrow for many rounds.
        narrowing = _trace(bend - old.curvature, covariance)
        rate = rate / (narrowing / MOST_NARROWING).clip(min=1) * (seen.value > UNLIKELY).all(axis=0)
        average += rate * (seen.value.mean(axis=0) - average)
        slope += rate[..., None] * (seen.slope.mean(axis=0) - slope)
        curvature = old.curvature + rate[..., None, None] * ((bend + bend.mT) / 2 - old.curvature)
        sizes, axes = np.linalg.eigh(curvature * np.outer(sd, sd))
        # At least 0, so that it gives a normal posterior with any SDs, and at most what single precision
        # holds.
        sizes = (sizes - LOOSENING * rate[..., None]).clip(0, 1e6)
        curvature = (axes * sizes[..., None, :]) @ axes.mT / np.outer(sd, sd)

        # Newton's steps can overshoot, so a piece's mean moves by at most one of the population's SDs.
        uphill = slope + self.prior_slope(population, anchor)
        step = times(axes, times(axes.mT, sd * uphill) / (1 + sizes))
        slope -= uphill * (1 - 1 / np.abs(step).max(axis=-1, keepdims=True).clip(min=1))
        return replace(
            self, pieces=Pieces(average + _trace(curvature, covariance) / 2, anchor, slope, curvature)
        )

    def tuned(self, populations: Sequence[Population], rate: float, rng: np.random.Generator) -> "Mixture":
        """After a round under each. A piece keeps its shape under a population that has little use for it."""
        mixture, usual = self, None
        for population in populations:
            seen = mixture.look(population, rng)
            mass = softmax(seen.term.mean(axis=0), axis=1)
            usual = mass if usual is None else MEMORY * usual + (1 - MEMORY) * mass
            mixture = mixture.bent(seen, population, rate * np.minimum(mass / (usual + 1e-300), 1))
        return mixture


def times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _trace(first: Floats, second: Floats) -> Floats:
    """Of the product of two symmetric matrices."""
    return (first * second).sum(axis=(-1, -2))
