"""What a rule may use beside + − × ÷, powers and comparisons.

A rule runs on NumPy arrays, with an entry for each agent, and on traced symbols, which write down its steps.
Neither can follow an `if`, so a rule chooses with `where`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Number = Any  # a float, an array or a traced symbol


def _apply(name: str, on_arrays: Callable[..., Number], *arguments: Number) -> Number:
    for argument in arguments:
        if hasattr(argument, "tracer"):
            return getattr(argument.tracer, name)(*arguments)
    return on_arrays(*arguments)


def where(condition: Number, yes: Number, no: Number) -> Number:
    """`yes` for the agents for whom the condition holds, and `no` for the others."""
    return _apply("where", np.where, condition, yes, no)


def pick(index: Number, *options: Number) -> Number:
    """The option that each agent's index names, counted from 0."""
    return _apply("pick", _pick_on_arrays, index, *options)


def _pick_on_arrays(index: Number, *options: Number) -> Number:
    found = options[0]
    for number in range(1, len(options)):
        found = np.where(index == number, options[number], found)
    return found


def maximum(a: Number, b: Number) -> Number:
    return _apply("maximum", np.maximum, a, b)


def minimum(a: Number, b: Number) -> Number:
    return -maximum(-a, -b)


def exp(x: Number) -> Number:
    return _apply("exp", np.exp, x)


def log(x: Number) -> Number:
    return _apply("log", np.log, x)
