"""The stay patterns that a model's priors give, before it has seen a single choice."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mfwm import charts, labels
from mfwm.agents.stay_pattern import stay_pattern
from mfwm.analysis.section import Figure
from mfwm.arrays import Floats
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.learning.priors import VAGUE_SD, Hierarchy
from mfwm.models.model import INTERVAL
from mfwm.models.regression import Regression
from mfwm.models.request import AnyModel
from mfwm.tasks.form import outcomes
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import sequences

STUDIES = 60  # so that the chart still draws each as a dot
FURTHEST = 15  # on a link's scale; beyond it every choice is certain already, and exp could overflow


def _of_a_regression(model: Regression, data: DataSet, rng: np.random.Generator) -> pd.DataFrame:
    coding, cells = data.task.coding(model.subset), data.task.cells(model.subset)
    stays = expit(rng.normal(0, model.prior_sd, (STUDIES, coding.shape[1])) @ coding.to_numpy().T)
    rows = pd.DataFrame({"draw": range(STUDIES), "subset": model.subset}).merge(cells, how="cross")
    return rows.assign(mean=stays.ravel())


def _people(hierarchy: Hierarchy, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Each parameter as (people, studies), where every study has its own draw of the population."""
    values = {}
    for parameter in hierarchy.parameters:
        prior = hierarchy.prior(parameter)
        if parameter in hierarchy.betas:
            a, b = np.abs(rng.normal(0, VAGUE_SD, (2, STUDIES)))
            linked = logit(rng.beta(a, b, (count, STUDIES)))
        else:
            mean, sd = (
                rng.normal(prior.mean, prior.sd, STUDIES),
                np.abs(rng.normal(0, prior.between, STUDIES)),
            )
            linked = rng.normal(mean, sd, (count, STUDIES))
        values[parameter.name] = parameter.link.natural(
            np.clip(linked, -FURTHEST, FURTHEST) if parameter.link.prefix else linked
        )
    return values


def _of_a_rule(model: Learning, data: DataSet, rng: np.random.Generator) -> pd.DataFrame:
    values = _people(model.hierarchy(data), len(sequences(data).length), rng)
    pattern = stay_pattern(data, model.rule(data), values, model.seed)
    cell = ["draw", "subset", "reward", data.task.split.column]
    return pattern.groupby(cell, sort=False)["mean_of_participants"].mean().rename("mean").reset_index()


def figure(model: AnyModel, data: DataSet) -> Figure | None:
    """None for response times, and where a rule's file stayed with a study's author."""
    rng = np.random.default_rng(model.seed)
    if model.kind == "response-times":
        return None
    if model.kind == "regression":
        studies = _of_a_regression(model, data, rng)
        what = (
            "the typical participant's stay probabilities under one draw of the group means from their priors"
        )
    else:
        try:
            studies = _of_a_rule(model, data, rng)
        except InputError:
            return None
        what = (
            "the mean of agents who played the participants' tasks, under one draw of the population "
            "from its priors"
        )
    cells = studies.groupby(["subset", "reward", data.task.split.column], sort=False)["mean"]
    lower, upper = (cells.quantile(end) for end in INTERVAL)
    bars = pd.DataFrame({"mean": cells.mean(), "lower": lower, "upper": upper}).reset_index()
    return Figure(
        "prior-stays",
        "The stay patterns that the priors alone give",
        lambda: charts.stays.stay_chart(
            *(rows.assign(panel=rows["subset"].map(labels.subset)) for rows in (bars, studies)),
            rewards=outcomes(data.task.graded),
        ),
        f"Each dot is {what}, with any covariates at 0. Bars are the means of {STUDIES} such draws, and "
        f"lines "
        "hold the middle 95%. A fit can find any pattern that the dots cover.",
        bars,
    )
