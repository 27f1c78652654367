"""Tidy frame in, Altair chart out.

Altair is slow to import, and most commands draw nothing. So an analysis writes `from mfwm import charts` and
calls `charts.stays.stay_chart(...)` when a figure is drawn: each module is imported on first use.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
