import streamlit as st

from mfwm.analysis import raw_scores, retest
from mfwm.analysis.reliability import Reliability
from mfwm.trials.pairs import subsets
from mfwm.ui import covariates, sections, selection, widgets

widgets.heading(
    "Reliability",
    "Whether a score ranks people in the same way twice: in two halves of the trials, or at two visits.",
)
data = selection.current().data
subset = widgets.subset_picker(subsets(data)[::-1], "people-subset")
visits = retest.visit_names(data)
# Every coefficient must vary here, and without a second visit nothing is fitted.
acting = ("missed", "controls") if len(visits) > 1 else ("missed",)
analysis = Reliability(regression=selection.regression(acting).but(subset=subset))

with st.container(horizontal=True, vertical_alignment="bottom"):
    if len(visits) > 2:
        first, second = (
            st.selectbox(
                label, list(visits), place, visits.__getitem__, f"visit-{place}", width=200, **widgets.KEPT
            )
            for place, label in enumerate(["Compare visit", "with visit"])
        )
        analysis = analysis.but(between=(first, second))
        analysis.check(data)
    if retest.as_conditions(data, raw_scores.pooled_name(data), analysis.between):
        learning = covariates.learning_model(data, "retest-model", "Add a learning model", optional=True)
        analysis = analysis.but(learning=learning)
sections.show(analysis, data)
