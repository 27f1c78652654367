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
@options.by
@options.missed
def stays(paths: list[Path], layout: str | None, missed: MissedRule, split_by: str, **_: Any) -> None:
    """Count stays in every subset that applies. Needs no Stan."""
    loaded = options.load(paths, layout)
    if not isinstance(loaded.source, Reading):  # a study file has its own rule for missed trials
        missed = loaded.about.regression.missed
    if not split_by:
        print_table(stay_counts(loaded.data, missed))
        return
    data, by = loaded.data, options.grouping(split_by, loaded.data)
    by.check(data)
    groups = by.of_trials(data).rename("participant" if by.is_participant else "group")
    print_table(stay_counts(data, missed, groups))
