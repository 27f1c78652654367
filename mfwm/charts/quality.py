"""Histograms of the participants, with the limits that exclude some of them."""

import textwrap

import altair as alt
import numpy as np
import pandas as pd

from mfwm.arrays import Floats
from mfwm.charts import style
from mfwm.charts.style import GREY, INK, Chart, only

BINS = 24
NARROWEST = 200  # pixels
COLOURS = {"Within the limit": GREY, "Past the limit": style.FLAGGED}


def _marks(people: pd.DataFrame, lines: pd.DataFrame, edges: Floats) -> pd.DataFrame:
    """Those past the limit are stacked on the others, so that a bin can hold both."""
    within = np.histogram(people.loc[~people["past"], "value"], edges)[0]
    everyone = np.histogram(people["value"], edges)[0]
    bins = pd.DataFrame({"mark": "bar", "value": edges[:-1], "end": edges[1:]})
    within_name, past_name = COLOURS
    bars = [
        bins.assign(who=within_name, start=0, count=within, people=within),
        bins.assign(who=past_name, start=within, count=everyone, people=everyone - within),
    ]
    return pd.concat([pd.concat(bars).query("people > 0"), lines.assign(mark="line")], ignore_index=True)


def histograms(people: pd.DataFrame, lines: pd.DataFrame) -> Chart:
    """`people` has measure (in words), value and past. `lines` has measure, value and its name as "text"."""
    measures = style.in_order(people["measure"])
    across = min(len(measures), max(1, style.room() // (NARROWEST + 45)))
    across = int(np.ceil(len(measures) / np.ceil(len(measures) / across)))
    width = min(320, style.room() // across - 55)
    scale = alt.Scale(domain=list(COLOURS), range=list(COLOURS.values()))
    colour = alt.Color("who:N", scale=scale, legend=alt.Legend(title=None) if people["past"].any() else None)
    plots = []
    for measure in measures:
        own, own_lines = (table[table["measure"] == measure] for table in (people, lines))
        ends = pd.concat([own["value"], own_lines["value"]])
        edges = np.linspace(ends.min(), ends.max() if ends.nunique() > 1 else ends.min() + 1, BINS + 1)
        axis = alt.Axis(tickCount=4, grid=False, format=".3~f")
        title = textwrap.wrap(measure, width // 7)
        x = alt.X(
            "value:Q",
            title=title,
            axis=axis,
            scale=alt.Scale(domain=[edges[0], edges[-1]], zero=False, nice=False, padding=12),
        )
        y = alt.Y("count:Q", title="Participants", axis=alt.Axis(tickCount=4, tickMinStep=1, format="d"))
        layers = [
            only("bar").mark_rect().encode(x, y, colour, alt.X2("end"), alt.Y2("start"), tooltip="people:Q"),
            only("line").mark_rule(color=INK, strokeDash=[5, 3], strokeWidth=1.5).encode(x),
            only("line")
            .mark_text(color=INK, fontSize=12)
            .encode(x, alt.Text("text:N"), alt.Y("up:Q", scale=None)),
        ]
        marks = _marks(own, own_lines.assign(up=-8 - 14 * np.arange(len(own_lines))), edges)
        plots.append(alt.layer(*layers, data=marks, width=width, height=150))
    return alt.concat(*plots, columns=across)
