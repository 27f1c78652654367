"""Curves over trials and over draws."""

import altair as alt
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.style import Chart, facets, in_order, tooltips


def learning_curve_chart(curves: pd.DataFrame, colour: str = style.AGENTS) -> Chart:
    """From trials.overview.learning_curves. `colour` is that of a lone condition."""
    rows = curves.assign(measure=curves["measure"].map(labels.capitalised))
    lines = alt.Chart(rows, width=min(380, (style.room() - 110) // 2), height=180).encode(
        alt.X("trial:Q", title="Trial", axis=alt.Axis(tickCount=6)),
        alt.Y(
            "share:Q", title="Share of trials", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format=".0%")
        ),
        tooltip=tooltips(rows),
    )
    if rows["condition"].nunique() > 1:
        lines = lines.encode(alt.Color("condition:N", title=None, sort=in_order(rows["condition"])))
    marks = lines.mark_line(color=colour, point=alt.OverlayMarkDef(color=colour))
    return marks.facet(facets("measure", in_order(rows["measure"])), columns=2)


def trace_chart(traces: pd.DataFrame) -> Chart:
    """`traces` has parameter (already in words), chain, draw and value."""
    across = max(1, min(4, style.room() // 240))
    width = style.room() // across - 65
    rows = traces.assign(parameter=style.wrapped(traces["parameter"], width // 6))
    lines = (
        alt.Chart(rows, width=width, height=60)
        .mark_line(strokeWidth=0.7, opacity=0.8)
        .encode(
            alt.X("draw:Q", title="Draw", axis=alt.Axis(tickCount=3)),
            alt.Y(
                "value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(minExtent=35, tickCount=3)
            ),
            alt.Color("chain:N", title="Chain"),
        )
    )
    chart = lines.facet(facets("parameter", in_order(rows["parameter"])), columns=across, spacing=10)
    return chart.resolve_scale(y="independent")
