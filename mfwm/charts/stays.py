"""Stay probabilities by reward and transition."""

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.style import INK, LINES, Spec, in_order

MOST_DOTS = 60  # participants in a panel; more are drawn as the outline of their distribution
HALF_BAR = 0.2  # in x units, where "Rewarded" is at 0 and "Unrewarded" at 1
OFFSET = 0.225  # of a bar from the middle of its pair
OUTLINE_POINTS = 30
NARROWEST = 150  # pixels that a panel needs for its labels
ROOM_FOR_NAMES = 130  # pixels, below which the bars' names would run into each other
PLACE = ["row", "panel", "x", "transition"]


def _placed(table: pd.DataFrame, mark: str) -> pd.DataFrame:
    table = table.dropna(subset="mean").reset_index(drop=True)
    x = 1 - table["reward"] + np.where(table["transition"] == "common", -OFFSET, OFFSET)
    return table.assign(mark=mark, x=x, row=table.get("row", ""))


def _outline(proportions: pd.Series) -> pd.DataFrame:
    """A violin: the proportions' smoothed density, narrower than its bar."""
    spread = max(0.025, 1.06 * proportions.std(ddof=0) * len(proportions) ** -0.2)  # Silverman's rule
    heights = np.linspace(proportions.min(), proportions.max(), OUTLINE_POINTS)
    density = np.exp(-0.5 * ((heights[:, None] - proportions.to_numpy()) / spread) ** 2).sum(axis=1)
    return pd.DataFrame({"mean": heights, "half": 0.55 * HALF_BAR * density / density.max()})


def _everyone(participants: pd.DataFrame) -> list[pd.DataFrame]:
    """Every participant, as a dot or within an outline. A chart's size doesn't grow with the study's."""
    people = _placed(participants, "dot")
    crowded = (
        people.groupby(PLACE)["mean"].transform("size").groupby(people["panel"]).transform("max") > MOST_DOTS
    )
    dots = people.loc[~crowded, [*PLACE, "mark", "mean"]]
    parts = [dots.assign(x=dots["x"] + np.random.default_rng(0).uniform(-0.7, 0.7, len(dots)) * HALF_BAR)]
    for _, cell in people[crowded].groupby(PLACE):
        outline = _outline(cell["mean"]).merge(cell[PLACE].head(1), how="cross").assign(mark="outline")
        parts.append(
            outline.assign(left=outline["x"] - outline["half"], right=outline["x"] + outline["half"])
        )
    return parts


