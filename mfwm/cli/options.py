"""Options that several commands share. Most are named after a field of the settings that they fill.

Every command imports this module, so it imports the models, rules and store only where they are used.
"""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any, TypeVar

import click
import pandas as pd

from mfwm import labels
from mfwm.cli import rule_option
from mfwm.cli.output import note
from mfwm.errors import InputError, listed
from mfwm.reading import layout as layouts
from mfwm.reading.read import Reading, read
from mfwm.settings import DEFAULT_SEED, MAX_SEED, Settings
from mfwm.trials import exclusions
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import Exclusions
from mfwm.trials.pairs import MISSED_RULES

if TYPE_CHECKING:
    from mfwm.analysis.grouping import Grouping
    from mfwm.models.covariates import Covariates
    from mfwm.store.datasets import About, Held

Command = Callable[..., Any]
Chosen = TypeVar("Chosen", bound=Settings)
STUDY_SUFFIX = ".mfwm"
FILE = click.Path(dir_okay=False, path_type=Path)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


class RuleName(click.ParamType):
    """A rule's name with any modifiers. The file of a researcher's own rule can stand for its name."""

    name = "name"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from mfwm.rules.finding import use_file

        file, suffix, modifiers = value.rpartition(".py")
        if not suffix or modifiers[:1] not in ("", "+"):
            return value
        names = use_file(file + suffix)
        if len(names) > 1:
            raise InputError(
                f"{file}{suffix} has several rules: {listed(names)}. Give the file to --rule, and name one."
            )
        return names[0] + modifiers


RULE = RuleName()
rules = rule_option
seed = click.option("--seed", type=click.IntRange(0, MAX_SEED), default=DEFAULT_SEED)
missed = click.option(
    "--missed", type=click.Choice(MISSED_RULES), default="bridge", help="Pair across missed trials, or not."
)
controls = click.option(
    "--controls/--no-controls", default=True, help="The predictors best_choice and best_state."
)
covariates = together(
    click.option(
        "--covariate",
        "formulas",
        multiple=True,
        metavar="FORMULA",
        help='A covariate, or a formula such as "group * medication + age". Repeated ones add up.',
    ),
    click.option("--levels", multiple=True, metavar="NAME=A,B", help="A category's levels, in order."),
    click.option("--cut", multiple=True, metavar="NAME=13,18", help="Cut a number into groups here."),
)
moderator = click.option(
    "--moderator",
    "moderators",
    multiple=True,
    metavar="NAME",
    help="A column that differs between trials, or progress. May be repeated.",
)
shifting = together(
    moderator,
    click.option(
        "--on",
        multiple=True,
        metavar="PARAMETER",
        help="What the moderator shifts. May be repeated. [default: w, or beta_mb and beta_mf, or beta]",
    ),
)


def varying(command: Command) -> Command:
    from mfwm.models.regression.hierarchy import VARYING

    meaning = "What differs between participants."
    return click.option("--varying", type=click.Choice(VARYING), default="all", help=meaning)(command)


def regression(command: Command) -> Command:
    """The stay regression's settings, which `load` puts into `about.regression`."""
    from mfwm.models.regression.hierarchy import PRIOR_SD

    prior = click.option("--prior-sd", type=float, default=PRIOR_SD, help="Of the group means.")
    return together(varying, missed, controls, covariates, moderator, prior, seed)(command)


layout_file = click.option(
    "--layout", metavar="FILE", help="A layout file, or a built-in layout's name. [default: worked out]"
)
files = together(
    click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH..."),
    layout_file,
)
data = together(
    files,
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
        "--min-performance",
        type=float,
        metavar="RATE",
        help="Exclude those whose reward rate, less that of chance, is lower.",
    ),
    click.option(
        "--exclude", "by_hand", multiple=True, metavar="ID", help="Exclude a participant. May be repeated."
    ),
    click.option(
        "--skip-first",
        type=int,
        default=0,
        metavar="N",
        help="Don't score the first N trials of each visit. Learning models still learn from them.",
    ),
    click.option("--subjects", is_flag=True, help="Say subjects, because these aren't people."),
)

# For the commands that show an analysis, which `output.show` reads.
both = click.option(
    "--with-and-without", "both", is_flag=True, help="Give the result without the exclusions too."
)
analysed = together(data, both)
follow_up = together(
    click.option(
        "--within",
        multiple=True,
        metavar="NAME",
        help="Add simple effects at each level of a covariate, a moderator or reward. Several are crossed.",
    ),
    click.option(
        "--equivalent",
        type=click.FloatRange(0, math.inf, min_open=True, max_open=True),
        metavar="BOUND",
        help="Add the probability that each effect lies within ±BOUND.",
    ),
    click.option("--draws", type=FILE, metavar="FILE.csv", help="Save the group's draws."),
    click.option(
        "--participant-draws",
        type=FILE,
        metavar="FILE.csv",
        help="Save them thinned, with each participant's.",
    ),
)
by = click.option(
    "--by",
    "split_by",
    default="",
    metavar="NAME[=CUTS]",
    help="Split by a covariate, as in group or age=13,18, or by a moderator or participant.",
)


