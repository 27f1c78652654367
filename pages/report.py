import streamlit as st

from mfwm.analysis import robustness
from mfwm.engine import fits, results
from mfwm.report import html
from mfwm.sharing import study
from mfwm.sharing.anonymity import SHARED_NAME
from mfwm.ui import downloads, selection, waiting, widgets

widgets.heading(
    "Report and study file",
    "Two things to send a reviewer: a **report** that opens in any browser, offline, and a **study file** "
    "with the data and fits, which opens in mfwm without Stan. Both use the sidebar's settings.",
)
chosen = selection.current()
entry, data, model = chosen.entry, chosen.data, chosen.model
selection.introduce(chosen)
requests = robustness.requests(data, model)
needed = [request for (variation, _), request in requests.items() if variation == robustness.CHOSEN]
ready = waiting.fitted(needed, "report")

keep_ids = st.checkbox("Keep participant ids, and put the original files and their names in the study file")
name = entry.about.name if keep_ids or entry.about.published else SHARED_NAME
with st.container(horizontal=True):
    downloads.button(
        "Download the report",
        lambda: html.report(entry.stored(), entry.about.but(regression=model), entry.left_out(), keep_ids),
        name,
        ".html",
        type="primary",
        disabled=len(ready) < len(needed),
    )
    downloads.button(
        "Download the study file", lambda: study.export(entry, model, keep_ids), name, study.SUFFIX
    )
st.caption("Both include the learning models and the robustness fits that have been run by then.")
if not all(fit.passed for fit in ready.values()):
    waiting.diagnostics((request.model.title, fit) for request, fit in ready.items())

st.subheader("Robustness", anchor=False)
st.markdown("The reward effect and the interaction, with one choice in the analysis changed at a time.")
varied = [request for request in requests.values() if request not in needed]
missing = [request for request in varied if not results.load(request)]
with st.container():
    again = waiting.show(varied, "robustness")
    if again or (
        missing and not waiting.jobs_of(varied) and st.button(f"Run the {len(missing)} robustness fits")
    ):
        fits.want(varied, again=True)
        st.rerun()
if len(rows := robustness.table(data, model)):
    widgets.lines(robustness.findings(rows))
    widgets.table(robustness.wide(rows), "robustness", most_rows=30)
st.divider()
widgets.link("upload", "A reviewer opens the study file on the Upload page")
