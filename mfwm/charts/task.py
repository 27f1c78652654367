"""A diagram of the working-memory task."""

import altair as alt
import pandas as pd

from mfwm.agents.task import TASKS
from mfwm.charts.style import COLOURS, GREY, INK, WIDTH, Chart


def task_diagram() -> Chart:
    task = TASKS["working-memory"]
    starts = [
        " or ".join(state for state, end in task.destinations.items() if end == final) for final in (0, 1)
    ]
    better, worse = task.reward_probabilities
    boxes = pd.DataFrame(
        [
            *((10, y, start, GREY) for start, y in zip(starts, (25, 75), strict=True)),
            (60, 25, "blue", COLOURS[0]),
            (60, 75, "pink", COLOURS[3]),
        ],
        columns=["x", "y", "text", "colour"],
    )
    routes = pd.DataFrame(
        [(18, a, 52, b) for a in (25, 75) for b in (25, 75)], columns=["x", "y", "x2", "y2"]
    )
    notes = pd.DataFrame(
        [
            (10, 2, "1. Two symbols"),
            (35, 2, f"2. A choice leads on ({task.common_probability:.0%}; else the other way)"),
            (85, 2, "3. Reward or none"),
            *((35, 19, "left"), (35, 82, "left"), (22, 40, "right"), (22, 61, "right")),
            (85, 44, f"One state pays with probability {better},"),
            (85, 56, f"the other with {worse}."),
        ],
        columns=["x", "y", "text"],
    )
    x = alt.X("x:Q", scale=alt.Scale(domain=[0, 100]), axis=None)
    y = alt.Y("y:Q", scale=alt.Scale(domain=[95, -4], nice=False), axis=None)
    edges = boxes.assign(x=boxes["x"] - 8, x2=boxes["x"] + 8, y=boxes["y"] - 12, y2=boxes["y"] + 12)
    return alt.layer(
        alt.Chart(routes).mark_rule(color=GREY, strokeWidth=2).encode(x, y, x2="x2", y2="y2"),
        alt.Chart(edges)
        .mark_rect(cornerRadius=8, opacity=0.45)
        .encode(x, y, alt.Color("colour:N", scale=None), x2="x2", y2="y2"),
        alt.Chart(boxes).mark_text(color=INK, fontSize=16, fontWeight="bold").encode(x, y, text="text"),
        alt.Chart(notes).mark_text(color=INK, fontSize=14).encode(x, y, text="text"),
    ).properties(width=WIDTH + 40, height=170)
