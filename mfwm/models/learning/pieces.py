"""Finds the pieces that stan/pieces.hpp needs, and the population roughly. None of this moves the posterior.

It is variational inference with a mixture of normals for each unit (Lin, Khan & Schmidt 2019, PMLR 97: 3992).
Each round looks at the likelihood's slopes around every piece, and bends the piece towards what they show.
Arrays are (units, pieces, parameters), or a part of that, unless a comment says otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, softmax

from mfwm.arrays import Floats, Ints
from mfwm.models.learning.density import Density, Pieces, Report

# The counts of rounds, the rates and the widths in this file were tuned on real studies. They bear on speed
# alone, because any pieces give the same posterior.
FIRST_PIECES = 3  # each costs a pass over a unit's trials; every later run may add one, and call.hpp allows 8
MANY_UNITS = 150  # with more, one fewer is quicker, since each unit's errors count for less
WORTHWHILE = 0.3  # a further piece's mass, times its Kullback-Leibler distance from the nearest that is kept
LOW_RATE, HIGH_RATE, PIN_SD = -2.5, 2.5, 1.0  # on the logit scale; second modes lie where a rate is extreme
WIDEST_RATES = 2.0  # the search gives rates at least this SD, since a narrow population hides such modes
REACH = 1.15  # a piece is fitted over somewhat more than its own width, so that its tails are good too
ASTRAY = 2e-4  # a unit's furthest draws are where no piece is, if so few standard normals lie further out
MEMORY = 0.9  # of a piece's usual mass, from round to round


@dataclass(frozen=True)
class Priors:
    mean: Floats  # (effects, parameters), as is the SD, of the group's coefficients
    sd: Floats
    between: Floats  # (parameters,) of the SDs between units


@dataclass(frozen=True)
class Population:
    group: Floats  # (effects, parameters)
    sd: Floats  # (parameters,)


@dataclass(frozen=True)
class Guess:
    """From one piece for each unit."""

    population: Population
    group_variance: Floats  # (effects, parameters)
    log_sd_variance: Floats  # (parameters,)
    normal: Floats  # (units, parameters) each unit's mean distance from the group, in SDs
    reliability: Floats  # likewise, the share of the variance that its own trials explain

    def scattered(self, rng: np.random.Generator, times: float) -> Population:
        """A population from a posterior that is so many `times` as wide as this guess's."""
        group = rng.normal(self.population.group, times * np.sqrt(self.group_variance))
        wider = rng.normal(0, times * np.sqrt(self.log_sd_variance)).clip(-1, 1)
        return Population(group, self.population.sd * np.exp(wider))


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
        return self.density.report(self.pieces, centre, population.sd, np.vstack([axes, -axes]))

    def prior_slope(self, population: Population, points: Floats) -> Floats:
        return ((self.design @ population.group)[:, None] - points) / population.sd**2

    def bent(self, seen: Report, population: Population, rate: Floats) -> "Mixture":
        """With each piece moved a share `rate` of the way to the quadratic that fits what was `seen`."""
        old, sd, size = self.pieces, population.sd, len(population.sd)
        anchor, across = seen.own.mean(axis=0), np.moveaxis(seen.own[:size] - seen.own[size:], 0, -2)
        bend = -np.linalg.solve(across, np.moveaxis(seen.slope[:size] - seen.slope[size:], 0, -2))
        covariance, moved = across.mT @ across / (4 * size), anchor - old.anchor
        slope = old.slope - _times(old.curvature, moved)
        average = (
            old.height
            + ((old.slope + slope) * moved).sum(axis=-1) / 2
            - _trace(old.curvature, covariance) / 2
        )

        average += rate * (seen.value.mean(axis=0) - average)
        slope += rate[..., None] * (seen.slope.mean(axis=0) - slope)
        curvature = old.curvature + rate[..., None, None] * ((bend + bend.mT) / 2 - old.curvature)
        sizes, axes = np.linalg.eigh(curvature * np.outer(sd, sd))
        sizes = sizes.clip(0, 1e6)  # so that it gives a normal posterior with any SDs, in single precision
        curvature = (axes * sizes[..., None, :]) @ axes.mT / np.outer(sd, sd)

        # Newton's steps can overshoot, so a piece's mean moves by at most one of the population's SDs.
        uphill = slope + self.prior_slope(population, anchor)
        step = _times(axes, _times(axes.mT, sd * uphill) / (1 + sizes))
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


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _trace(first: Floats, second: Floats) -> Floats:
    """Of the product of two symmetric matrices."""
    return (first * second).sum(axis=(-1, -2))


