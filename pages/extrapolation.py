import streamlit as st

from mfwm.agents.extrapolation import Extrapolation, crossing, extrapolate
from mfwm.charts import lines
from mfwm.ui import widgets

widgets.heading(
    "Trajectory extrapolation",
    "A Q-learner memorises the right response bin for each trajectory, so it does worse the more "
    "trajectories there are. Set a model-based accuracy to see where that strategy overtakes it. After "
    "Fulvio, Green & Schrater (2014).",
)
usual = Extrapolation()
controls, results = st.columns([1, 3], gap="medium")
with controls:
    model_based = st.slider(
        "Model-based accuracy (%)",
        0.0,
        100.0,
        87.0,
        0.5,
        help="The source doesn't define this observer, so you set its level.",
    )
    settings = Extrapolation.checked(
        bins=st.slider("Response bins (**assumed**)", 2, 60, usual.bins),
        inverse_temperature=st.slider(
            "Inverse temperature (**assumed**)", 0.0, 20.0, usual.inverse_temperature, 0.5
        ),
        learning_rate=st.slider("Learning rate", 0.0, 1.0, usual.learning_rate, 0.05),
        discount=st.slider("Discount", 0.0, 1.0, usual.discount, 0.05),
        trajectories=st.multiselect(
            "Numbers of trajectories", range(1, 61), usual.trajectories, select_all=False, wrap=True
        )
        or usual.trajectories,
        trials=st.number_input("Trials in a run", 20, 20_000, usual.trials, 100),
        runs=st.number_input("Runs", 1, 10_000, 200, 100),
        seed=st.number_input("Seed", 0, value=usual.seed),
    )
    st.caption(
        "The source gives neither the number of bins nor the temperature. Those two defaults are our "
        "assumptions."
    )

with results:
    with st.spinner("Simulating"):
        found = extrapolate(settings)
    crosses = crossing(found.accuracy, model_based)
    caption = (
        f"The strategies cross at about {crosses:.1f} trajectories."
        if crosses
        else "The strategies don't cross in this range."
    )
    widgets.figure(
        lines.accuracy_chart(found.accuracy, model_based, crosses), "accuracy", found.accuracy, caption
    )
    st.latex(
        r"Q(s,a) \mathrel{+}= \text{learning rate} \cdot [r + \text{discount} \cdot \max Q(s,\cdot) - Q(s,a)]"
    )
    widgets.figure(lines.extrapolation_curve_chart(found.curves), "curves", found.curves)
    count = st.selectbox(
        "The learned table, for this many trajectories",
        sorted(settings.trajectories),
        len(found.accuracy) // 2,
    )
    values = found.values[found.values["trajectories"] == count]
    widgets.figure(lines.value_chart(values), "values", values)
widgets.next_step("plan", "plan a study")
