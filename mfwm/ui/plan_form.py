"""The form of a study plan. It can start from another plan, to change it or to copy it."""

import re
from functools import partial
from typing import Any

import streamlit as st

from mfwm import labels
from mfwm.agents.simulate import Population
from mfwm.analysis.learning.accounts import variants
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.models.regression.hierarchy import VARYING
from mfwm.planning import plans
from mfwm.planning.plans import AnyPlan, IntervalPlan, ModelRecovery, ParameterRecovery, Precision, Slope
from mfwm.rules import adapted, names_for, rule_named
from mfwm.settings import DEFAULT_SEED, MAX_SEED
from mfwm.tasks.form import ALL, CONTROLS, term_name
from mfwm.tasks.task import Task
from mfwm.trials.dataset import DataSet
from mfwm.ui import agents, task_details, widgets
from mfwm.ui.address import control

PAIRED = "Paired conditions"
QUESTIONS: dict[str, tuple[type[AnyPlan], str]] = {
    "Two groups": (Precision, "How many people does it take to find a difference between two groups?"),
    PAIRED: (Precision, "How many people does it take if everyone takes part in both conditions?"),
    "A covariate's slope": (
        Slope,
        "How many people does it take to find a relation with age or a symptom score?",
    ),
    "Parameter recovery": (ParameterRecovery, "Can a learning model find each person's true parameters?"),
    "Model recovery": (ModelRecovery, "Can a study of this size tell these accounts apart?"),
}
Fits = dict[str, Population]


def _question_of(plan: AnyPlan | None) -> str:
    if isinstance(plan, Precision) and plan.correlation is not None:
        return PAIRED
    return next((name for name, (kind, _) in QUESTIONS.items() if isinstance(plan, kind)), "Two groups")


def _agents(
    label: str, task: Task, key: str, start: Population, fits: Fits, columns: int, recovery: bool = False
) -> Population:
    chosen = agents.agent_picker(label, task, key, start, fits)
    if recovery:
        chosen = chosen.but(values={**plans.recoverable(chosen.agent, task).values, **chosen.values})
    widgets.small(rule_named(chosen.agent).belief)
    with st.expander("Set the parameters"):
        population = agents.parameter_controls(chosen, task, key, columns)
    widgets.small(population.describe(task))
    return population


def _two_conditions(task: Task, starts: list[Population], fits: Fits, noun: str) -> dict[str, Population]:
    usual = [Population(agent="hybrid", values={"w": w}, spread=plans.DEFAULT_SPREAD) for w in (0.3, 0.7)]
    starts, populations = (starts * 2 or usual)[:2], {}
    for place, name, start in zip(st.columns(2), ("first", "second"), starts, strict=True):
        with place, st.container(border=True, gap="xsmall", key=f"{name}-agents"):
            populations[name] = _agents(f"Agents of the {name} {noun}", task, f"{name}-", start, fits, 2)
    return populations


def _accounts(task: Task, starts: list[Population], fits: Fits) -> dict[str, Population]:
    names = [*names_for(task.form), *variants(task.form)]
    names += [
        f"{name}+stickiness" for name in names if "stickiness" not in rule_named(name).parameters_for(True)
    ]
    names = [adapted(name, task.form) for name in names]
    for start in starts:
        rule_named(start.agent)  # refuses a rule whose file has gone, which would otherwise drop out unseen
    given = {
        start.agent: start
        for start in starts
        if start.agent.split("+")[0] in names_for(task.form)
        and start.agent == adapted(start.agent, task.form)
    }
    words = {name: rule_named(name).label for name in [*names, *given]} | {name: name for name in fits}
    first = (
        list(given)
        if len(given) > 1
        else list(dict.fromkeys([*given, *(adapted(name, task.form) for name in plans.ACCOUNTS)]))
    )
    chosen = st.multiselect(
        "Accounts",
        list(words),
        first,
        words.__getitem__,
        help="Each makes data, and each is fitted to all of those data. Give stickiness to all or to none, "
        "so that a habit of repeating doesn't decide the comparison.",
        select_all=False,
        wrap=True,
        **control(f"accounts-{task.form.reverses}"),
    )
    if len(chosen) < 2:
        raise InputError("Choose two or more accounts to tell apart.")
    populations = {}
    for name in chosen:
        start = fits.get(name) or given.get(name) or plans.recoverable(name, task)
        with st.expander(words[name]):
            widgets.small(rule_named(start.agent).belief)
            own_key = f"{agents.tag(start)}-"
            populations[name if name not in fits else own_key] = agents.parameter_controls(
                start, task, own_key, 4
            )
    if len({each.agent for each in populations.values()}) < len(populations):
        raise InputError("An account is chosen twice. Keep either the fitted one or the other.")
    return {population.agent: population for population in populations.values()}


def _correlation(label: str, low: float, value: float, key: str, meaning: str) -> float:
    return st.number_input(label, low, 1.0, value, 0.05, help=meaning, **control(key))


def _slope(population: Population, task: Task, start: AnyPlan | None) -> dict[str, Any]:
    words = {name: parameter.label for name, parameter in population.parameters(task).items()}
    liked = [start.parameter] if isinstance(start, Slope) else []
    first = next(name for name in [*liked, "w", "beta_mb", "beta", *words] if name in words)
    left, right = st.columns(2)
    parameter = left.selectbox(
        "The parameter that goes with the covariate",
        list(words),
        list(words).index(first),
        words.__getitem__,
        **control(f"parameter-{population.agent.split('+')[0]}"),
    )
    with right:
        correlation = _correlation(
            "Its correlation with the covariate",
            -1.0,
            start.correlation if isinstance(start, Slope) else 0.3,
            "slope",
            "That of people's true parameter, on the logit scale for a rate and the log scale for an inverse "
            "temperature. Measured scores are noisy, so they correlate less.",
        )
    return {"parameter": parameter, "correlation": correlation}


