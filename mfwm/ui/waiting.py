"""Runs an analysis's fits for a page, and shows how far they are."""

import logging
import threading
from collections.abc import Hashable, Sequence

import streamlit as st

from mfwm import labels
from mfwm.analysis.registry import gather
from mfwm.analysis.section import Analysis
from mfwm.engine import fits
from mfwm.engine.queue import Job
from mfwm.errors import MfwmError
from mfwm.planning import running
from mfwm.progress import duration
from mfwm.trials.dataset import DataSet
from mfwm.ui import widgets


class Run:
    """The fits of one analysis that someone asked for. Later steps are queued even if the tab has closed."""

    def __init__(self, analysis: Analysis, data: DataSet) -> None:
        self.analysis, self.data = analysis, data
        self.jobs: dict[str, Job] = {}
        self.stored = len(gather(analysis, data).fits)  # those that were there before it began
        self.cancelled = False
        self.error = ""
        self._changing = threading.Lock()
        self._queue_what_is_new()
        self.thread = threading.Thread(target=self._follow, daemon=True)
        self.thread.start()

    @property
    def active(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.active]

    @property
    def finished(self) -> int:
        return sum(job.state == "done" for job in self.jobs.values())

    @property
    def stopped(self) -> list[str]:
        """Why some of its fits are missing, if they are."""
        errors = [self.error, *(str(job.error) for job in self.jobs.values() if job.error)]
        return list(dict.fromkeys(filter(None, errors))) or (
            ["The fit was cancelled."] if self.cancelled else []
        )

    def _queue_what_is_new(self) -> None:
        new = [
            request for request in gather(self.analysis, self.data).missing if request.key not in self.jobs
        ]
        with self._changing:
            if not self.cancelled:
                self.jobs = self.jobs | {job.work.key: job for job in fits.want(new, again=True)}

    def _follow(self) -> None:
        seen = 0
        try:
            while not self.cancelled:
                active = self.active
                if any(job.state == "cancelled" for job in self.jobs.values()):
                    self.cancelled = True
                elif self.finished > seen:
                    seen = self.finished
                    self._queue_what_is_new()
                elif active:
                    active[0].ended.wait(0.1)
                else:
                    return
        except MfwmError as error:
            self.error = str(error)
        except Exception:
            logging.getLogger("mfwm").exception("An analysis failed between its fits")
            self.error = "The next fits could not be prepared. The terminal has the details."

    def cancel(self) -> None:
        """Guesses at what would be wanted next go too, so that the machine falls quiet."""
        with self._changing:
            self.cancelled = True
            fits.queue.cancel([*self.jobs.values(), *(job for job in fits.queue.active() if job.unasked)])
        self.thread.join()


_runs: dict[Hashable, Run] = {}  # they belong to the process, so they outlast reloads and tabs


def run_of(analysis: Analysis, data: DataSet) -> Run | None:
    """This analysis's own run, if it is under way or was stopped. Other pages' fits never count."""
    for key, run in list(_runs.items()):
        if not run.thread.is_alive() and not run.stopped:
            _runs.pop(key, None)
    return _runs.get((analysis.identity, data.digest))


def start(analysis: Analysis, data: DataSet) -> Run:
    run = _runs[analysis.identity, data.digest] = Run(analysis, data)
    return run


def _status(jobs: Sequence[Job], done: int, expected: int) -> tuple[float, str]:
    if not jobs:
        return 1.0, "Finishing"
    job = next((job for job in jobs if job.state == "running"), jobs[0])
    total = max(done + len(jobs), expected)
    text = f"{job.work.title}. {job.message}"
    if total > 1:
        text = f"Fit {done + 1} of {total}. {text}"
    if job.seconds_left is not None and job.seconds_left >= 3:
        text += f", about {duration(job.seconds_left)} left"
    return min(1.0, (done + job.fraction) / total), text


@st.fragment(run_every=0.5)
def _progress(run: Run, shown: int, key: str) -> None:
    """`shown` is how many of the run's fits the page was drawn with."""
    if run.finished != shown or not run.thread.is_alive():
        st.rerun()
    fraction, text = _status(run.active, run.stored + run.finished, run.analysis.expected_fits)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(fraction, widgets.literal(text))
        if st.button("Cancel", key=f"cancel-{key}"):
            run.cancel()
            st.rerun()


def show(run: Run, shown: int, key: str) -> None:
    """Progress, or else why the run stopped and a way to start it again."""
    if run.thread.is_alive() or not run.stopped:
        _progress(run, shown, key)
        return
    for message in run.stopped:
        widgets.notice(message, "info" if run.cancelled and not run.error else "error")
    if st.button("Fit again", key=f"again-{key}", type="primary"):
        start(run.analysis, run.data)
        st.rerun()


@st.fragment(run_every=2)
def _background() -> None:
    for queue, noun in ((fits.queue, "fit"), (running.queue, "planning run")):
        if jobs := queue.active():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(
                    f"{labels.count(len(jobs), noun)} still to finish in the background.", width="content"
                )
                if st.button(f"Stop all {noun}s", key=f"stop-{noun}", type="tertiary"):
                    queue.cancel(queue.active())
                    st.rerun()


def background_work() -> None:
    if fits.queue.active() or running.queue.active():
        _background()
