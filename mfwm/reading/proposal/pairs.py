"""Finds the first choice and the final state: two columns of which one leads to the other, mostly."""

from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, islice, permutations, product

import numpy as np

from mfwm.arrays import Ints
from mfwm.errors import InputError
from mfwm.reading.describe import WORDS
from mfwm.reading.proposal import evidence, keys, words
from mfwm.reading.proposal.columns import (
    FEW,
    Column,
    NoTrials,
    Trials,
    View,
    labels_and_codes,
    ranked_within,
    two_valued,
    view_of,
    views_of,
)
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.evidence import Link
from mfwm.reading.questions import Option

SAMPLE = 8_000  # trials on which columns are compared; whole studies would only take longer
SAME = 0.998  # two columns that agree this often say the same
MOST_TRIES = 1_500


@dataclass(frozen=True, eq=False)
class Pair:
    choice: View
    state: View
    link: Link
    initial: list[Column] = field(default_factory=list)  # on which the mapping depends

    @property
    def named(self) -> int:
        """How strongly the names agree; 0 unless both do."""
        choice, state = self.choice.suggests("choice"), self.state.suggests("final_state")
        return choice + state if choice and state else 0

    @property
    def is_in_order(self) -> bool:
        """False if the state is written in an earlier row of the trial than the choice."""
        return min(self.choice.column.filled_in, default=0) <= max(self.state.column.filled_in, default=0)

    def option(self) -> Option:
        given = f", given {' and '.join(column.label for column in self.initial)}" if self.initial else ""
        label = (
            f"{self.choice.column.label} is the choice, and {self.state.column.label} gives the final "
            f"state{given}"
        )
        return Option(label, f"{self.choice.column.sample()} and {self.state.column.sample()}")


def candidates(trials: Trials) -> list[View]:
    """The two-valued readings of every column, but for those that copy another trial's."""
    found = [view for column in trials.columns for view in views_of(column, trials.unit)]
    most = max(
        (view.valid.sum() for view in found if evidence.switch_rate(view.code, trials.unit) > 0.05), default=0
    )
    found = [view for view in found if view.valid.sum() >= 0.3 * most]
    starts, ends = trials.starts[:SAMPLE], np.roll(trials.starts, -1)
    copies = set()
    for later, earlier in permutations(found[:60], 2):
        if evidence.is_copy_of_last_trial(later.code[:SAMPLE], earlier.code[:SAMPLE], starts):
            ends_early = earlier.valid[ends].mean() < 0.2 and later.valid[ends].mean() > 0.5
            looks_ahead = ends_early and later.valid[trials.starts].mean() > 0.5
            copies.add(earlier if looks_ahead or "next" in earlier.column.words else later)
    return [view for view in found if view not in copies]


def same(first: View, second: View, group: Ints) -> bool:
    return (
        first is second
        or evidence.agreement(first.code[:SAMPLE], second.code[:SAMPLE], group[:SAMPLE]) >= SAME
    )


def mapping_groups(unit: Ints, initial: list[Column]) -> Ints:
    group = unit
    for column in initial:
        group = np.where(column.blank | (group < 0), -1, group * len(column.tally) + column.cells.code)
    return group


def _pair(choice: View, state: View, initial: list[Column], unit: Ints) -> Pair:
    group = mapping_groups(unit, initial)[:SAMPLE]
    return Pair(
        choice, state, evidence.link(choice.code[:SAMPLE], state.code[:SAMPLE], group, unit[:SAMPLE]), initial
    )


