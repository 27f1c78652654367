"""What the regressions of stays and of response times share: the hierarchy, its priors, and the tables."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, product
from typing import Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field

from mfwm import labels
from mfwm.arrays import Bools, Floats
from mfwm.errors import InputError
from mfwm.models.design import Design, design
from mfwm.models.factors import Factor, parts_of
from mfwm.models.model import (
    SHARED_MEAN,
    Build,
    Draws,
    Effort,
    Model,
    Program,
    StanInput,
    borderline,
    draws_table,
    interval,
    participant_draws,
    summary,
    with_contrasts,
)
from mfwm.models.regression import coordinates
from mfwm.models.regression.cells import Cells
from mfwm.models.regression.coordinates import LKJ_SHAPE
from mfwm.tasks.form import Term, term_columns, term_name
from mfwm.trials.coding import Part
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import CONDITION, moderators
from mfwm.trials.table import MODERATOR

Varying = Literal["all", "independent", "intercept"]
VARYING: tuple[Varying, ...] = get_args(Varying)
PRIOR_SD = 5.0
MAX_TERMS = 24  # as in stan/regression.stan
MAX_EFFECTS = 120  # on each term, over all conditions
LARGE = 2_000  # participants' coefficients
FEW = 8  # participants, beyond one for each effect
SMALL = 100  # with up to this many units, more draws cost about a second
INTERCEPT_ONLY = (
    "Only the intercept differs between participants in this model, so the other terms' intervals are "
    "too narrow if people differ in those terms."
)


@lru_cache(maxsize=16)
def _cells(data: DataSet, design: Design, model: "HierarchicalRegression") -> Cells:
    found, terms = model.observations(data), model.products(data)
    alike = found.groupby(list(dict.fromkeys(name for term in terms for name in term)))
    predictors = term_columns(alike.size().index.to_frame(), terms)
    unit, outcome = design.unit_of(found), found["outcome"].to_numpy(float)
    cells = Cells.of(design, unit, alike.ngroup().to_numpy(), outcome, predictors)
    return replace(cells, sum_of_squares=float((outcome[unit >= 0] ** 2).sum())) if model.is_normal else cells


class HierarchicalRegression(Model):
    is_normal: ClassVar[bool] = False  # whether the outcome is, or else it is 0 or 1
    program = Program("regression.stan", "regression_units.hpp", ("printing.hpp",))
    efforts = (
        Effort(warmup=75, draws=600, most_draws=2400, learns_metric=False),
        Effort(warmup=300, draws=1000, most_draws=3000, adapt_delta=0.95),
        Effort(warmup=1000, draws=1000, most_draws=3000, adapt_delta=0.995, max_treedepth=12, thin=3),
    )
    estimates, score, is_quick = "term", "mean", True

    varying: Varying = "all"
    prior_sd: float = Field(default=PRIOR_SD, gt=0)

    @abstractmethod
    def plain_terms(self, data: DataSet) -> list[Term]:
        """Without the moderators. The intercept comes first."""

    @abstractmethod
    def observed(self, data: DataSet) -> pd.DataFrame:
        """participant, condition, visit, outcome, the predictors, and its trial's "place" in `completed`."""

    @abstractmethod
    def shown_terms(self, data: DataSet) -> pd.DataFrame:
        """term, label and is_main of the plain terms that aren't controls, the most asked about first."""

    def observations(self, data: DataSet) -> pd.DataFrame:
        """What is `observed`, with the codes of the moderators."""
        found = self.observed(data)
        codes = moderators(data, self.moderators).codes.take(found["place"].to_numpy())
        return found.join(codes.add_prefix(MODERATOR).set_axis(found.index))

    def products(self, data: DataSet) -> list[Term]:
        """Each term, as the columns of `observations` that it multiplies. Moderators cross every term."""
        plain, effects = self.plain_terms(data), moderators(data, self.moderators).effects
        return [*plain, *((*term, MODERATOR + effect) for effect in effects for term in plain)]

    def parts(self, data: DataSet, quantities: Collection[str] = ()) -> dict[str, frozenset[Part]]:
        plain = {term_name(term): parts_of(term) for term in self.plain_terms(data)}
        return plain | {
            f"{name}_x_{effect}": parts | {part}
            for effect, part in moderators(data, self.moderators).parts.items()
            for name, parts in plain.items()
        }

    def terms(self, data: DataSet) -> list[str]:
        """The names of the `products`."""
        return list(self.parts(data))

    def term_table(self, data: DataSet) -> pd.DataFrame:
        """The `shown_terms`, alone and with each moderator, whose words are in the column "moderator"."""
        plain = self.shown_terms(data)
        moderated = [
            plain.assign(
                term=plain["term"] + f"_x_{effect}", label=plain["label"] + f" × {words}", moderator=words
            )
            for effect, words in moderators(data, self.moderators).words.items()
        ]
        return pd.concat([plain.assign(moderator=""), *moderated], ignore_index=True)

    def factors(self, data: DataSet) -> list[Factor]:
        split, (high, low) = data.task.split, data.task.after_outcomes
        own = [
            Factor.predictor("reward", low=("0", low), high=("1", high)),
            Factor.predictor(
                split.predictor, low=(split.levels[1], split.when[1]), high=(split.levels[0], split.when[0])
            ),
        ]
        return [*super().factors(data), *(each for each in own if (each.name,) in self.plain_terms(data))]

    def cells(self, data: DataSet) -> Cells:
        return _cells(data, self.design(data), self)

    def check(self, data: DataSet) -> None:
        if CONDITION in self.moderators:
            raise InputError(
                "Each condition has its own coefficients already, so it needn't be a moderator here."
            )
        if (count := len(self.terms(data))) > MAX_TERMS:
            raise InputError(
                f"These moderators make {count} terms, past the limit of {MAX_TERMS}. Use fewer, or leave "
                "out any control predictors."
            )

    def design(self, data: DataSet) -> Design:
        found = design(data, self.covariates, by_visit=self.by_visit, shared_mean=self.shared_mean)
        if len(found.conditions) * len(found.effects) > MAX_EFFECTS:
            raise InputError(
                f"With {len(found.conditions)} conditions, these covariates make more than {MAX_EFFECTS} "
                "effects on each term. Use fewer covariates or interactions."
            )
        return found

    def definition(self, data: DataSet) -> dict[str, Any]:
        decided = {"prior_sd": self.prior_sd, "lkj_shape": LKJ_SHAPE, **self.design(data).definition(data)}
        return decided | ({"moderators": moderators(data, self.moderators).digest} if self.moderators else {})

    def choices(self) -> list[str]:
        forms = {"independent": ["uncorrelated effects"], "intercept": ["only the intercept varying"]}
        prior = [f"prior SD {self.prior_sd:g}"] if self.prior_sd != PRIOR_SD else []
        return [*super().choices(), *forms.get(self.varying, []), *prior]

    def cautions(self, data: DataSet) -> list[str]:
        return (
            [INTERCEPT_ONLY] if self.varying == "intercept" and (self.covariates or self.moderators) else []
        )

    def notes(self, data: DataSet) -> list[str]:
        people = f"The model has {labels.count(self.cells(data).people, 'participant')}."
        return [people, *self.not_estimable(data)]

    def hierarchy(self, data: DataSet) -> list[str]:
        """Sentences on what varies, the covariates and the priors."""
        cells, prior = self.cells(data), f"Normal(0, {self.prior_sd:g})"
        sentences = [
            {
                "all": "Every coefficient varies between participants, and their correlations have the "
                f"prior LKJ({LKJ_SHAPE:g}).",
                "independent": "Every coefficient varies between participants, independently of the others.",
                "intercept": "Only the intercept varies between participants.",
            }[self.varying]
        ]
        several = len(cells.design.conditions) > 1
        if several:
            sentences.append(
                f"Each condition has its own group means, with prior {prior}. The SDs between participants "
                f"are shared by the conditions, with prior half-{prior}."
            )
        else:
            sentences.append(
                f"Group means have the prior {prior}, and SDs between participants half-{prior}."
            )
        if self.shared_mean:
            sentences.append(SHARED_MEAN)
        if cells.paired:
            sentences.append(
                f"A participant's effects are shared between their {cells.design.repeats}, with an "
                "independent normal deviation in each, whose SD has the same half-normal prior."
            )
        if self.covariates:
            crossed = labels.joined([" × ".join(term) for term in self.covariates.terms])
            where = " in each condition" if several else ""
            sentences.append(f"Every term{where} was crossed with {crossed}, with the group means' prior.")
        return [*sentences, *cells.design.describe(), *self.not_estimable(data)]

    def linear(self, data: DataSet) -> str:
        """The sum of the plain terms, as LaTeX."""
        products = ["".join(data.task.letters[name] for name in term) for term in self.plain_terms(data)[1:]]
        return r"\beta_0" + "".join(rf" + \beta_{{{letters}}}\, {letters}" for letters in products)

    @property
    def moderation(self) -> list[str]:
        """Its equation, if there is any."""
        return [r"\beta = \beta_\text{mean} + \beta_\text{moderator}\, m"] if self.moderators else []

    def not_estimable(self, data: DataSet) -> list[str]:
        """A sentence for each condition in which the data can't tell some terms apart."""
        cells, terms = self.cells(data), self.terms(data)
        found, sentences = cells.design, []
        for number, known in enumerate(cells.estimable(np.eye(len(terms)))):
            if known.all():
                continue
            lost = [terms[k] for k in np.flatnonzero(~known[0])]
            what = labels.joined([labels.term(term, capital=False) for term in lost])
            where = f"In {found.conditions[number]}, there" if len(found.conditions) > 1 else "There"
            filled = cells.filled(found.condition[cells.unit] == number)
            sentences.append(
                f"{where} are {self.lacking(data, pd.DataFrame(filled, columns=terms))}, so "
                f"{what or 'some effects of the covariates'} can't be estimated."
            )
        return sentences

    @abstractmethod
    def lacking(self, data: DataSet, cells: pd.DataFrame) -> str:
        """What is missing from data that fill only these rows of terms, as in "no rare transitions"."""

    def _sampled(self, cells: Cells) -> list[int]:
        return coordinates.sampled_terms(cells, self.varying == "all", self.prior_sd)

    def group_draws(self, cells: Cells, draws: Draws) -> Floats:
        """(chain, draw, condition, effect, term). A term that isn't sampled is 0: ask `Cells.estimable`."""
        sampled, found = draws["group"], cells.design
        group = np.zeros((*sampled.shape[:3], cells.terms))
        group[..., self._sampled(cells)] = sampled
        return group.reshape(*group.shape[:2], len(found.conditions), len(found.effects), -1)

    def _varying(self, cells: Cells) -> int:
        """How many of the sampled terms vary. They are the first ones."""
        return 1 if self.varying == "intercept" else len(cells.distinct_terms)

    def efforts_for(self, data: DataSet) -> tuple[Effort, ...]:
        first, *later = self.efforts
        cells = self.cells(data)
        if len(cells.unit) * self._varying(cells) > LARGE:
            # So large a posterior is close to normal, and longer steps halve the length of a trajectory.
            first = replace(first, warmup=50, adapt_delta=0.68)
        elif cells.people - len(cells.design.effects) < FEW:
            # The SDs can then be anything from nothing to huge, and long steps diverge.
            first = replace(first, adapt_delta=max(first.adapt_delta, 0.95))
        if len(cells.unit) <= SMALL:  # `wants_more` takes these to the limit if an interval is borderline
            first = replace(first, most_draws=min(first.most_draws, 1500))
        return (first, *later)

    def stan_input(self, data: DataSet, earlier: Draws | None, build: Build) -> StanInput:
        cells = self.cells(data)
        sampled = cells.with_terms(self._sampled(cells))
        # Small fits fail when nearly everyone always stays, where the likelihood is far from normal.
        trust = 0.2 if earlier is not None and len(cells.unit) <= SMALL else 1.0
        return coordinates.stan_input(
            sampled, self._varying(cells), self.varying == "all", self.prior_sd, self.seed, trust
        )

    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        cells, terms = self.cells(data), self.terms(data)
        conditions, known = cells.design.conditions, cells.estimable(np.eye(len(terms)))
        effects = np.where(known, self.group_draws(cells, draws), np.nan)
        names = [effect.on(term) for effect in cells.design.effects for term in terms]
        rows, effects = with_contrasts(conditions, effects.reshape(*effects.shape[:3], -1))
        flat = effects.reshape(*effects.shape[:2], -1)
        table = estimated(pd.DataFrame(product(rows, names), columns=["condition", "term"]), flat)
        table["p_positive"] = np.where(table["estimable"], (flat > 0).mean(axis=(0, 1)), np.nan)
        table["contrast"] = table.index >= known.size
        return {
            "summary": table,
            "draws": draws_table(flat[:, :, : known.size]),
            "terms": self.term_table(data),
            "sample": pd.DataFrame(
                {
                    "participants": [cells.people],
                    "units": len(cells.unit),
                    "observations": int(cells.counts.sum()),
                }
            ),
            **self._spreads(cells, terms, np.max(known[:, 0], axis=0), draws),
        }

    def _spreads(self, cells: Cells, terms: list[str], known: Bools, draws: Draws) -> dict[str, pd.DataFrame]:
        """The tables "spread", "correlations" and "reliability". Stan's SDs have either sign."""
        varying = terms[:1] if self.varying == "intercept" else terms
        sampled = self._sampled(cells)[: self._varying(cells)]

        def by_term(values: Floats) -> Floats:
            full = np.full((*values.shape[:2], len(varying)), np.nan)
            full[:, :, sampled] = values
            return np.where(known[: len(varying)], full, np.nan)

        sigma = by_term(np.abs(draws["sigma"]))
        rows, sds, tables = [("between participants", term) for term in varying], [sigma], {}
        if cells.paired:
            tau = by_term(np.abs(draws["tau"]))
            rows += [(f"between a participant's {cells.design.repeats}", term) for term in varying]
            sds.append(tau)
            tables["reliability"] = estimated(pd.DataFrame({"term": varying}), sigma**2 / (sigma**2 + tau**2))
        if cells.normal:
            rows.append(("between trials", "residual"))
            sds.append(draws["residual_sd"])
        tables["spread"] = estimated(
            pd.DataFrame(rows, columns=["level", "term"]), np.concatenate(sds, axis=2)
        )
        if self.varying == "all":
            factor = np.sign(draws["sigma"])[..., None] * draws["correlation_factor"]
            both = list(combinations(range(len(terms)), 2))
            matrix = np.full((*factor.shape[:2], len(terms), len(terms)), np.nan)
            down, across = np.ix_(sampled, sampled)
            matrix[:, :, down, across] = factor @ factor.mT
            matrix[:, :, ~np.outer(known, known)] = np.nan
            named = pd.DataFrame([(terms[a], terms[b]) for a, b in both], columns=["term", "other_term"])
            tables["correlations"] = estimated(named, matrix[:, :, *np.transpose(both)])
        return tables

    def wants_more(self, tables: Mapping[str, pd.DataFrame]) -> bool:
        rows = tables["summary"]
        main = rows[
            rows["term"].isin([each.name for each in self.quantities(tables) if each.is_main])
            & rows["estimable"]
        ]
        return tables["sample"]["units"][0] <= SMALL and any(borderline(row) for _, row in main.iterrows())

    def extras(
        self, data: DataSet, draws: Draws, only: Collection[str] | None = None
    ) -> dict[str, pd.DataFrame]:
        if only is not None and "participants" not in only:
            return {}
        cells, terms = self.cells(data), self.terms(data)
        group, own, place = draws["group"], draws["own"], np.argsort(coordinates.rounds(cells)[0])
        known = np.min(cells.estimable(np.eye(len(terms))), axis=1)[cells.design.condition[cells.unit]]
        units, estimates, thinned = cells.design.units.iloc[cells.unit], [], []
        for number, term in enumerate(terms):
            values = np.full((*own.shape[:2], len(units)), np.nan)
            if number in cells.distinct_terms:
                k = self._sampled(cells).index(number)
                values = own[:, :, place, k] if k < own.shape[3] else group[..., k] @ cells.matrix.T
                values[..., ~known[:, number]] = np.nan
            estimates.append(units.assign(term=term, **interval(values.reshape(-1, len(units)))))
            thinned.append(participant_draws(units.assign(name=term), values, len(terms)))
        return {
            "participants": pd.concat(estimates).sort_index(kind="stable").reset_index(drop=True),
            "participant_draws": pd.concat(thinned, ignore_index=True),
        }


def estimated(rows: pd.DataFrame, draws: Floats) -> pd.DataFrame:
    """As `summary`, where quantities that can't be estimated have NaN draws. Their rows get no numbers."""
    known = ~np.isnan(draws[0, 0])
    numbers = summary(pd.DataFrame(index=rows.index[known]), draws[:, :, known]) if known.any() else None
    columns = ["mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail"]
    return rows.join(pd.DataFrame(numbers, columns=columns, dtype=float)).assign(estimable=known)
