"""What the engine needs to know about a model."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from mfwm import labels
from mfwm.arrays import Floats
from mfwm.models.covariates import Covariates
from mfwm.models.design import Design
from mfwm.models.factors import Factor
from mfwm.models.mixing import mixing
from mfwm.models.quantity import Quantity
from mfwm.settings import DEFAULT_SEED, MAX_SEED, Settings, seed_choice
from mfwm.trials.coding import Part
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import values_of
from mfwm.trials.table import SEQUENCE

CHAINS = 4
INTERVAL = (0.025, 0.975)
# Participants' draws are thinned to so many of each chain, or a stored fit would be mostly those.
MOST_OWN_DRAWS, FEWEST_OWN_DRAWS, MOST_OWN_NUMBERS = 250, 25, 3_000_000
SHARED_MEAN = "The model doesn't know the conditions: all of them have one group mean."

Build = Callable[[str, int], Path]  # compiles a kernel's C++ for so many lanes, and gives its library
Draws = Mapping[str, Floats]  # Stan variable -> (chain, draw, *its own shape)


@dataclass(frozen=True)
class Program:
    """Files in stan/. All of them are part of a fit's identity."""

    stan_file: str
    header: str | None = None  # C++ given to Stan as a user header
    includes: tuple[str, ...] = ()

    @property
    def files(self) -> list[str]:
        return [self.stan_file, *([self.header] if self.header else []), *self.includes]


@dataclass(frozen=True)
class Effort:
    """Sampler settings of one attempt, for each chain."""

    warmup: int
    draws: int  # before the first look at the diagnostics
    most_draws: int = 0  # if they miss for want of draws, the chains are lengthened up to this
    adapt_delta: float = 0.8
    max_treedepth: int = 10
    thin: int = 1  # `draws` are kept, so `draws * thin` are run
    learns_metric: bool = True  # if not, warm-up tunes only the step size, and keeps StanInput's metric
    # If so, warm-up tunes nothing, and all chains take the step that the run before suggests. Stan's own
    # tuning needs a long warm-up, or some chains' steps come out half as long as the others'.
    inherits_step: bool = False
    # Whether paths stop at about half a turn of a normal posterior, until its bulk proves slow to mix. Longer
    # ones end opposite their start, so that the draws' spread mixes worse at twice the cost.
    short_paths: bool = False
    halvings: int = 0  # how often one chain may halve its step, to run a batch that diverged again


@dataclass(frozen=True)
class StanInput:
    data: dict[str, Any]
    inits: list[dict[str, Any]]  # one for each chain
    variables: tuple[str, ...]  # the ones to read back
    # Where warm-up starts, if the model knows: each unconstrained parameter's variance, in Stan's order.
    inv_metric: Floats | None = None
    step_size: float | None = None


class Model(Settings):
    """A model and its settings. With a data set it makes a request, and one request has one result."""

    program: ClassVar[Program]
    efforts: ClassVar[tuple[Effort, ...]]  # tried in turn until the diagnostics pass
    most_iterations: ClassVar[float] = math.inf  # of each chain; after them, only a divergence earns a retry
    pilots: ClassVar[tuple[Effort, ...]] = ()  # short runs before them, for `stan_input` to learn from

    estimates: ClassVar[str]  # "term" or "parameter": the column of its tables that names what was estimated
    score: ClassVar[str]  # "mean" or "median": the column that holds a participant's score
    is_quick: ClassVar[bool]  # whether a page may fit it unasked

    seed: int = Field(default=DEFAULT_SEED, ge=0, le=MAX_SEED)
    covariates: Covariates = Covariates()
    moderators: tuple[str, ...] = Field(default=(), max_length=6)  # see trials/moderators.py
    by_visit: bool = False  # each visit has its own values, even if no covariate differs between them
    shared_mean: bool = False  # one group mean for all conditions, so that nobody is drawn towards their own

    @property
    @abstractmethod
    def title(self) -> str:
        """A few words for a progress bar."""

    @property
    @abstractmethod
    def outcome(self) -> str:
        """What it explains, in words that can stand within a sentence."""

    @property
    def rule_name(self) -> str:
        """That of a learning model's rule."""
        return ""

    @property
    def full_title(self) -> str:
        return "; ".join([self.title, *self.choices()])

    def choices(self) -> list[str]:
        """In words, each setting that differs from its default and that the title leaves unsaid."""
        words = {"by visit": self.by_visit, "conditions unknown to the model": self.shared_mean}
        return [
            *self.covariates.choices(),
            *([f"moderated by {labels.joined(self.moderators)}"] if self.moderators else []),
            *(word for word, holds in words.items() if holds),
            *seed_choice(self.seed),
        ]

    def cautions(self, data: DataSet) -> list[str]:
        """What must stand beside any result of this model."""
        return []

    @abstractmethod
    def design(self, data: DataSet) -> Design: ...

    def notes(self, data: DataSet) -> list[str]:
        """Who is in the model, and what it leaves out."""
        return [f"The model has {labels.count(self.design(data).people, 'participant')}."]

    @abstractmethod
    def label(self, name: str) -> str:
        """One of its terms or parameters, in words that can stand within a sentence."""

    @abstractmethod
    def quantities(self, tables: Mapping[str, pd.DataFrame]) -> list[Quantity]:
        """Those of a fit with these tables, with the one that most studies ask about first."""

    def moderated_by(self, data: DataSet) -> tuple[str, ...]:
        return self.moderators

    @abstractmethod
    def parts(self, data: DataSet, quantities: Collection[str]) -> dict[str, frozenset[Part]]:
        """What each term or parameter multiplies, apart from any covariates. `quantities` are a fit's."""

    def factors(self, data: DataSet) -> list[Factor]:
        """Those at whose levels simple effects can be taken."""
        design = self.design(data)
        found = [Factor.of(coding, design.values[name]) for name, coding in design.codings.items()]
        for name in self.moderated_by(data):
            values, coding = values_of(data, name)
            found.append(Factor.of(coding, values))
        return found

    def for_scores(self, data: DataSet) -> Self:
        """The model that gives each participant scores of their own in each condition and visit.

        It has one group mean. With a mean for each group, people would be drawn towards their own group's,
        and any chance difference between those means would show in everyone's score.
        """
        played = data.trials[SEQUENCE].drop_duplicates()
        by_visit = bool(played.duplicated(["participant", "condition"]).any())
        return self.but(covariates=Covariates(), shared_mean=len(data.conditions) > 1, by_visit=by_visit)

    @abstractmethod
    def check(self, data: DataSet) -> None:
        """Raise InputError if this can't be fitted to the data. Quick."""

    @abstractmethod
    def describe(self, data: DataSet) -> list[str]:
        """Formula and priors as plain sentences, for a methods section."""

    def equations(self, data: DataSet) -> list[str]:
        """LaTeX, to go with the description."""
        return []

    def definition(self, data: DataSet) -> dict[str, Any]:
        """What Python decides about the posterior, such as priors, as JSON. Part of a fit's identity."""
        return {}

    def efforts_for(self, data: DataSet) -> tuple[Effort, ...]:
        return self.efforts

    @abstractmethod
    def stan_input(self, data: DataSet, earlier: Draws | None, build: Build) -> StanInput:
        """`earlier` draws, from the pilot or a failed attempt, may tune the sampler but not the posterior."""

    @abstractmethod
    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        """Tidy tables, "summary" among them. Its rows and those of "spread" decide the diagnostics.

        It is called at every look at the diagnostics, so costly tables belong in `extras`.
        Participants appear as their position in `data.participants`, never by id, so a fit can be shared.
        """

    def wants_more(self, tables: Mapping[str, pd.DataFrame]) -> bool:
        """Whether to lengthen a fit that has passed, to settle a borderline interval."""
        return False

    def extras(
        self, data: DataSet, draws: Draws, only: Collection[str] | None = None
    ) -> dict[str, pd.DataFrame]:
        """Costly tables, worked out only for the attempt that is kept. `only` names those that are needed."""
        return {}


