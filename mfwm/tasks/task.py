"""A task as simulated agents play it: its states, transitions and rewards."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mfwm import labels
from mfwm.settings import Settings
from mfwm.tasks.environment import Schedule
from mfwm.tasks.form import TaskForm

Probability = Annotated[float, Field(ge=0, le=1)]


class Task(Settings):
    # Each initial state, and the final state (0 blue, 1 pink) to which left commonly leads from it.
    destinations: dict[str, Annotated[int, Field(ge=0, le=1)]] = Field(min_length=1)
    common_probability: float = Field(gt=0.5, le=1)
    second_choice: bool
    trials: int = Field(ge=2)
    # The better and the worse final state's fixed probability; with a drift they aren't used.
    reward_probabilities: tuple[Probability, Probability] = (0.7, 0.3)
    drift: float = Field(default=0.0, ge=0, le=0.25)  # SD of each trial's Gaussian step
    drift_bounds: tuple[Probability, Probability] = (0.25, 0.75)  # at which it is reflected

    @model_validator(mode="after")
    def _has_room_to_drift(self) -> Self:
        if self.drift_bounds[0] >= self.drift_bounds[1]:
            raise ValueError("The lower bound of the drift must be below the upper one.")
        return self

    @property
    def form(self) -> TaskForm:
        return TaskForm.of(initial_states=tuple(self.destinations), second_choice=self.second_choice)

    def choices(self) -> list[str]:
        """The nearest built-in task, and in a few words how this one differs from it."""
        words = {
            "destinations": "initial states "
            + ", ".join(f"{state} to {to}" for state, to in self.destinations.items()),
            "common_probability": f"common probability {self.common_probability:g}",
            "second_choice": f"{'a' if self.second_choice else 'no'} second choice",
            "trials": f"{self.trials:,} trials",
            "reward_probabilities": "reward probabilities {:g} and {:g}".format(*self.reward_probabilities),
            "drift": f"drift {self.drift:g}",
            "drift_bounds": "drift between {:g} and {:g}".format(*self.drift_bounds),
        }
        changed = [words[field] for field, value in self if value != getattr(self.form.usual, field)]
        return [self.form.label, *changed]

    def describe(self) -> str:
        """All but the number of trials."""
        if self.drift:
            low, high = self.drift_bounds
            rewards = f"drift between {low:g} and {high:g}, in steps of SD {self.drift:g}"
        else:
            rewards = "are fixed at {:g} and {:g}".format(*self.reward_probabilities)
        return (
            f"The task has {labels.count(len(self.destinations), 'initial state')} and "
            f"{'a' if self.second_choice else 'no'} second choice. Common transitions have probability "
            f"{self.common_probability:g}, and reward probabilities {rewards}."
        )

    def schedule(self, agents: int, rng: np.random.Generator) -> Schedule:
        state = rng.integers(len(self.destinations), size=agents * self.trials)
        shape = (agents, self.trials, 2, 2 if self.second_choice else 1)
        if self.drift:
            low, high = self.drift_bounds
            width = high - low
            walk = rng.normal(0, self.drift, shape)
            walk[:, 0] = rng.uniform(0, width, walk[:, 0].shape)
            # Folding a free walk into the bounds gives a reflecting one, because the steps are symmetric.
            probability = high - np.abs(walk.cumsum(axis=1) % (2 * width) - width)
        else:
            # Blue is the better state for every other agent.
            by_agent = np.array(self.reward_probabilities)[np.indices((agents, 2)).sum(axis=0) % 2]
            probability = np.broadcast_to(by_agent[:, None, :, None], shape)
        return Schedule(
            initial_states=list(self.destinations),
            choices=["left", "right"],
            final_states=["blue", "pink"],
            common_probability=self.common_probability,
            length=np.full(agents, self.trials),
            state=state,
            destination=np.array(list(self.destinations.values()))[state],
            reward_probability=probability.reshape(-1, *shape[2:]),
        )
