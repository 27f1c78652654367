"""Participants' scores from a fit, and what each kind of model estimates, in the form that people read."""

import numpy as np
import pandas as pd

from mfwm.models.request import AnyModel, Fit
from mfwm.store import formats
from mfwm.trials.dataset import DataSet
from mfwm.trials.order import visit_numbers
from mfwm.trials.table import SEQUENCE

METHOD = (
    "Fitted scores come from a hierarchical fit that knows neither covariates nor conditions, so that "
    "relating them to one isn't circular. Such a fit draws each participant towards everyone's mean, and the "
    "more so the fewer trials they have."
)


def units(data: DataSet) -> pd.DataFrame:
    """participant, condition and visit, as text, of each row of the table of scores."""
    found = data.trials[SEQUENCE].assign(number=visit_numbers(data)).drop_duplicates()
    return (
        found.sort_values(["participant", "condition", "number"])[SEQUENCE].astype(str).reset_index(drop=True)
    )


def for_scores(model: AnyModel, data: DataSet) -> AnyModel:
    return formats.needing_scores(model.for_scores(data))


def scores(fit: Fit, data: DataSet) -> pd.DataFrame:
    """participant, condition, visit, quantity, score, lower, upper and diagnostics, for each of `units`.

    The score is the posterior mean of a coefficient, or the median of a learning parameter.
    """
    people = fit.table("participants")
    people = people.assign(
        participant=np.array(data.participants)[people["participant"]],
        quantity=people[fit.model.estimates],
        score=people[fit.model.score],
    )
    # A fit that pools a participant's conditions or visits has one row that holds for all of them.
    apart = people.filter(["condition", "visit"]).nunique() > 1
    keys = ["participant", *apart.index[apart]]
    own = people[[*keys, "quantity", "score", "lower", "upper", "diagnostics"]]
    return units(data).merge(own.astype(dict.fromkeys(keys, str)), on=keys)
