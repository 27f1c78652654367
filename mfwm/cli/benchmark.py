"""The command that measures speed."""

from pathlib import Path

import click

from mfwm.cli.output import print_table, progress
from mfwm.engine.benchmark import PARTS
from mfwm.engine.benchmark import benchmark as measure
from mfwm.engine.benchmark_learning import study
from mfwm.reading.read import read


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--only", type=click.Choice(list(PARTS)), help="Time one kind of model. [default: both]")
@click.option("--large", is_flag=True, help="Also fit 150 and 1,400 simulated participants.")
def benchmark(paths: list[Path], only: str | None, large: bool) -> None:
    """Time the textbook Stan forms against ours, on these files or on simulated agents. Takes minutes."""
    data = read(paths).data if paths else study(12)
    print_table(measure(data, [only] if only else PARTS, large, progress("Benchmark")))
