"""The commands that read data: stays, regress, fit, report and benchmark."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from mfwm.analysis import learning, robustness
from mfwm.cli import options
from mfwm.cli.output import exit_by_diagnostics, note, print_table, progress
from mfwm.engine import fits
from mfwm.errors import InputError
from mfwm.models.learning import LEARNING_MODELS, Learning, LearningName
from mfwm.models.request import Fit, Request
from mfwm.reading.read import read
from mfwm.store.archive import write_whole
from mfwm.trials.pairs import SUBSET_MEANINGS, filled_subsets, subsets


def _fit_all(requests: list[Request]) -> list[Fit]:
    for request in requests:
        request.model.check(request.data)
    fits.want(requests)  # all at once, so that a machine with more cores runs several
    found = []
    for request in requests:
        found.append(fits.fit(request, progress(request.model.title)))
        note(f"{request.model.title}: {found[-1].diagnostics}: {found[-1].diagnostics.verdict}.")
    return found


@click.command()
@options.data
@click.option("--subset", type=click.Choice(list(SUBSET_MEANINGS)), help="[default: every subset]")
@options.regression
def regress(paths: list[Path], layout: str | None, subset: str | None, **_: Any) -> None:
    """Fit the hierarchical logistic regression of stays."""
    loaded = options.load(paths, layout)
    data, model = loaded.data, loaded.about.regression
    chosen = [subset] if subset else filled_subsets(data, model.missed) or subsets(data)
    for empty in [] if subset else sorted(set(subsets(data)) - set(chosen)):
        note(f"The subset {empty} has no pairs, so it is left out.")
    for sentence in model.describe(data):
        note(sentence)
    if loaded.about.published and model.varying == "all":
        note("This is the published data. The paper's numbers come from --varying intercept.")
    found = _fit_all([Request(data, model.but(subset=name)) for name in chosen])
    table = pd.concat(fit.table().assign(subset=name) for name, fit in zip(chosen, found, strict=True))
    estimates = ["mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail", "p_positive", "diagnostics"]
    print_table(table[["subset", "condition", "term", *estimates]])
    exit_by_diagnostics(found)


@click.command()
@options.data
@click.option("--model", "name", type=click.Choice(LEARNING_MODELS), required=True)
@click.option(
    "--by-condition", is_flag=True, help="The hybrid's group means for each condition, with contrasts."
)
@click.option("--participants", "each", is_flag=True, help="Print each participant's estimates instead.")
@options.seed
def fit(
    paths: list[Path],
    layout: str | None,
    name: LearningName,
    by_condition: bool,
    each: bool,
    seed: int,
    **_: Any,
) -> None:
    """Fit a hierarchical learning model."""
    data = options.load(paths, layout).data
    (found,) = _fit_all([Request(data, Learning(name=name, by_condition=by_condition, seed=seed))])
    print_table(learning.participant_table(found, data) if each else learning.group_table(found))
    exit_by_diagnostics([found])


@click.command()
@options.data
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, metavar="FILE.html")
@options.regression
@click.option("--robustness/--no-robustness", "robust", default=True, help="Run the robustness table's fits.")
@click.option(
    "--model",
    "names",
    type=click.Choice(LEARNING_MODELS),
    multiple=True,
    help="Fit this learning model too. Stored ones are always included.",
)
@click.option("--keep-ids", is_flag=True, help="Show participant ids and file names.")
def report(
    paths: list[Path],
    layout: str | None,
    out: Path,
    robust: bool,
    names: list[LearningName],
    keep_ids: bool,
    **_: Any,
) -> None:
    """Write the reviewer's report: one HTML file that opens offline."""
    from mfwm.report import html  # Altair is slow to import, and only this command needs it

    if out.suffix.lower() not in (".html", ".htm") or not out.absolute().parent.is_dir():
        raise InputError(f"{out}: --out needs a name that ends in .html, in a folder that exists.")
    loaded = options.load(paths, layout)
    varied = robustness.requests(loaded.data, loaded.about.regression)
    requests = [
        request for (variation, _), request in varied.items() if robust or variation == robustness.CHOSEN
    ]
    found = _fit_all([*requests, *(Request(loaded.data, Learning(name=name)) for name in names)])
    write_whole(out, html.report(loaded.stored, loaded.about, loaded.left_out, keep_ids).encode())
    note(f"Wrote {out}.")
    exit_by_diagnostics([*found, *learning.stored(loaded.data).values()])


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--large", is_flag=True, help="Also fit ten times the participants, for time and memory.")
def benchmark(paths: list[Path], large: bool) -> None:
    """Time the textbook Stan forms against ours, on these files or on simulated agents. Takes minutes."""
    from mfwm.engine import benchmark

    data = read(paths).data if paths else benchmark.study()
    print_table(benchmark.benchmark(data, large, progress("Benchmark")))
