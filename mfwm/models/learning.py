"""Any learning rule, fitted to all participants together."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mfwm.agents.pattern import stay_pattern
from mfwm.errors import InputError
from mfwm.models import loo
from mfwm.models.learning_coordinates import Layout, coordinates, warm_start
from mfwm.models.learning_data import kernel_input, widest_lanes
from mfwm.models.learning_priors import VAGUE_SD, Hierarchy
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
from mfwm.rules import Rule, rule_named
from mfwm.rules.parameters import LOGIT
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences, sequences
from mfwm.trials.table import Floats, Ints, codes

LOO_DRAWS = 1000
PATTERN_DRAWS = 100


def mean_rate(mu: Floats, sd: Floats) -> Floats:
    """The mean of a logit-normal variable, by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(31)
    return expit(mu[..., None] + sd[..., None] * nodes) @ (weights / weights.sum())


@dataclass(frozen=True)
class _Setup:
    hierarchy: Hierarchy
    played: Sequences
    units: pd.DataFrame
    unit: Ints
    layout: Layout
    conditions: list[str]


@lru_cache(maxsize=4)
def _setup(model: "Learning", data: DataSet, rule: type[Rule]) -> _Setup:
    played = sequences(data)
    keys = pd.DataFrame({"participant": codes(played.keys["participant"])})
    keys["condition"] = played.keys["condition"] if model.by_condition else pd.Categorical(["all"] * len(keys))
    grouped = keys.groupby(["participant", "condition"])
    units = grouped.size().index.to_frame(index=False)
    group = units["condition"].cat.remove_unused_categories()
    hierarchy = model.hierarchy(data)
    layout = Layout(np.eye(len(group.cat.categories))[codes(group)], np.unique(units["participant"], return_inverse=True)[1], len(hierarchy.parameters), len(hierarchy.rates))
    return _Setup(hierarchy, played, units.astype({"condition": str}).assign(visit=""), grouped.ngroup().to_numpy(), layout, list(group.cat.categories))


class Learning(Model):
    program = Program("learning.stan", "rule.hpp", ("kernel.hpp",))
    pilot = Effort(warmup=75, draws=100, max_treedepth=5)
    efforts = (
        Effort(warmup=150, draws=600, most_draws=3000, adapt_delta=0.9),
        Effort(warmup=300, draws=750, most_draws=3000, adapt_delta=0.97),
        Effort(warmup=600, draws=1000, most_draws=3000, adapt_delta=0.995, thin=2),
    )

    kind: Literal["learning"] = "learning"
    name: str  # of a rule, with any modifiers
    by_condition: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} by condition" if self.by_condition else self.name

    def rule(self, data: DataSet) -> type[Rule]:
        return rule_named(self.name, data.initial_states)

    def hierarchy(self, data: DataSet) -> Hierarchy:
        return Hierarchy.of(self.rule(data), data.has_second_choice, plain=not self.by_condition)

    def _setup(self, data: DataSet) -> _Setup:
        return _setup(self, data, self.rule(data))

    def check(self, data: DataSet) -> None:
        self.rule(data)
        if self.by_condition and data.runs_on:
            raise InputError(
                "These conditions alternate within a visit, so one learner runs through all of them and "
                "can't be given separate parameters for each. Fit the conditions together, or compare them "
                "in the stay regression."
            )
        if max(data.common_probabilities.values()) <= 0.5:
            raise InputError(
                "Common transitions are no more frequent than rare ones here, so there is no model "
                "to plan with."
            )

    def definition(self, data: DataSet) -> dict[str, Any]:
        hierarchy = self.hierarchy(data)
        return {
            "rule": self.rule(data).digest(),
            "priors": {each.name: vars(hierarchy.prior(each)) for each in hierarchy.parameters},
            "beta_distributed": len(hierarchy.betas),
            "common_probabilities": list(data.common_probabilities.values()),
        }

    def equations(self, data: DataSet) -> list[str]:
        second = [r"\operatorname{logit} P(o) = \beta_2\,[V(f,o) - V(f,o')]"] if data.has_second_choice else []
        return [*self.rule(data).equations, *second]

    def describe(self, data: DataSet) -> list[str]:
        start = "each visit, and carries on across its conditions" if data.runs_on else "each condition and visit"
        sentences = [self.rule(data).belief, f"Learning starts afresh in {start}. Missed trials teach nothing."]
        if data.skip_first:
            sentences.append("The skipped first trials teach, but their choices are not scored.")
        sentences.append(_planning(data))
        sentences += self.hierarchy(data).describe()
        if self.by_condition:
            sentences.append("Each condition has its own group means, and the SDs are shared.")
        else:
            sentences.append("All participants are fitted together, each with one set of parameters.")
        return [sentence for sentence in sentences if sentence]

    def stan_input(self, data: DataSet, earlier: Draws | None = None, lanes: int = 0) -> StanInput:
        setup, lanes = self._setup(data), lanes or widest_lanes()
        hierarchy, layout = setup.hierarchy, setup.layout
        units, effects = layout.design.shape
        people = int(layout.person.max()) + 1
        priors = [hierarchy.prior(parameter) for parameter in hierarchy.normals]
        is_mean = np.arange(effects)[:, None] < len(setup.conditions)
        source, trials = kernel_input(self.rule(data), hierarchy.names, data, setup.played, setup.unit, lanes)
        given = {
            "units": units,
            "people": people,
            "person": layout.person + 1,
            "K": layout.parameters,
            "rates": layout.rates,
            "betas": len(hierarchy.betas),
            "effects": effects,
            "design": layout.design,
            "prior_mean": np.where(is_mean, [prior.mean for prior in priors], 0.0),
            "prior_sd": np.where(is_mean, [prior.sd for prior in priors], [prior.between for prior in priors]),
            "prior_between": [prior.between for prior in priors],
            "prior_shape": VAGUE_SD,
            **coordinates(earlier, layout),
            **trials,
        }
        rng = np.random.default_rng(self.seed)
        if earlier:
            inits, inv_metric = warm_start(earlier, layout, rng)
        else:
            inits, inv_metric = [_cold_start(setup, rng) for _ in range(CHAINS)], None
        variables = ["own", "group", "sigma"]
        if hierarchy.betas:
            variables += ["logit_mean", "log_concentration"]
        if people < units:
            variables.append("tau")
        return StanInput(given, inits, tuple(variables), inv_metric, 0.2, source, lanes)

    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        setup = self._setup(data)
        hierarchy, conditions = setup.hierarchy, setup.conditions
        means: dict[str, Floats] = {}  # (chain, draw, condition)
        shared: dict[str, Floats] = {}  # (chain, draw)
        for k, parameter in enumerate(hierarchy.betas):
            means[f"{parameter.name}_mean"] = expit(draws["logit_mean"][..., k, None])
            shared[f"{parameter.name}_concentration"] = np.exp(draws["log_concentration"][..., k])
        for k, parameter in enumerate(hierarchy.normals):
            linked, mu, sd = parameter.link.prefix + parameter.name, draws["group"][..., k], draws["sigma"][..., k]
            shared[f"{linked}_sd"] = sd
            if "tau" in draws:
                shared[f"{linked}_sd_within"] = draws["tau"][..., k]
                sd = np.hypot(sd, draws["tau"][..., k])
            if parameter.link is LOGIT:
                means[f"{parameter.name}_mean"] = mean_rate(mu, sd[..., None])
            means[f"{linked}_mean"] = mu
        labels, by_group = with_contrasts(conditions, np.stack(list(means.values()), axis=3))
        rows = [(labels[c], name, c >= len(conditions)) for c, name in product(range(len(labels)), means)]
        rows += [("all", name, False) for name in shared]
        group = np.concatenate(
            [by_group.reshape(*by_group.shape[:2], -1), np.stack(list(shared.values()), axis=2)], axis=2
        )
        return {
            "summary": summary(pd.DataFrame(rows, columns=["condition", "parameter", "contrast"]), group),
            "draws": draws_table(group),
        }

    def extras(self, data: DataSet, draws: Draws, only: Collection[str] | None = None) -> dict[str, pd.DataFrame]:
        setup, rule = self._setup(data), self.rule(data)

        def thinned(count: int) -> dict[str, Floats]:
            """Each parameter's values, (sequences, draws), from draws that lie evenly apart."""
            own = draws["own"].reshape(-1, *draws["own"].shape[2:])
            own = own[np.linspace(0, len(own), min(count, len(own)), endpoint=False).astype(int)]
            return {
                parameter.name: parameter.link.natural(own[:, setup.unit, k].T.astype(float, order="C"))
                for k, parameter in enumerate(setup.hierarchy.parameters)
            }

        makers = {
            "participants": lambda: _participants(setup, draws["own"]),
            "pointwise": lambda: loo.pointwise(rule, thinned(LOO_DRAWS), data, setup.played),
            "pattern": lambda: stay_pattern(data, rule, thinned(PATTERN_DRAWS), self.seed),
        }
        return {name: make() for name, make in makers.items() if only is None or name in only}


