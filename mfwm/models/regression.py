"""The hierarchical logistic regression of stays: the paper's equation 8."""

from dataclasses import dataclass
from itertools import product
from typing import Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from mfwm.errors import InputError, listed
from mfwm.models.model import (
    CHAINS,
    Draws,
    Effort,
    Model,
    Program,
    StanInput,
    draws_table,
    interval,
    summary,
    with_contrasts,
)
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import ALL, MissedRule, pairs
from mfwm.trials.table import Floats, Ints, codes

Varying = Literal["all", "intercept"]
VARYING: tuple[Varying, ...] = get_args(Varying)
TERMS = ["intercept", "reward", "transition", "reward_x_transition", "best_choice", "best_state"]
MAIN_TERMS = ["reward", "reward_x_transition"]
PRIOR_SD = 5.0
# reward, transition and best_choice of each cell; best_choice is 0 where no state is the better one.
CELLS = np.array(list(product([-1, 1], [-1, 1], [-1, 0, 1])))


def predictors(reward: Ints, transition: Ints, best_choice: Ints) -> Floats:
    """(rows, TERMS). best_state is best_choice × transition: a rare transition reverses the aim."""
    columns = [
        np.ones(len(reward)),
        reward,
        transition,
        reward * transition,
        best_choice,
        best_choice * transition,
    ]
    return np.column_stack(columns)


@dataclass(frozen=True)
class Counts:
    """One subset's pairs as binomial cells. A unit is a participant in a condition."""

    conditions: list[str]  # those that have pairs
    participant: Ints  # (units,) into DataSet.participants
    condition: Ints  # (units,) into `conditions`
    predictors: Floats  # (cells, terms)
    pairs: Ints  # (units, cells)
    stays: Ints  # (units, cells)


def logistic_fit(
    x: Floats, pairs: Ints, stays: Ints, prior_mean: Floats, precision: float
) -> tuple[Floats, Floats]:
    """Newton's method for each row of counts, under a normal prior: modes (rows, terms) and Hessians."""
    mode = np.zeros((len(pairs), x.shape[1]))
    for _ in range(25):
        p = expit(mode @ x.T)
        hessian = np.einsum("uc,ck,cl->ukl", pairs * p * (1 - p), x, x) + precision * np.eye(x.shape[1])
        slope = (stays - pairs * p) @ x - precision * (mode - prior_mean)
        mode += np.linalg.solve(hessian, slope[..., None])[..., 0].clip(-0.5, 0.5)
    return mode, hessian


