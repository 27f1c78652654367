"""The command that plans a study."""

from pathlib import Path
from typing import Any

import click

from mfwm import labels
from mfwm.agents.simulate import Population
from mfwm.agents.task import own_task
from mfwm.analysis.learning.estimates import Estimates
from mfwm.cli import options, output
from mfwm.cli.output import note
from mfwm.cli.simulate import SPREAD, changed_task, task_options, whole_numbers
from mfwm.errors import InputError, listed
from mfwm.models.learning import Learning
from mfwm.models.learning.population import population
from mfwm.models.regression import Regression
from mfwm.planning import plans, running, saved, summaries
from mfwm.planning.plans import AnyPlan, ModelRecovery, ParameterRecovery, Precision, Slope
from mfwm.rules import adapted
from mfwm.tasks import SUBSETS, TASKS
from mfwm.tasks.task import Task
from mfwm.trials.dataset import DataSet

Given = dict[str, Any]  # the command's options
KINDS: dict[str, type[AnyPlan]] = {
    "precision": Precision,
    "slope": Slope,
    "parameters": ParameterRecovery,
    "models": ModelRecovery,
}
# The options that only some kinds of plan have a use for.
ONLY_FOR = {
    **dict.fromkeys(["second_agent", "second_set", "second_from_fit", "paired"], ("precision",)),
    **dict.fromkeys(["parameter", "correlation"], ("slope",)),
    **dict.fromkeys(["subset", "term", "varying", "controls"], ("precision", "slope")),
    "agent": ("precision", "slope", "parameters"),
    "model": ("models",),
}


def _task(given: Given, pilots: list[DataSet]) -> Task:
    """A pilot study's own task, unless another is named."""
    task = TASKS[given["task_name"]]
    if pilots and not options.was_given("task_name"):
        task = own_task(pilots[0])
    if any(pilot.task.second_choice != task.second_choice for pilot in pilots):
        raise InputError(
            "The fitted data and the planned task must both have a second choice or both lack one, since "
            "the agents' parameters differ between such tasks."
        )
    return changed_task(task, given, [*given["set"], *given["second_set"]])


def _fitted(agent: str, pilot: DataSet) -> Population:
    (fit,) = output.fitted(Estimates(model=Learning(name=agent)), pilot).values()
    if not fit.passed:
        raise InputError(
            f"The {agent} fit of {pilot.name} failed its diagnostics, so a plan can't rest on it."
        )
    return population(fit)


def _agents(agent: str, pilot: DataSet | None, task: Task, given: Given) -> Population:
    """Before any parameter is set."""
    if pilot is not None:
        return _fitted(agent, pilot)
    if given["kind"] in ("parameters", "models"):
        return plans.recoverable(agent, task).but(spread=given["spread"])
    return Population.checked(agent=agent, spread=given["spread"])


def _accounts(given: Given, task: Task, pilot: DataSet | None) -> dict[str, Population]:
    """Each takes those of the values set that it has a parameter for."""
    values = options.parsed_values(given["set"])
    names = given["model"] or [adapted(name, task.form) for name in plans.ACCOUNTS]
    own = {name: Population(agent=name).parameters(task) for name in names}
    if unknown := set(values).difference(*own.values()):
        raise InputError(f"None of these agents has the parameter {min(unknown)!r}.")
    return {
        name: _agents(name, pilot, task, given).having(
            {key: values[key] for key in values if key in parameters}
        )
        for name, parameters in own.items()
    }


def _populations(
    given: Given, task: Task, pilot: DataSet | None, second_pilot: DataSet | None
) -> dict[str, Population]:
    if given["kind"] == "models":
        return _accounts(given, task, pilot)
    first = _agents(given["agent"], pilot, task, given).having(options.parsed_values(given["set"]))
    if given["kind"] != "precision":
        return {first.agent: first}
    second, agent = first, given["second_agent"] or first.agent
    if agent != first.agent or second_pilot is not None:
        second = _agents(agent, second_pilot or pilot, task, given)
    return {"first": first, "second": second.having(options.parsed_values(given["second_set"]))}


