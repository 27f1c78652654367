"""What agents meet: a schedule that is drawn beforehand, and an environment that answers their choices."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from mfwm.arrays import Bools, Floats, Ints
from mfwm.settings import Settings

MEMORY = 8  # trials, of the moving average of correct choices (Akam et al. 2021, Neuron 109: 149)


class Blocks(Settings):
    """At the end of a block the final states swap their rewards, or else the transitions reverse."""

    shortest: int = Field(default=30, ge=1)  # trials
    longest: int = Field(default=50, ge=1)
    # If given, those trials count only from when the moving average of correct choices reaches this.
    criterion: float | None = Field(default=None, gt=0.5, lt=1)
    reversals: float = Field(default=0.0, ge=0, le=1)  # the share of ends at which the transitions reverse

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError("The shortest block can't be longer than the longest.")
        return self

    def describe(self) -> str:
        words = f"blocks of {self.shortest} to {self.longest} trials"
        if self.criterion:
            words += f", counted from when {self.criterion:.0%} of recent choices are correct"
        return (
            f"{words} (at {self.reversals:.0%} of their ends the transitions reverse instead)"
            if self.reversals
            else words
        )


@dataclass(frozen=True)
class Schedule:
    """All that doesn't depend on the choices. Arrays are (trials,), sequence after sequence."""

    initial_states: list[str]
    choices: list[str]
    final_states: list[str]  # sorted, as in the trial table
    common_probability: Floats
    length: Ints  # (sequences,)
    state: Ints
    destination: Ints  # the final state to which choice 0 commonly leads at the start
    is_reversed: Bools  # whether it leads to the other by now
    payoff: Floats  # (trials, final state, option), from 0 to 1
    reward_range: tuple[float, float] | None  # with one, the payoff is paid; without, it is a probability
    key: Bools | None  # with which choice 0 is made
    forced_choice: Ints  # -1 where the choice is free
    forced_option: Ints
    moderators: pd.DataFrame  # a column of codes for each effect
    blocks: Blocks | None = None  # swaps and reversals that are still to be decided


class Environment:
    """It is stepped trial by trial, so that a block can end when performance is good.

    `rows` are the same trial of several sequences. All other arguments and results are (rows, copies).
    """

    def __init__(self, schedule: Schedule, copies: int, rng: np.random.Generator) -> None:
        self.schedule, self.rng = schedule, rng
        self.sequence = np.repeat(np.arange(len(schedule.length)), schedule.length)
        # How things stand for each agent now, as (sequences, copies).
        self._swapped, self._reversed, self._counting = np.zeros((3, len(schedule.length), copies), bool)
        self._performance = np.full(self._swapped.shape, 0.5)
        self._left = np.zeros(self._swapped.shape, int)  # trials of the block; 0 until its length is drawn

    def aim(self, rows: Ints, choice: Bools) -> Bools:
        """The final state to which the choice now commonly leads."""
        destination = (self.schedule.destination[rows] == 1) ^ self.schedule.is_reversed[rows]
        return choice ^ destination[:, None] ^ self._reversed[self.sequence[rows]]

    def swapped(self, rows: Ints) -> Bools:
        """Whether each final state now has the other's payoff."""
        return self._swapped[self.sequence[rows]]

    def arrive(self, rows: Ints, aim: Bools, chance: Floats) -> Bools:
        """The final state."""
        return aim ^ (chance >= self.schedule.common_probability[rows, None])

    def pay(self, rows: Ints, final: Bools, option: Bools, chance: Floats) -> Floats:
        payoff = self.schedule.payoff[rows[:, None], 1 * (final ^ self.swapped(rows)), 1 * option]
        return payoff if self.schedule.reward_range else 1.0 * (chance < payoff)

    def end_trial(self, rows: Ints, aim: Bools) -> None:
        if not (blocks := self.schedule.blocks):
            return
        who = self.sequence[rows]
        better = (self.schedule.payoff[rows].max(axis=2).argmax(axis=1) == 1)[:, None] ^ self._swapped[who]
        is_free = self.schedule.forced_choice[rows, None] < 0
        self._performance[who] += is_free * ((aim == better) - self._performance[who]) / MEMORY
        self._counting[who] |= self._performance[who] >= (blocks.criterion or 0)
        lengths = self.rng.integers(blocks.shortest, blocks.longest, aim.shape, endpoint=True)
        self._left[who] = np.where(self._left[who] > 0, self._left[who], lengths) - self._counting[who]

        ends = self._left[who] == 0
        reverses = ends & (self.rng.random(aim.shape) < blocks.reversals)
        self._reversed[who] ^= reverses
        self._swapped[who] ^= ends & ~reverses
        self._counting[who] &= ~ends
        self._performance[who] = np.where(ends, 1 - self._performance[who], self._performance[who])
