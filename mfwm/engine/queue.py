"""Work for worker processes. The queue belongs to the process, so it outlasts refreshes and tabs."""

import atexit
import json
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import psutil

from mfwm.engine import scratch
from mfwm.engine.worker import kill_family
from mfwm.errors import InputError, MfwmError

PATIENCE = 5  # seconds of unasked work that someone who is waiting may have to sit through
SETTLED = 3  # seconds of a step, after which its pace tells the time left
WAITING = "Waiting for its turn"


def cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


class Work(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def is_quick(self) -> bool:
        """Quick work has workers of its own, so that it never waits for long work."""

    def order(self) -> dict[str, Any]:
        """JSON for the worker: "call" names a function that takes a Progress and the other entries."""


@dataclass(eq=False)
class Job:
    work: Work
    unasked: bool  # run only when nobody waits for anything else
    rank: tuple[float, int]  # the latest wish comes first, in the order in which it listed its work
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    message: str = WAITING
    fraction: float = 0.0  # of the step that `message` names
    setup: bool = False  # whether that step installs or compiles
    started: float = 0.0
    step_started: tuple[float, float] = (0.0, 0.0)  # the time, and the fraction then
    error: MfwmError | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def seconds_left(self) -> float | None:
        """For the present step, at its pace so far. None until that pace is known."""
        since, fraction_then = self.step_started
        elapsed, gained = time.monotonic() - since, self.fraction - fraction_then
        if self.state != "running" or elapsed < SETTLED or gained < 0.02 or self.fraction >= 1:
            return None
        return elapsed / gained * (1 - self.fraction)

    def report(self, message: str, fraction: float, setup: bool = False) -> None:
        if message != self.message or fraction < self.fraction:
            self.step_started = (time.monotonic(), fraction)
        self.message, self.fraction, self.setup = message, fraction, setup

    @property
    def may_give_way(self) -> bool:
        """Whether it is unasked work that would keep someone waiting."""
        elapsed = time.monotonic() - self.started
        lengthy = elapsed * (1 - self.fraction) > PATIENCE * max(self.fraction, 0.5)
        return self.unasked and lengthy and not self.setup


class Worker:
    """One worker process, in its own process group and with its own temporary folder."""

    def __init__(self) -> None:
        with ExitStack() as stack:
            folder = str(stack.enter_context(scratch.folder()))
            environment = {
                **os.environ,
                **dict.fromkeys(["TMPDIR", "TEMP", "TMP", scratch.WITHIN], folder),
                **dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"),  # the cores are Stan's
                "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)]),
            }
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mfwm.engine.worker", folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=environment,
                process_group=None if sys.platform == "win32" else 0,
            )
            self.handle = psutil.Process(self.process.pid)
            self._scratch = stack.pop_all()

    def ask(self, order: dict[str, Any]) -> Iterable[dict[str, Any]]:
        """The answers to an order. They end early if the process does."""
        assert self.process.stdin and self.process.stdout
        # These may have changed since the worker started. They name the store and the user's rule files.
        variables = {name: value for name, value in os.environ.items() if name.startswith("MFWM_")}
        with suppress(OSError):
            print(json.dumps({**order, "variables": variables}), file=self.process.stdin, flush=True)
            yield from (json.loads(line) for line in self.process.stdout if line.endswith("\n"))

    def end(self) -> None:
        if self.process.returncode is None:  # until it is waited for, its id can't pass to another process
            kill_family(self.handle)
            self.process.wait()
        self._scratch.close()


_early: list[Worker] = []


def warm_up() -> None:
    """Starts a worker now, so that it loads its libraries while the caller still reads files."""
    if not _early:
        with suppress(OSError, MfwmError):  # the first job will meet the same fault, and report it
            _early.append(Worker())
            atexit.register(_early[0].end)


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
                if len(self._rivals(job)) >= self._room and not job.unasked:
                    self._make_room(self._rivals(job))
                if len(self._rivals(job)) < self._room:
                    self._start(job)

    def _rivals(self, job: Job) -> list[Job]:
        """The running jobs that it may have to wait for. Unasked work waits for all of them."""
        return [other for other in self._running if job.unasked or other.work.is_quick == job.work.is_quick]

    def _make_room(self, rivals: list[Job]) -> None:
        for job in rivals:
            if job.may_give_way:
                self._stop(job)
                job.state = "waiting"
                job.report(WAITING, 0)
                return

    def _free_worker(self) -> Worker:
        while _early and not self._polite:
            self._idle.append(_early.pop())
        while self._idle and not _alive(self._idle[-1].handle):
            self._idle.pop().end()
        worker = self._idle.pop() if self._idle else Worker()
        if self._polite:
            worker.handle.nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
        return worker

    def _start(self, job: Job) -> None:
        job.state, job.started = "running", time.monotonic()
        job.report("Starting", 0)
        try:
            self._running[job] = worker = self._free_worker()
        except MfwmError as error:
            self._settle(job, error)
        except OSError as error:
            self._settle(
                job, MfwmError(f"No worker process could be started ({error}). Free some disk or memory.")
            )
        else:
            threading.Thread(target=self._follow, args=(job, worker), daemon=True).start()

    def _follow(self, job: Job, worker: Worker) -> None:
        answer: dict[str, Any] = {}
        try:
            for answer in worker.ask(job.work.order()):
                if "message" not in answer or self._running.get(job) is not worker:
                    break
                job.report(answer["message"], answer["fraction"], answer["setup"])
                if job.unasked:  # it may by now be plain that it would keep someone waiting
                    with self._changed:
                        self._dispatch()
        except MfwmError as error:
            answer = {"error": str(error)}
        except Exception as error:  # or the job would stay "running" for ever
            traceback.print_exc()
            answer = {"error": f"The work could not be handed to a worker ({type(error).__name__}: {error})."}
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
