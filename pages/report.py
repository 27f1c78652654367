import streamlit as st

from mfwm.ui import report, selection, widgets

widgets.heading(
    "Report and study file",
    "There are two things to send a reviewer. The **report** opens in any browser, offline. The **study "
    "file** holds the data and the fits, and opens in mfwm without Stan.",
)
entry = selection.required_entry()
results = report.listing(entry)
with st.container():
    report.show_opened(entry)
report.files(entry, results, ready=report.fitted(entry, results))
widgets.link("upload", "A reviewer opens the study file on the Upload page")
