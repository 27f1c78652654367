import streamlit as st

from mfwm.analysis import compare
from mfwm.charts import intervals, stays
from mfwm.errors import InputError
from mfwm.store.examples import EXAMPLE
from mfwm.trials.pairs import SUBSET_MEANINGS
from mfwm.ui import selection, waiting, widgets

widgets.heading(
    "Compare",
    "How the last trial's reward and transition bear on the next choice, for people and agents side by side.",
)
chosen = selection.current()
if chosen.entry.id == EXAMPLE:
    widgets.link("data", "This is a simulated example. Load the published study or your own data")

options = selection.panel_options()
usual = selection.usual_panels(chosen.entry)
names = st.multiselect(
    "Panels", options, usual, key="panels", bind="query-params", select_all=False, wrap=True
)
if not names:
    raise InputError("Choose one or more panels above: any conditions of any data sets.")
shown = [options[name] for name in names]
panels = compare.panels_of([(entry.analysed(), condition) for entry, condition in shown])
subsets = max((entry.subsets for entry, _ in shown), key=len)
subset = st.segmented_control(
    "Subset of trial pairs", subsets, default=subsets[0], required=True, key="subset", bind="query-params"
)
model = chosen.model.but(subset=subset)
rules = {entry.label: " ".join(entry.about.exclusions.describe()) for entry, _ in shown}
widgets.small(SUBSET_MEANINGS[subset], *(f"{label}: {text}" for label, text in rules.items() if text))

requests = compare.requests(panels, model)
others = (
    request for other in subsets for request in compare.requests(panels, model.but(subset=other)).values()
)
ready = waiting.fitted(list(requests.values()), "compare", then=others)
comparison = compare.Comparison(panels, model, {request.data: fit for request, fit in ready.items()})

table = comparison.stays()
if len(table):
    widgets.figure(
        stays.stay_chart(table, comparison.participants(), f"Stay probabilities, {subset}"),
        "stays",
        table,
        stays.HOW_TO_READ,
    )
widgets.lines(comparison.sentences())
waiting.diagnostics((data.label, fit) for data, fit in comparison.fits.items())

if len(coefficients := comparison.coefficients()):
    title = f"Coefficients with 95% intervals, {subset}, varying = {model.varying}"
    widgets.figure(
        intervals.coefficient_chart(coefficients, title),
        "coefficients",
        coefficients,
        " ".join(comparison.caveats()),
    )
    if len(panels) > 1:
        by_label = {panel.label: panel for panel in panels}
        baseline = by_label[
            st.selectbox("Differences from", by_label, key="baseline", bind="query-params", width=400)
        ]
        if len(differences := comparison.differences(baseline)):
            title = f"Differences with 95% intervals, {subset}, varying = {model.varying}"
            widgets.figure(intervals.coefficient_chart(differences, title), "differences", differences)
with st.expander("The model"):
    for request in requests.values():
        widgets.small(request.data.label)
        widgets.lines(request.model.describe(request.data))
widgets.next_step("assumptions", "check these signs against the standard account")
