"""The commands that write a paper's Table 1 and its methods."""

from pathlib import Path
from typing import Any

import click

from mfwm.analysis.kept import opened
from mfwm.analysis.manuscript.methods import Methods
from mfwm.analysis.manuscript.table_one import TableOne
from mfwm.analysis.stays.compare import Compare
from mfwm.cli import options, output
from mfwm.models.learning import Learning
from mfwm.models.learning.model import has_own_means
from mfwm.store.datasets import Held


@click.command("table-one")
@options.analysed
@options.by
@options.missed
def table_one(paths: list[Path], layout: str | None, split_by: str, **_: Any) -> None:
    """Covariates, trials and raw scores by group. Needs no Stan."""
    loaded = options.load(paths, layout)
    table = TableOne.usual(loaded.data, loaded.about.regression.missed)
    output.show(table.but(by=options.grouping(split_by, loaded.data)), loaded.data)


@click.command()
@options.data
@options.regression
@click.option(
    "--model",
    "names",
    type=options.RULE,
    multiple=True,
    help="Describe this learning model too. May be repeated.",
)
@click.option("--ranked", is_flag=True, help="Say that those models were compared by cross-validation.")
@options.rules
def methods(paths: list[Path], layout: str | None, names: list[str], ranked: bool, **_: Any) -> None:
    """Print the methods as prose: of a study file's kept results, or else of the regression."""
    loaded = options.load(paths, layout)
    data, model, held = (
        loaded.data,
        loaded.about.regression,
        Held(loaded.stored, loaded.about, loaded.left_out),
    )
    kept = [opened(each, held, loaded.others.get).analysis for each in loaded.about.kept]
    usual = Methods.of(kept or [Compare(regression=model)], data, model)
    learning = [
        Learning(
            name=name,
            covariates=model.covariates,
            moderators=model.moderators,
            seed=model.seed,
            by_condition=bool(model.covariates) and has_own_means(data),
        )
        for name in names
    ]
    output.show(usual.but(models=(*usual.models, *learning), ranked=usual.ranked or ranked), data)
