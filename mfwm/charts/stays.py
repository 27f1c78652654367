"""Stay probabilities by reward, and by transition or initial state."""

import json
import textwrap
from dataclasses import dataclass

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
TICK_WIDTH = 22  # pixels that an amount needs on the axis
PLACE = ["row", "panel", "x", "level"]
WON_OR_NOT = ("Rewarded", "Unrewarded")


@dataclass(frozen=True)
class _Split:
    """What, besides the reward, divides the pairs into two levels."""

    column: str
    colours: dict[str, str]  # of each level, the left one first
    room_for_names: int  # a panel's pixels, below which the levels' names would run into each other

    def colour(self, key: alt.Legend | None) -> alt.Color:
        scale = alt.Scale(domain=list(self.colours), range=list(self.colours.values()))
        return alt.Color("level:N", scale=scale, legend=key, title=labels.column(self.column))


BY_TRANSITION = _Split("transition", style.TRANSITIONS, room_for_names=130)
BY_INITIAL_STATE = _Split("initial_state", style.INITIAL_STATES, room_for_names=155)


@dataclass(frozen=True)
class _Layout:
    across: int  # panels side by side
    width: int  # of a panel, in pixels
    height: int
    headers: dict[str, str]  # each panel's name, as it is drawn
    rows: dict[str, str] | None  # the same for the rows of a grid


