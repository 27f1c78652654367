"""The commands that simulate and need no Stan: simulate and extrapolate."""

from collections.abc import Sequence
from typing import Any

import click

from mfwm.agents import extrapolation
from mfwm.agents import simulate as simulation
from mfwm.agents.simulate import Population
from mfwm.cli import options
from mfwm.cli.output import print_table
from mfwm.errors import InputError
from mfwm.tables import trial_export
from mfwm.tasks import TASKS
from mfwm.tasks.environment import Blocks
from mfwm.tasks.task import STAKE, USUAL_STAKES, Points, Task

SPREAD = "How much the agents differ: the SD of logit rates and of log inverse temperatures."
task_options = options.together(
    click.option("--task", "task_name", type=click.Choice(list(TASKS)), default="working-memory"),
    click.option("--common-probability", type=float, help="[default: the task's]"),
    click.option(
        "--reward-probabilities",
        type=(float, float),
        metavar="BETTER WORSE",
        help="Fixed reward probabilities.",
    ),
    click.option("--drift", type=float, metavar="SD", help="Drifting reward probabilities, with this step."),
    click.option("--points", type=(float, float), metavar="LOWEST HIGHEST", help="Drifting points."),
    click.option(
        "--blocks", type=(int, int), metavar="SHORTEST LONGEST", help="Rewards that swap in blocks."
    ),
    click.option(
        "--criterion",
        type=float,
        metavar="SHARE",
        help="A block's trials count once this many choices are correct.",
    ),
    click.option(
        "--reversals",
        type=float,
        metavar="SHARE",
        help="Of blocks' ends, at which the transitions reverse instead.",
    ),
    click.option(
        "--stakes",
        type=(float, float),
        metavar="LOW HIGH",
        help="[default: none, or 1 5 if a slope such as w_x_stake is set]",
    ),
    click.option("--forced", type=float, metavar="SHARE", help="Of the first choices."),
    click.option("--visits", type=int, help="Of each agent. [default: 1]"),
)


def changed_task(task: Task, given: dict[str, Any], assignments: Sequence[str]) -> Task:
    """With what `task_options` were given. `assignments` are the agents' parameters."""

    def those_given(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if given[name] is not None}

    changes = those_given("common_probability", "reward_probabilities", "stakes", "forced", "visits")
    if any(name.endswith(f"_x_{STAKE}") for name in options.parsed_values(assignments)):
        changes.setdefault("stakes", task.stakes or USUAL_STAKES)
    rewards, blocks = those_given("drift"), those_given("criterion", "reversals")
    if given["points"]:
        rewards["points"] = Points.checked(lowest=given["points"][0], highest=given["points"][1])
    if given["blocks"]:
        blocks["shortest"], blocks["longest"] = given["blocks"]
    if blocks:
        rewards["blocks"] = (task.blocks or Blocks()).but(**blocks)
    if "reward_probabilities" in changes and (given["drift"] or given["points"]):
        raise InputError(
            "Reward probabilities are fixed or they drift: give --reward-probabilities or --drift or "
            "--points."
        )
    if rewards or ("reward_probabilities" in changes and not task.blocks):
        changes |= {"drift": 0, "points": None, "blocks": None, **rewards}
    return task.but(**changes)


def whole_numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} should be whole numbers, as in 10,20,40.") from None


@click.command()
@click.option(
    "--agent", type=options.RULE, required=True, help="A rule with any modifiers, as in hybrid+forgetting."
)
@click.option("--agents", type=int, default=100)
@click.option("--trials", type=int, help="[default: the task's]")
@task_options
@click.option(
    "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="An agent parameter. May be repeated."
)
@click.option("--spread", type=float, default=0.0, help=SPREAD)
@click.option("--condition", help="The condition's name. [default: the agent's]")
@options.rules
@options.seed
def simulate(
    agent: str,
    agents: int,
    trials: int | None,
    assignments: list[str],
    spread: float,
    condition: str | None,
    seed: int,
    **given: Any,
) -> None:
    """Print simulated agents' trial table."""
    task = changed_task(TASKS[given["task_name"]], given, assignments)
    if trials is not None:
        task = task.but(trials=trials)
    population = Population.checked(agent=agent, values=options.parsed_values(assignments), spread=spread)
    print_table(trial_export(simulation.simulate({condition or agent: population}, task, agents, seed)))


_USUAL = extrapolation.Extrapolation()


@click.command()
@click.option("--runs", type=int, default=_USUAL.runs)
@click.option(
    "--trajectories",
    callback=whole_numbers,
    default=",".join(map(str, _USUAL.trajectories)),
    metavar="N,N,...",
)
@click.option("--trials", type=int, default=_USUAL.trials)
@click.option("--learning-rate", type=float, default=_USUAL.learning_rate)
@click.option("--discount", type=float, default=_USUAL.discount)
@click.option("--bins", type=int, default=_USUAL.bins, help="Our assumption: the source gives none.")
@click.option(
    "--inverse-temperature", type=float, default=_USUAL.inverse_temperature, help="Our assumption too."
)
@options.seed
def extrapolate(**settings: Any) -> None:
    """Simulate Q-learning on the trajectory extrapolation task."""
    print_table(extrapolation.extrapolate(extrapolation.Extrapolation.checked(**settings)).accuracy)
