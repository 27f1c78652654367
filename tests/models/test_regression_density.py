"""regression.stan and its C++ against the model written plainly, with dense matrices."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.stats import norm

from mfwm.engine.chains import compiled
from mfwm.models.covariates import Covariates
from mfwm.models.design import design
from mfwm.models.regression import Regression, coordinates
from mfwm.models.regression.cells import Cells
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table


def ragged_cells(terms, paired, normal, kinds, rng):
    """Seven people with one to three visits, and many empty cells."""
    visits = [2, 1, 3, 1, 2, 2, 2] if paired else [1] * 7
    rows = pd.DataFrame(
        [(f"p{person}", str(visit)) for person, count in enumerate(visits) for visit in range(count)],
        columns=["participant", "visit"],
    )
    data = DataSet(
        trial_table(rows.assign(choice="a", final_state="b", common=1, reward=1)),
        covariates=rows.assign(x=rng.normal(size=len(rows))).set_index(["participant", "visit"]),
    )
    unit, cell = rng.integers(len(rows), size=300), rng.integers(kinds, size=300)
    outcome = rng.normal(0.7, 0.3, 300) if normal else (rng.random(300) < 0.7).astype(float)
    x = np.column_stack([np.ones(kinds), rng.uniform(-1, 1, (kinds, terms - 1))])
    cells = Cells.of(design(data, Covariates(formula="x")), unit, cell, outcome, x)
    return replace(cells, sum_of_squares=float(outcome @ outcome) if normal else None)


def correlation_factor(raw, size):
    """Stan's transform, and its log Jacobian."""
    factor, jacobian, partial = np.eye(size), 0.0, iter(np.tanh(raw))
    for row in range(1, size):
        for column in range(row):
            value, left = next(partial), 1 - (factor[row, :column] ** 2).sum()
            factor[row, column] = value * np.sqrt(left)
            jacobian += np.log(1 - value**2) + np.log(left) / 2
        factor[row, row] = np.sqrt(1 - (factor[row, :row] ** 2).sum())
    return factor, jacobian


