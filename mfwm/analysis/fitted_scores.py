"""Participants' scores from a fit, and what each kind of model estimates, in the form that people read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import AnyModel, Fit
from mfwm.rules.parameters import IDENTITY, LOG, LOGIT
from mfwm.trials.dataset import DataSet
from mfwm.trials.order import visit_numbers
from mfwm.trials.table import SEQUENCE, Floats

METHOD = (
    "Fitted scores come from a hierarchical fit that knows neither covariates nor conditions, so that "
    "relating them to one isn't circular. Such a fit draws each participant towards everyone's mean, and the "
    "more so the fewer trials they have."
)
ENDS = ["mean", "lower", "upper"]


@dataclass(frozen=True)
class Quantity:
    """A regression's term or a learning model's parameter."""

    name: str
    label: str
    group_mean: str  # the summary's row for it, on the scale on which covariates add up
    unit: str = ""
    scale: str = ""  # "logit" or "log", if effects are not on the scale of the scores
    factor: float = 1.0  # from the model's numbers to those that are shown
    natural: Callable[[Floats], Floats] = IDENTITY.natural

    @property
    def axis(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def within_sentence(self) -> str:
        return self.label[:1].lower() + self.label[1:]

    def shown(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Estimates in the unit that is shown. A negative factor swaps an interval's ends."""
        mean, one, other = (rows[name] * self.factor for name in ENDS)
        return rows.assign(mean=mean, lower=np.minimum(one, other), upper=np.maximum(one, other))

    def estimate(self, row: pd.Series) -> str:
        """Of a row that has been through `shown`."""
        if self.unit == "ms":
            return f"{labels.estimate(row, 0 if row['upper'] - row['lower'] >= 10 else 1)} ms"
        text = labels.estimate(row, 2 if row["upper"] - row["lower"] >= 0.06 else 3)
        return f"{text} on the {self.scale} scale" if self.scale else text


# The transition is coded ±1, so a rare one is slower than a common one by −2 times its coefficient.
SLOWING = Quantity("transition", "Slowing after rare transitions", "transition", "ms", factor=-2000)
TIME = Quantity("intercept", "Second-stage response time", "intercept", "ms", factor=1000)


def quantity_column(model: AnyModel) -> str:
    """The column of a fit's tables that names what was estimated."""
    return "parameter" if isinstance(model, Learning) else "term"


def label(name: str, model: AnyModel) -> str:
    """One of the model's quantities, in words that can stand within a sentence."""
    if isinstance(model, Learning):
        return labels.parameter(name, model.name)
    if isinstance(model, Regression):
        return labels.term(name, capital=False)
    return (SLOWING if name == SLOWING.name else TIME).within_sentence


def quantities(fit: Fit) -> dict[str, Quantity]:
    """By name, with the one that most studies ask about first."""
    if isinstance(fit.model, Regression):
        terms = ["reward_x_transition", "reward", "transition", "intercept"]
        return {term: Quantity(term, labels.term(term), term, "log odds") for term in terms}
    if not isinstance(fit.model, Learning):
        return {each.name: each for each in (SLOWING, TIME)}
    rows, found = set(fit.tables["summary"]["parameter"]), {}
    names = fit.tables["participants"]["parameter"].unique()
    for name in sorted(names, key=lambda name: name not in ("beta_mb", "w")):
        link = next((link for link in (LOGIT, LOG) if f"{link.prefix}{name}_mean" in rows), IDENTITY)
        mean, scale = f"{link.prefix}{name}_mean", link.prefix.rstrip("_")
        found[name] = Quantity(
            name, labels.parameter(name, fit.model.name), mean, scale=scale, natural=link.natural
        )
    return found


def units(data: DataSet) -> pd.DataFrame:
    """participant, condition and visit, as text, of each row of the table of scores."""
    found = data.trials[SEQUENCE].assign(number=visit_numbers(data)).drop_duplicates()
    return (
        found.sort_values(["participant", "condition", "number"])[SEQUENCE].astype(str).reset_index(drop=True)
    )


def for_scores(model: AnyModel, data: DataSet) -> AnyModel:
    """The model that gives each participant scores of their own in each condition and visit.

    It has one group mean. With a mean for each group, people would be drawn towards their own group's, and
    any chance difference between those means would show in everyone's score.
    """
    rows, plain = units(data), model.but(covariates=Covariates(), shared_mean=len(data.conditions) > 1)
    if isinstance(plain, Learning):
        apart = data.paired and not data.runs_on  # a running task has one set of parameters
        plain = plain.but(by_condition=apart, shared_mean=apart)
        rows = rows if apart else data.visits.to_frame(index=False)
    plain = plain.but(by_visit=bool(rows.drop(columns="visit").duplicated().any()))
    if isinstance(plain, Regression) and plain.varying == "intercept":
        return plain.but(varying="all")
    if isinstance(plain, Regression) and plain.varying == "independent":
        return plain.but(by_visit=True)  # so that no fit of format 1, which kept no scores, answers for it
    return plain


def scores(fit: Fit, data: DataSet) -> pd.DataFrame:
    """participant, condition, visit, quantity, score, lower, upper and diagnostics, for each of `units`.

    The score is the posterior mean of a coefficient, or the median of a learning parameter.
    """
    people = fit.table("participants")
    people = people.assign(
        participant=np.array(data.participants)[people["participant"]],
        quantity=people[quantity_column(fit.model)],
        score=people["median" if isinstance(fit.model, Learning) else "mean"],
    )
    # A fit that pools a participant's conditions or visits has one row that holds for all of them.
    apart = people.filter(["condition", "visit"]).nunique() > 1
    keys = ["participant", *apart.index[apart]]
    own = people[[*keys, "quantity", "score", "lower", "upper", "diagnostics"]]
    return units(data).merge(own.astype(dict.fromkeys(keys, str)), on=keys)
