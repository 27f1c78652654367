"""How well columns fit the structure of a two-step task. Evidence is a log likelihood ratio."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from mfwm.arrays import Bools, Floats, Ints

# Common probabilities, each with a log prior weight: most tasks use 0.7 or 0.8.
PROBABILITIES = {0.6: -3.0, 0.7: 0.0, 0.75: -1.0, 0.8: 0.0, 0.9: -3.0}


def dependence(given: Ints, cause: Ints, effect: Ints) -> float:
    """Evidence that `effect` (0 or 1) depends on `cause` within each level of `given`. Near 0 if it doesn't.

    This is half of the G statistic, less its degrees of freedom.
    """
    if not len(effect):
        return 0.0
    shape = (int(given.max()) + 1, int(cause.max()) + 1, 2)
    counts = np.bincount((given * shape[1] + cause) * 2 + effect, minlength=np.prod(shape)).reshape(shape)
    totals = np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    expected = counts.sum(axis=2, keepdims=True) * counts.sum(axis=1, keepdims=True) / totals
    half_g = np.sum(xlogy(counts, counts) - xlogy(counts, expected))
    return float(half_g - shape[0] * (shape[1] - 1))


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """0 if either doesn't vary."""
    if len(first) < 3 or np.ptp(first.astype(float)) == 0 or np.ptp(second.astype(float)) == 0:
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def z_score(first: np.ndarray, second: np.ndarray) -> float:
    return correlation(first, second) * float(np.sqrt(len(first)))


def successive(valid: Bools, group: Ints) -> tuple[Ints, Ints]:
    """Each valid row and the next valid one of its group."""
    rows = np.flatnonzero(valid)
    rows = rows[np.argsort(group[rows], kind="stable")]
    same = group[rows[1:]] == group[rows[:-1]]
    return rows[:-1][same], rows[1:][same]


def usual(code: Ints, group: Ints) -> Ints:
    """For each row, the value (0 or 1) that its group has more often."""
    return (2 * np.bincount(group, code) > np.bincount(group)).astype(np.int64)[group]


def agreement(first: Ints, second: Ints, group: Ints) -> float:
    """The share of rows on which two codes agree, if each group may swap its labels."""
    both = (first >= 0) & (second >= 0) & (group >= 0)
    if both.sum() < 0.5 * max((first >= 0).sum(), (second >= 0).sum(), 1):
        return 0.0
    differs = first[both] ^ second[both]
    return float(np.mean(differs == usual(differs, group[both])))


def switch_rate(code: Ints, unit: Ints) -> float:
    before, after = successive(code >= 0, unit)
    return float(np.mean(code[before] != code[after])) if len(before) else 0.0


@dataclass(frozen=True)
class Link:
    """How far one column behaves as a first choice, and another as the final state that it leads to."""

    evidence: float  # that the choice leads to the state with one probability
    history: float  # that common transitions can be foreseen, which in a real task they can't
    rate: float  # of common transitions

    @property
    def score(self) -> float:
        return self.evidence - 2 * max(self.history, 0)

    @property
    def is_clear(self) -> bool:
        return self.score >= 10 and self.history <= 0.15 * self.evidence + 3 and 0.59 <= self.rate <= 0.95


def link(choice: Ints, state: Ints, group: Ints, unit: Ints) -> Link:
    """`group` numbers the trials that share a mapping: a unit, or a unit's initial state."""
    valid = (choice >= 0) & (state >= 0) & (group >= 0)
    if valid.sum() < 8:
        return Link(-np.inf, 0, 0.5)
    choice, state, group, unit = choice[valid], state[valid], group[valid], unit[valid]
    route = choice ^ state
    size, ones = np.bincount(group), np.bincount(group, route)
    size, ones = size[size > 0], ones[size > 0]
    linked = max(
        prior + np.sum(np.logaddexp(_tosses(ones, size, p), _tosses(ones, size, 1 - p)) - np.log(2))
        for p, prior in PROBABILITIES.items()
    )
    # The rival: the state is a coin with a bias of its own in each unit.
    trials, heads = np.bincount(unit), np.bincount(unit, state)
    coin = np.sum(_tosses(heads, trials, heads / np.maximum(trials, 1))) - 0.5 * np.count_nonzero(trials)
    common = (route == usual(route, group)).astype(np.int64)
    if linked < coin - 3:
        return Link(float(linked - coin), 0, float(common.mean()))
    follows = unit[1:] == unit[:-1]
    past = 4 * common[:-1] + 2 * (choice[1:] == choice[:-1]) + (choice == usual(choice, unit))[1:]
    history = dependence(np.zeros(follows.sum(), np.int64), past[follows], common[1:][follows])
    return Link(float(linked - coin), history, float(common.mean()))


