"""The lagged regression's coefficients: a row for each term, and a column for people or agents."""

import altair as alt
import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.intervals import KINDS
from mfwm.charts.style import GREY, LINES, Chart, in_order

ROWS = ["reward_x_transition", "reward", "transition", "intercept"]


def lag_chart(table: pd.DataFrame) -> Chart:
    """`table` has panel, kind ("people" or "agents"), term, lag, mean, lower and upper."""
    panels = in_order(table["panel"])
    width = min(250, (style.room() - 160) // len(panels) - 16)
    headers = dict(zip(panels, style.wrapped(panels, max(8, width // 8)), strict=True))
    names = dict(zip(ROWS, style.wrapped(map(labels.term, ROWS), 10), strict=True))
    rows = table[["lag", "mean", "lower", "upper"]].assign(
        panel=table["panel"].map(headers),
        term=table["term"].map(names),
        colour=[KINDS[kind][0] for kind in table["kind"]],
        text=[labels.estimate(row) for _, row in table.iterrows()],
    )
    lags = [int(lag) for lag in np.unique(rows["lag"])]
    x = alt.X(
        "lag:Q",
        title="Trials back" if width > 70 else None,
        scale=alt.Scale(domain=[0.5, lags[-1] + 0.5], nice=False),
        axis=alt.Axis(values=lags, format="d", grid=False),
    )
    y = alt.Y("mean:Q", title=None, axis=alt.Axis(tickCount=3, minExtent=34))
    base = alt.Chart().encode(x, color=alt.Color("colour:N", scale=None))
    tips = [alt.Tooltip("lag:Q", title="Trials back"), alt.Tooltip("text:N", title="Coefficient")]
    chart = alt.layer(
        alt.Chart().mark_rule(color=GREY, strokeWidth=0.6, aria=False).encode(y=alt.Y(datum=0)),
        base.mark_line(strokeWidth=1.5).encode(y),
        base.mark_rule(strokeWidth=1.8).encode(alt.Y("lower:Q", title=None), y2="upper:Q"),
        base.mark_point(filled=True, size=40, opacity=1).encode(y, tooltip=tips),
        data=rows,
        width=width,
        height=68,
    )
    beside = alt.Header(labelExpr=LINES, labelFontSize=13, labelAngle=0, labelAlign="left")
    return chart.facet(
        column=alt.Column(
            "panel:N",
            sort=list(headers.values()),
            title=None,
            header=alt.Header(labelExpr=LINES, labelFontSize=13),
        ),
        row=alt.Row("term:N", sort=list(names.values()), title=None, header=beside),
        spacing=12,
    )
