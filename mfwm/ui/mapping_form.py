"""Controls that are tied to the values of an upload's layout."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import streamlit as st

from mfwm.reading.files import natural_order
from mfwm.reading.proposal.columns import Column, tidied
from mfwm.reading.rows import Rows
from mfwm.ui.upload import Path, Upload

Width = int | Literal["stretch"]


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
        return self.bound_to("-".join([*path, part]), shown, lambda chosen: {path: stored(chosen)})

    def bound_to(self, name: str, shown: Any, changes: Callable[[Any], dict[Path, Any]]) -> dict[str, Any]:
        """As `bound`, for a widget that changes several values."""
        key = f"map-{self.upload.key}-{name}"
        st.session_state[key] = shown
        return {"key": key, "on_change": lambda: self.upload.change(changes(st.session_state[key]))}

    def one_of(
        self,
        label: str,
        path: Path,
        options: Mapping[str, Any],
        current: str | None = None,
        width: Width = "stretch",
    ) -> None:
        """`options` maps what is shown to what is stored."""
        if current is None:
            current = next(
                (text for text, value in options.items() if value == self.get(path)), next(iter(options))
            )
        st.selectbox(label, list(options), width=width, **self.bound(path, current, options.get))

    def several(self, label: str, path: Path, options: Sequence[str], width: Width = "stretch") -> None:
        current = self.get(path, [])
        st.multiselect(
            label,
            list(dict.fromkeys([*options, *current])),
            accept_new_options=True,
            placeholder="none",
            select_all=False,
            width=width,
            **self.bound(path, current, lambda chosen: chosen or None, label),
        )

    def switch(self, label: str, path: Path, on: Any = True, off: Any = None) -> None:
        st.checkbox(label, **self.bound(path, self.get(path) == on, lambda ticked: on if ticked else off))

    def text(self, label: str, path: Path) -> None:
        st.text_input(label, **self.bound(path, self.get(path, ""), lambda typed: typed or None))


def column_of(rows: Rows, name: str) -> Column:
    return Column(name, tidied(rows.column(name)))


def values_in(rows: Rows, name: str) -> list[str]:
    return sorted(column_of(rows, name).counts, key=natural_order)


def stage_names(form: Form) -> list[list[str]]:
    """For each of a trial's rows, the values that mark it."""
    order = form.get(("stages", "order")) or [form.get(("stages", name)) for name in ("first", "second")]
    return [stage for stage in order if stage]
