from mfwm.ui import planning, widgets

widgets.heading(
    "Plan a study",
    "Simulate a design many times and fit each run, to learn how many participants and trials you need.",
)
chosen, start = planning.choose()
if chosen and not start:
    planning.show(chosen)
else:
    planning.edit(chosen, start)
