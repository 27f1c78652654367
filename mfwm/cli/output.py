"""Tables go to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterable

import click
import pandas as pd

from mfwm.models.request import Fit
from mfwm.progress import Progress
from mfwm.tables import to_csv

FAILED_DIAGNOSTICS = 3  # exit code


def printable(text: str) -> str:
    """So that a name from a file can't send the terminal commands."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def print_table(table: pd.DataFrame) -> None:
    click.echo(to_csv(table).encode(), nl=False)


def progress(title: str) -> Progress:
    """A line for each step and each quarter of it, which reads well in a cluster's log too."""
    said: set[tuple[str, int]] = set()

    def say(message: str, fraction: float, setup: bool = False) -> None:
        if (step := (message, int(4 * fraction))) not in said and message not in (
            "Starting",
            "Waiting for its turn",
        ):
            said.add(step)
            note(f"{title}: {message}" + f" ({fraction:.0%})" * (0.25 <= fraction < 1))

    return say


def exit_by_diagnostics(fits: Iterable[Fit]) -> None:
    if not all(fit.passed for fit in fits):
        note("A fit FAILED its diagnostics even with more effort. Don't report its numbers.")
        sys.exit(FAILED_DIAGNOSTICS)
