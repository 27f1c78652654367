"""Participants' learning parameters."""

import json

import altair as alt
import numpy as np
import pandas as pd

from mfwm.charts import style
from mfwm.charts.style import INK, Chart
from mfwm.models.request import FAILED
from mfwm.rules import rule_labels

MOST_MARKS = 120  # in a panel; a larger study is drawn at evenly spaced ranks, its extremes among them


def _ranked(rows: pd.DataFrame) -> pd.DataFrame:
    ranked = rows.sort_values("mean").assign(rank=np.arange(len(rows)) + 1)
    return ranked.iloc[np.unique(np.linspace(0, len(rows) - 1, MOST_MARKS).round().astype(int))]


def participants_chart(table: pd.DataFrame, rule: str) -> Chart:
    """`table` has participant, parameter, mean, lower, upper and diagnostics, and may have condition."""
    rows = pd.concat(_ranked(own) for _, own in table.groupby("parameter", sort=False))
    rows = rows.filter(
        ["participant", "condition", "visit", "parameter", "rank", "mean", "lower", "upper", "diagnostics"]
    )
    rows["parameter"] = rows["parameter"].map(
        {name: rule_labels.parameter(name, rule) for name in {*rows["parameter"]}}
    )
    order = style.in_order(rows["parameter"])
    across = min(len(order), max(1, style.room() // 240))
    thinned = len(rows) < len(table)
    x_title = f"Rank ({MOST_MARKS} drawn, evenly spaced)" if thinned else "Participants, by rank"
    colour = alt.Color("condition:N", title=None) if "condition" in rows else alt.value(INK)
    base = alt.Chart().encode(
        x=alt.X("rank:Q", title=x_title, axis=alt.Axis(grid=False, tickCount=3, format="d")).scale(
            nice=False
        ),
        color=colour,
        tooltip=style.tooltips(rows, ["participant", "condition", "visit", "mean", "lower", "upper"]),
    )
    intervals = base.mark_rule(opacity=0.35).encode(y=alt.Y("lower:Q", title=None), y2="upper:Q")
    means = base.mark_circle(size=18, opacity=1).encode(y=alt.Y("mean:Q", title=None))
    failed = means.mark_point(shape="cross", filled=True, size=70, opacity=1).encode(
        color=alt.value(style.FLAGGED)
    )
    failed = failed.transform_filter(alt.FieldEqualPredicate(field="diagnostics", equal=FAILED))
    chart = alt.layer(intervals, means, failed, data=rows, width=style.room() // across - 60, height=150)
    panels = chart.facet(style.facets("parameter", order), columns=across)
    return panels.resolve_scale(x="independent", y="independent")


def best_accounts_chart(people: pd.DataFrame, accounts: list[str]) -> Chart:
    """`people` has participant, account, lead and too_close. Each of the `accounts` gets a row."""
    counts = people.groupby("account")["too_close"].agg(["size", "sum"]).reindex(accounts, fill_value=0)
    names = [
        [*style.wrapped([account], 34)[0].split("\n"), f"{best - close:,} clear, {close:,} too close"]
        for account, best, close in counts.itertuples()
    ]
    scatter = np.random.default_rng(0).uniform(-0.3, 0.3, len(people))
    rows = people[["participant", "lead"]].assign(
        y=people["account"].map(accounts.index) + scatter,
        call=np.where(people["too_close"], "Too close to call", "Clear"),
    )
    axis = alt.Axis(
        values=list(range(len(accounts))),
        labelExpr=f"{json.dumps(names)}[datum.value]",
        labelOverlap=False,
        labelBaseline="bottom",
    )
    fills = alt.Scale(domain=["Clear", "Too close to call"], range=[INK, "transparent"])
    return (
        alt.Chart(rows, width=min(520, style.room() - 280), height=58 * len(accounts))
        .mark_point(size=36, stroke=INK, strokeWidth=1, opacity=0.7)
        .encode(
            alt.X("lead:Q", title="Lead over the next best account (ELPD)", axis=alt.Axis(tickCount=6)),
            alt.Y(
                "y:Q", title=None, axis=axis, scale=alt.Scale(domain=[len(accounts) - 0.5, -0.5], nice=False)
            ),
            alt.Fill("call:N", scale=fills, title=None),
            tooltip=style.tooltips(rows, ["participant", "lead"]),
        )
    )
