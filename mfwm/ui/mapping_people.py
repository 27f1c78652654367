"""The participants tables and the covariates, on the Upload page."""

import glob
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from mfwm import labels
from mfwm.reading.assemble import Reading
from mfwm.reading.grids import Grid
from mfwm.reading.layout import name_matches
from mfwm.reading.rows import Rows
from mfwm.reading.study import ids
from mfwm.reading.study.changes import changes
from mfwm.reading.study.gather import Mismatch
from mfwm.reading.study.tables import sheet_of
from mfwm.ui import joining, mapping_covariates, widgets
from mfwm.ui.mapping_form import Form
from mfwm.ui.upload import Upload

Section = dict[str, Any]  # one of a layout's tables of participants
MOST_FILES = 300  # that a menu offers
MOST_PAIRS = 40  # shown at once; the next come up as these are paired
NONE = "(none)"


def sections(upload: Upload) -> list[Section]:
    given = upload.values.get("participants") or []
    return [given] if isinstance(given, dict) else given


def _store(upload: Upload, changed: list[Section]) -> None:
    upload.edit(("participants",), changed or None)


def _change(upload: Upload, place: int, **values: Any) -> None:
    _store(
        upload, [each | values if number == place else each for number, each in enumerate(sections(upload))]
    )


def _tied(upload: Upload, name: str, shown: Any, store: Callable[[Any], None]) -> dict[str, Any]:
    """As `Form.bound`, for a value that is inside the list of tables."""
    key = f"people-{upload.key}-{name}"
    st.session_state[key] = shown
    return {"key": key, "on_change": lambda: store(st.session_state[key])}


def _columns(grid: Grid, *, header: bool) -> list[str]:
    return list(dict.fromkeys(filter(None, sheet_of(grid, header=header).names))) or ["1"]


def as_table(grid: Grid, *, header: bool) -> Section:
    """With the ids in its first column, until the user says otherwise."""
    first, *others = _columns(grid, header=header)
    file = glob.escape(grid.name.rpartition("/")[2])
    known_by = others[:4] if header else []
    return {"file": file, "id": first, "visit": "", "columns": known_by, "optional": True, "header": header}


