"""The hierarchical logistic regression of stays: the paper's equation 8."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from mfwm import labels
from mfwm.arrays import Floats
from mfwm.errors import InputError
from mfwm.models.design import Design
from mfwm.models.model import Draws
from mfwm.models.quantity import Quantity
from mfwm.models.regression.cells import Cells
from mfwm.models.regression.hierarchy import (
    HierarchicalRegression,
    estimated,
)
from mfwm.tasks.form import ALL, CONTROLS, TaskForm, Term, term_columns, term_name
from mfwm.trials import overview
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MissedRule, pairs

NO_CONTROLS = (
    "This has no control predictors for the better final state, so model-free learning alone could produce a "
    "reward × transition interaction."
)


@lru_cache(maxsize=16)
def _cells(data: DataSet, design: Design, subset: str, missed: MissedRule, terms: tuple[Term, ...]) -> Cells:
    found = pairs(data, subset, missed)
    alike = found.groupby(list(dict.fromkeys(name for term in terms for name in term)))
    predictors = term_columns(alike.size().index.to_frame(), terms)
    stays = found["stay"].to_numpy(float)
    return Cells.of(design, design.unit_of(found), alike.ngroup().to_numpy(), stays, predictors)


class Regression(HierarchicalRegression):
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

    @property
    def outcome(self) -> str:
        return "stays" if self.subset == ALL else f"stays ({labels.subset(self.subset).lower()})"

    def label(self, name: str) -> str:
        return labels.term(name, capital=False)

    def quantities(self, tables: Mapping[str, pd.DataFrame]) -> list[Quantity]:
        task = TaskForm.with_split_in(tables["stays"].columns)
        main, names = (
            task.main_terms(self.subset),
            [task.planning_term, *task.term_names(self.subset)[1:], "intercept"],
        )
        return [
            Quantity(name, labels.term(name), name, "log odds", is_main=name in main)
            for name in dict.fromkeys(names)
        ]

    def for_scores(self, data: DataSet) -> Self:
        plain = super().for_scores(data)
        return plain.but(varying="all") if plain.varying == "intercept" else plain

    def has_controls(self, data: DataSet) -> bool:
        return self.controls and data.knows_best_state

    def cautions(self, data: DataSet) -> list[str]:
        return [] if self.has_controls(data) else [NO_CONTROLS]

    def products(self, data: DataSet) -> tuple[Term, ...]:
        """Each term, as the predictors that it multiplies."""
        return (*data.task.terms(self.subset), *(CONTROLS if self.has_controls(data) else []))

    def terms(self, data: DataSet) -> list[str]:
        return [term_name(term) for term in self.products(data)]

    def cells(self, data: DataSet) -> Cells:
        return _cells(data, self.design(data), self.subset, self.missed, self.products(data))

    def _bars(self, data: DataSet) -> Floats:
        """(the task's cells, terms), with the controls at 0."""
        return data.task.coding(self.subset).reindex(columns=self.terms(data), fill_value=0).to_numpy()

    def check(self, data: DataSet) -> None:
        cells = self.cells(data)
        if not len(cells.unit):
            raise InputError(
                f"The subset {self.subset} has no pairs of trials in this data set, so there is "
                "nothing to fit."
            )
        terms = len(self.terms(data))
        if not cells.estimable(np.vstack([np.eye(terms), self._bars(data)]))[:, 0].any():
            raise InputError(" ".join(self.not_estimable(data)))

    def lacking(self, data: DataSet, cells: pd.DataFrame) -> str:
        if cells.empty:
            return "no pairs of trials"
        outcomes = {"rewarded": cells["reward"] > 0, "unrewarded": cells["reward"] <= 0}
        transitions = {"rare": cells["transition"] < 0, "common": cells["transition"] > 0}
        kinds = {f"{name} trials": rows for name, rows in outcomes.items()}
        kinds |= {f"{name} transitions": rows for name, rows in transitions.items()}
        for transition, outcome in product(transitions, outcomes):
            kinds[f"{outcome} {transition} transitions"] = outcomes[outcome] & transitions[transition]
        for name, rows in kinds.items():
            if not rows.any():
                return f"no pairs that begin with {name}"
        if self.has_controls(data) and not cells["best_choice"].any():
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
        if not self.has_controls(data):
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
        if self.has_controls(data):
            equation += r" + \beta_c c + \beta_f f"
        return [equation]

    def summarise(self, data: DataSet, draws: Draws) -> dict[str, pd.DataFrame]:
        """Adds "stays": the group means' stay probabilities, with the controls and covariates at 0."""
        cells = self.cells(data)
        x = self._bars(data)
        stays = np.where(cells.estimable(x), expit(self.group_draws(cells, draws) @ x.T), np.nan)[:, :, :, 0]
        rows = pd.DataFrame({"condition": cells.design.conditions}).merge(
            data.task.cells(self.subset), how="cross"
        )
        return {
            **super().summarise(data, draws),
            "stays": estimated(rows, stays.reshape(*stays.shape[:2], -1)),
        }
