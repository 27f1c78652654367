"""The forest plot: estimates with their intervals."""

import textwrap
from dataclasses import dataclass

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
NARROWEST = 115  # of a plot
GAP = 22  # between plots


@dataclass(frozen=True)
class _Axis:
    """The rows from the top, in pixels."""

    places: dict[tuple[str, str], float]  # of each group's rows
    texts: pd.DataFrame  # each line of each label: text, y, and whether it is a heading
    height: float


def _axis(groups: list[str], rows: list[str], characters: int) -> _Axis:
    members: dict[str, list[str]] = {}
    for group, row in dict.fromkeys(zip(groups, rows, strict=True)):
        members.setdefault(group, []).append(row)
    entries: list[tuple[str, str | None]] = []
    for group, names in members.items():
        if group:
            entries.append((group, None))
        entries += [(group, name) for name in names]
    wrapped = style.wrapped([group if row is None else row for group, row in entries], characters)
    lines = [label.split("\n") for label in wrapped]
    space = float(np.clip((MOST_HEIGHT - LINE * sum(map(len, lines))) / max(1, len(lines)), 0, 7))
    places, texts, top = {}, [], 0.0
    for (group, name), label in zip(entries, lines, strict=True):
        top += space / 2 + (4 if name is None else 0)
        if name is not None:
            places[group, name] = top + LINE * len(label) / 2
        for line in label:
            texts.append({"text": line, "y": top + LINE / 2, "heading": name is None})
            top += LINE
        top += space / 2
    return _Axis(places, pd.DataFrame(texts, columns=["text", "y", "heading"]), top + 4)


def _row_labels(axis: _Axis, y: alt.Y) -> alt.Chart:
    weight = alt.ExprRef("datum.heading ? 'bold' : 'normal'")
    plot = alt.Chart(axis.texts, width=1, height=axis.height).encode(y, alt.Text("text:N"))
    return plot.mark_text(align="right", color=INK, fontSize=13, fontWeight=weight)


def _domain(rows: pd.DataFrame, zero: bool, band: float | None) -> list[float]:
    ends = [end for end in np.ravel([rows["mean"], rows["lower"], rows["upper"]]) if np.isfinite(end)]
    if zero or not ends:
        ends.append(0)
    if band:
        ends += [-band, band]
    margin = 0.06 * (max(ends) - min(ends)) or 0.1
    return [float(min(ends) - margin), float(max(ends) + margin)]


def _ticks(domain: list[float], most: int) -> list[float]:
    """Round values. They are multiples of one step, so zero is among them whenever it is in view."""
    power = 10 ** np.floor(np.log10((domain[1] - domain[0]) / most))
    choices = []
    for step in power * np.array([1, 2, 2.5, 5, 10, 20]):
        multiples = np.arange(np.ceil(domain[0] / step), np.floor(domain[1] / step) + 1)
        choices.append([float(f"{multiple * step:.10g}") + 0.0 for multiple in multiples])
    return next(ticks for ticks in choices if len(ticks) <= most)


