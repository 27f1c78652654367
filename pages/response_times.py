import streamlit as st

from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores import raw_scores
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.ui import address, covariates, sections, selection, widgets

widgets.heading(
    "Response times",
    "People who know the transitions are surprised by a rare one, and take longer over the second choice.",
)
data = selection.current().data
if raw_scores.timed(data).empty:
    widgets.notice("This analysis needs rare transitions, and a second-stage choice with its response time.")
    st.stop()
sections.show(address.start(Slowing()), data)
if covariates.offered(data):
    address.link("covariates", "**Next:** see who slows more", Effects(model=ResponseTimes()))
