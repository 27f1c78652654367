"""Temporary folders for builds and chains. Stan's data file is in them, so none may outlast its use."""

import os
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from mfwm import paths
from mfwm.settings import digest_of

WITHIN = "MFWM_SCRATCH"  # a worker's own folder, which its owner removes if the worker is killed
ABANDONED_SECONDS = 30 * 24 * 3600  # longer than a cluster lets a job run


def _root() -> Path:
    return paths.cache() / "work"


def _this_machine() -> str:
    """The start of its folders' names."""
    return f"{digest_of(socket.gethostname())[:8]}-"


@contextmanager
def folder() -> Iterator[Path]:
    """A folder that only this account can read, under a name that make and Stan can take."""
    sweep()
    within = os.environ.get(WITHIN) or paths.make_private(_root())
    made = Path(tempfile.mkdtemp(prefix=_this_machine(), dir=within))
    try:
        with FileLock(made / "lock", thread_local=False):
            (made / "locked").touch()  # afterwards, so that `sweep` never takes the lock first
            yield made
    finally:
        shutil.rmtree(made, ignore_errors=True)


def sweep() -> None:
    """Removes the folders of processes that were killed. The system has released their locks.

    A cluster's nodes share the cache but may not see each other's locks, so another's folder goes only by
    age.
    """
    for marker in list(_root().glob("*/locked")):
        with suppress(OSError):  # a Timeout among them: the folder is in use
            is_own = marker.parent.name.startswith(_this_machine())
            if is_own or time.time() - marker.stat().st_mtime > ABANDONED_SECONDS:
                with FileLock(marker.with_name("lock"), timeout=0):
                    pass
                shutil.rmtree(marker.parent, ignore_errors=True)
