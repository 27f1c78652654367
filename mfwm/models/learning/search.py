"""Looks for places where a unit's posterior has mass and no piece is, and puts further pieces there.

A few people cause most of a slow fit. Their choices have a second explanation, such as a tiny rate with a
huge beta, which a chain seldom reaches and then seldom leaves. As in pieces.py, the numbers here were tuned
on real studies, and bear on speed alone. Points are (points, units, parameters).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from mfwm.arrays import Floats
from mfwm.models.learning.density import Density, Pieces
from mfwm.models.learning.pieces import Mixture, Population

MOST_PIECES = 6  # each costs a pass over a unit's trials, and call.hpp allows 8
CLIMBS, STEPS = 16, 20
FURTHEST_START = 2.5  # of a climb, in the wide population's SDs
WIDER = 1.15  # the search's population, against the spread of all the given ones
WIDE_RATES = 2.0  # an SD on the logit scale; a narrower population hides the modes where a rate is extreme
# A point's need is log(likelihood / the pieces' sum), up to a limit, times how usual a point it is.
LARGEST_GAP = 30
# The least usualness of a point that a chain has been at. A mode that is unlikely under the wide population
# can still hold a chain, because the population narrows once an outlying person has moved there.
ONCE_VISITED = 0.35
WORTHWHILE, DEARER = 3, 1.5  # the need that earns a second piece, and how many times more each next one takes


def _wide(populations: Sequence[Population], rates: int) -> Population:
    """One population that takes in all of them."""
    groups, sds = np.array([each.group for each in populations]), np.array([each.sd for each in populations])
    sd = WIDER * np.sqrt((sds**2).mean(axis=0) + groups[:, 0].var(axis=0))
    sd[:rates] = sd[:rates].clip(min=WIDE_RATES)
    return Population(groups.mean(axis=0), sd)


def log_posterior(likelihood: Floats, points: Floats, centre: Floats, sd: Floats) -> Floats:
    """But for a constant. It is (points, units), as the log `likelihood` is."""
    return likelihood - (((points - centre) / sd) ** 2).sum(axis=2) / 2


def climbs(
    density: Density, centre: Floats, sd: Floats, count: int, steps: int, rng: np.random.Generator
) -> Floats:
    """(steps, count, units, parameters): ways up each unit's posterior, from scattered starts.

    It is Rprop (Riedmiller & Braun 1993), which goes by the slope's sign and so isn't thrown by a cliff.
    """
    own = centre + sd * rng.uniform(-FURTHEST_START, FURTHEST_START, (count, *centre.shape))
    step, before, passed = 0.3 * sd, np.zeros_like(own), []
    for _ in range(steps):
        uphill = np.sign(density.likelihood(own)[1] + (centre - own) / sd**2)
        overshot, goes_on = uphill * before < 0, uphill * before > 0
        step = step * np.select([overshot, goes_on], [0.5, 1.2], 1)
        own, before = own + step * uphill, np.where(overshot, 0, uphill)
        passed.append(own)
    return np.array(passed)


def _piece_at(own: Floats, single: Mixture, wide: Population, rng: np.random.Generator) -> Pieces:
    """A narrow piece at each unit's (units, parameters) point, as high as the likelihood is around it."""
    anchor, curvature = own[:, None], single.pieces.curvature + np.diag(4 / wide.sd**2)
    shape = Pieces(np.zeros((len(own), 1)), anchor, -single.prior_slope(wide, anchor), curvature)
    seen = replace(single, pieces=shape).look(wide, rng)
    return replace(shape, height=(seen.value - shape.log_sizes(seen.own)).mean(axis=0))


def covering(
    single: Mixture,
    populations: Sequence[Population],
    rates: int,
    visited: Floats | None,
    rng: np.random.Generator,
) -> Mixture:
    """From a `single` piece for each unit to as many as it needs under the likely `populations`.

    The first so many parameters are `rates`, and `visited` are points that an earlier run found.
    """

    def some(count: int) -> list[Population]:
        return [populations[number] for number in rng.integers(len(populations), size=count)]

    wide = _wide(populations, rates)
    single = single.tuned([*some(4), wide, wide, wide], 0.5, rng)
    centre = single.design @ wide.group
    ways = climbs(single.density, centre, wide.sd, CLIMBS, STEPS, rng)
    climbed = np.concatenate(ways[STEPS // 3 :: 2])  # the first steps are far below any peak
    points = climbed if visited is None else np.concatenate([climbed, visited])
    likelihood = single.density.likelihood(points)[0]
    posterior = log_posterior(likelihood, points, centre, wide.sd)
    usual = posterior.max(axis=0) - len(wide.sd) / 2 - 1  # a little below a normal posterior's typical draw
    usualness = np.exp(np.minimum(posterior - usual, 0))
    usualness[len(climbed) :] = usualness[len(climbed) :].clip(min=ONCE_VISITED)

    mixture, lanes, units = single, single.density.lanes, np.arange(len(single.design))
    for so_far in range(1, MOST_PIECES):
        covered = logsumexp(mixture.pieces.log_sizes(points[:, :, None]), axis=2)
        needs = usualness * np.minimum(likelihood - covered, LARGEST_GAP)
        need = np.where(mixture.density.wanted == so_far, needs.max(axis=0), -np.inf)
        blocks = int(np.ceil((need > WORTHWHILE * DEARER ** (so_far - 1)).sum() / lanes))
        if not blocks:
            break
        gains_one = np.isin(units, np.argsort(-need)[: blocks * lanes])  # a block's spare lanes cost nothing
        density = replace(mixture.density, wanted=mixture.density.wanted + gains_one)
        new = _piece_at(points[needs.argmax(axis=0), units], single, wide, rng)
        mixture = Mixture(density, single.design, Pieces.joined([mixture.pieces, new]))
        mixture = mixture.tuned([wide, *some(1), wide, wide], 0.45, rng)
    return mixture.tuned(some(6), 0.3, rng).tuned(some(12), 0.15, rng)
