"""A task as simulated agents play it: its states, transitions and rewards."""

from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, model_validator

from mfwm import labels
from mfwm.arrays import Floats
from mfwm.settings import Settings
from mfwm.tasks.environment import Blocks, Schedule
from mfwm.tasks.form import TaskForm

Probability = Annotated[float, Field(ge=0, le=1)]
FINAL_STATES = ("blue", "pink")
STAKE = "stake"
USUAL_STAKES = (1.0, 5.0)  # Kool, Gershman & Cushman (2017, Psychological Science 28: 1321)


class Points(Settings):
    """Each option pays an amount that drifts in Gaussian steps, and is reflected at the ends of its range."""

    lowest: float = -4
    highest: float = 5
    step: PositiveFloat = 2  # their SD
    unit: PositiveFloat = 1  # to which they are rounded

    def describe(self) -> str:
        ends = (f"{end:g}".replace("-", "−") for end in (self.lowest, self.highest))
        return f"points that drift between {' and '.join(ends)}, in steps of SD {self.step:g}"


def _reflected(walk: Floats, width: float) -> Floats:
    """How far below its upper bound a walk is, from (agents, trials, ...) steps that begin with its start.

    Folding a free walk into the bounds gives a reflecting one, because the steps are symmetric.
    """
    return np.abs(walk.cumsum(axis=1) % (2 * width) - width)


