"""Errors whose message is written for the user. Pages and commands show them without a traceback."""

from collections.abc import Iterable


class MfwmError(Exception):
    """Something the user can put right. The message gives the cause and the next step, as plain text."""


class InputError(MfwmError):
    """A file, option or request that can't be used. Commands exit 2."""


class ChangedError(InputError):
    """A write that began from an older version of what is stored."""

    def __init__(self) -> None:
        super().__init__(
            "Nothing was saved, because this was changed elsewhere, as in another tab, after it was shown "
            "here. Look at it as it is now, and make your change again."
        )


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    names = [str(name) for name in names]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def printable(text: str) -> str:
    """So that a name from a file can't send the terminal commands."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
