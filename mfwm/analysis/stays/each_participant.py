"""Each participant's own stay probabilities and coefficients."""

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import statistics
from mfwm.analysis.section import Figure
from mfwm.analysis.stays.observed import observed
from mfwm.models.regression import Regression
from mfwm.models.request import Fit
from mfwm.tasks.form import outcomes
from mfwm.trials.dataset import DataSet

MOST_IN_VIEW = 12  # participants; the coefficients of more open on demand


def _names(rows: pd.DataFrame, data: DataSet) -> pd.Series:
    return rows["participant"] + (", " + rows["condition"] if len(data.conditions) > 1 else "")


def figures(data: DataSet, model: Regression, conditions: list[str], fit: Fit | None) -> list[Figure]:
    where = f": {labels.subset(model.subset).lower()}" if len(data.task.subsets) > 1 else ""
    cells = observed(data, model.subset, model.missed)[1].query("condition in @conditions")
    if cells.empty:
        return []
    cells = cells.assign(**statistics.wilson(cells["stays"], cells["pairs"]))
    pairs = cells.groupby(["participant", "condition"])["pairs"].transform("sum")
    bars = cells.assign(panel=_names(cells, data) + pairs.map("\n{:,} pairs".format))
    found = [
        Figure(
            f"stays-by-participant-{model.subset}",
            f"Each participant's observed stay probabilities{where}",
            lambda: charts.stays.stay_chart(bars, rewards=outcomes(data.task.graded)),
            "Bars are the shares of a participant's pairs that were stays, with Wilson's 95% intervals.",
            cells,
        )
    ]
    if fit is None or "participants" not in fit.tables:
        return found
    own = fit.table("participants").merge(model.term_table(data).query("is_main")[["term", "label"]])
    own = own.assign(participant=np.array(data.participants)[own["participant"]]).query(
        "condition in @conditions"
    )
    rows = own.assign(name=(_names(own, data) + " " + own["visit"]).str.strip())
    figure = Figure(
        f"coefficients-by-participant-{model.subset}",
        f"Each participant's coefficients{where}",
        lambda: charts.intervals.forest(rows, "name", "Log odds of a stay", column="label"),
        "Posterior means with 95% credible intervals. The model draws each participant towards the group.",
        own.drop(columns="label"),
        folded=own["participant"].nunique() > MOST_IN_VIEW,
    )
    return [*found, figure]
