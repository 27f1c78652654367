"""What a fit estimates, and where its rows stand in the fit's summary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.rules.parameters import IDENTITY, Link

ENDS = ["mean", "lower", "upper"]


@dataclass(frozen=True)
class Quantity:
    """A regression's term or a learning model's parameter."""

    name: str
    label: str
    group_mean: str  # the summary's row for it, on the scale on which covariates add up
    unit: str = ""
    link: Link = IDENTITY  # from that scale to the scores'
    factor: float = 1.0  # from the model's numbers to those that are shown
    is_main: bool = False  # whether findings are about it: a main term, or a moderator's slope

    def row(self, what: str) -> str:
        """A parameter's row for its "sd" or "sd_within"."""
        return f"{self.link.prefix}{self.name}_{what}"

    @property
    def scale(self) -> str:
        """ "logit" or "log", if effects are not on the scale of the scores."""
        return "" if self.link is IDENTITY else self.link.name

    @property
    def axis(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def effect_unit(self) -> str:
        return f"{self.scale} scale" if self.scale else self.unit

    @property
    def effect_axis(self) -> str:
        return f"Effect ({self.effect_unit})" if self.effect_unit else "Effect"

    @property
    def within_sentence(self) -> str:
        return self.label[:1].lower() + self.label[1:]

    def shown(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Estimates in the unit that is shown. A negative factor swaps an interval's ends."""
        mean, one, other = (rows[name] * self.factor for name in ENDS)
        return rows.assign(mean=mean, lower=np.minimum(one, other), upper=np.maximum(one, other))

    def estimate(self, row: pd.Series) -> str:
        """Of a row that has been through `shown`."""
        if pd.isna(row["mean"]):
            return labels.NOT_ESTIMABLE
        if self.unit == "ms":
            return f"{labels.estimate(row, 0 if row['upper'] - row['lower'] >= 10 else 1)} ms"
        text = labels.estimate(row, 2 if row["upper"] - row["lower"] >= 0.06 else 3)
        return f"{text} on the {self.scale} scale" if self.scale else text
