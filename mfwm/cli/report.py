"""The command that writes the report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from mfwm.analysis import registry
from mfwm.analysis.accounts import Accounts
from mfwm.analysis.assumptions import Assumptions
from mfwm.analysis.compare import Compare
from mfwm.analysis.covariates import Effects
from mfwm.analysis.robustness import Robustness
from mfwm.analysis.section import Analysis, Fits
from mfwm.cli import options
from mfwm.cli.output import exit_by_diagnostics, fitted, note
from mfwm.engine import results
from mfwm.errors import InputError, listed
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.report import html
from mfwm.sharing import door, study
from mfwm.store.archive import write_whole
from mfwm.trials.dataset import DataSet

FILE = click.Path(dir_okay=False, path_type=Path)


def _asked_for(text: str, model: Regression) -> list[Analysis]:
    """From the name of an analysis, or a file with the settings of several."""
    if kind := registry.kinds().get(text):
        return [kind.checked(regression=model) if "regression" in kind.model_fields else kind.checked()]
    if not Path(text).is_file():
        raise InputError(
            f"{text}: there is no such file or analysis. Analyses are: {listed(registry.kinds(), 20)}."
        )
    try:
        return [registry.parse(settings) for settings in json.loads(Path(text).read_bytes())]
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{text} is not a list of analyses, as a report's analyses.json is.") from None


def _stored_accounts(data: DataSet, seed: int) -> list[str]:
    models = [fit.model for fit in results.stored_for(data)]
    learning = [model for model in models if isinstance(model, Learning)]
    return [model.name for model in learning if model == Learning(name=model.name, seed=seed)]


def _analyses(
    loaded: options.Loaded, asked: Sequence[str], names: Sequence[str], robust: bool
) -> list[Analysis]:
    """Those of a study file or of --analysis, with the usual ones wherever options ask for them."""
    model = loaded.about.regression
    listed_in_a_file = any(text not in registry.kinds() for text in asked)
    analyses = [] if listed_in_a_file else [registry.parse(settings) for settings in loaded.about.analyses]
    complete = listed_in_a_file or bool(analyses)
    added: list[Analysis] = []
    if not complete or any(map(options.was_given, [*Regression.model_fields, "formulas"])):
        added += [Compare(regression=model), Assumptions(regression=model)]
        if model.covariates:
            added.append(Effects(model=model))
    if robust and (not complete or options.was_given("robust")):
        added.append(Robustness(regression=model))
    if names or not complete:
        accounts = tuple(dict.fromkeys([*names, *_stored_accounts(loaded.data, model.seed)]))
        if accounts:
            added.append(Accounts.checked(names=accounts, seed=model.seed))
    replaced = {type(analysis) for analysis in added}
    if not robust:
        replaced.add(Robustness)
    analyses = [analysis for analysis in analyses if type(analysis) not in replaced] + added
    analyses += [analysis for text in asked for analysis in _asked_for(text, model)]
    return list({analysis.identity: analysis for analysis in analyses}.values())


def _check_name(path: Path, option: str, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes or not path.absolute().parent.is_dir():
        raise InputError(
            f"{path}: {option} needs a name that ends in {suffixes[0]}, in a folder that exists."
        )


@click.command()
@options.data
@click.option("--out", type=FILE, required=True, metavar="FILE.html")
@click.option("--study", "study_file", type=FILE, metavar="FILE.mfwm", help="Write the study file too.")
@options.regression
@click.option("--robustness/--no-robustness", "robust", default=True, help="Run the robustness table's fits.")
@click.option(
    "--model",
    "names",
    type=options.RULE,
    multiple=True,
    help="Fit this learning model too. Stored ones are always included.",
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
    _check_name(out, "--out", [".html", ".htm"])
    if study_file:
        _check_name(study_file, "--study", [study.SUFFIX])
    loaded = options.load(paths, layout)
    analyses = _analyses(loaded, asked, names, robust)
    for analysis in analyses:  # before any fit, so that a mistake costs no time
        analysis.check(loaded.data)
    found: Fits = {}
    for analysis in analyses:
        found = fitted(analysis, loaded.data, found)
    shared = door.shared(loaded.stored, loaded.about, loaded.left_out, analyses, keep_ids)
    write_whole(out, html.report(shared).encode())
    note(f"Wrote {out}.")
    if study_file:
        write_whole(study_file, study.to_bytes(shared))
        note(f"Wrote {study_file}.")
    exit_by_diagnostics(shared.fits.values())
