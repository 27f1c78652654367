"""Commands about people's scores, the scores' reliability, and the effects of earlier trials."""

from pathlib import Path
from typing import Any

import click

from mfwm.analysis.beside_agents import BesideAgents
from mfwm.analysis.lags import Lags
from mfwm.analysis.reliability.agreement import SPLITS, Reliability
from mfwm.analysis.reversals import Reversals
from mfwm.analysis.scores.table import Scores
from mfwm.cli import options, output
from mfwm.rules import rule_named
from mfwm.tasks.form import ALL

subset = click.option("--subset", default=ALL, metavar="NAME", help="The pairs of trials that count.")
learning = click.option("--model", type=options.RULE, help="A learning model, whose parameters are added.")
raw = click.option("--raw", is_flag=True, help="Fit no regression. Without --model, this needs no Stan.")
scoring = options.together(
    options.analysed, subset, learning, raw, options.varying, options.missed, options.controls, options.seed
)


@click.command()
@scoring
@options.rules
def scores(paths: list[Path], layout: str | None, model: str | None, raw: bool, **_: Any) -> None:
    """A row of scores for each participant, condition and visit, ready for R or SPSS."""
    loaded = options.load(paths, layout)
    table_only = Scores(regression=loaded.about.regression, fitted=not raw, learning=model, x="", y="")
    output.show(table_only, loaded.data)


@click.command()
@scoring
@click.option(
    "--visits", type=(int, int), default=(1, 2), metavar="N N", help="The two visits to compare, by number."
)
@click.option(
    "--split",
    type=click.Choice(list(SPLITS)),
    default="halves",
    help="The earlier and later half, or odd and even pairs.",
)
@options.rules
def reliability(
    paths: list[Path],
    layout: str | None,
    model: str | None,
    raw: bool,
    visits: tuple[int, int],
    split: str,
    **_: Any,
) -> None:
    """Split-half reliability, and retest reliability where there are two visits."""
    loaded = options.load(paths, layout)
    analysis = Reliability.checked(
        regression=loaded.about.regression, fitted=not raw, learning=model, between=visits, split=split
    )
    output.show(analysis, loaded.data)


beside_agents = options.together(
    options.analysed,
    click.option(
        "--agent", "agents", type=options.RULE, multiple=True, help="Add simulated agents. May be repeated."
    ),
    click.option("--fitted", is_flag=True, help="Give the agents the participants' fitted parameters."),
    options.seed,
    options.rules,
)


def _show_beside(kind: type[BesideAgents], paths: list[Path], layout: str | None) -> None:
    analysis, data = options.given(kind(agents=())), options.load(paths, layout).data
    for name in analysis.agents:
        rule_named(name, data.task)  # a command fits and simulates just what it is told to
    output.show(analysis, data)


@click.command()
@beside_agents
@click.option(
    "--no-controls", is_flag=True, help="Changes nothing: this regression has no control predictors."
)
def lags(paths: list[Path], layout: str | None, **_: Any) -> None:
    """How each of the last five trials bears on a choice. Needs no Stan."""
    _show_beside(Lags, paths, layout)


@click.command()
@beside_agents
def reversals(paths: list[Path], layout: str | None, **_: Any) -> None:
    """The share of correct choices around a reversal, on a task with blocks. Needs no Stan."""
    _show_beside(Reversals, paths, layout)
