"""Runs a command's analysis. Tables go to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click
import pandas as pd

from mfwm.errors import printable
from mfwm.progress import Progress, duration
from mfwm.tables import to_csv
from mfwm.trials.dataset import DataSet

if TYPE_CHECKING:  # the models and the engine are imported only by commands that use them
    from mfwm.analysis.section import Analysis, Fits, Section
    from mfwm.engine.queue import Job
    from mfwm.models.request import Fit, Request

FAILED_DIAGNOSTICS = 3  # exit code


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def print_table(table: pd.DataFrame) -> None:
    click.echo(to_csv(table).encode(), nl=False)


def progress(title: str, job: "Job | None" = None) -> Progress:
    """A line for each step and each quarter of it, which reads well in a cluster's log too."""
    said: set[tuple[str, int]] = set()

    def say(message: str, fraction: float, setup: bool = False) -> None:
        step = (message, min(3, int(4 * fraction)))
        if step in said or message in ("Starting", "Waiting for its turn"):
            return
        said.add(step)
        line = f"{title}: {message}"
        if 0.25 <= fraction < 1:
            seconds = job.seconds_left if job else None
            left = f", about {duration(seconds)} left" if seconds and seconds >= 3 else ""
            line += f" ({fraction:.0%}{left})"
        note(line)

    return say


def fitted(analysis: "Analysis", data: DataSet) -> "Fits":
    """Every fit that the analysis needs. Each batch is queued at once, so that more cores run several."""
    from mfwm.analysis.registry import gather
    from mfwm.engine import fits

    jobs: dict[str, Job] = {}
    finished: dict[Request, Fit] = {}

    def queue(requests: list["Request"]) -> None:
        jobs.update({job.work.key: job for job in fits.want(requests, again=True)})

    def wait_for(request: "Request") -> "Fit":
        if job := jobs.get(request.key):
            fits.wait(job, progress(request.model.title, job))
        fit = fits.fit(request)
        note(f"{request.model.title}: {fit.how_it_went}: {fit.diagnostics.verdict}.")
        finished[request] = fit
        if any(job.active for job in jobs.values()) and (standing := analysis.so_far(data, finished)):
            note(standing)
        return fit

    analysis.check(data)
    return gather(analysis, data, wait_for, queue).fits


def as_asked(analysis: "Analysis") -> "Analysis":
    """With and without the exclusions, if the command's option asks for that."""
    if not click.get_current_context().params.get("both") or analysis.has_one_sample:
        return analysis
    from mfwm.analysis.with_and_without import WithAndWithout

    return analysis if isinstance(analysis, WithAndWithout) else WithAndWithout.around(analysis)


def say(analyses: Iterable["Analysis"], data: DataSet, found: "Fits") -> list["Section"]:
    """Their findings and notes, each once."""
    sections = [analysis.result(data, found) for analysis in analyses]
    for sentence in dict.fromkeys(
        line for each in sections for line in [*each.findings, *each.cautions, *each.notes]
    ):
        note(sentence)
    return sections


def show(analysis: "Analysis", data: DataSet) -> None:
    """Prints the section's table or its prose."""
    analysis = as_asked(analysis)
    found = fitted(analysis, data)
    (section,) = say([analysis], data, found)
    if section.printed is not None:
        print_table(section.printed)
    if section.prose:
        click.echo("\n\n".join(map(printable, section.prose)).encode())
    exit_by_diagnostics(found.values())


def exit_by_diagnostics(fits: Iterable["Fit"]) -> None:
    if not all(fit.passed for fit in fits):
        note("A fit FAILED its diagnostics even with more effort. Don't report its numbers.")
        sys.exit(FAILED_DIAGNOSTICS)
