"""Some programs keep a column for each final state, and fill only that of the state which was reached."""

from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations

from mfwm.reading.fields import either_cell
from mfwm.reading.proposal.columns import Column, Trials, tidied
from mfwm.reading.proposal.words import FIRST

MOST_EMPTY = 0.15  # of the trials may have neither, as missed ones do
ALIKE = 0.6  # how far two names must agree, as payoff[1] and payoff[2] or red_key.rt and blue_key.rt do


def _belong_together(one: Column, other: Column) -> bool:
    take_turns = (one.blank | other.blank).all() and (one.blank & other.blank).mean() < MOST_EMPTY
    return bool(take_turns and SequenceMatcher(None, one.name, other.name).ratio() > ALIKE)


def with_merged(trials: Trials) -> Trials:
    """With a further column for each such pair."""
    halves = [column for column in trials.columns if column.stage is None and 0.2 < column.blank.mean() < 0.8]
    pairs = [pair for pair in combinations(halves[:40], 2) if _belong_together(*pair)]
    pairs.sort(key=lambda pair: -SequenceMatcher(None, pair[0].name, pair[1].name).ratio())
    merged: list[Column] = []
    for one, other in pairs:
        if not any({one.name, other.name} & set(column.parts) for column in merged):
            said = (one.words & other.words) - FIRST | {"second"}  # it tells of the second stage
            cells = tidied(either_cell(one.cells, other.cells))
            merged.append(Column(f"{one.name} or {other.name}", cells, said, parts=(one.name, other.name)))
    return replace(trials, columns=[*trials.columns, *merged])
