import streamlit as st

from mfwm.agents.learners import AGENTS, agents_for
from mfwm.agents.simulate import simulate
from mfwm.analysis import patterns
from mfwm.charts import lines, stays
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.trials.overview import learning_curves
from mfwm.trials.table import MAX_PARTICIPANTS
from mfwm.ui import agents, selection, widgets

widgets.heading(
    "Simulate",
    "Move a slider to see what a way of learning would do to the stay pattern. Save the agents to put them "
    "beside people.",
)
controls, results = st.columns([1, 3], gap="medium")
with controls:
    first = st.container()
    with st.expander("Task"):
        task = agents.task_controls("simulate")
    with first:
        name = st.selectbox("Agent", agents_for(task.initial_states), key="agent", bind="query-params")
        population = agents.population_controls(name, task, "simulate")
    count = st.number_input("Agents", 1, MAX_PARTICIPANTS, 200)
    seed = st.number_input("Seed", 0, value=1)

with results:
    st.markdown(AGENTS[name].belief)
    data = simulate({name: population}, task, count, seed)
    model = selection.regression()
    table = patterns.stays_by_subset(data)
    widgets.figure(
        stays.stay_chart(table, title=f"Observed stay proportions of simulated {name} agents", height=230),
        "pattern",
        table,
        "Agents come to favour the better state, and that alone makes the bars cross, even for "
        "model-free agents. The regression's control predictors take it out.",
    )
    st.markdown(
        f"**Pooled logistic coefficients**, {'with' if model.controls else '**without**'} the control "
        "predictors. Switch them off in the sidebar to see model-free agents produce a false interaction."
    )
    widgets.table(patterns.pooled_by_subset(data, model), "pooled")
    widgets.figure(
        lines.learning_curve_chart(curves := learning_curves(data), "Learning curves (simulated)"),
        "curves",
        curves,
    )
    st.markdown("**Equations**")
    agents.equations(name, task.second_choice)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = st.text_input("Name", f"{name} agents", max_chars=datasets.MAX_NAME)
        save = st.button("Save and compare", type="primary")
if save:
    entry = datasets.save(
        data, About(name=title, notes=[population.describe(), task.describe(), f"Seed {seed}."])
    )
    selection.compare_with(entry)
widgets.next_step("plan", "plan a study with such agents")
