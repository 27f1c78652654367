import streamlit as st

from mfwm.errors import MfwmError
from mfwm.reading import published
from mfwm.reading.grids import to_grids
from mfwm.reading.layout import built_in
from mfwm.reading.read import read_grids
from mfwm.store import datasets
from mfwm.tables import to_csv, trial_export
from mfwm.trials.exclusions import excluded
from mfwm.ui import downloads, exclusions, selection, understood, widgets

widgets.heading("Data sets", "Add data, then check that it was understood. Everything stays on this machine.")
with st.container(horizontal=True, vertical_alignment="center"):
    fetch = st.button("Load the published study", type="primary", help=published.CREDIT)
    widgets.link("upload", "Upload your own files or a study file")
    widgets.link("simulate", "Simulate agents")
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
st.subheader("What was understood", anchor=False)
with st.container(horizontal=True, vertical_alignment="center"):
    st.text(entry.label, width="content")
    with st.popover("Rename"), st.form(f"rename-{entry.id}", border=False):
        name = st.text_input("New name", entry.about.name, max_chars=datasets.MAX_NAME)
        renamed = st.form_submit_button("Save the name")
    with st.popover("Delete"):
        deleted = st.button(
            "Delete it and its copy of the original files", type="primary", key=f"delete-{entry.id}"
        )
    with st.popover("Download"):
        downloads.button("Trial table", lambda: to_csv(trial_export(entry.stored())), entry.label, ".csv")
        if entry.about.layout:
            downloads.button("Layout", lambda: entry.about.layout, entry.label, ".toml")
        if (entry.folder / "originals.zip").exists():
            downloads.button("Original files", lambda: entry.originals() or b"", entry.label, ".zip")
if renamed:
    selection.go("data", datasets.update(entry, name=name))
if deleted:
    datasets.delete(entry)
    if remaining := list(selection.entries().values()):
        selection.choose(remaining[0])
    st.rerun()
notes = [*[published.CREDIT] * entry.about.published, *entry.about.notes]
understood.show(entry.stored(), notes, entry.left_out(), selection.regression().missed)

st.subheader("Exclusions", anchor=False)
st.caption("They apply to every analysis of this data set, and never change the stored trials.")
if rules := exclusions.form(entry):
    entry = datasets.update(entry, exclusions=rules)
widgets.lines(entry.about.exclusions.describe() or ["Nobody is excluded."])
if len(reasons := excluded(entry.stored(), entry.about.exclusions)):
    widgets.table(reasons, "excluded")
widgets.next_step("compare", "compare conditions and agents")
