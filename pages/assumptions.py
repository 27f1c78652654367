import streamlit as st

from mfwm.analysis import assumptions
from mfwm.charts import intervals
from mfwm.errors import InputError
from mfwm.models.regression import MAIN_TERMS
from mfwm.models.request import Request
from mfwm.ui import selection, waiting, widgets

widgets.heading("Assumption check", assumptions.ACCOUNT)
chosen = selection.current()
data, model = chosen.data, chosen.model
selection.introduce(chosen)
requests = {
    subset: Request(data, model.but(subset=subset)) for subset in assumptions.checked_subsets(data, model)
}
if not requests:
    raise InputError("This data set has no pairs of trials to check.")
ready = waiting.fitted(list(requests.values()), "assumptions")
found = {subset: ready[request] for subset, request in requests.items() if request in ready}
with st.spinner("Simulating the agents on these participants' tasks"):
    predicted = assumptions.predictions(data, model)

if found:
    checked = assumptions.check(data, found)
    if len(found) == len(requests):
        widgets.lines(assumptions.findings(checked, predicted))
    for term in MAIN_TERMS:
        widgets.figure(
            intervals.assumption_chart(checked, predicted, term, f"varying = {model.varying}, {data.label}"),
            f"check-{term}",
            caption=assumptions.AGENTS_NOTE,
        )
    waiting.diagnostics(found.items())
    st.subheader("Every comparison", anchor=False)
    widgets.table(checked, "assumption-check")
with st.expander("The agents' predictions as numbers", expanded=not found):
    widgets.table(predicted, "predictions")
widgets.next_step("simulate", "try an agent's parameters yourself")
