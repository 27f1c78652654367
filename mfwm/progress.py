"""How long steps say what they are doing."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, message: str, fraction: float, /, setup: bool = False) -> None:
        """What is happening, and how far along that step is, from 0 to 1.

        `setup` marks an install or a compile. Later fits need it too, so the queue never interrupts it.
        """


def silent(message: str, fraction: float, setup: bool = False) -> None:
    """For callers that show no progress."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
