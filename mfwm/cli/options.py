"""Options that several commands share. Most are named after a field of the settings that they fill."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import Any, TypeVar

import click
import pandas as pd

from mfwm.cli.output import note
from mfwm.errors import InputError, listed
from mfwm.models.regression import PRIOR_SD, VARYING
from mfwm.reading import layout as layouts
from mfwm.reading.read import read
from mfwm.settings import DEFAULT_SEED, MAX_SEED, Settings
from mfwm.sharing import study
from mfwm.store.datasets import About
from mfwm.trials import exclusions
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import Exclusions
from mfwm.trials.pairs import MISSED_RULES

Command = Callable[..., Any]
Chosen = TypeVar("Chosen", bound=Settings)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


seed = click.option("--seed", type=click.IntRange(0, MAX_SEED), default=DEFAULT_SEED)
missed = click.option(
    "--missed", type=click.Choice(MISSED_RULES), default="bridge", help="Pair across missed trials, or not."
)
varying = click.option(
    "--varying", type=click.Choice(VARYING), default="all", help="What differs between participants."
)
controls = click.option(
    "--controls/--no-controls", default=True, help="The predictors best_choice and best_state."
)
regression = together(
    varying,
    missed,
    controls,
    click.option(
        "--covariate", metavar="COLUMN", help="A participant covariate that interacts with every term."
    ),
    click.option("--prior-sd", type=float, default=PRIOR_SD),
    seed,
)
data = together(
    click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH..."),
    click.option(
        "--layout", metavar="FILE", help="A layout file, or a built-in layout's name. [default: recognised]"
    ),
    click.option(
        "--max-missed", type=float, metavar="SHARE", help="Exclude those who missed more than this share."
    ),
    click.option(
        "--max-one-response",
        type=float,
        metavar="SHARE",
        help="Exclude those who gave one response more often.",
    ),
    click.option("--max-fast", type=float, metavar="SHARE", help="Exclude those with more fast responses."),
    click.option(
        "--fast-seconds", type=float, default=Exclusions().fast_seconds, help="What counts as fast."
    ),
    click.option(
        "--exclude", "by_hand", multiple=True, metavar="ID", help="Exclude a participant. May be repeated."
    ),
    click.option(
        "--skip-first",
        type=int,
        default=0,
        metavar="N",
        help="Skip each condition and visit's first N trials.",
    ),
)


def given(start: Chosen) -> Chosen:
    """`start` with the fields that the user gave on the command line."""
    context = click.get_current_context()
    typed = click.core.ParameterSource.COMMANDLINE
    fields = [name for name in type(start).model_fields if context.get_parameter_source(name) is typed]
    return start.but(**{name: context.params[name] for name in fields})


@dataclass(frozen=True)
class Loaded:
    stored: DataSet
    about: About  # with the exclusions and the regression settings that hold for this command
    left_out: pd.DataFrame

    @property
    def data(self) -> DataSet:
        return exclusions.apply(self.stored, self.about.exclusions)


def load(paths: Sequence[Path], layout: str | None) -> Loaded:
    """A study file brings its own settings and fits. Options that are given win over its settings."""
    if any(path.suffix == study.SUFFIX for path in paths):
        if len(paths) > 1 or not paths[0].is_file():
            raise InputError(f"{paths[0]}: a study file must exist, and be the only path.")
        opened = study.read(paths[0].read_bytes(), str(paths[0]))
        folder = Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))
        stored, about, left_out = opened.shelved_in(folder), opened.about, opened.left_out
    else:
        reading = read(paths, layouts.load(layout) if layout else None)
        stored, left_out = reading.data, reading.left_out
        about = About.of(reading, stored.name).but(regression={})
    about = about.but(exclusions=given(about.exclusions), regression=given(about.regression))
    kind = "simulated participants" if stored.simulated else "participants"
    note(f"Read {len(stored.trials):,} trials of {len(stored.participants):,} {kind}.")
    for sentence in about.notes:
        note(sentence)
    for reason, rows in left_out.groupby("reason", sort=False):
        places = [
            f"{row.file}"
            + f" (rows {shorten(str(row.rows), 40, placeholder=' …')})" * (row.rows != "whole file")
            for row in rows.itertuples()
        ]
        note(f"Left out, {reason}: {listed(places, 3)}.")
    for row in exclusions.excluded(stored, about.exclusions).itertuples():
        note(f"Excluded {row.participant}: {row.reason}.")
    return Loaded(stored, about, left_out)
