"""The pieces that pages are made of. Users' text goes only through these, which never read it as Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

import pandas as pd
import streamlit as st

from mfwm import charts, paths
from mfwm.analysis.section import Figure, Table
from mfwm.errors import MfwmError
from mfwm.progress import Progress
from mfwm.rules import rule_labels
from mfwm.tables import decimals_for, to_csv, to_html
from mfwm.ui import downloads

STYLE = f"<style>{Path(__file__).with_name('style.css').read_text()}</style>"
MOST_PLAIN_ROWS = 30  # longer tables scroll, and can be sorted
AS_SHOWN = "As on screen"


def page_path(name: str) -> Path:
    return paths.ROOT / "pages" / f"{name}.py"


def heading(title: str, purpose: str) -> None:
    """The page's title, with room on its right for the controls that pages share."""
    with st.container(gap="xxsmall"):
        row = st.container(horizontal=True, vertical_alignment="center")
        row.title(title, anchor=False)
        st.markdown(worded(purpose))
    this_run()["toolbar"] = row


def this_run() -> dict[str, Any]:
    """Notes that last for one drawing of the page."""
    return st.session_state.setdefault("this-run", {})


def worded(text: str) -> str:
    """In the chosen data set's own word for its participants."""
    return this_run().get("wording", str)(text)


def toolbar() -> Any:
    return this_run().get("toolbar") or st.container()


def link(page: str, label: str) -> None:
    st.page_link(page_path(page), label=f"{label} →")


def next_step(page: str, label: str) -> None:
    link(page, f"**Next:** {label}")


def notice(text: str, kind: Literal["info", "warning", "error"] = "info") -> None:
    role = "alert" if kind == "error" else "status"
    st.html(f'<div class="mfwm-notice {kind}" role="{role}">{escape(text)}</div>')


@contextmanager
def errors_shown() -> Iterator[None]:
    """For a dialog, which runs apart from its page, and for a part of a page that mustn't end the rest."""
    try:
        yield
    except MfwmError as error:
        notice(str(error), "error")


def lines(sentences: Iterable[str]) -> None:
    if items := "".join(f"<li>{escape(worded(sentence))}</li>" for sentence in sentences):
        st.html(f'<ul class="mfwm-lines">{items}</ul>')


def small(*texts: str) -> None:
    if any(texts):
        st.html(
            f'<div class="mfwm-small">{"<br>".join(escape(worded(text)) for text in texts if text)}</div>'
        )


def title(text: str) -> None:
    st.html(f'<div class="mfwm-title">{escape(worded(text))}</div>')


def text(sentence: str) -> None:
    st.html(f'<div class="mfwm-text">{escape(sentence)}</div>')


def _with_copy_button(html: str, label: str) -> str:
    """page.js makes the button copy what follows it."""
    look = 'role="button" tabindex="0" class="mfwm-download mfwm-copy" data-icon="content_copy"'
    return f"<div><a {look}>{label}</a>{html}</div>"


def prose(paragraphs: Sequence[str]) -> None:
    if paragraphs:
        text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
        st.html(_with_copy_button(f'<div class="mfwm-prose">{text}</div>', "Copy the text"))