def plain_density(point, given):
    """The log density at an unconstrained point, up to a constant, and each unit's coefficients."""
    varying, rounds, prior = given["varying"], given["rounds"], norm(0, given["prior_sd"]).logpdf
    paired, size = len(rounds) > 1, varying if given["correlated"] else 1
    sizes = [given["group_guess"].size, varying, paired * varying, size * (size - 1) // 2, given["normal"]]
    z_group, raw_sigma, raw_tau, raw, log_sd, z, z_within = np.split(
        point, np.cumsum([*sizes, rounds[0] * varying])
    )
    z, z_within = z.reshape(varying, -1).T, z_within.reshape(varying, -1).T
    sigma = given["noise"] * np.sinh(raw_sigma)
    tau = given["noise"] * np.sinh(raw_tau) if paired else np.zeros(varying)
    root, total = correlation_factor(raw, size)
    total += sum((size - k - 3 + 2 * given["lkj_shape"]) * np.log(root[k, k]) for k in range(1, size))
    factor = sigma[:, None] * root if given["correlated"] else np.diag(sigma)
    pad = (0, given["terms"] - varying)
    variance = given["steady"] + given["by_sigma"] * np.pad(sigma, pad) ** 2
    variance = variance + given["by_tau"] * np.pad(tau, pad) ** 2
    errors = (given["root"] @ z_group).reshape(given["terms"], -1).T
    group = given["group_guess"] + given["rotation"] @ (np.sqrt(variance) * errors)
    total += np.log(variance).sum() / 2 + np.log(np.cosh(np.r_[raw_sigma, raw_tau])).sum()
    total += prior(np.r_[group.ravel(), sigma, tau, np.exp(log_sd)]).sum() + log_sd.sum()

    own, person = given["design"] @ group, np.concatenate([np.arange(count) for count in rounds])
    information = given["information"].reshape(len(own), varying, -1)
    for number in range(rounds[0]):
        units = np.flatnonzero(person == number)
        loadings, sampled = np.tile(factor, (len(units), 1)), z[number]
        if paired:
            loadings = np.hstack([np.diag(np.tile(tau, len(units))), loadings])
            sampled = np.r_[z_within[units].ravel(), sampled]
        slope = (given["score"][units] - np.einsum("ukl,ul->uk", information[units], own[units])).ravel()
        precision = loadings.T @ block_diag(*information[units, :, :varying]) @ loadings
        lower = np.linalg.cholesky(precision + np.eye(len(precision)))
        standard = np.linalg.solve(lower.T, np.linalg.solve(lower, loadings.T @ slope) + sampled)
        own[units, :varying] += (loadings @ standard).reshape(-1, varying)
        total -= standard @ standard / 2 + np.log(lower.diagonal()).sum()

    predictors, counts, totals = given["predictors"], given["counts"], given["totals"]
    x = (predictors.reshape(given["cells"], -1, given["terms"]) * own).sum(axis=2).T
    if given["normal"]:
        squares = given["sum_of_squares"] + (counts * x**2 - 2 * totals * x).sum()
        return total - counts.sum() * log_sd[0] - squares / 2 / np.exp(2 * log_sd[0]), own
    return total + (totals * x - counts * np.logaddexp(0, x)).sum(), own


def as_parameters(point, start):
    """An unconstrained point as Stan's named, constrained values."""
    size, values, at = len(start["correlation_factor"]), {}, 0
    for name, example in start.items():
        count = size * (size - 1) // 2 if name == "correlation_factor" else example.size
        part, at = point[at : at + count], at + count
        if name == "correlation_factor":
            values[name] = correlation_factor(part, size)[0]
        elif count:
            values[name] = np.exp(part) if name == "residual_sd" else part.reshape(example.shape, order="F")
    return values


@pytest.mark.parametrize(
    ("terms", "varying", "correlated", "paired", "normal", "kinds"),
    [
        (6, 6, True, True, False, 12),
        (5, 5, False, False, False, 12),
        (4, 4, True, False, False, 12),
        (3, 3, False, True, False, 12),
        (6, 1, False, True, False, 12),
        (2, 2, True, True, True, 12),
        (12, 12, True, True, False, 24),
        (8, 1, False, False, False, 24),
        (4, 4, True, True, False, 250),  # each unit lists its own cells
    ],
)
def test_the_density_its_gradient_and_the_coefficients(terms, varying, correlated, paired, normal, kinds):
    rng, stan = np.random.default_rng(terms), compiled(Regression.program)[0]
    cells = ragged_cells(terms, paired, normal, kinds, rng)
    given = coordinates.stan_input(cells, varying, correlated, prior_sd=5, seed=1)
    gaps = []
    for spread in (0.3, 1.5):
        point = rng.normal(0, spread, len(given.inv_metric))
        values = as_parameters(point, given.inits[0])
        empty = {name: [] for name, value in given.inits[0].items() if not value.size and value.ndim == 1}
        found = stan.log_prob({**values, **empty}, given.data, sig_figs=16).to_numpy()[0]
        density, own = plain_density(point, given.data)
        gaps.append(found[0] - density)
        for direction in rng.normal(0, 1e-5, (4, len(point))):
            ahead, behind = (plain_density(point + step, given.data)[0] for step in (direction, -direction))
            assert found[1:] @ direction == pytest.approx((ahead - behind) / 2, rel=1e-5, abs=1e-7)
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-6)
    still = stan.sample(
        given.data,
        chains=1,
        inits=values,
        fixed_param=True,
        adapt_engaged=False,
        iter_sampling=1,
        show_progress=False,
    )
    np.testing.assert_allclose(still.stan_variable("own")[0], own[:, :varying], rtol=1e-5, atol=1e-6)
