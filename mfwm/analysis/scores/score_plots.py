"""One column of the scores against another, as a sentence and a figure.

`rows` have participant, x, y and series. Unless they can be `judged`, no interval is given.
"""

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import statistics
from mfwm.analysis.section import Figure

MOST_GROUPS = 12  # that a figure can show side by side
NO_INTERVAL = (
    "Fitted scores are drawn towards the group, so an interval from their spread would be too narrow, and "
    "none is given. Test a difference on Compare or on Covariates."
)


def _correlated(rows: pd.DataFrame, judged: bool) -> str:
    """One person's visits are not independent, so each person counts once."""
    people = rows.groupby("participant")[["x", "y"]].mean()
    found = pd.Series(statistics.correlation(people["x"], people["y"]))
    if not judged:
        found[["lower", "upper"]] = np.nan
    return f"{labels.estimate(found)} in {labels.count(len(people), 'participant')}"


def against_number(rows: pd.DataFrame, x_title: str, y_title: str, judged: bool) -> tuple[list[str], Figure]:
    findings = [f"{labels.capitalised(y_title)} against {x_title}, correlation: {_correlated(rows, judged)}."]
    points = rows.sort_values("series", kind="stable")
    if split := rows["series"].nunique() > 1:
        each = [f"{name}, {_correlated(own, judged)}" for name, own in rows.groupby("series")]
        findings.append(f"Within each group: {'; '.join(each)}.")
    interval = ", with its 95% interval" if judged else ""
    figure = Figure(
        "scores-plotted",
        f"{y_title} against {x_title}",
        lambda: charts.people.scatter(points, x_title, y_title),
        f"A point is one participant in one condition and visit. The correlation is Pearson's{interval}. It "
        "takes each participant's mean, and is adjusted for nothing.",
        points if split else points.drop(columns="series"),
    )
    return findings if judged else [*findings, NO_INTERVAL], figure


def by_group(rows: pd.DataFrame, x_title: str, y_title: str, judged: bool) -> tuple[list[str], Figure]:
    rows = rows.rename(columns={"x": "level", "series": "panel"})
    points = rows.groupby(["panel", "level", "participant"])["y"].mean().reset_index()
    means = statistics.means(points, ["panel", "level"], "y")
    if not judged:
        means[["se", "lower", "upper"]] = np.nan
    names = (means["panel"].astype(str) + " " + means["level"].astype(str)).str.strip()
    each = [f"{name} {labels.estimate(means.iloc[place])}" for place, name in enumerate(names)]
    numbers = means.drop(columns="panel") if means["panel"].nunique() == 1 else means
    figure = Figure(
        "scores-plotted",
        f"{y_title} by {x_title}",
        lambda: charts.people.groups(points, means, x_title, y_title),
        "Small points are participants, and lines join one person's points. Large points are the means"
        f"{', with their 95% intervals' if judged else ''}.",
        numbers.dropna(axis=1, how="all"),
    )
    findings = [f"Mean of {y_title}: {'; '.join(each)}."] if 0 < len(each) <= MOST_GROUPS else []
    return findings if judged else [*findings, NO_INTERVAL], figure
