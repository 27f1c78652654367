"""The command that measures speed, and how often fits pass."""

from pathlib import Path

import click

from mfwm.analysis.learning.accounts import as_usual
from mfwm.cli import options
from mfwm.cli.output import print_table, progress
from mfwm.engine.benchmark import PARTS
from mfwm.engine.benchmark import benchmark as measure
from mfwm.engine.benchmark_learning import convergence, study
from mfwm.models.learning import Learning
from mfwm.rules import names_for


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@options.layout_file
@click.option("--only", type=click.Choice(list(PARTS)), help="Time one kind of model. [default: both]")
@click.option("--large", is_flag=True, help="Also fit 1,400 simulated participants.")
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    help="Instead, fit every account with so many seeds, and print how each fit fared.",
)
@click.option("--model", "names", multiple=True, help="With --seeds, fit only this one. May be repeated.")
@options.moderator
def benchmark(
    paths: list[Path],
    layout: str | None,
    only: str | None,
    large: bool,
    seeds: int | None,
    names: list[str],
    moderators: tuple[str, ...],
) -> None:
    """Time the textbook Stan forms against ours, on these files or on simulated agents. Takes minutes."""
    if (only or large) if seeds else (names or moderators):
        raise click.UsageError("--model and --moderator go with --seeds, and --only and --large without it.")
    data = options.read_files(paths, layout).data if paths else study(12)
    if not seeds:
        print_table(measure(data, [only] if only else PARTS, large, progress("Benchmark")))
        return
    models = [
        Learning.checked(name=name, moderators=moderators, seed=seed)
        for name in names or as_usual(names_for(data.task), data.task)
        for seed in range(1, seeds + 1)
    ]
    for model in models:
        model.check(data)
    print_table(convergence(data, models, progress("Benchmark")))
