"""The Q-learner's accuracy on the trajectory extrapolation task, beside a model-based observer's."""

from typing import Literal

from pydantic import Field

from mfwm import charts, labels
from mfwm.agents.extrapolation import Extrapolation, crossing, extrapolate
from mfwm.analysis.section import Figure, Section, Simulated

WIDTH = 860
MODEL_BASED = 87.0  # percent; our assumption
USUAL = Extrapolation(runs=200)
UPDATE = (
    r"Q(s,a) \mathrel{+}= \text{learning rate} \cdot [r + \text{discount} \cdot \max Q(s,\cdot) - Q(s,a)]"
)


class Trajectories(Simulated):
    topic = "Trajectory extrapolation"

    kind: Literal["extrapolation"] = "extrapolation"
    learner: Extrapolation = USUAL
    model_based: float = Field(default=MODEL_BASED, ge=0, le=100)
    table_of: int | None = (
        None  # the number of trajectories whose learnt values are drawn; None for the middle
    )

    def choices(self) -> list[str]:
        said = [
            f"{name.replace('_', ' ')} "
            f"{labels.joined(map(str, value)) if isinstance(value, tuple) else value}"
            for name, value in self.learner
            if value != getattr(USUAL, name)
        ]
        if self.model_based != MODEL_BASED:
            said.append(f"model-based accuracy {self.model_based:g}%")
        return [*said, f"values for {self.table_of} trajectories"] if self.table_of else said

    def flat_settings(self) -> dict[str, object]:
        return {**self.learner.model_dump(exclude={"trajectories"}), "simulated": 1}

    def results(self) -> Section:
        found, counts = extrapolate(self.learner), sorted(set(self.learner.trajectories))
        crosses = crossing(found.accuracy, self.model_based)
        finding = "The two strategies don't cross in this range."
        if crosses:
            finding = f"The model-based observer does better from about {crosses:.1f} trajectories on."
        count = self.table_of if self.table_of and self.table_of in counts else counts[len(counts) // 2]
        values = found.values[found.values["trajectories"] == count]
        accuracy = Figure(
            "extrapolation-accuracy",
            "Accuracy by the number of trajectories (simulated)",
            lambda: charts.extrapolation.accuracy_chart(found.accuracy, self.model_based, crosses),
            f"The line is the mean of {labels.count(self.learner.runs, 'run')}, and the band holds 95% of "
            "them.",
            found.accuracy,
            width=WIDTH,
        )
        curves = Figure(
            "extrapolation-curves",
            "Learning curves (simulated)",
            lambda: charts.extrapolation.curve_chart(found.curves),
            "Each line is the mean of the runs with that many trajectories.",
            found.curves,
            width=WIDTH,
        )
        learnt = Figure(
            "extrapolation-values",
            f"What one run learnt for {labels.count(count, 'trajectory', 'trajectories')} (simulated)",
            lambda: charts.extrapolation.value_chart(values),
            "Dots mark the correct responses.",
            values,
            folded=True,
            width=WIDTH,
        )
        method = "After response a to trajectory s, with reward r, that response's value changes:"
        return Section(
            self.label(), [finding], [accuracy, curves, learnt], methods=[method], equations=[UPDATE]
        )
