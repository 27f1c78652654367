"""The charts of the points task and the blocks task, checked on what they draw."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support import HOSTILE

from mfwm.charts import lags, lines, stays, style, task

ONE_COLUMN = int(89 * style.PIXELS_PER_MM)
SAME, DIFFERENT = style.INITIAL_STATES.values()
GRADED = ("High reward", "Low reward")


def picture(draw, width=None):
    return ElementTree.fromstring(style.render(style.drawn(draw, width), "svg"))


def marks(svg, kind, role="mark"):
    return [
        mark for group in svg.iter() if f"mark-{kind} role-{role}" in group.get("class", "") for mark in group
    ]


def words(svg):
    return [element.text for element in svg.iter() if element.text]


def place(mark):
    """Its x and y within its plot."""
    return [float(number) for number in re.findall(r"[-\d.]+", mark.get("transform"))[:2]]


def crossed(**columns):
    """Every combination of the columns' values, each with an estimate."""
    table = pd.MultiIndex.from_product(columns.values(), names=list(columns)).to_frame(index=False)
    return table.assign(mean=0.6, lower=0.5, upper=0.7)


def subsets(names=("All", "Repeated", "Changed"), **columns):
    levels = [["same", "different"], ["same"], ["different"]]
    parts = [
        crossed(panel=[name], initial_state=own, **columns) for name, own in zip(names, levels, strict=True)
    ]
    return pd.concat(parts)


def curves(people, agents):
    shared = {"panel": ["Rewards swap"], "trial": range(-10, 21)}
    return pd.concat(
        [
            crossed(series=[f"Condition {n}" for n in range(people)], kind=["people"], **shared),
            crossed(series=[f"Agent {n}" for n in range(agents)], kind=["agents"], **shared),
        ]
    )


@pytest.mark.parametrize("grid", [{}, {"row": ["Low stakes"]}])
@pytest.mark.parametrize("names", [("All", "Repeated", "Changed"), HOSTILE[:3]])
def test_a_panel_has_bars_and_names_for_only_its_own_initial_states(grid, names):
    svg = picture(lambda: stays.stay_chart(subsets(names, reward=[1, 0], **grid), rewards=GRADED))
    fills = [bar.get("fill") for bar in marks(svg, "rect")]
    assert fills.count(SAME) == fills.count(DIFFERENT) == 4
    levels = [word for word in words(svg) if word in style.INITIAL_STATES]
    assert levels == [*2 * ["same", "different"], *2 * ["same"], *2 * ["different"]]
    assert words(svg).count("High reward") == 3 and not {"Rewarded", "common"} & set(words(svg))


def test_a_narrow_grid_has_a_key_to_the_initial_states():
    table = subsets(reward=[1, 0], row=["a"])
    shown = set(words(picture(lambda: stays.stay_chart(table, rewards=GRADED), ONE_COLUMN)))
    assert {"Initial state", "same (left)", "different (right)", "same", "different", "High", "Low"} <= shown


@pytest.mark.parametrize(
    ("column", "colours"), [("transition", style.TRANSITIONS), ("initial_state", style.INITIAL_STATES)]
)
def test_stays_by_amount_have_a_line_and_a_shape_for_each_level(column, colours):
    table = crossed(panel=["a"], amount=[5, -4, 0], **{column: list(colours)})
    table["mean"] = 0.5 + table["amount"] / 10
    table.loc[0, ["lower", "upper"]] = np.nan
    svg = picture(lambda: stays.amount_chart(table))
    points = marks(svg, "symbol")
    assert {line.get("stroke") for line in marks(svg, "line")} == set(colours.values())
    assert len(points) == 6 and len({point.get("d") for point in points}) == 2
    assert len(marks(svg, "rule")) == 5
    from_the_top = [y for _, y in sorted(map(place, points))]
    assert from_the_top == sorted(from_the_top, reverse=True) and from_the_top[-1] == 0
    assert {"−4", "Previous trial's reward", "Stay probability", *colours} <= set(words(svg))


def test_the_reversal_is_marked_between_two_trials_and_chance_halfway_up():
    svg = picture(lambda: lines.reversal_chart(curves(people=1, agents=0).assign(lower=np.nan, upper=np.nan)))
    chance, reversal = marks(svg, "rule")
    trials = sorted(place(point)[0] for point in marks(svg, "symbol"))
    assert trials[9] < place(reversal)[0] < trials[10]
    assert place(chance)[1] == abs(float(reversal.get("y2"))) / 2


def test_every_curve_around_a_reversal_is_named_and_differs_in_more_than_colour():
    table = curves(people=12, agents=6)
    svg = picture(lambda: lines.reversal_chart(table))
    assert set(table["series"]) <= set(words(svg))
    assert len(marks(svg, "area")) == 18
    dashed = [line for line in marks(svg, "line") if line.get("stroke-dasharray")]
    assert {line.get("stroke") for line in dashed} == {style.AGENTS}
    assert len(dashed) == len({line.get("stroke-dasharray") for line in dashed}) == 6
    for role in ("mark", "legend-symbol"):
        points = [point for point in marks(svg, "symbol", role) if point.get("stroke") != style.AGENTS]
        assert len({(point.get("d"), point.get("fill") == point.get("stroke")) for point in points}) == 12


def test_the_points_diagram_has_four_certain_routes_and_the_range():
    svg = picture(lambda: task.points_diagram(-4, 5))
    assert {"A, always", "B, always", "C, always", "D, always", "−4 and 5"} <= set(words(svg))
    routes = [rule for rule in marks(svg, "rule") if rule.get("stroke") != style.GREY]
    assert len(routes) == 4 and len({route.get("stroke-width") for route in routes}) == 1


def test_lags_have_the_tables_own_terms_in_its_order():
    table = crossed(panel=["People"], kind=["people"], term=["reward", "best_state", "intercept"], lag=[1, 2])
    svg = picture(lambda: lags.lag_chart(table))
    names = ["Reward", "Better", "Intercept"]
    assert [word for word in words(svg) if word in names] == names
    assert len(marks(svg, "symbol")) == 6


@pytest.mark.parametrize(
    "draw",
    [
        lambda: stays.stay_chart(subsets(reward=[1, 0], row=["a", "b"])),
        lambda: stays.amount_chart(subsets(amount=range(-4, 6), row=["a", "b"])),
        lambda: lines.reversal_chart(curves(people=12, agents=6)),
        lambda: task.points_diagram(0, 9),
    ],
)
def test_each_fits_one_column_of_a_journal(draw):
    assert float(picture(draw, ONE_COLUMN).get("width")) < 1.1 * ONE_COLUMN
