"""Stay probabilities by reward and transition."""

import altair as alt
import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.style import INK, LINES, Chart, in_order, only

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
) -> Chart:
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
    x = alt.X("x:Q", scale=alt.Scale(domain=[-0.5, 1.5], nice=False), axis=_bar_names(width))
    layers = _layers(set(marks["mark"]), series, width, height, floor=limits[0])
    plot = alt.layer(*layers, width=width, height=height).encode(x, _y(axis_title, height, limits))

    above = alt.Header(labelExpr=LINES, labelFontSize=13, labelPadding=6)
    by_panel = alt.FacetFieldDef(field="panel", sort=list(headers.values()), title=None, header=above)
    if "row" not in table:
        axes = alt.Resolve(axis={"x": "independent" if down > 1 else "shared"})  # shared ones draw faster
        return alt.FacetChart(
            marks.filter(used), spec=plot, facet=by_panel, columns=across, spacing=14, resolve=axes
        )
    beside = alt.Header(labelExpr=LINES, labelFontSize=13, labelPadding=6, labelAngle=0, labelAlign="left")
    by_row = alt.FacetFieldDef(field="row", sort=list(row_names.values()), title=None, header=beside)
    return plot.facet(row=by_row, column=by_panel, data=marks.filter(used), spacing=14)


def _y(title: str, height: int, limits: tuple[float, float]) -> alt.Y:
    roomy = height / (limits[1] - limits[0]) > 100
    return alt.Y(
        "mean:Q",
        title=title if height > 140 else "P(stay)",
        scale=alt.Scale(domain=limits, nice=False, zero=False),
        axis=alt.Axis(values=[0, 0.25, 0.5, 0.75, 1] if roomy else [0, 0.5, 1], format=".2~f"),
    )


def _bar_names(width: int) -> alt.Axis:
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
    return alt.Axis(
        title=None if width >= ROOM_FOR_NAMES else "Reward",
        values=list(names),
        labelExpr=f"{list(names.values())}[indexof({list(names)}, datum.value)]",
        labelFontSize=13 if width >= 220 else 11 if width >= 160 else 10.5,
        labelLineHeight=15,
        labelOverlap=False,
        labelFlush=False,
        labelPadding=5,
        grid=False,
        ticks=False,
    )


def _layers(marks: set[str], series: list[str], width: int, height: int, floor: float) -> list[alt.Chart]:
    """Each is drawn at the plot's x and mean, unless it names other columns."""
    sides = alt.Legend(title="Transition", labelExpr="datum.label + (datum.index ? ' (right)' : ' (left)')")
    palette = alt.Scale(domain=list(style.TRANSITIONS), range=list(style.TRANSITIONS.values()))
    colour = alt.Color("transition:N", scale=palette, legend=None if width >= ROOM_FOR_NAMES else sides)
    interval = alt.Y("lower:Q"), alt.Y2("upper")
    tips = [alt.Tooltip("panel:N", title="Panel"), alt.Tooltip("text:N", title="Stay probability")]

    bars = only("bar").mark_rect(opacity=0.35 if marks & {"dot", "outline", "agent"} else 0.6)
    layers = [bars.encode(alt.X("left:Q"), colour, alt.X2("right"), alt.Y2Datum(floor), tooltip=tips)]
    if "dot" in marks:
        dots = only("dot").mark_circle(size=14 if height > 140 else 6, opacity=0.6, aria=False)
        layers.append(dots.encode(colour))
    if "outline" in marks:
        outlines = only("outline").mark_area(orient="horizontal", opacity=0.35, aria=False)
        layers.append(outlines.encode(alt.X("left:Q"), alt.X2("right"), colour, alt.Detail("x:N")))
    size = width * (0.05 if series else 0.12)
    layers.append(only("bar").mark_tick(orient="horizontal", color=INK, thickness=2, opacity=1, size=size))
    layers.append(only("bar").mark_rule(color=INK, strokeWidth=1.8).encode(*interval))
    if series:
        key = alt.Legend(
            title=None, symbolFillColor=style.AGENTS, symbolStrokeWidth=0, orient="top", columns=3
        )
        shapes = alt.Scale(domain=series, range=style.SHAPES[3:] + style.SHAPES[:3])
        marked = alt.ColorValue(style.AGENTS, condition={"test": "datum.flagged", "value": style.FLAGGED})
        agents = only("agent").encode(marked)
        layers.append(agents.mark_rule(strokeWidth=2).encode(*interval))
        layers.append(
            agents.mark_point(color=style.AGENTS, filled=True, size=50, opacity=1).encode(
                alt.Shape("series:N", scale=shapes, legend=key),
                tooltip=[alt.Tooltip("series:N", title="Agents"), *tips],
            )
        )
    return layers
