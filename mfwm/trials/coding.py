"""How a covariate or a moderator becomes numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mfwm.arrays import Floats

MAX_LEVELS = 12  # text with more values than this is a date, a comment or another id


@dataclass(frozen=True)
class Coding:
    """A number has a mean and an SD, and a category has levels."""

    name: str
    levels: tuple[str, ...] = ()
    mean: float = 0.0
    sd: float = 1.0
    part_of: str = ""  # the number that differs between visits, of which this is the mean or the deviation

    @property
    def compared(self) -> Sequence[str | None]:
        """For each of its columns, the level that is compared with the first. A number's is None."""
        return self.levels[1:] or [None]

    def column(self, values: pd.Series, level: str | None) -> Floats:
        """A z-score, or a level's indicator less 1 / levels, which is ∓0.5 for two levels.

        So a level's effect is its difference from the first, and the other effects are averages over levels.
        """
        if level is None:
            return (values.to_numpy(float) - self.mean) / self.sd
        return np.where(values == level, 1.0, 0.0) - 1 / len(self.levels)

    def split(self) -> tuple["Coding", "Coding"]:
        """A person's mean and the deviation from it. Both keep the number's SD, so their slopes compare."""
        between = replace(self, name=f"{self.name}_between", part_of=self.name)
        return between, replace(between, name=f"{self.name}_within", mean=0.0)

    def effect_name(self, level: str | None) -> str:
        """As in age, or site[Leeds] for one of three or more levels."""
        # Backticks keep reward × a covariate called transition apart from reward × transition, and the like.
        clashes = self.name in ("transition", "same_state") or "_x_" in f"_{self.name}_" or "[" in self.name
        name = f"`{self.name}`" if clashes else self.name
        return f"{name}[{level}]" if len(self.levels) > 2 else name

    def step(self, level: str | None) -> str:
        """What one unit of its effect is: "per SD", or "patient − control"."""
        return "per SD" if level is None else f"{level} − {self.levels[0]}"

    def describe(self) -> str:
        if self.part_of:
            unit = f"in SDs of {self.part_of} ({self.sd:.4g})"
            if self.name.endswith("_within"):
                return f"{self.name} is a visit's deviation from that person's mean {self.part_of}, {unit}."
            return f"{self.name} is a person's mean {self.part_of} less {self.mean:.4g}, {unit}."
        if not self.levels:
            return f"{self.name} is a z-score (mean {self.mean:.4g}, SD {self.sd:.4g})."
        first, *later = self.levels
        if len(later) == 1:
            return f"{self.name} is coded −0.5 for {first} and +0.5 for {later[0]}."
        return (
            f"Each level of {self.name} ({', '.join(later)}) is compared with {first}, and the other effects "
            "are averages over its levels."
        )


Part = tuple[Coding, str | None]  # one column of codes: a number's, or one level's


def is_number(column: pd.Series) -> bool:
    return not isinstance(column.dtype, pd.CategoricalDtype)


def plain(number: float) -> str:
    """With all of its digits and no more: 13, and not 13.0."""
    return f"{number:.15g}"
