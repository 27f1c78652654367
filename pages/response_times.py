import streamlit as st

from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.response_times import Slowing
from mfwm.models.regression.response_times import ResponseTimes, stages
from mfwm.ui import address, covariates, follow_up, grouping, sections, selection, widgets

widgets.heading(
    "Response times",
    "People who know the transitions are surprised by a rare one, and take longer over the next response.",
)
data = selection.current().data
if not stages(data):
    widgets.notice(
        "This analysis needs the times of the first choice, or of a second one after rare transitions."
    )
    st.stop()
start = address.start(Slowing(model=ResponseTimes(stage=stages(data)[0])))
with st.container(horizontal=True, vertical_alignment="bottom"):
    model = covariates.timed_stage(data, start.model)
    model = model.but(moderators=selection.moderators(data, model.moderators))
    analysis = Slowing(model=model, by=grouping.picker(data, start.by))
address.show(analysis)
follow_up.show(analysis, data, sections.show(analysis, data))
if covariates.offered(data):
    address.link("covariates", "**Next:** see who slows more", Effects(model=model))