def _layout(table: pd.DataFrame, height: int | None = None) -> _Layout:
    grid = "row" in table
    panels = in_order(table["panel"])
    rows = in_order(table["row"]) if grid else [""]
    free = style.room() - (165 if grid else 60)
    across = len(panels) if grid else min(len(panels), max(1, free // NARROWEST))
    down = int(np.ceil(len(panels) / across))
    across = int(np.ceil(len(panels) / down))  # 4 panels are 2 and 2, not 3 and 1
    width = min(300, free // across - 14)
    height = height or int(np.clip(400 / (down * len(rows)), 80, 230))
    headers = dict(zip(table["panel"], style.wrapped(style.marked(table, "panel"), width // 7), strict=True))
    row_names = dict(zip(rows, style.wrapped(rows, 14), strict=True))
    return _Layout(across, width, height, headers, row_names if grid else None)


def _in_panels(plot: alt.LayerChart, marks: pd.DataFrame, layout: _Layout, own_axes: bool = False) -> Chart:
    """The plot for each panel. With `own_axes`, every x axis knows which panel it is under."""
    plot.width, plot.height = layout.width, layout.height
    marks = marks.assign(panel=marks["panel"].map(layout.headers))
    above = alt.Header(labelExpr=LINES, labelFontSize=13, labelPadding=6)
    by_panel = alt.FacetFieldDef(field="panel", sort=list(layout.headers.values()), title=None, header=above)
    if layout.rows is None:
        shared = not own_axes and layout.across == len(layout.headers)  # shared axes draw faster
        axes = alt.Resolve(axis={"x": "shared" if shared else "independent"})
        return alt.FacetChart(
            marks, spec=plot, facet=by_panel, columns=layout.across, spacing=14, resolve=axes
        )
    marks = marks.assign(row=marks["row"].map(layout.rows))
    beside = alt.Header(labelExpr=LINES, labelFontSize=13, labelPadding=6, labelAngle=0, labelAlign="left")
    by_row = alt.FacetFieldDef(field="row", sort=list(layout.rows.values()), title=None, header=beside)
    return plot.facet(row=by_row, column=by_panel, data=marks, spacing=14)


def _split(table: pd.DataFrame) -> _Split:
    return BY_TRANSITION if "transition" in table else BY_INITIAL_STATE


def _lone_levels(table: pd.DataFrame) -> dict[str, str]:
    """The panels in which the initial state was always the same or always different, and which it was."""
    if _split(table) is BY_TRANSITION:
        return {}
    levels = table.dropna(subset="mean").groupby("panel")["initial_state"].unique()
    return {str(panel): found[0] for panel, found in levels.items() if len(found) == 1}


def _placed(table: pd.DataFrame, mark: str, lone: dict[str, str]) -> pd.DataFrame:
    table = table.dropna(subset="mean").reset_index(drop=True)
    split = _split(table)
    left, _ = split.colours
    offset = np.where(table[split.column] == left, -OFFSET, OFFSET)
    x = 1 - table["reward"] + np.where(table["panel"].isin(list(lone)), 0, offset)
    return table.assign(mark=mark, x=x, level=table[split.column], row=table.get("row", ""))


def _outline(proportions: pd.Series) -> pd.DataFrame:
    """A violin: the proportions' smoothed density, narrower than its bar."""
    spread = max(0.025, 1.06 * proportions.std(ddof=0) * len(proportions) ** -0.2)  # Silverman's rule
    heights = np.linspace(proportions.min(), proportions.max(), OUTLINE_POINTS)
    density = np.exp(-0.5 * ((heights[:, None] - proportions.to_numpy()) / spread) ** 2).sum(axis=1)
    return pd.DataFrame({"mean": heights, "half": 0.55 * HALF_BAR * density / density.max()})


def _everyone(people: pd.DataFrame) -> list[pd.DataFrame]:
    """Every participant, as a dot or within an outline. A chart's size doesn't grow with the study's."""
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
    rewards: tuple[str, str] = WON_OR_NOT,
) -> Chart:
    """Four bars for each panel, with their intervals, or two where it has only one kind of initial state.

    All three tables have panel, reward (0, 1), mean, and either transition (common, rare) or initial_state
    (same, different). `table` gives the bars, with lower and upper if it has them. `participants` has a row
    for each person. `overlay` has agents' means and intervals, named by its column "series". A column "row"
    in them makes a grid of rows by panels. Agents are marked where their column "flagged" is true. The axis's
    `limits` are multiples of 0.25. `rewards` names the bars whose reward is 1, and then 0. A column "warning"
    in `table` is written above its panel.
    """
    table = table.reset_index(drop=True)
    split, layout, lone = _split(table), _layout(table, height), _lone_levels(table)

    bars = _described(_placed(table, "bar", lone))
    parts = [bars.assign(left=bars["x"] - HALF_BAR, right=bars["x"] + HALF_BAR)]
    parts.append(
        table[["panel"]].assign(row=table.get("row", ""), mark="empty")
    )  # keeps a panel with no pairs
    if participants is not None and len(participants):
        parts += _everyone(_placed(participants, "dot", lone))
    series = in_order(overlay["series"]) if overlay is not None else []
    if overlay is not None and series:
        agents = _described(_placed(overlay, "agent", lone))
        # The bar's own interval moves left, and the agents' share the rest of its width.
        slots = np.linspace(-HALF_BAR, HALF_BAR, len(series) + 3)[1:-1]
        parts[0] = parts[0].assign(x=bars["x"] + slots[0])
        parts.append(agents.assign(x=agents["x"] + slots[1:][agents["series"].map(series.index)]))
    if "warning" in table:
        warned = bars.dropna(subset="warning").drop_duplicates(["row", "panel"])
        text = style.wrapped(warned["warning"], layout.width // 6)
        parts.append(warned[["row", "panel"]].assign(mark="warning", x=0.5, mean=limits[1], text=text))
    marks = pd.concat(parts, ignore_index=True)
    used = [*PLACE, "mark", "mean", "lower", "upper", "left", "right", "text", "series", "flagged"]
    names = _bar_names(split, layout, rewards, lone)
    x = alt.X("x:Q", scale=alt.Scale(domain=[-0.5, 1.5], nice=False), axis=names)
    layers = _layers(set(marks["mark"]), series, split, layout, floor=limits[0])
    plot = alt.layer(*layers).encode(x, _y(axis_title, layout.height, limits))
    return _in_panels(plot, marks.filter(used), layout, own_axes=bool(lone))


def _y(title: str, height: int, limits: tuple[float, float]) -> alt.Y:
    roomy = height / (limits[1] - limits[0]) > 100
    return alt.Y(
        "mean:Q",
        title=title if height > 140 else "P(stay)",
        scale=alt.Scale(domain=limits, nice=False, zero=False),
        axis=alt.Axis(values=[0, 0.25, 0.5, 0.75, 1] if roomy else [0, 0.5, 1], format=".2~f"),
    )


def _names(levels: list[str], rewards: tuple[str, str], roomy: bool) -> dict[float, list[str]]:
    """The lines of text at each x under a panel that has these levels."""
    high, low = rewards
    if not roomy:
        high, low = ("Yes", "No") if rewards == WON_OR_NOT else (high.split()[0], low.split()[0])
    if len(levels) == 1 and roomy:
        return {0: [levels[0], high], 1: [levels[0], low]}
    if len(levels) == 1:
        return {0: [high], 0.5: ["", levels[0]], 1: [low]}
    if not roomy:
        return {0: [high], 1: [low]}
    left, right = levels
    return {
        -OFFSET: [left],
        0: ["", high],
        OFFSET: [right],
        1 - OFFSET: [left],
        1: ["", low],
        1 + OFFSET: [right],
    }


def _bar_names(split: _Split, layout: _Layout, rewards: tuple[str, str], lone: dict[str, str]) -> alt.Axis:
    """Each bar is named under it, and each pair of bars on a second line. A narrow plot has a key instead."""
    width = layout.width
    roomy = width >= split.room_for_names
    places = [-OFFSET, 0, OFFSET, 0.5, 1 - OFFSET, 1, 1 + OFFSET]

    def expression(levels: list[str]) -> str:
        names = _names(levels, rewards, roomy)
        return f"{json.dumps([names.get(x, '') for x in places])}[indexof({places}, datum.value)]"

    label = expression(list(split.colours))
    for panel, level in lone.items():  # to Vega, an axis's `parent` is the panel that it is under
        label = f"parent.panel === {json.dumps(layout.headers[panel])} ? {expression([level])} : {label}"
    return alt.Axis(
        title=None if roomy else "Reward",
        values=places,
        labelExpr=label,
        labelFontSize=13 if width >= 220 else 11 if width >= 160 else 10.5,
        labelLineHeight=15,
        labelOverlap=False,
        labelFlush=False,
        labelPadding=5,
        grid=False,
        ticks=False,
    )


def _layers(
    marks: set[str], series: list[str], split: _Split, layout: _Layout, floor: float
) -> list[alt.Chart]:
    """Each is drawn at the plot's x and mean, unless it names other columns."""
    sides = alt.Legend(labelExpr="datum.label + (datum.index ? ' (right)' : ' (left)')")
    colour = split.colour(None if layout.width >= split.room_for_names else sides)
    interval = alt.Y("lower:Q"), alt.Y2("upper")
    tips = [alt.Tooltip("panel:N", title="Panel"), alt.Tooltip("text:N", title="Stay probability")]

    bars = only("bar").mark_rect(opacity=0.35 if marks & {"dot", "outline", "agent"} else 0.6)
    layers = [bars.encode(alt.X("left:Q"), colour, alt.X2("right"), alt.Y2Datum(floor), tooltip=tips)]
    if "dot" in marks:
        dots = only("dot").mark_circle(size=14 if layout.height > 140 else 6, opacity=0.6, aria=False)
        layers.append(dots.encode(colour))
    if "outline" in marks:
        outlines = only("outline").mark_area(orient="horizontal", opacity=0.35, aria=False)
        layers.append(outlines.encode(alt.X("left:Q"), alt.X2("right"), colour, alt.Detail("x:N")))
    size = layout.width * (0.05 if series else 0.12)
    layers.append(only("bar").mark_tick(orient="horizontal", color=INK, thickness=2, opacity=1, size=size))
    layers.append(only("bar").mark_rule(color=INK, strokeWidth=1.8).encode(*interval))
    if "warning" in marks:
        above = alt.ExprRef("-13 * length(split(datum.text, '\\n'))")  # Vega's lines are the font's size + 2
        words = only("warning").mark_text(
            color=style.FLAGGED, fontSize=11, fontWeight="bold", baseline="top", lineBreak="\n", dy=above
        )
        layers.append(words.encode(alt.Text("text:N")))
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


def amount_chart(table: pd.DataFrame) -> Chart:
    """The chance of staying against the previous trial's reward, with a line for each level.

    `table` has panel, amount, mean, lower, upper, and either transition (common, rare) or initial_state
    (same, different). A column "row" makes a grid of rows by panels.
    """
    table = table.reset_index(drop=True)
    split, layout = _split(table), _layout(table)
    levels = list(split.colours)
    lowest, highest = float(table["amount"].min()), float(table["amount"].max())
    span = highest - lowest or 1
    # The two lines stand a little apart, so that neither's intervals hide the other's.
    nudge = np.where(table[split.column] == levels[0], -1.5, 1.5) * span / layout.width
    marks = _described(table).assign(level=table[split.column], x=table["amount"] + nudge)

    amounts = sorted(set(table["amount"].astype(float)))
    ticks = amounts[:: int(np.ceil(len(amounts) * TICK_WIDTH / layout.width))]
    x = alt.X(
        "x:Q",
        title=textwrap.wrap("Previous trial's reward", layout.width // 7, break_long_words=False),
        scale=alt.Scale(domain=[lowest - 0.07 * span, highest + 0.07 * span], nice=False, zero=False),
        axis=alt.Axis(values=ticks, format=",.2~f", grid=False, labelFlush=False),
    )
    shape = alt.Shape("level:N", scale=alt.Scale(domain=levels), title=labels.column(split.column))
    tips = [
        alt.Tooltip("amount:Q", title="Previous trial's reward"),
        alt.Tooltip("text:N", title="Stay probability"),
    ]
    size = 45 if layout.width >= NARROWEST else 18
    plot = alt.layer(
        alt.Chart().mark_line(strokeWidth=1.5, aria=False),
        alt.Chart().mark_rule(strokeWidth=1.2).encode(alt.Y("lower:Q"), alt.Y2("upper")),
        alt.Chart().mark_point(filled=True, size=size, opacity=1).encode(shape, tooltip=tips),
    ).encode(x, _y("Stay probability", layout.height, (0, 1)), split.colour(alt.Legend(symbolSize=90)))
    used = [*PLACE, "amount", "mean", "lower", "upper", "text"]
    return _in_panels(plot, marks.filter(used), layout)
