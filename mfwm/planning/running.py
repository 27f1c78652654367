"""Carries out a plan's runs, on this machine's cores or a Dask cluster, and keeps each result as it comes."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from mfwm.engine import programs
from mfwm.engine.queue import Job, Queue, cores
from mfwm.errors import InputError, MfwmError
from mfwm.planning import runs, summaries
from mfwm.planning.plans import PLAN, AnyPlan, Run
from mfwm.planning.runs import Result
from mfwm.progress import Progress, duration, silent

queue = Queue(cores(), polite=True)  # polite, so that a fit that someone waits for takes the cores
STARTING_SECONDS = 3  # for a worker to load its libraries


def carry_out(plan: dict[str, Any], run: list[int], identity: str, progress: Progress = silent) -> Result:
    """JSON in and out. A cluster's worker is sent these settings, and no code."""
    parsed = PLAN.validate_python(plan)
    if runs.identity_of(parsed) != identity:
        raise InputError(
            "The worker's mfwm, NumPy or rule file differs from the one with which the plan was started, so "
            "its results would belong to another plan."
        )
    for model in parsed.models():
        programs.executable(model.program, progress)
    progress("Simulating and fitting", 0)
    started = time.monotonic()
    rows = parsed.carry_out(Run(*run))
    return {"rows": rows, "seconds": time.monotonic() - started}


def serve(progress: Progress, plan: dict[str, Any], run: list[int], identity: str, file: str) -> None:
    """Runs in a local worker."""
    runs.write(Path(file), carry_out(plan, run, identity, progress))


@dataclass(frozen=True, eq=False)
class Step:
    """A run as work for the queue."""

    plan: AnyPlan
    identity: str
    run: Run
    title = "Planning run"
    is_quick = False

    @property
    def key(self) -> str:
        return "-".join(map(str, [self.identity, *self.run]))

    def order(self) -> dict[str, Any]:
        return {
            "call": f"{__name__}.serve",
            "plan": self.plan.model_dump(),
            "run": list(self.run),
            "identity": self.identity,
            "file": str(runs.file(self.identity, self.run)),
        }


def steps(plan: AnyPlan) -> list[Step]:
    """Raises InputError if the plan can't be run."""
    wanted, identity = plan.runs(), runs.identity_of(plan)
    return [Step(plan, identity, run) for run in wanted]


@dataclass(frozen=True)
class Standing:
    rows: pd.DataFrame  # of the runs that are done
    to_do: list[Step]
    total: int
    seconds_left: float  # on this machine's cores
    measured: bool  # whether that rests on runs that were timed

    @property
    def done(self) -> int:
        return self.total - len(self.to_do)

    @property
    def time_left(self) -> str:
        if self.measured:
            return f"about {duration(self.seconds_left)}"
        return f"roughly {duration(0.7 * self.seconds_left)} to {duration(2 * self.seconds_left)}"


def _seconds_left(plan: AnyPlan, to_do: list[Run], results: dict[Run, Result]) -> float:
    """A design takes as long as its finished runs did. For the others, those correct our rough guess."""
    timed = defaultdict(list)
    for run, result in results.items():
        timed[run._replace(repetition=0)].append(result["seconds"])
    pace = {design: fmean(seconds) for design, seconds in timed.items()}
    correction = sum(pace.values()) / sum(map(plan.rough_seconds, pace)) if pace else 1
    designs = [run._replace(repetition=0) for run in to_do]
    for design in set(designs) - set(pace):
        pace[design] = correction * plan.rough_seconds(design)
    each = [pace[design] for design in designs]
    return STARTING_SECONDS + max(sum(each) / cores(), *each) if each else 0


def standing(plan: AnyPlan) -> Standing:
    every = steps(plan)
    results = runs.finished(every[0].identity)
    to_do = [step for step in every if step.run not in results]
    rows = runs.rows_of(results, [step.run for step in every])
    left = _seconds_left(plan, [step.run for step in to_do], results)
    return Standing(rows, to_do, len(every), left, measured=bool(results))


def start(plan: AnyPlan) -> list[Job]:
    """Queues the runs that aren't done, and returns at once."""
    return queue.want(standing(plan).to_do, again=True)


def jobs(plan: AnyPlan) -> list[Job]:
    return [job for step in steps(plan) if (job := queue.job(step.key))]


def cancel_others(before: AnyPlan, after: AnyPlan) -> None:
    """Stops the runs that a plan no longer has, now that it has changed."""
    wanted = {step.key for step in steps(after)}
    with suppress(InputError):  # it couldn't be run as it was
        queue.cancel(job for job in jobs(before) if job.work.key not in wanted)


def complete(plan: AnyPlan, progress: Progress = silent, scheduler: str | None = None) -> pd.DataFrame:
    """Runs what is left, waits, and returns the plan's table."""
    if scheduler:
        _on_cluster(standing(plan).to_do, scheduler, progress)
    else:
        waiting = start(plan)
        for number, job in enumerate(waiting):
            while not job.ended.wait(0.2):
                progress(job.message, job.fraction or number / len(waiting))
            if job.error:
                queue.cancel(waiting)
                raise job.error
    return summaries.table(plan.heading(), standing(plan).rows)


def _on_cluster(to_do: list[Step], address: str, progress: Progress) -> None:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs the cluster extra. In the project\'s folder: pip install ".[cluster]"'
        ) from None
    try:
        client = distributed.Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}).") from None
    with client:
        pending = {
            client.submit(
                carry_out, step.plan.model_dump(), list(step.run), step.identity, key=step.key
            ): step
            for step in to_do
        }
        for number, future in enumerate(distributed.as_completed(list(pending))):
            try:
                result = future.result()
            except InputError as error:
                raise InputError(
                    f"A worker of the cluster refused the plan. {error} mfwm sends no code: install the same "
                    "versions on the workers, and name any rule file of your own in their MFWM_RULES."
                ) from None
            except Exception as error:  # whatever else the cluster raised
                raise MfwmError(
                    f"A run failed on the cluster ({error}). Finished runs are kept: repeat the command."
                ) from error
            step = pending.pop(future)
            runs.write(runs.file(step.identity, step.run), result)
            progress("Simulating and fitting on the cluster", (number + 1) / len(to_do))
