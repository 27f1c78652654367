"""Q-learning on the trajectory extrapolation task."""

import altair as alt
import pandas as pd

from mfwm.charts import style
from mfwm.charts.style import AGENTS, INK, Chart, tooltips

MARGIN = 170  # pixels for the axis and the names beside the lines


def accuracy_chart(accuracy: pd.DataFrame, model_based: float, crossing: float | None) -> Chart:
    counts = accuracy["trajectories"].tolist()
    scale = alt.Scale(zero=False, padding=20)
    x = alt.X("trajectories:Q", title="Number of trajectories", scale=scale, axis=alt.Axis(values=counts))
    y = alt.Y("percent_correct:Q", title="Percent correct", scale=alt.Scale(zero=False))
    learner = alt.Chart(accuracy).encode(x, tooltip=tooltips(accuracy))
    level = alt.Chart(pd.DataFrame({"percent_correct": [model_based], "trajectories": [crossing]}))
    width = style.room() - MARGIN
    layers = [
        learner.mark_area(opacity=0.2, color=AGENTS).encode(y="lower:Q", y2="upper:Q"),
        learner.mark_line(color=AGENTS, point=alt.OverlayMarkDef(size=70, color=AGENTS)).encode(y),
        alt.Chart(accuracy.tail(1))
        .mark_text(text="Q-learning", color=AGENTS, align="left", dx=10, fontSize=13)
        .encode(x, y),
        level.mark_rule(color=INK, strokeWidth=2, strokeDash=[6, 4]).encode(y),
        level.mark_text(text="Model-based", color=INK, align="left", x=width + 6, fontSize=13).encode(y),
    ]
    if crossing:
        layers.append(level.mark_point(color=INK, size=200, strokeWidth=2).encode(x, y))
    return alt.layer(*layers, width=width, height=300)


def curve_chart(curves: pd.DataFrame) -> Chart:
    return (
        alt.Chart(curves, width=style.room() - MARGIN, height=240)
        .mark_line(strokeWidth=2.5)
        .encode(
            alt.X("trial:Q", title="Trial"),
            alt.Y("percent_correct:Q", title="Percent correct", scale=alt.Scale(domain=[0, 100])),
            alt.Color("trajectories:N", title="Trajectories", legend=alt.Legend(orient="right")),
            tooltip=tooltips(curves),
        )
    )


def value_chart(values: pd.DataFrame) -> Chart:
    height = min(400, 26 * values["trajectory"].max())
    base = alt.Chart(values, width=style.room() - MARGIN, height=height).encode(
        alt.X("bin:O", title="Response bin", axis=alt.Axis(labelAngle=0, labelOverlap=True)),
        alt.Y("trajectory:O", title="Trajectory", axis=alt.Axis(labelOverlap=True)),
        tooltip=tooltips(values, ["trajectory", "bin", "value"]),
    )
    legend = alt.Legend(orient="right")
    cells = base.mark_rect().encode(
        alt.Color("value:Q", title="Value Q", scale=alt.Scale(scheme="purples"), legend=legend)
    )
    answers = base.transform_filter("datum.correct").mark_point(
        fill="white", stroke="black", size=40, opacity=1
    )
    return alt.layer(cells, answers)
