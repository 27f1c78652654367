"""Asks for fits. One request runs once, whichever tab or command wants it."""

import base64
import io
import logging
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from filelock import FileLock, Timeout

from mfwm import paths
from mfwm.engine import results
from mfwm.engine.queue import WAITING, Job, Queue, cores
from mfwm.errors import MfwmError
from mfwm.models.model import CHAINS
from mfwm.models.request import MODEL, Fit, Request
from mfwm.progress import Progress, silent
from mfwm.store import archive, codec, datasets

BEING_RUN = "Another mfwm process is running this fit"
CORES_TAKEN = "Waiting for another mfwm process to free the cores"
SILENT_SECONDS = 3  # for which a script may wait for other fits without being told
AT_ONCE = max(1, cores() // CHAINS)
queue = Queue(AT_ONCE)


class Cancelled(MfwmError):
    pass


@dataclass(frozen=True)
class _Fitting:
    request: Request

    @property
    def key(self) -> str:
        return self.request.key

    @property
    def title(self) -> str:
        return self.request.model.title

    @property
    def is_quick(self) -> bool:
        return self.request.model.is_quick

    def order(self) -> dict[str, Any]:
        """The trials go down the pipe, so that no copy of them can be left behind."""
        content = archive.to_bytes("data set", *codec.data_contents(self.request.data))
        return {
            "call": f"{__name__}.serve",
            "data": base64.b64encode(content).decode(),
            "model": self.request.model.model_dump(mode="json"),
        }


def want(requests: Iterable[Request], unasked: bool = False, again: bool = False) -> list[Job]:
    """Queues those that aren't stored, and returns at once.

    Only those are checked, because a study's fit answers even where its author's rule file is absent.
    """
    to_do = [request for request in requests if not results.load(request)]
    if not unasked:
        for request in to_do:
            request.model.check(request.data)
    for data in {request.data for request in to_do}:
        datasets.note_fitted(data)
    return queue.want(map(_Fitting, to_do), unasked, again)


def delete_data_set(entry: datasets.Entry) -> None:
    """Stops its fits first, or they would store their results afterwards."""
    own = datasets.own_fit_folders(entry)
    queue.cancel(
        job
        for job in queue.active()
        if isinstance(job.work, _Fitting) and datasets.fits_folder(job.work.request.data.digest) in own
    )
    datasets.delete(entry)


def fit(request: Request, progress: Progress = silent) -> Fit:
    """The stored result, or else a new one, waited for."""
    for job in want([request], again=True):
        wait(job, progress)
    if found := results.load(request):
        return found
    raise MfwmError("The fit was removed from the store as it finished. Try again.")


def wait(job: Job, progress: Progress = silent) -> None:
    """Even a caller who wants no progress is told why its fit doesn't start."""
    to_tell, since = {WAITING, BEING_RUN, CORES_TAKEN}, time.monotonic()
    while not job.ended.wait(0.1):
        progress(job.message, job.fraction)
        if (
            progress is silent
            and (message := job.message) in to_tell
            and time.monotonic() - since > SILENT_SECONDS
        ):
            to_tell.remove(message)
            logging.getLogger("mfwm").warning("%s: %s.", job.work.title, message)
    if job.state != "done":
        raise job.error or Cancelled("The fit was cancelled.")


@contextmanager
def _any_lock(names: list[str], waiting: str, progress: Progress) -> Iterator[None]:
    """The system releases these when their process dies, so none goes stale."""
    folder = paths.make_private(paths.home() / "locks")
    for lock in cycle([FileLock(folder / name) for name in names]):
        with suppress(Timeout):
            lock.acquire(timeout=0.2)
            break
        progress(waiting, 0)
    try:
        yield
    finally:
        lock.release()


def serve(progress: Progress, data: str, model: dict[str, Any]) -> None:
    """Runs in the worker."""
    from mfwm.engine.sampling import sample

    with archive.opened(
        io.BytesIO(base64.b64decode(data)), "data set", "The worker's copy of the data"
    ) as stored:
        request = Request(codec.read_data(stored), MODEL.validate_python(model))
    # By host, because a cluster's nodes share a home.
    kind = "quick" if request.model.is_quick else "long"
    slots = [f"cores-{socket.gethostname()}-{kind}-{number}" for number in range(AT_ONCE)]
    with _any_lock([request.key], BEING_RUN, progress):
        if not results.load(request):
            with _any_lock(slots, CORES_TAKEN, progress):
                results.save(request, sample(request, cores(), progress))
