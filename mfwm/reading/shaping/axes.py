"""What each axis of an array counts, as far as its values show."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Generic, Literal, TypeVar, get_args

import numpy as np
import pandas as pd

Role = Literal["participant", "block", "trial", "stage", "column"]  # from the slowest to the fastest
Roles = tuple[Role, ...]  # one for each axis
Table = TypeVar("Table")

SAMPLE = 300  # places along each axis that are looked at
FEW_VALUES = 6  # a choice, a state or a reward has no more, with a code for a miss
CLEAR_Z = 4  # standard errors by which neighbours must be more alike along one axis than along another
CLEAR_RATIO = 3  # how much more the columns must differ from each other than the trials or the people do
MOST_STAGES = 3


@dataclass(frozen=True)
class Evidence:
    shape: tuple[int, ...]
    usual: Roles  # the reading that holds unless a layout says otherwise
    possible: list[Roles]
    is_clear: bool  # which axes count the trials and the columns
    may_hold_trials: bool


@dataclass(frozen=True, eq=False)
class Array(Generic[Table]):
    """An array, or several of one shape, that can be made into tables in more than one way."""

    place: str  # in its file
    evidence: Evidence
    tables: Callable[[Roles], list[Table]]

    @property
    def name(self) -> str:
        """As a layout has it, which is the same for every participant's array."""
        return re.sub(r"\(\d+\)|\[\d+\]", "", self.place) or "matrices"


def in_playing_order(array: np.ndarray, roles: Roles) -> np.ndarray:
    """With its axes turned so that reading it row by row gives the trials as they were played."""
    return array.transpose([roles.index(role) for role in get_args(Role) if role in roles])


def in_words(roles: Roles, shape: tuple[int, ...]) -> str:
    return " × ".join(f"{size:,} {role}s" for size, role in zip(shape, roles, strict=True))


def _sample(array: np.ndarray) -> np.ndarray:
    return array[(slice(SAMPLE),) * array.ndim]


def _coded(field: np.ndarray) -> np.ndarray:
    """A whole number for each distinct value."""
    sample = _sample(field)
    values = sample.ravel() if sample.dtype != object else np.array([str(cell) for cell in sample.flat])
    return pd.factorize(values, use_na_sentinel=False)[0].reshape(sample.shape)


def _numbers(array: np.ndarray) -> np.ndarray:
    sample = _sample(array)
    cells = sample.ravel() if sample.dtype != object else [str(cell) for cell in sample.flat]
    return pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float).reshape(sample.shape)


def _responses(fields: list[np.ndarray]) -> list[np.ndarray]:
    """The fields with a few values that change along every axis, as a design's own columns don't."""
    coded = [field for field in map(_coded, fields) if field.max() < FEW_VALUES]
    return [field for field in coded if all(np.diff(field, axis=axis).any() for axis in range(field.ndim))]


def _trial_axis(fields: list[np.ndarray]) -> tuple[int, bool]:
    """The axis of the trials in arrays of one shape, and whether that is clear.

    A trial number counts up along it. People also repeat their choices, so neighbours are alike along it.
    """
    shape = fields[0].shape
    longest = int(np.argmax(shape))
    for field in map(_numbers, fields):
        if np.mean(np.diff(field, axis=longest) == 1) > 0.9 and sorted(shape)[-2] < 20:
            return longest, True  # with more places on another axis, this might count the participants
    responses = _responses(fields)
    if not responses:
        return longest, False
    repeats = np.array(
        [[np.mean(np.diff(field, axis=axis) == 0) for field in responses] for axis in range(len(shape))]
    )
    best = int(repeats.sum(axis=1).argmax())
    lead = (repeats[best] - np.delete(repeats, best, axis=0).max(axis=0)).max()
    standard_error = np.sqrt(0.5 / responses[0].size)  # of a difference between two rates near a half
    if lead > CLEAR_Z * standard_error and shape[best] >= 20:
        return best, True
    return longest, shape[longest] >= 50 and sorted(shape)[-2] < 20  # too few to be a task's trials


