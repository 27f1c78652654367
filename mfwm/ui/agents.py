"""Controls for agents and tasks, drawn from their definitions.

A widget keeps its value under its key. So a key holds whatever should make it start again, such as the task.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import streamlit as st

from mfwm import labels
from mfwm.agents.simulate import Population
from mfwm.agents.task import FEWEST_TRIALS, MOST_TRIALS, own_task
from mfwm.analysis.beside_agents import BesideAgents
from mfwm.engine import results
from mfwm.errors import InputError
from mfwm.models.learning import population as fitted
from mfwm.models.regression import Regression
from mfwm.planning.plans import DEFAULT_SPREAD, Precision
from mfwm.rules import adapted, finding, names_for, rule_labels, rule_named
from mfwm.rules.finding import has_stickiness, modifiers_for
from mfwm.rules.modifiers import MODIFIERS, VIEWS
from mfwm.settings import Settings, digest_of
from mfwm.tasks import TASKS
from mfwm.tasks.task import Task
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import NO_CONDITION
from mfwm.ui import address, selection, widgets
from mfwm.ui.address import control

Beside = TypeVar("Beside", bound=BesideAgents)
IN_HAND = "As in the data set"
CARRIED = "As already set"


def tag(settings: Settings) -> str:
    """A few characters that tell settings apart in a widget's key."""
    return digest_of(settings.model_dump())[:4]


def data_in_hand() -> DataSet | None:
    """The chosen data set. These pages work without one too."""
    with suppress(InputError):
        return entry.analysed() if (entry := selection.entry()) else None
    return None


def tasks_for(data: DataSet | None) -> dict[str, Task]:
    """By their labels, with the task of the data in hand first."""
    tasks = {TASKS[name].form.label: TASKS[name] for name in sorted(TASKS, key=lambda name: name != "daw")}
    with suppress(InputError):
        return {IN_HAND: own_task(data), **tasks} if data else tasks
    return tasks


def task_picker(data: DataSet | None, start: Task | None = None) -> Task:
    tasks = tasks_for(data)
    if start is not None and start not in tasks.values():
        tasks = {CARRIED: start, **tasks}
    first = selection.position(list(tasks.values()), start)
    return tasks[st.selectbox("Task", list(tasks), first, **control("task"))]


def trials_control(task: Task) -> int:
    most = max(MOST_TRIALS, task.trials)
    return st.number_input("Trials", FEWEST_TRIALS, most, task.trials, 10, **control(f"trials-{tag(task)}"))


def fitted_populations(data: DataSet | None, task: Task) -> dict[str, Population]:
    """From the sound fits of the data in hand whose agents can play the task, by a label for lists."""
    found = {}
    for fit in results.stored_for(data) if data and data.task.second_choice == task.second_choice else []:
        # With covariates, the SDs would hold only what those leave unexplained.
        if fit.model.rule_name and fit.passed and not (fit.model.covariates or fit.model.moderators):
            with suppress(InputError):
                label = rule_named(fit.model.rule_name, task.form).label
                for condition in fitted.conditions(fit):
                    whose = "the data set" if condition == NO_CONDITION else condition
                    found[f"{label}, as fitted to {whose}"] = fitted.population(fit, condition)
    return found


def modifier_pills(label: str, possible: list[str], start: list[str], key: str) -> list[str]:
    words = {each: labels.capitalised(MODIFIERS[each].label) for each in possible}
    picked = st.pills(
        label,
        possible,
        selection_mode="multi",
        default=[each for each in possible if each in start],
        format_func=words.__getitem__,
        help="\n\n".join(f"**{words[each]}.** {MODIFIERS[each].belief}" for each in possible),
        **control(key),
    )
    return [each for each in possible if each in picked]


def _modifiers(name: str, task: Task, key: str, start: list[str]) -> list[str]:
    possible = modifiers_for(name, task.form)
    added, views = (
        [each for each in possible if each not in VIEWS],
        [each for each in possible if each in VIEWS],
    )
    chosen = modifier_pills("Add", added, start, f"{key}add-{name}")
    if views:
        words = {"": "Both symbols"} | {each: labels.capitalised(MODIFIERS[each].label) for each in views}
        first = next((number for number, each in enumerate(words) if each in start), 0)
        label = "State of its model-free part"
        chosen.append(
            st.selectbox(label, list(words), first, words.__getitem__, **control(f"{key}sees-{name}"))
        )
    return [each for each in chosen if each]


