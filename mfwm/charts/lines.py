"""Curves, traces and heat maps: learning, planning and extrapolation."""

import altair as alt
import pandas as pd

from mfwm.charts.style import COLOURS, GREY, INK, WIDTH, Chart, facets, in_order, tooltips

HALF = WIDTH // 2 - 40


def learning_curve_chart(curves: pd.DataFrame, title: str) -> Chart:
    lines = (
        alt.Chart(curves, width=HALF, height=200)
        .mark_line(point=True)
        .encode(
            alt.X("trial:Q", title="Trial"),
            alt.Y("share:Q", title="Share of trials", scale=alt.Scale(domain=[0, 1])),
            alt.Color("condition:N", title=None, sort=in_order(curves["condition"])),
            tooltip=tooltips(curves),
        )
    )
    return lines.facet(facets("measure", in_order(curves["measure"])), columns=2, title=title)


def trace_chart(traces: pd.DataFrame, title: str) -> Chart:
    lines = (
        alt.Chart(traces, width=WIDTH // 3 - 50, height=90)
        .mark_line(strokeWidth=0.7, opacity=0.8)
        .encode(
            alt.X("draw:Q", title="Draw", axis=alt.Axis(tickCount=4)),
            alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(minExtent=40)),
            alt.Color("chain:N", title="Chain"),
        )
    )
    chart = lines.facet(facets("parameter", in_order(traces["parameter"])), columns=3, title=title)
    return chart.resolve_scale(y="independent").resolve_axis(x="independent")


def precision_chart(table: pd.DataFrame, title: str) -> Chart:
    """Interval width and power against sample size, each with two Monte Carlo errors."""

    def panel(measure: str, name: str, scale: alt.Scale) -> Chart:
        margin = 2 * table[f"{measure}_mcse"]
        rows = table.assign(
            low=(table[measure] - margin).clip(lower=0),
            high=(table[measure] + margin).clip(upper=1 if measure == "excludes_zero" else None),
        )
        sizes = sorted(table["participants"].unique().tolist())
        base = alt.Chart(rows, width=HALF, height=240).encode(
            alt.X(
                "participants:Q",
                title="Participants in each condition",
                scale=alt.Scale(zero=False, padding=20),
                axis=alt.Axis(values=sizes),
            ),
            alt.Color("trials:N", title="Trials"),
            tooltip=tooltips(table),
        )
        y = alt.Y(f"{measure}:Q", title=name, scale=scale)
        return alt.layer(
            base.mark_rule().encode(y="low:Q", y2="high:Q"),
            base.mark_line(point=alt.OverlayMarkDef(size=60)).encode(y),
        )

    return alt.hconcat(
        panel("width", "Width of the 95% interval", alt.Scale(zero=True)),
        panel("excludes_zero", "Share of intervals that exclude zero", alt.Scale(domain=[0, 1])),
        title=title,
    )


def recovery_chart(rows: pd.DataFrame, title: str, most: int = 3000) -> Chart:
    rows = rows.head(most).assign(
        interval=rows["true"]
        .between(rows["lower"], rows["upper"])
        .map({True: "covers the truth", False: "misses it"})
    )
    base = alt.Chart(width=170, height=170).encode(alt.X("true:Q", title="True", scale=alt.Scale(zero=False)))
    scale = alt.Scale(domain=["covers the truth", "misses it"])
    dots = base.mark_point(filled=True, size=22, opacity=0.7).encode(
        alt.Y("recovered:Q", title="Posterior median", scale=alt.Scale(zero=False)),
        alt.Color("interval:N", title="95% interval", scale=scale),
        alt.Shape("interval:N", title="95% interval", scale=scale),
        tooltip=tooltips(rows, ["parameter", "true", "recovered", "lower", "upper"]),
    )
    diagonal = base.mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1).encode(
        alt.Y("true:Q", title="Posterior median")
    )
    chart = alt.layer(diagonal, dots, data=rows).facet(
        facets("parameter", in_order(rows["parameter"])), columns=4, title=title
    )
    return chart.resolve_scale(x="independent", y="independent")


