"""The hierarchical learning models: the paper's model-free and model-based ones, and the hybrid."""

from dataclasses import dataclass
from itertools import product
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mfwm.agents.learners import AGENTS, PARAMETERS
from mfwm.errors import InputError
from mfwm.models import loo
from mfwm.models.learning_data import coordinates, stan_trials
from mfwm.models.model import (
    CHAINS,
    Draws,
    Effort,
    Model,
    Program,
    StanInput,
    draws_table,
    summary,
    with_contrasts,
)
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences, sequences
from mfwm.trials.table import Floats, Ints, codes

LearningName = Literal["model-free", "model-based", "hybrid"]
LEARNING_MODELS: tuple[LearningName, ...] = get_args(LearningName)
VAGUE_SD = 100.0  # of every prior in the paper's two models
LOO_DRAWS = 1000


@dataclass(frozen=True)
class Scale:
    """How a kind of parameter is made unbounded, and the hybrid's weakly informative priors on that scale."""

    prefix: str
    mean: float  # the group mean is Normal(mean, mean_sd)
    mean_sd: float
    sd_sd: float  # the SD between participants is half-Normal(0, sd_sd)

    def natural(self, raw: Floats) -> Floats:
        return expit(raw) if self.prefix == "logit_" else np.exp(raw) if self.prefix == "log_" else raw


RATE = Scale("logit_", 0.0, 1.5, 1.0)
TEMPERATURE = Scale("log_", 1.5, 1.0, 1.0)
PLAIN = Scale("", 0.0, 0.5, 0.25)


def scale_of(name: str) -> Scale:
    return RATE if PARAMETERS[name].high == 1 else TEMPERATURE if PARAMETERS[name].low == 0 else PLAIN


