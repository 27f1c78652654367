"""The command that only counts. It has a module of its own, so that it starts without the models."""

from pathlib import Path
from typing import Any

import click

from mfwm.cli import options
from mfwm.cli.output import print_table
from mfwm.reading.read import Reading
from mfwm.trials.pairs import MissedRule, stay_counts


@click.command()
@options.data
@options.missed
def stays(paths: list[Path], layout: str | None, missed: MissedRule, **_: Any) -> None:
    """Count stays in every subset that applies. Needs no Stan."""
    loaded = options.load(paths, layout)
    if not isinstance(loaded.source, Reading):  # a study file has its own rule for missed trials
        missed = loaded.about.regression.missed
    print_table(stay_counts(loaded.data, missed))
