"""Turns an error in a researcher's rule file into a message with its line."""

import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from mfwm.errors import InputError

NO_IF = "a rule can't branch on a trial or a value with if, and, or or max(). Use where() or maximum()"


def _cause(error: BaseException) -> str:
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
    except (Exception, SystemExit) as error:
        if not files:
            raise
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((str(error.filename), error.lineno))
        own = [f"{file}, line {line}" for file, line in places if Path(file) in files]
        place = own[-1] if own else str(next(iter(files)))
        raise InputError(f"{place}: {_cause(error).rstrip('.')}.") from None