def _column_axis(array: np.ndarray) -> tuple[int, bool]:
    """The axis whose slices differ most, as a time differs from a choice, and whether that is clear."""
    numbers = _numbers(array)
    ranks = pd.Series(numbers.ravel()).rank(na_option="top").to_numpy().reshape(numbers.shape)
    axes = set(range(ranks.ndim))
    spread = [ranks.mean(axis=tuple(axes - {axis})).var() for axis in sorted(axes)]
    second, first = sorted(spread)[-2:]
    return int(np.argmax(spread)), bool(first > CLEAR_RATIO * second)


def _has_stages(fields: Mapping[str, np.ndarray], axis: int) -> bool:
    """Whether the places along this axis hold different things, as a trial's stages do."""
    for name, field in fields.items():
        if field.shape[axis] <= MOST_STAGES and (coded := _coded(field)).max() < FEW_VALUES:
            first, second = (set(coded.take(place, axis).flat) for place in (0, 1))
            varies = len(first) > 1 or len(second) > 1  # unlike the number of a block
            if not first & second and (varies or re.search("stage|step|screen", name, re.I)):
                return True
    return False


def is_a_table(array: np.ndarray) -> bool:
    """Whether it is a matrix with columns of responses beside others, and not one variable's values."""
    if array.ndim != 2:
        return False
    columns = list(_sample(array if array.shape[0] < array.shape[1] else array.T))
    has_measures = any(_coded(column).max() >= len(column) / 2 for column in columns)
    return has_measures and len(_responses(columns)) >= 2


def of_matrix(matrix: np.ndarray) -> Evidence:
    """Trials and columns, in either order. The longer side is the trials unless the values say otherwise."""
    column, is_clear = _column_axis(matrix)
    if not is_clear:
        column = int(matrix.shape[0] >= matrix.shape[1])
    possible: list[Roles] = [("column", "trial"), ("trial", "column")]
    return Evidence(matrix.shape, possible[column], possible, is_clear, is_a_table(matrix))


def of_cube(cube: np.ndarray) -> Evidence:
    """Trials, columns, and participants or blocks, in any order."""
    column, are_columns_clear = _column_axis(cube)
    if not are_columns_clear:
        longest = int(np.argmax(cube.shape))
        column = max({0, 1, 2} - {longest, 2 if longest == 0 else 0})
    fields = list(np.moveaxis(cube, column, 0)[:SAMPLE])
    trial, are_trials_clear = _trial_axis(fields)
    roles: list[Role] = ["participant", "participant"]
    roles[trial] = "trial"
    roles.insert(column, "column")
    others: list[Role] = ["participant", "block"]
    possible: list[Roles] = [order for other in others for order in permutations((other, "trial", "column"))]
    may_hold_trials = len(fields) >= 3 and len(_responses(fields)) >= 2
    return Evidence(
        cube.shape, tuple(roles), possible, are_columns_clear and are_trials_clear, may_hold_trials
    )


def of_fields(fields: Mapping[str, np.ndarray], *, other: Role, may_be_columns: bool = False) -> Evidence:
    """Named arrays of one shape. `other` is what the axis beside the trials usually counts in such data."""
    arrays = list(fields.values())
    shape = arrays[0].shape
    trial, is_clear = _trial_axis(arrays)
    rest = sorted(set(range(len(shape))) - {trial}, key=lambda axis: (-shape[axis], axis))
    has_stages = _has_stages(fields, rest[-1])
    within: Role = "column" if may_be_columns and len(shape) == 2 else "stage"
    roles: dict[int, Role] = {trial: "trial", rest[-1]: "block" if len(rest) == 2 else other}
    if has_stages and other != "participant":
        roles[rest[-1]] = within
    if len(rest) == 2:
        roles[rest[0]] = "participant"
    kinds: list[Role] = ["participant", "block", "trial", within]
    possible = [order for order in permutations(kinds, len(shape)) if "trial" in order]
    usual = tuple(roles[axis] for axis in range(len(shape)))
    if usual[rest[-1]] == within and not has_stages:
        is_clear = False
    return Evidence(shape, usual, possible, is_clear, len(_responses(arrays)) >= 2)
