import streamlit as st

from mfwm.analysis.covariates.effects import Effects
from mfwm.store import examples
from mfwm.ui import address, covariates, kept, selection, widgets

widgets.heading("Covariates", "How behaviour differs with age, symptoms, a group or a drug.")
current = selection.current()
data = current.data
if not covariates.offered(data):
    widgets.notice(covariates.NONE)
    widgets.link("upload", "Upload files")
    if st.button("See an example that has covariates"):
        address.go("covariates", data=examples.study(examples.CLINIC).id)
    st.stop()

start = address.start(kept.latest(Effects(model=current.usual_regression), current.entry))
model = covariates.model(current, start.model)
analysis = start if model == start.model else Effects(model=model)
address.show(analysis)
if model.covariates:
    covariates.show(analysis, data)
    widgets.next_step("scores", "see each participant's scores")
else:
    widgets.notice(
        "Choose a covariate above. For a group × drug design, choose both and then their interaction. Any "
        "further covariates, such as age, are adjusted for."
    )
    covariates.overview(data)
