"""Controls for a simulated task's transitions, rewards, stakes and forced choices."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from mfwm import labels
from mfwm.tasks import TASKS
from mfwm.tasks.environment import Blocks
from mfwm.tasks.task import USUAL_STAKES, Points, Task
from mfwm.ui.address import control
from mfwm.ui.agents import tag

USUAL_CRITERION = 0.75  # Akam et al. (2021, Neuron 109: 149)


@dataclass(frozen=True)
class _Controls:
    """They start again whenever another task is picked."""

    task: Task

    def number(self, label: str, value: Any, low: Any, high: Any, step: Any) -> Any:
        """Whole if the step is."""
        kind, form = type(step), "%d" if isinstance(step, int) else "%.3f" if step < 0.01 else "%.2f"
        low, high = kind(min(low, value)), kind(max(high, value))
        return st.number_input(
            label, low, high, kind(value), step, form, **control(f"{label}-{tag(self.task)}")
        )

    def toggle(self, label: str, value: object) -> bool:
        return st.toggle(label, bool(value), **control(f"{label}-{tag(self.task)}"))

    def rates(self) -> tuple[float, float]:
        better, worse = self.task.reward_probabilities
        return (
            self.number("Reward probability in the better state", better, 0, 1, 0.05),
            self.number("Reward probability in the worse state", worse, 0, 1, 0.05),
        )

    def points(self, start: Points) -> Points:
        return start.but(
            lowest=self.number("Lowest amount", start.lowest, -1000, 1000, 1.0),
            highest=self.number("Highest amount", start.highest, -1000, 1000, 1.0),
            step=self.number("SD of each trial's step", start.step, 0.1, 1000, 0.5),
        )

    def blocks(self, start: Blocks) -> Blocks:
        waits = self.toggle("A block waits for good performance", start.criterion)
        return start.but(
            criterion=self.number(
                "Share of correct choices", start.criterion or USUAL_CRITERION, 0.55, 0.95, 0.05
            )
            if waits
            else None,
            shortest=self.number("Shortest block", start.shortest, 1, 2000, 5),
            longest=self.number("Longest block", start.longest, 1, 2000, 5),
            reversals=self.number("Share of ends that reverse the transitions", start.reversals, 0, 1, 0.25),
        )

    def rewards(self) -> dict[str, Any]:
        task = self.task
        if task.points:
            return {"points": self.points(task.points)}
        if task.blocks:
            return {"reward_probabilities": self.rates(), "blocks": self.blocks(task.blocks)}
        if self.toggle("Reward probabilities drift", task.drift):
            return {
                "drift": self.number(
                    "SD of each trial's step", task.drift or TASKS["daw"].drift, 0.001, 0.25, 0.005
                )
            }
        return {"drift": 0, "reward_probabilities": self.rates()}


def controls(task: Task) -> Task:
    ask = _Controls(task)
    return task.but(
        common_probability=ask.number(
            labels.setting("common_probability"), task.common_probability, 0.51, 1, 0.05
        ),
        **ask.rewards(),
        stakes=(task.stakes or USUAL_STAKES) if ask.toggle("Low and high stakes", task.stakes) else None,
        forced=ask.number("Share of forced first choices", task.forced, 0, 0.9, 0.05),
        visits=ask.number("Visits of each agent", task.visits, 1, 1000, 1),
    )
