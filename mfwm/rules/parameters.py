"""A rule's parameters: what each means, its link to an unbounded scale, and its prior there."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np
from scipy.special import expit, logit

from mfwm.rules.arithmetic import Number, exp


@dataclass(frozen=True)
class Link:
    name: str
    low: float
    high: float
    unbounded: Callable[[Number], Number]
    natural: Callable[[Number], Number]  # the way back, on arrays and traced symbols alike
    shifted: Callable[[Number, Number], Number]  # a natural value, moved by so much on the unbounded scale

    @property
    def prefix(self) -> str:
        """Of a quantity on the unbounded scale, as in log_beta_mean."""
        return "" if self.name == "identity" else f"{self.name}_"


def _inverse_logit(x: Number) -> Number:
    return 1 / (1 + exp(-x)) if hasattr(x, "tracer") else expit(x)


LOGIT = Link("logit", 0, 1, logit, _inverse_logit, lambda rate, by: rate / (rate + (1 - rate) * exp(-by)))
LOG = Link("log", 0, inf, np.log, exp, lambda x, by: x * exp(by))
IDENTITY = Link("identity", -inf, inf, lambda x: x, lambda x: x, lambda x, by: x + by)


@dataclass(frozen=True)
class Prior:
    """On the link's scale."""

    mean: float  # the group mean is Normal(mean, sd)
    sd: float
    between: float  # the SD between participants is half-Normal(0, between), an effect Normal(0, between)

    def __post_init__(self) -> None:
        if not (self.sd > 0 and self.between > 0):
            raise ValueError("a prior's two SDs must be above 0")


@dataclass(frozen=True)
class Parameter:
    name: str  # in commands and tables
    label: str  # on pages and in figures
    meaning: str
    default: float  # of simulated agents
    link: Link
    prior: Prior
    slider: tuple[float, float]
    spread: float = 1.0  # simulated agents' SD on the link's scale, at a spread of 1
    second_choice_only: bool = False

    def __post_init__(self) -> None:
        if not (self.name.isascii() and self.name.isidentifier()) or "_x_" in self.name:
            raise ValueError(f"{self.name!r} should be letters, digits and underscores, without _x_")
        if not self.link.low <= self.default <= self.link.high:
            raise ValueError(f"the default of {self.name} must be from {self.link.low} to {self.link.high}")


@dataclass(frozen=True, kw_only=True)
class Shift(Parameter):
    """A moderator's slope on another parameter, such as w_x_stake."""

    of: Parameter
    effect: int  # its place in `Situation.moderators`

    def __post_init__(self) -> None:
        """Its name holds a user's column name, which may be anything."""


RATE_PRIOR = Prior(0, 1.5, 1)  # close to flat from 0 to 1
TEMPERATURE_PRIOR = Prior(1.5, 1, 1)  # the typical value is between 0.6 and 32
WEIGHT_PRIOR = Prior(0, 10, 5)  # for a weight on values that lie between 0 and 1


def rate(name: str, label: str, meaning: str, default: float = 0.5, prior: Prior = RATE_PRIOR) -> Parameter:
    """A parameter from 0 to 1, which is normal across participants on the logit scale."""
    return Parameter(name, label, meaning, default, LOGIT, prior, slider=(0.0, 1.0))


def temperature(
    name: str, label: str, meaning: str, default: float = 5.0, prior: Prior = TEMPERATURE_PRIOR
) -> Parameter:
    """A positive parameter, which is normal across participants on the log scale."""
    return Parameter(name, label, meaning, default, LOG, prior, slider=(0.0, max(1.0, 4.0 * default)))


def weight(
    name: str, label: str, meaning: str, default: float = 0.0, prior: Prior = WEIGHT_PRIOR
) -> Parameter:
    """A parameter of either sign, which is normal across participants."""
    slider = (min(-1.0 * prior.sd, default), max(1.5 * prior.sd, default))
    return Parameter(name, label, meaning, default, IDENTITY, prior, slider, spread=prior.between / 2)


# Those that several rules share.
ALPHA = rate("alpha", "Learning rate α", "How far an outcome moves a value towards itself.")
ALPHA1 = rate("alpha1", "Learning rate α₁", "How far an outcome moves the first choice's value.")
ALPHA2 = rate("alpha2", "Learning rate α₂", "How far a reward moves the final state's value.")
LAMBDA = rate(
    "lambda", "Eligibility trace λ", "How much of the reward reaches the first choice at once.", 1.0
)
BETA = temperature("beta", "Inverse temperature β", "How closely the first choice follows the values.")
STICKINESS = weight(
    "stickiness", "Stickiness", "The pull to aim for the same final state as last time.", prior=Prior(0, 2, 1)
)
BETA2 = Parameter(
    "beta2",
    "Inverse temperature β₂",
    "How closely the second choice follows the values.",
    BETA.default,
    LOG,
    TEMPERATURE_PRIOR,
    BETA.slider,
    second_choice_only=True,
)