def _planning(data: DataSet) -> str:
    probabilities = data.common_probabilities
    if len(set(probabilities.values())) == 1:
        stated = f"{data.common_probability:g}"
    else:
        stated = ", ".join(f"{probability:g} in {name}" for name, probability in probabilities.items())
    source = "" if data.stated_common_probability else ", from their observed rate"
    return f"Any planning takes common transitions to have probability {stated}{source}."


def _cold_start(setup: _Setup, rng: np.random.Generator) -> dict[str, Floats]:
    """Scattered about the weakly informative priors, since the paper's vague ones point nowhere."""
    hierarchy, (units, effects) = setup.hierarchy, setup.layout.design.shape
    centre = np.array([parameter.prior.mean for parameter in hierarchy.normals])
    spread = np.array([parameter.spread for parameter in hierarchy.normals])
    group = np.zeros((effects, len(centre)))
    group[: len(setup.conditions)] = centre + spread * rng.uniform(-0.7, 0.7, len(centre))
    start = {
        "logit_mean": rng.uniform(logit(0.1), logit(0.6), len(hierarchy.betas)),
        "log_concentration": rng.uniform(0.5, 2.5, len(hierarchy.betas)),
        "group": group,
        "sigma": spread * rng.uniform(0.3, 1, len(centre)),
        "z": rng.normal(0, 0.5, (units, len(hierarchy.parameters))),
    }
    if (people := setup.layout.person.max() + 1) < units:
        start["tau"] = spread * rng.uniform(0.1, 0.5, len(centre))
        start["z_person"] = rng.normal(0, 0.5, (people, len(centre)))
    return start


def _participants(setup: _Setup, own: Floats) -> pd.DataFrame:
    parts = []
    for k, parameter in enumerate(setup.hierarchy.parameters):
        values = parameter.link.natural(own[..., k].astype(float))
        table = summary(setup.units.assign(parameter=parameter.name), values)
        parts.append(table.assign(median=np.median(values, axis=(0, 1))))
    return pd.concat(parts, ignore_index=True)
