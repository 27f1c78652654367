import streamlit as st

from mfwm.analysis.lags import Lags
from mfwm.rules import names_for, rule_labels
from mfwm.ui import address, sections, selection, widgets

widgets.heading(
    "Earlier trials",
    "The lagged regression looks five trials back, and shows how long a reward goes on shaping choices.",
)
data = selection.current().data
start = address.start(Lags())
with st.container(horizontal=True, vertical_alignment="bottom"):
    agents = st.multiselect(
        "Simulated agents to show beside the participants",
        list(dict.fromkeys([*names_for(data.task), *start.agents])),
        start.agents,
        format_func=rule_labels.model,
        max_selections=max(4, len(start.agents)),
        select_all=False,
        **address.control("agents"),
    )
    fitted = bool(agents) and st.toggle(
        "Fit them to the participants",
        start.fitted,
        help="Each agent then takes one participant's parameters. Otherwise all have the default parameters.",
        **address.control("fitted"),
    )
analysis = start.but(agents=agents, fitted=fitted)
address.show(analysis)
sections.show(analysis, data)
