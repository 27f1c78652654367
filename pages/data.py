import streamlit as st

from mfwm.engine import results
from mfwm.errors import MfwmError
from mfwm.reading import published
from mfwm.reading.grids import to_grids
from mfwm.reading.layout import built_in
from mfwm.reading.read import read_grids
from mfwm.store import datasets
from mfwm.ui import exclusions, keeping, selection, understood, widgets

widgets.heading("Data sets", "Check what a data set holds, and choose who is analysed.")
keeping.say_what_was_done()
with st.container(horizontal=True, vertical_alignment="center"):
    actions = st.container(horizontal=True)
    widgets.link("upload", "Upload files")
    widgets.link("simulate", "Simulate agents")
    fetch = st.button("Load the published study", help=published.CREDIT)
if fetch:
    if present := next((entry for entry in selection.entries().values() if entry.about.published), None):
        selection.go("data", present)
    progress = widgets.progress_bar()
    try:
        files = published.download(progress)
    except MfwmError as error:
        progress("", 1)
        widgets.notice(str(error), "error")
    else:
        reading = read_grids(to_grids(files), built_in()["working-memory"])
        selection.go("data", datasets.save_reading(reading, published.NAME, files))
for folder in datasets.listing()[1]:
    widgets.notice(
        f"{folder} can't be read: it is damaged or from a newer mfwm. It was left as it is.", "warning"
    )

entry = selection.required_entry()
with actions:
    keeping.actions(entry)
notes = [published.CREDIT, *entry.about.notes] if entry.about.published else entry.about.notes
understood.show(entry.stored(), notes, entry.left_out(), entry.about.regression.missed)

st.subheader("Exclusions", anchor=False)
widgets.small("They apply to every analysis of this data set, and never change the stored trials.")
exclusions.form(entry)

if earlier := results.earlier_for(entry.analysed()):
    st.subheader("Earlier fits", anchor=False)
    widgets.small(
        "These models have changed since they were fitted, so no other page uses these fits. Each keeps its "
        "own description and numbers, and goes into a study file."
    )
    keeping.one_of(earlier, f"earlier-{entry.id}", entry.label, entry.analysed().participants)
widgets.next_step("compare", "compare conditions and agents")
