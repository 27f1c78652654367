"""A request for a fit, and its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, TypeAdapter

from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.settings import digest_of
from mfwm.trials.dataset import DataSet

# Vehtari et al. (2021, Bayesian Analysis 16: 667), for four chains.
MAX_RHAT = 1.01
MIN_ESS = 400
FAILED = "FAILED DIAGNOSTICS"

AnyModel = Regression | Learning
MODEL: TypeAdapter[AnyModel] = TypeAdapter(Annotated[AnyModel, Field(discriminator="kind")])


def request_key(data_digest: str, model: AnyModel) -> str:
    """Names the question. Where the answer is stored also depends on the Stan source and version."""
    return digest_of(data_digest, model.model_dump())


@dataclass(frozen=True, eq=False)
class Request:
    data: DataSet
    model: AnyModel

    @cached_property
    def key(self) -> str:
        return request_key(self.data.digest, self.model)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Request) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True)
class Diagnostics:
    """The worst values over all group-level quantities. NaN fails."""

    rhat: float
    ess_bulk: float
    ess_tail: float
    divergences: int

    @classmethod
    def of(cls, tables: dict[str, pd.DataFrame], divergences: int) -> "Diagnostics":
        rows = np.concatenate(
            [
                table[["rhat", "ess_bulk", "ess_tail"]]
                for name, table in tables.items()
                if name in ("summary", "spread")
            ]
        )
        return cls(float(rows[:, 0].max()), float(rows[:, 1].min()), float(rows[:, 2].min()), divergences)

    @property
    def passed(self) -> bool:
        return (
            self.rhat <= MAX_RHAT
            and self.ess_bulk >= MIN_ESS
            and self.ess_tail >= MIN_ESS
            and not self.divergences
        )

    @property
    def verdict(self) -> str:
        return "passed" if self.passed else FAILED

    def __str__(self) -> str:
        return (
            f"R-hat ≤ {self.rhat:.3f}, bulk ESS ≥ {self.ess_bulk:,.0f}, tail ESS ≥ {self.ess_tail:,.0f}, "
            f"{self.divergences} divergences"
        )


@dataclass(frozen=True, eq=False)
class Fit:
    model: AnyModel
    diagnostics: Diagnostics
    run: dict[str, Any]  # sampler settings, attempts, seconds, versions
    tables: dict[str, pd.DataFrame]

    @property
    def passed(self) -> bool:
        return self.diagnostics.passed

    def table(self, name: str = "summary") -> pd.DataFrame:
        """With the verdict on every row, so that it follows the numbers wherever they go."""
        table = self.tables[name].assign(diagnostics=self.diagnostics.verdict)
        # One person's estimates can mix badly while the group's are sound.
        if name == "participants" and self.passed:
            sound = (table["rhat"] <= MAX_RHAT) & (table[["ess_bulk", "ess_tail"]] >= MIN_ESS).all(axis=1)
            table.loc[~sound, "diagnostics"] = FAILED
        return table
