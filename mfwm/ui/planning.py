"""The Plan page: which plan is open, its results as they come, and what can be done with it.

Two values in the URL say what is shown. "plan" is the open plan's id. "from" is what the form starts from: a
plan's id, or a plan as JSON. With both, the form changes that plan.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from mfwm import labels
from mfwm.analysis.planned import Planned
from mfwm.errors import InputError
from mfwm.planning import running, saved, summaries
from mfwm.planning.plans import PLAN, AnyPlan
from mfwm.planning.saved import SavedPlan
from mfwm.settings import digest_of
from mfwm.store import datasets
from mfwm.ui import agents, plan_form, sections, selection, widgets
from mfwm.ui.widgets import KEPT


def _open(plan: str = "", start: str = "") -> None:
    st.session_state["chosen"] = {"plan": plan, "from": start}


def _picked() -> None:
    _open(st.session_state["plan-shown"])


def _unreadable(files: dict[Path, str]) -> None:
    for file, cause in files.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            widgets.notice(f"The plan file {file.name} can't be opened: {cause}.", "warning")
            st.button(
                "Remove this file", key=f"remove-{file.name}", on_click=partial(file.unlink, missing_ok=True)
            )


def choose() -> tuple[SavedPlan | None, str]:
    """The open plan, and what the form starts from."""
    with st.container(key="carried-plan"):
        asked, start = (st.text_input(name, key=name, **KEPT) for name in ("plan", "from"))
    known, unreadable = saved.listing()
    chosen = next((each for each in known if asked in (each.id, each.name)), None)
    row = widgets.this_run()["plan-row"] = st.container(horizontal=True, vertical_alignment="bottom")
    if known:
        names = {"": "A new plan"} | {each.id: each.name for each in known}
        st.session_state["plan-shown"] = chosen.id if chosen else ""
        row.selectbox("Plan", list(names), format_func=names.__getitem__, key="plan-shown", on_change=_picked)
    _unreadable(unreadable)
    if deleted := st.session_state.pop("plan-deleted", ""):
        widgets.notice(f"The plan “{deleted}” was deleted.")
    elif asked and not chosen:
        widgets.notice("The plan that was open is not in this store.", "warning")
    return chosen, start


def _starting_point(start: str) -> tuple[AnyPlan | None, str]:
    """With the name of its copy."""
    if original := start and saved.find(start):
        return original.plan, f"Copy of {original.name}"[: saved.MAX_NAME]
    with suppress(ValueError):  # no start, or a link that was cut short
        return PLAN.validate_json(start), ""
    return None, ""


def _estimate(standing: running.Standing) -> str:
    if not standing.to_do:
        return "All of its runs are already done."
    basis = "" if standing.measured else " The first finished runs will sharpen this estimate."
    return f"{labels.count(len(standing.to_do), 'run')} to do: {standing.time_left} on this machine.{basis}"


def _discard(key: str, plan: str) -> None:
    for name in list(st.session_state):
        if str(name).startswith(key):
            del st.session_state[name]
    _open(plan)


def edit(changing: SavedPlan | None, start: str) -> None:
    """The form, for a new plan or in place of `changing`."""
    begun, name = (changing.plan, changing.name) if changing else _starting_point(start)
    key = (
        f"{'change' if changing else 'copy'}-{digest_of(start, name, agents.tag(begun))[:4]}-"
        if begun
        else "new-"
    )
    agents.rule_problems()
    try:
        plan = plan_form.form(key, agents.data_in_hand(), begun)
        standing, heading = running.standing(plan), plan.heading()
    except InputError as error:
        widgets.notice(str(error), "error")
        plan = None
    else:
        if heading.no_effect:
            widgets.notice("No true effect is set, so this plan would measure the rate of false findings.")
        widgets.small(_estimate(standing))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        usual = saved.usual_name(plan) if plan else ""
        name = st.text_input("Name", name, saved.MAX_NAME + 10, f"{key}name", placeholder=usual, **KEPT)
        run = st.button("Save and start", type="primary", disabled=not plan)
        save = st.button("Save", disabled=not plan)
        if begun:
            st.button("Discard", on_click=_discard, args=(key, changing.id if changing else ""))
    if plan and (run or save):
        if changing:
            running.cancel_others(changing.plan, plan)
        _open(saved.save(plan, name, changing).id)
        if run:
            running.start(plan)
        st.rerun()


@st.fragment(run_every=1)
def _progress(plan: AnyPlan, shown: running.Standing) -> None:
    jobs = [job for job in running.jobs(plan) if job.active]
    done = shown.total - len(jobs)
    if not jobs or done >= shown.done + max(1, shown.total // 50):
        st.rerun()
    bar, button = st.columns([6, 1], vertical_alignment="bottom")
    text = f"{done:,} of {labels.count(shown.total, 'run')} done, {shown.time_left} to go. {jobs[0].message}."
    bar.progress(done / shown.total, text)
    if button.button("Cancel", width="stretch"):
        running.queue.cancel(jobs)
        st.rerun()


def _run(chosen: SavedPlan) -> Planned | None:
    """Progress or the Start button. Returns the results so far."""
    plan = chosen.plan
    jobs, standing = running.jobs(plan), running.standing(plan)
    for message in dict.fromkeys(str(job.error) for job in jobs if job.error):
        widgets.notice(message, "error")
    if any(job.active for job in jobs):
        _progress(plan, standing)
    elif standing.to_do:
        widgets.notice(f"{_estimate(standing)} You can leave this page, cancel and resume.")
        if st.button("Resume" if standing.done else "Start", type="primary"):
            saved.save(plan, replacing=chosen)  # which notes today's description, for after an upgrade
            running.start(plan)
            st.rerun()
    if standing.done:
        return summaries.planned(chosen.name, plan.heading(), standing.rows, len(standing.to_do))
    widgets.lines([plan.sizes(), *plan.heading().description])
    return None


def _delete(chosen: SavedPlan) -> None:
    saved.delete(chosen)
    st.session_state["plan-deleted"] = chosen.name
    _open()


def _actions(chosen: SavedPlan) -> None:
    st.button("Change or rename", on_click=_open, args=(chosen.id, chosen.id), icon=":material/edit:")
    st.button("Copy", on_click=_open, args=("", chosen.id), icon=":material/content_copy:")
    with st.popover("Delete", icon=":material/delete:", key=f"delete-{chosen.id}"):
        widgets.small(f"This removes “{chosen.name}” and its runs for good. A copy in a report stays there.")
        st.button(
            "Delete this plan", key=f"really-{chosen.id}", type="primary", on_click=_delete, args=(chosen,)
        )


def _attaching(results: Planned, key: str) -> None:
    """A copy of the results goes with a data set, into its report and its study file."""
    if not selection.entry():
        return
    entry = selection.required_entry()
    attached = next((each for each in entry.about.analyses if each.get("title") == results.title), None)
    whose = "Of the data set chosen above. Its study file gets the plan's results too."
    if attached != results.model_dump(mode="json"):
        label = "Update it in the report" if attached else "Add to the report"
        if st.button(label, f"{key}-attach", whose, icon=":material/description:"):
            datasets.keep_analysis(entry, results, by=results.told_apart_by)
            st.rerun()
    if attached and st.button("Remove from the report", f"{key}-detach", whose):
        datasets.drop_analysis(entry, attached)
        st.rerun()


def show(chosen: SavedPlan) -> None:
    actions = widgets.this_run()["plan-row"]
    with actions:
        _actions(chosen)
    if chosen.notes:
        widgets.notice(" ".join(["This plan was made with mfwm 1.0.", *chosen.notes]))
    results = None
    with st.container():  # always there, so that the figures below keep their place
        try:
            results = _run(chosen)
        except InputError as error:
            widgets.notice(f"This plan can't be run as it is. {error}", "error")
    if results:
        with actions:
            _attaching(results, "plan")
        sections.draw(results.results(), chosen.name, settings=results.settings())
    for number, earlier in enumerate(saved.earlier(chosen), start=1):
        st.subheader("Earlier results", anchor=False)
        widgets.small(
            "These runs are from before the plan, its rule or mfwm changed, so they answer another question.",
            " ".join(earlier.heading.description),
        )
        sections.draw(earlier.results(f"earlier-{number}"), chosen.name, settings=earlier.settings())
        _attaching(earlier, f"earlier-{number}")
