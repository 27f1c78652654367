import streamlit as st

from mfwm import charts
from mfwm.analysis.accounts import RivalAccounts
from mfwm.analysis.paper import Paper
from mfwm.analysis.section import Figure
from mfwm.ui import published, sections, selection, widgets

widgets.heading(
    "The paper",
    "Feher da Silva, Yao & Hare asked whether model-free learning can work on information held in working "
    "memory. People saw two letters, together (*simultaneous*) or one after the other (*sequential*), and "
    "chose left or right. A **model-free** learner repeats rewarded choices, but only when the same letters "
    "return. A **model-based** learner aims for the rewarding state whatever the letters. The figures put "
    "agents of both kinds, fitted to the participants, beside the participants themselves.",
)
chosen = selection.current()
if not chosen.entry.about.published:
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.notice(f"This page shows {chosen.entry.label}, which is not the paper's own data.")
        published.button("Open the published study", then="paper", primary=False)
with st.expander("The task", key="task-open", on_change="rerun") as fold:
    if fold.open:
        widgets.part(Figure("working-memory-task", "", charts.task.letters_diagram))

sections.show(Paper(), chosen.data, button="Run the whole study")
sections.show(RivalAccounts(), chosen.data, button="Fit the rival accounts", titled=True)
widgets.next_step("assumptions", "see which effects the standard account can't explain")