def interval(draws: Floats) -> dict[str, Floats]:
    """mean, sd, lower and upper of (draws, quantities)."""
    lower, upper = np.quantile(draws, INTERVAL, axis=0)
    return {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1), "lower": lower, "upper": upper}


def summary(labels: pd.DataFrame, draws: Floats) -> pd.DataFrame:
    """`labels` with estimates and diagnostics of (chain, draw, quantity) draws, a row for each quantity."""
    return labels.assign(**interval(draws.reshape(-1, draws.shape[-1])), **mixing(draws))


def side(row: pd.Series) -> int:
    """1 or -1 if the interval lies above or below zero, and 0 if it holds zero. Ask `borderline` first."""
    return int(row["lower"] > 0) - int(row["upper"] < 0)


def borderline(row: pd.Series) -> bool:
    """Whether an end of the interval is so near zero that another seed could put it on the other side.

    The row needs lower, upper and ess_tail. The margin is three Monte Carlo errors of a normal posterior's
    2.5% point, each of which is sqrt(0.025 × 0.975 / ESS) / density = 0.68 × the interval's width / √ESS.
    """
    error = 0.68 * (row["upper"] - row["lower"]) / np.sqrt(row["ess_tail"])
    return bool(min(abs(row["lower"]), abs(row["upper"])) < 3 * error)


def with_contrasts(names: list[str], draws: Floats) -> tuple[list[str], Floats]:
    """Adds each later condition less each earlier one to (chain, draw, condition, quantity) draws."""
    both = list(combinations(range(len(names)), 2))
    earlier, later = [a for a, _ in both], [b for _, b in both]
    written = names
    while len(set(labels := [*names, *(f"{written[b]} - {written[a]}" for a, b in both)])) < len(labels):
        written = [f"({name})" for name in written]  # as when conditions are called a, b and b - a
    return labels, np.concatenate([draws, draws[:, :, later] - draws[:, :, earlier]], axis=2)


def participant_draws(rows: pd.DataFrame, draws: Floats, quantities: int) -> pd.DataFrame:
    """`rows` with their (chain, draw, row) draws of one of so many `quantities`, chain after chain.

    The column "draws" holds every draw whose distance from a chain's first is a multiple of "step".
    """
    kept = np.clip(MOST_OWN_NUMBERS // (CHAINS * len(rows) * quantities), FEWEST_OWN_DRAWS, MOST_OWN_DRAWS)
    step = math.ceil(draws.shape[1] / kept)
    thinned = draws[:, ::step].reshape(-1, len(rows)).T.astype(np.float32, order="C")
    return rows.assign(step=step, draws=list(thinned))


def draws_table(draws: Floats) -> pd.DataFrame:
    """From (chain, draw, quantity): chain, draw, and columns named after the quantities' summary rows."""
    chains, count, quantities = draws.shape
    table = pd.DataFrame(
        draws.reshape(-1, quantities).astype(np.float32), columns=[str(row) for row in range(quantities)]
    )
    return table.assign(
        chain=np.repeat(np.arange(chains) + 1, count), draw=np.tile(np.arange(count) + 1, chains)
    )
