from mfwm.analysis.assumptions.check import Assumptions
from mfwm.models.covariates import Covariates
from mfwm.ui import address, comparing, follow_up, sections, selection, widgets

widgets.heading(
    "Compare", "How a trial's reward and transition bear on the next choice, in people and in agents."
)
chosen = selection.current()
comparison, other_subsets = comparing.choose(chosen)
address.show(comparison)
fits = sections.show(comparison, chosen.data, then=other_subsets)
if comparison.conditions != ():
    widgets.small(*chosen.entry.held().notes())
    follow_up.show(comparison, chosen.data, fits)
    check = Assumptions(regression=comparison.regression.but(covariates=Covariates()))
    address.link("assumptions", "**Next:** check these signs against the standard account", check)
