"""A layout's `[events]` and `[axes]`. docs/files.md describes them."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from mfwm.reading.layout_part import Part, Texts
from mfwm.reading.shaping.axes import Role

# What an event can mean, in the order of a trial.
EVENT_WORDS = {
    "start": "the start of a trial",
    "forced": "a forced trial",
    "onset": "the onset of the first stage",
    "choice": "the first choice",
    "second_onset": "the onset of the second stage",
    "final_state": "the final state",
    "second_choice": "the second choice",
    "reward": "a reward",
    "no_reward": "no reward",
    "end": "the end of a trial",
}


class Events(Part):
    """Which of a log's events mean what. In a name, # stands for any number and * for any text."""

    start: Texts = Field(default_factory=list)
    forced: Texts = Field(default_factory=list)
    onset: Texts = Field(default_factory=list)
    choice: Texts = Field(default_factory=list)
    second_onset: Texts = Field(default_factory=list)
    final_state: Texts = Field(default_factory=list)
    second_choice: Texts = Field(default_factory=list)
    reward: Texts = Field(default_factory=list)
    no_reward: Texts = Field(default_factory=list)
    end: Texts = Field(default_factory=list)
    unit: Literal["s", "ms"] | None = None  # of the time stamps; else the trials' length shows it

    @model_validator(mode="after")
    def _marks_trials(self) -> Self:
        if not self.start and not self.end:
            raise ValueError("give the events that start a trial, or those that end one")
        return self


class Axes(Part):
    """For an array's name, what each of its axes counts: data = ["trial", "block"]."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, list[Role]] = Field(init=False)
