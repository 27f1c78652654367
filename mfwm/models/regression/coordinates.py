"""regression.stan's input: the cells, and the coordinates, metric and starts that make it quick."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from mfwm.arrays import Floats, Ints
from mfwm.models.model import CHAINS, StanInput
from mfwm.models.regression.cells import Cells
from mfwm.models.regression.guess import Guess, guess

LKJ_SHAPE = 2.0
DISPERSION = 2.0  # chains start this many times further apart than the posterior is wide, for R-hat's sake


@lru_cache(maxsize=16)
def sampled_terms(cells: Cells, correlated: bool, prior_sd: float) -> list[int]:
    """The terms that Stan gets, in its order. They predict the cells that have data as well as all terms do.

    Stan builds each term's correlations on those of the terms before it, so a term on which people hardly
    differ would make all later ones mix slowly. Those terms go last. The LKJ prior is the same in any order.
    """
    distinct = cells.distinct_terms
    if not correlated:
        return distinct
    rough = guess(cells.with_terms(distinct), len(distinct), True, prior_sd, steps=10)
    pivots = lapack.dpstrf(rough.between / np.outer(rough.noise, rough.noise))[1]
    return [distinct[pivot - 1] for pivot in pivots]


def rounds(cells: Cells) -> tuple[Ints, Ints]:
    """The units in Stan's order, and how many are in each round."""
    turn = pd.Series(cells.person).groupby(cells.person).cumcount().to_numpy()
    order = np.lexsort((cells.person, -np.bincount(cells.person)[cells.person], turn))
    return order, np.bincount(turn)


def _group_coordinates(cells: Cells, found: Guess) -> dict[str, Floats]:
    """Makes the group's coefficients independent, and lets their scale follow the SDs."""
    design, (effects, terms) = cells.matrix, found.group.shape
    # Orthonormal columns, turned so that contrasts between people and those within people come apart.
    size, axes = np.linalg.eigh(design.T @ design)
    rotation = axes / np.sqrt(np.maximum(size, 1e-6))
    sums = pd.DataFrame(design @ rotation).groupby(cells.person).sum().to_numpy()
    between_people, turn = np.linalg.eigh(sums.T @ sums)
    rotation = rotation @ turn
    back = np.kron(np.linalg.inv(rotation), np.eye(terms))
    covariance = back @ found.group_covariance @ back.T
    by_sigma = np.outer(np.maximum(between_people, 0), np.ones(terms))
    by_tau = np.outer(((design @ rotation) ** 2).sum(axis=0), np.ones(terms))
    variance = covariance.diagonal().reshape(effects, terms)
    explained = by_sigma * found.between.diagonal() + by_tau * found.within.diagonal()
    steady = np.maximum(variance - explained, np.minimum(variance, found.noise**2 / 2))
    total = steady + explained
    by_column = np.arange(effects * terms).reshape(effects, terms).T.ravel()  # as Stan fills a matrix
    return {
        "group_guess": found.group,
        "rotation": rotation,
        "root": np.linalg.cholesky(covariance[np.ix_(by_column, by_column)]),
        "steady": steady / total,
        "by_sigma": by_sigma / total,
        "by_tau": by_tau / total,
    }


def _raw_sd(variance: Floats, error: Floats, noise: Floats, cases: int) -> tuple[Floats, Floats]:
    """An SD's place in Stan's coordinates, and its posterior variance there.

    The likelihood depends on log(variance + error), which `cases` pin down with the information cases / 2.
    The square root stands for the fourth-power wall that is left when the SD is near zero.
    """
    slope = 2 * np.sqrt(variance * (variance + noise**2)) / (variance + error)
    information = slope**2 * cases / 2 + np.sqrt(cases) * noise**2 / error + 0.5
    return np.arcsinh(np.sqrt(variance) / noise), 1 / information


