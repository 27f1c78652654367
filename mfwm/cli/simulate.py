"""The commands that simulate: simulate, extrapolate and plan."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from mfwm.agents import extrapolation
from mfwm.agents import simulate as simulation
from mfwm.agents.learners import AGENTS
from mfwm.agents.simulate import Population
from mfwm.agents.task import TASKS, Task
from mfwm.analysis import learning
from mfwm.cli import options
from mfwm.cli.output import note, print_table, progress
from mfwm.engine import fits
from mfwm.errors import InputError
from mfwm.models.learning import LEARNING_MODELS, Learning
from mfwm.models.regression import MAIN_TERMS, Regression
from mfwm.models.request import Request
from mfwm.planning import running
from mfwm.planning.plans import (
    DEFAULT_SPREAD,
    RECOVERABLE,
    AnyPlan,
    ModelRecovery,
    ParameterRecovery,
    Precision,
)
from mfwm.reading.read import read
from mfwm.tables import trial_export
from mfwm.trials.pairs import SUBSET_MEANINGS, subsets_of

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
)


def _task(task_name: str, **values: Any) -> Task:
    changes = {
        name: values[name]
        for name in ("common_probability", "reward_probabilities", "drift")
        if values[name] is not None
    }
    if "reward_probabilities" in changes and changes.setdefault("drift", 0):
        raise InputError(
            "Reward probabilities are fixed or they drift: give --reward-probabilities or --drift, not both."
        )
    return TASKS[task_name].but(**changes)


def _values(assignments: Sequence[str]) -> dict[str, float]:
    values = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        try:
            values[name.strip()] = float(value)
        except ValueError:
            raise InputError(f"{assignment!r} should be NAME=NUMBER, as in beta=3.5.") from None
    return values


def _whole_numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} should be whole numbers, as in 10,20,40.") from None


@click.command()
@click.option("--agent", type=click.Choice(list(AGENTS)), required=True)
@click.option("--agents", type=int, default=100)
@click.option("--trials", type=int, help="[default: the task's]")
@task_options
@click.option(
    "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="An agent parameter. May be repeated."
)
@click.option("--spread", type=float, default=0.0, help="SD between agents of logit rates and log betas.")
@click.option("--condition", help="The condition's name. [default: the agent's]")
@options.seed
def simulate(
    agent: str,
    agents: int,
    trials: int | None,
    assignments: list[str],
    spread: float,
    condition: str | None,
    seed: int,
    **task: Any,
) -> None:
    """Print simulated agents' trial table."""
    played = _task(**task) if trials is None else _task(**task).but(trials=trials)
    population = Population.checked(agent=agent, values=_values(assignments), spread=spread)
    print_table(trial_export(simulation.simulate({condition or agent: population}, played, agents, seed)))


_USUAL = extrapolation.Extrapolation()


@click.command()
@click.option("--runs", type=int, default=_USUAL.runs)
@click.option(
    "--trajectories",
    callback=_whole_numbers,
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


def _population(agent: str, values: dict[str, float], spread: float, source: Path | None) -> Population:
    if source is None:
        return Population.checked(agent=agent, values=values, spread=spread)
    if values:
        raise InputError("Agents come from a fit or are set by hand, not both.")
    found = fits.fit(Request(read([source]).data, Learning.checked(name=agent)), progress(agent))
    if not found.passed:
        raise InputError(
            f"The {agent} fit of {source} failed its diagnostics, so it can't be the basis of a plan."
        )
    return learning.populations(found)["all"]


@click.command()
@click.option(
    "--kind",
    type=click.Choice(["precision", "parameters", "models"]),
    default="precision",
    help="A contrast's precision, parameter recovery or model recovery.",
)
@click.option(
    "--agent",
    type=click.Choice(list(AGENTS)),
    default="hybrid",
    help="The agents; for precision, the first condition's.",
)
@click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Their parameters.")
@click.option(
    "--from-fit",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Draw them from a fit to this data instead.",
)
@click.option("--second-agent", type=click.Choice(list(AGENTS)), help="[default: as the first]")
@click.option(
    "--second-set", multiple=True, metavar="NAME=VALUE", help="How the second condition's parameters differ."
)
@click.option("--second-from-fit", type=click.Path(path_type=Path), metavar="PATH")
@click.option(
    "--spread", type=float, default=DEFAULT_SPREAD, help="SD between agents of logit rates and log betas."
)
@click.option(
    "--participants",
    callback=_whole_numbers,
    metavar="N,N,...",
    help="In each condition. [default: 10,20,40; 20 for recovery]",
)
@click.option("--trials", callback=_whole_numbers, metavar="N,N,...", help="[default: the task's]")
@click.option("--runs", type=int, help="For each design. [default: 30; 6 for recovery]")
@task_options
@click.option("--subset", type=click.Choice(list(SUBSET_MEANINGS)), help="[default: the task's first]")
@click.option("--term", default=MAIN_TERMS[1])
@options.varying
@options.controls
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask cluster.")
@click.option("--estimate", is_flag=True, help="Only say how long it would take.")
@options.seed
def plan(kind: str, agent: str, spread: float, seed: int, **given: Any) -> None:
    """Plan a study by simulating and fitting it many times. Repeat the command to resume."""
    task = _task(**given)
    kinds: dict[str, type[AnyPlan]] = {
        "precision": Precision,
        "parameters": ParameterRecovery,
        "models": ModelRecovery,
    }
    values, source, extra = _values(given["assignments"]), given["from_fit"], {}
    if kind != "precision":
        names, values = (
            LEARNING_MODELS if kind == "models" else [agent],
            ({} if source else RECOVERABLE) | values,
        )
        own = {name: AGENTS[name].parameters(task.second_choice) for name in names}
        if unknown := set(values).difference(RECOVERABLE, *own.values()):
            raise InputError(f"None of these agents has the parameter {min(unknown)!r}.")
        populations = {
            name: _population(name, {key: values[key] for key in own[name] if key in values}, spread, source)
            for name in names
        }
    else:
        other, changes = given["second_agent"] or agent, _values(given["second_set"])
        other_source = given["second_from_fit"] or (None if changes else source)
        inherited = values if other == agent and not other_source else {}
        populations = {
            "first": _population(agent, values, spread, source),
            "second": _population(other, inherited | changes, spread, other_source),
        }
        subset = given["subset"] or subsets_of(task.initial_states)[0]
        extra = {
            "regression": Regression(subset=subset, varying=given["varying"], controls=given["controls"]),
            "term": given["term"],
        }
    chosen = kinds[kind].checked(
        task=task,
        populations=populations,
        participants=given["participants"] or kinds[kind].usual_participants,
        trials=given["trials"] or [task.trials],
        repetitions=kinds[kind].usual_repetitions if given["runs"] is None else given["runs"],
        seed=seed,
        **extra,
    )
    standing = running.standing(chosen)
    for sentence in chosen.describe():
        note(sentence)
    note(
        f"{len(standing.to_do):,} of {standing.total:,} runs to do: about "
        f"{running.duration(standing.seconds_left)} on this machine's cores."
    )
    if not given["estimate"]:
        print_table(running.complete(chosen, progress("Plan"), given["scheduler"]))
