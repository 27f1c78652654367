"""What agents meet: a schedule that is drawn beforehand, and an environment that answers their choices."""

from dataclasses import dataclass

import numpy as np

from mfwm.arrays import Bools, Floats, Ints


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


class Environment:
    """It is stepped trial by trial. `rows` are one trial of several agents; the rest are (rows, copies)."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.destination = schedule, schedule.destination[:, None] == 1
        self.common_probability = np.broadcast_to(schedule.common_probability, schedule.state.shape)[:, None]

    def arrive(self, rows: Ints, choice: Bools, chance: Floats) -> Bools:
        """The final state."""
        return self.destination[rows] ^ choice ^ (chance >= self.common_probability[rows])

    def pay(self, rows: Ints, final: Bools, option: Bools, chance: Floats) -> Bools:
        return chance < self.schedule.reward_probability[rows[:, None], 1 * final, 1 * option]
