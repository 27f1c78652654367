"""What a model's coefficients multiply, and the levels at which a simple effect can be taken."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from mfwm import labels
from mfwm.trials.coding import Coding, Part, plain
from mfwm.trials.moderators import Progress

FEW_VALUES = 5  # a number with no more than these is looked at in each of them


@dataclass(frozen=True)
class Level:
    name: str  # follows "=" in a table's column `within`
    value: object  # as its coding takes it
    words: str  # as in "when group is patient"


@dataclass(frozen=True)
class Factor:
    """A covariate, a moderator, or one of a regression's own predictors."""

    coding: Coding
    levels: tuple[Level, ...]

    @classmethod
    def of(cls, coding: Coding, values: pd.Series) -> "Factor":
        """A number is taken at its mean and one SD to either side (Aiken & West 1991)."""
        name = coding.name
        if coding.levels:
            levels = [Level(level, level, f"when {name} is {level}") for level in coding.levels]
        elif isinstance(coding, Progress):
            places = {"start": -0.5, "middle": 0.0, "end": 0.5}
            levels = [Level(plain(x), x, f"at the {place} of a visit") for place, x in places.items()]
        elif values.nunique() <= FEW_VALUES:
            levels = [Level(f"{x:.6g}", x, f"when {name} is {_short(x)}") for x in sorted(values.unique())]
        else:
            places = {"mean − SD": -1, "mean": 0, "mean + SD": 1}
            points = {place: coding.mean + sds * coding.sd for place, sds in places.items()}
            levels = [
                Level(f"{x:.6g}", x, f"when {name} is {_short(x)} ({place})") for place, x in points.items()
            ]
        return cls(coding, tuple(levels))

    @classmethod
    def predictor(cls, name: str, low: tuple[str, str], high: tuple[str, str]) -> "Factor":
        """One that is coded ±1. `low` and `high` are the name and the words of its levels."""
        return cls(Coding(name), (Level(low[0], -1, low[1]), Level(high[0], 1, high[1])))

    @property
    def name(self) -> str:
        return self.coding.name


def parts_of(predictors: Iterable[str]) -> frozenset[Part]:
    """Those of a regression's term, or of a learning model's parameter."""
    return frozenset((Coding(name), None) for name in predictors)


def _short(value: float) -> str:
    return labels.number(value, 0 if value % 1 == 0 or abs(value) >= 100 else 2)
