"""The hierarchical logistic regression of stays: the paper's equation 8."""

from collections.abc import Mapping
from itertools import product
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from mfwm import labels
from mfwm.arrays import Floats
from mfwm.errors import InputError
from mfwm.models.model import Draws
from mfwm.models.quantity import Quantity
from mfwm.models.regression.hierarchy import (
    HierarchicalRegression,
    estimated,
)
from mfwm.tasks.form import ALL, CONTROLS, Term, term_name
from mfwm.trials import overview
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import moderators
from mfwm.trials.pairs import MissedRule, pairs

NO_CONTROLS = (
    "This has no control predictors for the better final state, so model-free learning alone could produce a "
    "reward × transition interaction."
)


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
        rows = tables["terms"].to_dict("records")
        return [
            Quantity(row["term"], row["label"], row["term"], "log odds", is_main=row["is_main"])
            for row in rows
        ]

    def shown_terms(self, data: DataSet) -> pd.DataFrame:
        task = data.task
        names = pd.Series([task.planning_term, *task.term_names(self.subset)[1:], "intercept"])
        table = pd.DataFrame({"term": names, "label": names.map(labels.term)}).drop_duplicates()
        return table.assign(is_main=table["term"].isin(task.main_terms(self.subset)))

    def for_scores(self, data: DataSet) -> Self:
        plain = super().for_scores(data)
        return plain.but(varying="all") if plain.varying == "intercept" else plain

    def has_controls(self, data: DataSet) -> bool:
        return self.controls and data.knows_best_state and data.task.has_transitions

    def cautions(self, data: DataSet) -> list[str]:
        lacks_controls = data.task.has_transitions and not self.has_controls(data)
        return [*super().cautions(data), *([NO_CONTROLS] if lacks_controls else [])]

    def plain_terms(self, data: DataSet) -> list[Term]:
        return [*data.task.terms(self.subset), *(CONTROLS if self.has_controls(data) else [])]

    def observed(self, data: DataSet) -> pd.DataFrame:
        """A pair takes the moderators of its second trial."""
        found = pairs(data, self.subset, self.missed)
        return found.assign(outcome=found["stay"], place=found["first"] + 1)

    def definition(self, data: DataSet) -> dict[str, Any]:
        decided = super().definition(data)
        if not data.task.has_transitions:
            decided["terms"] = self.terms(data)
        return decided

    def _bars(self, data: DataSet) -> Floats:
        """(the task's cells, terms), with the controls and moderators at 0."""
        return data.task.coding(self.subset).reindex(columns=self.terms(data), fill_value=0).to_numpy()

    def check(self, data: DataSet) -> None:
        super().check(data)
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
        transitions = {}
        if data.task.has_transitions:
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
        written = " + ".join(self.label(term_name(term)) for term in self.plain_terms(data))
        sentences = [f"logit P(stay) = {written}, each predictor {data.task.coded}."]
        if data.task.graded:
            sentences += [*overview.rewards(data), "Reward is −1 at the lowest amount and +1 at the highest."]
        if self.moderators:
            sentences.append(
                f"Every term was also crossed with {labels.joined(self.moderators)}, from the pair's "
                f"second trial."
            )
        sentences += [
            *moderators(data, self.moderators).describe(),
            *self.hierarchy(data),
            "Missed trials were dropped, and pairs were formed across the gap."
            if self.missed == "bridge"
            else "Pairs with a missed trial or a gap in the trial numbers between them were dropped.",
            *overview.runs(data),
        ]
        if not data.task.has_transitions:
            return sentences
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
        return [rf"\operatorname{{logit}} P(\text{{stay}}) = {self.linear(data)}", *self.moderation]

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
