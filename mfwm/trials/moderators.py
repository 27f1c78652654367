"""Moderators: what differs from trial to trial and may change behaviour, such as stakes or load."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.arrays import Floats
from mfwm.errors import InputError, listed
from mfwm.trials.coding import MAX_LEVELS, Coding, Part, is_number, plain
from mfwm.trials.dataset import DataSet, digest_of_columns
from mfwm.trials.table import MODERATOR, VISIT, changes, names

PROGRESS, CONDITION = "progress", "condition"


@dataclass(frozen=True)
class Progress(Coding):
    def step(self, level: str | None) -> str:
        return "end − start"

    def describe(self) -> str:
        return f"{PROGRESS} runs from −0.5 to 0.5 over a visit."


@dataclass(frozen=True, eq=False)
class Moderators:
    """A moderator has one effect, or one for each level but the first."""

    codings: list[Coding]
    codes: pd.DataFrame  # a row for each completed trial, and a column for each effect, under its name
    words: dict[str, str]  # each effect, as in "stake (5 − 1)"

    @property
    def effects(self) -> tuple[str, ...]:
        return tuple(self.words)

    @property
    def parts(self) -> dict[str, Part]:
        """By the names of the effects."""
        return {each.effect_name(level): (each, level) for each in self.codings for level in each.compared}

    @property
    def digest(self) -> str:
        return digest_of_columns(self.codes.items())

    def describe(self) -> list[str]:
        return [coding.describe() for coding in self.codings]


def own_names(data: DataSet) -> list[str]:
    """Those that came with the trials."""
    return [name.removeprefix(MODERATOR) for name in data.trials.columns if name.startswith(MODERATOR)]


def available(data: DataSet) -> list[str]:
    return list(dict.fromkeys([*own_names(data), *([CONDITION] if data.is_running_task else []), PROGRESS]))


def _progress(data: DataSet) -> Floats:
    """Missed trials take their time too."""
    steps = pd.Series(data.absent + 1).groupby(np.cumsum(changes(data.trials, VISIT)))
    return ((steps.cumsum() - 1) / (steps.transform("sum") - 1) - 0.5).fillna(0).to_numpy()


def values_of(data: DataSet, name: str) -> tuple[pd.Series, Coding]:
    """Its value on each completed trial, and how that is coded."""
    if name not in available(data):
        advice = (
            f" {name} has one value for each visit, so it is a covariate." if name in data.covariates else ""
        )
        raise InputError(
            f"There is no moderator {name!r}.{advice} This data set has: {listed(available(data), 20)}."
        )
    if name == PROGRESS and name not in own_names(data):
        return pd.Series(_progress(data))[data.completed.index], Progress(name)
    values = data.completed[MODERATOR + name if name in own_names(data) else CONDITION]
    if unknown := int(values.isna().sum()):
        raise InputError(
            f"The moderator {name} is empty on {labels.count(unknown, 'completed trial')}. Fill it in."
        )
    if values.nunique() < 2:
        raise InputError(f"{name} is the same on every trial here, so it can't explain anything.")
    if is_number(values) and values.nunique() > 2:
        return values, Coding(name, mean=values.mean(), sd=values.std())
    if is_number(values):
        values = values.astype("category").cat.rename_categories(plain)
    levels = names(values.cat.remove_unused_categories())
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{name} has {len(levels):,} different labels, and a moderator can have {MAX_LEVELS}."
        )
    return values, Coding(name, levels=tuple(levels))


@lru_cache(maxsize=8)
def moderators(data: DataSet, wanted: tuple[str, ...]) -> Moderators:
    """They are coded as covariates are, but a number is a z-score across trials."""
    codings, codes, words = [], {}, {}
    for name in wanted:
        values, coding = values_of(data, name)
        codings.append(coding)
        for level in coding.compared:
            codes[coding.effect_name(level)] = coding.column(values, level)
            words[coding.effect_name(level)] = f"{name} ({coding.step(level)})"
    return Moderators(codings, pd.DataFrame(codes, index=range(len(data.completed))), words)