def _next_guess(seen: Report, now: Population, design: Floats, priors: Priors) -> Guess:
    """A damped step of Fisher scoring for the population."""
    normal = (seen.own[:, :, 0] - design @ now.group) / now.sd
    mean, variance = normal.mean(axis=0), normal.var(axis=0) / REACH**2
    reliability, damping = (1 - variance).clip(0.02, 1), 0.6

    information = np.einsum("ue,uk,uf->kef", design, reliability / now.sd**2, design, optimize=True)
    covariance = np.linalg.inv(information + np.eye(design.shape[1]) / priors.sd.T[:, None] ** 2)
    slope = design.T @ mean / now.sd - (now.group - priors.mean) / priors.sd**2
    group = now.group + damping * _times(covariance, slope.T).T.clip(-now.sd, now.sd)

    # The 2 and the 4 keep an SD as far from zero as its posterior is, even if the likelihood peaks there.
    narrowing = (now.sd / priors.between) ** 2
    log_sd_variance = 1 / (2 * (reliability**2).sum(axis=0) + 2 * narrowing + 4)
    wider = log_sd_variance * ((mean**2 + variance - 1).sum(axis=0) - narrowing + 2)
    population = Population(group, now.sd * np.exp(damping * wider.clip(-0.5, 0.5)))
    return Guess(population, covariance.diagonal(axis1=1, axis2=2).T, log_sd_variance, mean, reliability)


def _pinned(main: Mixture, wide: Population, rate: int, place: float, rng: np.random.Generator) -> Mixture:
    """One piece for each unit, which is held near a `place` in one `rate` while the rest settle there."""
    group, sd, old = wide.group.copy(), wide.sd.copy(), main.pieces
    group[:, rate], sd[rate] = np.linalg.lstsq(main.design, np.full(len(main.design), place))[0], PIN_SD
    pin, anchor, is_free = Population(group, sd), old.anchor.copy(), np.arange(len(sd)) != rate
    anchor[..., rate] = place
    loose = 0.3 * old.curvature * np.outer(is_free, is_free)
    start = replace(main, pieces=Pieces(old.height, anchor, -main.prior_slope(pin, anchor), loose))
    found = start.tuned([pin] * 5, 0.6, rng).pieces

    # The pin becomes part of the piece, so that it stays there under the wide population too.
    slope = found.slope + main.prior_slope(pin, found.anchor) - main.prior_slope(wide, found.anchor)
    curvature = found.curvature + np.diag(sd**-2 - wide.sd**-2)
    return replace(main, pieces=replace(found, slope=slope, curvature=curvature))


def _levelled(alone: Mixture, population: Population, rng: np.random.Generator) -> tuple[Pieces, Floats]:
    """Each unit's lone piece at the likelihood's height, and a lower bound on the log of its mass."""
    seen, curvature = alone.look(population, rng), alone.pieces.curvature
    away = seen.own - alone.pieces.anchor
    shape = ((alone.pieces.slope - _times(curvature, away) / 2) * away).sum(axis=-1)
    return replace(alone.pieces, height=(seen.value - shape).mean(axis=0)), seen.term.mean(axis=0)


def _worthwhile(main: Mixture, every: Pieces, evidence: Floats, wide: Population) -> tuple[Ints, Ints]:
    """Each unit's pieces in the order of their use, after its first, and how many are worth their cost."""
    precision = every.curvature + np.diag(wide.sd**-2)
    covariance, log_determinant = np.linalg.inv(precision), np.linalg.slogdet(precision)[1]
    mean = every.anchor + _times(covariance, every.slope + main.prior_slope(wide, every.anchor))
    mass, units = np.exp(evidence - evidence.max(axis=1, keepdims=True)), np.arange(len(evidence))[:, None]
    chosen, count, nearest = [np.zeros_like(units)], np.ones(len(units), int), np.inf
    most = FIRST_PIECES if len(units) <= MANY_UNITS else FIRST_PIECES - 1
    for _ in range(min(most, evidence.shape[1]) - 1):
        last, apart = precision[units, chosen[-1]], mean - mean[units, chosen[-1]]
        distance = _trace(last, covariance) + (apart * _times(last, apart)).sum(axis=-1) - len(wide.sd)
        nearest = np.minimum(nearest, (distance + log_determinant - log_determinant[units, chosen[-1]]) / 2)
        gain = mass * nearest
        gain[units, np.hstack(chosen)] = -1
        chosen.append(gain.argmax(axis=1, keepdims=True))
        count += gain.max(axis=1) > WORTHWHILE
    return np.hstack(chosen)[:, : count.max()], count


