"""What the files can't show, put as a question with its possible answers."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mfwm.errors import InputError


@dataclass(frozen=True)
class Option:
    label: str
    sample: str = ""  # values from the files, to recognise it by
    changes: dict[str, Any] = field(default_factory=dict)  # what it adds to a layout


STOP = Option("No: stop, so that I can correct the files or the layout")


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    options: list[Option]  # the likeliest first

    def __str__(self) -> str:
        lines = [self.text]
        for number, option in enumerate(self.options, 1):
            sample = f": {option.sample}" if option.sample else ""
            lines.append(f"  {self.key}={number}  {option.label}{sample}")
        return "\n".join(lines)


class NeedsDecision(InputError):
    """A refusal that a choice would settle. A proposal asks it as a question."""

    def __init__(self, question: Question, advice: str) -> None:
        super().__init__(f"{question.text} {advice}")
        self.question = question


class Stopped(InputError):
    """The user has answered STOP."""


class Interview:
    """The questions of one proposal, the answers given so far, and the notes on what was taken."""

    def __init__(self, answers: Mapping[str, int] | None = None) -> None:
        self.answers = dict(answers or {})  # a question's key -> its option, counted from 1
        self.asked: list[Question] = []
        self.notes: list[str] = []

    def ask(self, key: str, text: str, options: Iterable[Option]) -> int:
        """The position of the chosen option. Until there is an answer, the first stands in."""
        key = re.sub(r"[^\w.]+", "-", key).strip("-")  # as it is typed on a command line
        question = Question(key, text, list(options))
        self.asked.append(question)
        position = self.answers[key] - 1 if self._is_answered(question) else 0
        if question.options[position] is STOP:
            raise Stopped(f"The reading was stopped at this question. {text}")
        return position

    def choose(self, key: str, text: str, options: list[Option]) -> dict[str, Any]:
        """As `ask`, but gives what the chosen option adds to the layout."""
        return options[self.ask(key, text, options)].changes

    def _is_answered(self, question: Question) -> bool:
        return 1 <= self.answers.get(question.key, 0) <= len(question.options)

    @property
    def open(self) -> list[Question]:
        return [question for question in self.asked if not self._is_answered(question)]


def merge(values: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """Adds to a layout's values: sections are merged, lists are lengthened and the rest is replaced."""
    for key, change in changes.items():
        if isinstance(change, Mapping):
            merge(values.setdefault(key, {}), change)
        elif isinstance(change, list):
            values[key] = [*values.get(key, []), *change]
        else:
            values[key] = change
