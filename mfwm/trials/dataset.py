"""A trial table with what is known about it."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mfwm.trials.table import codes, names


@dataclass(frozen=True, eq=False)
class DataSet:
    """People or agents. Nothing changes it after it is made, so its digest is worked out once."""

    trials: pd.DataFrame  # made by trial_table
    name: str = ""
    simulated: bool = False
    # Numeric columns, indexed by participant; NaN where unknown.
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The task's probability of a common transition, where a layout or the simulator states it.
    stated_common_probability: float | None = None
    excluded_by: str = ""  # the exclusion rules already applied, as JSON
    shelf: Path | None = None  # fits that came in a study file, and answer for this data set alone

    @property
    def label(self) -> str:
        return self.name + " (simulated)" * self.simulated

    @cached_property
    def completed(self) -> pd.DataFrame:
        return self.trials[~self.trials["missed"]]

    @property
    def participants(self) -> list[str]:
        return names(self.trials["participant"])

    @property
    def conditions(self) -> list[str]:
        return names(self.trials["condition"])

    @property
    def initial_states(self) -> list[str]:
        return names(self.trials["initial_state"])

    @cached_property
    def has_second_choice(self) -> bool:
        return bool(self.trials["second_choice"].notna().any())

    @cached_property
    def knows_best_state(self) -> bool:
        return bool(self.completed["best_state"].notna().any())

    @cached_property
    def paired(self) -> bool:
        """Whether anyone took part in more than one condition."""
        return bool((self.completed.groupby("participant")["condition"].nunique() > 1).any())

    @cached_property
    def common_probability(self) -> float:
        """As stated, or else as observed: to a tenth if the counts allow, since tasks use round numbers."""
        if self.stated_common_probability is not None:
            return self.stated_common_probability
        rate = float(self.completed["common"].mean())
        error = np.sqrt(rate * (1 - rate) / len(self.completed))
        return round(rate, 1) if abs(rate - round(rate, 1)) <= 3 * error else round(rate, 2)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of every cell, from plain bytes so that it doesn't change with the pandas version."""
        sha = hashlib.sha256(json.dumps([self.stated_common_probability, self.excluded_by]).encode())
        for name, column in [*self.trials.items(), *self.covariates.reindex(self.participants).items()]:
            labelled = isinstance(column.dtype, pd.CategoricalDtype)
            values = codes(column) if labelled else column.to_numpy(float, na_value=np.inf)
            sha.update(json.dumps([name, names(column) if labelled else None]).encode())
            sha.update(values.astype("<f8").tobytes())
        return sha.hexdigest()
