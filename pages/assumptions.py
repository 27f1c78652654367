import streamlit as st

from mfwm import labels
from mfwm.analysis.assumptions import ACCOUNT, Flags, Producers
from mfwm.analysis.registry import gather
from mfwm.analysis.robustness import Robustness
from mfwm.ui import sections, selection, widgets

widgets.heading("Assumption check", ACCOUNT)
data, model = selection.current().data, selection.regression()
found = sections.show(Flags(regression=model), data)
with st.container(), st.spinner("Searching for agents that could produce these signs"):
    agents = sections.section_of(Producers(regression=model), data, found)
if agents.parts:
    st.subheader(agents.title, anchor=False)
    sections.draw(agents, data.label)

st.subheader("Robustness", anchor=False)
st.markdown("Do the reward effect and the interaction hold up when one choice in the analysis is changed?")
robustness = Robustness(regression=model)
to_run = labels.count(len(gather(robustness, data).missing), "fit")
sections.show(robustness, data, button=f"Run the variations ({to_run})")
widgets.next_step("simulate", "try an agent's parameters yourself")
