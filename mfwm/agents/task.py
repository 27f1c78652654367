"""Two-stage tasks, and the trial-by-trial schedules that agents face in them."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mfwm import labels
from mfwm.settings import Settings
from mfwm.trials.table import Floats, Ints

Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Schedule:
    """All that doesn't depend on the choices. Per-trial arrays run agent after agent."""

    initial_states: list[str]
    choices: list[str]
    final_states: list[str]  # sorted, as in the trial table
    common_probability: float | Floats  # or (trials,)
    length: Ints  # (agents,)
    state: Ints  # (trials,)
    destination: Ints  # (trials,) the final state to which choice 0 commonly leads
    reward_probability: Floats  # (trials, final state, option)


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
    def initial_states(self) -> list[str]:
        return list(self.destinations)

    def choices(self) -> list[str]:
        """The nearest built-in task, and in a few words how this one differs from it."""
        name = "working-memory" if len(self.destinations) > 1 else "daw"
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
        changed = [words[field] for field, value in self if value != getattr(TASKS[name], field)]
        return [labels.choice("task", name), *changed]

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
            initial_states=self.initial_states,
            choices=["left", "right"],
            final_states=["blue", "pink"],
            common_probability=self.common_probability,
            length=np.full(agents, self.trials),
            state=state,
            destination=np.array(list(self.destinations.values()))[state],
            reward_probability=probability.reshape(-1, *shape[2:]),
        )


TASKS = {
    "working-memory": Task(
        destinations={"AA": 0, "AB": 1, "BA": 1, "BB": 0},
        common_probability=0.8,
        second_choice=False,
        trials=250,
    ),
    "daw": Task(destinations={"": 0}, common_probability=0.7, second_choice=True, trials=201, drift=0.025),
}