def _correlation_variances(factor: Floats, error: Floats, people: int) -> Floats:
    """Of Stan's unconstrained partial correlations, row after row, from the prior and the people together.

    An entry of the covariance's Cholesky `factor` is a regression slope, on what is new in an earlier term.
    """
    row, column = np.tril_indices(len(factor), -1)
    prior = 2 * LKJ_SHAPE + len(factor) - 3 - column
    new = factor.diagonal() ** 2
    left = np.cumsum(factor[:, ::-1] ** 2, axis=1)[:, ::-1]  # of a term's variance, before each column
    before, after = left[row, column], left[row, column + 1]
    reliability = new[column] / (new[column] + error[column])
    return 1 / (prior + people * reliability * after**2 / before / (after + error[row]))


def stan_input(
    cells: Cells, varying: int, correlated: bool, prior_sd: float, seed: int, trust: float = 1.0
) -> StanInput:
    """`trust` weighs the approximate likelihood in the coordinates. At 0 they are the non-centred form."""
    found, (order, sizes) = guess(cells, varying, correlated, prior_sd), rounds(cells)
    units, people, paired = len(order), cells.people, cells.paired
    shared = len(cells.predictors) == 1
    data = {
        "cells": cells.counts.shape[1],
        "terms": cells.terms,
        "varying": varying,
        "correlated": int(correlated),
        "normal": int(cells.normal),
        "effects": len(found.group),
        "most_units": len(sizes),
        "rounds": sizes,
        "design": cells.matrix[order],
        "shared": int(shared),
        "predictors": cells.predictors[0]
        if shared
        else cells.predictors[order].swapaxes(0, 1).reshape(-1, cells.terms),
        "counts": cells.counts[order],
        "totals": cells.totals[order],
        "sum_of_squares": cells.sum_of_squares or 0.0,
        "prior_sd": prior_sd,
        "lkj_shape": LKJ_SHAPE,
        "score": trust * found.score[order, :varying],
        "information": trust * found.information[order, :varying].reshape(units, -1),
        "noise": found.noise[:varying],
        **_group_coordinates(cells, found),
    }

    noise, between = found.noise[:varying], found.between.diagonal()[:varying]
    within = found.within.diagonal()[:varying]
    error = (noise**2 + within) * people / units  # of a person's average over their units
    spare = max(people - len(found.group), 1)
    raw_sigma, sigma_variance = _raw_sd(between, error, noise, spare)
    raw_tau, tau_variance = raw_sigma[:0], sigma_variance[:0]
    if paired:
        raw_tau, tau_variance = _raw_sd(within, noise**2, noise, units - people)
    correlation: Floats = np.eye(1)
    if correlated:
        correlation = found.between[:varying, :varying] / np.sqrt(np.outer(between, between))
    factor = np.linalg.cholesky(correlation) * np.sqrt(between[: len(correlation), None])
    log_residual_variance = np.full(int(cells.normal), 0.5 / cells.counts.sum())
    within_shape = (units if paired else 0, varying)
    rng = np.random.default_rng(seed)

    def start() -> dict[str, Floats]:
        shrink = min(0.5, rng.uniform(0, DISPERSION) / np.sqrt(people))
        return {
            "z_group": rng.normal(0, DISPERSION, found.group.size),
            "raw_sigma": rng.normal(raw_sigma, DISPERSION * np.sqrt(sigma_variance)),
            "raw_tau": rng.normal(raw_tau, DISPERSION * np.sqrt(tau_variance)),
            "correlation_factor": np.linalg.cholesky(
                (1 - shrink) * correlation + shrink * np.eye(len(correlation))
            ),
            "residual_sd": found.residual_sd * np.exp(rng.normal(0, np.sqrt(log_residual_variance))),
            "z": rng.normal(size=(people, varying)),
            "z_within": rng.normal(size=within_shape),
        }

    inv_metric = np.concatenate(
        [
            np.ones(found.group.size),
            sigma_variance,
            tau_variance,
            _correlation_variances(factor, error, spare),
            log_residual_variance,
            np.ones((people + within_shape[0]) * varying),
        ]
    )
    variables = ["group", "sigma", "correlation_factor", "own"]
    if paired:
        variables.append("tau")
    if cells.normal:
        variables.append("residual_sd")
    step_size = 1.5 * len(inv_metric) ** -0.25  # near what a standard normal of this size needs
    return StanInput(data, [start() for _ in range(CHAINS)], tuple(variables), inv_metric, step_size)
