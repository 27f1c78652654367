"""A request for a fit, and its result."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, TypeAdapter

from mfwm.arrays import Floats
from mfwm.models.learning import Learning
from mfwm.models.model import CHAINS, with_contrasts
from mfwm.models.quantity import Quantity
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.settings import digest_of
from mfwm.trials.dataset import DataSet

# Vehtari et al. (2021, Bayesian Analysis 16: 667), for four chains.
MAX_RHAT = 1.01
MIN_ESS = 400
MIN_E_BFMI = 0.2  # Betancourt (2016, arXiv:1604.00695), at the limit that rstan and PyStan use
GROUP_TABLES = ("summary", "spread", "correlations", "stays")  # their rows decide the diagnostics
FAILED = "FAILED DIAGNOSTICS"

AnyModel = Regression | ResponseTimes | Learning
MODEL: TypeAdapter[AnyModel] = TypeAdapter(Annotated[AnyModel, Field(discriminator="kind")])


def request_key(data_digest: str, model: AnyModel) -> str:
    """Names the question. Defaults are left out, so that a new setting renames nothing."""
    return digest_of(data_digest, model.kind, model.model_dump(exclude_defaults=True))


@dataclass(frozen=True, eq=False)
class Request:
    data: DataSet
    model: AnyModel

    @cached_property
    def key(self) -> str:
        """Two data sets may differ in their keys or moderators alone, which their digest leaves out."""
        return digest_of(request_key(self.data.digest, self.model), self.data.digest_of_the_rest)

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
    # Not every stored fit has these two.
    tree_depth_hits: int | None = None  # they cost time and bias nothing, so they are only reported
    e_bfmi: float | None = None  # the lowest of any chain

    @classmethod
    def of(
        cls, tables: dict[str, pd.DataFrame], divergences: int, tree_depth_hits: int, e_bfmi: float
    ) -> "Diagnostics":
        judged = [tables[name] for name in GROUP_TABLES if name in tables]
        judged = [table[table["estimable"]] if "estimable" in table else table for table in judged]
        rows = np.concatenate([table[["rhat", "ess_bulk", "ess_tail"]] for table in judged])
        rhat, bulk, tail = float(rows[:, 0].max()), float(rows[:, 1].min()), float(rows[:, 2].min())
        return cls(rhat, bulk, tail, divergences, tree_depth_hits, e_bfmi)

    @property
    def explored(self) -> bool:
        """Whether the sampler could go everywhere. If it couldn't, more draws don't help."""
        return not self.divergences and (self.e_bfmi is None or self.e_bfmi >= MIN_E_BFMI)

    @property
    def passed(self) -> bool:
        return (
            self.rhat <= MAX_RHAT and self.ess_bulk >= MIN_ESS and self.ess_tail >= MIN_ESS and self.explored
        )

    @property
    def verdict(self) -> str:
        return "passed" if self.passed else FAILED

    def __str__(self) -> str:
        parts = [
            f"R-hat up to {self.rhat:.3f}",
            f"bulk ESS from {self.ess_bulk:,.0f}",
            f"tail ESS from {self.ess_tail:,.0f}",
            "1 divergence" if self.divergences == 1 else f"{self.divergences} divergences",
        ]
        if self.e_bfmi is not None:
            parts.append(f"E-BFMI from {self.e_bfmi:.2f}")
        if self.tree_depth_hits:
            parts.append(f"largest tree depth reached in {self.tree_depth_hits:,} of the draws")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False)
class Fit:
    model: AnyModel
    diagnostics: Diagnostics
    run: dict[str, Any]  # sampler settings, attempts, seconds, versions
    tables: dict[str, pd.DataFrame]
    # The model as it was when the fit was made, which a later release may describe otherwise.
    description: Sequence[str] = ()
    equations: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.diagnostics.passed

    @property
    def discarded(self) -> int:
        """Batches of one chain's draws that diverged, and were replaced by a run with half the step."""
        return int(self.run.get("halvings", 0))

    @property
    def how_it_went(self) -> str:
        if not self.discarded:
            return str(self.diagnostics)
        return (
            f"{self.diagnostics}, after {self.discarded} of the chains' batches had diverged and been run "
            "again with shorter steps"
        )

    @property
    def id(self) -> str:
        """Names this run of Stan. It stays the same when the fit is anonymised and shared."""
        return digest_of(self.run, asdict(self.diagnostics))[:12]

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """By name, with the one that most studies ask about first."""
        return {each.name: each for each in self.model.quantities(self.tables)}

    @cached_property
    def draws(self) -> Floats:
        """(chain, draw, row of the summary). They are NaN where a row can't be estimated."""
        table, rows = self.tables["draws"], self.tables["summary"]
        flat = table.drop(columns=["chain", "draw"]).to_numpy(float)
        stored = flat.reshape(CHAINS, -1, flat.shape[1])
        if stored.shape[2] == len(rows):
            return stored
        conditions = list(
            rows.query("not contrast")["condition"].unique()
        )  # a regression stores no contrasts
        every = with_contrasts(conditions, stored.reshape(*stored.shape[:2], len(conditions), -1))[1]
        return every.reshape(*stored.shape[:2], -1)

    def table(self, name: str = "summary") -> pd.DataFrame:
        """With the verdict on every row, so that it follows the numbers wherever they go."""
        table = self.tables[name].assign(diagnostics=self.diagnostics.verdict)
        table.attrs["rule"] = self.model.rule_name
        if self.model.rule_name and "participants" in self.tables:
            slopes = [each for each in self.quantities.values() if each.is_main]
            table.attrs["words"] = {each.row("sd"): f"{each.label}, SD between people" for each in slopes}
        # One person's estimates can mix badly while the group's are sound.
        if name == "participants" and "rhat" in table and self.passed:
            sound = (table["rhat"] <= MAX_RHAT) & (table[["ess_bulk", "ess_tail"]] >= MIN_ESS).all(axis=1)
            table.loc[~sound, "diagnostics"] = FAILED
        return table
