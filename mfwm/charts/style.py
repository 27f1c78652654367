"""One look for every chart, on screen and in a file."""

import json
import textwrap
from collections.abc import Iterable
from typing import Any

import altair as alt
import pandas as pd

from mfwm.models.request import FAILED

alt.data_transformers.disable_max_rows()  # charts are given summaries, and cap their own points

Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.HConcatChart | alt.VConcatChart | alt.ConcatChart

# Okabe & Ito's colour-blind-safe palette, in an order that also reads on a dark page.
COLOURS = ["#2a8ac9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#b8ad25", "#999999"]
SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross"]
INK = "currentColor"  # the page's text colour, so that one chart serves both themes
GREY = "#888888"
WIDTH = 840  # charts are drawn about this wide, and the page scales them
FORMATS = ("svg", "pdf", "png")
LINES = "split(datum.label, '\\n')"

FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
_TEXT = {
    "labelFont": FONT,  # Streamlit would put its own font here, which an exported chart can't have
    "titleFont": FONT,
    "labelColor": INK,
    "titleColor": INK,
    "labelFontSize": 13,
    "titleFontSize": 14,
    "titleFontWeight": "normal",
}
CONFIG = {
    "font": FONT,
    "view": {"stroke": None},
    "axis": {
        **_TEXT,
        "domainColor": GREY,
        "tickColor": GREY,
        "gridColor": GREY,
        "gridOpacity": 0.2,
        "labelLimit": 400,
        "labelSeparation": 5,
    },
    "legend": {
        **_TEXT,
        "orient": "bottom",
        "symbolOpacity": 1,
        "labelLimit": 500,
        "titleLimit": 400,
        "layout": {"margin": 36},
    },
    "header": {**_TEXT, "labelFontSize": 14, "labelFontWeight": "bold", "labelLimit": 500},
    "title": {"color": INK, "subtitleColor": INK, "fontSize": 15, "anchor": "start", "offset": 10},
    "range": {"category": COLOURS, "symbol": SHAPES},
}


def specification(chart: Chart, background: str = "transparent") -> dict[str, Any]:
    return {
        **chart.to_dict(validate=False),
        "config": CONFIG,
        "background": background,
        "autosize": {"type": "pad"},  # Streamlit would squeeze the axes and legend into the plot's own size
        "padding": dict.fromkeys(["left", "top", "right", "bottom"], 8),
    }


def render(chart: Chart, kind: str) -> bytes:
    """As SVG, PDF or PNG, with dark ink on white. Nothing is fetched."""
    import vl_convert

    spec = json.loads(json.dumps(specification(chart, "white")).replace(f'"{INK}"', '"#1a1a1a"'))
    if kind == "svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    if kind == "pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    return vl_convert.vegalite_to_png(spec, ppi=300, allowed_base_urls=[])


def wrapped(labels: Iterable[str], width: int) -> list[str]:
    return [
        "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in label.split("\n"))
        for label in labels
    ]


def marked(table: pd.DataFrame, column: str) -> pd.Series:
    """The labels, saying so wherever their estimates come from a fit that failed its diagnostics."""
    if "diagnostics" not in table:
        return table[column]
    failed = (table["diagnostics"] == FAILED).groupby(table[column]).transform("any")
    return table[column].mask(failed, table[column] + f"\n{FAILED}")


def in_order(values: pd.Series) -> list[str]:
    return list(dict.fromkeys(values))


def tooltips(table: pd.DataFrame, columns: Iterable[str] | None = None) -> list[alt.Tooltip]:
    return [
        alt.Tooltip(f"{name}:Q", format=".3~f")
        if pd.api.types.is_numeric_dtype(table[name])
        else alt.Tooltip(f"{name}:N")
        for name in columns or table.columns
        if name in table
    ]


def facets(field: str, order: list[str]) -> alt.Facet:
    return alt.Facet(f"{field}:N", sort=order, title=None, header=alt.Header(labelExpr=LINES))
