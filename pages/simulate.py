import streamlit as st

from mfwm import labels
from mfwm.agents.simulate import Population
from mfwm.analysis import patterns
from mfwm.rules import rule_named
from mfwm.settings import DEFAULT_SEED, MAX_SEED
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.trials.table import MAX_PARTICIPANTS
from mfwm.ui import agents, sections, selection, widgets
from mfwm.ui.widgets import KEPT

widgets.heading(
    "Simulate",
    "Move a slider to see what a way of learning would do to the stay pattern. Save the agents to put them "
    "beside people.",
)
in_hand = agents.data_in_hand()
agents.rule_problems()
controls, results = st.columns([1, 4], gap="medium")
with controls:
    task = agents.task_picker("", in_hand)
    top = st.container(gap="xsmall")
    with st.expander("Trials and rewards"):
        trials = agents.trials_control(task, "")
        task = agents.task_controls(task, "").but(trials=trials)
        count = st.number_input("Number of agents", 1, MAX_PARTICIPANTS, 200, key="agents", **KEPT)
        seed = st.number_input("Seed", 0, MAX_SEED, DEFAULT_SEED, key="agents-seed", **KEPT)
    with top:
        fits = agents.fitted_populations(in_hand, task)
        start = agents.agent_picker("Agent", task, "", Population(agent="model-free"), fits)
        population = agents.parameter_controls(start, task, "")

with results:
    rule = rule_named(population.agent)
    usual_name = f"{rule.label} agents"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "Name", placeholder=usual_name, max_chars=datasets.MAX_NAME, key="agents-name", **KEPT
        )
        name = typed.strip() or usual_name
        save = st.button("Save and compare", type="primary")
        agents.plan_button(population, task)
    widgets.lines([f"{rule.label}: {rule.belief}"] if rule.belief else [])
    data, section = patterns.played(population, task, count, seed)
    size = f"{labels.count(count, 'agent')} played {trials:,} trials each, with seed {seed}."
    notes = [population.describe(task), f"{task.describe()} {size}"]
    sections.draw(section, name, settings={"agent": population.agent, **population.values, "seed": seed})
    widgets.small(*notes)
    agents.equations(population.agent, task)
if save:
    selection.compare_with(datasets.save(data, About(name=name, notes=notes)))
