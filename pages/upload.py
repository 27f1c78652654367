import streamlit as st

from mfwm.errors import InputError
from mfwm.reading import published
from mfwm.sharing import study
from mfwm.store import datasets, layouts
from mfwm.trials.table import MAX_PARTICIPANTS, MAX_ROWS
from mfwm.ui import downloads, selection, understood, upload, widgets

widgets.heading(
    "Upload",
    "Drop in your experiment's files as they are, confirm what the columns mean, and save. Or open "
    "a study file.",
)
left, right = st.columns(2)
uploaded = [
    *left.file_uploader("Files, a zip or a study file", accept_multiple_files=True, key="files"),
    *right.file_uploader("A folder", accept_multiple_files="directory", key="folder"),
]
if not uploaded:
    upload.forget()
    st.caption(
        f"Delimited text, Excel or jsPsych JSON, gzipped or not, up to {MAX_PARTICIPANTS:,} participants "
        f"and {MAX_ROWS:,} rows. Practice and config files may stay in. Add a saved layout (.toml) to reuse "
        "it."
    )
elif any(file.name.lower().endswith(study.SUFFIX) for file in uploaded):
    if len(uploaded) > 1:
        raise InputError("A study file is opened by itself. Remove the other files.")
    opened = study.read(uploaded[0].getvalue(), uploaded[0].name)
    widgets.notice(
        f"{opened.about.name}, with {opened.fits} fits. It becomes a new data set; nothing of "
        "yours is changed."
    )
    if st.button("Open the study", type="primary"):
        selection.go("compare", opened.add_to_store())
    understood.show(opened.data, opened.about.notes, opened.left_out, opened.about.regression.missed)
else:
    files = upload.opened(uploaded)
    st.subheader("What the columns mean", anchor=False)
    layout = upload.choose_layout(files)
    st.subheader("What was understood", anchor=False)
    reading = files.read(layout)
    understood.show(reading.data, reading.notes, reading.left_out, selection.regression().missed)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        usual = published.NAME if published.is_published(reading.data) else files.name
        name = st.text_input("Name", usual[: datasets.MAX_NAME], max_chars=datasets.MAX_NAME)
        downloads.button("Download the layout", layout.to_toml, layout.name, ".toml")
        save = st.button("Save and compare", type="primary")
    if save:
        layouts.save(layout)
        entry = datasets.save_reading(reading, name, files.files)
        upload.forget()
        selection.go("compare", entry)
