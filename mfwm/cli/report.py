"""The command that writes the report."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mfwm.analysis import registry
from mfwm.analysis.assumptions.check import Assumptions
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.follow_up.sampling import Sampling
from mfwm.analysis.grouping import Grouping
from mfwm.analysis.kept import Result, Together, opened
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.manuscript.methods import Methods
from mfwm.analysis.manuscript.table_one import TableOne
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.section import Analysis
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.stays.robustness import Robustness
from mfwm.analysis.stored_fit import StoredFit
from mfwm.cli import options
from mfwm.cli.output import as_asked, exit_by_diagnostics, fitted, note
from mfwm.engine import results
from mfwm.errors import InputError, listed
from mfwm.models.regression import Regression
from mfwm.report import html
from mfwm.sharing import study
from mfwm.sharing.shared import Shared, share
from mfwm.store import archive, datasets, formats
from mfwm.store.archive import write_whole
from mfwm.store.datasets import Held, Kept
from mfwm.trials.dataset import DataSet

BY_NAME = [
    "quality",
    "table-one",
    "methods",
    "diagnostics",
    "lags",
    "reversals",
    "reliability",
    "scores",
    "response-times",
    "paper",
    "rival-accounts",
]  # for a message


def _usual(name: str, model: Regression, by: Grouping, others: Sequence[Result], data: DataSet) -> Analysis:
    if name == "scores":
        return Scores.usual(model, data.task)
    if name == "table-one":
        # Only those that are shared anyway, since a study file holds everyone's values of them.
        used = {
            name
            for each in others
            for own in each.analysis.main_models(data)
            for name in own.covariates.columns
        }
        return TableOne(
            by=by,
            covariates=tuple(name for name in data.covariates.columns if name in used),
            missed=model.missed,
        )
    if name == "methods":
        return Methods.of([each.analysis for each in others], data, model)
    if name == "diagnostics":
        return Sampling(model=model)
    kind = registry.kinds()[name]
    given = {"regression": model, "by": by}
    return kind.checked(**{field: value for field, value in given.items() if field in kind.model_fields})


def _kept_in(file: str, data: DataSet) -> list[Kept]:
    if not Path(file).is_file():
        raise InputError(f"{file}: there is no such file or analysis. Analyses are: {listed(BY_NAME, 20)}.")
    try:
        content = formats.analyses_file(json.loads(Path(file).read_bytes()), data.covariates.columns)
        if archive.is_newer(content["format"]):
            raise InputError(f"{file} was written by a newer mfwm. Upgrade to use it.")
        return [Kept.checked(**each) for each in content["kept"]]
    except (ValueError, TypeError, LookupError):
        raise InputError(f"{file} is not a list of analyses, as a report's analyses.json is.") from None


def _results(
    loaded: options.Loaded, own: Held, asked: Sequence[str], names: Sequence[str], robust: bool
) -> list[Result]:
    """Those of a study file or of --analysis FILE, with the usual ones wherever options ask for them."""
    model, files = own.about.regression, [text for text in asked if text not in registry.kinds()]
    kept = [each for file in files for each in _kept_in(file, own.stored)] if files else own.about.kept
    given = [opened(each, own, lambda key: loaded.others.get(key) or datasets.held(key)) for each in kept]
    complete = bool(files) or any(not isinstance(each.analysis, StoredFit) for each in given)
    usual: list[Analysis] = []
    by = options.grouping(click.get_current_context().params["split_by"], own.stored)
    if not complete or any(map(options.was_given, [*Regression.model_fields, "formulas", "split_by"])):
        usual += [Compare(regression=model, by=by), *([Effects(model=model)] if model.covariates else [])]
        usual += [Assumptions(regression=model)] if own.stored.task.has_transitions else []
    if robust and (not complete or options.was_given("robust")):
        usual.append(Robustness(regression=model))
    if names:
        accounts = Accounts.checked(
            names=tuple(dict.fromkeys(names)), moderators=model.moderators, seed=model.seed
        )
        usual += [accounts, *(Estimates(model=accounts.model(name)) for name in names)]
    replaced = {type(analysis) for analysis in usual if not isinstance(analysis, Estimates)}
    given = [
        each for each in given if type(each.analysis) not in (replaced if robust else {*replaced, Robustness})
    ]
    everything = [*given, *map(Result, usual)] if complete else [*map(Result, usual), *given]
    for name in sorted((text for text in asked if text not in files), key=lambda name: name == "methods"):
        everything.append(Result(_usual(name, model, by, everything, own.analysed)))
    everything = [replace(each, analysis=as_asked(each.analysis)) for each in everything]
    return list({each.analysis.identity: each for each in everything}.values())


def _mention_other_fits(shared: Shared, data: DataSet) -> None:
    """What happens to be in the store never goes into a report unasked."""
    shown = {fit.id for fit in [*shared.fits.values(), *(each.fit for each in shared.listed_fits)]}
    unshown = [fit.model for fit in results.stored_for(data) if fit.id not in shown]
    if names := {model.rule_name: None for model in unshown if model.rule_name}:
        note(f"The store has fits of {listed(names)} that are not in the report. Add one with --model.")


@click.command()
@options.analysed
@options.by
@click.option("--out", type=options.FILE, required=True, metavar="FILE.html")
@click.option(
    "--study", "study_file", type=options.FILE, metavar="FILE.mfwm", help="Write the study file too."
)
@options.regression
@click.option("--robustness/--no-robustness", "robust", default=True, help="Run the robustness table's fits.")
@click.option(
    "--model",
    "names",
    type=options.RULE,
    multiple=True,
    help="Fit this learning model too. May be repeated.",
)
@options.rules
@click.option(
    "--analysis",
    "asked",
    multiple=True,
    metavar="NAME|FILE",
    help="Add an analysis, such as lags or reliability, or repeat those in a report's analyses.json.",
)
@click.option("--keep-ids", is_flag=True, help="Show participant ids, file names and the layout.")
def report(
    paths: list[Path],
    layout: str | None,
    out: Path,
    study_file: Path | None,
    robust: bool,
    names: list[str],
    asked: list[str],
    keep_ids: bool,
    **_: Any,
) -> None:
    """Write the reviewer's report: one HTML file that opens offline."""
    options.check_name(out, "--out", [".html", ".htm"])
    if study_file:
        options.check_name(study_file, "--study", [study.SUFFIX])
    loaded = options.load(paths, layout)
    own = Held(loaded.stored, loaded.about, loaded.left_out)
    chosen = _results(loaded, own, asked, names, robust)
    fitted(Together(analyses=tuple(result.analysis for result in chosen)), loaded.data)
    shared = share(own, chosen, keep_ids)
    _mention_other_fits(shared, loaded.data)
    write_whole(out, html.report(shared).encode())
    note(f"Wrote {out}.")
    if study_file:
        write_whole(study_file, study.to_bytes(shared))
        note(f"Wrote {study_file}.")
    exit_by_diagnostics(shared.fits.values())
