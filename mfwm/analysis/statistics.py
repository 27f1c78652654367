"""The plain statistics that several analyses share. None needs Stan."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from mfwm.arrays import Floats
from mfwm.models.regression import Regression
from mfwm.trials.dataset import DataSet

Z_95 = 1.959964
FEWEST = 4  # people; a correlation of fewer has no interval


def correlation(first: pd.Series, second: pd.Series) -> dict[str, float]:
    """Pearson's r as mean, with Fisher's 95% interval, over the participants who have both values."""
    both = pd.concat([first, second], axis=1).dropna()
    if len(both) < FEWEST or (both.nunique() == 1).any():
        return {"mean": np.nan, "lower": np.nan, "upper": np.nan, "participants": len(both)}
    r = float(np.corrcoef(both.to_numpy(float).T)[0, 1])
    z, margin = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)), Z_95 / np.sqrt(len(both) - 3)
    return {"mean": r, "lower": np.tanh(z - margin), "upper": np.tanh(z + margin), "participants": len(both)}


def means(table: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """`by`, participants, mean, se and the 95% t interval, from one row a person in each group."""
    grouped = table.dropna(subset=value).groupby(by, sort=False)[value]
    found = grouped.agg(participants="size", mean="mean", se="sem").reset_index()
    margin = found["se"] * stdtrit(np.maximum(found["participants"] - 1, 1), 0.975)
    return found.assign(lower=found["mean"] - margin, upper=found["mean"] + margin)


def mean_shares(table: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """The `means` of proportions, whose intervals stop at 0 and 1."""
    found = means(table, by, value)
    return found.assign(lower=found["lower"].clip(lower=0), upper=found["upper"].clip(upper=1))


def wilson(successes: pd.Series, trials: pd.Series) -> dict[str, pd.Series]:
    """lower and upper of a proportion's 95% interval (Wilson 1927, JASA 22: 209)."""
    centre = (successes + Z_95**2 / 2) / (trials + Z_95**2)
    margin = Z_95 * np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    return {"lower": centre - margin, "upper": centre + margin}


def logistic_fit(x: Floats, trials: Floats, successes: Floats, prior_sd: float) -> tuple[Floats, Floats]:
    """Posterior modes and their standard errors under Normal(0, prior_sd) priors, by Newton's method.

    `x` is (cells, terms). The counts are (regressions, cells), and the results (regressions, terms).
    """

    def cost(weights: Floats) -> Floats:
        logit = weights @ x.T
        misfit = (trials * np.logaddexp(0, logit) - successes * logit).sum(axis=1)
        return misfit + (weights**2).sum(axis=1) / (2 * prior_sd**2)

    mode = np.zeros((len(trials), x.shape[1]))
    while True:
        chance = expit(mode @ x.T)
        slope = (successes - trials * chance) @ x - mode / prior_sd**2
        curvature = (x.T * (trials * chance * (1 - chance))[:, None]) @ x + np.eye(x.shape[1]) / prior_sd**2
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        while (is_long := np.abs(step).max(axis=1) > 0.1).any():
            if not (overshoots := is_long & (cost(mode + step) > cost(mode))).any():
                break
            step[overshoots] /= 2
        mode = mode + step
        if np.abs(step).max() < 1e-4:  # the next step would be about this one's square
            return mode, np.sqrt(np.linalg.inv(curvature).diagonal(axis1=1, axis2=2))


def pooled(data: DataSet, model: Regression) -> pd.DataFrame:
    """condition, term, estimate, se of an ordinary logistic regression on all pairs."""
    cells, terms = model.but(covariates={}).cells(data), model.terms(data)
    x, counts, stays = cells.predictors[0], cells.matrix.T @ cells.counts, cells.matrix.T @ cells.totals
    if len(cells.predictors) > 1:  # each unit's cells are its own
        x = cells.predictors.reshape(-1, cells.terms)
        counts, stays = (
            (cells.matrix.T[..., None] * each).reshape(-1, len(x)) for each in (cells.counts, cells.totals)
        )
    mode, error = logistic_fit(x, counts, stays, model.prior_sd)
    known = cells.estimable(np.eye(len(terms))).ravel()
    table = pd.DataFrame(product(cells.design.conditions, terms), columns=["condition", "term"])
    return table.assign(
        estimate=np.where(known, mode.ravel(), np.nan), se=np.where(known, error.ravel(), np.nan)
    )
