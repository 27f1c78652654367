"""The command that checks the participants."""

from pathlib import Path
from typing import Any

import click

from mfwm.analysis.quality import Quality
from mfwm.cli import options, output


@click.command()
@options.data
def quality(paths: list[Path], layout: str | None, **_: Any) -> None:
    """Misses, one response, fast responses and the reward rate, for everyone. Needs no Stan."""
    loaded = options.load(paths, layout)
    output.show(Quality(fast_seconds=loaded.exclusions.fast_seconds), loaded.data)
