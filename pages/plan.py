from mfwm.ui import address, planning, widgets

widgets.heading(
    "Plan a study",
    "Simulate a design many times and fit each run, to learn how many participants and trials you need.",
)
chosen = planning.choose()
if chosen and not address.given("draft"):
    planning.show(chosen)
else:
    planning.edit(chosen)
