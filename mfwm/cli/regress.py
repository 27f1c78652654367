"""The command that fits the regressions."""

from pathlib import Path
from typing import Any

import click

from mfwm import labels
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.stays.compare import Compare
from mfwm.cli import options
from mfwm.cli.follow_up import show
from mfwm.cli.output import note
from mfwm.errors import InputError
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.tasks import SUBSETS
from mfwm.tasks.form import ALL


@click.command()
@options.analysed
@click.option("--subset", type=click.Choice(SUBSETS), help="[default: every subset]")
@click.option(
    "--outcome",
    type=click.Choice(["stay", "rt1", "rt2"]),
    default="stay",
    help="Staying, or the response time at the first or second stage.",
)
@click.option("--previous-outcome", is_flag=True, help="Add the previous trial's reward to the model of rt2.")
@options.regression
@options.follow_up
def regress(
    paths: list[Path], layout: str | None, subset: str | None, outcome: str, within: list[str], **_: Any
) -> None:
    """Fit the hierarchical regression of stays, or of response times."""
    loaded = options.load(paths, layout)
    data, model = loaded.data, loaded.about.regression
    if options.was_given("previous_outcome") and outcome != "rt2":
        raise InputError("Only rt2 can do without the previous outcome, so leave out --previous-outcome.")
    if outcome != "stay":
        unused = [name for name in ("missed", "controls", "prior_sd") if options.was_given(name)]
        if subset not in (None, ALL):
            unused.append("subset")
        if unused:
            names = labels.joined(f"--{name.replace('_', '-')}" for name in unused)
            raise InputError(f"Response times are analysed trial by trial, so leave out {names}.")
        timed = options.given(ResponseTimes(covariates=model.covariates, stage=1 if outcome == "rt1" else 2))
        if outcome == "rt2" and "reward" in within:
            timed = timed.but(previous_outcome=True)
        show(Slowing(model=timed), data, [Effects(model=timed, picture=False)] if model.covariates else [])
        return
    if loaded.about.published and model.varying != "intercept":
        note("This is the published data. The paper's numbers come from --varying intercept.")
    effects = [Effects(model=model.but(subset=subset or ALL), picture=False)] if model.covariates else []
    show(Compare(regression=model, subsets=(subset,) if subset else ()), data, effects)
