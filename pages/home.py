import streamlit as st

from mfwm.analysis.simulated import introduction
from mfwm.store import examples
from mfwm.ui import address, published, widgets

widgets.heading(
    "mfwm: two-step experiments, from files to findings",
    "Analyse a two-stage reinforcement-learning study without writing code: stay probabilities, "
    "regressions, learning models and a report. Your data stays on this computer.",
)
with st.container(horizontal=True, gap="medium"):
    for figure in introduction.figures():
        widgets.part(figure, saved=False)

study, own, agents = st.columns(3, border=True)
with study:
    st.markdown(
        "**The published study.** Its trials begin with two letters to hold in mind. Can model-free "
        "learning use them?"
    )
    published.button("Open the published study", then="paper")
with own:
    st.markdown("**Your own files.** Drop in a lab's folder as it was saved, and check how it was read.")
    if st.button("Upload files", type="primary"):
        st.switch_page(widgets.page_path("upload"))
with agents:
    st.markdown("**Simulated agents.** See what a way of learning would do, with no data at all.")
    with st.container(horizontal=True):
        if st.button("Simulate agents", type="primary"):
            st.switch_page(widgets.page_path("simulate"))
        if st.button("See an example study"):
            address.go("compare", data=examples.study(examples.CLINIC).id)
