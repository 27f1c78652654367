"""Two-stage tasks, and the trial-by-trial schedules that agents face in them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from mfwm.settings import Settings
from mfwm.trials.table import Floats, Ints

Probability = Annotated[float, Field(ge=0, le=1)]
DRIFT_BOUNDS = (0.25, 0.75)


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
    destinations: dict[str, int]
    common_probability: float = Field(gt=0.5, le=1)
    second_choice: bool
    trials: int = Field(ge=2)
    # The better and the worse final state's fixed probability; with a drift they aren't used.
    reward_probabilities: tuple[Probability, Probability] = (0.7, 0.3)
    drift: float = Field(default=0.0, ge=0, le=0.25)  # SD of each trial's Gaussian step

    @property
    def initial_states(self) -> list[str]:
        return list(self.destinations)

    def describe(self) -> str:
        rewards = (
            f"drift by {self.drift:g}"
            if self.drift
            else "are {:g} and {:g}".format(*self.reward_probabilities)
        )
        return (
            f"Initial states: {len(self.destinations)}. Common transitions have probability "
            f"{self.common_probability:g}, and reward probabilities {rewards}."
        )

    def schedule(self, agents: int, rng: np.random.Generator) -> Schedule:
        state = rng.integers(len(self.destinations), size=agents * self.trials)
        shape = (agents, self.trials, 2, 2 if self.second_choice else 1)
        if self.drift:
            low, high = DRIFT_BOUNDS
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
