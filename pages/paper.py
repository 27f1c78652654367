import streamlit as st

from mfwm import charts
from mfwm.analysis.learning.accounts import RivalAccounts
from mfwm.analysis.paper import Paper, has_the_design
from mfwm.analysis.section import Figure
from mfwm.store import examples
from mfwm.ui import address, published, sections, selection, widgets

widgets.heading(
    "The paper",
    "Feher da Silva, Yao & Hare asked whether model-free learning can work on information held in working "
    "memory. People saw two letters, together (*simultaneous*) or one after the other (*sequential*), and "
    "chose left or right. A **model-free** learner repeats rewarded choices, but only when the same letters "
    "return. A **model-based** learner aims for the rewarding state whatever the letters. The figures put "
    "agents of both kinds, fitted to the participants, beside the participants themselves.",
)
chosen = selection.current()
fits_the_design = has_the_design(chosen.data)
if not chosen.entry.about.published:
    with st.container(horizontal=True, vertical_alignment="center"):
        if fits_the_design:
            widgets.notice(f"This page shows {chosen.entry.label}, which is not the paper's own data.")
        else:
            widgets.notice(
                f"These figures need that task and two conditions, which {chosen.entry.label} lacks."
            )
        published.button("Open the published study", then="paper", primary=not fits_the_design)
        if not fits_the_design and st.button("See them for simulated agents"):
            address.go("paper", data=examples.study(examples.LETTERS).id)
with st.expander(
    "The task", not fits_the_design, key=f"task-open-{fits_the_design}", on_change="rerun"
) as fold:
    if fold.open:
        widgets.part(Figure("working-memory-task", "", charts.task.letters_diagram))
if fits_the_design or chosen.entry.about.published:
    sections.show(Paper(), chosen.data, button="Run the whole study")
    st.divider()
    sections.show(address.start(RivalAccounts()), chosen.data, button="Fit the rival accounts")
    widgets.next_step("assumptions", "see which effects the standard account can't explain")
