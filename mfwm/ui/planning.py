"""The Plan page's form, and its results as they come."""

import streamlit as st

from mfwm.agents.learners import agents_for
from mfwm.agents.simulate import Population
from mfwm.agents.task import Task
from mfwm.analysis import learning
from mfwm.charts import lines
from mfwm.errors import InputError
from mfwm.models.learning import LEARNING_MODELS
from mfwm.models.regression import MAIN_TERMS, TERMS, VARYING
from mfwm.planning import running
from mfwm.planning.plans import (
    DEFAULT_SPREAD,
    RECOVERABLE,
    AnyPlan,
    ModelRecovery,
    ParameterRecovery,
    Precision,
)
from mfwm.trials.pairs import subsets_of
from mfwm.ui import agents, selection, widgets

KINDS: dict[str, type[AnyPlan]] = {
    "Precision of a contrast": Precision,
    "Parameter recovery": ParameterRecovery,
    "Model recovery": ModelRecovery,
}


def _fitted_populations() -> dict[str, Population]:
    entry = selection.entry()
    return {
        f"From the fit: {title}, {group}" if group != "all" else f"From the fit: {title}": population
        for title, fit in (learning.stored(entry.analysed()) if entry else {}).items()
        if fit.passed
        for group, population in learning.populations(fit).items()
    }


def _population(label: str, choices: list[str], task: Task, key: str, **start: float) -> Population:
    fitted = {
        name: population for name, population in _fitted_populations().items() if population.agent in choices
    }
    chosen = st.selectbox(
        label, [*choices, *fitted], choices.index("hybrid") if "hybrid" in choices else 0, key=key
    )
    if chosen in fitted:
        widgets.small(
            f"Agents are drawn from the posterior medians of {len(fitted[chosen].people)} participants of "
            "the sidebar's data set."
        )
        return fitted[chosen]
    with st.expander("Parameters"):
        return agents.population_controls(chosen, task, key, DEFAULT_SPREAD, **start)


def _numbers(label: str, options: list[int], default: list[int], key: str) -> list[int]:
    chosen = st.multiselect(label, options, default, accept_new_options=True, key=key, select_all=False)
    if not chosen or not all(str(number).isdecimal() for number in chosen):
        raise InputError(f"{label}: choose or type one or more whole numbers.")
    return [int(number) for number in chosen]


def form() -> AnyPlan:
    kind = KINDS[st.segmented_control("Question", KINDS, default=next(iter(KINDS)), required=True)]
    with st.expander("Task"):
        task = agents.task_controls("plan", with_trials=False)
    extra = {}
    if kind is Precision:
        choices = agents_for(task.initial_states)
        populations = {}
        for place, name, w in zip(st.columns(2), ("first", "second"), (0.3, 0.7), strict=True):
            with place:
                populations[name] = _population(
                    f"The {name} condition's agents", choices, task, f"plan-{name}", w=w
                )
        left, right, last = st.columns(3)
        subset = left.selectbox("Subset", subsets_of(task.initial_states))
        term = right.selectbox("Contrast (second less first) in", TERMS, TERMS.index(MAIN_TERMS[1]))
        # Its own control, since the published study's preselected form would promise too narrow intervals.
        varying = last.selectbox("What the planned analysis lets vary", VARYING)
        regression = selection.regression().but(subset=subset, varying=varying, missed="bridge")
        extra = {"regression": regression, "term": term}
    else:
        groups = (
            [list(LEARNING_MODELS)] if kind is ParameterRecovery else [[name] for name in LEARNING_MODELS]
        )
        chosen = []
        for place, group in zip(st.columns(len(groups)), groups, strict=True):
            with place:
                chosen.append(
                    _population("Agents", list(group), task, f"plan-{'-'.join(group)}", **RECOVERABLE)
                )
        populations = {population.agent: population for population in chosen}
    left, middle, right, last = st.columns([3, 3, 2, 1])
    with left:
        participants = _numbers(
            "Participants in each condition",
            [10, 20, 30, 40, 60, 80, 120],
            list(kind.usual_participants),
            f"{kind}-n",
        )
    with middle:
        trials = _numbers(
            "Trials", sorted({100, 150, 250, 400, task.trials}), [task.trials], f"{task.trials}-t"
        )
    repetitions = right.number_input("Runs for each design", 1, 5000, kind.usual_repetitions)
    seed = last.number_input("Seed", 0, value=1)
    return kind.checked(
        task=task,
        populations=populations,
        participants=participants,
        trials=trials,
        repetitions=repetitions,
        seed=seed,
        **extra,
    )


def _results(plan: AnyPlan, standing: running.Standing) -> None:
    if standing.rows.empty:
        return
    table = plan.summarise(standing.rows)
    title = f"Simulated: {standing.done} of {standing.total} runs"
    if failed := (~standing.rows.drop_duplicates("run")["passed"]).sum():
        widgets.notice(f"Runs counted apart because a fit failed its diagnostics: {failed}.", "warning")
    if isinstance(plan, Precision):
        widgets.figure(
            lines.precision_chart(table, title),
            "precision",
            caption="Vertical lines span two Monte Carlo errors either way.",
        )
    elif isinstance(plan, ParameterRecovery):
        sound = standing.rows[standing.rows["passed"]]
        if len(sound):
            largest = sound[
                sound["participants"] * sound["trials"] == (sound["participants"] * sound["trials"]).max()
            ]
            caption = "A dot is one agent of the largest design. Coverage should be near 0.95."
            widgets.figure(lines.recovery_chart(largest, title), "recovery", largest, caption)
    else:
        widgets.figure(lines.confusion_chart(table, title), "confusion", caption="Each row sums to 100%.")
    widgets.table(table, "plan")


@st.fragment(run_every=1)
def _progress(plan: AnyPlan, shown: running.Standing) -> None:
    jobs = [job for job in running.jobs(plan) if job.active]
    done = shown.total - len(jobs)
    if not jobs or done >= shown.done + max(1, shown.total // 50):
        st.rerun()
    bar, button = st.columns([6, 1], vertical_alignment="bottom")
    bar.progress(
        done / shown.total,
        f"{done} of {shown.total} runs, about {running.duration(shown.seconds_left)} to go. "
        f"{jobs[0].message}",
    )
    if button.button("Cancel", width="stretch"):
        running.queue.cancel(jobs)
        st.rerun()


def run_and_show(plan: AnyPlan) -> None:
    jobs, standing = running.jobs(plan), running.standing(plan)
    for message in dict.fromkeys(str(job.error) for job in jobs if job.error):
        widgets.notice(message, "error")
    if any(job.active for job in jobs):
        _progress(plan, standing)
    elif standing.to_do:
        widgets.notice(
            f"{len(standing.to_do):,} runs to do: about {running.duration(standing.seconds_left)} on this "
            "machine. Results appear as they come. You can leave this page, cancel and resume."
        )
        if st.button("Resume" if standing.done else "Start", type="primary"):
            running.start(plan)
            st.session_state["chosen"] = {"plan": running.remember(plan)}
            st.rerun()
    _results(plan, standing)
