import streamlit as st

from mfwm.analysis.simulated.introduction import task_figures
from mfwm.reading.published import CREDIT
from mfwm.store import datasets
from mfwm.ui import adding_table, published, selection, storage, understood, widgets

widgets.heading("Data sets", "Check what a data set holds.")
storage.say_what_was_done()
with st.container(horizontal=True, vertical_alignment="center"):
    actions = st.container(horizontal=True)
    widgets.link("upload", "Upload files")
    widgets.link("simulate", "Simulate agents")
    published.button("Load the published study", then="data", primary=False)
for folder in datasets.listing()[1]:
    widgets.notice(
        f"{folder} can't be read: it is damaged or from a newer mfwm. It was left as it is.", "warning"
    )

entry = selection.required_entry()
with actions:
    storage.actions(entry)
    adding_table.button(entry)
notes = [CREDIT, *entry.about.notes] if entry.about.published else entry.about.notes
understood.show(entry.stored(), notes, entry.left_out(), entry.about.regression.missed)

for figure in task_figures(entry.stored()):
    widgets.part(figure, widgets.Source(entry.label))

widgets.small(*entry.about.exclusions.describe())
storage.stored_fits(entry.analysed())
widgets.next_step("quality", "check each participant, and choose who is analysed")
