"""What a rule is told about a trial. Everything is counted from 0, and has an entry for each agent."""

from dataclasses import KW_ONLY, dataclass, fields

from mfwm.rules.arithmetic import Number, where

NUMBERS = ("state", "common_probability", "reward")  # the other fields in `Trial.columns` are flags: 0 or 1


@dataclass(frozen=True)
class Situation:
    """What is known before the first choice."""

    state: Number  # the initial state, as the rule sees it
    # The final state to which choice 0 commonly leads. No rule is told when that reverses.
    destination: Number
    common_probability: Number
    first: Number  # whether learning starts afresh here; the previous trial's fields are then 0
    previous_aim: Number
    previous_final: Number
    previous_rewarded: Number  # whether its reward was above the middle of the range
    _: KW_ONLY
    key: Number = False  # with which choice 0 is made
    previous_key: Number = False  # that was pressed
    moderators: tuple[Number, ...] = ()  # their codes
    # What the modifiers learnt-transitions and choice-trace put in place of the facts.
    believed: tuple[Number, Number] | None = None
    trace: Number | None = None

    @staticmethod
    def of(trial: "Trial") -> "Situation":
        """Without what happened next, so that a rule can't use it to choose."""
        return Situation(**{field.name: getattr(trial, field.name) for field in fields(Situation)})

    @property
    def repeat(self) -> Number:
        """1 if choice 0 aims for the same final state as the previous choice, -1 if not, and 0 at first."""
        if self.trace is not None:
            return where(self.destination, -self.trace, self.trace)
        return where(self.first, 0.0, where(self.previous_aim == self.destination, 1.0, -1.0))

    @property
    def chances(self) -> tuple[Number, Number]:
        """Of final state 0, after choice 0 and after choice 1."""
        return self.believed or ((1 + self.reach) / 2, (1 - self.reach) / 2)

    @property
    def reach(self) -> Number:
        """How much likelier final state 0 is after choice 0 than after choice 1."""
        if self.believed:
            return self.believed[0] - self.believed[1]
        lead = 2 * self.common_probability - 1
        return where(self.destination, -lead, lead)


@dataclass(frozen=True)
class Trial(Situation):
    """What is known once the trial is over."""

    choice: Number
    final: Number
    option: Number  # the second choice, or 0 if the task has none
    reward: Number  # from 0 to 1
    _: KW_ONLY
    forced: Number = False  # whether the first choice was
    second_forced: Number = False

    @property
    def aim(self) -> Number:
        """The final state to which the choice commonly leads."""
        return self.choice != self.destination

    @property
    def expected(self) -> Number:
        """1 after a common transition and 0 after a rare one, or the believed chance of what happened."""
        if not self.believed:
            return where(self.final == self.aim, 1.0, 0.0)
        chance = where(self.choice, self.believed[1], self.believed[0])
        return where(self.final, 1 - chance, chance)

    @property
    def common(self) -> Number:
        return self.expected >= 0.5 if self.believed else self.final == self.aim

    def columns(self) -> dict[str, Number]:
        """The facts, with each moderator under a name of its own."""
        facts = {name: getattr(self, name) for name in FACTS}
        return facts | {f"moderator{number}": code for number, code in enumerate(self.moderators)}


FACTS = [field.name for field in fields(Trial) if field.name not in ("moderators", "believed", "trace")]
