"""The command that proposes a layout."""

from pathlib import Path

import click

from mfwm import labels
from mfwm.cli.output import note
from mfwm.errors import InputError
from mfwm.reading.files import from_paths
from mfwm.reading.grids import to_grids
from mfwm.reading.understand import understand
from mfwm.store import layouts


def _parsed(answers: tuple[str, ...]) -> dict[str, int]:
    found = {}
    for answer in answers:
        key, _, number = answer.rpartition("=")
        if not key or not number.isdecimal():
            raise InputError(
                f"--answer {answer}: give a question's key and an option's number, such as choice=1."
            )
        found[key] = int(number)
    return found


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH...")
@click.option("--answer", multiple=True, metavar="KEY=NUMBER", help="Answers a question. May be repeated.")
def layout(paths: list[Path], answer: tuple[str, ...]) -> None:
    """Print the layout that the files seem to have, as TOML for --layout."""
    answers = _parsed(answer)
    found = understand(to_grids(from_paths(paths)), layouts.saved().values(), answers)
    if found.layout and (found.open or found.refusal):
        # A draft to edit, which no command reads until its line `undecided` is gone.
        undecided = [question.text for question in found.open] or [str(found.refusal)]
        click.echo(found.layout.but(undecided=undecided).to_toml().encode(), nl=False)
    reading = found.settled()
    if unknown := answers.keys() - {question.key for question in found.questions}:
        raise InputError(f"--answer {min(unknown)}: these files raise no such question.")
    data = reading.data
    note(
        f"This layout reads {labels.count(len(data.trials), 'trial')} of "
        f"{labels.count(len(data.participants), 'participant')}."
    )
    for sentence in reading.notes:
        note(sentence)
    for reason, rows in reading.left_out.groupby("reason", sort=False):
        note(
            f"Left out, {reason}: {labels.count(rows['count'].sum(), 'row')} in "
            f"{labels.count(len(rows), 'file')}."
        )
    click.echo(reading.layout.to_toml().encode(), nl=False)
