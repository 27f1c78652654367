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
from typing import Any

import psutil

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


def main(scratch: str) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing else writes among the answers
    orders: queue.Queue[str] = queue.Queue()
    speaking = threading.Lock()

    def say(**message: Any) -> None:
        with speaking, suppress(OSError):
            print(json.dumps(message), file=answers, flush=True)

    def listen() -> None:
        for line in sys.stdin:
            orders.put(line)
        shutil.rmtree(scratch, ignore_errors=True)
        kill_family(psutil.Process())

    threading.Thread(target=listen, daemon=True).start()
    while True:
        order = json.loads(orders.get())
        module, _, function = order.pop("call").rpartition(".")
        try:
            getattr(importlib.import_module(module), function)(
                lambda message, fraction: say(message=message, fraction=fraction), **order
            )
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
