"""The results of study plans."""

import textwrap
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from mfwm.charts import style
from mfwm.charts.style import AGENTS, FLAGGED, GREY, INK, LINES, Chart, facets, in_order, tooltips
from mfwm.rules import rule_labels

DASHED: dict[str, Any] = {"color": GREY, "strokeDash": [4, 3], "strokeWidth": 1}


def precision_chart(table: pd.DataFrame, axis_title: str, found: str, aim: float) -> Chart:
    """Interval width and the share of findings, the column `found`, against sample size. `aim` is marked."""
    table = table.astype({"participants": int, "trials": int}).sort_values("trials")
    series = [f"{trials:,} trials" for trials in table["trials"]]
    names, sizes = list(dict.fromkeys(series)), sorted(set(table["participants"]))
    colours = alt.Scale(domain=names, range=style.SERIES if len(names) > 1 else [AGENTS])
    width = min(380, (style.room() - 170) // 2)

    def panel(measure: str, y: alt.Y, most: float) -> list[alt.Chart]:
        margin = 2 * table[f"{measure}_mcse"]
        low, high = (table[measure] - margin).clip(lower=0), (table[measure] + margin).clip(upper=most)
        base = alt.Chart(table.assign(low=low, high=high, series=series)).encode(
            alt.X(
                "participants:Q",
                title=axis_title,
                scale=alt.Scale(zero=False, nice=False, padding=20),
                axis=alt.Axis(values=sizes, format="d"),
            ),
            alt.Color("series:N", title=None, scale=colours, legend=alt.Legend(orient="top")),
        )
        shape = alt.Shape(
            "series:N", title=None, scale=alt.Scale(domain=names), legend=alt.Legend(orient="top")
        )
        return [
            base.mark_line().encode(y),
            base.mark_rule().encode(y="low:Q", y2="high:Q"),
            base.mark_point(filled=True, size=70, opacity=1).encode(y, shape, tooltip=tooltips(table)),
        ]

    widths = alt.Y("width:Q", title="Width of the 95% interval", scale=alt.Scale(zero=True))
    shares = alt.Y(
        f"{found}:Q",
        title="Power" if found == "power" else "Intervals that exclude zero",
        scale=alt.Scale(domain=[0, 1]),
        axis=alt.Axis(format=".0%"),
    )
    level = alt.Chart(pd.DataFrame({found: [aim]})).mark_rule(**DASHED).encode(shares)
    return alt.hconcat(
        alt.layer(*panel("width", widths, np.inf), width=width, height=240),
        alt.layer(level, *panel(found, shares, 1), width=width, height=240),
        spacing=30,
    )


def recovery_chart(agents: pd.DataFrame) -> Chart:
    """`agents` has parameter (in words), true, recovered, lower and upper."""
    kinds = ["The 95% interval covers the true value", "It misses the true value"]
    count = agents["parameter"].nunique()
    across = min(count, max(1, style.room() // 200))
    down = int(np.ceil(count / across))
    across = int(np.ceil(count / down))
    width = min(220, style.room() // across - 75)
    rows = agents.assign(
        parameter=style.wrapped(agents["parameter"], width // 6),
        interval=np.where(agents["true"].between(agents["lower"], agents["upper"]), *kinds),
    )
    free, ticks = alt.Scale(zero=False), alt.Axis(tickCount=4, minExtent=20)
    base = alt.Chart().encode(alt.X("true:Q", title="True", scale=free, axis=ticks))
    points = base.mark_point(filled=True, size=26, opacity=0.7).encode(
        alt.Y("recovered:Q", title="Recovered", scale=free, axis=ticks),
        alt.Color("interval:N", title=None, scale=alt.Scale(domain=kinds, range=[AGENTS, FLAGGED])),
        alt.Shape("interval:N", title=None, scale=alt.Scale(domain=kinds, range=["circle", "cross"])),
        tooltip=tooltips(agents),
    )
    diagonal = base.mark_line(**DASHED).encode(alt.Y("true:Q", title="Recovered"))
    chart = alt.layer(diagonal, points, data=rows, width=width, height=min(width, max(90, 280 // down)))
    by_parameter = facets("parameter", in_order(rows["parameter"]))
    return chart.facet(by_parameter, columns=across).resolve_scale(x="independent", y="independent")


def confusion_chart(table: pd.DataFrame) -> Chart:
    """One design's matrix."""
    outcomes = in_order(table["chosen"])
    step = min(150, (style.room() - 190) // len(outcomes))
    letters = max(11, step // 8)  # in a line of a label
    names = {
        name: textwrap.fill(rule_labels.model(name), letters, break_long_words=False) for name in outcomes
    }
    rows = table.assign(
        simulated=table["simulated"].map(names),
        chosen=table["chosen"].map(names),
    )
    order = list(names.values())
    plain: dict[str, Any] = {"labelExpr": LINES, "ticks": False, "domain": False, "labelPadding": 6}
    base = alt.Chart(rows, width=alt.Step(step), height=alt.Step(min(60, 400 // len(outcomes)))).encode(
        alt.X("chosen:N", sort=order, title="Account that fits best", axis=alt.Axis(labelAngle=0, **plain)),
        alt.Y("simulated:N", sort=order, title="Account that made the data", axis=alt.Axis(**plain)),
        tooltip=tooltips(table, ["simulated", "chosen", "runs", "share"]),
    )
    cells = base.mark_rect(color=AGENTS).encode(
        alt.Opacity("share:Q", scale=alt.Scale(domain=[0, 1], range=[0.06, 0.75]), legend=None),
    )
    return alt.layer(cells, base.mark_text(color=INK, fontSize=15).encode(alt.Text("share:Q", format=".0%")))
