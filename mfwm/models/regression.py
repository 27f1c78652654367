"""The hierarchical logistic regression of stays: the paper's equation 8."""

from functools import lru_cache
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from mfwm import labels
from mfwm.errors import InputError
from mfwm.models.design import Design
from mfwm.models.model import Draws
from mfwm.models.regression_cells import Cells
from mfwm.models.regression_model import (
    PRIOR_SD,
    VARYING,
    HierarchicalRegression,
    Varying,
    estimates,
)
from mfwm.trials import overview
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import ALL, MissedRule, pairs
from mfwm.trials.table import Floats, Ints

__all__ = ["PRIOR_SD", "VARYING", "Regression", "Varying"]

TERMS = ["intercept", "reward", "transition", "reward_x_transition", "best_choice", "best_state"]
MAIN_TERMS = ["reward", "reward_x_transition"]
NO_CONTROLS = (
    "This has no control predictors for the better final state, so model-free learning alone could produce a "
    "reward × transition interaction."
)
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


# Unrewarded common and rare, then rewarded common and rare, with the controls at 0.
STAY_CELLS = predictors(np.array([-1, -1, 1, 1]), np.array([1, -1, 1, -1]), np.zeros(4, np.int64))


def logistic_fit(
    x: Floats, pairs: Floats, stays: Floats, prior_mean: Floats, precision: float
) -> tuple[Floats, Floats]:
    """Newton's method for each row of counts, under a normal prior: modes (rows, terms) and Hessians."""
    mode = np.zeros((len(pairs), x.shape[1]))
    for _ in range(25):
        p = expit(mode @ x.T)
        hessian = np.einsum("uc,ck,cl->ukl", pairs * p * (1 - p), x, x) + precision * np.eye(x.shape[1])
        slope = (stays - pairs * p) @ x - precision * (mode - prior_mean)
        mode += np.linalg.solve(hessian, slope[..., None])[..., 0].clip(-0.5, 0.5)
    return mode, hessian


@lru_cache(maxsize=16)
def _cells(data: DataSet, design: Design, subset: str, missed: MissedRule, terms: int) -> Cells:
    found = pairs(data, subset, missed)
    best = found["best_choice"].to_numpy(np.int64) if terms == len(TERMS) else 0
    cell = 6 * found["reward"].to_numpy(np.int64) + 3 * found["common"].to_numpy(np.int64) + best + 1
    stays = found["stay"].to_numpy(float)
    return Cells.of(design, design.unit_of(found), cell, stays, predictors(*CELLS.T)[:, :terms])


class Regression(HierarchicalRegression):
    main_terms = MAIN_TERMS

    kind: Literal["regression"] = "regression"
    subset: str = ALL
    missed: MissedRule = "bridge"
    controls: bool = True  # best_choice and best_state, where the data allow

    @property
    def title(self) -> str:
        return f"Regression of stays: {labels.subset(self.subset).lower()}"

    def choices(self) -> list[str]:
        words = {"no pairs across missed trials": self.missed == "break", "no controls": not self.controls}
        return [*super().choices(), *(word for word, holds in words.items() if holds)]

    def cautions(self, data: DataSet) -> list[str]:
        return [] if self.terms(data) == TERMS else [NO_CONTROLS]

    def terms(self, data: DataSet) -> list[str]:
        return TERMS if self.controls and data.knows_best_state else TERMS[:4]

    def cells(self, data: DataSet) -> Cells:
        return _cells(data, self.design(data), self.subset, self.missed, len(self.terms(data)))

    def check(self, data: DataSet) -> None:
        cells = self.cells(data)
        if not len(cells.unit):
            raise InputError(
                f"The subset {self.subset} has no pairs of trials in this data set, so there is "
                "nothing to fit."
            )
        terms = len(self.terms(data))
        if not cells.estimable(np.vstack([np.eye(terms), STAY_CELLS[:, :terms]]))[:, 0].any():
            raise InputError(" ".join(self.not_estimable(data)))

    def lacking(self, predictors: Floats) -> str:
        if not len(predictors):
            return "no pairs of trials"
        reward, transition = predictors[:, 1], predictors[:, 2]
        kinds = {
            "rewarded trials": reward > 0,
            "unrewarded trials": reward < 0,
            "rare transitions": transition < 0,
            "common transitions": transition > 0,
            "rewarded rare transitions": (reward > 0) & (transition < 0),
            "unrewarded rare transitions": (reward < 0) & (transition < 0),
            "rewarded common transitions": (reward > 0) & (transition > 0),
            "unrewarded common transitions": (reward < 0) & (transition > 0),
        }
        for name, cells in kinds.items():
            if not cells.any():
                return f"no pairs that begin with {name}"
        if predictors.shape[1] == len(TERMS) and not predictors[:, 4].any():
            return "no trials with a better final state"
        return "too few kinds of trial"

    def describe(self, data: DataSet) -> list[str]:
        terms = self.terms(data)
        written = " + ".join(labels.term(term, capital=False) for term in terms)
        sentences = [
            f"logit P(stay) = {written}, each predictor coded ±1 from the first trial of the pair.",
            *self.hierarchy(data),
            "Missed trials were dropped, and pairs were formed across the gap."
            if self.missed == "bridge"
            else "Pairs with a missed trial or a gap in the trial numbers between them were dropped.",
            *overview.runs(data),
        ]
        if len(terms) < len(TERMS):
            cause = (
                "they were switched off" if data.knows_best_state else "the reward probabilities are unknown"
            )
            sentences.append(
                f"The control predictors for the better choice and final state are left out, because {cause}."
            )
        elif unknown := int(data.scored["best_state"].isna().sum()):
            sentences.append(
                f"On {labels.count(unknown, 'trial')} neither final state is known to be better; there both "
                "controls are 0."
            )
        return sentences

    def equations(self, data: DataSet) -> list[str]:
        equation = r"\operatorname{logit} P(\text{stay}) = \beta_0 + \beta_r r + \beta_t t + \beta_{rt}\, r t"
        if len(self.terms(data)) == len(TERMS):
            equation += r" + \beta_c c + \beta_f f"
        return [equation]

    def pooled(self, data: DataSet) -> pd.DataFrame:
        """condition, term, estimate, se of an ordinary logistic regression on all pairs. Needs no Stan."""
        cells, terms = self.but(covariates={}).cells(data), self.terms(data)
        counts, stays = cells.matrix.T @ cells.counts, cells.matrix.T @ cells.totals
        mode, hessian = logistic_fit(cells.predictors, counts, stays, np.zeros(1), self.prior_sd**-2)
        error = np.sqrt(np.linalg.inv(hessian).diagonal(axis1=1, axis2=2))
        known = cells.estimable(np.eye(len(terms))).ravel()
        table = pd.DataFrame(product(cells.design.conditions, terms), columns=["condition", "term"])
        return table.assign(
            estimate=np.where(known, mode.ravel(), np.nan), se=np.where(known, error.ravel(), np.nan)
        )

    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        """Adds "stays": the group means' stay probabilities, with the controls and covariates at 0."""
        cells = self.cells(data)
        x = STAY_CELLS[:, : len(self.terms(data))]
        stays = np.where(cells.estimable(x), expit(self.group_draws(cells, draws) @ x.T), np.nan)[:, :, :, 0]
        rows = pd.DataFrame(
            product(cells.design.conditions, [0, 1], ["common", "rare"]),
            columns=["condition", "reward", "transition"],
        )
        return {
            **super().summarise(data, draws),
            "stays": estimates(rows, stays.reshape(*stays.shape[:2], -1)),
        }