def _several(main: Mixture, guess: Guess, rates: int, rng: np.random.Generator) -> Mixture:
    """From one piece for each unit to as many as it needs."""
    sd = guess.population.sd * np.exp(2.5 * np.sqrt(guess.log_sd_variance))
    sd[:rates] = sd[:rates].clip(min=WIDEST_RATES)
    wide = Population(guess.population.group, sd)
    candidates = [main, main.tuned([wide] * 3, 0.5, rng)]
    candidates += [
        _pinned(main, wide, rate, place, rng) for rate in range(rates) for place in (LOW_RATE, HIGH_RATE)
    ]
    pieces, evidence = zip(*(_levelled(each, wide, rng) for each in candidates), strict=True)
    every = Pieces.joined(pieces)
    kept, count = _worthwhile(main, every, np.hstack(evidence), wide)
    mixture = Mixture(replace(main.density, wanted=count), main.design, every.taken(kept))
    return mixture.tuned([guess.population, wide] * 6, 0.4, rng)


def first_mixture(
    density: Density, design: Floats, priors: Priors, spread: Floats, rates: int, seed: int
) -> tuple[Mixture, Guess]:
    """`density` wants one piece for each unit, and `spread` is a first guess at the SDs."""
    rng, population = np.random.default_rng(seed), Population(priors.mean, spread)
    main = Mixture(density, design, Pieces.flat(len(design), len(spread)))
    for _ in range(20):
        seen = main.look(population, rng)
        main = main.bent(seen, population, np.full((len(design), 1), 0.5))
        guess = _next_guess(seen, population, design, priors)
        population = guess.population
    likely = [guess.scattered(rng, times=2) for _ in range(10)]
    return _several(main, guess, rates, rng).tuned(likely, 0.3, rng), guess


def _covering(mixture: Mixture, own: Floats, z: Floats, typical: Population) -> Mixture:
    """With one more piece for each unit whose (draws, units, parameters) went where none of its own is."""
    distance, old, size = (z**2).sum(axis=2), mixture.pieces, z.shape[2]
    furthest = np.argsort(-distance, axis=0)[: max(len(z) // 40, 1)]  # (some draws, units)
    units, has = np.arange(z.shape[1]), (mixture.density.position >= 0).sum(axis=1)
    is_astray = distance[furthest, units].mean(axis=0) > chdtri(size, ASTRAY)
    if not is_astray.any():
        return mixture
    anchor = own[furthest[0], units][:, None].astype(float)
    slope = -mixture.prior_slope(typical, anchor)
    new = Pieces(np.zeros((len(units), 1)), anchor, slope, old.curvature[:, :1] + np.diag(4 / typical.sd**2))
    alone = replace(mixture, pieces=new, density=replace(mixture.density, wanted=np.ones_like(has)))
    new = _levelled(alone, typical, np.random.default_rng(0))[0]
    wanted = np.where(is_astray, has + 1, mixture.density.wanted)
    places = np.arange(wanted.max())
    every = Pieces.joined([old, new]).taken(np.where(places < has[:, None], places, old.height.shape[1]))
    return Mixture(replace(mixture.density, wanted=wanted), mixture.design, every)


def retuned(mixture: Mixture, group: Floats, sd: Floats, own: Floats, z: Floats, seed: int) -> Mixture:
    """For earlier draws. Each array has one more axis than usual, the first, which is the draw."""
    rng, typical = np.random.default_rng(seed), Population(group.mean(axis=0), sd.mean(axis=0))
    sd = np.maximum(sd, 0.3 * typical.sd)  # with next to no spread, nothing can be learnt of a shape
    populations = [Population(group[draw], sd[draw]) for draw in rng.integers(len(sd), size=24)]
    mixture = _covering(mixture, own, z, typical)
    return mixture.tuned(populations[:8], 0.3, rng).tuned(populations[8:], 0.15, rng)