def cautions(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        st.html(f'<div class="mfwm-caution">{escape(sentence)}</div>')


def result_title(text: str) -> None:
    st.html(f'<div class="mfwm-result" role="heading" aria-level="2">{escape(worded(text))}</div>')


def literal(text: str) -> str:
    """For a label that Streamlit reads as Markdown. Text that could mean something there is set as code."""
    if re.fullmatch(r"(?:[^\W_]|[ ,'’()×−%?-]|[.:](?= |$)|\.(?=\d)|(?<=\w )\+)*", text):
        return text
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def progress_bar() -> Progress:
    bar = st.empty()

    def advance(message: str, fraction: float, setup: bool = False) -> None:
        if fraction < 1:
            bar.progress(fraction, literal(message))
        else:
            bar.empty()

    return advance


@dataclass(frozen=True)
class Source:
    """Where numbers came from. Downloads carry it in their name and in columns of their own."""

    name: str = ""  # usually the data set's
    settings: Mapping[str, Any] = field(default_factory=dict)
    choices: Sequence[str] = ()  # what differs from the default, in words

    def file_name(self, part: str) -> str:
        unsaid = [choice for choice in self.choices if choice.replace(" ", "-") not in part]
        return "-".join([self.name[:60], part, *unsaid]).replace("×", "x")

    def csv(self, rows: pd.DataFrame) -> bytes:
        text = to_csv(rows.assign(**{key: value for key, value in self.settings.items() if key not in rows}))
        return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read × and α


NO_SOURCE = Source()


def _scrolling_table(shown: pd.DataFrame, most_rows: int) -> None:
    config = {}
    for name, values in shown.items():
        if pd.api.types.is_float_dtype(values):
            config[str(name)] = st.column_config.NumberColumn(format=f"%.{decimals_for(values)}f")
        elif not pd.api.types.is_numeric_dtype(values):
            # Streamlit sizes a column by its first rows, and would clip a longer label below them.
            longest = max(len(str(text)) for text in [name, *values.unique()])
            config[str(name)] = st.column_config.Column(width=min(520, 24 + 7 * longest))
    height = 35 * min(len(shown), most_rows) + 38
    st.dataframe(shown, hide_index=True, column_config=config, placeholder="", height=height)


def table(
    rows: pd.DataFrame, name: str, most_rows: int = 12, source: Source | None = None, pasted: bool = False
) -> None:
    """Shown in researchers' words, and saved under the code's names. `name` is unique on the page."""
    source = source or Source(this_run().get("data set", ""))
    with st.container(gap=None, key=f"{name}-csv"):
        shown = rule_labels.readable(rows).rename(columns=lambda heading: worded(str(heading)))
        if pasted:
            st.html(_with_copy_button(to_html(shown), "Copy the table"))
        elif len(rows) <= MOST_PLAIN_ROWS:
            st.html(to_html(shown))
        else:
            _scrolling_table(shown, most_rows)
        downloads.button("CSV", partial(source.csv, rows), source.file_name(name), ".csv", name, "tertiary")


_specifications: WeakKeyDictionary[Figure, dict[str, Any]] = WeakKeyDictionary()


def specification(figure: Figure) -> dict[str, Any]:
    """Built once for each figure, with its data already in the form that goes to the browser."""
    from streamlit.dataframe_util import convert_anything_to_arrow_bytes

    if figure not in _specifications:
        spec = charts.style.specification(charts.style.drawn(figure.draw, figure.width))
        if tables := spec.get("datasets"):
            spec["datasets"] = {name: convert_anything_to_arrow_bytes(rows) for name, rows in tables.items()}
        _specifications[figure] = spec
    return dict(_specifications[figure])


def _save_options(figure: Figure, source: Source) -> None:
    style = charts.style
    widths = {
        f"{name} ({millimetres} mm)": millimetres for name, millimetres in style.JOURNAL_COLUMNS.items()
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        options = [AS_SHOWN, *widths]
        chosen = st.radio(
            "Width", options, key=f"{figure.name}-width", horizontal=True, label_visibility="collapsed"
        )
        titled = bool(figure.title) and st.checkbox("With its title", key=f"{figure.name}-titled")
    millimetres = widths.get(chosen)
    name = source.file_name(f"{figure.name}-{millimetres}mm" if millimetres else figure.name)

    def made(kind: str) -> bytes:
        chart = style.drawn(
            figure.draw, int(millimetres * style.PIXELS_PER_MM) if millimetres else figure.width
        )
        return style.render(chart, kind, figure.title if titled else "", millimetres)

    with st.container(horizontal=True):
        for kind in style.FORMATS:
            downloads.button(kind.upper(), partial(made, kind), name, f".{kind}", figure.name)
    if caption := " ".join(filter(None, [figure.title and f"{figure.title}.", figure.caption])):
        st.caption("A suggested caption")
        st.code(caption, language=None, wrap_lines=True)


@st.fragment
def _taking_away(figure: Figure, source: Source) -> None:
    """A fragment, so that opening these doesn't redraw the page."""
    with st.container(horizontal=True, vertical_alignment="center"):
        saving = st.popover("Save figure", type="tertiary", key=f"{figure.name}-save", on_change="rerun")
        if saving.open:
            with saving:
                _save_options(figure, source)
        if figure.numbers is None:
            return
        shown = st.toggle("Numbers", key=f"{figure.name}-numbers")
        if not shown:
            save = partial(source.csv, figure.numbers)
            downloads.button("CSV", save, source.file_name(figure.name), ".csv", figure.name, "tertiary")
    if shown:
        table(figure.numbers, figure.name, source=source)


def part(shown: Figure | Table, source: Source = NO_SOURCE, titled: bool = True, saved: bool = True) -> None:
    """A figure or a table, with its title, its caption and its downloads."""
    width = shown.width if isinstance(shown, Figure) else None
    with st.container(key=shown.name, gap="xxsmall", width=width or "stretch"):
        if titled and shown.title:
            title(shown.title)
        if isinstance(shown, Table):
            table(shown.rows, shown.name, source=source, pasted=shown.pasted)
            small(shown.note)
        else:
            st.vega_lite_chart(spec=specification(shown), theme=None, width="content")
            small(shown.caption)
            if saved:
                _taking_away(shown, source)
