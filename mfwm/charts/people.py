"""Each participant's score: against a number with a fitted line, or by group with each person joined."""

import json
import textwrap

import altair as alt
import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.style import GREY, INK, Chart, in_order, only

HEIGHT = 260
NAME_HEIGHT = 16  # pixels between the names at the ends of lines


def _ink(count: int) -> tuple[float, float]:
    """The size and opacity of a point among `count`, so that 10 are plain and 2,000 show their density."""
    crowd = np.log10(max(count, 1))
    return float(np.interp(crowd, [1, 3.3], [70, 10])), float(np.interp(crowd, [1, 3.3], [0.75, 0.25]))


def _layout(panels: list[str], widest: int, beside: int = 0) -> tuple[int, int, int]:
    """How many panels stand in a row, and their width and height. Each needs `beside` more pixels."""
    free = style.room() - 80
    down = int(np.ceil(len(panels) / max(1, free // (150 + beside))))
    across = int(np.ceil(len(panels) / down))
    return across, min(widest, free // across - 20 - beside), max(100, HEIGHT // down)


def _y(field: str, title: str, height: int) -> alt.Y:
    scale = alt.Scale(zero=False, padding=8, nice=False)
    axis = alt.Axis(tickCount=max(3, height // 50))
    return alt.Y(f"{field}:Q", title=textwrap.wrap(title, max(20, height // 7)), scale=scale, axis=axis)


def _assembled(
    layers: list[alt.Chart], marks: pd.DataFrame, panels: list[str], layout: tuple[int, int, int]
) -> Chart:
    across, width, height = layout
    headers = dict(zip(panels, style.wrapped(panels, width // 8), strict=True))
    marks = marks.assign(panel=marks["panel"].map(headers))
    chart = alt.layer(*layers, data=marks, width=width, height=height)
    if panels == [""]:
        return chart
    return chart.facet(style.facets("panel", list(headers.values())), columns=across, spacing=20)


def _line_names(lines: pd.DataFrame, span: float, height: int) -> pd.DataFrame:
    """A name at the right end of each line, moved up until it is clear of the one below."""
    ends = lines.sort_values("x").groupby(["panel", "series"]).tail(1).sort_values("mean")
    below = ends.groupby("panel").cumcount() * span * NAME_HEIGHT / height
    level = (ends["mean"] - below).groupby(ends["panel"]).cummax() + below
    return ends[["panel", "series"]].assign(y=level, mark="name")


def scatter(
    points: pd.DataFrame, x_title: str, y_title: str, lines: pd.DataFrame | None = None, widest: int = 600
) -> Chart:
    """`points` has participant, x and y, and `lines` has x, mean, lower and upper.

    Both may have "panel", and "series" for colours, which are named at the ends of their lines.
    """
    defaults = {"panel": "", "series": ""}
    parts = [points.assign(mark="person")]
    if lines is not None and len(lines):
        parts.insert(0, lines.assign(mark="line"))
    marks = pd.concat(parts, ignore_index=True)
    marks = marks.assign(**{name: marks.get(name, value) for name, value in defaults.items()})
    marks = marks.astype({"panel": str, "series": str})
    panels, series = in_order(marks["panel"]), in_order(marks["series"])
    named = len(parts) == 2 and 1 < len(series) <= len(style.SERIES)
    layout = _layout(panels, widest, min(150, 10 + 7 * max(map(len, series))) if named else 0)
    _, width, height = layout
    size, opacity = _ink(len(points) // len(panels))

    x = alt.X(
        "x:Q",
        title=textwrap.wrap(x_title, width // 7),
        scale=alt.Scale(zero=False, padding=10, nice=False),
        axis=alt.Axis(grid=False, tickCount=max(3, width // 70)),
    )
    colour: alt.Color | alt.ColorValue = alt.ColorValue(style.PEOPLE)
    shape: alt.Shape | alt.ShapeValue = alt.ShapeValue("circle")
    if len(series) > 1 or len(parts) == 2:
        opacity += 0.15  # colours and grey are paler than ink
    if len(series) > 1:
        legend = None if named else alt.Legend(title=None, orient="right")
        colour = alt.Color("series:N", scale=alt.Scale(domain=series), legend=legend)
        shape = alt.Shape("series:N", scale=alt.Scale(domain=series), legend=legend)
    tips = [
        alt.Tooltip("participant:N", title="Participant"),
        alt.Tooltip("x:Q", title=x_title, format=".3~f"),
        alt.Tooltip("y:Q", title=y_title, format=".3~f"),
    ]
    people = only("person").mark_point(filled=True, size=size, opacity=opacity, aria=False)
    # Grey points leave the ink to a lone line, which a crowd would otherwise hide.
    paler = alt.ColorValue(GREY) if len(parts) == 2 and len(series) == 1 else colour
    layers = [people.encode(x, _y("y", y_title, height), color=paler, shape=shape, tooltip=tips)]
    if len(parts) == 2:
        line = only("line").encode(x, color=colour)
        layers.append(line.mark_area(opacity=0.2).encode(_y("lower", y_title, height), y2="upper:Q"))
        layers.append(line.mark_line(strokeWidth=3).encode(_y("mean", y_title, height)))
    if named:
        heights = pd.concat([marks["y"], marks["lower"], marks["upper"]])
        names = _line_names(marks[marks["mark"] == "line"], heights.max() - heights.min(), height)
        marks = pd.concat([marks, names], ignore_index=True)
        text = only("name").mark_text(align="left", fontSize=13, fontWeight="bold", limit=150)
        layers.append(
            text.encode(_y("y", y_title, height), x=alt.value(width + 2), text="series:N", color=colour)
        )
    used = ["panel", "series", "mark", "participant", "x", "y", "mean", "lower", "upper"]
    return _assembled(layers, marks.filter(used), panels, layout)


def _level_axis(levels: list[str], room: int) -> alt.Axis:
    """The levels lie at 0, 1 and so on, with `room` pixels each. Too narrow, their names are slanted."""
    slanted = room < 55
    lines = [[level] if slanted else textwrap.wrap(level, room // 7) for level in levels]
    return alt.Axis(
        values=list(range(len(levels))),
        labelExpr=f"{json.dumps(lines, ensure_ascii=False)}[datum.value]",
        labelAngle=-45 if slanted else 0,
        labelLimit=120 if slanted else 400,
        labelOverlap=False,
        grid=False,
    )


def groups(points: pd.DataFrame, means: pd.DataFrame, x_title: str, y_title: str) -> Chart:
    """`points` has participant, level and y. `means` has level, mean, lower and upper, and sets the order.

    Both may have "panel". A participant's points within one panel are joined, and then the means are too.
    """
    points = points.assign(panel=points.get("panel", "")).astype({"panel": str, "level": str})
    means = means.assign(panel=means.get("panel", "")).astype({"panel": str, "level": str})
    panels, levels = in_order(means["panel"]), in_order(pd.concat([means["level"], points["level"]]))
    layout = _layout(panels, widest=min(760, 60 + 140 * len(levels)))
    _, width, height = layout
    size, opacity = _ink(len(points) // len(panels) // len(levels))

    person = pd.factorize(points["participant"])[0]
    scattered = np.random.default_rng(0).uniform(-0.13, 0.13, len(points))[person]
    place = {level: number for number, level in enumerate(levels)}
    people = points[["panel", "participant", "y"]].assign(
        x=points["level"].map(place).astype(float) + scattered - 0.05
    )
    centres = means[["panel", "mean", "lower", "upper"]].assign(
        x=means["level"].map(place) + 0.2, text=[labels.estimate(row) for _, row in means.iterrows()]
    )
    marks = pd.concat([people.assign(mark="person"), centres.assign(mark="mean")], ignore_index=True)
    x = alt.X(
        "x:Q",
        title=x_title,
        scale=alt.Scale(domain=[-0.5, len(levels) - 0.5], nice=False),
        axis=_level_axis(levels, width // len(levels)),
    )
    y = _y("y", y_title, height)
    tips = [
        alt.Tooltip("participant:N", title="Participant"),
        alt.Tooltip("y:Q", title=y_title, format=".3~f"),
    ]
    layers = [
        only("person")
        .mark_circle(color=GREY, size=size, opacity=opacity, aria=False)
        .encode(x, y, tooltip=tips)
    ]
    centre = only("mean").encode(x, tooltip=alt.Tooltip("text:N", title=y_title))
    if points.duplicated(["panel", "participant"]).any():
        joins = only("person").mark_line(color=GREY, strokeWidth=0.8, opacity=opacity**2, aria=False)
        layers.insert(0, joins.encode(x, y, detail="participant:N"))
        layers.append(centre.mark_line(color=INK, strokeWidth=2.5).encode(_y("mean", y_title, height)))
    layers += [
        centre.mark_rule(color=INK, strokeWidth=2.5).encode(_y("lower", y_title, height), y2="upper:Q"),
        centre.mark_point(color=INK, filled=True, size=70, opacity=1).encode(_y("mean", y_title, height)),
    ]
    # Caps keep an interval visible when it is shorter than the point.
    cap = centre.mark_tick(color=INK, orient="horizontal", size=16, thickness=1.5, opacity=1)
    layers += [cap.encode(_y(end, y_title, height)) for end in ("lower", "upper")]
    return _assembled(layers, marks, panels, layout)
