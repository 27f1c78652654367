"""Carries out a plan's runs, on this machine's cores or a Dask cluster, and keeps each result as it comes."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from mfwm import paths
from mfwm.engine import programs, toolchain
from mfwm.engine.queue import Job, Queue, cores
from mfwm.errors import InputError, MfwmError
from mfwm.planning.plans import PLAN, AnyPlan, Run
from mfwm.progress import Progress, silent
from mfwm.settings import digest_of
from mfwm.store import archive

queue = Queue(cores(), polite=True)  # polite, so that a fit that someone waits for takes the cores


def root() -> Path:
    return paths.home() / "plans"


def _write(path: Path, content: dict[str, Any]) -> None:
    archive.write_whole(path, json.dumps({"format": archive.FORMAT, **content}).encode())


def _read(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # absent or damaged, so it is run again
        if (content := json.loads(path.read_bytes()))["format"] <= archive.FORMAT:
            return content
    return None


def carry_out(plan: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    """JSON in and out, since this is what a cluster's worker is sent."""
    started = time.monotonic()
    rows = PLAN.validate_python(plan).carry_out(Run.model_validate(run))
    return {"rows": rows, "seconds": time.monotonic() - started}


def serve(progress: Progress, plan: dict[str, Any], run: dict[str, Any], file: str) -> None:
    """Runs in a local worker."""
    for model in PLAN.validate_python(plan).models(Run.model_validate(run)):
        programs.executable(model.program, progress)
    progress("Simulating and fitting", 0)
    _write(Path(file), carry_out(plan, run))


@dataclass(frozen=True, eq=False)
class Step:
    plan: AnyPlan
    run: Run
    cmdstan: str
    title = "Planning run"

    @cached_property
    def key(self) -> str:
        sources = [programs.source_digest(model.program) for model in self.plan.models(self.run)]
        # The order of the conditions sets the contrast's sign, and sorted JSON would lose it.
        return digest_of(
            self.plan.question, self.run.model_dump(), list(self.run.populations), sources, self.cmdstan
        )

    @property
    def file(self) -> Path:
        return root() / "runs" / f"{self.key}.json"

    def order(self) -> dict[str, Any]:
        return {
            "call": f"{__name__}.serve",
            "plan": self.plan.model_dump(),
            "run": self.run.model_dump(),
            "file": str(self.file),
        }


@lru_cache(maxsize=8)
def _steps(plan_json: str, cmdstan: str) -> list[Step]:
    plan = PLAN.validate_json(plan_json)
    plan.check()
    return [Step(plan, run, cmdstan) for run in plan.runs()]


def steps(plan: AnyPlan) -> list[Step]:
    return _steps(plan.model_dump_json(), toolchain.version())


@dataclass(frozen=True)
class Standing:
    rows: pd.DataFrame  # of the runs that are done
    to_do: list[Step]
    total: int
    seconds_left: float  # on this machine's cores

    @property
    def done(self) -> int:
        return self.total - len(self.to_do)


def standing(plan: AnyPlan) -> Standing:
    rows, to_do, measured, expected = [], [], 0.0, 0.0
    for number, step in enumerate(steps(plan)):
        if result := _read(step.file):
            design = {
                "participants": step.run.participants,
                "trials": step.run.task.trials,
                "repetition": step.run.repetition,
            }
            rows += [{"run": number, **design, **row} for row in result["rows"]]
            measured, expected = measured + result["seconds"], expected + plan.rough_seconds(step.run)
        else:
            to_do.append(step)
    left = sum(plan.rough_seconds(step.run) for step in to_do) * (measured / expected if expected else 1)
    return Standing(pd.DataFrame(rows), to_do, len(steps(plan)), left / max(1, min(cores(), len(to_do))))


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{seconds / 60:.0f} min"
        if seconds < 5400
        else f"{seconds / 3600:.1f} h"
    )


def remember(plan: AnyPlan) -> str:
    """Keeps the plan, so that it can be found and resumed. Returns its name."""
    for name, known in remembered().items():
        if known == plan:
            return name
    name = f"{plan.kind}, {time.strftime('%Y-%m-%d %H:%M:%S')}"
    _write(root() / f"{digest_of(plan.model_dump_json())}.json", {"name": name, "plan": plan.model_dump()})
    return name


def remembered() -> dict[str, AnyPlan]:
    found = filter(None, map(_read, root().glob("*.json")))
    return {
        content["name"]: PLAN.validate_python(content["plan"])
        for content in sorted(found, key=lambda c: c["name"], reverse=True)
    }


def start(plan: AnyPlan) -> list[Job]:
    """Queues the runs that aren't done, and returns at once."""
    return queue.want(standing(plan).to_do, again=True)


def jobs(plan: AnyPlan) -> list[Job]:
    return [job for step in steps(plan) if (job := queue.job(step.key))]


def complete(plan: AnyPlan, progress: Progress = silent, scheduler: str | None = None) -> pd.DataFrame:
    """Runs what is left, waits, and returns the plan's table."""
    remember(plan)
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
    rows = standing(plan).rows
    if rows.empty:
        raise InputError("No run had pairs of both conditions in this subset. Plan more trials.")
    return plan.summarise(rows)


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
            client.submit(carry_out, step.plan.model_dump(), step.run.model_dump(), key=step.key): step
            for step in to_do
        }
        for number, future in enumerate(distributed.as_completed(list(pending))):
            try:
                result = future.result()
            except Exception as error:  # whatever the cluster raised
                raise MfwmError(
                    f"A run failed on the cluster ({error}). Finished runs are kept: repeat the command."
                ) from error
            _write(pending.pop(future).file, result)
            progress("Simulating and fitting on the cluster", (number + 1) / len(to_do))
