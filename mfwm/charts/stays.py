"""Stay probabilities by reward and transition."""

import altair as alt
import numpy as np
import pandas as pd

from mfwm.charts.style import GREY, INK, WIDTH, Chart, facets, in_order, marked, tooltips, wrapped

MOST_PARTICIPANTS = 100  # dots in a panel; more would only hide the bars
HOW_TO_READ = (
    "Bars are observed proportions of all pairs. Diamonds are the regression's estimates with 95% intervals. "
    "They describe a typical participant with the control predictors at 0, so they need not sit on the bars."
)
MARKS = {"observed (bar)": "square", "one participant": "circle", "estimate, 95% interval": "diamond"}


def _placed(table: pd.DataFrame, mark: str) -> pd.DataFrame:
    x = 1 - table["reward"] + np.where(table["transition"] == "common", -0.2, 0.2)
    return table.assign(mark=mark, x=x)


def stay_chart(
    stays: pd.DataFrame, participants: pd.DataFrame | None = None, title: str = "", height: int = 270
) -> Chart:
    """`stays` and `participants` as from a Comparison."""
    observed, person, estimate = MARKS
    count = stays["panel"].nunique()
    columns = count if count <= 5 else 3 if count in (6, 9) else 4
    width = min(300, WIDTH // max(columns, 1) - 20)
    headers = dict(zip(stays["panel"], wrapped(marked(stays, "panel"), width // 8), strict=True))
    parts = [_placed(stays, observed)]
    if participants is not None and len(participants):
        number = participants.groupby("panel")["participant"].transform(lambda ids: ids.factorize()[0])
        dots = _placed(participants[number < MOST_PARTICIPANTS], person)
        parts.append(dots.assign(x=dots["x"] + np.random.default_rng(0).uniform(-0.13, 0.13, len(dots))))
        title += f" (dots: the first {MOST_PARTICIPANTS} participants)" * bool(
            number.max() >= MOST_PARTICIPANTS
        )
    if "estimated" in stays:
        parts.append(_placed(stays.dropna(subset="estimated"), estimate))
    table = pd.concat(parts, ignore_index=True)
    table = table.assign(header=table["panel"].map(headers), left=table["x"] - 0.18, right=table["x"] + 0.18)

    axis = alt.Axis(
        values=[0, 1],
        labelExpr="datum.value ? 'no reward' : 'reward'",
        grid=False,
        ticks=False,
        labelPadding=6,
    )
    scale = alt.Scale(domain=[-0.5, 1.5], nice=False)
    x = alt.X("x:Q", scale=scale, axis=axis, title=None)
    colour = alt.Color(
        "transition:N",
        scale=alt.Scale(domain=["common", "rare"]),
        title="Previous transition",
        legend=alt.Legend(symbolType="square"),
    )
    shown = in_order(table["mark"])
    shape = alt.Shape(
        "mark:N",
        scale=alt.Scale(domain=shown, range=[MARKS[m] for m in shown]),
        title="Marks",
        legend=alt.Legend(symbolFillColor=GREY, symbolStrokeWidth=0),
    )

    def y(field: str) -> alt.Y:
        return alt.Y(
            f"{field}:Q",
            scale=alt.Scale(domain=[0, 1]),
            title="Stay probability",
            axis=alt.Axis(values=[0, 0.25, 0.5, 0.75, 1], format=".2f"),
        )

    def layer(mark: str, *tips: str) -> alt.Chart:
        base = alt.Chart(width=width, height=height).transform_filter(alt.datum.mark == mark)
        return base.encode(tooltip=tooltips(table, ["panel", "reward", "transition", *tips]))

    layers = [
        layer(observed, "stays", "pairs", "observed")
        .mark_rect(opacity=0.55)
        .encode(
            alt.X("left:Q", scale=scale, axis=axis, title=None),
            y("observed"),
            alt.Y2(datum=0),
            colour,
            x2="right:Q",
        )
    ]
    if person in shown:
        dots_layer = layer(person, "participant", "stays", "pairs", "observed").mark_point(
            filled=True, size=16, opacity=0.8
        )
        layers.append(dots_layer.encode(x, y("observed"), colour, shape))
    if estimate in shown:
        estimates = layer(estimate, "estimated", "lower", "upper", "diagnostics")
        layers.append(estimates.mark_rule(color=INK, strokeWidth=2.2).encode(x, y("lower"), y2="upper:Q"))
        layers.append(
            estimates.mark_point(filled=True, color=INK, size=90, opacity=1).encode(x, y("estimated"), shape)
        )
    order = list(headers.values())
    return (
        alt.layer(*layers, data=table)
        .facet(facets("header", order), columns=columns, spacing=20, title=title)
        .resolve_axis(x="independent")
    )
