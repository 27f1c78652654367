from mfwm.analysis.lags import Lags
from mfwm.ui import address, agents, sections, selection, widgets

widgets.heading(
    "Earlier trials",
    "The lagged regression looks five trials back, and shows how long a reward goes on shaping choices.",
)
data = selection.current().data
analysis = agents.beside(address.start(Lags()), data)
address.show(analysis)
sections.show(analysis, data)