def grouping(text: str, data: DataSet) -> "Grouping":
    """From --by."""
    from mfwm.analysis.grouping import Grouping

    name, _, cuts = (text, "", "") if text in data.covariates else text.partition("=")
    return Grouping.checked(name=name, cuts=cuts.split(",") if cuts else ())


def check_name(path: Path, option: str, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes or not path.absolute().parent.is_dir():
        raise InputError(
            f"{path}: {option} needs a name that ends in {suffixes[0]}, in a folder that exists."
        )


def was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def given(start: Chosen) -> Chosen:
    """`start` with the fields that the user gave on the command line."""
    typed = click.get_current_context().params
    return start.but(**{name: typed[name] for name in type(start).model_fields if was_given(name)})


def _lists(assignments: Sequence[str], used: list[str]) -> dict[str, list[str]]:
    """From options such as --cut age=13,18."""
    found = {}
    for assignment in assignments:
        name, _, items = assignment.partition("=")
        if name not in used or not items:
            raise InputError(
                f"{assignment!r} should read NAME=A,B, for one of the covariates given to --covariate: "
                f"{listed(used) or 'none'}."
            )
        found[name] = [item.strip() for item in items.split(",")]
    return found


def given_covariates(data: DataSet) -> "Covariates":
    """A column's own name needs no quoting, whatever characters it has."""
    from mfwm.models.covariates import Covariates
    from mfwm.models.formula import parse

    typed = click.get_current_context().params
    terms: list[tuple[str, ...]] = []
    for text in typed["formulas"]:
        terms += [(text,)] if text in data.covariates else parse(text)
    used = Covariates.of(terms).columns
    return Covariates.of(terms, orders=_lists(typed["levels"], used), cuts=_lists(typed["cut"], used))


def parsed_values(assignments: Sequence[str]) -> dict[str, float]:
    """From options such as --set w=0.3."""
    values = {}
    for assignment in assignments:
        name, _, number = assignment.partition("=")
        try:
            values[name.strip()] = float(number)
        except ValueError:
            raise InputError(f"{assignment!r} should read NAME=NUMBER, as in beta=5.") from None
    return values


@dataclass(frozen=True)
class Loaded:
    stored: DataSet
    left_out: pd.DataFrame
    exclusions: Exclusions  # those that hold for this command
    source: "Reading | About"  # the files as they were read, or what came in a study file
    others: Mapping[str, "Held"] = field(
        default_factory=dict
    )  # the data sets that a study's comparisons show

    @property
    def data(self) -> DataSet:
        return exclusions.apply(self.stored, self.exclusions)

    @cached_property
    def about(self) -> "About":
        """With the exclusions and the regression's settings that hold for this command."""
        from mfwm.store.datasets import About

        about = self.source
        if isinstance(about, Reading):
            about = About.of(about, self.stored.name).but(regression={})
        model = given(about.regression)
        if any(map(was_given, ["formulas", "levels", "cut"])):
            model = model.but(covariates=given_covariates(self.stored))
        return about.but(exclusions=self.exclusions, regression=model, subjects=self.stored.subjects)


def read_files(paths: Sequence[Path], layout: str | None) -> Reading:
    from mfwm.store.layouts import saved

    return read(paths, layouts.load(layout) if layout else None, saved().values())


def _open_study(paths: Sequence[Path]) -> Loaded:
    from mfwm.sharing import study

    if len(paths) > 1 or not paths[0].is_file():
        raise InputError(f"{paths[0]}: a study file must exist, and be the only path.")
    opened = study.read(paths[0].read_bytes(), str(paths[0]))
    folder = Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))
    held = opened.with_fits_in(folder)
    others = {
        key: other.with_fits_in(folder / str(number))
        for number, (key, other) in enumerate(opened.others.items())
    }
    return Loaded(held.stored, held.left_out, given(held.about.exclusions), held.about, others)


def _place(file: str, rows: str) -> str:
    return file if rows == "whole file" else f"{file} (rows {shorten(rows, 40, placeholder=' …')})"


def load(paths: Sequence[Path], layout: str | None) -> Loaded:
    """A study file brings its own settings and fits. Options that are given win over its settings."""
    if any(path.suffix == STUDY_SUFFIX for path in paths):
        loaded = _open_study(paths)
    else:
        reading = read_files(paths, layout)
        loaded = Loaded(reading.data, reading.left_out, given(Exclusions()), reading)
    if was_given("subjects"):
        loaded = replace(loaded, stored=replace(loaded.stored, subjects=True))
    stored = loaded.stored
    people = labels.count(
        len(stored.participants), "simulated participant" if stored.simulated else "participant"
    )
    note(f"Read {labels.count(len(stored.trials), 'trial')} of {stored.worded(people)}.")
    for sentence in loaded.source.notes:
        note(sentence)
    for reason, rows in loaded.left_out.groupby("reason", sort=False):
        places = [_place(str(row.file), str(row.rows)) for row in rows.itertuples()]
        note(f"Left out, {reason}: {listed(places, 3)}.")
    for row in exclusions.excluded(stored, loaded.exclusions).itertuples():
        note(f"Excluded {row.participant}: {row.reason}.")
    return loaded
