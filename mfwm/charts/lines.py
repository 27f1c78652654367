"""Curves over trials and over draws."""

from typing import Any, Literal

import altair as alt
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.style import GREY, INK, LINES, Chart, facets, in_order, only, tooltips

NARROWEST = 260  # pixels that a panel needs for some 30 trials
BAND = (alt.Y("lower:Q"), alt.Y2("upper"), alt.Detail("series:N"))
DASHES = [[6, 3], [2, 2], [12, 4], [8, 3, 2, 3], [2, 6], [8, 2, 2, 2, 2, 2]]  # one for each kind of agent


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


def _key(names: list[str], orient: Literal["top", "bottom"]) -> alt.Legend:
    """With as many columns as there is room for."""
    entry = 45 + 7 * max(len(line) for name in names for line in name.split("\n"))  # pixels
    return alt.Legend(orient=orient, columns=max(1, (style.room() - 80) // entry), labelExpr=LINES)


def _people_curves(names: list[str], colours: list[str]) -> list[alt.Chart]:
    """Solid lines. Once the colours and shapes are used up they come again, with hollow points."""
    fills = colours[: len(style.SERIES)] + len(style.SERIES) * ["transparent"]
    key = _key(names, "bottom")
    key.symbolStrokeWidth = 1.5

    def scale(values: list[str]) -> alt.Scale:
        return alt.Scale(domain=names, range=values)

    tint = alt.Color("colour:N", scale=None)  # a scale would fill the hollow points in the key
    stroke = alt.Stroke("series:N", scale=scale(colours), legend=key, title=None)
    fill = alt.Fill("series:N", scale=scale(fills), legend=key, title=None)
    shape = alt.Shape("series:N", scale=scale(style.SHAPES), legend=key, title=None)
    tips = [alt.Tooltip("trial:Q", title="Trial"), alt.Tooltip("mean:Q", title="Share", format=".0%")]
    people = only("people")
    return [
        people.mark_area(opacity=0.15, aria=False).encode(*BAND, tint),
        people.mark_line(strokeWidth=1.5, aria=False).encode(stroke),
        people.mark_point(size=26, strokeWidth=1, opacity=1).encode(stroke, fill, shape, tooltip=tips),
    ]


def _agent_curves(names: list[str]) -> list[alt.Chart]:
    key = _key(names, "top")
    key.symbolSize, key.symbolStrokeColor = 900, style.AGENTS  # long enough to show a whole pattern
    dash = alt.StrokeDash("series:N", scale=alt.Scale(domain=names, range=DASHES), legend=key, title=None)
    band = only("agents").mark_area(color=style.AGENTS, opacity=0.15, aria=False)
    return [
        band.encode(*BAND),
        only("agents").mark_line(color=style.AGENTS, strokeWidth=2).encode(dash),
    ]


def reversal_chart(table: pd.DataFrame) -> Chart:
    """The share of choices, around a reversal, of the option that is correct after it.

    `table` has panel, series (up to 12 of people and 6 of agents), kind ("people" or "agents"), trial (0 is
    the first after the reversal), mean, and a band from lower to upper.
    """
    table = table.reset_index(drop=True)
    panels, free = in_order(table["panel"]), style.room() - 90
    across = min(len(panels), max(1, free // NARROWEST))
    width = min(520, free // across - 20)
    height = 230 if across == len(panels) else 160
    headers = dict(zip(panels, style.wrapped(panels, width // 8), strict=True))
    curves = table[["trial", "mean", "lower", "upper"]].assign(
        panel=table["panel"].map(headers),
        series=style.wrapped(style.marked(table, "series"), 44),
        mark=table["kind"],
    )
    guides = pd.DataFrame({"panel": headers.values(), "mark": "guide", "trial": -0.5, "mean": 0.5})

    layers = [  # the 50% line, the reversal's line and its name
        only("guide").mark_rule(color=GREY, aria=False).encode(alt.XValue(0), alt.X2Value(width)),
        only("guide").mark_rule(color=GREY, aria=False).encode(alt.YValue(0), alt.Y2Value(height)),
        only("guide").mark_text(text="Reversal", color=INK, fontSize=12, dy=-8).encode(alt.YValue(0)),
    ]
    if agents := in_order(curves.loc[curves["mark"] == "agents", "series"]):
        layers += _agent_curves(agents)
    if people := in_order(curves.loc[curves["mark"] == "people", "series"]):
        colours = [style.PEOPLE] if len(people) == 1 else 2 * style.SERIES
        curves["colour"] = curves["series"].map(dict(zip(people, colours, strict=False)))
        layers += _people_curves(people, colours)
    x = alt.X(
        "trial:Q",
        title="Trials since the reversal",
        scale=alt.Scale(nice=False, padding=6),
        axis=alt.Axis(tickCount=6, tickMinStep=1, format="d", grid=False),
    )
    y = alt.Y(
        "mean:Q",
        title="Correct choices",
        scale=alt.Scale(domain=[0, 1], clamp=True),  # a band can reach beyond these
        axis=alt.Axis(values=[0, 0.25, 0.5, 0.75, 1], format=".0%"),
    )
    plot = alt.layer(*layers, width=width, height=height).encode(x, y)
    marks = pd.concat([curves, guides], ignore_index=True)
    chart = plot.facet(facets("panel", list(headers.values())), data=marks, columns=across, spacing=20)
    return chart.resolve_axis(x="independent")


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


def pair_chart(draws: pd.DataFrame) -> Chart:
    """Each column against each earlier one.

    `draws` is indexed by chain and draw, and its headings are words.
    """
    count = draws.shape[1]
    size = min(170, (style.room() - 130) // (count - 1) - 8)
    titles = [title.split("\n") for title in style.wrapped(draws.columns, size // 6)]
    table = draws.set_axis([f"v{k}" for k in range(count)], axis=1).round(4).reset_index()

    def encoding(k: int, at_the_edge: bool) -> dict[str, Any]:
        axis = {"title": titles[k], "tickCount": 3, "grid": False, "titleFontSize": 11, "labelFontSize": 11}
        hidden = {"title": None, "labels": False, "ticks": False, "grid": False}
        return {
            "field": f"v{k}",
            "type": "quantitative",
            "scale": {"zero": False},
            "axis": axis if at_the_edge else hidden,
        }

    def plot(row: int, column: int) -> alt.Chart:
        x, y = encoding(column, at_the_edge=row == count - 1), encoding(row, at_the_edge=column == 0)
        points = alt.Chart(width=size, height=size).mark_circle(size=8, opacity=0.5, aria=False)
        return points.encode(alt.X(**x), alt.Y(**y), alt.Color("chain:N", title="Chain"))

    rows = [alt.hconcat(*(plot(row, column) for column in range(row)), spacing=8) for row in range(1, count)]
    return alt.vconcat(*rows, data=table, spacing=8)
