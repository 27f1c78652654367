import streamlit as st

from mfwm.agents.extrapolation import Extrapolation
from mfwm.analysis.simulated.extrapolation import Trajectories
from mfwm.ui import address, sections, selection, widgets
from mfwm.ui.address import control

widgets.heading(
    "Trajectory extrapolation",
    "Someone sees part of a path, and says where it will end. A Q-learner memorises each path's answer, "
    "so it does worse the more paths there are. A model-based observer doesn't. After Fulvio, Green & "
    "Schrater (2014).",
)
selection.picker(keeps_settings=True)
start = address.start(Trajectories())
first = start.learner
controls, results = st.columns([1, 3], gap="medium")
with controls:
    st.caption("The source gives none of these three, so their values are our assumptions.")
    model_based = st.slider(
        "Model-based accuracy (%)", 0.0, 100.0, start.model_based, 0.5, **control("accuracy")
    )
    bins = st.slider("Response bins", 2, 60, first.bins, **control("bins"))
    temperature = st.slider(
        "Inverse temperature", 0.0, 20.0, first.inverse_temperature, 0.5, **control("temperature")
    )
    with st.expander("More settings"):
        learner = Extrapolation.checked(
            bins=bins,
            inverse_temperature=temperature,
            learning_rate=st.slider("Learning rate", 0.0, 1.0, first.learning_rate, 0.05, **control("rate")),
            discount=st.slider("Discount", 0.0, 1.0, first.discount, 0.05, **control("discount")),
            trajectories=st.multiselect(
                "Numbers of trajectories",
                range(1, 61),
                first.trajectories,
                select_all=False,
                wrap=True,
                **control("trajectories"),
            ),
            trials=st.number_input("Trials in a run", 20, 20_000, first.trials, 100, **control("trials")),
            runs=st.number_input("Runs", 1, 10_000, first.runs, 100, **control("runs")),
            seed=st.number_input("Seed", 0, value=first.seed, **control("seed")),
        )
        counts = sorted(learner.trajectories)
        table_of = st.selectbox(
            "Show what was learnt for",
            counts,
            counts.index(start.table_of) if start.table_of in counts else None,
            placeholder=str(counts[len(counts) // 2]),
            **control("learnt"),
        )
analysis = Trajectories(learner=learner, model_based=model_based, table_of=table_of)
address.show(analysis)
with results:
    sections.show_simulated(analysis)
