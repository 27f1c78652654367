import streamlit as st

from mfwm import labels
from mfwm.agents.task import own_task
from mfwm.analysis.assumptions.check import ACCOUNT, Assumptions, Producers, SignCheck
from mfwm.analysis.registry import gather
from mfwm.analysis.simulated.agents import Simulation
from mfwm.analysis.stays.robustness import Robustness
from mfwm.ui import address, sections, selection, widgets

entry = selection.entry()
is_checked = not entry or entry.stored().task.has_transitions
HOLDS_UP = "Do the main effects hold up when one choice in the analysis is changed?"
widgets.heading(*(("Assumption check", ACCOUNT) if is_checked else ("Robustness", HOLDS_UP)))
chosen = selection.current()
data = chosen.data
model = selection.regression(
    address.start(Assumptions(regression=chosen.usual_regression)).regression, [data]
)
address.show(Assumptions(regression=model))
if is_checked:
    found = sections.show(SignCheck(regression=model), data, kept_as=Assumptions(regression=model))

    search = Producers(regression=model)
    with st.container(), st.spinner("Searching for agents that could produce these signs"):
        agents = sections.section_of(search, data, found)
    if agents.parts:
        st.subheader(agents.title, anchor=False)
        sections.draw(agents, sections.source_of(search, data))
    if populations := search.populations(data, found):
        with st.popover("Try an agent's parameters yourself"):
            for population in populations:
                simulation = Simulation(task=own_task(data), population=population.in_short(own_task(data)))
                address.link(
                    "simulate", widgets.literal(", ".join(population.choices(simulation.task))), simulation
                )

    st.subheader("Robustness", anchor=False)
    st.markdown(HOLDS_UP)
robustness = Robustness(regression=model)
to_run = labels.count(len(gather(robustness, data).missing), "fit")
sections.show(robustness, data, button=f"Run the variations ({to_run})")
widgets.next_step("simulate", "see what other agents would do")
