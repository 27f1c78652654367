"""The Plan page: which plan is open, its results as they come, and what can be done with it.

The address says what is shown. "plan" is the open plan's id. With a "draft", the form is open on that plan as
JSON, under its "name". With both, the draft is to replace the "revision" of the plan from which it began.
"""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from mfwm import labels
from mfwm.analysis.simulated.planned import Planned
from mfwm.errors import InputError
from mfwm.planning import running, saved, summaries
from mfwm.planning.plans import PLAN, AnyPlan
from mfwm.planning.saved import SavedPlan
from mfwm.store import formats
from mfwm.ui import address, agents, kept, plan_form, sections, selection, widgets


def _open(plan: str = "") -> None:
    address.next_view({"plan": plan})


def _begin_draft(of: SavedPlan, as_copy: bool) -> None:
    given = {"draft": json.dumps(of.plan.in_brief()), "name": f"Copy of {of.name}"[: saved.MAX_NAME]}
    address.next_view(given if as_copy else given | {"name": of.name, "plan": of.id, "revision": of.revision})


def _unreadable(files: dict[Path, str]) -> None:
    for file, cause in files.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            widgets.notice(f"The plan file {file.name} can't be opened: {cause}.", "warning")
            st.button(
                "Remove this file", key=f"remove-{file.name}", on_click=partial(file.unlink, missing_ok=True)
            )


def choose() -> SavedPlan | None:
    """The open plan."""
    selection.picker(keeps_settings=True)
    asked = address.given("plan")
    address.put("plan", asked)
    known, unreadable = saved.listing()
    chosen = next((each for each in known if asked in (each.id, each.name)), None)
    row = widgets.this_run()["plan-row"] = st.container(horizontal=True, vertical_alignment="bottom")
    if known:
        names, key = (
            {"": "A new plan"} | {each.id: each.name for each in known},
            address.control("plan")["key"],
        )
        first = selection.position(list(names), chosen and chosen.id)
        row.selectbox(
            "Plan", list(names), first, names.__getitem__, key, on_change=lambda: _open(st.session_state[key])
        )
    _unreadable(unreadable)
    if deleted := st.session_state.pop("plan-deleted", ""):
        widgets.notice(f"The plan “{deleted}” was deleted.")
    elif asked and not chosen:
        widgets.notice("The plan that was open is not in this store.", "warning")
    return chosen


def _draft() -> AnyPlan | None:
    with suppress(ValueError):  # there is none, or the link was cut short
        return PLAN.validate_json(address.given("draft"))
    return None


def _estimate(standing: running.Standing) -> str:
    if not standing.to_do:
        return "All of its runs are already done."
    basis = "" if standing.measured else " The first finished runs will sharpen this estimate."
    return f"{labels.count(len(standing.to_do), 'run')} to do: {standing.time_left} on this machine.{basis}"


def edit(changing: SavedPlan | None) -> None:
    """The form, for a new plan or in place of `changing`. Save or Discard ends its draft."""
    agents.rule_problems()
    try:
        plan = plan_form.form(agents.data_in_hand(), _draft() or (changing.plan if changing else None))
        address.put("draft", json.dumps(plan.in_brief()))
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
        name = st.text_input(
            "Name", address.given("name"), saved.MAX_NAME + 10, placeholder=usual, **address.control("name")
        )
        address.put("name", name)
        run = st.button("Save and start", type="primary", disabled=not plan)
        save = st.button("Save", disabled=not plan)
        st.button("Discard", on_click=_open, args=(changing.id if changing else "",))
    if plan and (run or save):
        _open(saved.save(plan, name, changing, address.given("revision")).id)
        if changing:
            running.cancel_others(changing.plan, plan)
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


@st.dialog("Rename this plan")
def _rename(chosen: SavedPlan) -> None:
    with st.form("rename-plan", border=False):
        name = st.text_input("New name", chosen.name, saved.MAX_NAME + 10)
        if st.form_submit_button("Save the name", type="primary"):
            with widgets.errors_shown():
                _open(saved.rename(chosen, name).id)
                st.rerun()


def _actions(chosen: SavedPlan) -> None:
    st.button("Change", on_click=_begin_draft, args=(chosen, False), icon=":material/tune:")
    if st.button("Rename", f"rename-{chosen.id}", icon=":material/edit:"):
        _rename(chosen)
    st.button("Copy", on_click=_begin_draft, args=(chosen, True), icon=":material/content_copy:")
    with st.popover("Delete", icon=":material/delete:", key=f"delete-{chosen.id}"):
        widgets.small(f"This removes “{chosen.name}” and its runs for good. A copy in a report stays there.")
        st.button(
            "Delete this plan", key=f"really-{chosen.id}", type="primary", on_click=_delete, args=(chosen,)
        )


def _draw(results: Planned, prefix: str) -> None:
    """A copy of the results can be kept for the report of the data set that is chosen."""
    kept.heading(results)
    sections.draw(results.results(prefix), widgets.Source(results.title, results.flat_settings()))


def show(chosen: SavedPlan) -> None:
    with widgets.this_run()["plan-row"]:
        _actions(chosen)
    if chosen.notes:
        widgets.notice(" ".join([formats.UPGRADED_PLAN, *chosen.notes]))
    results = None
    with st.container():  # always there, so that the figures below keep their place
        try:
            results = _run(chosen)
        except InputError as error:
            widgets.notice(f"This plan can't be run as it is. {error}", "error")
    if results:
        _draw(results, "plan")
    for number, earlier in enumerate(saved.earlier(chosen), start=1):
        st.divider()
        widgets.small(
            "These runs are from before the plan, its rule or mfwm changed, so they answer another question.",
            " ".join(earlier.heading.description),
        )
        _draw(earlier, f"earlier-{number}")
