"""The files' first rows as a table, with each column's meaning above it."""

from html import escape

import numpy as np
import streamlit as st

from mfwm import labels
from mfwm.arrays import Ints
from mfwm.reading.cells import NO_VALUE
from mfwm.reading.layout import heading
from mfwm.reading.rows import Rows
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import MODERATOR
from mfwm.ui import mapping_guesses, mapping_sources, mapping_values, widgets
from mfwm.ui.mapping_form import Form, stage_names
from mfwm.ui.mapping_sources import Source, use_at, uses_of
from mfwm.ui.meanings import HINTS, MEANINGS, OF_NAMES, USES
from mfwm.ui.upload import Path, Upload

FEW_ROWS, MANY_ROWS = 5, 25
MOST_COLUMNS = 60  # of further ones, only those with a meaning are drawn until they are searched for
NOTHING = "No meaning"
LETTER_WIDTH, NARROWEST, WIDEST = 6.4, 92, 300  # in pixels
LONGEST_CELL = 24  # letters; the rest shows under the pointer
Cell = tuple[str, str]  # a value, and a remark on it


def _first_rows(form: Form, rows: Rows, count: int) -> Rows:
    """The first that the layout keeps, from the first choice on, which passes over instructions."""
    kept = mapping_sources.kept_rows(form, rows)
    choice = form.get(("choice", "column"), [""])[0]
    start = 0
    if mapping_sources.has_column(kept, choice):
        start = int(kept.column(choice).among(NO_VALUE).argmin())
    shown: Ints = np.arange(start, min(start + count, len(kept.index)))
    return kept.take(shown)


def _written(first: Rows, name: str) -> list[str]:
    """Straight from the tables, since reading a whole column for five cells would be slow."""
    cells = []
    for file, row in zip(first.origin.file, first.origin.row, strict=True):
        sheet = first.sheets[file]
        place = sheet.headings.index(heading(name)) if heading(name) in sheet.headings else None
        at = int(sheet.grid.row_numbers.searchsorted(row))  # a log's rows go by their lines
        cells.append("" if place is None else sheet.grid.columns[place][at].as_py().strip())
    return cells


def _column_cells(form: Form, first: Rows, source: Source, paths: list[Path]) -> list[Cell]:
    """Beside a value stands what it is read as, if that is something else."""
    read_in = {
        path: mapping_guesses.rows_at(form, first, form.get((*path, "stage"))).index
        for path in paths
        if len(form.get((*path, "column"), [])) == 1 and use_at(path) in (*MEANINGS, "moderators")
        if not form.get((*path, "pattern"))
    }
    cells = []
    for row, value in zip(first.index, _written(first, source.text), strict=True):
        told = [path for path in read_in if row in read_in[path] and value.lower() not in NO_VALUE]
        meant = [mapping_values.meaning_of(path, form.get(path), value) for path in told]
        cells.append((value, ", ".join(dict.fromkeys(one or "?" for one in meant if one != value))))
    return cells


def _other_cells(form: Form, rows: Rows, source: Source, count: int) -> list[Cell]:
    """A name is the same in all the first rows, so its other values are shown in their place."""
    found = mapping_sources.cells_of(form, rows, source.entry)
    cells = [(value, "") for value in found.categorical().categories] if found else []
    if len(cells) > 1:
        cells.insert(1, ("", "and elsewhere"))
    if len(cells) > count:
        cells[count - 1 :] = [("", f"{len(cells) - count + 1:,} more")]
    return cells + [("", "")] * (count - len(cells))


def _html(cells: list[Cell], *, is_used: bool) -> str:
    lines = "".join(
        f'<div title="{escape(value[:300])}">{escape(value[:80])} <i>{escape(remark)}</i></div>'
        for value, remark in cells
    )
    return f'<div class="mfwm-cells{" used" if is_used else ""}">{lines}</div>'


def _words(path: Path) -> str:
    return f"Moderator: {path[1]}" if path[0] == "moderators" else USES[use_at(path)]


def _without_meaning(source: Source, data: DataSet | None) -> str:
    """The reader finds covariates and moderators among the columns that the layout doesn't name."""
    if data and source.kind == "column":
        if source.text in data.covariates:
            return "Covariate"
        if MODERATOR + source.text in data.trials:
            return "Moderator"
    return "Not used"


def _offered(source: Source) -> list[str]:
    if source.kind == "participants":
        return ["condition", "visit", "mapping", "best_state", "moderators"]
    return list(OF_NAMES if source.is_name else USES)


def _chosen(upload: Upload, rows: Rows, source: Source, key: str) -> None:
    use = st.session_state[key]
    if changes := mapping_guesses.replacing(Form(upload), rows, source, None if use == NOTHING else use):
        upload.change(changes)
    upload.open_column = () if use == NOTHING else source.key


