"""One look for every chart, on screen and in a file."""

import json
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import altair as alt
import pandas as pd
from pydantic_core import to_json

from mfwm import labels
from mfwm.models.request import FAILED


def inline(table: pd.DataFrame) -> dict[str, Any]:
    return {"values": json.loads(table.to_json(orient="records"))}


# Most of a chart's time would go on Altair's own conversion of tables, and on checking each piece against
# the schema. It is also slow to work out `y="mean:Q"`, so the commonest charts write `alt.Y("mean:Q")`.
alt.data_transformers.register("inline", inline)  # type: ignore[arg-type]
alt.data_transformers.enable("inline")
alt.utils.schemapi.disable_debug_mode()

Chart = alt.TopLevelMixin

INK = "currentColor"  # the page's text colour, so that one chart serves both themes
GREY = "#888888"
# A colour means one thing in every chart. All read on light and dark pages, and the transitions' and the
# flag's are from Okabe & Ito's colour-blind-safe palette. Nothing is told by colour alone.
TRANSITIONS = {"common": "#2a8ac9", "rare": "#e69f00"}
INITIAL_STATES = {"same": "#0f8b8d", "different": "#c2a500"}  # of a pair's two trials
FLAGGED = "#d55e00"  # needs attention: a flag, a miss, a failed fit
PEOPLE = INK
AGENTS = "#9a63d6"  # anything simulated
SERIES = ["#009e73", "#cc79a7", "#a6761d", "#7f8fa6", "#a3b01e", "#17becf"]  # conditions, groups, chains
SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross"]

WIDTH = 840  # of a lone plot, without its axes
ROOM = 1000  # of a whole chart, unless the page or a journal's column gives it less
JOURNAL_COLUMNS = {"One column": 89, "One and a half": 136, "Two columns": 183}  # mm, as in Nature
PIXELS_PER_MM = 13 / 7 * 72 / 25.4  # so that 13-pixel labels print at 7 points
LONGEST_WORD = 24  # characters; only a longer one is broken across lines
FORMATS = ("pdf", "svg", "png")
SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')
SUBSCRIPT = re.compile(r"[₀-₉]+(?=[^<>]*</(?:text|tspan)>)")  # in drawn text, not in an attribute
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
    "range": {"category": SERIES, "symbol": SHAPES},
}


_room = ContextVar("room", default=ROOM)


def room() -> int:
    """The width in pixels, labels included, for which a chart should lay itself out."""
    return _room.get()


def drawn(draw: Callable[[], Chart], width: int | None) -> Chart:
    """The chart, laid out for `width` pixels."""
    token = _room.set(width or ROOM)
    try:
        return draw()
    finally:
        _room.reset(token)


def specification(chart: Chart, background: str = "transparent") -> dict[str, Any]:
    return {
        **chart.to_dict(validate=False),
        "config": CONFIG,
        "background": background,
        "autosize": {"type": "pad"},  # Streamlit would squeeze the axes and legend into the plot's own size
        "padding": dict.fromkeys(["left", "top", "right", "bottom"], 6),
    }


def _svg(spec: dict[str, Any]) -> str:
    import vl_convert

    text = to_json(spec, inf_nan_mode="null", fallback=float).decode()  # JSON has no NaN
    return vl_convert.vegalite_to_svg(text.replace(f'"{INK}"', '"#1a1a1a"'), allowed_base_urls=[])


def _size(svg: str) -> tuple[float, float]:
    found = SIZE.search(svg)
    assert found
    return float(found[1]), float(found[2])


def _narrowed(part: Any, factor: float) -> Any:
    """A specification whose plots are narrower, and whose text is as large as before."""
    if isinstance(part, list):
        return [_narrowed(each, factor) for each in part]
    if not isinstance(part, dict):
        return part
    inner = ("spec", "layer", "concat", "hconcat", "vconcat")
    narrowed = {key: _narrowed(value, factor) if key in inner else value for key, value in part.items()}
    if isinstance(part.get("width"), int | float):
        narrowed["width"] = part["width"] * factor
    return narrowed


def _with_plain_subscripts(svg: str) -> str:
    """Small lowered digits. Where a font lacks ₁, the converters would set the whole label in another."""

    def lowered(found: re.Match[str]) -> str:
        digits = unicodedata.normalize("NFKC", found[0])
        return f'<tspan baseline-shift="sub" font-size="70%">{digits}</tspan>'

    return SUBSCRIPT.sub(lowered, svg)


def render(chart: Chart, kind: str, title: str = "", millimetres: float | None = None) -> bytes:
    """As SVG, PDF or PNG, dark on white, and exactly `millimetres` wide if given. Nothing is fetched."""
    import vl_convert

    spec = specification(chart, "white")
    wanted = millimetres * PIXELS_PER_MM if millimetres else ROOM
    if title:
        spec["title"] = {"text": textwrap.wrap(title, int(wanted / 9))}
    svg = _svg(spec)
    if millimetres:
        if _size(svg)[0] > 1.1 * wanted:
            svg = _svg(_narrowed(spec, max(0.35, wanted / _size(svg)[0])))
        width, height = _size(svg)
        # An SVG file can state millimetres. The converters count in points.
        scale, unit = (1, "mm") if kind == "svg" else (72 / 25.4, "")
        across = millimetres * scale
        size = f'width="{across:.3f}{unit}" height="{across * height / width:.3f}{unit}"'
        svg = SIZE.sub(size, svg, count=1)
    if kind == "pdf":
        return vl_convert.svg_to_pdf(_with_plain_subscripts(svg))
    if kind == "png":
        return vl_convert.svg_to_png(_with_plain_subscripts(svg), ppi=600 if millimetres else 300)
    return svg.encode()


def only(mark: str) -> alt.Chart:
    """A layer that draws those rows of its chart's table whose column "mark" says so."""
    return alt.Chart(transform=[alt.FilterTransform(alt.FieldEqualPredicate(field="mark", equal=mark))])


def _longest_word(text: str) -> int:
    return min(max(map(len, text.split()), default=0), LONGEST_WORD)


def wrapped(texts: Iterable[str], width: int) -> list[str]:
    return [
        "\n".join(
            textwrap.fill(line, max(width, _longest_word(line)), break_on_hyphens=False)
            for line in label.split("\n")
        )
        for label in texts
    ]


def marked(table: pd.DataFrame, column: str) -> pd.Series:
    """The labels, saying so wherever their estimates come from a fit that failed its diagnostics."""
    if "diagnostics" not in table:
        return table[column]
    failed = table[column].isin(table.loc[table["diagnostics"] == FAILED, column])
    return table[column].mask(failed, table[column] + f"\n{FAILED}")


def in_order(values: pd.Series) -> list[str]:
    return list(dict.fromkeys(values))


def tooltips(table: pd.DataFrame, columns: Iterable[str] | None = None) -> list[alt.Tooltip]:
    return [
        alt.Tooltip(f"{name}:Q", format=".3~f", title=labels.column(name))
        if pd.api.types.is_numeric_dtype(table[name])
        else alt.Tooltip(f"{name}:N", title=labels.column(name))
        for name in columns or table.columns
        if name in table
    ]


def facets(field: str, order: list[str]) -> alt.Facet:
    return alt.Facet(f"{field}:N", sort=order, title=None, header=alt.Header(labelExpr=LINES))
