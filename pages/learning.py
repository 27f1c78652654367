import streamlit as st

from mfwm.agents.learners import AGENTS
from mfwm.analysis import learning
from mfwm.charts import intervals, lines
from mfwm.engine import fits
from mfwm.models.request import Request
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.ui import agents, selection, waiting, widgets

MOST_DRAWN = 60  # participants in a chart; the table has them all

widgets.heading(
    "Learning models",
    "Fit a learning rule to every choice, see which predicts best, and send agents that learn that "
    "way to Compare.",
)
chosen = selection.current()
data = chosen.data
selection.introduce(chosen)
requests = {title: Request(data, model) for title, model in learning.models_for(data).items()}
title = st.segmented_control(
    "Model", requests, default="model-free", required=True, key="model", bind="query-params"
)
model = learning.models_for(data)[title]
model.check(data)

left, right = st.columns([5, 4], gap="medium")
with left:
    st.markdown(AGENTS[model.name].belief)
    agents.equations(model.name, data.has_second_choice)
with right:
    st.markdown("**Priors**")
    widgets.lines(model.describe(data))

stored = learning.stored(data)
with st.container(horizontal=True):
    one = title not in stored and st.button("Fit this model", type="primary")
    every = len(stored) < len(requests) and st.button("Fit all models")
with st.container():
    again = waiting.show([request for request in requests.values() if waiting.jobs_of([request])], "learning")
if one or every or again:
    fits.want([requests[title], *(requests.values() if every else [])], again=True)
    st.rerun()

if fit := stored.get(title):
    group = learning.group_table(fit)
    name = f"{title}, {chosen.entry.label}"
    chart = intervals.group_chart(fit.table(), f"Group estimates with 95% intervals: {name}")
    widgets.figure(chart, "group", group)
    waiting.diagnostics([(title, fit)])
    with st.expander("Each participant", key="people", on_change="rerun") as opened:
        if opened.open:
            people = learning.participant_table(fit, data)
            drawn = people[people["participant"].isin(data.participants[:MOST_DRAWN])]
            caption = f"The first {MOST_DRAWN} are drawn; the numbers cover everyone." * (
                len(drawn) < len(people)
            )
            widgets.figure(
                intervals.participant_chart(drawn, f"Participants' estimates with 95% intervals: {name}"),
                "participants",
                people,
                caption,
            )
    with st.expander("Traces and diagnostics", key="traces-open", on_change="rerun") as opened:
        if opened.open:
            widgets.figure(lines.trace_chart(learning.traces(fit), f"Traces, thinned: {name}"), "traces")
            widgets.table(group, "diagnostics")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        copies = st.number_input("Agents per participant", 1, 100, 3, width=180)
        seed = st.number_input("Seed", 0, value=1, width=140)
        send = st.button(
            "Simulate agents and compare",
            disabled=not fit.passed,
            help="Each has one participant's posterior medians and task.",
        )
    if send:
        simulated = learning.agents(fit, data, copies, seed)
        entry = datasets.save(
            simulated, About(name=simulated.name, notes=[f"{copies} agents a participant, seed {seed}."])
        )
        selection.compare_with(entry)

st.subheader("Which model predicts best", anchor=False)
if compared := learning.comparison(stored, data):
    overall, by_participant = compared
    widgets.lines([learning.comparison_sentence(overall)])
    widgets.figure(intervals.loo_chart(overall, "model", "PSIS-LOO, with two standard errors"), "loo")
    widgets.table(overall, "model-comparison")
    with st.expander("By participant", key="loo-open", on_change="rerun") as opened:
        if opened.open:
            drawn = by_participant[by_participant["participant"].isin(data.participants[:MOST_DRAWN])]
            widgets.figure(
                intervals.loo_chart(drawn, "participant", "PSIS-LOO by participant"),
                "loo-participants",
                by_participant,
            )
else:
    st.caption(
        "Fit two or more models to compare them by PSIS-LOO. A fit that fails its diagnostics is left out."
    )
widgets.next_step("assumptions", "check the assumptions behind these models")