def one_table(upload: Upload, place: int) -> list[str]:
    """The controls of one of the layout's tables. Returns its columns."""
    section = sections(upload)[place]
    grid = next((g for g in upload.grids if g.columns and name_matches(g.name, [section["file"]])), None)
    widgets.title(grid.name.rpartition("/")[2] if grid else f"{section['file']} (no file has this name)")
    header = section.get("header", True)
    columns = _columns(grid, header=header) if grid else [section["id"], *section.get("columns", [])]

    def column_of(label: str, key: str, options: list[str]) -> None:
        chosen = section.get(key, "")
        tied = _tied(upload, f"{place}-{key}", chosen, lambda name: _change(upload, place, **{key: name}))
        st.selectbox(
            label, list(dict.fromkeys([*options, chosen])), format_func=lambda name: name or NONE, **tied
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        column_of("Its column of ids", "id", columns)
        column_of("Its column of visits", "visit", ["", *columns])
        if grid:
            tied = _tied(
                upload,
                f"{place}-header",
                header,
                lambda has: _change(upload, place, **as_table(grid, header=has)),
            )
            st.checkbox("Its first row names the columns", **tied)
        st.button(
            "Don't read it", f"people-{upload.key}-{place}-remove", on_click=_remove, args=(upload, place)
        )
    return columns


def _remove(upload: Upload, place: int) -> None:
    kept = sections(upload)
    upload.edit(("not_tables",), [*upload.values.get("not_tables", []), kept.pop(place)["file"]])
    _store(upload, kept)


def _add(upload: Upload, grid: Grid) -> None:
    passed_over = [
        name for name in upload.values.get("not_tables", []) if not name_matches(grid.name, [name])
    ]
    upload.edit(("not_tables",), passed_over or None)
    _store(upload, [*sections(upload), as_table(grid, header=bool(grid.header))])


def tables(form: Form, rows: Rows) -> list[str]:
    """Returns the participants tables' columns."""
    upload, used = form.upload, {sheet.grid for sheet in rows.sheets}
    files = [section["file"] for section in sections(upload)]
    columns = [column for place in range(len(files)) for column in one_table(upload, place)]
    if len(files) > 1:
        widgets.small("Where these tables disagree, the later wins.")
    spare = [grid for grid in upload.grids if grid.columns and grid not in used]
    others = {grid.name: grid for grid in spare[:MOST_FILES] if not name_matches(grid.name, files)}
    if others:
        st.selectbox(
            "Add a table of participants, with groups or covariates",
            ["", *others],
            format_func=lambda name: name or "(choose a file)",
            **_tied(upload, "add", "", lambda name: _add(upload, others[name]) if name else None),
        )
    return list(dict.fromkeys(columns))


def _pairing(upload: Upload, mismatch: Mismatch) -> None:
    """The ids that only the trials have, beside a menu of those that only the table has."""
    paired: dict[str, str] = sections(upload)[mismatch.place].get("pairs", {})
    lacking = mismatch.lacking[:MOST_PAIRS] if mismatch.spare else []
    if not lacking and not paired:
        return
    suggested = ids.suggestions(lacking, mismatch.spare)

    def pair(new: dict[str, str]) -> None:
        _change(upload, mismatch.place, pairs={own: other for own, other in (paired | new).items() if other})

    def pair_one(own: str, other: str) -> None:
        pair({own: other})

    state = f"{labels.count(len(mismatch.lacking), 'participant')} without a row, {len(paired):,} paired"
    with st.container(border=True, gap="xsmall"):
        widgets.title(f"Ids that don't match in {mismatch.file}: {state}")
        widgets.small("Choose each one's id in the table. Nothing is paired until you do.")
        if suggested:
            label = f"Take the {labels.count(len(suggested), 'suggestion')}"
            st.button(label, f"people-{upload.key}-{mismatch.place}-all", on_click=pair, args=(suggested,))
        with st.container(
            height=330 if len(lacking) + len(paired) > 6 else "content", border=False, gap="xsmall"
        ):
            for name in [*lacking, *(name for name in paired if name not in lacking)]:
                first = paired.get(name) or suggested.get(name, "")
                options = list(dict.fromkeys(["", first, *mismatch.spare]))
                key = f"{mismatch.place}-pair-{name}"
                tied = _tied(upload, key, paired.get(name, ""), partial(pair_one, name))
                _pair_row(name, options, suggested.get(name), tied)


def _pair_row(name: str, options: Sequence[str], suggestion: str | None, tied: dict[str, Any]) -> None:
    own, theirs, hint = st.columns(3, vertical_alignment="center")
    with own:
        widgets.text(name)
    theirs.selectbox(
        f"{widgets.literal(name)} in the table",
        options,
        format_func=lambda other: other or "(no row)",
        label_visibility="collapsed",
        **tied,
    )
    with hint:
        widgets.small(f"Suggestion: {suggestion}" if suggestion else "")


def covariates(upload: Upload, reading: Reading) -> None:
    """Stands under the summary, before saving."""
    if upload.target:
        widgets.title(f"What changes in {upload.target.label}")
        widgets.lines(changes(upload.target.stored(), reading.data) or ["Nothing so far."])
        if at_risk := joining.results_at_risk(upload.target, reading.data):
            widgets.notice(
                f"Kept results use {labels.joined(at_risk)}, which would go or get other levels. Those "
                "results stay in the list, but may have to be made again.",
                "warning",
            )
    for mismatch in reading.gathered.mismatches:
        if mismatch.place < len(sections(upload)):
            _pairing(upload, mismatch)
    mapping_covariates.show(Form(upload), reading)
