"""Controls for agents and tasks, drawn from their definitions.

A widget keeps its value under its key. So a key holds whatever should make it start again, such as the task.
"""

import json
from collections.abc import Mapping
from contextlib import suppress

import streamlit as st

from mfwm import labels
from mfwm.agents.simulate import Population
from mfwm.agents.task import FEWEST_TRIALS, MOST_TRIALS, own_task
from mfwm.engine import results
from mfwm.errors import InputError
from mfwm.models.learning import population as fitted
from mfwm.models.regression import Regression
from mfwm.planning.plans import DEFAULT_SPREAD, Precision
from mfwm.rules import finding, names_for, rule_named
from mfwm.rules.modifiers import MODIFIERS, VIEWS
from mfwm.settings import Settings, digest_of
from mfwm.tasks import TASKS
from mfwm.tasks.task import Task
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import NO_CONDITION
from mfwm.ui import address, selection, widgets
from mfwm.ui.address import control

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
    tasks = {TASKS[name].form.label: TASKS[name] for name in sorted(TASKS)}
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


def task_controls(task: Task) -> Task:
    """Its transitions and rewards."""

    def number(label: str, name: str, value: float, low: float, high: float, step: float) -> float:
        form = "%.3f" if step < 0.01 else "%.2f"
        low, high = min(low, value), max(high, value)
        return st.number_input(label, low, high, value, step, form, **control(f"{name}-{tag(task)}"))

    common = number(labels.setting("common_probability"), "common", task.common_probability, 0.51, 1.0, 0.05)
    if st.toggle("Reward probabilities drift", task.drift > 0, **control(f"drifts-{tag(task)}")):
        drift = number(
            "SD of each trial's step", "drift", task.drift or TASKS["daw"].drift, 0.001, 0.25, 0.005
        )
        return task.but(common_probability=common, drift=drift)
    better, worse = task.reward_probabilities
    better = number("Reward probability in the better state", "better", better, 0.0, 1.0, 0.05)
    worse = number("Reward probability in the worse state", "worse", worse, 0.0, 1.0, 0.05)
    return task.but(common_probability=common, drift=0, reward_probabilities=(better, worse))


def fitted_populations(data: DataSet | None, task: Task) -> dict[str, Population]:
    """From the sound fits of the data in hand whose agents can play the task, by a label for lists."""
    found = {}
    for fit in results.stored_for(data) if data and data.task.second_choice == task.second_choice else []:
        # With covariates, the SDs would hold only what those leave unexplained.
        if fit.model.rule_name and fit.passed and not fit.model.covariates:
            with suppress(InputError):
                label = rule_named(fit.model.rule_name, task.form).label
                for condition in fitted.conditions(fit):
                    whose = "the data set" if condition == NO_CONDITION else condition
                    found[f"{label}, as fitted to {whose}"] = fitted.population(fit, condition)
    return found


def modifiers_for(name: str, task: Task) -> list[str]:
    """Those that would change the rule, and make sense on the task."""
    found, own = [], rule_named(name).parameters_for(second_choice=True)
    for modifier in MODIFIERS:
        with suppress(InputError):
            rule_named(f"{name}+{modifier}", task.form)
            if modifier not in own:
                found.append(modifier)
    return found


def _modifiers(name: str, task: Task, key: str, start: list[str]) -> list[str]:
    possible = modifiers_for(name, task)
    added, views = (
        [each for each in possible if each not in VIEWS],
        [each for each in possible if each in VIEWS],
    )
    chosen = []
    if added:
        picked = st.pills(
            "Add",
            added,
            selection_mode="multi",
            default=[each for each in added if each in start],
            format_func=labels.capitalised,
            help="\n\n".join(f"**{labels.capitalised(each)}.** {MODIFIERS[each].belief}" for each in added),
            **control(f"{key}add-{name}"),
        )
        chosen += [each for each in added if each in picked]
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
    if chosen == first and set(added) == set(modifiers).intersection(modifiers_for(first, task)):
        return start  # under its own spelling, so that its runs still count
    name = "+".join([chosen, *added])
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
            task=task,
            populations={"first": agents, "second": agents},
            participants=Precision.usual_participants,
            trials=(task.trials,),
            repetitions=Precision.usual_repetitions,
            regression=Regression(subset=task.form.subsets[0]),
        )
        address.go("plan", {"draft": json.dumps(start.in_brief())})
