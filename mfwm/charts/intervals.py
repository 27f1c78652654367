"""Estimates with their intervals."""

import altair as alt
import numpy as np
import pandas as pd

from mfwm.analysis.compare import term_label
from mfwm.charts.style import COLOURS, GREY, LINES, WIDTH, Chart, facets, in_order, marked, tooltips, wrapped
from mfwm.models.regression import MAIN_TERMS
from mfwm.models.request import FAILED

TIPS = [
    "panel",
    "subset",
    "condition",
    "agent",
    "participant",
    "term",
    "parameter",
    "model",
    "mean",
    "lower",
    "upper",
    "allowed",
    "diagnostics",
]


def forest(
    table: pd.DataFrame,
    row: str,
    facet: str,
    axis_title: str,
    *,
    colour: str | None = None,
    colours: dict[str, str] | None = None,
    columns: int = 3,
    shared_scale: bool = True,
    zero: bool = True,
    title: str = "",
) -> Chart:
    """A dot for `mean` and a line from `lower` to `upper`, for each `row` in each `facet`.

    Several `colour`s within a row are drawn apart, and differ in shape too.
    """
    table = table.assign(series=marked(table, colour or row))
    dodged = colour is not None and table.duplicated([row, facet]).any()
    table = table.assign(
        row=wrapped(table[row] if dodged else marked(table, row), 34),
        header=wrapped(table[facet], 40 if columns < 3 else 24),
    )
    rows, series = in_order(table["row"]), in_order(table["series"].str.replace("\n", " "))
    table["series"] = table["series"].str.replace("\n", " ")
    lines = max(label.count("\n") + 1 for label in rows)
    label_width = 7 * max(len(line) for label in rows for line in label.split("\n"))
    columns = min(columns, table["header"].nunique())
    width = min(480, (WIDTH + 40 - label_width) // columns - 24)
    per_row = table.groupby(["header", "row"]).size().max()
    step = max(14 * lines + 10, 14 * per_row + 8) if len(rows) < 25 else 15

    x = alt.X(
        "mean:Q",
        title=axis_title or None,
        scale=alt.Scale(zero=zero),
        axis=alt.Axis(tickCount=4 if width < 250 else 6),
    )
    y = alt.Y(
        "row:N",
        sort=rows,
        title=None,
        axis=alt.Axis(
            labelExpr=LINES,
            ticks=False,
            domain=False,
            labelPadding=6,
            labelBaseline="middle",
            labelOffset=alt.expr("-7 * (length(split(datum.label, '\\n')) - 1)"),
        ),
    )
    legend = alt.Legend(columns=2 if dodged else 4) if colour else None
    palette = (
        alt.Scale(domain=list(colours), range=list(colours.values()))
        if colours
        else alt.Scale(domain=series, range=COLOURS if colour else COLOURS[:1])
    )
    base = alt.Chart(width=width, height=alt.Step(step, **{"for": "position"} if dodged else {})).encode(
        y, alt.Color("series:N", scale=palette, title=None, legend=legend), tooltip=tooltips(table, TIPS)
    )
    if dodged:
        table["slot"] = table.groupby(["header", "row"]).cumcount()
        base = base.encode(yOffset="slot:O")
    shape = (
        [alt.Shape("series:N", scale=alt.Scale(domain=list(colours or series)), title=None, legend=legend)]
        if colour
        else []
    )
    layers = [
        base.mark_rule(strokeWidth=2.5).encode(alt.X("lower:Q", scale=alt.Scale(zero=zero)), x2="upper:Q"),
        base.mark_point(filled=True, size=75, opacity=1).encode(x, *shape),
    ]
    if zero:
        one_row = alt.Chart().transform_aggregate(rows="count()").transform_calculate(nought="0")
        layers.insert(
            0,
            one_row.mark_rule(color=GREY, strokeDash=[4, 3], strokeWidth=1.3, aria=False).encode(
                x="nought:Q"
            ),
        )
    chart = alt.layer(*layers, data=table).facet(
        facets("header", in_order(table["header"])), columns=columns, spacing=24, title=title
    )
    return chart.resolve_scale(x="shared" if shared_scale else "independent").resolve_axis(x="independent")


def _terms_first(table: pd.DataFrame) -> pd.DataFrame:
    order = list(dict.fromkeys([*MAIN_TERMS, "transition", *table["term"]]))
    ordered = table.sort_values("term", key=lambda terms: terms.map(order.index), kind="stable")
    return ordered.assign(term=ordered["term"].map(term_label))


def coefficient_chart(table: pd.DataFrame, title: str, axis_title: str = "Log odds") -> Chart:
    """A facet for each term, with a row for each panel."""
    return forest(_terms_first(table), "panel", "term", axis_title, title=title)


def paper_coefficient_chart(table: pd.DataFrame, title: str) -> Chart:
    """The paper's panels A to D: coefficients on the left, their differences on the right."""
    return forest(
        table.assign(term=table["term"].map(term_label)),
        "term",
        "part",
        "Log odds",
        colour="panel",
        columns=2,
        title=title,
    )


def group_chart(summary: pd.DataFrame, title: str) -> Chart:
    """A facet for each of a learning model's group means, on its own scale."""
    means = summary[summary["parameter"].str.endswith("_mean")]
    rows = means.assign(condition=means["condition"].replace("all", "everyone"))
    return forest(
        rows,
        "condition",
        "parameter",
        "",
        columns=4,
        shared_scale=False,
        zero=bool(rows["contrast"].any()),
        title=title,
    )


def participant_chart(table: pd.DataFrame, title: str) -> Chart:
    colours = {"estimate": COLOURS[0], "unreliable: failed diagnostics": COLOURS[4]}
    sound, unreliable = colours
    who = table["participant"] + (", " + table["condition"] if "condition" in table else "")
    rows = table.assign(who=who, kind=np.where(table["diagnostics"] == FAILED, unreliable, sound)).drop(
        columns="diagnostics"
    )
    return forest(
        rows,
        "who",
        "parameter",
        "",
        colour="kind",
        colours=colours,
        columns=7,
        shared_scale=False,
        zero=False,
        title=title,
    )


def assumption_chart(checked: pd.DataFrame, predicted: pd.DataFrame, term: str, subtitle: str) -> Chart:
    """The data's conditions, and under them each agent's prediction, in a column for each subset."""
    colours = {"within what is allowed": COLOURS[0], "flagged": COLOURS[4], "simulated agents": GREY}
    within, flagged, simulated = colours
    people, agents = checked[checked["term"] == term], predicted[predicted["term"] == term]
    rule = people.drop_duplicates("subset").set_index("subset")["allowed"]
    rows = pd.concat(
        [
            people.assign(
                row=marked(people, "condition"), kind=people["flagged"].map({True: flagged, False: within})
            ).drop(columns="diagnostics"),
            pd.DataFrame(
                {
                    "subset": agents["subset"],
                    "agent": agents["agent"],
                    "mean": agents["estimate"],
                    "row": agents["agent"] + " agents",
                    "kind": simulated,
                }
            ).assign(
                lower=agents["estimate"] - 2 * agents["se"], upper=agents["estimate"] + 2 * agents["se"]
            ),
        ]
    )
    rows = rows[rows["subset"].isin(rule.index)]
    rows["column"] = (
        rows["subset"]
        + "\nallowed: "
        + rows["subset"]
        .map(rule)
        .str.replace("zero or positive", "≥ 0")
        .str.replace("zero or negative", "≤ 0")
        .str.replace("zero", "0")
    )
    title = f"{term_label(term).capitalize()} with 95% intervals, {subtitle}"
    return forest(rows, "row", "column", "Log odds", colour="kind", colours=colours, columns=4, title=title)


def loo_chart(table: pd.DataFrame, row: str, title: str) -> Chart:
    """How far each model is behind the best, with twice the larger of its standard errors."""
    margin = 2 * table.filter(like="se_difference").max(axis=1)
    rows = table.assign(
        mean=table["difference"],
        lower=table["difference"] - margin,
        upper=table["difference"] + margin,
        whole="All participants",
    )
    axis = "elpd less the best model's"
    return forest(
        rows,
        row,
        "whole" if row == "model" else "model",
        axis,
        colour=None if row == "model" else "model",
        columns=4,
        title=title,
    )
