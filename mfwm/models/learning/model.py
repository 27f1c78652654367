"""Any learning rule, fitted to all participants together."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.agents.stay_pattern import stay_pattern
from mfwm.arrays import Floats
from mfwm.errors import InputError
from mfwm.models.design import Design, design
from mfwm.models.factors import parts_of
from mfwm.models.learning import coordinates, loo
from mfwm.models.learning.density import Density
from mfwm.models.learning.guess import Guess, Priors, first_guess
from mfwm.models.learning.kernel_input import kernel_input, widest_lanes
from mfwm.models.learning.pieces import Mixture
from mfwm.models.learning.priors import VAGUE_SD, Hierarchy
from mfwm.models.learning.search import covering
from mfwm.models.learning.tables import (
    evenly_spaced,
    group_tables,
    own_draws,
    participant_table,
    spaced_draws,
)
from mfwm.models.model import (
    SHARED_MEAN,
    Build,
    Draws,
    Effort,
    Model,
    Program,
    StanInput,
)
from mfwm.models.quantity import Quantity
from mfwm.rules import Prior, Rule, rule_labels, rule_named
from mfwm.rules.moderation import moderated
from mfwm.rules.modifiers import KeyStickiness, LearntTransitions
from mfwm.rules.parameters import IDENTITY, LOG, LOGIT
from mfwm.trials import overview
from mfwm.trials.coding import Part
from mfwm.trials.dataset import DataSet, digest_of_columns
from mfwm.trials.moderators import CONDITION, moderators
from mfwm.trials.sequences import sequences

LOO_DRAWS = 1000
MANY_TRIALS = 100_000  # with more, the ranking takes half as many draws, or it would outlast the sampling
PATTERN_DRAWS = 100
VISITED_DRAWS = 200  # of an earlier run, among which the search looks for places without a piece
# With no more people, an SD can be huge, and long steps diverge. So they aim at a third as many rejections.
FEW_PEOPLE = 20
FEWEST_TRIALS = 10  # of the median participant; with fewer, a fit would only repeat its priors
USUAL_EFFORT = Effort(
    warmup=15,
    draws=300,
    most_draws=4000,
    adapt_delta=0.85,
    max_treedepth=7,
    inherits_step=True,
    short_paths=True,
    halvings=3,
)
# Its draws cost about twice as much, so it may have half as many.
CAREFUL_EFFORT = replace(USUAL_EFFORT, warmup=20, most_draws=2000, adapt_delta=0.92, short_paths=False)


def has_own_means(data: DataSet) -> bool:
    """Whether each condition can have group means and slopes of its own. A running task has one learner."""
    return len(data.conditions) > 1 and not data.is_running_task


class Learning(Model):
    program = Program("learning.stan", "rule.hpp", ("call.hpp", "kernel.hpp", "pieces.hpp", "printing.hpp"))
    # The pilot, and then a failed attempt, show which populations the next run's coordinates must suit.
    pilots = (Effort(warmup=20, draws=80, max_treedepth=4, learns_metric=False),)
    efforts = (USUAL_EFFORT, CAREFUL_EFFORT)
    most_iterations = 2000

    estimates, score, is_quick = "parameter", "median", False

    kind: Literal["learning"] = "learning"
    name: str  # of a rule, with any modifiers
    by_condition: bool = False
    on: tuple[str, ...] = ()  # the parameters that the moderators shift; empty for the usual ones

    @property
    def title(self) -> str:
        title = rule_labels.model(self.name)
        if self.by_condition:
            title += " by condition"
        return f"{title}, with covariates" if self.covariates else title

    @property
    def outcome(self) -> str:
        return f"the parameters of {self.but(covariates={}).title}"

    @property
    def rule_name(self) -> str:
        return self.name

    def label(self, name: str) -> str:
        return rule_labels.parameter(name, self.name)

    def quantities(self, tables: Mapping[str, pd.DataFrame]) -> list[Quantity]:
        """From the tables, because the rule's file may have stayed with a study's author."""
        rows, found = set(tables["summary"]["parameter"]), []
        for name in tables["participants"]["parameter"].unique():
            link = next((link for link in (LOGIT, LOG) if f"{link.prefix}{name}_mean" in rows), IDENTITY)
            mean = (
                name if name in rows else f"{link.prefix}{name}_mean"
            )  # a moderator's slope goes by its name
            found.append(Quantity(name, self.label(name), mean, link=link, is_main=name in rows))
        return sorted(found, key=lambda each: each.name not in ("beta_mb", "w"))

    def for_scores(self, data: DataSet) -> Self:
        if data.paired and not data.is_running_task:  # a running task has one set of parameters
            return super().for_scores(data).but(by_condition=True)
        by_visit = len(data.visits) > len(data.participants)
        return self.but(
            covariates={},
            by_condition=self.by_condition and data.is_running_task,
            shared_mean=False,
            by_visit=by_visit,
        )

    def choices(self) -> list[str]:
        shifted = [f"shifting {labels.joined(map(self.label, self.on))}"] if self.on else []
        return [*super().choices(), *shifted]

    def moderated_by(self, data: DataSet) -> tuple[str, ...]:
        """One learner runs through conditions that alternate, so there the condition is a moderator."""
        alternating = [CONDITION] if self.by_condition and data.is_running_task else []
        return tuple(dict.fromkeys([*self.moderators, *alternating]))

    def parts(self, data: DataSet, quantities: Collection[str]) -> dict[str, frozenset[Part]]:
        found = {name: parts_of([name]) for name in quantities}
        for effect, part in moderators(data, self.moderated_by(data)).parts.items():
            for name in quantities:
                if (slope := f"{name}_x_{effect}") in found:
                    found[slope] = found[name] | {part}
        return found

    def rule(self, data: DataSet) -> type[Rule]:
        """With its moderators' slopes among its parameters."""
        names = self.moderated_by(data)
        if self.on and not names:
            raise InputError("Parameters to shift (--on) need a moderator that shifts them (--moderator).")
        effects = moderators(data, names).effects
        return moderated(rule_named(self.name, data.task), data.task.second_choice, names, effects, self.on)

    def design(self, data: DataSet) -> Design:
        by_condition = self.by_condition and not data.is_running_task
        return design(data, self.covariates, by_condition, self.by_visit, self.shared_mean)

    def hierarchy(self, data: DataSet) -> Hierarchy:
        groups = self.design(data)
        plain = groups.matrix.shape[1] == 1 and not groups.paired
        return Hierarchy.of(self.rule(data), data.task.second_choice, plain)

    def check(self, data: DataSet) -> None:
        self.hierarchy(data)
        if (usual := data.scored["participant"].value_counts().median()) < FEWEST_TRIALS:
            raise InputError(
                f"A learning model needs {FEWEST_TRIALS} or more completed trials from most participants, "
                f"and the median here is {usual:g}. Its estimates would only repeat its priors."
            )
        if max(data.common_probabilities.values()) <= 0.5:
            raise InputError(
                "Common transitions are no more frequent than rare ones here, so there is no model "
                "to plan with."
            )

    def definition(self, data: DataSet) -> dict[str, Any]:
        rule, hierarchy = self.rule(data), self.hierarchy(data)
        particular = {
            "reverses": data.task.reverses and rule.uses_aims(),
            "moderators": rule.moderators and moderators(data, rule.moderators).digest,
            "keys": issubclass(rule, KeyStickiness) and digest_of_columns([("key", data.trials["key"])]),
        }
        return {
            **{name: value for name, value in particular.items() if value},
            "rule": rule_named(self.name).digest(data.task.graded),
            "priors": {each.name: vars(hierarchy.prior(each)) for each in hierarchy.parameters},
            "beta_distributed": len(hierarchy.betas),
            "common_probabilities": list(data.common_probabilities.values()),
            **self.design(data).definition(data),
        }

    def efforts_for(self, data: DataSet) -> tuple[Effort, ...]:
        if self.design(data).people > FEW_PEOPLE:
            return self.efforts
        return tuple(replace(each, adapt_delta=1 - (1 - each.adapt_delta) / 3) for each in self.efforts)

    def equations(self, data: DataSet) -> list[str]:
        second = (
            [r"\operatorname{logit} P(o) = \beta_2\,[V(f,o) - V(f,o')]"] if data.task.second_choice else []
        )
        shift = r"\text{link}\,\theta(t) = \text{link}\,\theta + \theta_\text{moderator} \cdot m(t)"
        return [*self.rule(data).equations, *second, *([shift] if self.rule(data).shifts else [])]

    def describe(self, data: DataSet) -> list[str]:
        start = (
            "each visit, and carries on across its conditions"
            if data.is_running_task
            else "each condition and visit"
        )
        sentences = [
            self.rule(data).belief,
            f"Learning starts afresh in {start}. Missed trials teach nothing.",
        ]
        if data.skip_first:
            sentences.append("The skipped first trials teach, but their choices are not scored.")
        sentences += [_planning(data, self.rule(data)), *overview.rewards(data), *overview.forced(data)]
        if "run" in data.trials:
            sentences.append("Learning carries on from one run of a visit to the next.")
        if (rule := self.rule(data)).shifts:
            shifted = labels.joined(dict.fromkeys(shift.of.name for shift in rule.shifts))
            sentences.append(
                f"On each trial, {labels.joined(rule.moderators)} shifted {shifted} on the link's scale, by "
                "a slope that each participant has of their own."
            )
            sentences += moderators(data, rule.moderators).describe()
        groups = self.design(data)
        sentences += self.hierarchy(data).describe(with_effects=bool(self.covariates))
        if len(groups.conditions) > 1:
            sentences.append("Each condition has its own group means, and the SDs are shared.")
        if self.shared_mean:
            sentences.append(SHARED_MEAN)
        if groups.paired:
            sentences.append(
                f"A participant's {groups.repeats} share that person's effects, each with a normal deviation "
                "on top, whose SD has the same prior as the SD between participants."
            )
        else:
            sentences.append("All participants are fitted together, each with one set of parameters.")
        if self.covariates:
            sentences.append(
                f"The covariates {self.covariates.formula} predict every parameter on its link's scale. The "
                "group means hold where all of their codes are 0."
            )
        return [*filter(None, sentences), *groups.describe()]

    def stan_input(self, data: DataSet, earlier: Draws | None, build: Build) -> StanInput:
        groups, hierarchy = self.design(data), self.hierarchy(data)
        single, found = _first_guess(self, data, build)
        priors = _priors(groups, [hierarchy.prior(parameter) for parameter in hierarchy.normals])
        rng, size = np.random.default_rng(self.seed), len(hierarchy.parameters)
        draws = earlier or coordinates.guessed_draws(found, groups, len(hierarchy.betas), rng)
        visited = evenly_spaced(earlier["own"], VISITED_DRAWS) if earlier else None
        mixture = covering(single, coordinates.populations(draws, found), len(hierarchy.rates), visited, rng)
        group = coordinates.GroupCoordinates.of(found, draws, groups, priors.sd)
        given = {
            "units": len(groups.units),
            "people": groups.people,
            "person": groups.person + 1,
            "K": len(hierarchy.parameters),
            "betas": len(hierarchy.betas),
            "effects": groups.matrix.shape[1],
            "design": groups.matrix,
            "prior_mean": priors.mean,
            "prior_between": priors.between,
            "prior_shape": VAGUE_SD,
            **vars(group),
            **coordinates.of_people(found, groups),
            **mixture.density.stan_data(mixture.pieces),
        }
        inits, inv_metric = coordinates.starts(group.placed(draws), groups, size, rng)
        variables = tuple(dict.fromkeys(["own", *draws]))
        return StanInput(given, inits, variables, inv_metric, step_size=len(inv_metric) ** -0.25)

    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        return group_tables(draws, self.design(data), self.hierarchy(data))

    def extras(
        self, data: DataSet, draws: Draws, only: Collection[str] | None = None
    ) -> dict[str, pd.DataFrame]:
        rule, groups, hierarchy, played = (
            self.rule(data),
            self.design(data),
            self.hierarchy(data),
            sequences(data, self.moderated_by(data)),
        )
        unit = groups.unit_of(played.keys)

        def some_draws(count: int) -> dict[str, Floats]:
            return spaced_draws(draws["own"], hierarchy, unit, count)

        makers = {
            "pointwise": lambda: loo.pointwise(
                rule,
                some_draws(LOO_DRAWS if len(played.row) <= MANY_TRIALS else LOO_DRAWS // 2),
                data,
                played,
            ),
            "participants": lambda: participant_table(draws["own"], groups, hierarchy),
            "participant_draws": lambda: own_draws(draws["own"], groups, hierarchy),
            "pattern": lambda: stay_pattern(data, rule, some_draws(PATTERN_DRAWS), self.seed),
        }
        with ThreadPoolExecutor(2) as pool:  # NumPy lets another thread run while it works
            making = {
                name: pool.submit(make) for name, make in makers.items() if only is None or name in only
            }
        return {name: table.result() for name, table in making.items()}


def _priors(groups: Design, priors: list[Prior]) -> Priors:
    """A condition's mean has a parameter's own prior, and a covariate's effect has that of its SD."""
    is_mean = np.tile([not effect.parts for effect in groups.effects], len(groups.conditions))[:, None]
    mean, sd, between = (
        np.array([vars(prior)[name] for prior in priors], float) for name in ("mean", "sd", "between")
    )
    return Priors(np.where(is_mean, mean, 0), np.where(is_mean, sd, between), between)


@lru_cache(maxsize=1)
def _first_guess(model: Learning, data: DataSet, build: Build) -> tuple[Mixture, Guess]:
    """Under the weakly informative priors, since the paper's vague ones point nowhere."""
    groups, parameters = model.design(data), model.hierarchy(data).parameters
    played, lanes = sequences(data, model.moderated_by(data)), widest_lanes()
    names = [parameter.name for parameter in parameters]
    source, trials = kernel_input(model.rule(data), names, data, played, groups.unit_of(played.keys))
    density = Density(build(source, lanes), lanes, trials, np.ones(len(groups.units), int))
    priors = _priors(groups, [parameter.prior for parameter in parameters])
    spread = np.array([parameter.spread for parameter in parameters])
    return first_guess(density, groups.matrix, priors, spread, model.seed)


def _planning(data: DataSet, rule: type[Rule]) -> str:
    if issubclass(rule, LearntTransitions):
        return ""
    probabilities = data.common_probabilities
    if len(set(probabilities.values())) == 1:
        stated = f"{data.common_probability:g}"
    else:
        stated = ", ".join(f"{probability:g} in {name}" for name, probability in probabilities.items())
    source = "" if data.stated_common_probability else ", from their observed rate"
    return f"Any planning takes common transitions to have probability {stated}{source}."
