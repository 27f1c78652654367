"""What a figure or a table is split by: a covariate, a moderator, or the participant."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import pandas as pd

from mfwm import labels
from mfwm.arrays import Bools
from mfwm.errors import InputError, listed
from mfwm.models.covariates import Covariates, available
from mfwm.models.factors import FEW_VALUES
from mfwm.models.model import Model
from mfwm.settings import Settings
from mfwm.trials import moderators
from mfwm.trials.coding import MAX_LEVELS, is_number, plain
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import MODERATOR, VISIT, changes, names

PARTICIPANT = "participant"
MOST_PARTICIPANTS = 250  # that one figure shows apart

AModel = TypeVar("AModel", bound=Model)


def covariates_for_groups(data: DataSet) -> list[str]:
    known = available(data)
    return [
        name
        for name in known.columns
        if known[name].nunique() > 1 and (is_number(known[name]) or known[name].nunique() <= MAX_LEVELS)
    ]


def moderators_for_groups(data: DataSet) -> list[str]:
    """Those with levels. A number has one slope, and so no groups with coefficients of their own."""
    columns = {name: data.completed[MODERATOR + name] for name in moderators.own_names(data)}
    return [
        name
        for name, values in columns.items()
        if values.notna().all() and 1 < values.nunique() <= (2 if is_number(values) else MAX_LEVELS)
    ]


class Grouping(Settings):
    """Empty, it is false and splits nothing."""

    name: str = ""
    cuts: tuple[float, ...] = ()  # of a number; without any it is cut at its median

    def __bool__(self) -> bool:
        return bool(self.name)

    @property
    def is_participant(self) -> bool:
        return self.name == PARTICIPANT

    @property
    def has_groups(self) -> bool:
        return bool(self) and not self.is_participant

    def choices(self) -> list[str]:
        cut = f" at {labels.joined(map(plain, self.cuts))}" if self.cuts else ""
        return [f"split by {self.name}{cut}"] if self else []

    def check(self, data: DataSet, model: Model | None = None) -> None:
        """And that the `model`, if there is one, can have coefficients for each group."""
        known = [*covariates_for_groups(data), *moderators_for_groups(data), PARTICIPANT]
        if self and self.name not in known:
            raise InputError(f"These data can't be split by {self.name!r}. Choose from: {listed(known, 20)}.")
        if self.is_participant and len(data.participants) > MOST_PARTICIPANTS:
            raise InputError(
                f"One figure can show {MOST_PARTICIPANTS} participants apart, and there are "
                f"{len(data.participants):,}. The table of scores has everyone's numbers."
            )
        if model and self.has_groups:
            for condition, levels in self.of_trials(data, model.covariates).groupby(
                data.completed["condition"].array
            ):
                if absent := [level for level in names(levels) if not (levels == level).any()]:
                    raise InputError(
                        f"These data can't be split by {self.name}, because nobody in the condition "
                        f"{condition} has "
                        f"the level {absent[0]}. Split by something else, or at another point."
                    )

    def added_to(self, model: AModel, data: DataSet) -> AModel:
        """The model in which each group has coefficients of its own."""
        if not self.has_groups:
            return model
        if self.name in available(data):
            return model.but(covariates=_with(self, model.covariates, data))
        return model.but(moderators=tuple(dict.fromkeys([*model.moderators, self.name])))

    def of_trials(self, data: DataSet, covariates: Covariates | None = None) -> pd.Series:
        """Each completed trial's level, which is empty where a covariate is unknown.

        A model's `covariates` may have cut or ordered this one already.
        """
        if self.is_participant:
            return data.completed["participant"].reset_index(drop=True)
        return _levels(self, covariates or Covariates(), data)

    def groups(self, data: DataSet, covariates: Covariates | None = None) -> list["Group"]:
        if not self.has_groups:
            return []
        levels = self.of_trials(data, covariates)
        return [Group(self, covariates or Covariates(), level) for level in names(levels)]


@dataclass(frozen=True)
class Group:
    by: Grouping
    covariates: Covariates
    level: str

    @property
    def label(self) -> str:
        return f"{self.by.name}: {self.level}"

    def holds(self, data: DataSet) -> Bools:
        """For each completed trial."""
        return (self.by.of_trials(data, self.covariates) == self.level).to_numpy()


@lru_cache(maxsize=32)
def _with(by: Grouping, covariates: Covariates, data: DataSet) -> Covariates:
    """With the grouping covariate, as a category."""
    name, values = by.name, available(data)[by.name]
    added = Covariates.of(
        [*covariates.terms, [name]], orders=covariates.orders, cuts=covariates.cuts, scales=covariates.scales
    )
    if by.cuts:
        orders = {key: order for key, order in added.orders.items() if key != name}
        return added.but(cuts={**added.cuts, name: by.cuts}, orders=orders)
    if not is_number(added.values(data)[name]):
        return added
    distinct = values.dropna().sort_values().unique()
    if len(distinct) <= FEW_VALUES:
        return added.but(orders={**added.orders, name: tuple(map(plain, distinct))})
    median = max(values.groupby(level="participant").median().median(), distinct[1])  # so no group is empty
    return added.but(cuts={**added.cuts, name: (float(f"{median:.10g}"),)})


@lru_cache(maxsize=16)
def _levels(by: Grouping, covariates: Covariates, data: DataSet) -> pd.Series:
    """Each completed trial's group, which is empty where the covariate is unknown."""
    if by.name not in available(data):
        levels = moderators.values_of(data, by.name)[0]
    else:
        is_new = changes(data.completed, VISIT)  # each visit is looked up once
        visits = pd.MultiIndex.from_frame(data.completed.loc[is_new, VISIT].astype(str))
        levels = _with(by, covariates, data).values(data)[by.name].loc[visits].iloc[is_new.cumsum() - 1]
    return levels.cat.remove_unused_categories().reset_index(drop=True)