def _analysis(task: Task, start: AnyPlan | None) -> dict[str, Any]:
    form = task.form
    model, term = Regression(subset=form.planning_subset), form.planning_term
    if isinstance(start, IntervalPlan) and start.task.form.subsets == form.subsets:
        model, term = start.regression, start.term

    def choice(label: str, options: Any, first: str, words: Any, name: str) -> Any:
        position = options.index(first) if first in options else 0
        return st.selectbox(label, options, position, words, **control(f"{name}-{form.name}"))

    subset = ALL
    if len(form.subsets) > 1:
        subset = choice("Trial pairs", form.subsets, model.subset, labels.subset, "subset")
    terms = [*form.term_names(subset), *map(term_name, CONTROLS if form.has_transitions else [])]
    term = choice("Coefficient", terms, term, labels.term, f"term-{len(terms)}")
    varying = choice(
        labels.setting("varying"), VARYING, model.varying, partial(labels.choice, "varying"), "varying"
    )
    controls = not form.has_transitions or st.toggle(
        labels.setting("controls"), model.controls, **control("controls")
    )
    return {"regression": model.but(subset=subset, varying=varying, controls=controls), "term": term}


def _numbers(label: str, start: tuple[int, ...], key: str) -> str:
    hint = "One number, or several to compare, such as 20, 40, 80."
    return st.text_input(label, ", ".join(map(str, start)), help=hint, **control(key))


def _parsed(label: str, text: str) -> list[int]:
    numbers = [part for part in re.split(r"[\s,;]+", text) if part]
    if not numbers or not all(number.isdecimal() and len(number) < 10 for number in numbers):
        raise InputError(f"{label}: type one or more whole numbers, such as 20, 40, 80.")
    return [int(number) for number in numbers]


def _sizes(question: str, task: Task, start: AnyPlan | None) -> dict[str, Any]:
    """`task` is as it was picked, since a change in its details shouldn't reset the trials."""
    kind = QUESTIONS[question][0]
    participants, repetitions = kind.usual_participants, kind.usual_repetitions
    if isinstance(start, kind):
        participants, repetitions = start.participants, start.repetitions
    own_key = f"{kind.__name__.lower()}-"
    people = "Participants in each group" if question == "Two groups" else "Participants"
    length = "Trials in each condition" if question == PAIRED else "Trials"
    places = st.columns([3, 3, 2, 2])
    with places[0]:
        typed_participants = _numbers(people, participants, f"{own_key}n")
    with places[1]:
        trials = start.trials if start and start.task == task else (task.trials,)
        typed_trials = _numbers(length, trials, f"trials-{agents.tag(task)}")
    runs = places[2].number_input(
        "Runs for each design", 1, plans.MAX_RUNS, repetitions, **control(f"{own_key}runs")
    )
    first_seed = start.seed if start else DEFAULT_SEED
    seed = places[3].number_input("Seed", 0, max(MAX_SEED, first_seed), first_seed, **control("seed"))
    return {
        "participants": _parsed(people, typed_participants),
        "trials": _parsed(length, typed_trials),
        "repetitions": runs,
        "seed": seed,
    }


def form(data: DataSet | None, start: AnyPlan | None) -> AnyPlan:
    """Raises InputError, with the form still on the page, if it doesn't hold a plan."""
    left, right = st.columns([3, 1])
    question = left.segmented_control(
        "Question", list(QUESTIONS), default=_question_of(start), required=True, **control("question")
    )
    kind, asked = QUESTIONS[question]
    with right:
        picked = agents.task_picker(data, start.task if start else None)
    widgets.title(asked)
    of_agents, of_sizes, settings = st.container(), st.container(), {}
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Task details", icon=":material/tune:"):
            task = task_details.controls(picked)
        if issubclass(kind, IntervalPlan):
            with st.popover("Planned analysis", icon=":material/tune:"):
                settings = _analysis(task, start)
        widgets.small(task.describe())
    fits, starts = agents.fitted_populations(data, task), list(start.populations.values()) if start else []
    with of_agents:
        if kind is Precision:
            populations = _two_conditions(task, starts, fits, "condition" if question == PAIRED else "group")
            if isinstance(start, Precision):  # a plan made in Python may have its own names for them
                populations = dict(zip(start.populations, populations.values(), strict=False))
        elif kind is ModelRecovery:
            populations = _accounts(task, starts, fits)
        else:
            if isinstance(start, ParameterRecovery):  # its defaults are meant, and are not to be replaced
                starts = [starts[0].written_out(start.task)]
            first = starts[0] if starts else Population(agent="hybrid", spread=plans.DEFAULT_SPREAD)
            recovery = kind is ParameterRecovery
            with st.container(border=True, gap="xsmall"):
                population = _agents(
                    "Agents", task, f"{'recovered' if recovery else 'one'}-", first, fits, 4, recovery
                )
            populations = {population.agent: population}
            if kind is Slope:
                settings |= _slope(population, task, start)
        if question == PAIRED:
            stated = start.correlation if isinstance(start, Precision) else None
            settings["correlation"] = _correlation(
                "Correlation of a person's parameters between the two conditions",
                0.0,
                0.5 if stated is None else stated,
                "paired",
                "At 0 pairing gains nothing. At 1 everyone changes by the same amount. It is the "
                "correlation of true parameters, which is higher than that of noisy scores.",
            )
    with of_sizes:
        settings |= _sizes(question, picked, start)
    return kind.checked(task=task, populations=populations, **settings)