def _new_plan(given: Given) -> AnyPlan:
    kind = given["kind"]
    for name, kinds in ONLY_FOR.items():
        if options.was_given(name) and kind not in kinds:
            raise InputError(f"--{name.replace('_', '-')} goes only with --kind {' or '.join(kinds)}.")
    if kind == "slope" and not given["parameter"]:
        raise InputError("Say which parameter goes with the covariate, as in --parameter w.")
    paths = [given["from_fit"], given["second_from_fit"]]
    pilots = [options.load([path], given["layout"]).data if path else None for path in paths]
    if all(pilots[: 2 if paths[1] else 1]) and options.was_given("spread"):
        raise InputError("Agents from a fit differ as much as its participants do, so --spread has no use.")
    task = _task(given, [pilot for pilot in pilots if pilot is not None])
    settings = {
        "task": task,
        "populations": _populations(given, task, *pilots),
        "participants": given["participants"] or KINDS[kind].usual_participants,
        "trials": given["trials"] or [task.trials],
        "repetitions": KINDS[kind].usual_repetitions if given["runs"] is None else given["runs"],
        "seed": given["seed"],
    }
    if kind in ("precision", "slope"):
        subset = given["subset"] or task.form.planning_subset
        settings["regression"] = Regression(
            subset=subset, varying=given["varying"], controls=given["controls"]
        )
        settings["term"] = given["term"] or task.form.planning_term
        settings["correlation"] = given["correlation" if kind == "slope" else "paired"]
    if kind == "slope":
        settings["parameter"] = given["parameter"]
    return KINDS[kind].checked(**settings)


def _saved_plan(name: str, given: Given) -> saved.SavedPlan:
    if any(options.was_given(option) for option in given):
        raise InputError(
            "--saved runs a plan as it is. It goes only with --estimate, --scheduler and --rule."
        )
    if not (found := saved.find(name)):
        known = listed([each.name for each in saved.listing()[0]]) or "none"
        raise InputError(f"There is no saved plan {name!r}. The saved plans are: {known}.")
    return found


@click.command()
@click.option(
    "--kind",
    type=click.Choice(list(KINDS)),
    default="precision",
    help="A difference between conditions, a covariate's slope, parameter recovery or model recovery.",
)
@click.option("--agent", type=options.RULE, default="hybrid", help="The agents, or the first condition's.")
@click.option("--set", multiple=True, metavar="NAME=VALUE", help="Their parameters.")
@click.option(
    "--from-fit",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Draw them from the population fitted to these data, and take the task from the data too.",
)
@click.option("--second-agent", type=options.RULE, help="[default: as the first]")
@click.option(
    "--second-set", multiple=True, metavar="NAME=VALUE", help="How the second condition's parameters differ."
)
@click.option("--second-from-fit", type=click.Path(path_type=Path), metavar="PATH")
@click.option("--layout", metavar="FILE", help="Of the data to fit. [default: recognised]")
@click.option("--spread", type=float, default=plans.DEFAULT_SPREAD, help=SPREAD)
@click.option(
    "--paired",
    type=float,
    metavar="CORRELATION",
    help="Everyone is in both conditions, and their parameters correlate this much between the two.",
)
@click.option("--parameter", metavar="NAME", help="For a slope: the parameter that goes with the covariate.")
@click.option("--correlation", type=float, default=0.3, help="For a slope: how strongly it does.")
@click.option(
    "--model",
    type=options.RULE,
    multiple=True,
    help=f"For model recovery: an account. Repeat it. [default: {', '.join(plans.ACCOUNTS)}]",
)
@click.option(
    "--participants",
    callback=whole_numbers,
    metavar="N,N,...",
    help="In each condition. [default: 10,20,40; 40,80,160 for a slope; 20 for recovery]",
)
@click.option("--trials", callback=whole_numbers, metavar="N,N,...", help="[default: the task's]")
@click.option("--runs", type=int, help="For each design. [default: 30; 6 for recovery]")
@task_options
@click.option("--subset", type=click.Choice(SUBSETS), help="[default: the task's usual one]")
@click.option("--term", help="[default: the task's sign of planning]")
@options.varying
@options.controls
@click.option("--name", default="", help="Save the plan under this name.")
@click.option(
    "--saved", "saved_name", metavar="NAME", help="Run a saved plan, such as one from the Plan page."
)
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask cluster.")
@click.option("--estimate", is_flag=True, help="Only say how long it would take.")
@options.rules
@options.seed
def plan(saved_name: str | None, scheduler: str | None, estimate: bool, **given: Any) -> None:
    """Plan a study by simulating and fitting it many times. Repeat the command to resume."""
    known = _saved_plan(saved_name, given) if saved_name else None
    chosen = known.plan if known else _new_plan(given)
    standing, heading = running.standing(chosen), chosen.heading()
    for sentence in [chosen.sizes(), *heading.description, *(known.notes if known else ())]:
        note(sentence)
    if standing.to_do:
        note(
            f"{len(standing.to_do):,} of {labels.count(standing.total, 'run')} to do: {standing.time_left} "
            "on this machine's cores. The first fit of a model also has to compile it."
        )
    if estimate:
        return
    name = saved.save(chosen, given["name"], known).name
    note(f"The Plan page has it as “{name}”.")
    output.print_table(running.complete(chosen, output.progress("Plan"), scheduler))
    for sentence in summaries.planned(name, heading, running.standing(chosen).rows).results().findings:
        note(sentence)
