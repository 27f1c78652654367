"""The `mfwm` command. It runs the dashboard's code and shares its stored fits."""

import sys
from importlib import import_module
from pathlib import Path

import click

from mfwm import __version__
from mfwm.errors import InputError, MfwmError, printable

# Each command and its module in this folder, which is imported only when the command is used.
COMMANDS = {
    "layout": "layout",
    "quality": "quality",
    "stays": "stays",
    "regress": "regress",
    "fit": "learning",
    "compare": "learning",
    "values": "learning",
    "scores": "people",
    "lags": "people",
    "reversals": "people",
    "reliability": "people",
    "table-one": "manuscript",
    "methods": "manuscript",
    "report": "report",
    "simulate": "simulate",
    "extrapolate": "simulate",
    "plan": "plan",
    "benchmark": "benchmark",
}
FITTING = {"regress", "fit", "compare", "report"}  # their worker starts while the files are still being read


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name.replace("-", "_"))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in FITTING and not set(args) & set(ctx.help_option_names):
            from mfwm.engine.queue import warm_up

            warm_up()
        return super().resolve_command(ctx, args)


def _use_rule_files(context: click.Context, option: click.Parameter, files: tuple[Path, ...]) -> None:
    for file in files:
        from mfwm.rules.finding import use_file

        use_file(file)


rule_option = click.option(
    "--rule",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="FILE.py",
    help="A file with a learning rule of your own. May be repeated.",
    callback=_use_rule_files,
    is_eager=True,  # before any option that names the rule
    expose_value=False,
)


@click.group(
    cls=Commands,
    invoke_without_command=True,
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"]},
)
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help="The dashboard's port. [default: the first free one from 8501]",
)
@click.option("--no-browser", is_flag=True, help="Don't open a browser.")
@rule_option
@click.version_option(__version__)
@click.pass_context
def mfwm(context: click.Context, port: int | None, no_browser: bool) -> None:
    """Two-stage reinforcement-learning experiments. With no command, starts the dashboard on 127.0.0.1."""
    if context.invoked_subcommand is None:
        from mfwm.ui.server import serve

        serve(port, open_browser=not no_browser)


def main() -> None:
    """Exits 2 on bad input, 3 if a fit failed its diagnostics, and 1 on any other failure."""
    try:
        mfwm()
    except (MfwmError, OSError) as error:
        for line in f"mfwm: {error}".split("\n"):
            click.echo(printable(line), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
