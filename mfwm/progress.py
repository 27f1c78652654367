"""How long steps say what they are doing."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # what is happening, and how far along it is from 0 to 1


def silent(message: str, fraction: float) -> None:
    """For callers that show no progress."""
