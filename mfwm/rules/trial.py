"""What a rule is told about a trial. Everything is counted from 0, and has an entry for each agent."""

from dataclasses import dataclass, fields

from mfwm.rules.arithmetic import Number, where

NUMBERS = ("state", "common_probability", "reward")  # every other field is a flag: 0 or 1, no or yes


@dataclass(frozen=True)
class Situation:
    """What is known before the first choice."""

    state: Number  # the initial state, as the rule sees it
    destination: Number  # the final state to which choice 0 commonly leads
    common_probability: Number
    first: Number  # whether learning starts afresh here; the previous trial's fields are then 0
    previous_aim: Number
    previous_final: Number
    previous_rewarded: Number

    @staticmethod
    def of(trial: "Trial") -> "Situation":
        """Without what happened next, so that a rule can't use it to choose."""
        return Situation(**{field.name: getattr(trial, field.name) for field in fields(Situation)})

    @property
    def repeat(self) -> Number:
        """1 if choice 0 aims for the same final state as the previous choice, -1 if not, and 0 at first."""
        return where(self.first, 0.0, where(self.previous_aim == self.destination, 1.0, -1.0))

    @property
    def reach(self) -> Number:
        """How much likelier final state 0 is after choice 0 than after choice 1."""
        lead = 2 * self.common_probability - 1
        return where(self.destination, -lead, lead)


@dataclass(frozen=True)
class Trial(Situation):
    """What is known once the trial is over."""

    choice: Number
    final: Number
    option: Number  # the second choice, or 0 if the task has none
    reward: Number

    @property
    def aim(self) -> Number:
        """The final state to which the choice commonly leads."""
        return self.choice != self.destination

    @property
    def common(self) -> Number:
        return self.final == self.aim