def confusion_chart(table: pd.DataFrame, title: str) -> Chart:
    rows = table.assign(
        design=[f"{row.participants} participants, {row.trials} trials" for row in table.itertuples()]
    )
    outcomes = in_order(rows["chosen"])
    base = alt.Chart(width=alt.Step(95), height=alt.Step(50)).encode(
        alt.X("chosen:N", sort=outcomes, title="Best by PSIS-LOO", axis=alt.Axis(labelAngle=0)),
        alt.Y("simulated:N", sort=outcomes, title="Simulated as"),
        tooltip=tooltips(table),
    )
    cells = base.mark_rect(color=COLOURS[0]).encode(
        alt.Opacity("share:Q", scale=alt.Scale(domain=[0, 1], range=[0.06, 0.85]), legend=None)
    )
    numbers = base.mark_text(color=INK, fontSize=15).encode(alt.Text("share:Q", format=".0%"))
    return alt.layer(cells, numbers, data=rows).facet(
        facets("design", in_order(rows["design"])), columns=2, title=title
    )


def accuracy_chart(accuracy: pd.DataFrame, model_based: float, crossing: float | None) -> Chart:
    strategies = ["Q-learning (simulated): mean and central 95% of runs", "model-based level, as set"]
    colour = alt.Color("strategy:N", title=None, scale=alt.Scale(domain=strategies))
    x = alt.X(
        "trajectories:Q",
        title="Number of trajectories",
        scale=alt.Scale(zero=False, padding=20),
        axis=alt.Axis(values=accuracy["trajectories"].tolist()),
    )
    y = alt.Y("percent_correct:Q", title="Percent correct", scale=alt.Scale(zero=False))
    base = alt.Chart(accuracy.assign(strategy=strategies[0]), width=WIDTH - 60, height=280).encode(
        x, colour, tooltip=tooltips(accuracy)
    )
    level = alt.Chart(
        pd.DataFrame({"percent_correct": [model_based], "strategy": strategies[1], "trajectories": crossing})
    )
    layers = [
        base.mark_area(opacity=0.25).encode(y="lower:Q", y2="upper:Q"),
        base.mark_line(point=alt.OverlayMarkDef(size=70)).encode(y),
        level.mark_rule(strokeWidth=2.5, strokeDash=[6, 4]).encode(y, colour),
        *([level.mark_point(color=INK, size=200, strokeWidth=2).encode(x, y)] if crossing else []),
    ]
    return alt.layer(*layers, title="Trajectory extrapolation (simulated)")


def extrapolation_curve_chart(curves: pd.DataFrame) -> Chart:
    return (
        alt.Chart(curves, width=WIDTH - 60, height=240, title="Learning curves (simulated)")
        .mark_line(point=alt.OverlayMarkDef(size=15))
        .encode(
            alt.X("trial:Q", title="Trial"),
            alt.Y("percent_correct:Q", title="Percent correct", scale=alt.Scale(domain=[0, 100])),
            alt.Color("trajectories:N", title="Trajectories"),
            tooltip=tooltips(curves),
        )
    )


def value_chart(values: pd.DataFrame) -> Chart:
    base = alt.Chart(values, width=WIDTH - 140, height=min(400, 26 * values["trajectory"].max())).encode(
        alt.X("bin:O", title="Response bin", axis=alt.Axis(labelAngle=0, labelOverlap=True)),
        alt.Y("trajectory:O", title="Trajectory", axis=alt.Axis(labelOverlap=True)),
        tooltip=tooltips(values, ["trajectory", "bin", "value"]),
    )
    cells = base.mark_rect().encode(
        alt.Color("value:Q", title="Q", scale=alt.Scale(scheme="viridis"), legend=alt.Legend(orient="right"))
    )
    answers = base.transform_filter(alt.datum.correct).mark_point(
        shape="circle", fill="white", stroke="black", size=40, opacity=1
    )
    return alt.layer(cells, answers, title="One run's learned table; dots mark the correct bins (simulated)")
