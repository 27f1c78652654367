"""learning.stan's coordinates, starts and metric, from a guess or from draws. None moves the posterior."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import digamma, expit, polygamma

from mfwm.arrays import Floats
from mfwm.models.design import Design
from mfwm.models.learning.guess import Guess
from mfwm.models.learning.pieces import Population
from mfwm.models.learning.search import WIDE_RATES
from mfwm.models.model import CHAINS, Draws

DISPERSION = 2.0  # chains start this many times further apart than the posterior is wide, for R-hat's sake
TRUST = 0.6  # a unit's information is rough, and coordinates that are too tight mix worse
# A short run understates the range of what moves slowly. So a coordinate that takes more than so many
# iterations to an effective draw gets a larger variance in the metric, by up to so many times.
BRISK, MOST_WIDENING = 3, 2.5
FURTHEST = 4  # in the guess's SDs, each of which counts as at least 1
SIGNED = ("z_sigma", "tau")  # their signs mean nothing


def of_people(found: Guess, groups: Design) -> dict[str, Any]:
    """What each unit's own trials say of each parameter: its posterior, less the group's pull."""
    population = found.population
    person, reliability = groups.person, found.reliability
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
    if paired:  # the guess can't tell the two apart, so its variance is shared out: 0.8² + 0.6² = 1
        rough |= {"sigma": (0.8 * sd, 2 * sd_variance), "tau": (0.6 * sd, 2 * sd_variance)}
    if betas:  # the logit of a Beta(a, b) variable has about this mean and SD
        a, b = (0.5 + (1 + np.exp(sign * group[0, :betas])) / sd[:betas] ** 2 for sign in (1, -1))
        rough["logit_mean"] = np.log(a / b), found.group_variance[0, :betas]
        rough["log_concentration"] = np.log(a + b), 4 * log_sd_variance[:betas]
    return rough


def populations(draws: Draws, found: Guess) -> list[Population]:
    """That of each draw, as if the units were independent and normal, to fit the pieces under."""
    flat = {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}
    group, sd = flat["group"], np.hypot(flat["sigma"], flat.get("tau", 0))
    if "logit_mean" in flat:
        a, b = (np.exp(flat["log_concentration"]) * expit(sign * flat["logit_mean"]) for sign in (1, -1))
        mean, variance = digamma(a) - digamma(b), polygamma(1, a) + polygamma(1, b)  # of a Beta's logit
        group, sd = np.concatenate([mean[:, None], group], axis=2), np.hstack([np.sqrt(variance), sd])
    # Pieces that were fitted under a small SD would mislead once the chains reach a larger one. And the
    # paper's vague priors let a few people's group go where no normal curve fits.
    guessed, reach = found.population.group, FURTHEST * np.maximum(found.population.sd, 1)
    group, sd = (
        group.clip(guessed - reach, guessed + reach),
        sd.clip(np.minimum(found.noise, WIDE_RATES), reach),
    )
    return [Population(*each) for each in zip(group, sd, strict=True)]


def guessed_draws(found: Guess, groups: Design, betas: int, rng: np.random.Generator) -> Draws:
    """Stand-ins for a run's draws of the group. Each chain's last is far out, as the pilot starts there."""
    draws = {}
    for name, (mean, variance) in _roughly(found, betas, groups.paired).items():
        normal = rng.normal(size=(CHAINS, 100, *mean.shape))
        normal[:, -1] *= DISPERSION
        draws[name] = mean + np.sqrt(variance) * normal
    return draws


@dataclass(frozen=True)
class GroupCoordinates:
    """The fields are learning.stan's data, which explains them."""

    group_guess: Floats
    noise: Floats
    knee: Floats
    of_person: Floats
    of_unit: Floats
    prior_sd: Floats

    @classmethod
    def of(cls, found: Guess, draws: Draws, groups: Design, prior_sd: Floats) -> Self:
        noise = found.noise[len(found.noise) - prior_sd.shape[1] :]  # Beta-distributed rates have none
        by_unit = np.linalg.pinv(groups.matrix).T  # (units, effects) least squares' weights
        by_person = pd.DataFrame(by_unit).groupby(groups.person).sum().to_numpy()
        of_person, of_unit = (by_person**2).sum(axis=0), (by_unit**2).sum(axis=0)
        knee = noise * groups.people / 2  # many people pin an SD down, and it then needs no logarithm
        unplaced = cls(np.zeros_like(prior_sd), noise, knee, of_person, of_unit, prior_sd)
        # The guess has to be right where the group is most certain.
        weights = unplaced._group_error(draws) ** -2
        return replace(unplaced, group_guess=np.average(draws["group"], axis=(0, 1), weights=weights))

    def _group_error(self, draws: Draws) -> Floats:
        sigma, tau = draws["sigma"], draws.get("tau", np.zeros_like(draws["sigma"]))
        people = self.of_person[:, None] * sigma[:, :, None] ** 2
        units = self.of_unit[:, None] * (self.noise**2 + tau[:, :, None] ** 2)
        return (self.prior_sd**-2 + 1 / (people + units)) ** -0.5

    def placed(self, draws: Draws) -> dict[str, Floats]:
        """The group's draws as the sampler has them, in Stan's order."""
        return {
            **{name: draws[name] for name in ("logit_mean", "log_concentration") if name in draws},
            "z_group": (draws["group"] - self.group_guess) / self._group_error(draws),
            "z_sigma": self.knee * np.arcsinh(draws["sigma"] / self.knee),
            **({"tau": draws["tau"]} if "tau" in draws else {}),
        }


def _variance(draws: Floats) -> Floats:
    variance = draws.var(axis=(0, 1)) + 1e-12
    # The iterations that one effective draw takes: (1 + r) / (1 - r), where r is the lag-1 autocorrelation.
    iterations = 4 * variance / ((np.diff(draws, axis=1) ** 2).mean(axis=(0, 1)) + 1e-12) - 1
    return variance * (iterations / BRISK).clip(1, MOST_WIDENING)


def starts(
    placed: Draws, groups: Design, size: int, rng: np.random.Generator
) -> tuple[list[dict[str, Floats]], Floats]:
    """Each chain's start, which is where the `placed` draws leave the group, and a rough metric."""
    shapes = {"z_person": (groups.people * groups.paired, size), "z": (len(groups.units), size)}
    chains = [
        {name: draws[chain, -1] for name, draws in placed.items()}
        | {name: rng.normal(size=shape) for name, shape in shapes.items()}
        for chain in range(CHAINS)
    ]
    variances = [_variance(np.abs(draws) if name in SIGNED else draws) for name, draws in placed.items()]
    variances += [np.ones(shape) for shape in shapes.values()]
    return chains, np.concatenate([variance.ravel(order="F") for variance in variances])
