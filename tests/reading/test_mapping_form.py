"""The form's controls for amounts, moderators and subjects."""

import pytest
from streamlit.testing.v1 import AppTest


def page():
    import streamlit as st
    from reading.test_tasks import POINTS, RUN, WINS

    from mfwm.reading.files import File
    from mfwm.reading.grids import to_grids
    from mfwm.ui import mapping
    from mfwm.ui.upload import Upload

    if "upload" not in st.session_state:
        trials = File("t.csv", POINTS.assign(x=RUN).to_csv(index=False).encode())
        files = [trials, File("layout.toml", WINS.encode())]
        st.session_state["upload"] = Upload("new", files, files, to_grids([trials]))
        st.session_state["upload"].restart()
    mapping.form(st.session_state["upload"], None)


def control(controls, label):
    return next(one for one in controls if one.label.startswith(label))


@pytest.mark.usefixtures("home")
def test_amounts_moderators_and_subjects_can_be_set():
    app = AppTest.from_function(page, default_timeout=60).run()
    control(app.checkbox, "Any amount").check().run()
    control(app.text_input, "Lowest and highest").set_value("−9 to 9,5").run()
    control(app.multiselect, "Moderators").set_value(["stake"]).run()
    control(app.selectbox, "Column of").set_value("x").run()
    app.session_state["mapping-tab"] = "Design"
    control(app.run().checkbox, "These aren't people").check().run()
    data = app.session_state["upload"].understanding().settled().data
    assert not app.exception
    assert (data.reward_range, data.subjects) == ((-9, 9.5), True)
    assert data.trials.columns[-1] == "moderator:stake"