def mean_rate(mu: Floats, sd: Floats) -> Floats:
    """The mean of a logit-normal variable, by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(31)
    return expit(mu[..., None] + sd[..., None] * nodes) @ (weights / weights.sum())


class Learning(Model):
    program = Program("learning.stan", "likelihood.hpp", ("likelihood.stan",))
    pilot = Effort(warmup=100, draws=75, max_treedepth=6)
    efforts = (
        Effort(warmup=300, draws=1500, adapt_delta=0.9),
        Effort(warmup=600, draws=1500, adapt_delta=0.96, thin=2),
        Effort(warmup=1500, draws=2000, adapt_delta=0.995, max_treedepth=11, thin=3),
    )

    kind: Literal["learning"] = "learning"
    name: LearningName
    by_condition: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} by condition" if self.by_condition else self.name

    def parameters(self, data: DataSet) -> tuple[list[str], list[str]]:
        """Those that are Beta across participants, and those that are normal on an unbounded scale."""
        names = AGENTS[self.name].parameters(data.has_second_choice)
        rates = [name for name in names if self.name != "hybrid" and scale_of(name) is RATE]
        return rates, names[len(rates) :]

    def check(self, data: DataSet) -> None:
        if self.by_condition and self.name != "hybrid":
            raise InputError(
                "Only the hybrid has group means by condition; the paper fits its two models to "
                "everyone together."
            )
        if data.common_probability <= 0.5:
            raise InputError(
                "Common transitions are no more frequent than rare ones here, so there is no model "
                "to plan with."
            )

    def describe(self, data: DataSet) -> list[str]:
        rates, normals = self.parameters(data)
        sentences = ["Values start at 0.5 in each condition and visit, and missed trials teach nothing."]
        if self.name != "model-free":
            sentences.append(
                f"Planning takes common transitions to have probability {data.common_probability:g}"
                + ("." if data.stated_common_probability else ", from their observed rate.")
            )
        if rates:
            sentences.append(
                f"{', '.join(rates)}: Beta(a, b) across participants, with a and b half-Normal(0, "
                f"{VAGUE_SD:g}). The group mean is a / (a + b)."
            )
        for scale in (RATE, TEMPERATURE, PLAIN):
            if names := [name for name in normals if scale_of(name) is scale]:
                mean, mean_sd, sd_sd = self._prior(scale)
                sentences.append(
                    f"{', '.join(names)}: {scale.prefix.replace('_', '-')}normal across participants. On "
                    f"that scale the group mean is Normal({mean:g}, {mean_sd:g}) and the SD half-Normal(0, "
                    f"{sd_sd:g})."
                )
        if self.by_condition:
            paired = (
                " A participant's effects are shared between conditions, with a normal deviation in each."
            )
            sentences.append(
                "Each condition has its own group means, and the SDs are shared." + paired * data.paired
            )
        else:
            sentences.append("All participants are fitted together, each with one set of parameters.")
        return sentences

    def _prior(self, scale: Scale) -> tuple[float, float, float]:
        return (
            (scale.mean, scale.mean_sd, scale.sd_sd) if self.name == "hybrid" else (0.0, VAGUE_SD, VAGUE_SD)
        )

    def _units(self, played: Sequences) -> tuple[pd.DataFrame, Ints]:
        """participant (as a position) and condition of each set of parameters, and each sequence's set."""
        keys = pd.DataFrame({"participant": codes(played.keys["participant"])})
        keys["condition"] = (
            played.keys["condition"] if self.by_condition else pd.Categorical(["all"] * len(keys))
        )
        grouped = keys.groupby(["participant", "condition"])
        units = grouped.size().index.to_frame(index=False)
        return units.assign(
            condition=units["condition"].cat.remove_unused_categories()
        ), grouped.ngroup().to_numpy()

    def stan_input(self, data: DataSet, earlier: Draws | None = None, plain: bool = False) -> StanInput:
        """`plain` asks for the likelihood in plain Stan, for checks."""
        played, (rates, normals) = sequences(data), self.parameters(data)
        units, unit = self._units(played)
        person, group = np.unique(units["participant"], return_inverse=True)[1], codes(units["condition"])
        share = pd.crosstab(person, group, normalize="index").to_numpy()
        (people, groups), paired = share.shape, len(share) < len(units)
        scales = [scale_of(name) for name in normals]
        priors = np.array([self._prior(scale) for scale in scales])
        centre, spread = np.array([(scale.mean, scale.sd_sd) for scale in scales]).T
        rng = np.random.default_rng(self.seed)
        beta = [*rates, *normals].index("beta")
        return StanInput(
            data={
                "variant": LEARNING_MODELS.index(self.name) + 1,
                "states": 0 if self.name == "model-based" else len(data.initial_states),
                "options": 1 + data.has_second_choice,
                "common_probability": data.common_probability,
                **{
                    "units": len(units),
                    "people": people,
                    "groups": groups,
                    "group": group + 1,
                    "person": person + 1,
                },
                **{"rates": len(rates), "normals": len(normals), "shape_prior_sd": VAGUE_SD, "share": share},
                **dict(zip(["mean_prior_mean", "mean_prior_sd", "sd_prior_sd"], priors.T, strict=True)),
                **coordinates(earlier, share, len(rates) + len(normals), beta),
                **stan_trials(played, unit, plain),
            },
            inits=[
                {
                    "logit_mean": rng.uniform(logit(0.1), logit(0.6), len(rates)),
                    "log_concentration": rng.uniform(0.5, 2.5, len(rates)),
                    "mu": centre + spread * rng.uniform(-0.7, 0.7, (groups, len(normals))),
                    "sigma": spread * rng.uniform(0.3, 1, len(normals)),
                    "z": rng.normal(0, 0.5, (people, len(rates) + len(normals))),
                    "tau": (spread * rng.uniform(0.1, 0.5, len(normals)))[: paired * len(normals)],
                }
                for _ in range(CHAINS)
            ],
            variables=(
                "own",
                "log_value_size",
                "mu",
                "sigma",
                *["logit_mean", "log_concentration"] * bool(rates),
                *["tau", "within"] * paired,
            ),
        )

    def _values(self, data: DataSet, draws: Draws) -> dict[str, Floats]:
        """Each parameter's draws on its own scale, (chain, draw, unit)."""
        rates, normals = self.parameters(data)
        raw = draws.get("within", draws["own"])
        return {name: scale_of(name).natural(raw[..., k]) for k, name in enumerate([*rates, *normals])}

    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        (rates, normals), units = self.parameters(data), self._units(sequences(data))[0]
        means: dict[str, Floats] = {}  # (chain, draw, group)
        shared: dict[str, Floats] = {}  # (chain, draw)
        for k, name in enumerate(rates):
            means[f"{name}_mean"] = expit(draws["logit_mean"][..., k, None])
            shared[f"{name}_concentration"] = np.exp(draws["log_concentration"][..., k])
        for k, name in enumerate(normals):
            scale, mu, sd = scale_of(name), draws["mu"][..., k], draws["sigma"][..., k]
            shared[f"{scale.prefix}{name}_sd"] = sd
            if "tau" in draws:
                shared[f"{scale.prefix}{name}_sd_within"] = draws["tau"][..., k]
                sd = np.hypot(sd, draws["tau"][..., k])
            if scale is RATE:
                means[f"{name}_mean"] = mean_rate(mu, sd[..., None])
            else:
                means[f"{scale.prefix}{name}_mean"] = mu
        conditions = list(units["condition"].cat.categories)
        labels, by_group = with_contrasts(conditions, np.stack(list(means.values()), axis=3))
        rows = [(*row, labels.index(row[0]) >= len(conditions)) for row in product(labels, means)]
        rows += [("all", name, False) for name in shared]
        group = np.concatenate(
            [by_group.reshape(*by_group.shape[:2], -1), np.stack(list(shared.values()), axis=2)], axis=2
        )

        people = [
            summary(units.astype({"condition": str}).assign(parameter=name), value).assign(
                median=np.median(value, axis=(0, 1))
            )
            for name, value in self._values(data, draws).items()
        ]
        return {
            "summary": summary(pd.DataFrame(rows, columns=["condition", "parameter", "contrast"]), group),
            "participants": pd.concat(people, ignore_index=True),
            "draws": draws_table(group),
        }

    def extras(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        played = sequences(data)
        unit = self._units(played)[1]
        every = max(1, draws["own"].shape[1] * CHAINS // LOO_DRAWS)  # thinned draws are close to independent
        thinned = self._values(data, {name: value[:, ::every] for name, value in draws.items()})
        values = {name: value.reshape(-1, value.shape[2]).T[unit] for name, value in thinned.items()}
        return {"pointwise": loo.pointwise(AGENTS[self.name], values, data, played)}