def _open(upload: Upload, key: tuple[str, ...]) -> None:
    upload.open_column = () if upload.open_column == key else key


def _title(source: Source) -> str:
    return f"column {source.title}" if source.title.isdecimal() else source.title


def _column(form: Form, rows: Rows, first: Rows, source: Source, number: int, data: DataSet | None) -> None:
    upload, paths = form.upload, uses_of(form, source)
    label = ", ".join(map(_words, paths)) or _without_meaning(source, data)
    if source.kind == "column":
        cells = _column_cells(form, first, source, paths)
    else:
        cells = _other_cells(form, rows, source, len(first.index))
    longest = min(max(len(value) + len(remark) + 1 for value, remark in cells), LONGEST_CELL)
    letters = max(len(label) + 3, len(_title(source)) + 2, longest)
    width = int(np.clip(LETTER_WIDTH * letters + 20, NARROWEST, WIDEST))
    state = "open" if upload.open_column == source.key else "shut"
    with st.container(width=width, gap=None, key=f"column-{state}-{number}"):
        key = f"meaning-{upload.key}-{number}"
        st.menu_button(
            widgets.literal(label),
            [NOTHING, *_offered(source)],
            format_func=lambda use: USES.get(use, use),
            type="primary" if paths else "secondary",
            width="stretch",
            wrap=False,
            key=key,
            on_click=_chosen,
            args=(upload, rows, source, key),
        )
        st.button(
            widgets.literal(_title(source)),
            type="tertiary",
            wrap=False,
            key=f"open-{upload.key}-{number}",
            on_click=_open,
            args=(upload, source.key),
        )
        st.html(_html(cells, is_used=bool(paths)))


def _opened(form: Form, rows: Rows, source: Source) -> None:
    """What the values of one column mean, for each of its meanings."""
    upload, paths = form.upload, uses_of(form, source)
    with st.container(border=True, gap="xsmall", key="open-column"):
        with st.container(horizontal=True, vertical_alignment="center"):
            widgets.title(labels.capitalised(_title(source)) if source.title.isdecimal() else source.title)
            key = f"also-{upload.key}"
            st.menu_button(
                "Add another meaning" if paths else "Give it a meaning",
                [use for use in _offered(source) if use not in map(use_at, paths)],
                format_func=USES.__getitem__,
                type="tertiary",
                key=key,
                on_click=lambda: upload.change(
                    mapping_guesses.taking(form, rows, source, st.session_state[key])
                ),
            )
            st.button("Close", type="tertiary", on_click=_open, args=(upload, source.key))
        for number, path in enumerate(paths):
            use = use_at(path)
            with st.container(horizontal=True, vertical_alignment="bottom", key=f"use-{use}-{number}"):
                with st.container(width=190, gap=None):
                    widgets.text(USES[use])
                    widgets.small(HINTS.get(use, ""))
                mapping_values.controls(form, rows, source, path)
                st.button(
                    "Remove",
                    type="tertiary",
                    key="-".join(["remove", upload.key, *path]),
                    on_click=lambda path=path: upload.change(
                        mapping_guesses.giving_up(form, rows, source, path)
                    ),
                )


def table(upload: Upload, data: DataSet | None) -> None:
    form = Form(upload)
    if (rows := mapping_sources.all_rows(form)) is None:
        return
    sources = mapping_sources.sources(form, rows)
    with st.container(horizontal=True, vertical_alignment="center"):
        about = st.container()
        sought = ""
        if len(sources) > 20:
            sought = st.text_input(
                "Find a column",
                placeholder="Find a column",
                label_visibility="collapsed",
                width=170,
                key="sought",
            )
        count = (
            MANY_ROWS if st.toggle("More rows", key="more-rows") else max(FEW_ROWS, len(stage_names(form)))
        )
        st.button(
            "Undo", icon=":material/undo:", on_click=upload.undo, disabled=not upload.said.earlier_edits
        )
    first = _first_rows(form, rows, count)
    fitting = [source for source in sources if heading(sought) in heading(_title(source))]
    used = {source.key for _, source in mapping_sources.uses(form.values)}
    shown = [source for place, source in enumerate(fitting) if place < MOST_COLUMNS or source.key in used]
    with about:
        amount = f"{len(shown):,} of " if len(shown) < len(sources) else ""
        widgets.small(
            f"{first.origin.files[first.origin.file[0]]}, from row {first.origin.row[0]}: "
            f"{amount}{labels.count(len(sources), 'column')}.",
            "Click a meaning to change it, or a column's name to say what its values mean. The table scrolls "
            "sideways.",
        )
    with st.container(horizontal=True, wrap=False, gap=None, key="columns"):
        for source in shown:
            _column(form, rows, first, source, sources.index(source), data)
    with st.container():
        for source in sources:
            if source.key == upload.open_column:
                _opened(form, rows, source)