def foresight(choice: Ints, state: Ints, group: Ints, unit: Ints, rewards: list[Ints]) -> float:
    """The best evidence that one of `rewards`, on the trial before, helps to foresee a common transition."""
    valid = (choice >= 0) & (state >= 0) & (group >= 0)
    route = (choice ^ state)[valid]
    common = (route == usual(route, group[valid])).astype(np.int64)
    reached = state[valid]
    aim = reached ^ (1 - common)
    before, after = successive(np.ones(len(aim), bool), unit[valid])
    best = 0.0
    for reward in rewards:
        won = np.maximum(reward[valid][before], 0)
        past = 4 * won + 2 * (aim[after] == reached[before]) + (aim[after] == aim[before])
        best = max(best, dependence(np.zeros(len(past), np.int64), past, common[after]))
    return best


def _tosses(heads: np.ndarray, size: np.ndarray, p: float | np.ndarray) -> Floats:
    return xlogy(heads, p) + xlogy(size - heads, 1 - p)


@dataclass(frozen=True)
class Bearing:
    """How far a column behaves as a reward."""

    evidence: float  # that it bears on whether the next trial repeats this one's aim
    z: float  # above 0 if its 1 is followed by more repeats, after a common transition
    is_habit: bool  # it repeats within a final state, as a second choice does
    comes_first: bool  # it bears on the next choice, and is no news of the trial before


def bearing(reward: Ints, aim: Ints, state: Ints, unit: Ints) -> Bearing:
    valid = (reward >= 0) & (aim >= 0)
    before, after = successive(valid, unit)
    stay, common = (aim[before] == aim[after]).astype(np.int64), (aim == state).astype(np.int64)
    stayed = np.zeros(len(aim), np.int64)
    stayed[after] = stay
    evidence = dependence(2 * common[before] + stayed[before], reward[before], stay)
    backwards = dependence(common[before], reward[after], stay)
    earlier, later = successive(valid, 2 * unit + state)
    deviation = reward - _unit_means(reward, valid, unit)
    is_habit = correlation(deviation[earlier], deviation[later]) > 0.35
    z = z_score(reward[before][common[before] == 1], stay[common[before] == 1])
    return Bearing(evidence, z, is_habit, backwards < max(evidence, 0) + 5)


def _unit_means(code: Ints, valid: Bools, unit: Ints) -> Floats:
    return (np.bincount(unit, code * valid) / np.maximum(np.bincount(unit, valid), 1))[unit]


def win_stay(option: Ints, reward: Ints, state: Ints, unit: Ints) -> float:
    """Evidence that a rewarded option is taken again at the next visit to its state."""
    before, after = successive((option >= 0) & (reward >= 0) & (state >= 0), 2 * unit + state)
    again = (option[before] == option[after]).astype(np.int64)
    # Given the option, so that a column which merely goes with rewards gains nothing.
    found = dependence(option[before], reward[before], again)
    return (
        found
        if min(z_score(reward[before][option[before] == o], again[option[before] == o]) for o in (0, 1)) > -2
        else 0.0
    )


def is_copy_of_last_trial(later: Ints, earlier: Ints, starts: Bools) -> bool:
    """Whether `later` holds what `earlier` held one row above."""
    both = (later[1:] >= 0) & (earlier[:-1] >= 0) & (earlier[1:] >= 0) & ~starts[1:]
    changes = both & (earlier[1:] != earlier[:-1])
    if changes.sum() < 8:
        return False
    same = later[1:] == earlier[:-1]
    flipped = bool(same[both].mean() < 0.5)
    return bool(min((same[both] != flipped).mean(), (same[changes] != flipped).mean()) >= 0.97)
