"""A quick approximate fit, with one piece for each unit.

It only sets the sampler's coordinates and starts.
"""

from dataclasses import dataclass, replace

import numpy as np

from mfwm.arrays import Floats
from mfwm.models.learning.density import Density, Pieces, Report
from mfwm.models.learning.pieces import REACH, Mixture, Population, times
from mfwm.models.learning.search import climbs, log_posterior

ROUNDS = 20
NARROW = 0.05  # the first piece's width, in the population's SDs


@dataclass(frozen=True)
class Priors:
    mean: Floats  # (effects, parameters), as is the SD, of the group's coefficients
    sd: Floats
    between: Floats  # (parameters,) of the SDs between units


@dataclass(frozen=True)
class Guess:
    """The group and its uncertainty, roughly, and what each unit's own trials add to that."""

    population: Population
    group_variance: Floats  # (effects, parameters)
    log_sd_variance: Floats  # (parameters,)
    normal: Floats  # (units, parameters) each unit's mean distance from the group, in SDs
    reliability: Floats  # likewise, the share of the variance that its own trials explain

    @property
    def noise(self) -> Floats:
        """(parameters,) how well a typical unit's own trials tell each, as an SD."""
        return self.population.sd * np.sqrt(1 / self.reliability.mean(axis=0) - 1)


def _next_guess(seen: Report, now: Population, design: Floats, priors: Priors) -> Guess:
    """A damped step of Fisher scoring for the population."""
    normal = (seen.own[:, :, 0] - design @ now.group) / now.sd
    mean, variance = normal.mean(axis=0), normal.var(axis=0) / REACH**2
    reliability, damping = (1 - variance).clip(0.02, 0.9999), 0.6

    information = np.einsum("ue,uk,uf->kef", design, reliability / now.sd**2, design, optimize=True)
    covariance = np.linalg.inv(information + np.eye(design.shape[1]) / priors.sd.T[:, None] ** 2)
    slope = design.T @ mean / now.sd - (now.group - priors.mean) / priors.sd**2
    group = now.group + damping * times(covariance, slope.T).T.clip(-now.sd, now.sd)

    # The 2 and the 4 keep an SD as far from zero as its posterior is, even if the likelihood peaks there.
    narrowing = (now.sd / priors.between) ** 2
    log_sd_variance = 1 / (2 * (reliability**2).sum(axis=0) + 2 * narrowing + 4)
    wider = log_sd_variance * ((mean**2 + variance - 1).sum(axis=0) - narrowing + 2)
    population = Population(group, now.sd * np.exp(damping * wider.clip(-0.5, 0.5)))
    return Guess(population, covariance.diagonal(axis1=1, axis2=2).T, log_sd_variance, mean, reliability)


def _at_the_peak(
    density: Density, design: Floats, population: Population, rng: np.random.Generator
) -> Mixture:
    """Each unit's piece, bent as the likelihood is close to its posterior's peak.

    With thousands of trials, a piece that starts wide overshoots, and stays where a rate is near 0 or 1.
    """
    centre, units = design @ population.group, np.arange(len(design))
    ends = climbs(density, centre, population.sd, count=4, steps=40, rng=rng)[-1]
    height = log_posterior(density.likelihood(ends)[0], ends, centre, population.sd)
    peak = ends[height.argmax(axis=0), units][:, None]
    flat = Mixture(density, design, Pieces.flat(*centre.shape))
    curvature = flat.pieces.curvature + np.diag((NARROW * population.sd) ** -2)
    narrow = replace(
        flat, pieces=Pieces(flat.pieces.height, peak, -flat.prior_slope(population, peak), curvature)
    )
    return narrow.tuned([population], 1, rng)


def first_guess(
    density: Density, design: Floats, priors: Priors, spread: Floats, seed: int
) -> tuple[Mixture, Guess]:
    """`density` wants one piece for each unit, and `spread` is where the search for the SDs starts."""
    rng, population = np.random.default_rng(seed), Population(priors.mean, spread)
    single = _at_the_peak(density, design, population, rng)
    for _ in range(ROUNDS):
        seen = single.look(population, rng)
        single = single.bent(seen, population, np.full((len(design), 1), 0.5))
        guess = _next_guess(seen, population, design, priors)
        population = guess.population
    return single, guess
