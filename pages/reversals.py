from mfwm.analysis.reversals import Reversals
from mfwm.ui import address, agents, sections, selection, widgets

widgets.heading(
    "Reversals", "How quickly choices recover when a block ends and the other choice becomes correct."
)
data = selection.current().data
analysis = agents.beside(address.start(Reversals()), data)
address.show(analysis)
sections.show(analysis, data)
