"""The first screen's two pictures: the task, and the two classic stay patterns. They need no Stan."""

from functools import cache
from typing import TYPE_CHECKING

from mfwm import charts
from mfwm.agents.simulate import Population, simulate
from mfwm.analysis.section import Figure
from mfwm.analysis.stays.observed import observed
from mfwm.rules import rule_labels
from mfwm.tasks import TASKS
from mfwm.tasks.form import ALL
from mfwm.trials.dataset import DataSet

if TYPE_CHECKING:
    from mfwm.charts.style import Chart

AGENTS = 100  # of each kind
WIDTH = 570


def _patterns() -> "Chart":
    both = {name: Population(agent=name) for name in ("model-free", "model-based")}
    cells = observed(simulate(both, TASKS["daw"], AGENTS), ALL)[0].drop(columns=["lower", "upper"])
    panels = cells["condition"].map(lambda name: f"{rule_labels.model(name)} agents (simulated)")
    return charts.stays.stay_chart(cells.assign(panel=panels), axis_title="Chance of staying", height=170)


@cache
def figures() -> list[Figure]:
    return [
        Figure(
            "task",
            "The task, played a few hundred times",
            lambda: charts.task.two_step_diagram(),
            "Each choice usually leads to its own state, but sometimes to the other. Those rare trials "
            "show whether someone merely repeats what paid, or knows how the task is built.",
            width=WIDTH,
        ),
        Figure(
            "classic-patterns",
            "The question: is the next choice the same one (a stay)?",
            _patterns,
            "A model-free learner repeats whatever was rewarded. A model-based learner plans: after a reward "
            "that came by a rare transition, it switches to the choice that usually leads there.",
            width=WIDTH,
        ),
    ]


def task_figures(data: DataSet) -> list[Figure]:
    """A picture of the data's task, if it is unlike the one on the first screen."""
    if data.task.name != "points" or len(data.task.initial_states) != 2 or not data.reward_range:
        return []
    lowest, highest = data.reward_range
    caption = "Each stimulus always leads to its own final state. Both initial states offer a way to each."
    return [
        Figure(
            "points-task",
            "The points task",
            lambda: charts.task.points_diagram(lowest, highest),
            caption,
            width=WIDTH,
        )
    ]
