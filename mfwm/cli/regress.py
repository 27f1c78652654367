"""The command that fits the regressions."""

from pathlib import Path
from typing import Any

import click

from mfwm import labels
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.stays.compare import Compare
from mfwm.cli import options
from mfwm.cli.output import note, show
from mfwm.errors import InputError
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.tasks import SUBSETS
from mfwm.tasks.form import ALL


@click.command()
@options.data
@click.option("--subset", type=click.Choice(SUBSETS), help="[default: every subset]")
@click.option(
    "--outcome",
    type=click.Choice(["stay", "rt2"]),
    default="stay",
    help="Staying, or the second-stage response time.",
)
@options.regression
def regress(paths: list[Path], layout: str | None, subset: str | None, outcome: str, **_: Any) -> None:
    """Fit the hierarchical regression of stays, or of response times."""
    loaded = options.load(paths, layout)
    data, model = loaded.data, loaded.about.regression
    if outcome == "rt2":
        unused = [name for name in ("missed", "controls", "prior_sd") if options.was_given(name)]
        if subset not in (None, ALL):
            unused.append("subset")
        if unused:
            names = labels.joined(f"--{name.replace('_', '-')}" for name in unused)
            raise InputError(f"Response times are analysed trial by trial, so leave out {names}.")
        timed = options.given(ResponseTimes(covariates=model.covariates))
        show(Slowing(model=timed), data, [Effects(model=timed, picture=False)] if model.covariates else [])
        return
    if loaded.about.published and model.varying != "intercept":
        note("This is the published data. The paper's numbers come from --varying intercept.")
    effects = [Effects(model=model.but(subset=subset or ALL), picture=False)] if model.covariates else []
    show(Compare(regression=model, subsets=(subset,) if subset else ()), data, effects)