class Regression(Model):
    program = Program("regression.stan")
    efforts = (
        Effort(warmup=300, draws=1250, most_draws=4000, adapt_delta=0.85),
        Effort(warmup=600, draws=2000, adapt_delta=0.95),
        Effort(warmup=1000, draws=2000, adapt_delta=0.995, max_treedepth=12, thin=3),
    )

    kind: Literal["regression"] = "regression"
    subset: str = ALL
    varying: Varying = "all"
    missed: MissedRule = "bridge"
    controls: bool = True  # best_choice and best_state, where the data allow
    covariate: str | None = None
    prior_sd: float = Field(default=PRIOR_SD, gt=0)

    @property
    def title(self) -> str:
        return f"Regression, {self.subset}, varying {self.varying}"

    def terms(self, data: DataSet) -> list[str]:
        return TERMS if self.controls and data.knows_best_state else TERMS[:4]

    def check(self, data: DataSet) -> None:
        if pairs(data, self.subset, self.missed).empty:
            raise InputError(
                f"The subset {self.subset} has no pairs of trials in this data set, so there is "
                "nothing to fit."
            )
        if self.covariate:
            self._covariate(data)

    def _covariate(self, data: DataSet) -> Floats:
        """Each participant's z-score."""
        if self.covariate not in data.covariates:
            raise InputError(
                f"There is no covariate {self.covariate!r}. This data set has: "
                f"{listed(data.covariates) or 'none'}."
            )
        values = data.covariates[self.covariate].groupby(level="participant", sort=False).first()
        if values.isna().any():
            raise InputError(
                f"{self.covariate} is unknown for {listed(values.index[values.isna()])}. Add it, or exclude "
                "them by hand."
            )
        if values.nunique() < 2:
            raise InputError(f"{self.covariate} is the same for everyone, so it can't explain anything.")
        return ((values - values.mean()) / values.std()).to_numpy()

    def describe(self, data: DataSet) -> list[str]:
        terms = self.terms(data)
        sentences = [
            f"logit P(stay) = {' + '.join(terms)}, each predictor coded ±1 from the first trial of the pair.",
            "Every coefficient varies between participants."
            if self.varying == "all"
            else "Only the intercept varies between participants.",
            f"Each condition has its own group means, with prior Normal(0, {self.prior_sd:g}). The SDs "
            "between participants are shared by the conditions, with prior half-Normal(0, "
            f"{self.prior_sd:g}).",
            "Missed trials were dropped and pairs formed across the gap (bridge)."
            if self.missed == "bridge"
            else "Pairs with a missed trial or a gap in the trial numbers between them were dropped (break).",
        ]
        if len(terms) < len(TERMS):
            cause = (
                "they were switched off" if data.knows_best_state else "the reward probabilities are unknown"
            )
            sentences.append(
                f"The control predictors best_choice and best_state are left out, because {cause}."
            )
        elif unknown := data.completed["best_state"].isna().sum():
            sentences.append(
                f"On {unknown:,} trials neither final state is known to be better; there both controls are 0."
            )
        if data.paired:
            sentences.append(
                "Conditions are paired: a participant's effects are shared between them, with a normal "
                "deviation in each, whose SD has the same half-normal prior."
            )
        if self.covariate:
            sentences.append(
                f"{self.covariate}, as a z-score across participants, interacts with every term in each "
                "condition, with the group means' prior. The group means are those at its average."
            )
        return sentences

    def counts(self, data: DataSet) -> Counts:
        found, terms = pairs(data, self.subset, self.missed), self.terms(data)
        best = found["best_choice"].to_numpy(np.int64) * ("best_choice" in terms)
        cell = 6 * found["reward"].to_numpy(np.int64) + 3 * found["common"].to_numpy(np.int64) + best + 1
        width = len(data.conditions)
        keys, unit = np.unique(
            codes(found["participant"]) * width + codes(found["condition"]), return_inverse=True
        )
        total, stayed = (
            np.bincount(unit * len(CELLS) + cell, weights, len(keys) * len(CELLS))
            .reshape(-1, len(CELLS))
            .astype(np.int64)
            for weights in (None, found["stay"])
        )
        present, condition = np.unique(keys % width, return_inverse=True)
        used = total.any(axis=0)
        x = predictors(*CELLS[used].T)[:, : len(terms)]
        return Counts(
            [data.conditions[c] for c in present],
            keys // width,
            condition,
            x,
            total[:, used],
            stayed[:, used],
        )

    def pooled(self, data: DataSet) -> pd.DataFrame:
        """condition, term, estimate, se of an ordinary logistic regression on all pairs. Needs no Stan."""
        counts, terms = self.counts(data), self.terms(data)
        member = np.eye(len(counts.conditions), dtype=np.int64)[counts.condition].T
        mode, hessian = logistic_fit(
            counts.predictors, member @ counts.pairs, member @ counts.stays, np.zeros(1), self.prior_sd**-2
        )
        error = np.sqrt(np.linalg.inv(hessian).diagonal(axis1=1, axis2=2))
        table = pd.DataFrame(product(counts.conditions, terms), columns=["condition", "term"])
        return table.assign(estimate=mode.ravel(), se=error.ravel())

    def stan_input(self, data: DataSet, earlier: Draws | None = None) -> StanInput:
        counts = self.counts(data)
        x, (units, cells) = counts.predictors, counts.pairs.shape
        terms = x.shape[1]
        varying = terms if self.varying == "all" else 1
        person = np.unique(counts.participant, return_inverse=True)[1]
        design = np.eye(len(counts.conditions))[counts.condition]
        if self.covariate:
            design = np.hstack([design, design * self._covariate(data)[counts.participant, None]])

        def by_person(values: np.ndarray) -> np.ndarray:
            return pd.DataFrame(values).groupby(person).sum().to_numpy()

        overall = logistic_fit(
            x, counts.pairs.sum(axis=0)[None], counts.stays.sum(axis=0)[None], np.zeros(1), 1
        )[0]
        own, hessian = logistic_fit(x, by_person(counts.pairs), by_person(counts.stays), overall, 1)
        people, paired = len(own), len(own) < units
        rng = np.random.default_rng(self.seed)
        start = np.zeros((design.shape[1], terms))
        start[: len(counts.conditions)] = overall
        return StanInput(
            data={
                **{"cells": cells, "terms": terms, "varying": varying, "units": units, "people": people},
                **{"effects": design.shape[1], "predictors": x, "design": design, "prior_sd": self.prior_sd},
                "pairs": counts.pairs.T.ravel(),
                "stays": counts.stays.T.ravel(),
                "person": person + 1,
                "person_design": by_person(design) / np.bincount(person)[:, None],
                "guess": own[:, :varying],
                "information": np.median(hessian.diagonal(axis1=1, axis2=2), axis=0)[:varying],
            },
            inits=[
                {
                    "group": start + rng.normal(0, 0.5, start.shape),
                    "sigma": rng.uniform(0.1, 1, varying),
                    "tau": rng.uniform(0.1, 1, varying * paired),
                }
                for _ in range(CHAINS)
            ],
            variables=("group", "sigma", *(["tau"] if paired else [])),
        )

    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        conditions, terms = self.counts(data).conditions, self.terms(data)
        means = draws["group"][:, :, : len(conditions)]  # (chain, draw, condition, term)
        effects, names = means, terms
        if self.covariate:
            effects = np.concatenate([means, draws["group"][:, :, len(conditions) :]], axis=3)
            names = [*terms, *(f"{term}_x_{self.covariate}" for term in terms)]
        labels, effects = with_contrasts(conditions, effects)
        flat = effects.reshape(*effects.shape[:2], -1)
        table = summary(pd.DataFrame(product(labels, names), columns=["condition", "term"]), flat)
        table["p_positive"] = (flat > 0).mean(axis=(0, 1))
        table["contrast"] = table.index >= len(conditions) * len(names)

        levels = {"sigma": "between participants", "tau": "between a participant's conditions"}
        spread = [
            (levels[name], term) for name in levels if name in draws for term in terms[: draws[name].shape[2]]
        ]
        sds = np.concatenate([draws[name] for name in levels if name in draws], axis=2)

        cells = pd.DataFrame(
            product(conditions, [0, 1], ["common", "rare"]), columns=["condition", "reward", "transition"]
        )
        x = predictors(np.array([-1, -1, 1, 1]), np.array([1, -1, 1, -1]), np.zeros(4, np.int64))[
            :, : len(terms)
        ]
        kept = flat[:, :, : len(conditions) * len(names)]
        return {
            "summary": table,
            "spread": summary(pd.DataFrame(spread, columns=["level", "term"]), sds),
            "stays": cells.assign(**interval(expit(means @ x.T).reshape(-1, len(cells)))),
            "draws": draws_table(kept),
        }
