import streamlit as st

from mfwm.analysis.compare import Compare, SideBySide
from mfwm.analysis.panels import panels_of, shared_covariates
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.trials.pairs import ALL
from mfwm.ui import sections, selection, widgets

TOGETHER = "together"

widgets.heading(
    "Compare", "How a trial's reward and transition bear on the next choice, in people and in agents."
)
chosen = selection.current()
model = selection.regression()

shown = selection.panels(chosen.entry)
if not shown:
    raise InputError("Choose one or more panels above: any conditions of any data sets.")
panels = panels_of([(entry.analysed(), condition) for entry, condition in shown])
subsets = max((entry.subsets for entry, _ in shown), key=len)
subset = widgets.subset_picker(subsets, others={TOGETHER: "All four subsets"})
baseline = 0
with selection.regression_options():
    if shared := shared_covariates([panel.data for panel in panels]):
        named = st.multiselect(
            "Covariates", shared, key="adjusted-for", placeholder="None", select_all=False, **widgets.KEPT
        )
        model = model.but(covariates=Covariates.of([name] for name in named))
    if len(panels) > 1:
        titles = [panel.label for panel in panels]
        baseline = titles.index(st.selectbox("Take differences from", titles, key="baseline", **widgets.KEPT))

notes = []
for entry in {entry.id: entry for entry, _ in shown}.values():
    if entry.simulated:
        notes += [f"{entry.label}: {note}" for note in entry.about.notes]
    notes += [f"{entry.label}: {rule}" for rule in entry.about.exclusions.describe()]
views: dict[str, tuple[str, ...]] = {name: (name,) for name in subsets}
if len(subsets) > 1:
    views[TOGETHER] = tuple(name for name in subsets if name != ALL)
analyses = {
    view: SideBySide(
        panels=tuple(panels), regression=model, subsets=names, baseline=baseline, notes=tuple(notes)
    )
    for view, names in views.items()
}
sections.remember(Compare(regression=model.but(covariates=Covariates())), chosen.data)
sections.show(analyses.pop(subset), chosen.data, then=list(analyses.values()))
widgets.next_step("assumptions", "check these signs against the standard account")
