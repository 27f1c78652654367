import streamlit as st

from mfwm import charts, labels
from mfwm.agents.extrapolation import Extrapolation, crossing, extrapolate
from mfwm.analysis.section import Figure
from mfwm.ui import widgets
from mfwm.ui.widgets import KEPT

WIDTH = 860

widgets.heading(
    "Trajectory extrapolation",
    "Someone sees part of a path, and says where it will end. A Q-learner memorises each path's answer, "
    "so it does worse the more paths there are. A model-based observer doesn't. After Fulvio, Green & "
    "Schrater (2014).",
)
usual = Extrapolation()
controls, results = st.columns([1, 3], gap="medium")
with controls:
    st.caption("The source gives none of these three, so their values are our assumptions.")
    model_based = st.slider("Model-based accuracy (%)", 0.0, 100.0, 87.0, 0.5, key="accuracy", **KEPT)
    bins = st.slider("Response bins", 2, 60, usual.bins, key="bins", **KEPT)
    temperature = st.slider(
        "Inverse temperature", 0.0, 20.0, usual.inverse_temperature, 0.5, key="temperature", **KEPT
    )
    with st.expander("More settings"):
        settings = Extrapolation.checked(
            bins=bins,
            inverse_temperature=temperature,
            learning_rate=st.slider("Learning rate", 0.0, 1.0, usual.learning_rate, 0.05, key="rate", **KEPT),
            discount=st.slider("Discount", 0.0, 1.0, usual.discount, 0.05, key="discount", **KEPT),
            trajectories=st.multiselect(
                "Numbers of trajectories",
                range(1, 61),
                usual.trajectories,
                key="trajectories",
                select_all=False,
                wrap=True,
                **KEPT,
            ),
            trials=st.number_input(
                "Trials in a run", 20, 20_000, usual.trials, 100, key="run-trials", **KEPT
            ),
            runs=st.number_input("Runs", 1, 10_000, 200, 100, key="runs", **KEPT),
            seed=st.number_input("Seed", 0, value=usual.seed, key="run-seed", **KEPT),
        )

with results:
    with st.spinner("Simulating"):
        found = extrapolate(settings)
    source = widgets.Source("simulated", settings.model_dump(exclude={"trajectories"}))
    crosses = crossing(found.accuracy, model_based)
    if crosses:
        widgets.lines([f"The model-based observer does better from about {crosses:.1f} trajectories on."])
    else:
        widgets.lines(["The two strategies don't cross in this range."])
    accuracy = Figure(
        "extrapolation-accuracy",
        "Accuracy by the number of trajectories (simulated)",
        lambda: charts.extrapolation.accuracy_chart(found.accuracy, model_based, crosses),
        f"The line is the mean of {labels.count(settings.runs, 'run')}, and the band holds 95% of them.",
        found.accuracy,
        width=WIDTH,
    )
    widgets.part(accuracy, source)
    curves = Figure(
        "extrapolation-curves",
        "Learning curves (simulated)",
        lambda: charts.extrapolation.curve_chart(found.curves),
        "Each line is the mean of the runs with that many trajectories.",
        found.curves,
        width=WIDTH,
    )
    widgets.part(curves, source)
    with st.expander("What one run learnt", key="learnt-open", on_change="rerun") as fold:
        if fold.open:
            counts = sorted(settings.trajectories)
            count = st.selectbox("Trajectories", counts, len(counts) // 2, key="learnt", width=200, **KEPT)
            values = found.values[found.values["trajectories"] == count]
            learnt = Figure(
                "extrapolation-values",
                f"The values learnt for {labels.count(count, 'trajectory', 'trajectories')} (simulated)",
                lambda: charts.extrapolation.value_chart(values),
                "Dots mark the correct responses.",
                values,
                width=WIDTH,
            )
            widgets.part(learnt, source)
    with st.expander("Methods"):
        st.markdown("After response *a* to trajectory *s*, with reward *r*, that response's value changes:")
        st.latex(
            r"Q(s,a) \mathrel{+}= \text{learning rate} \cdot "
            r"[r + \text{discount} \cdot \max Q(s,\cdot) - Q(s,a)]"
        )
