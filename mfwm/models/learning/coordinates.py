"""learning.stan's coordinates for people's effects, and where its chains start. None moves the posterior."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import digamma, expit, polygamma

from mfwm.arrays import Floats
from mfwm.models.design import Design
from mfwm.models.learning.pieces import Guess
from mfwm.models.model import CHAINS, Draws

DISPERSION = 2.0  # chains start this many times further apart than the posterior is wide, for R-hat's sake
TRUST = 0.6  # a unit's information is rough, and coordinates that are too tight mix worse
# An SD that the trials hardly pin down has a wide posterior, but steep walls wherever it is large. With its
# full variance in the metric it would set the step size for everything.
VAGUE, VAGUE_SHARE = 0.35, 0.4  # its posterior SD over its mean, and the share of the variance that it gets
GROUP_LEVEL = ("logit_mean", "log_concentration", "group", "sigma", "tau")  # in Stan's order


def of_people(found: Guess, groups: Design) -> dict[str, Any]:
    """What each unit's own trials say of each parameter: its posterior, less the group's pull."""
    population = found.population
    person, reliability = groups.person, found.reliability.clip(max=0.9999)
    number = pd.Series(person).groupby(person).cumcount().to_numpy()
    own_unit = np.zeros((number.max() + 1, person.max() + 1), int)
    own_unit[number, person] = np.arange(len(person)) + 1
    return {
        # The floor keeps a weak guess near the group.
        "guess": groups.matrix @ population.group
        + population.sd * found.normal / np.maximum(reliability, 0.2),
        "information": TRUST * reliability / (1 - reliability) / population.sd**2,
        "most": len(own_unit),
        "own_unit": np.maximum(own_unit, 1),
        "has_unit": 1.0 * (own_unit > 0),
    }


def _roughly(found: Guess, betas: int, paired: bool) -> dict[str, tuple[Floats, Floats]]:
    """The mean and the variance of each group-level variable."""
    group, sd, log_sd_variance = found.population.group, found.population.sd, found.log_sd_variance
    sd_variance = sd**2 * log_sd_variance
    rough = {
        "group": (group[:, betas:], found.group_variance[:, betas:]),
        "sigma": (sd[betas:], sd_variance[betas:]),
    }
    if paired:
        rough |= {"sigma": (0.8 * sd, 2 * sd_variance), "tau": (0.6 * sd, 2 * sd_variance)}
    if betas:  # the logit of a Beta(a, b) variable has about this mean and SD
        a, b = (0.5 + (1 + np.exp(sign * group[0, :betas])) / sd[:betas] ** 2 for sign in (1, -1))
        rough["logit_mean"] = np.log(a / b), found.group_variance[0, :betas]
        rough["log_concentration"] = np.log(a + b), 4 * log_sd_variance[:betas]
    return rough


def populations(earlier: Draws) -> tuple[Floats, Floats, Floats, Floats]:
    """group, sd, own and z of each draw, as if the units were independent and normal."""
    flat = {name: values.reshape(-1, *values.shape[2:]) for name, values in earlier.items()}
    group, sd = flat["group"], np.hypot(flat["sigma"], flat.get("tau", 0))
    if "logit_mean" not in flat:
        return group, sd, flat["own"], flat["z"]
    a, b = (np.exp(flat["log_concentration"]) * expit(sign * flat["logit_mean"]) for sign in (1, -1))
    mean, variance = digamma(a) - digamma(b), polygamma(1, a) + polygamma(1, b)  # of a Beta variable's logit
    group, sd = np.concatenate([mean[:, None], group], axis=2), np.hstack([np.sqrt(variance), sd])
    return group, sd, flat["own"], flat["z"]


def _variance(draws: Floats, is_sd: bool = False) -> Floats:
    variance = draws.var(axis=(0, 1)) + 1e-8
    is_vague = is_sd & (np.sqrt(variance) > VAGUE * draws.mean(axis=(0, 1)))
    return np.where(is_vague, VAGUE_SHARE * variance, variance)


def starts(
    found: Guess, earlier: Draws | None, groups: Design, betas: int, rng: np.random.Generator
) -> tuple[list[dict[str, Floats]], Floats]:
    """Each chain's start, and a rough variance of every coordinate.

    The chains start around the guess, or where their `earlier` run left the group.
    """
    rough = _roughly(found, betas, groups.paired)
    names, size = [name for name in GROUP_LEVEL if name in rough], len(found.population.sd)
    chains: list[dict[str, Floats]] = [{} for _ in range(CHAINS)]
    variances = []
    for name in names:
        mean, variance = rough[name]
        if earlier:
            variance = (
                _variance(np.abs(earlier[name]), is_sd=True)
                if name in ("sigma", "tau")
                else _variance(earlier[name])
            )
        variances.append(variance)
        for number, chain in enumerate(chains):
            chain[name] = (
                earlier[name][number, -1] if earlier else rng.normal(mean, DISPERSION * np.sqrt(variance))
            )
    shapes = {"z_person": (groups.people * groups.paired, size), "z": (len(groups.units), size)}
    for name, shape in shapes.items():
        variances.append(np.ones(shape))
        for chain in chains:
            chain[name] = rng.normal(size=shape)
    return chains, np.concatenate([variance.ravel(order="F") for variance in variances])
