"""Turns an error in a researcher's rule file into a message with its line."""

import sys
import time
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from mfwm.errors import InputError

NO_IF = "a rule can't branch on a trial or a value with if, and, or or max(). Use where() or maximum()"
MOST_SECONDS = 10  # of computing, to read and try a file; mfwm's own rules need a fraction of one


class Endless(BaseException):
    """Not an Exception, which the loop that it has to end might catch."""


def _cause(error: BaseException) -> str:
    if isinstance(error, Endless):
        return f"the rule was still at work after {MOST_SECONDS} s. Look for a loop that never ends"
    if "truth value" in str(error):
        return NO_IF
    if isinstance(error, KeyError):
        return f"the rule declares no parameter {error} on this task"
    if isinstance(error, AttributeError) and "'Situation'" in str(error):
        return f"trial.{error.name} isn't known before the choice is made"
    if isinstance(error, SyntaxError):
        return error.msg
    return f"{type(error).__name__}: {error}"


@contextmanager
def explained(files: Collection[Path]) -> Iterator[None]:
    """With no files, the rule is one of mfwm's own, and an error in it is a bug that is left as it is."""
    try:
        yield
    except (Exception, SystemExit, Endless) as error:
        if not files:
            raise
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((str(error.filename), error.lineno))
        own = [f"{file}, line {line}" for file, line in places if Path(file) in files]
        place = own[-1] if own else str(next(iter(files)))
        raise InputError(f"{place}: {_cause(error).rstrip('.')}.") from None


@contextmanager
def time_limit(file: Path) -> Iterator[None]:
    """Looks at the clock at each step in the file. A signal would reach only the main thread."""
    deadline, before = time.thread_time() + MOST_SECONDS, sys.gettrace()

    def on_step(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename != str(file):
            return None
        frame.f_trace_opcodes = True  # a loop on one line never starts a new line
        if time.thread_time() > deadline:
            raise Endless
        return on_step

    sys.settrace(on_step)
    try:
        yield
    finally:
        sys.settrace(before)
