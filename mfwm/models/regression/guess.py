"""A quick estimate of a hierarchical regression, by Laplace's approximation. It only guides Stan.

Arrays are (unit or person, term) or (unit or person, term, term).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mfwm.arrays import Bools, Floats
from mfwm.models.regression.cells import Cells

STEPS = 16


@dataclass
class Guess:
    group: Floats  # (effects, terms)
    group_covariance: Floats  # of its errors, (effects × terms, effects × terms)
    between: Floats  # the covariance of people's effects, (terms, terms); 0 for terms that don't vary
    within: Floats  # likewise of their units' deviations, which is diagonal
    residual_sd: float
    # A unit's log likelihood is near score·b - b·information·b / 2, about its coefficients b.
    score: Floats
    information: Floats
    noise: Floats  # (terms,) the typical error of an estimate from one unit's data alone


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _by_person(cells: Cells, values: Floats) -> Floats:
    """Sums over each person's units, which lie together."""
    return np.add.reduceat(values, np.flatnonzero(np.diff(cells.person, prepend=-1)))


def _residual_sd(cells: Cells) -> float:
    """About each cell's own mean."""
    if cells.sum_of_squares is None:
        return 1.0
    squares = cells.sum_of_squares - (cells.totals**2 / np.maximum(cells.counts, 1)).sum()
    return float(np.sqrt((max(squares, 0) + 0.01) / (cells.counts.sum() - (cells.counts > 0).sum() + 1)))


def _quadratic(cells: Cells, own: Floats, doubt: Floats, residual_sd: float) -> tuple[Floats, Floats]:
    """score and information of each unit, about coefficients `own` that have the covariance `doubt`."""
    x = cells.predictors
    if cells.normal:
        weight, slope = cells.counts / residual_sd**2, cells.totals / residual_sd**2
    else:
        # Averaging over the doubt keeps some information for people who always stay.
        log_odds, sd = _times(x, own), np.sqrt(((x @ doubt) * x).sum(axis=2))
        p = expit([log_odds - np.sqrt(3) * sd, log_odds, log_odds + np.sqrt(3) * sd])
        shares = np.array([1, 4, 1]) / 6  # Gauss-Hermite
        weight = cells.counts * (np.tensordot(shares, p * (1 - p), 1) + 1e-4)
        slope = cells.totals - cells.counts * np.tensordot(shares, p, 1) + weight * log_odds
    return _times(x.mT, slope), (x.mT * weight[:, None, :]) @ x


def _group(
    cells: Cells, score: Floats, information: Floats, doubt: Floats, prior_sd: float
) -> tuple[Floats, Floats]:
    """Generalised least squares: the group's coefficients and their covariance. `doubt` is each person's."""
    design, terms = cells.matrix, score.shape[1]
    size = design.shape[1] * terms
    by_unit = (design[:, None, :, None] * information[:, :, None, :]).reshape(len(design), terms, size)
    by_person = _by_person(cells, by_unit)
    explained = (doubt @ by_person).reshape(-1, size)
    precision = (design.T @ by_unit.reshape(len(design), -1)).reshape(size, size)
    precision += np.eye(size) / prior_sd**2 - by_person.reshape(-1, size).T @ explained
    slope = (design.T @ score).ravel() - _by_person(cells, score).ravel() @ explained
    covariance = np.linalg.inv(precision)
    return (covariance @ slope).reshape(-1, terms), (covariance + covariance.T) / 2


def _next_covariance(now: Floats, free: Bools, slope: Floats, weight: Floats, noise: Floats) -> Floats:
    """Half a step of Fisher scoring in a covariance's `free` entries.

    Each case has a residual whose inverse covariance is `weight`, and `slope` is weight × residual.
    """
    scale, flat = np.outer(noise, noise), weight.reshape(len(weight), -1)
    information = (flat.T @ flat).reshape(*now.shape, *now.shape).swapaxes(1, 2)[free][:, free]
    gradient = slope.T @ slope - weight.sum(axis=0)
    moved = now.copy()
    moved[free] += 0.5 * np.linalg.solve(information + np.diag(1e-3 / scale[free] ** 2), gradient[free])
    # A posterior keeps about this far from zero, even where the likelihood peaks there.
    size, axes = np.linalg.eigh(moved / scale)
    return (axes * size.clip(0.5 / np.sqrt(len(weight)), 1e4)) @ axes.T * scale * free


def guess(cells: Cells, varying: int, correlated: bool, prior_sd: float, steps: int = STEPS) -> Guess:
    terms, person = cells.terms, cells.person
    one, varies = np.eye(terms), np.arange(terms) < varying
    free = np.outer(varies, varies) if correlated else np.diag(varies)
    residual_sd = _residual_sd(cells)
    between: np.ndarray = np.diag(varies) * (residual_sd / 2) ** 2
    within: np.ndarray = between / 4 * cells.paired
    own, doubt = np.zeros((len(person), terms)), np.zeros((len(person), terms, terms))
    for step in range(steps):
        score, information = _quadratic(cells, own, doubt, residual_sd)
        noise = np.median(information.diagonal(axis1=1, axis2=2) + prior_sd**-2, axis=0) ** -0.5
        # What a unit says of its person, once its own deviation is summed out.
        passed: np.ndarray = np.linalg.inv(one + information @ within) if cells.paired else one
        passed_score, passed_information = _times(passed, score), passed @ information
        person_information = _by_person(cells, passed_information)
        person_passed: np.ndarray = np.linalg.inv(one + person_information @ between)
        person_doubt = between @ person_passed
        group, covariance = _group(cells, passed_score, passed_information, person_doubt, prior_sd)

        mean = cells.matrix @ group
        person_slope = _times(
            person_passed, _by_person(cells, passed_score - _times(passed_information, mean))
        )
        expected = mean + (person_slope @ between)[person]
        unit_slope = passed_score - _times(passed_information, expected)
        kept = one - within @ passed_information
        doubt = kept @ within + kept @ person_doubt[person] @ kept.mT
        change = expected + unit_slope @ within - own
        own += change if cells.normal else change.clip(-1, 1)  # Newton's steps can overshoot
        if not 2 <= step < steps - 2:  # the coefficients settle at first, and again at the end
            continue
        between = _next_covariance(between, free, person_slope, person_passed @ person_information, noise)
        if cells.paired:
            weight = passed_information - passed_information @ person_doubt[person] @ passed_information
            within = _next_covariance(within, np.diag(varies), unit_slope, weight, noise)
    return Guess(group, covariance, between, within, residual_sd, score, information, noise)
