from mfwm.models.request import Request
from mfwm.ui import accounts, address, follow_up, sections, selection, widgets

widgets.heading(
    "Learning models",
    "**Which account fits these data?** Each account is a learning rule that is fitted to every choice.",
)
chosen = selection.current()
data = chosen.data
if compared := accounts.choose(chosen):
    address.show(compared)
    button = "Fit these accounts" if len(compared.names) > 1 else "Fit this account"
    fits = sections.show(compared, data, button=button)
    accounts.offer_nearest(compared, data, fits)
    accounts.best_of_each(compared, data, fits)
    if estimates := accounts.estimates(list(compared.fitted(data, fits)), compared, data):
        found = sections.show(estimates, data, button="Fit it")
        if fit := found.get(Request(data, estimates.model)):
            accounts.uses(estimates.model, fit, data)
        follow_up.show(estimates, data, found)
    else:
        accounts.explain(compared, data)
if data.task.has_transitions:
    widgets.next_step("assumptions", "check the assumptions behind these models")
