"""Diagrams of the tasks."""

from dataclasses import dataclass
from typing import Literal

import altair as alt
import pandas as pd

from mfwm.charts import style
from mfwm.charts.style import GREY, INK, Chart
from mfwm.tasks import TASKS

# Places are percentages of the diagram's width and height.
ROWS = (27, 73)
FIRST, SECOND, OUTCOME = 13, 58, 88
HALF_BOX = 12
LEFT, RIGHT = FIRST + HALF_BOX, SECOND - HALF_BOX  # of the gap that a choice crosses
MIDDLE = (LEFT + RIGHT) / 2


@dataclass(frozen=True)
class _Transitions:
    """How the lines from the first boxes to the second are drawn."""

    level: tuple[str, int]  # the colour and thickness of those that run straight across
    crossing: tuple[str, int]
    notes: list[tuple[float, int, str]]  # x, y and text


def _by_chance(common: float) -> _Transitions:
    """Each first box commonly leads to the second one that is level with it."""
    notes = [
        (MIDDLE, ROWS[0] - 7, f"common, {common:.0%}"),
        (MIDDLE, ROWS[1] + 7, f"common, {common:.0%}"),
        (MIDDLE - 12, 50, f"rare, {1 - common:.0%}"),
    ]
    return _Transitions((style.TRANSITIONS["common"], 5), (style.TRANSITIONS["rare"], 2), notes)


def _diagram(
    steps: list[str], starts: list[str], ends: list[str], transitions: _Transitions, outcome: str
) -> Chart:
    boxes = pd.DataFrame({"x": [FIRST] * 2 + [SECOND] * 2, "y": ROWS * 2, "text": [*starts, *ends]})
    edges = boxes.assign(
        x=boxes["x"] - HALF_BOX, x2=boxes["x"] + HALF_BOX, y=boxes["y"] - 13, y2=boxes["y"] + 13
    )
    routes = []
    for start, other in (ROWS, ROWS[::-1]):
        routes.append((LEFT, start, RIGHT, start, *transitions.level))
        routes.append((LEFT, start, RIGHT, other, *transitions.crossing))
        routes.append((SECOND + HALF_BOX, start, OUTCOME - 11, start, GREY, 2))
    notes = [*transitions.notes, *((OUTCOME, row, outcome) for row in ROWS)]
    headings = pd.DataFrame({"x": [FIRST, SECOND, OUTCOME], "y": 2, "text": steps})

    x = alt.X("x:Q", scale=alt.Scale(domain=[0, 100]), axis=None)
    y = alt.Y("y:Q", scale=alt.Scale(domain=[92, -4], nice=False), axis=None)

    def words(table: pd.DataFrame, weight: Literal["normal", "bold"]) -> alt.Chart:
        raised = alt.expr("-7.5 * (length(split(datum.text, '|')) - 1)")
        mark = alt.MarkDef("text", color=INK, fontSize=13, fontWeight=weight, lineBreak="|", dy=raised)
        return alt.Chart(table, mark=mark).encode(x, y, text="text")

    lines = alt.Chart(pd.DataFrame(routes, columns=["x", "y", "x2", "y2", "colour", "size"])).mark_rule()
    return alt.layer(
        lines.encode(
            x, y, alt.Color("colour:N", scale=None), alt.Size("size:Q", scale=None), x2="x2", y2="y2"
        ),
        alt.Chart(edges).mark_rect(cornerRadius=8, color=GREY, opacity=0.22).encode(x, y, x2="x2", y2="y2"),
        words(pd.concat([boxes, pd.DataFrame(notes, columns=["x", "y", "text"])]), "normal"),
        words(headings, "bold"),
    ).properties(width=min(style.room(), 760) - 20, height=215)


def two_step_diagram() -> Chart:
    return _diagram(
        ["1. Choose", "2. Arrive", "3. Win or not"],
        ["Left", "Right"],
        ["One state", "The other state"],
        _by_chance(TASKS["daw"].common_probability),
        "A reward, with|a chance that|must be learnt",
    )


def letters_diagram() -> Chart:
    task = TASKS["working-memory"]
    blue, pink = (" or ".join(s for s, end in task.destinations.items() if end == final) for final in (0, 1))
    better, worse = task.reward_probabilities
    return _diagram(
        ["1. See letters, choose", "2. Arrive", "3. Win or not"],
        [f"Left after {blue},|right after {pink}", f"Left after {pink},|right after {blue}"],
        ["Blue state", "Pink state"],
        _by_chance(task.common_probability),
        f"A reward on {better:.0%}|or {worse:.0%} of visits",
    )


def points_diagram(lowest: float, highest: float) -> Chart:
    """The task of Kool, Cushman & Gershman (2016), whose points drift between `lowest` and `highest`."""
    certain = (style.TRANSITIONS["common"], 3)
    notes = [
        (MIDDLE, ROWS[0] - 7, "A, always"),
        (LEFT - 2, 45, "B, always"),
        (LEFT - 2, 55, "C, always"),
        (MIDDLE, ROWS[1] + 7, "D, always"),
    ]
    return _diagram(
        ["1. Choose", "2. Arrive", "3. Get points"],
        ["One start:|A or B", "The other start:|C or D"],
        ["One state", "The other state"],
        _Transitions(level=certain, crossing=certain, notes=notes),
        f"Points that|drift between|{lowest:g} and {highest:g}".replace("-", "−"),
    )
