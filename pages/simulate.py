import streamlit as st

from mfwm.analysis.simulated.agents import Simulation
from mfwm.rules import rule_labels
from mfwm.settings import MAX_SEED
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.trials.table import MAX_PARTICIPANTS
from mfwm.ui import address, agents, comparing, sections, selection, task_details, widgets

widgets.heading(
    "Simulate",
    "Move a slider to see what a way of learning would do to the stay pattern. Save the agents to put them "
    "beside people.",
)
selection.picker()
in_hand = agents.data_in_hand()
start = address.start(Simulation(task=next(iter(agents.tasks_for(in_hand).values()))))
agents.rule_problems()
controls, results = st.columns([1, 4], gap="medium")
with controls:
    task = agents.task_picker(in_hand, start.task)
    top = st.container(gap="xsmall")
    with st.expander("Trials and rewards"):
        trials = agents.trials_control(task)
        task = task_details.controls(task).but(trials=trials)
        count = st.number_input(
            "Number of agents", 1, MAX_PARTICIPANTS, start.agents, **address.control("agents")
        )
        seed = st.number_input("Seed", 0, MAX_SEED, start.seed, **address.control("seed"))
    with top:
        picked = agents.agent_picker(
            "Agent", task, "", start.population, agents.fitted_populations(in_hand, task)
        )
        population = agents.parameter_controls(picked, task, "").in_short(task)
simulation = Simulation(task=task, population=population, agents=count, seed=seed)
address.show(simulation)

with results:
    usual_name = f"{rule_labels.model(population.agent)} agents"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "Name",
            address.given("name"),
            datasets.MAX_NAME,
            placeholder=usual_name,
            **address.control("name"),
        )
        address.put("name", typed)
        save = st.button("Save and compare", type="primary")
        agents.plan_button(population, task)
    widgets.small(task.form.about_subsets)
    sections.show_simulated(simulation)
if save:
    about = About(name=typed.strip() or usual_name, notes=simulation.described())
    comparing.open_beside(datasets.save(simulation.played(), about))
