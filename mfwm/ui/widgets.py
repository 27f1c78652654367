"""The pieces that pages are made of. Users' text goes only through these, which never read it as Markdown."""

from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from pathlib import Path
from typing import Literal

import pandas as pd
import streamlit as st

from mfwm import paths
from mfwm.charts import style
from mfwm.progress import Progress
from mfwm.tables import to_csv
from mfwm.ui import downloads

STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 4.2rem 2.5rem 4rem; max-width: 1400px; }
[data-testid="stVegaLiteChart"] { display: block; width: 100%; }
[data-testid="stVegaLiteChart"] svg.marks { max-width: 100%; height: auto; }
@media (min-width: 1700px) { [data-testid="stVegaLiteChart"] svg.marks { zoom: 1.35; } }
[data-testid="stCaptionContainer"] { opacity: 0.85; }
[data-testid="stPageLink-NavLink"] p { color: light-dark(#0072b2, #56b4e9); }
[data-testid="stPageLink-NavLink"] { padding-left: 0; }
[data-testid="stElementContainer"]:has(svg.marks) [data-testid="stElementToolbar"] { display: none; }
.katex-display { margin: 0.2em 0; font-size: 0.9em; }
.mfwm-notice { padding: 0.6rem 0.9rem; border-left: 4px solid; border-radius: 4px; overflow-wrap: anywhere; }
.mfwm-notice.info { border-color: #2a8ac9; background: #2a8ac91a; }
.mfwm-notice.warning { border-color: #e69f00; background: #e69f001f; }
.mfwm-notice.error { border-color: #d55e00; background: #d55e0024; }
.mfwm-lines { margin: 0; padding-left: 1.2rem; overflow-wrap: anywhere; }
.mfwm-small { font-size: 0.875rem; opacity: 0.85; overflow-wrap: anywhere; }
</style>"""


def page_path(name: str) -> Path:
    return paths.ROOT / "pages" / f"{name}.py"


def heading(title: str, purpose: str) -> None:
    st.title(title, anchor=False)
    st.markdown(purpose)


def link(page: str, label: str) -> None:
    st.page_link(page_path(page), label=f"{label} →")


def next_step(page: str, label: str) -> None:
    st.divider()
    link(page, f"**Next:** {label}")


def notice(text: str, kind: Literal["info", "warning", "error"] = "info") -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="mfwm-notice {kind}" role="{role}">{escape(text)}</div>')


def lines(sentences: Iterable[str]) -> None:
    if items := "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences):
        st.html(f'<ul class="mfwm-lines">{items}</ul>')


def small(*texts: str) -> None:
    if texts:
        st.html(f'<div class="mfwm-small">{"<br>".join(map(escape, texts))}</div>')


def progress_bar() -> Progress:
    bar = st.empty()

    def advance(message: str, fraction: float, setup: bool = False) -> None:
        bar.progress(fraction, message) if fraction < 1 else bar.empty()

    return advance


def _download(make: Callable[[], str | bytes], name: str, kind: str) -> None:
    look = {"type": "tertiary", "icon": ":material/download:"}
    downloads.button(kind.upper(), make, name, f".{kind}", key=f"{name}-{kind}", **look)


def table(rows: pd.DataFrame, name: str, most_rows: int = 16) -> None:
    """`name` is unique on the page, and names the download."""
    decimals = {
        str(column): st.column_config.NumberColumn(format="%.0f" if "ess_" in str(column) else "%.3f")
        for column in rows.select_dtypes("float")
    }
    # Streamlit sizes a column by its first rows, and would clip a longer label below them.
    widths = {
        str(name): st.column_config.Column(width=min(520, 20 + round(6.7 * longest)))
        for name, column in rows.select_dtypes(["str", "object", "category"]).items()
        for longest in [max(len(str(text)) for text in [name, *column.unique()])]
    }
    with st.container(gap=None):
        height = 35 * min(len(rows), most_rows) + 38
        st.dataframe(rows, hide_index=True, column_config=decimals | widths, placeholder="", height=height)
        _download(partial(to_csv, rows), name, "csv")


def figure(chart: style.Chart, name: str, numbers: pd.DataFrame | None = None, caption: str = "") -> None:
    """A chart with its downloads, and its numbers one click away."""
    with st.container(key=name, gap="xsmall"):
        st.vega_lite_chart(spec=style.specification(chart), theme=None, width="content")
        if caption:
            small(caption)
        with st.container(horizontal=True, vertical_alignment="center"):
            shown = numbers is not None and st.toggle("Numbers", key=f"{name}-numbers")
            for kind in style.FORMATS:
                _download(partial(style.render, chart, kind), name, kind)
            if numbers is not None and not shown:
                _download(partial(to_csv, numbers), name, "csv")
        if shown and numbers is not None:
            table(numbers, name)