def _pairs(views: list[View], trials: Trials) -> list[Pair]:
    unit = trials.unit
    lively = [view for view in views if evidence.switch_rate(view.code, unit) > 0.02]
    lively.sort(key=lambda view: -view.suggests("choice") - view.suggests("final_state"))
    choices = [view for view in lively[:40] if not view.is_halved]
    # A rare flag leads to any lopsided column, as a choice does to a state.
    choices = [
        view for view in choices if view.suggests("choice") or 0.08 < view.code[view.valid].mean() < 0.92
    ]
    pairs = [
        _pair(choice, state, [], unit)
        for choice, state in product(choices, lively[:40])
        if choice.column is not state.column
    ]
    pairs = [pair for pair in pairs if (pair.link.rate < 0.97 or pair.named >= 4) and pair.is_in_order]
    if any(pair.link.is_clear and pair.choice.suggests("choice") for pair in pairs):
        return pairs
    # The mapping may depend on an initial state, or on which side each stimulus was.
    # What a plain pair explains is left alone, since the same columns would fit again in another order.
    clear = _contenders([pair for pair in pairs if pair.link.is_clear], unit, [])
    are_states = [view for view in lively if any(same(view, pair.state, unit) for pair in clear)]
    are_choices = [view for view in lively if any(same(view, pair.choice, unit) for pair in clear)]
    taken = {view.column for view in [*are_states, *are_choices]}
    choices = [view for view in choices if view.suggests("choice")] or choices
    no_sides = [view for view in lively if not view.column.words & words.SIDE]
    states = [view for view in lively if view.suggests("final_state")] or no_sides
    tries = product(
        [initial for initial in _initial_states(trials) if taken.isdisjoint(initial)],
        [view for view in choices if view.column not in taken],
        [view for view in states if view not in are_states],
    )
    for initial, choice, state in islice(tries, MOST_TRIES):
        if len({choice.column, state.column, *initial}) == 2 + len(initial):
            pair = _pair(choice, state, initial, unit)
            if pair.link.is_clear or (initial[0].suggests("initial_state") and pair.named):
                pairs.append(pair)
    # Of two ways to explain one pair of columns, the simpler stands unless the other is far better.
    return [
        pair
        for pair in pairs
        if not any(
            len(other.initial) < len(pair.initial) and other.link.score > 0.8 * pair.link.score - 3
            for other in (pairs if pair.initial else [])
            if other.choice is pair.choice and other.state is pair.state
        )
    ]


def _initial_states(trials: Trials) -> list[list[Column]]:
    """Columns, or two symbols' columns, that change from trial to trial as a random draw does."""
    found = []
    for column in trials.columns:
        is_spoken_for = any(
            column.suggests(name) >= 2
            for name in ("choice", "second_choice", "final_state", "common", "reward")
        )
        if 2 <= column.levels <= FEW and not is_spoken_for:
            changes = evidence.switch_rate(np.where(column.blank, -1, column.cells.code), trials.unit)
            if column.suggests("initial_state") or (
                changes > 0.4 and column.tally.max() < 0.62 * column.tally.sum()
            ):
                found.append(column)
    found.sort(key=lambda column: -column.suggests("initial_state"))
    symbols = [column for column in found if column.levels == 2][:8]
    return [[column] for column in found] + [list(two) for two in combinations(symbols, 2)]


def _distinct(pairs: list[Pair], unit: Ints) -> list[Pair]:
    """One of each set of pairs that say the same: that which marks most misses, then the best named."""
    kept: list[Pair] = []
    for pair in sorted(pairs, key=_preference, reverse=True):
        if not any(
            same(pair.choice, other.choice, unit) and same(pair.state, other.state, unit) for other in kept
        ):
            kept.append(pair)
    return kept


def _preference(pair: Pair) -> tuple[bool, int, int, int, int]:
    coded = pair.choice.coded_misses + (0 if pair.state.is_halved else pair.state.coded_misses)
    named = pair.choice.suggests("choice") + pair.state.suggests("final_state")
    return (
        not pair.state.is_halved,
        coded,
        named,
        int(pair.choice.valid.sum() + pair.state.valid.sum()),
        round(pair.link.score),
    )


def _contenders(pairs: list[Pair], unit: Ints, views: list[View]) -> list[Pair]:
    """The clear pairs, without those that are only a better one turned round, or far weaker."""
    clear = [pair for pair in pairs if pair.link.is_clear]
    best = max((pair.link.score for pair in clear), default=0)
    clear = [pair for pair in clear if pair.link.score >= 0.4 * best or pair.named >= 4]

    @cache
    def foreseeable(pair: Pair) -> float:
        """A choice answers to the last trial's reward, whichever column that is. A transition doesn't."""
        codes = (
            pair.choice.code[:SAMPLE],
            pair.state.code[:SAMPLE],
            mapping_groups(unit, pair.initial)[:SAMPLE],
        )
        rewards = [view.code[:SAMPLE] for view in views[:40] if not view.is_halved]
        return max(pair.link.history, evidence.foresight(*codes, unit[:SAMPLE], rewards), 0)

    def is_turned_round(pair: Pair, other: Pair) -> bool:
        is_reverse = same(other.choice, pair.state, unit) and same(other.state, pair.choice, unit)
        return is_reverse and foreseeable(pair) > 2 * foreseeable(other) + 5

    return [pair for pair in clear if not any(is_turned_round(pair, other) for other in clear)]


def _names_of(pair: Pair, among: list[Pair], unit: Ints) -> int:
    return max(
        other.named
        for other in among
        if same(other.choice, pair.choice, unit) and same(other.state, pair.state, unit)
    )


