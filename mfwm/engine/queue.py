"""Work for worker processes. The queue belongs to the process, so it outlasts refreshes and tabs."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import psutil

from mfwm.engine.worker import kill_family
from mfwm.errors import InputError, MfwmError

PATIENCE = 5  # seconds of unasked work that someone who is waiting may have to sit through


def cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


class Work(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def title(self) -> str: ...

    def order(self, scratch: Path) -> dict[str, Any]:
        """JSON for the worker: "call" names a function that takes a Progress and the other entries."""


@dataclass(eq=False)
class Job:
    work: Work
    unasked: bool  # run only when nobody waits for anything else
    rank: tuple[float, int]  # the latest wish comes first, in the order in which it listed its work
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    message: str = "Waiting for its turn"
    fraction: float = 0.0
    started: float = 0.0
    error: MfwmError | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")


class Worker:
    """One worker process, in its own process group and with its own temporary folder."""

    def __init__(self, polite: bool) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="mfwm-"))
        environment = {
            **os.environ,
            **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(self.scratch)),
            **dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"),  # the cores are for the chains
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)]),
        }
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mfwm.engine.worker", str(self.scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            process_group=None if sys.platform == "win32" else 0,
        )
        self.handle = psutil.Process(self.process.pid)
        if polite:
            self.handle.nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))

    def ask(self, order: dict[str, Any]) -> Iterable[dict[str, Any]]:
        """The answers to an order. They end early if the process does."""
        assert self.process.stdin and self.process.stdout
        with suppress(OSError):
            print(json.dumps(order), file=self.process.stdin, flush=True)
            yield from (json.loads(line) for line in self.process.stdout if line.endswith("\n"))

    def end(self) -> None:
        if self.process.returncode is None:  # until it is waited for, its id can't pass to another process
            kill_family(self.handle)
            self.process.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)


class Queue:
    def __init__(self, workers: int, polite: bool = False) -> None:
        """`polite` workers give way to every other process."""
        self._polite = polite
        self._changed = threading.Condition()
        self._jobs: dict[str, Job] = {}  # those that haven't succeeded
        self._running: dict[Job, Worker] = {}
        self._idle: list[Worker] = []
        self._room = workers
        atexit.register(self.close)

    def job(self, key: str) -> Job | None:
        return self._jobs.get(key)

    def active(self) -> list[Job]:
        with self._changed:
            return sorted(
                (job for job in self._jobs.values() if job.active), key=lambda job: (job.unasked, job.rank)
            )

    def want(self, works: Iterable[Work], unasked: bool = False, again: bool = False) -> list[Job]:
        """Queues what isn't queued yet. Failed or cancelled work stays so unless it is wanted `again`."""
        jobs, now = [], time.monotonic()
        with self._changed:
            for place, work in enumerate(works):
                job = self._jobs.get(work.key)
                if job is None or (not job.active and (again or (job.unasked and not unasked))):
                    job = self._jobs[work.key] = Job(work, unasked, (-now, place))
                elif job.unasked or not unasked:
                    job.unasked, job.rank = unasked, (-now, place)
                jobs.append(job)
            if unasked:  # guesses at what an earlier view would need next are out of date
                self._jobs = {
                    key: job
                    for key, job in self._jobs.items()
                    if job in jobs or not job.unasked or job.state != "waiting"
                }
            self._dispatch()
        return jobs

    def cancel(self, jobs: Iterable[Job]) -> None:
        """When this returns, none of their chains is running."""
        with self._changed:
            for job in jobs:
                if job.active:
                    self._stop(job)
                    job.state = "cancelled"
                    job.ended.set()
            self._dispatch()

    def close(self) -> None:
        with self._changed:
            self.cancel(self.active())
            while self._idle:
                self._idle.pop().end()
            self._jobs.clear()

    def _stop(self, job: Job) -> None:
        if worker := self._running.pop(job, None):
            worker.end()

    def _dispatch(self) -> None:
        for job in self.active():
            if job.state == "waiting":
                if len(self._running) == self._room and not job.unasked:
                    self._make_room()
                if len(self._running) == self._room:
                    return
                self._start(job)

    def _make_room(self) -> None:
        for job in self._running:
            elapsed = time.monotonic() - job.started
            if (
                job.unasked
                and elapsed * (1 - job.fraction) > PATIENCE * max(job.fraction, 0.5)
                and "once" not in job.message
            ):
                self._stop(job)
                job.state, job.fraction, job.message = "waiting", 0.0, Job.message
                return

    def _start(self, job: Job) -> None:
        job.state, job.message, job.started = "running", "Starting", time.monotonic()
        while self._idle and not _alive(self._idle[-1].handle):
            self._idle.pop().end()
        try:
            self._running[job] = worker = self._idle.pop() if self._idle else Worker(self._polite)
        except OSError as error:
            self._settle(
                job, MfwmError(f"No worker process could be started ({error}). Free some disk or memory.")
            )
        else:
            threading.Thread(target=self._follow, args=(job, worker), daemon=True).start()

    def _follow(self, job: Job, worker: Worker) -> None:
        answer: dict[str, Any] = {}
        try:
            for answer in worker.ask(job.work.order(worker.scratch)):
                if "message" not in answer or self._running.get(job) is not worker:
                    break
                job.message, job.fraction = answer["message"], answer["fraction"]
                if job.unasked:  # it may by now be plain that it would keep someone waiting
                    with self._changed:
                        self._dispatch()
        except MfwmError as error:
            answer = {"error": str(error)}
        with self._changed:
            if self._running.get(job) is not worker:  # cancelled, or put back in the queue
                worker.end()
                return
            if "finished" in answer:
                self._idle.append(self._running.pop(job))
                self._settle(job, None)
            else:
                self._stop(job)
                text = answer.get(
                    "error", "The worker process was ended before it finished. Nothing was stored. Try again."
                )
                self._settle(job, InputError(text) if answer.get("bad_input") else MfwmError(text))
            self._dispatch()

    def _settle(self, job: Job, error: MfwmError | None) -> None:
        job.state, job.error = "failed" if error else "done", error
        if not error:
            del self._jobs[job.work.key]
        job.ended.set()


def _alive(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
