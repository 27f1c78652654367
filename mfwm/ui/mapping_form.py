"""Controls that are tied to the values of an upload's layout."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from mfwm.reading.files import natural_order
from mfwm.reading.proposal.columns import Column, tidied
from mfwm.reading.rows import Rows
from mfwm.ui.upload import Path, Upload


class Form:
    """Each control shows the layout's present value, and makes a change to it an edit of the upload."""

    def __init__(self, upload: Upload) -> None:
        self.upload, self.values = upload, upload.values

    def get(self, path: Path, default: Any = None) -> Any:
        value: Any = self.values
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return default if value is None else value

    def bound(self, path: Path, shown: Any, stored: Callable[[Any], Any], part: str = "") -> dict[str, Any]:
        """The arguments that tie a widget to the value at `path`."""
        key = "-".join(["map", self.upload.key, *path, part])
        st.session_state[key] = shown
        return {"key": key, "on_change": lambda: self.upload.edit(path, stored(st.session_state[key]))}

    def one_of(self, label: str, path: Path, options: Mapping[str, Any], current: str | None = None) -> None:
        """`options` maps what is shown to what is stored."""
        if current is None:
            current = next(
                (text for text, value in options.items() if value == self.get(path)), next(iter(options))
            )
        st.selectbox(label, list(options), **self.bound(path, current, options.get))

    def several(self, label: str, path: Path, options: Sequence[str]) -> None:
        current = self.get(path, [])
        options = list(dict.fromkeys([*options, *current]))
        bound = self.bound(path, current, lambda chosen: chosen or None)
        st.multiselect(label, options, accept_new_options=True, placeholder="none", select_all=False, **bound)

    def switch(self, label: str, path: Path, on: Any = True, off: Any = None) -> None:
        st.checkbox(label, **self.bound(path, self.get(path) == on, lambda ticked: on if ticked else off))

    def text(self, label: str, path: Path) -> None:
        st.text_input(label, **self.bound(path, self.get(path, ""), lambda typed: typed or None))


def column_of(rows: Rows, name: str) -> Column:
    return Column(name, tidied(rows.column(name)))


def values_in(rows: Rows, name: str) -> list[str]:
    return sorted(column_of(rows, name).counts, key=natural_order)


def stage_names(form: Form) -> list[list[str]]:
    return form.get(("stages", "order")) or [form.get(("stages", name), []) for name in ("first", "second")]