class Task(Settings):
    # Each initial state, and the final state (0 blue, 1 pink) to which choice 0 commonly leads from it.
    destinations: dict[str, Annotated[int, Field(ge=0, le=1)]] = Field(min_length=1)
    common_probability: float = Field(gt=0.5, le=1)
    second_choice: bool
    trials: int = Field(ge=2)
    # The better and the worse final state's probability; with a drift or points they aren't used.
    reward_probabilities: tuple[Probability, Probability] = (0.7, 0.3)
    drift: float = Field(default=0.0, ge=0, le=0.25)  # SD of each trial's Gaussian step
    drift_bounds: tuple[Probability, Probability] = (0.25, 0.75)  # at which it is reflected
    points: Points | None = None
    blocks: Blocks | None = None
    stakes: tuple[PositiveFloat, PositiveFloat] | None = None  # a cue gives one of these on each trial
    forced: float = Field(default=0.0, ge=0, le=0.9)  # the share of first choices
    shuffled_keys: bool = False  # whether the two choices change sides at random
    visits: int = Field(default=1, ge=1, le=1000)  # of each agent, with `trials` in each

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.drift_bounds[0] >= self.drift_bounds[1] or (
            self.points and self.points.lowest >= self.points.highest
        ):
            raise ValueError("The lower bound of the drift must be below the upper one.")
        if sum(map(bool, [self.drift, self.points, self.blocks])) > 1:
            raise ValueError("Rewards come as drifting probabilities, as points or in blocks. Choose one.")
        if self.stakes and self.stakes[0] >= self.stakes[1]:
            raise ValueError("Give the lower stake first, and then a higher one.")
        return self

    @property
    def form(self) -> TaskForm:
        return TaskForm.of(
            initial_states=tuple(self.destinations),
            second_choice=self.second_choice,
            certain=self.common_probability == 1,
            graded=bool(self.points),
            reverses=bool(self.blocks and self.blocks.reversals),
            blocks=bool(self.blocks),
            keys=self.shuffled_keys,
        )

    @property
    def reward_range(self) -> tuple[float, float] | None:
        return (self.points.lowest, self.points.highest) if self.points else None

    def choices(self) -> list[str]:
        """The nearest built-in task, and in a few words how this one differs from it."""
        words = {
            "destinations": "initial states "
            + ", ".join(f"{state} (left to {FINAL_STATES[to]})" for state, to in self.destinations.items()),
            "common_probability": f"common probability {self.common_probability:g}",
            "second_choice": f"{'a' if self.second_choice else 'no'} second choice",
            "trials": f"{self.trials:,} trials",
            "reward_probabilities": "reward probabilities {:g} and {:g}".format(*self.reward_probabilities),
            "drift": f"drift {self.drift:g}" if self.drift else "no drifting probabilities",
            "drift_bounds": "drift between {:g} and {:g}".format(*self.drift_bounds),
            "points": self.points.describe() if self.points else "no points",
            "blocks": self.blocks.describe() if self.blocks else "no blocks",
            "stakes": "stakes of {:g} and {:g}".format(*self.stakes or (0, 0)),
            "forced": f"{self.forced:.0%} forced",
            "shuffled_keys": f"choices that {'change' if self.shuffled_keys else 'keep their'} sides",
            "visits": f"{self.visits:,} visits",
        }
        return [
            self.form.label,
            *(words[name] for name, value in self if value != getattr(self.form.usual, name)),
        ]

    def _rewards_in_words(self) -> str:
        if self.points:
            return f"the final states pay {self.points.describe()}"
        if self.drift:
            low, high = self.drift_bounds
            return f"reward probabilities drift between {low:g} and {high:g}, in steps of SD {self.drift:g}"
        rates = "{:g} and {:g}".format(*self.reward_probabilities)
        if self.blocks:
            return f"reward probabilities of {rates} swap in {self.blocks.describe()}"
        return f"reward probabilities are fixed at {rates}"

    def describe(self) -> str:
        """All but the number of trials."""
        transitions = f"Common transitions have probability {self.common_probability:g}"
        sentences = [
            f"The task has {labels.count(len(self.destinations), 'initial state')} and "
            f"{'a' if self.second_choice else 'no'} second choice.",
            f"{'Transitions are certain' if self.form.certain else transitions}, and "
            f"{self._rewards_in_words()}.",
        ]
        if self.stakes:
            sentences.append("A cue sets each trial's stake at {:g} or {:g}.".format(*self.stakes))
        if self.forced:
            sentences.append(f"Of the first choices, {self.forced:.0%} are forced.")
        if self.visits > 1:
            sentences.append(f"Each agent makes {self.visits:,} visits.")
        return " ".join(sentences)

    def _payoff(self, sequences: int, rng: np.random.Generator) -> Floats:
        """(sequences, trials, final state, option), from 0 to 1."""
        shape = (sequences, self.trials, 2, 2 if self.second_choice else 1)
        if points := self.points:
            width = max(1, round((points.highest - points.lowest) / points.unit))
            walk = rng.normal(0, points.step / points.unit, shape).round()
            walk[:, 0] = rng.integers(2 * width, size=walk[:, 0].shape)
            return 1 - _reflected(walk, width) / width
        if self.drift:
            low, high = self.drift_bounds
            walk = rng.normal(0, self.drift, shape)
            walk[:, 0] = rng.uniform(0, high - low, walk[:, 0].shape)
            return high - _reflected(walk, high - low)
        # Blue is the better state in every other sequence.
        by_sequence = np.array(self.reward_probabilities)[np.indices((sequences, 2)).sum(axis=0) % 2]
        return np.broadcast_to(by_sequence[:, None, :, None], shape)

    def schedule(self, agents: int, rng: np.random.Generator) -> Schedule:
        """With a sequence for each visit of each agent."""
        sequences = agents * self.visits
        rows = sequences * self.trials
        state, payoff = rng.integers(len(self.destinations), size=rows), self._payoff(sequences, rng)
        free = np.full(rows, -1)
        forced = (
            np.where(rng.random(rows) < self.forced, rng.integers(2, size=rows), -1) if self.forced else free
        )
        is_high = rng.random(rows) < 0.5 if self.stakes else np.zeros(rows, bool)
        return Schedule(
            initial_states=list(self.destinations),
            choices=["first", "second"] if self.shuffled_keys else ["left", "right"],
            final_states=list(FINAL_STATES),
            common_probability=np.full(rows, self.common_probability),
            length=np.full(sequences, self.trials),
            state=state,
            destination=np.array(list(self.destinations.values()))[state],
            is_reversed=np.zeros(rows, bool),
            payoff=payoff.reshape(rows, *payoff.shape[2:]),
            reward_range=self.reward_range,
            key=rng.random(rows) < 0.5 if self.shuffled_keys else None,
            forced_choice=forced,
            forced_option=free,
            moderators=pd.DataFrame({STAKE: is_high - 0.5} if self.stakes else {}),
            blocks=self.blocks,
        )