def choose(draft: Draft, views: list[View], trials: Trials) -> Pair | None:
    unit, pairs = trials.unit, _pairs(views, trials)
    contenders = _contenders(pairs, unit, views)
    if not contenders and (pair := _certain(views, trials)):
        return pair
    running = contenders or [pair for pair in pairs if pair.named]
    distinct = _distinct(running, unit)
    if contenders and len(distinct) == 1:
        pair = distinct[0]
        column = pair.choice.column
        misnamed = column.suggests("final_state") or column.suggests("reward") or column.words & words.DERIVED
        if not misnamed or _names_of(pair, running, unit):
            return pair
    elif distinct:
        if not contenders:  # too few trials to be sure, but enough to rule some readings out
            best = max(pair.link.score for pair in distinct)
            distinct = [pair for pair in distinct if pair.link.score > best - 6]
        named = {pair: _names_of(pair, running, unit) for pair in distinct}
        distinct.sort(key=lambda pair: (-named[pair], -pair.link.score))
        if named[distinct[0]] and (len(distinct) == 1 or named[distinct[0]] > named[distinct[1]]):
            return distinct[0]
    elif any(view.suggests("common") for view in views) and any(view.suggests("choice") for view in views):
        return None
    else:
        possible = [pair for pair in pairs if pair.link.score > 1 and pair.link.rate >= 0.6]
        distinct = sorted(_distinct(possible, unit), key=lambda pair: -pair.link.score)
    if not distinct:
        raise NoTrials("no column of two values leads to another, as a first choice leads to a final state")
    return _asked(draft, views, trials, distinct[:6])


def _asked(draft: Draft, views: list[View], trials: Trials, likely: list[Pair]) -> Pair | None:
    """None if the files have the kind of transition in place of the final state."""
    offered: list[Pair | None] = [*likely, None]
    # A column that is named as an accuracy or a stay leads to much, but is nobody's choice.
    offered.sort(key=lambda pair: bool(pair and pair.choice.column.words & words.DERIVED))
    options = [pair.option() if pair else Option("Other columns, which I will choose") for pair in offered]
    text = "Which column is the first-stage choice, and which is the final state that it leads to?"
    if pair := offered[draft.interview.ask("choice", text, options)]:
        return pair

    def column_for(meaning: str, none: str) -> Column | None:
        named = sorted(
            (view for view in views if view.suggests(meaning)), key=lambda view: -view.suggests(meaning)
        )
        text = f"Which column holds {WORDS[meaning]}?"
        return draft.pick(f"{meaning}-column", text, [view.column for view in named], trials.columns, none)

    if not (choice := column_for("choice", "None of them")):
        raise InputError("No column holds the first-stage choice, and every analysis needs it.")
    if not (state := column_for("final_state", "None, but one says whether the transition was common")):
        return None
    initial = column_for("initial_state", "None: every trial starts alike")
    chosen = _within(choice, initial) or view_of(choice, views, "first-stage choice")
    return _pair(chosen, view_of(state, views, "final state"), [initial] if initial else [], trials.unit)


def _within(column: Column, initial: Column | None) -> View | None:
    """Four stimuli, of which each initial state has two of its own."""
    found, start = labels_and_codes(column, 4), initial and two_valued(initial)
    code = ranked_within(column, start.code, found[1]) if found and start else None
    return View(column, code, ([], []), found[1]) if found and code is not None else None


def _certain(views: list[View], trials: Trials) -> Pair | None:
    """A choice that, with the initial state, always gives the final state, which people tend to repeat."""
    unit, found = trials.unit, []
    states = [
        view
        for view in views
        if not view.is_halved
        and (view.suggests("final_state") or keys.repeating(view.code, unit) > keys.CLEAR_Z)
    ]
    starts = [
        view.column
        for view in views
        if view.column.levels <= 3 and 0.4 < evidence.switch_rate(view.code, unit) < 0.8
    ]
    starts = [column for column in starts if not column.words & (words.SIDE | words.KEY)]
    for column, initial in islice(product(trials.columns, starts), MOST_TRIES):
        # Two columns that merely agree may be copies, so they need their names.
        is_named = column.suggests("choice") >= 2 and initial.suggests("initial_state")
        choice = _within(column, initial) or (two_valued(column) if is_named else None)
        for state in states:
            if choice and len({column, initial, state.column}) == 3:
                pair = _pair(choice, state, [initial], unit)
                if pair.link.rate >= SAME:
                    found.append(pair)
    return max(found, key=_preference, default=None)
