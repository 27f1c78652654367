"""What each option would have paid on each of a participant's trials, where the files don't say.

A constant rate would not do. Where rewards swap in blocks, people's choices follow the blocks, and agents on
constant rates behave otherwise even if their rule is the true one. So the rates are taken to switch now and
then between a few regimes, each with a rate for every option. That is a hidden Markov model (Rabiner 1989,
Proceedings of the IEEE 77: 257). Its regimes are learnt from everyone's outcomes, and a path through them is
then drawn for each participant. Where rewards are graded, each option has a path of its own, through the
amounts.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from mfwm.arrays import Bools, Floats, Ints

STRETCH = 500  # trials; the study is cut into stretches of this length, which are worked on side by side
MOST_STRETCHES = 40  # to learn the regimes from
ROUNDS = 25
FIRST_RATES = (0.3, 0.7)  # the regimes start as every mix of these
FIRST_PERSISTENCE = 0.97
MOST_AMOUNTS = 12  # more are put in as many bins
PRIOR_COUNT = 0.5  # added to what is counted, so that no probability is 0


@dataclass(frozen=True)
class Outcomes:
    """Each is (trials,), or (stretches, STRETCH) once cut."""

    option: Ints  # 2 × final state + second choice, or just the final state
    reward: Floats  # from 0 to 1
    best_state: Ints  # -1 where it is unknown
    first: Bools  # whether a run of the task starts here


@dataclass(frozen=True)
class _Chain:
    start: Floats  # (regime,)
    switch: Floats  # (from, to)


@dataclass(frozen=True)
class _Regimes(_Chain):
    rate: Floats  # (option, regime)
    best_state: Floats  # (best state, regime); the last row, for -1, is all 1


def _cut(trials: Outcomes, most: int | None = None) -> Outcomes:
    """The study's first trials fill up the last stretch. Of more than `most`, evenly spaced ones stay."""
    count = -(-len(trials.first) // STRETCH)
    kept = np.linspace(0, count, min(count, most or count), endpoint=False).astype(int)
    return Outcomes(*(np.resize(column, (count, STRETCH))[kept] for column in vars(trials).values()))


def _likelihood(seen: Outcomes, regimes: _Regimes) -> Floats:
    """(stretches, trial, regime): the probability of each outcome."""
    rate = regimes.rate[seen.option]
    return np.where(seen.reward[..., None] == 1, rate, 1 - rate) * regimes.best_state[seen.best_state]


def _forward(likelihood: Floats, first: Bools, chain: _Chain) -> Floats:
    """(stretches, trial, regime): each regime's probability, given the outcomes up to that trial."""
    belief = likelihood.copy()
    for trial in range(STRETCH):
        before = belief[:, trial - 1]
        belief[:, trial] *= (
            np.where(first[:, trial, None], chain.start, before @ chain.switch) if trial else chain.start
        )
        belief[:, trial] /= belief[:, trial].sum(axis=1, keepdims=True)
    return belief


def _improved(seen: Outcomes, regimes: _Regimes) -> _Regimes:
    """One round of the Baum-Welch algorithm."""
    belief, switches = (
        _forward(_likelihood(seen, regimes), seen.first, regimes),
        np.zeros_like(regimes.switch),
    )
    for trial in reversed(range(STRETCH - 1)):  # now given the later outcomes too
        goes_on = ~seen.first[:, trial + 1]
        now = belief[goes_on, trial]
        surprise = belief[goes_on, trial + 1] / (now @ regimes.switch)
        switches += regimes.switch * (now.T @ surprise)
        belief[goes_on, trial] = now * (surprise @ regimes.switch.T)

    def counted(which: Bools) -> Floats:
        return belief[which].sum(axis=0) + PRIOR_COUNT

    options = range(len(regimes.rate))
    won, lost = (
        np.array([counted((seen.option == o) & (seen.reward == r)) for o in options]) for r in (1, 0)
    )
    best = np.array([counted(seen.best_state == state) for state in (0, 1)])
    switches += PRIOR_COUNT / len(switches) ** 2
    return _Regimes(
        rate=won / (won + lost),
        best_state=np.vstack([best / best.sum(axis=0), np.ones(len(switches))]),
        start=belief.mean(axis=(0, 1)) + 1e-9,
        switch=switches / switches.sum(axis=1, keepdims=True),
    )


def _drawn_path(likelihood: Floats, first: Bools, chain: _Chain, rng: np.random.Generator) -> Ints:
    """Each trial's regime, (stretches, trial). It is drawn from the last trial backwards."""
    belief, path = _forward(likelihood, first, chain), np.zeros(first.shape, int)
    for trial in reversed(range(STRETCH)):
        weight = belief[:, trial]
        if trial + 1 < STRETCH:
            towards_next = chain.switch.T[path[:, trial + 1]]
            weight = weight * np.where(first[:, trial + 1, None], 1, towards_next)
        total = weight.cumsum(axis=1)
        path[:, trial] = (total < rng.random((len(total), 1)) * total[:, -1:]).sum(axis=1)
    return path


def inferred_rates(trials: Outcomes, options: int) -> Floats:
    """(trials, options): the probability of a reward."""
    rate = np.array(list(product(FIRST_RATES, repeat=options))).T
    count = rate.shape[1]
    switch = FIRST_PERSISTENCE * np.eye(count) + (1 - FIRST_PERSISTENCE) / count
    regimes = _Regimes(np.full(count, 1 / count), switch, rate, np.ones((3, count)))
    sample, seen = _cut(trials, MOST_STRETCHES), _cut(trials)
    for _ in range(ROUNDS):
        regimes = _improved(sample, regimes)
    path = _drawn_path(_likelihood(seen, regimes), seen.first, regimes, np.random.default_rng(0))
    return regimes.rate.T[path.ravel()[: len(trials.first)]]


def inferred_amounts(trials: Outcomes, options: int) -> Floats:
    """(trials, options): what each would have paid, from 0 to 1.

    How an amount moves from one trial to the next is seen wherever someone takes the same option again.
    """
    distinct, level = np.unique(trials.reward, return_inverse=True)
    count = min(len(distinct), MOST_AMOUNTS)
    level = level * count // len(distinct)
    amount = np.bincount(level, trials.reward) / np.bincount(level)
    again = np.flatnonzero((np.diff(trials.option) == 0) & ~trials.first[1:])
    moves = np.full((count, count), PRIOR_COUNT / count)
    np.add.at(moves, (level[again], level[again + 1]), 1)
    switch = moves / moves.sum(axis=1, keepdims=True)
    chain = _Chain(start=np.linalg.matrix_power(switch, STRETCH).mean(axis=0), switch=switch)  # the long run

    seen, rng, paths = _cut(trials), np.random.default_rng(0), []
    is_paid = np.eye(count)[np.resize(level, seen.first.shape)]
    for option in range(options):
        likelihood = np.where(seen.option[..., None] == option, is_paid, 1)
        paths.append(_drawn_path(likelihood, seen.first, chain, rng).ravel()[: len(level)])
    return amount[np.column_stack(paths)]
