import streamlit as st

from mfwm.analysis import raw_scores
from mfwm.models.learning import Learning
from mfwm.models.request import AnyModel
from mfwm.models.response_times import ResponseTimes
from mfwm.trials.pairs import subsets
from mfwm.ui import covariates, selection, widgets
from mfwm.ui.covariates import LEARNING, STAYS, TIMES

widgets.heading("Covariates", "How behaviour differs with age, symptoms, a group or a drug.")
current = selection.current()
data = current.data
if not covariates.offered(data):
    widgets.notice(covariates.NONE)
    widgets.link("upload", "Upload files")
    st.stop()

covariates.open_on_stored(current.entry, data)
with st.container(horizontal=True, vertical_alignment="bottom"):
    outcomes = [STAYS, TIMES, LEARNING] if len(raw_scores.timed(data)) else [STAYS, LEARNING]
    outcome = st.selectbox("Outcome", outcomes, key="outcome", width=170, **widgets.KEPT)
    rule = covariates.learning_model(data, "covariate-model") if outcome == LEARNING else None
    chosen = covariates.picker(data)

model: AnyModel
if rule:
    model = Learning(name=rule, by_condition=len(data.conditions) > 1 and not data.runs_on)
elif outcome == TIMES:
    model = ResponseTimes()
else:
    model = selection.regression().but(subset=widgets.subset_picker(subsets(data)[::-1], "people-subset"))

if chosen:
    covariates.show(model.but(covariates=chosen), data)
    widgets.next_step("scores", "see each participant's scores")
else:
    widgets.notice(
        "Choose a covariate above. For a group × drug design, choose both and then their interaction. Any "
        "further covariates, such as age, are adjusted for."
    )
    covariates.overview(data)
