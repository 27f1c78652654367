"""A quick estimate of a hierarchical regression, by Laplace's approximation and EM. It only guides Stan.

Arrays are (unit or person, term) or (unit or person, term, term).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mfwm.models.regression_cells import Cells
from mfwm.trials.table import Floats

STEPS = 30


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
        log_odds, sd = own @ x.T, np.sqrt(((x @ doubt) * x).sum(axis=2))
        p = expit([log_odds - np.sqrt(3) * sd, log_odds, log_odds + np.sqrt(3) * sd])
        shares = np.array([1, 4, 1]) / 6  # Gauss-Hermite
        weight = cells.counts * (np.tensordot(shares, p * (1 - p), 1) + 1e-4)
        slope = cells.totals - cells.counts * np.tensordot(shares, p, 1) + weight * log_odds
    return slope @ x, (x.T * weight[:, None, :]) @ x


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


def _moments(values: Floats, doubt: Floats, noise: Floats) -> Floats:
    """EM's next covariance, with one more case of the noise's size so that it can't collapse."""
    return (values.T @ values + doubt.sum(axis=0) + np.diag(noise**2)) / (len(values) + 1)


def guess(cells: Cells, varying: int, correlated: bool, prior_sd: float) -> Guess:
    terms, person = cells.predictors.shape[1], cells.person
    one, varies = np.eye(terms), np.arange(terms) < varying
    free = np.outer(varies, varies) if correlated else np.diag(varies)
    residual_sd = _residual_sd(cells)
    between = np.diag(varies) * (residual_sd / 2) ** 2
    within = between / 4 * cells.paired
    own, doubt = np.zeros((len(person), terms)), np.zeros((len(person), terms, terms))
    for step in range(STEPS):
        score, information = _quadratic(cells, own, doubt, residual_sd)
        noise = np.median(information.diagonal(axis1=1, axis2=2) + prior_sd**-2, axis=0) ** -0.5
        # What a unit says of its person, once its own deviation is summed out.
        passed = np.linalg.inv(one + information @ within) if cells.paired else one
        passed_score, passed_information = _times(passed, score), passed @ information
        person_doubt = between @ np.linalg.inv(one + _by_person(cells, passed_information) @ between)
        group, covariance = _group(cells, passed_score, passed_information, person_doubt, prior_sd)

        mean = cells.matrix @ group
        effects = _times(person_doubt, _by_person(cells, passed_score - _times(passed_information, mean)))
        expected, pull = mean + effects[person], within @ passed_information
        deviations = passed_score @ within - _times(pull, expected)
        left = within - pull @ within  # the doubt in a deviation if the person's effects were known
        doubt = left + (one - pull) @ person_doubt[person] @ (one - pull).mT
        change = expected + deviations - own
        own += change if cells.normal else change.clip(-1, 1)  # Newton's steps can overshoot
        if step < STEPS - 1:
            between = _moments(effects, person_doubt, noise) * free
            if cells.paired:
                deviation_doubt = left + pull @ person_doubt[person] @ pull.mT
                within = _moments(deviations, deviation_doubt, noise) * np.diag(varies)
    return Guess(group, covariance, between, within, residual_sd, score, information, noise)