def agent_picker(
    label: str, task: Task, key: str, start: Population, fits: Mapping[str, Population]
) -> Population:
    """A rule with its modifiers, or one of `fits`. `start`'s own rule keeps `start`'s parameters."""
    first, *modifiers = start.agent.split("+")
    rule_named(first)  # refuses a rule whose file has gone, for which no other may stand in
    words = {name: rule_named(name).label for name in names_for(task.form)}
    words |= {name: name for name in fits}
    position = list(words).index(first) if first in words else list(words).index("hybrid")
    chosen = st.selectbox(label, list(words), position, words.__getitem__, **control(f"{key}agent"))
    if chosen in fits:
        return fits[chosen]
    added = _modifiers(chosen, task, key, modifiers if chosen == first else [])
    name = adapted("+".join([chosen, *added]), task.form)
    if set(name.split("+")) == {first, *modifiers} - ({"stickiness"} if has_stickiness(first) else set()):
        return start  # under its own spelling, so that its runs still count
    return start.but(agent=name) if chosen == first else Population(agent=name, spread=start.spread)


def parameter_controls(start: Population, task: Task, key: str, columns: int = 1) -> Population:
    """A slider for each parameter. They keep their places when a modifier is added."""
    key = f"{key}{start.agent.split('+')[0]}"
    if start.sds or start.concentrations:
        key += f"-{tag(start.but(agent=''))}"
    parameters, values, places = start.parameters(task), {}, st.columns(columns)
    for number, (name, parameter) in enumerate(parameters.items()):
        value, (low, high) = float(start.values.get(name, parameter.default)), parameter.slider
        values[name] = places[number % columns].slider(
            parameter.label,
            min(float(low), value),
            max(float(high), value),
            value,
            0.01 if high <= 1 else 0.1,
            help=parameter.meaning,
            **control(f"{key}-{name}"),
        )
    spread = 0.0
    if start.uses_spread(task):
        spread = places[len(parameters) % columns].slider(
            "Spread between agents",
            0.0,
            3.0,
            start.spread,
            0.05,
            help="At 0 all agents are alike. It is the SD of the logit of each rate and of the log of each "
            "inverse temperature. Stickiness gets half of it, and the two weights 2.5 times as much.",
            **control(f"{key}-spread"),
        )
    return start.but(
        values=values,
        spread=spread,
        sds={name: sd for name, sd in start.sds.items() if name in values},
        concentrations={name: size for name, size in start.concentrations.items() if name in values},
    )


def rule_problems() -> None:
    for message in finding.problems():
        widgets.notice(message, "warning")


def plan_button(population: Population, task: Task, key: str = "plan-with") -> None:
    """Opens a new plan that starts from these agents and this task."""
    alike = population.uses_spread(task) and not population.spread
    note = f"People differ, so the plan gives these identical agents a spread of {DEFAULT_SPREAD}."
    if st.button("Plan a study with such agents", key=key, help=note if alike else None):
        agents = population.but(spread=DEFAULT_SPREAD) if alike else population
        start = Precision(
            term=task.form.planning_term,
            task=task,
            populations={"first": agents, "second": agents},
            participants=Precision.usual_participants,
            trials=(task.trials,),
            repetitions=Precision.usual_repetitions,
            regression=Regression(subset=task.form.planning_subset),
        )
        address.go("plan", {"draft": json.dumps(start.in_brief())})


def beside(start: Beside, data: DataSet) -> Beside:
    """Which agents to show beside the participants."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        agents = st.multiselect(
            "Simulated agents to show beside the participants",
            list(dict.fromkeys([*names_for(data.task), *start.agents])),
            start.agents,
            format_func=rule_labels.model,
            max_selections=max(4, len(start.agents)),
            select_all=False,
            **address.control("agents"),
        )
        fitted = bool(agents) and st.toggle(
            widgets.worded("Fit them to the participants"),
            start.fitted,
            help=(
                "Each agent then takes one participant's parameters. Otherwise all have the default "
                "parameters."
            ),
            **address.control("fitted"),
        )
    return start.but(agents=agents, fitted=fitted)
