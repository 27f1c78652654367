"""The forest plot: estimates with their intervals."""

import textwrap

import altair as alt
import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.charts import style
from mfwm.charts.style import GREY, INK, Chart, in_order
from mfwm.models.request import FAILED

# The colour and shape of each `kind` of estimate.
KINDS = {
    "people": (style.PEOPLE, "circle"),
    "agents": (style.AGENTS, "diamond"),
    "flagged": (style.FLAGGED, "square"),
}
LINE = 15  # pixels for a line of a label
MOST_HEIGHT = 470
NUMBERS_WIDTH = 135
GAP = 22  # between plots


def _lines(table: pd.DataFrame, characters: int) -> pd.DataFrame:
    """The axis from the top: group, row, label, and y in pixels. A group's heading has no row."""
    lines: list[tuple[str, str | None, str]] = []
    for group, members in table.groupby("group", sort=False):
        if group:
            lines.append((str(group), None, textwrap.fill(str(group), characters)))
        rows = in_order(members["row"])
        lines += [(str(group), *pair) for pair in zip(rows, style.wrapped(rows, characters), strict=True)]
    axis = pd.DataFrame(lines, columns=["group", "row", "label"])
    text = LINE * (axis["label"].str.count("\n") + 1)
    space = np.clip((MOST_HEIGHT - text.sum()) / len(axis), 0, 7)
    height = text + space + 4 * axis["row"].isna()
    return axis.assign(y=height.cumsum() - (text + space) / 2, bottom=height.cumsum())


def _row_labels(axis: pd.DataFrame, y: alt.Y, height: float) -> Chart:
    lines = axis.assign(text=axis["label"].str.split("\n"), heading=axis["row"].isna())
    lines["y"] -= LINE * (lines["text"].str.len() - 1) / 2
    lines = lines.explode("text")
    lines["y"] += LINE * lines.groupby(level=0).cumcount()
    layers = [
        alt.Chart(part[["y", "text"]])
        .mark_text(align="right", color=INK, fontSize=13, fontWeight="bold" if heading else "normal")
        .encode(y=y, text="text:N")
        for heading, part in lines.groupby("heading")
    ]
    return alt.layer(*layers, width=1, height=height)


def _domain(rows: pd.DataFrame, zero: bool) -> list[float]:
    ends = rows[["mean", "lower", "upper"]].stack().dropna().tolist()
    if zero or not ends:
        ends.append(0)
    margin = 0.06 * (max(ends) - min(ends)) or 0.1
    return [min(ends) - margin, max(ends) + margin]


def _ticks(domain: list[float], most: int) -> list[float]:
    """Round values. They are multiples of one step, so zero is among them whenever it is in view."""
    least = (domain[1] - domain[0]) / most
    power = 10 ** np.floor(np.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    multiples = np.arange(np.ceil(domain[0] / step), np.floor(domain[1] / step) + 1)
    return [float(f"{multiple * step:.10g}") + 0.0 for multiple in multiples]


def _plot(rows: pd.DataFrame, x: alt.X, y: alt.Y, zero: bool, numbers_at: int | None) -> list[alt.Chart]:
    tips = [alt.Tooltip("row:N", title="Row"), alt.Tooltip("text:N", title="Estimate")]
    known = alt.Chart(rows.dropna(subset="mean")).encode(
        y=y, color=alt.Color("colour:N", scale=None), tooltip=tips
    )
    layers = [
        known.mark_rule(strokeWidth=2.2).encode(x=alt.X("lower:Q", title=x["title"]), x2="upper:Q"),
        known.mark_point(filled=True, size=70, opacity=1).encode(x=x, shape=alt.Shape("shape:N", scale=None)),
    ]
    if zero:
        line = alt.Chart(pd.DataFrame({"mean": [0]})).mark_rule(color=GREY, strokeDash=[4, 3], aria=False)
        layers.insert(0, line.encode(x=x))
    written = rows if numbers_at else rows[rows["mean"].isna()]
    if len(written):
        text = alt.Chart(written).mark_text(align="left", color=INK, fontSize=12)
        layers.append(text.encode(x=alt.value(numbers_at or 4), y=y, text="text:N"))
    return layers


def forest(
    table: pd.DataFrame,
    row: str,
    axis_title: str,
    group: str | None = None,
    column: str | None = None,
    zero: bool = True,
    shared_scale: bool = True,
) -> Chart:
    """A dot for `mean` and a line from `lower` to `upper`, named on the left by the column `row`.

    Values of `group` are headings within the plot, and values of `column` are plots side by side. Labels are
    drawn as they are given. An optional column "kind" holds keys of KINDS. A lone plot prints its numbers.
    """
    table = table.reset_index(drop=True)
    kinds = table["kind"] if "kind" in table else pd.Series("people", table.index)
    if "diagnostics" in table:
        kinds = kinds.mask(table["diagnostics"] == FAILED, "flagged")
    largest = table[["mean", "lower", "upper"]].abs().max().max()
    decimals = 0 if largest >= 100 else 3 if largest < 0.1 else 2
    rows = (
        table[["mean", "lower", "upper"]]
        .astype(float)
        .assign(
            row=style.marked(table.astype({row: str}), row),
            group=table[group] if group else "",
            column=table[column] if column else "",
            colour=[KINDS[kind][0] for kind in kinds],
            shape=[KINDS[kind][1] for kind in kinds],
            text=[labels.estimate(estimate, decimals) for _, estimate in table.iterrows()],
        )
    )
    axis = _lines(rows, characters=max(26, min(48, style.room() // 17)))
    rows = rows.merge(axis[["group", "row", "y"]].dropna())
    height = float(axis["bottom"].max()) + 4
    y = alt.Y("y:Q", scale=alt.Scale(domain=[height, 0], nice=False), axis=None)

    columns = in_order(rows["column"])
    free = style.room() - 20 - int(6.6 * axis["label"].str.split("\n").explode().str.len().max())
    across = min(len(columns), max(1, free // 100))
    numbered = len(columns) == 1 and free >= 150 + NUMBERS_WIDTH
    width = min(460, (free - NUMBERS_WIDTH if numbered else free) // across - GAP)
    plots = []
    for name, part in rows.groupby("column", sort=False):
        domain = _domain(rows if shared_scale else part, zero)
        x = alt.X(
            "mean:Q",
            title=textwrap.wrap(axis_title, width // 7) or None,
            scale=alt.Scale(domain=domain, nice=False, zero=False),
            axis=alt.Axis(values=_ticks(domain, max(3, width // 45)), format=",.6~f", labelOverlap=False),
        )
        plot = alt.layer(
            *_plot(part, x, y, zero, width + 12 if numbered else None), width=width, height=height
        )
        if name:
            heading = style.wrapped([str(name)], (width + GAP) // 7)[0].split("\n")
            plot = plot.properties(title=alt.Title(heading, anchor="middle", fontSize=13, offset=4))
        plots.append(plot)
    bands = [
        alt.hconcat(_row_labels(axis, y, height), *plots[start : start + across], spacing=GAP // 2 + 4)
        for start in range(0, len(plots), across)
    ]
    return bands[0] if len(bands) == 1 else alt.vconcat(*bands)
