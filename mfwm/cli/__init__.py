"""The `mfwm` command. It runs the dashboard's code and shares its stored fits."""

import sys

import click

from mfwm import __version__
from mfwm.cli import analyse, simulate
from mfwm.cli.output import printable
from mfwm.errors import InputError, MfwmError


@click.group(
    invoke_without_command=True,
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"]},
)
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help="The dashboard's port. [default: the first free one from 8501]",
)
@click.option("--no-browser", is_flag=True, help="Don't open a browser.")
@click.version_option(__version__)
@click.pass_context
def mfwm(context: click.Context, port: int | None, no_browser: bool) -> None:
    """Two-stage reinforcement-learning experiments. With no command, starts the dashboard on 127.0.0.1."""
    if context.invoked_subcommand is None:
        from mfwm.ui.server import serve

        serve(port, open_browser=not no_browser)


for command in (
    analyse.stays,
    analyse.regress,
    analyse.fit,
    analyse.report,
    analyse.benchmark,
    simulate.simulate,
    simulate.extrapolate,
    simulate.plan,
):
    mfwm.add_command(command)


def main() -> None:
    """Exits 2 on bad input, 3 if a fit failed its diagnostics, and 1 on any other failure."""
    try:
        mfwm()
    except (MfwmError, OSError) as error:
        click.echo(f"mfwm: {printable(str(error))}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
