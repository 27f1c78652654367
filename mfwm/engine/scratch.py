"""Temporary folders for builds and chains. Stan's data file is in them, so none may outlast its use."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from mfwm import paths

WITHIN = "MFWM_SCRATCH"  # a worker's own folder, which its owner removes if the worker is killed


def _root() -> Path:
    return paths.cache() / "work"


@contextmanager
def folder() -> Iterator[Path]:
    """A folder that only this account can read, under a name that make and Stan can take."""
    sweep()
    made = Path(tempfile.mkdtemp(dir=os.environ.get(WITHIN) or paths.make_private(_root())))
    try:
        with FileLock(made / "lock", thread_local=False):
            (made / "locked").touch()  # afterwards, so that `sweep` never takes the lock first
            yield made
    finally:
        shutil.rmtree(made, ignore_errors=True)


def sweep() -> None:
    """Removes the folders of processes that were killed. The system has released their locks."""
    for marker in list(_root().glob("*/locked")):
        with suppress(OSError):  # a Timeout among them: the folder is in use
            with FileLock(marker.with_name("lock"), timeout=0):
                pass
            shutil.rmtree(marker.parent, ignore_errors=True)
