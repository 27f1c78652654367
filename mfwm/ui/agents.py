"""Controls for agents and tasks, drawn from their definitions."""

import streamlit as st

from mfwm.agents.learners import AGENTS, PARAMETERS
from mfwm.agents.simulate import Population
from mfwm.agents.task import TASKS, Task


def task_controls(key: str, with_trials: bool = True) -> Task:
    name = st.radio("Task", TASKS, horizontal=True, key=f"{key}-task", persist_state="session")
    task, key = TASKS[name], f"{key}-{name}"
    trials = st.slider("Trials", 10, 1000, task.trials, key=f"{key}-trials") if with_trials else task.trials
    common = st.slider(
        "Probability of a common transition", 0.55, 1.0, task.common_probability, 0.05, key=f"{key}-common"
    )
    if (
        st.radio(
            "Reward probabilities",
            ["fixed", "drifting"],
            int(task.drift > 0),
            horizontal=True,
            key=f"{key}-rewards",
        )
        == "fixed"
    ):
        worse, better = st.slider(
            "The worse and the better state's",
            0.0,
            1.0,
            task.reward_probabilities[::-1],
            0.05,
            key=f"{key}-fixed",
        )
        return task.but(
            trials=trials, common_probability=common, drift=0, reward_probabilities=(better, worse)
        )
    drift = st.slider(
        "SD of each trial's step", 0.005, 0.1, TASKS["daw"].drift, 0.005, "%.3f", key=f"{key}-drift"
    )
    return task.but(trials=trials, common_probability=common, drift=drift)


def population_controls(agent: str, task: Task, key: str, spread: float = 0.0, **start: float) -> Population:
    """`start` replaces parameters' defaults as the sliders' first positions."""
    values = {}
    for name in AGENTS[agent].parameters(task.second_choice):
        parameter = PARAMETERS[name]
        low, high = parameter.slider
        values[name] = st.slider(
            name,
            low,
            high,
            start.get(name, parameter.default),
            0.01 if high <= 1 else 0.1,
            help=parameter.meaning,
            key=f"{key}-{agent}-{name}",
            persist_state="session",
        )
    spread = st.slider(
        "Spread between agents",
        0.0,
        2.0,
        spread,
        0.05,
        key=f"{key}-spread",
        persist_state="session",
        help="The SD of logit rates and log inverse temperatures. Perseveration gets a tenth of it.",
    )
    return Population(agent=agent, values=values, spread=spread)


def equations(agent: str, second_choice: bool) -> None:
    for equation in AGENTS[agent].equations:
        st.latex(equation)
    st.caption(
        "s is the initial state, a the choice and a′ the other one, f the final state and r the reward. "
        "Values start at 0.5."
        + " V(f) is the chosen option's value in updates and the better option's in planning. The second "
        "choice is a softmax with beta2." * second_choice
    )
