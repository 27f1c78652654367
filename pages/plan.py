import streamlit as st

from mfwm.planning import running
from mfwm.ui import planning, widgets

NEW = "A new plan"

widgets.heading(
    "Plan a study",
    "Simulate a design many times and fit each run, to learn how many participants and trials you need. "
    "The paper chose its sample size by such precision planning.",
)
earlier = running.remembered()
name = st.selectbox("Plan", [NEW, *earlier], key="plan", bind="query-params")
plan = planning.form() if name == NEW else earlier[name]
running.steps(plan)  # refuses a plan that can't be run
widgets.lines(plan.describe())
planning.run_and_show(plan)
widgets.next_step("report", "write the report")
