"""The button that opens the paper's own data."""

import streamlit as st

from mfwm.reading import published
from mfwm.reading.grids import to_grids
from mfwm.reading.read import read_grids
from mfwm.store import datasets
from mfwm.ui import address, selection, widgets


def button(label: str, then: str, primary: bool = True) -> None:
    """Fetches the study unless it is in the store, and goes to the page `then`."""
    if not st.button(label, type="primary" if primary else "secondary", help=published.CREDIT):
        return
    entry = next((entry for entry in selection.entries().values() if entry.about.published), None)
    if entry is None:
        files = published.download(widgets.progress_bar())
        with st.spinner("Reading the files"):
            entry = datasets.save_reading(read_grids(to_grids(files)), published.NAME, files)
    address.go(then, data=entry.id)
