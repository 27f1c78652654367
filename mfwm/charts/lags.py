"""The lagged regression's coefficients: a row for each term, and a column for people or agents."""

import altair as alt
import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.intervals import KINDS
from mfwm.charts.style import GREY, LINES, Chart, in_order

NARROWEST = 100  # pixels that a panel needs for a heading such as "Model-based", with the gap beside it


def lag_chart(table: pd.DataFrame) -> Chart:
    """`table` has panel, kind ("people" or "agents"), term, lag, mean, lower and upper.

    The terms are drawn in the order in which they come. A column model_free_mean adds a dashed line.
    """
    if "model_free_mean" not in table:
        table = table.assign(model_free_mean=np.nan)
    table = table.assign(panel=style.marked(table, "panel"))
    panels, free = in_order(table["panel"]), style.room() - 160
    bands = np.array_split(panels, np.ceil(len(panels) / max(1, free // NARROWEST)))
    width = min(250, free // len(bands[0]) - 16)
    charts = [_band(table[table["panel"].isin(band)], in_order(table["term"]), width) for band in bands]
    return charts[0] if len(charts) == 1 else alt.vconcat(*charts).resolve_scale(y="shared")


def _band(table: pd.DataFrame, terms: list[str], width: int) -> alt.FacetChart:
    """The panels that stand side by side."""
    panels = in_order(table["panel"])
    headers = dict(zip(panels, style.wrapped(panels, max(8, width // 8)), strict=True))
    names = dict(zip(terms, style.wrapped(map(labels.term, terms), 10), strict=True))
    rows = table[["lag", "mean", "lower", "upper", "model_free_mean"]].assign(
        panel=table["panel"].map(headers),
        term=table["term"].map(names),
        colour=[KINDS[kind][0] for kind in table["kind"]],
        text=[labels.estimate(row) for _, row in table.iterrows()],
    )
    lags = [int(lag) for lag in np.unique(rows["lag"])]
    x = alt.X(
        "lag:Q",
        title="Trials back",
        scale=alt.Scale(domain=[0.5, lags[-1] + 0.5], nice=False),
        axis=alt.Axis(values=lags, format="d", grid=False),
    )
    y = alt.Y("mean:Q", title=None, axis=alt.Axis(tickCount=3, minExtent=34))
    base = alt.Chart().encode(x, color=alt.Color("colour:N", scale=None))
    tips = [alt.Tooltip("lag:Q", title="Trials back"), alt.Tooltip("text:N", title="Coefficient")]
    chart = alt.layer(
        alt.Chart().mark_rule(color=GREY, strokeWidth=0.6, aria=False).encode(y=alt.Y(datum=0)),
        alt.Chart()
        .mark_line(color=style.AGENTS, strokeDash=[4, 3], aria=False)
        .encode(x, alt.Y("model_free_mean:Q", title=None)),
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
