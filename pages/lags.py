import streamlit as st

from mfwm import labels
from mfwm.analysis.lags import Lags
from mfwm.rules import names_for
from mfwm.ui import sections, selection, widgets

widgets.heading(
    "Earlier trials",
    "The lagged regression looks five trials back, and shows how long a reward goes on shaping choices.",
)
data = selection.current().data
with st.container(horizontal=True, vertical_alignment="bottom"):
    agents = st.multiselect(
        "Simulated agents to show beside the participants",
        names_for(data.initial_states),
        Lags().agents,
        format_func=labels.model,
        key="lag-agents",
        max_selections=4,
        select_all=False,
        **widgets.KEPT,
    )
    fitted = bool(agents) and st.toggle(
        "Fit them to the participants",
        key="lag-fitted",
        help="Each agent then takes one participant's parameters. Otherwise all have the default parameters.",
        **widgets.KEPT,
    )
sections.show(Lags(agents=tuple(agents), fitted=fitted), data)
