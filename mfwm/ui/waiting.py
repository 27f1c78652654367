"""Shows fits that are under way, and redraws the page as each one ends."""

from collections.abc import Iterable, Sequence

import streamlit as st

from mfwm.engine import fits, results, toolchain
from mfwm.engine.queue import Job
from mfwm.models.request import MAX_RHAT, MIN_ESS, Fit, Request
from mfwm.planning import running
from mfwm.ui import widgets


def jobs_of(requests: Iterable[Request]) -> list[Job]:
    return [job for request in requests if not results.load(request) and (job := fits.queue.job(request.key))]


@st.fragment(run_every=0.5)
def _progress(jobs: Sequence[Job], done: int, total: int, key: str) -> None:
    if not all(job.active for job in jobs):
        st.rerun()
    job = next((job for job in jobs if job.state == "running"), jobs[0])
    bar, button = st.columns([6, 1], vertical_alignment="bottom")
    count = f" (fit {done + 1} of {total})" if total > 1 else ""
    bar.progress(min(1.0, (done + job.fraction) / total), f"{job.work.title}{count}: {job.message}")
    if button.button("Cancel", key=f"cancel-{key}", width="stretch"):
        fits.queue.cancel([*jobs, *(other for other in fits.queue.active() if other.unasked)])
        st.rerun()


def show(requests: Sequence[Request], key: str, total: int | None = None) -> bool:
    """Progress, or why fitting stopped. Returns whether the user asked to try again."""
    done = sum(bool(results.load(request)) for request in requests)
    jobs = jobs_of(requests)
    if active := [job for job in jobs if job.active]:
        _progress(active, done, total or len(requests), key)
    elif jobs:
        for message in dict.fromkeys(str(job.error) for job in jobs if job.error):
            widgets.notice(message, "error")
        if not any(job.error for job in jobs):
            widgets.notice("The fit was cancelled.")
        return st.button("Fit again", key=f"again-{key}")
    return False


def fitted(requests: Sequence[Request], key: str, then: Iterable[Request] = ()) -> dict[Request, Fit]:
    """Asks for the fits and gives those that are ready. `then` are fitted afterwards, unasked."""
    for request in requests:
        request.model.check(request.data)
    ready = {request: fit for request in requests if (fit := results.load(request))}
    jobs = fits.want(requests)
    if len(ready) + len(jobs) < len(requests):  # one finished between those two lines
        ready = {request: fit for request in requests if (fit := results.load(request))}
    # Unasked work never sets off a download, nor follows a failure or a cancel.
    if all(job.active for job in jobs) and toolchain.find():
        fits.want(then, unasked=True)
    with st.container():
        if show(requests, key):
            fits.want(requests, again=True)
            st.rerun()
        elif any(job.state == "done" for job in jobs):
            st.rerun()
    return ready


def diagnostics(found: Iterable[tuple[str, Fit]]) -> None:
    """Each fit's verdict, beside its results."""
    passed = []
    for name, fit in found:
        if fit.passed:
            passed.append(f"✓ {name}: {fit.diagnostics}.")
        else:
            widgets.notice(
                f"{name}: this fit FAILED its diagnostics after {fit.run['attempts']} tries, so don't "
                f"report its numbers. {fit.diagnostics}. It needs R-hat ≤ {MAX_RHAT}, ESS ≥ {MIN_ESS} and "
                "no divergences. The usual cause is too few participants or trials for the model.",
                "error",
            )
    widgets.small(*passed)


@st.fragment(run_every=1.5)
def _background() -> None:
    for queue, what in ((fits.queue, "Fits"), (running.queue, "Planning runs")):
        if jobs := queue.active():
            st.caption(f"{what} to go in the background: {len(jobs)}")
            if st.button(f"Stop {what.lower()}", key=f"stop-{what}"):
                queue.cancel(queue.active())
                st.rerun()


def background_work() -> None:
    if fits.queue.active() or running.queue.active():
        _background()
