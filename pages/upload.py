import streamlit as st

from mfwm import labels
from mfwm.errors import InputError
from mfwm.reading.known import layouts_among
from mfwm.sharing import study
from mfwm.trials.table import MAX_PARTICIPANTS, MAX_ROWS
from mfwm.ui import (
    address,
    asking,
    dropped,
    mapping,
    mapping_columns,
    mapping_events,
    mapping_people,
    saving,
    understood,
    widgets,
)

widgets.heading("Upload", "Drop in your experiment's folder as it is, check what was understood, and save.")
arrived = dropped.area()
uploaded = arrived.files
if not uploaded:
    widgets.small(
        f"mfwm reads text tables, Excel, jsPsych, MATLAB, R and SPSS files, up to {MAX_PARTICIPANTS:,} "
        f"participants and {MAX_ROWS:,} rows. Practice files and a table of participants may stay in the "
        "folder. The files never leave this machine."
    )
elif any(file.name.lower().endswith(study.SUFFIX) for file in uploaded):
    if len(uploaded) > 1:
        raise InputError("A study file is opened by itself. Remove the other files.")
    opened = study.read(uploaded[0].content, uploaded[0].name)
    held = opened.held
    widgets.notice(
        f"{held.about.name}, with {labels.count(opened.fits, 'fit')}. It becomes a new data set, and "
        "nothing of yours is changed."
    )
    if opened.others:
        names = labels.joined(other.held.about.name for other in opened.others.values())
        widgets.small(f"It brings the data that it was compared with: {names}.")
    if st.button("Open the study", type="primary"):
        entry = opened.add_to_store()
        dropped.forget()
        address.go("report" if held.about.kept else "compare", data=entry.id)
    understood.show(held.stored, held.about.notes, held.left_out, held.about.regression.missed)
else:
    files = arrived.opened()
    found = files.understanding()
    reading = found.reading
    with st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"):
        st.subheader(
            understood.headline(reading.data) if reading else "Not read yet", anchor=False, width="content"
        )
        with st.container(width="content"):
            saving.row(files, found)
    with st.container():
        for mistake in layouts_among(uploaded)[1]:
            widgets.notice(f"This layout is passed over. {mistake}", "warning")
        if found.open:
            widgets.notice(
                f"The files leave {labels.count(len(found.open), 'question')} open. Until you answer, this "
                "reading is only a guess and can't be saved.",
                "warning",
            )
        asking.questions(files, found.open)
    with st.container():
        mapping_events.form(files)
    with st.container(gap="xsmall"):
        mapping_columns.table(files, reading.data if reading else None)
    with st.container():
        if reading:
            understood.summary(reading.data, reading.left_out, "bridge")
            understood.every_row(reading.rows)
        elif found.refusal:
            widgets.notice(str(found.refusal), "error")
    with st.container():
        still_open = {question.key for question in found.open}
        asking.questions(files, [question for question in found.questions if question.key not in still_open])
    with st.container():
        if reading:
            mapping.running_or_blocks(files, reading.data)
            mapping_people.covariates(files, reading)
            understood.first_trials(reading.data)
            understood.details(reading.data, reading.notes, reading.left_out, "bridge")
    with st.expander(
        "Which files and rows are read, participants tables, and the design", key="mapping", on_change="rerun"
    ) as correcting:
        if correcting.open:
            mapping.form(files, reading.data if reading else None)
