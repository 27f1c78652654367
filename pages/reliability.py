import streamlit as st

from mfwm.analysis.reliability import retest
from mfwm.analysis.reliability.agreement import ODD_EVEN, Reliability
from mfwm.analysis.scores import raw_scores
from mfwm.ui import address, covariates, sections, selection, widgets

widgets.heading(
    "Reliability",
    "Whether a score ranks people in the same way twice: in two halves of the trials, or at two visits.",
)
chosen = selection.current()
data, visits = chosen.data, retest.visit_names(chosen.data)
start = address.start(Reliability(regression=chosen.usual_regression))
subset = selection.subset(data.task, start.regression.subset)
# Every coefficient must vary here, and without a second visit nothing is fitted.
acting = ("missed", "controls") if len(visits) > 1 else ("missed",)
analysis = start.but(regression=selection.regression(start.regression, [data], acting).but(subset=subset))
with st.container(horizontal=True, vertical_alignment="bottom"):
    splits = {"halves": "Earlier and later half", "odd-even": "Odd and even pairs"}
    split = st.selectbox(
        "Split",
        list(splits),
        list(splits).index(start.split),
        splits.__getitem__,
        help=ODD_EVEN,
        width=230,
        **address.control("split"),
    )
    analysis = analysis.but(split=split)
    if len(visits) > 2:
        between = [
            st.selectbox(
                label,
                list(visits),
                selection.position(list(visits), number),
                visits.__getitem__,
                width=200,
                **address.control(label),
            )
            for number, label in zip(start.between, ["Compare visit", "with visit"], strict=True)
        ]
        analysis = analysis.but(between=between)
        analysis.check(data)
    if retest.as_conditions(data, raw_scores.pooled_name(data), analysis.between):
        analysis = analysis.but(learning=covariates.learning_model(data, start.learning, optional=True))
address.show(analysis)
sections.show(analysis, data)
