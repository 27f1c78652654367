"""A few subjects with many visits: each subject's own coefficients, with its visits as the sample.

Two animals say little about a population however long they play, so animal studies report each one.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import statistics
from mfwm.analysis.section import Figure, Section
from mfwm.models.regression import Regression
from mfwm.tasks.form import term_columns
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import VISIT, trial_table

MOST_SUBJECTS, FEWEST_VISITS = 5, 5
PRIOR_SD = 2.5  # it only keeps a visit's estimates finite where some cell has nothing but stays
SUBJECT = ["participant", "condition"]
METHOD = (
    f"The same terms were also fitted to each visit alone, as posterior modes under Normal(0, {PRIOR_SD:g}) "
    "priors. Each participant's estimate is the mean over their visits, with its 95% t interval."
)


CAUTION = (
    "So few participants say little about a population, so the group's intervals are wide whatever the "
    "effect. Read each participant's own result."
)


def suits(data: DataSet) -> bool:
    subjects = len(data.participants)
    return subjects <= MOST_SUBJECTS and len(data.visits) >= FEWEST_VISITS * subjects


def alone(subject: str, visits: int) -> str:
    return f"{subject} alone, over {labels.count(visits, 'visit')}"


@lru_cache(maxsize=4)
def as_conditions(data: DataSet) -> DataSet:
    """With each subject as a condition, whose participants are its visits."""
    trials = data.trials
    turned = trials.assign(
        participant=trials.groupby(VISIT).ngroup().astype(str),
        condition=trials["participant"],
        visit=data.sequence.astype(str),
    )
    return replace(
        data, trials=trial_table(turned), covariates=pd.DataFrame(), stated_common_probability=None
    )


@lru_cache(maxsize=16)
def coefficients(data: DataSet, model: Regression) -> pd.DataFrame:
    """participant, condition, term, visits, mean, se, lower and upper."""
    rows = []
    for (participant, condition, _), own in model.observations(data).groupby([*SUBJECT, "visit"]):
        x, stays = term_columns(own, model.products(data)), own["stay"].to_numpy(float)
        if np.linalg.matrix_rank(x) == x.shape[1]:  # or only the prior would tell some terms apart
            mode, _ = statistics.logistic_fit(x, np.ones((1, len(x))), stays[None], PRIOR_SD)
            rows += [(participant, condition, *each) for each in zip(model.terms(data), mode[0], strict=True)]
    visits = pd.DataFrame(rows, columns=[*SUBJECT, "term", "value"]).astype({"value": float})
    return statistics.means(visits, [*SUBJECT, "term"], "value").rename(columns={"participants": "visits"})


def stays(data: DataSet, model: Regression, conditions: list[str]) -> Section:
    """To be joined to a comparison. It is empty if no subject has two visits that can be fitted."""
    table = coefficients(data, model).query("condition in @conditions and visits > 1")
    main = table.merge(model.term_table(data).query("is_main")[["term", "label"]])
    if main.empty:
        return Section("")
    main["subject"] = main["participant"] + (", " + main["condition"] if len(data.conditions) > 1 else "")
    where = f", {labels.subset(model.subset).lower()}" if len(data.task.subsets) > 1 else ""
    findings = [
        f"{alone(str(subject), own['visits'].iloc[0])}{where}: "
        + labels.joined(f"{row['label'].lower()} is {labels.estimate(row)}" for _, row in own.iterrows())
        + "."
        for subject, own in main.groupby("subject", sort=False)
    ]
    figure = Figure(
        f"each-subject-{model.subset}",
        f"Each participant across their visits{where}",
        lambda: charts.intervals.forest(
            main.assign(kind="people"), "subject", "Log odds of a stay", group="label"
        ),
        "Means over each participant's visits, with 95% t intervals. They describe that participant, while "
        "the regression's intervals describe the population, of which so few say little.",
        table,
    )
    return Section("", findings, [figure], methods=[METHOD], cautions=[CAUTION])