def _x(domain: list[float], title: str, width: int) -> alt.X:
    ticks = _ticks(domain, max(3, width // 42))
    return alt.X(
        "mean:Q",
        title=textwrap.wrap(title, max(12, width // 7)) or None,
        scale=alt.Scale(domain=domain, nice=False, zero=False),
        axis=alt.Axis(values=ticks, format=",.6~f", labelOverlap=False, labelFlush=False),
    )


def _layers(rows: pd.DataFrame, y: alt.Y, zero: bool, numbers_at: int | None) -> list[alt.Chart]:
    """What every plot draws. Each plot gives them its own rows and x axis."""
    estimates = alt.Chart().encode(
        y,
        alt.Color("colour:N", scale=None),
        alt.DescriptionValue(alt.ExprRef("datum.group + ' ' + datum.row + ': ' + datum.text")),  # read aloud
        tooltip=[alt.Tooltip("row:N", title="Row"), alt.Tooltip("text:N", title="Estimate")],
    )
    layers = [
        estimates.mark_rule(strokeWidth=2.2).encode(alt.X("lower:Q"), alt.X2("upper")),
        estimates.mark_point(filled=True, size=70, opacity=1).encode(alt.Shape("shape:N", scale=None)),
    ]
    if zero:
        origin = alt.Chart({"name": "zero", "values": [{"mean": 0}]})  # named, so that it stays in its layer
        layers.insert(0, origin.mark_rule(color=GREY, strokeDash=[4, 3], aria=False))
    if numbers_at or rows["mean"].isna().any():
        numbers = alt.Chart().mark_text(align="left", color=INK, fontSize=12)
        numbers = numbers.encode(y, alt.XValue(numbers_at or 4), alt.Text("text:N"))
        layers.append(numbers if numbers_at else numbers.transform_filter("!isValid(datum.mean)"))
    return layers


def _band(band: float | None) -> list[alt.Chart]:
    if not band:
        return []
    ends = alt.Chart({"name": "band", "values": [{"mean": -band, "end": band}]})
    return [ends.mark_rect(color=GREY, opacity=0.2, aria=False).encode(alt.X("mean:Q"), alt.X2(field="end"))]


def _rows(table: pd.DataFrame, row: str, group: str | None, column: str | None) -> pd.DataFrame:
    """What is drawn for each estimate."""
    kinds = table["kind"] if "kind" in table else pd.Series("people", table.index)
    if "diagnostics" in table:
        kinds = kinds.mask(table["diagnostics"] == FAILED, "flagged")
    numbers = table[["mean", "lower", "upper"]].astype(float)
    largest = numbers.abs().max().max()
    decimals = 0 if largest >= 100 else 3 if largest < 0.1 else 2
    return numbers.assign(
        row=style.marked(table.astype({row: str}), row),
        group=table[group].astype(str) if group else "",
        column=table[column].astype(str) if column else "",
        colour=[KINDS[kind][0] for kind in kinds],
        shape=[KINDS[kind][1] for kind in kinds],
        text=[labels.estimate(estimate, decimals) for _, estimate in numbers.iterrows()],
    )


def forest(
    table: pd.DataFrame,
    row: str,
    axis_title: str,
    group: str | None = None,
    column: str | None = None,
    zero: bool = True,
    shared_scale: bool = True,
    band: float | None = None,
) -> Chart:
    """A dot for `mean` and a line from `lower` to `upper`, named on the left by the column `row`.

    Values of `group` are headings within the plot, and values of `column` are plots side by side. Labels are
    drawn as they are given. An optional column "kind" holds keys of KINDS. A lone plot prints its numbers.
    With `band`, the stretch from −band to band is shaded.
    """
    rows = _rows(table.reset_index(drop=True), row, group, column)
    axis = _axis(rows["group"].tolist(), rows["row"].tolist(), max(26, min(48, style.room() // 17)))
    rows["y"] = [axis.places[place] for place in zip(rows["group"], rows["row"], strict=True)]
    y = alt.Y("y:Q", scale=alt.Scale(domain=[axis.height, 0], nice=False), axis=None)

    columns = max(1, len(in_order(rows["column"])))
    free = style.room() - 20 - int(6.6 * max(map(len, axis.texts["text"]), default=0))
    across = min(columns, max(1, free // NARROWEST))
    across = int(np.ceil(columns / np.ceil(columns / across)))  # 6 plots are 3 and 3, not 5 and 1
    numbered = columns == 1 and free >= 150 + NUMBERS_WIDTH
    width = min(460, (free - NUMBERS_WIDTH if numbered else free) // across - GAP)
    # Altair copies the layers of every plot several times over. Written out once, they are quick to copy.
    shared = alt.layer(*_band(band), *_layers(rows, y, zero, width + 12 if numbered else None), data=rows)
    layers = shared.to_dict(validate=False)["layer"]
    plots = []
    for name, part in rows.groupby("column", sort=False):
        x = _x(_domain(rows if shared_scale else part, zero, band), axis_title, width)
        plot = alt.LayerSpec(
            layers, data=style.inline(part), encoding={"x": x}, width=width, height=axis.height
        )
        if name:
            heading = style.wrapped([str(name)], (width + GAP) // 7)[0].split("\n")
            plot.title = alt.Title(heading, anchor="middle", frame="group", fontSize=13, offset=4)
        plots.append(plot)
    bands = [
        alt.hconcat(_row_labels(axis, y), *plots[start : start + across], spacing=GAP - 6)
        for start in range(0, len(plots), across)
    ]
    return bands[0] if len(bands) == 1 else alt.vconcat(*bands)
