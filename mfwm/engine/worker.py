"""The worker process. It takes one order a line on standard input, and answers with JSON lines.

It lives no longer than its owner: when standard input closes it ends its chains and itself.
"""

import importlib
import json
import os
import queue
import shutil
import signal
import sys
import threading
import traceback
from contextlib import suppress
from typing import Any, TextIO

import psutil

from mfwm.engine.scratch import WITHIN
from mfwm.errors import InputError, MfwmError


def kill_family(worker: psutil.Process) -> None:
    """Ending only a worker would leave its chains running."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)  # reaches chains even after their worker has died
        return
    with suppress(psutil.NoSuchProcess):
        for process in [*worker.children(recursive=True), worker]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def private_pipes() -> tuple[TextIO, TextIO]:
    """Moves the owner's two pipes off the standard streams, where libraries and children would find them.

    On Windows, importing NumPy hangs while a thread reads standard input (numpy issue 24290), and so does
    a child that inherits that pipe (cpython issue 78961). And nothing else may write among the answers.
    """
    orders, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return orders, answers


def _take_variables(variables: dict[str, str]) -> None:
    for name in list(os.environ):
        if name.startswith("MFWM_") and name != WITHIN:
            del os.environ[name]
    os.environ.update(variables)


def main(scratch: str) -> None:
    lines, answers = private_pipes()
    orders: queue.Queue[str] = queue.Queue()
    speaking = threading.Lock()

    def say(**message: Any) -> None:
        with speaking, suppress(OSError):
            print(json.dumps(message), file=answers, flush=True)

    def progress(message: str, fraction: float, setup: bool = False) -> None:
        say(message=message, fraction=fraction, setup=setup)

    def listen() -> None:
        for line in lines:
            orders.put(line)
        shutil.rmtree(scratch, ignore_errors=True)
        kill_family(psutil.Process())

    threading.Thread(target=listen, daemon=True).start()
    for module in ("mfwm.engine.fits", "mfwm.engine.sampling"):  # now, while the owner prepares its order
        importlib.import_module(module)
    while True:
        order = json.loads(orders.get())
        _take_variables(order.pop("variables"))
        module, _, function = order.pop("call").rpartition(".")
        try:
            getattr(importlib.import_module(module), function)(progress, **order)
            say(finished=True)
        except MfwmError as error:
            say(error=str(error), bad_input=isinstance(error, InputError))
        except OSError as error:
            say(
                error=f"A file could not be written or read ({error}). Check that the disk isn't full, "
                "and try again."
            )
        except Exception as error:
            traceback.print_exc()
            say(
                error=f"The fit failed unexpectedly ({type(error).__name__}: {error}). The terminal has "
                "the details."
            )


if __name__ == "__main__":
    main(sys.argv[1])
