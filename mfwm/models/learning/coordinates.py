"""Tunes the coordinates of stan/learning.stan from earlier draws. None of this moves the posterior."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import digamma, expit, polygamma

from mfwm.arrays import Floats, Ints
from mfwm.models.design import Design
from mfwm.models.learning.priors import Hierarchy
from mfwm.models.model import Draws

TRUST = 0.6  # a short pilot overstates how much is known, and coordinates that are too tight mix worse
EDGE = 0.03  # a rate nearer than this to 0 or 1 is as good as there
CAUTION = 0.01  # added to each feature's variance, so that one that hardly moved gets a small slope
MOST_DRAWS = 600


def _stages(hierarchy: Hierarchy) -> list[int]:
    """The last column of each: first the rates, then the rest given the rates."""
    rates, size = len(hierarchy.rates), len(hierarchy.parameters)
    return sorted({rates, size} - {0})


def _population(earlier: Draws, design: Floats) -> tuple[Floats, Floats]:
    """Where the group puts each unit's parameters, (units, K), and their variance about that, (K,)."""
    expected = design @ earlier["group"].mean(axis=(0, 1))
    variance = np.median(earlier["sigma"] ** 2 + earlier.get("tau", 0) ** 2, axis=(0, 1))
    if "logit_mean" not in earlier:
        return expected, variance
    size = np.exp(np.median(earlier["log_concentration"], axis=(0, 1)))
    mean = expit(np.median(earlier["logit_mean"], axis=(0, 1)))
    a, b = size * mean, size * (1 - mean)
    beta_expected = np.tile(digamma(a) - digamma(b), (len(design), 1))
    return np.hstack([beta_expected, expected]), np.r_[polygamma(1, a) + polygamma(1, b), variance]


def _regress(y: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
    """Each unit's intercept, slopes and residual variance, from (draw, unit) on (draw, unit, features)."""
    dx, dy = x - x.mean(axis=0), y - y.mean(axis=0)
    covariance = np.einsum("duk,dul->ukl", dx, dx, optimize=True) / len(y) + CAUTION * np.eye(x.shape[2])
    slope = np.linalg.solve(covariance, np.einsum("duk,du->uk", dx, dy)[..., None] / len(y))[..., 0]
    return (y - (slope * x).sum(axis=2)).mean(axis=0), slope, (dy - (slope * dx).sum(axis=2)).var(axis=0)


def _features(values: Floats, are_rates: bool) -> Floats:
    if not are_rates:
        return values
    return np.concatenate([np.log(EDGE + expit(values)), np.log(EDGE + expit(-values))], axis=2)


def _units_of_people(person: Ints) -> dict[str, Any]:
    number = pd.Series(person).groupby(person).cumcount().to_numpy()
    own_unit = np.zeros((number.max() + 1, person.max() + 1), int)
    own_unit[number, person] = np.arange(len(person)) + 1
    return {"most": len(own_unit), "own_unit": np.maximum(own_unit, 1), "has_unit": 1.0 * (own_unit > 0)}


def coordinates(earlier: Draws | None, groups: Design, hierarchy: Hierarchy) -> dict[str, Any]:
    """What a unit's own trials say of each parameter: its `earlier` posterior, less the group's pull.

    With no earlier draws nothing is known, which gives the non-centred form.
    """
    units, size, rates = len(groups.units), len(hierarchy.parameters), len(hierarchy.rates)
    stages = _stages(hierarchy)
    guess, information = np.zeros((2, units, size))
    ridge = np.zeros((size, units, size + rates))
    if earlier is not None:
        own = earlier["own"].reshape(-1, units, size)
        own = own[:: max(1, len(own) // MOST_DRAWS)].astype(float)
        expected, variance = _population(earlier, groups.matrix)
        features = own[:, :, :0]
        for first, last in zip([0, *stages], stages, strict=False):
            for k in range(first, last):
                centre, slope, left = _regress(own[:, :, k], features)
                information[:, k] = TRUST * np.maximum(1 / (left + 1e-6 * variance[k]) - 1 / variance[k], 0)
                # The share of the way to the guess that Stan goes; floored so that a weak guess stays near.
                pull = np.maximum(1 - 1 / (1 + information[:, k] * variance[k]), 0.2)
                guess[:, k] = expected[:, k] + (centre - expected[:, k]) / pull
                ridge[k, :, : slope.shape[1]] = slope / pull[:, None]
            features = np.concatenate([features, _features(own[:, :, first:last], last <= rates)], axis=2)
    return {
        "stages": len(stages),
        "last": stages,
        "guess": guess,
        "information": information,
        "ridge": ridge,
        "edge": EDGE,
        **_units_of_people(groups.person),
    }


def warm_start(
    earlier: Draws, given: dict[str, Any], rng: np.random.Generator
) -> tuple[list[dict[str, Any]], Floats]:
    """Each chain's start, where its earlier run left the group, and a rough variance of every coordinate."""
    names = [name for name in ("logit_mean", "log_concentration", "group", "sigma", "tau") if name in earlier]
    variances = {}
    for name in names:
        values = np.abs(earlier[name]) if name in ("sigma", "tau") else earlier[name]
        variances[name] = values.var(axis=(0, 1)) + 1e-8
    # z would have variance 1 if all of the information were trusted.
    spread = (
        np.median(earlier["tau"] ** 2, axis=(0, 1))
        if "tau" in earlier
        else _population(earlier, given["design"])[1]
    )
    if "tau" in earlier:
        variances["z_person"] = np.full((given["people"], given["K"]), (1 + TRUST) / 2)
    variances["z"] = (1 + given["information"] * spread) / (1 + given["information"] * spread / TRUST)
    starts = [
        {
            name: earlier[name][chain, -1] if name in earlier else rng.normal(0, 0.7 * np.sqrt(variance))
            for name, variance in variances.items()
        }
        for chain in range(len(earlier["own"]))
    ]
    return starts, np.concatenate([variance.ravel(order="F") for variance in variances.values()])
