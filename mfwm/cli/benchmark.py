"""The command that measures speed."""

from pathlib import Path

import click

from mfwm.cli.output import print_table, progress
from mfwm.reading.read import read


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--large", is_flag=True, help="Also fit ten times the participants, for time and memory.")
def benchmark(paths: list[Path], large: bool) -> None:
    """Time the textbook Stan forms against ours, on these files or on simulated agents. Takes minutes."""
    from mfwm.engine import benchmark

    data = read(paths).data if paths else benchmark.study()
    print_table(benchmark.benchmark(data, large, progress("Benchmark")))
