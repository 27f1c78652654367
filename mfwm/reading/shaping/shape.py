from collections.abc import Sequence
from typing import Any

from mfwm.reading.grids import Grid
from mfwm.reading.questions import Interview
from mfwm.reading.shaping.settings import Axes, Events


def shaped(grids: Sequence[Grid], events: Events | None, axes: Axes | None) -> Sequence[Grid]:
    """The tables that a layout's other sections read."""
    return grids


def propose(grids: Sequence[Grid], interview: Interview) -> dict[str, Any]:
    """A layout's `events` and `axes`, if these files need them."""
    return {}