def _described(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reindex(columns=[*table.columns.difference(["lower", "upper"]), "lower", "upper"])
    return table.assign(text=[labels.estimate(cell) for _, cell in table.iterrows()])


def stay_chart(
    table: pd.DataFrame,
    participants: pd.DataFrame | None = None,
    overlay: pd.DataFrame | None = None,
    axis_title: str = "Stay probability",
    height: int | None = None,
    limits: tuple[float, float] = (0, 1),
) -> Spec:
    """Four bars for each panel, with their intervals.

    All three tables have panel, reward (0, 1), transition (common, rare) and mean. `table` gives the bars,
    with lower and upper if it has them. `participants` has a row for each person. `overlay` has agents' means
    and intervals, named by its column "series". A column "row" in them makes a grid of rows by panels.
    Agents are marked where their column "flagged" is true. The axis's `limits` are multiples of 0.25.
    """
    table = table.reset_index(drop=True)
    panels = in_order(table["panel"])
    rows = in_order(table["row"]) if "row" in table else [""]
    free = style.room() - (165 if "row" in table else 60)
    across = len(panels) if "row" in table else min(len(panels), max(1, free // NARROWEST))
    down = int(np.ceil(len(panels) / across))
    across = int(np.ceil(len(panels) / down))  # 4 panels are 2 and 2, not 3 and 1
    width = min(300, free // across - 14)
    height = height or int(np.clip(400 / (down * len(rows)), 80, 230))

    bars = _described(_placed(table, "bar"))
    parts = [bars.assign(left=bars["x"] - HALF_BAR, right=bars["x"] + HALF_BAR)]
    parts.append(
        table[["panel"]].assign(row=table.get("row", ""), mark="empty")
    )  # keeps a panel with no pairs
    if participants is not None and len(participants):
        parts += _everyone(participants)
    series = in_order(overlay["series"]) if overlay is not None else []
    if overlay is not None and series:
        agents = _described(_placed(overlay, "agent"))
        # The bar's own interval moves left, and the agents' share the rest of its width.
        slots = np.linspace(-HALF_BAR, HALF_BAR, len(series) + 3)[1:-1]
        parts[0] = parts[0].assign(x=bars["x"] + slots[0])
        parts.append(agents.assign(x=agents["x"] + slots[1:][agents["series"].map(series.index)]))
    marks = pd.concat(parts, ignore_index=True)
    headers = dict(zip(table["panel"], style.wrapped(style.marked(table, "panel"), width // 7), strict=True))
    row_names = dict(zip(rows, style.wrapped(rows, 14), strict=True))
    marks = marks.assign(panel=marks["panel"].map(headers), row=marks["row"].map(row_names))
    used = [*PLACE, "mark", "mean", "lower", "upper", "left", "right", "text", "series", "flagged"]
    layers = _layers(
        set(marks["mark"]), series, width, height, axis_title if height > 140 else "P(stay)", limits
    )
    data = style.inline(marks.filter(used))
    plot = {"layer": layers, "width": width, "height": height}

    header = {"labelExpr": LINES, "labelFontSize": 13, "labelPadding": 6}
    by_panel = {"field": "panel", "sort": list(headers.values()), "title": None, "header": header}
    if "row" not in table:
        own_axes = {"axis": {"x": "independent" if down > 1 else "shared"}}  # shared ones draw faster
        return {
            "data": data,
            "facet": by_panel,
            "spec": plot,
            "columns": across,
            "spacing": 14,
            "resolve": own_axes,
        }
    beside = {**header, "labelAngle": 0, "labelAlign": "left"}
    by_row = {"field": "row", "sort": list(row_names.values()), "title": None, "header": beside}
    return {"data": data, "facet": {"column": by_panel, "row": by_row}, "spec": plot, "spacing": 14}


def _bar_names(width: int) -> Spec:
    """Each bar is named under it, and each pair of bars on a second line. A narrow plot has a key instead."""
    names: dict[float, list[str]] = {0: ["Yes"], 1: ["No"]}
    if width >= ROOM_FOR_NAMES:
        names = {
            -OFFSET: ["common"],
            0: ["", "Rewarded"],
            OFFSET: ["rare"],
            1 - OFFSET: ["common"],
            1: ["", "Unrewarded"],
            1 + OFFSET: ["rare"],
        }
    return {
        "values": list(names),
        "labelExpr": f"{list(names.values())}[indexof({list(names)}, datum.value)]",
        "labelFontSize": 13 if width >= 220 else 11 if width >= 160 else 10.5,
        "labelLineHeight": 15,
        "labelOverlap": False,
        "labelFlush": False,
        "labelPadding": 5,
        "grid": False,
        "ticks": False,
    }


def _layer(rows: str, mark: Spec, **encoding: object) -> Spec:
    """`rows` says which kind of the table's rows it draws."""
    return {"transform": [{"filter": {"field": "mark", "equal": rows}}], "mark": mark, "encoding": encoding}


def _layers(
    marks: set[str], series: list[str], width: int, height: int, axis_title: str, limits: tuple[float, float]
) -> list[Spec]:
    def x(field: str) -> Spec:
        scale = {"domain": [-0.5, 1.5], "nice": False}
        return {
            "field": field,
            "type": "quantitative",
            "scale": scale,
            "axis": _bar_names(width),
            "title": None if width >= ROOM_FOR_NAMES else "Reward",
        }

    def y(field: str) -> Spec:
        roomy = height / (limits[1] - limits[0]) > 100
        axis = {"values": [0, 0.25, 0.5, 0.75, 1] if roomy else [0, 0.5, 1], "format": ".2~f"}
        return {
            "field": field,
            "type": "quantitative",
            "scale": {"domain": list(limits), "nice": False, "zero": False},
            "axis": axis,
            "title": axis_title,
        }

    palette = {"domain": list(style.TRANSITIONS), "range": list(style.TRANSITIONS.values())}
    sides = {"title": "Transition", "labelExpr": "datum.label + (datum.index ? ' (right)' : ' (left)')"}
    colour = {"field": "transition", "scale": palette, "legend": None if width >= ROOM_FOR_NAMES else sides}
    tips = [{"field": "panel", "title": "Panel"}, {"field": "text", "title": "Stay probability"}]
    span = {"x": x("left"), "x2": {"field": "right"}, "y": y("mean"), "color": colour}
    point = {"x": x("x"), "y": y("mean")}
    interval = {"x": x("x"), "y": y("lower"), "y2": {"field": "upper"}}

    bar = {"type": "rect", "opacity": 0.35 if marks & {"dot", "outline", "agent"} else 0.6}
    layers = [_layer("bar", bar, **span, y2={"datum": limits[0]}, tooltip=tips)]
    if "dot" in marks:
        dot = {"type": "circle", "size": 14 if height > 140 else 6, "opacity": 0.6, "aria": False}
        layers.append(_layer("dot", dot, **point, color=colour))
    if "outline" in marks:
        outline = {"type": "area", "orient": "horizontal", "opacity": 0.35, "aria": False}
        layers.append(_layer("outline", outline, **span, detail={"field": "x"}))
    top = {"type": "tick", "orient": "horizontal", "color": INK, "thickness": 2, "opacity": 1}
    layers.append(_layer("bar", {**top, "size": width * (0.05 if series else 0.12)}, **point))
    layers.append(_layer("bar", {"type": "rule", "color": INK, "strokeWidth": 1.8}, **interval))
    if series:
        key = {
            "title": None,
            "symbolFillColor": style.AGENTS,
            "symbolStrokeWidth": 0,
            "orient": "top",
            "columns": 3,
        }
        shapes = {"domain": series, "range": style.SHAPES[3:] + style.SHAPES[:3]}
        shape = {"field": "series", "scale": shapes, "legend": key}
        agent = {"type": "point", "color": style.AGENTS, "filled": True, "size": 50, "opacity": 1}
        marked = {"condition": {"test": "datum.flagged", "value": style.FLAGGED}, "value": style.AGENTS}
        layers.append(_layer("agent", {"type": "rule", "strokeWidth": 2}, **interval, color=marked))
        layers.append(
            _layer(
                "agent",
                agent,
                **point,
                shape=shape,
                color=marked,
                tooltip=[{"field": "series", "title": "Agents"}, *tips],
            )
        )
    return layers
