"""The commands about learning models: fit, compare and values."""

from pathlib import Path
from typing import Any

import click

from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.best_accounts import BestAccounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.learning.values import TrialValues
from mfwm.cli import follow_up, options
from mfwm.cli.output import show
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.learning.model import has_own_means
from mfwm.trials.dataset import DataSet

MODEL_HELP = "A rule with any modifiers, as in model-based+stickiness, or the file of your own rule."
one_model = options.together(
    click.option("--model", "name", type=options.RULE, required=True, help=MODEL_HELP),
    options.rules,
    click.option(
        "--by-condition/--no-by-condition",
        help="Group means and slopes for each condition, with contrasts. [default: with covariates]",
        show_default=False,
    ),
    options.covariates,
    options.shifting,
    options.seed,
)


def _model(name: str, data: DataSet) -> Learning:
    covariates = options.given_covariates(data)
    by_condition = bool(covariates) and has_own_means(data)
    return options.given(Learning.checked(name=name, covariates=covariates, by_condition=by_condition))


@click.command()
@options.analysed
@one_model
@options.follow_up
@click.option("--participants", "each", is_flag=True, help="Print each participant's estimates instead.")
def fit(paths: list[Path], layout: str | None, name: str, each: bool, **_: Any) -> None:
    """Fit a hierarchical learning model."""
    data = options.load(paths, layout).data
    model = _model(name, data)
    if each and (options.was_given("within") or options.was_given("equivalent")):
        raise InputError("--within and --equivalent are about the group, so leave out --participants.")
    follow_up.show(
        Estimates(model=model), data, [Effects(model=model, picture=False)] if model.covariates else []
    )


@click.command()
@options.analysed
@click.option("--model", "names", type=options.RULE, multiple=True, help=f"{MODEL_HELP} Give two or more.")
@options.rules
@options.shifting
@options.seed
@click.option("--participants", "each", is_flag=True, help="Print each participant's best account instead.")
def compare(paths: list[Path], layout: str | None, names: list[str], each: bool, **_: Any) -> None:
    """Rank learning models by how well they predict the choices (PSIS-LOO)."""
    if len(set(names)) < 2:
        raise InputError("Give two or more models, as in --model model-based+stickiness --model hybrid.")
    show(
        options.given((BestAccounts if each else Accounts).checked(names=names)).but(
            names=tuple(dict.fromkeys(names))
        ),
        options.load(paths, layout).data,
    )


@click.command()
@options.data
@one_model
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter for everyone; the others take their defaults. [default: each participant's fit]",
)
def values(paths: list[Path], layout: str | None, name: str, assignments: list[str], **_: Any) -> None:
    """Print each trial's log likelihood, values and prediction errors. With --set it needs no Stan."""
    if assignments and (options.was_given("formulas") or options.was_given("by_condition")):
        raise InputError("With --set nothing is fitted, so leave out --covariate and --by-condition.")
    given = options.parsed_values(assignments) if assignments else None
    data = options.load(paths, layout).data
    show(TrialValues.checked(model=_model(name, data), values=given), data)
