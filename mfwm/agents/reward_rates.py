"""What each option would have paid on each of a participant's trials, where the files don't say.

A constant rate would not do. Where rewards swap in blocks, people's choices follow the blocks, and agents on
constant rates behave otherwise even if their rule is the true one. So the rates are taken to switch now and
then between a few regimes, each with a rate for every option. That is a hidden Markov model (Rabiner 1989,
Proceedings of the IEEE 77: 257). Its regimes are learnt from everyone's outcomes, and a path through them is
then drawn for each participant.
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
PRIOR_COUNT = 0.5  # added to what is counted, so that no probability is 0


@dataclass(frozen=True)
class Outcomes:
    """Each is (trials,), or (stretches, STRETCH) once cut."""

    option: Ints  # 2 × final state + second choice, or just the final state
    reward: Ints
    best_state: Ints  # -1 where it is unknown
    first: Bools  # whether a run of the task starts here


@dataclass(frozen=True)
class _Regimes:
    rate: Floats  # (option, regime)
    best_state: Floats  # (best state, regime); the last row, for -1, is all 1
    start: Floats  # (regime,)
    switch: Floats  # (from, to)


def _cut(trials: Outcomes, most: int | None = None) -> Outcomes:
    """The study's first trials fill up the last stretch. Of more than `most`, evenly spaced ones stay."""
    count = -(-len(trials.first) // STRETCH)
    kept = np.linspace(0, count, min(count, most or count), endpoint=False).astype(int)
    return Outcomes(*(np.resize(column, (count, STRETCH))[kept] for column in vars(trials).values()))


def _expected(before: Floats, first: Bools, regimes: _Regimes) -> Floats:
    """Each regime's probability on a trial, (stretches, regime), from that on the trial `before`."""
    return np.where(first[:, None], regimes.start, before @ regimes.switch)


def _forward(seen: Outcomes, regimes: _Regimes) -> Floats:
    """(stretches, trial, regime): each regime's probability, given the outcomes up to that trial."""
    rate = regimes.rate[seen.option]
    belief = np.where(seen.reward[..., None] == 1, rate, 1 - rate) * regimes.best_state[seen.best_state]
    for trial in range(STRETCH):
        before = belief[:, trial - 1]
        belief[:, trial] *= _expected(before, seen.first[:, trial], regimes) if trial else regimes.start
        belief[:, trial] /= belief[:, trial].sum(axis=1, keepdims=True)
    return belief


def _improved(seen: Outcomes, regimes: _Regimes) -> _Regimes:
    """One round of the Baum-Welch algorithm."""
    belief, switches = _forward(seen, regimes), np.zeros_like(regimes.switch)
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


def _drawn_path(seen: Outcomes, regimes: _Regimes) -> Ints:
    """Each trial's regime, (stretches, trial). It is drawn from the last trial backwards."""
    belief, path, rng = _forward(seen, regimes), np.zeros(seen.first.shape, int), np.random.default_rng(0)
    for trial in reversed(range(STRETCH)):
        weight = belief[:, trial]
        if trial + 1 < STRETCH:
            towards_next = regimes.switch.T[path[:, trial + 1]]
            weight = weight * np.where(seen.first[:, trial + 1, None], 1, towards_next)
        total = weight.cumsum(axis=1)
        path[:, trial] = (total < rng.random((len(total), 1)) * total[:, -1:]).sum(axis=1)
    return path


def inferred_rates(trials: Outcomes, options: int) -> Floats:
    """(trials, options): the probability of a reward."""
    rate = np.array(list(product(FIRST_RATES, repeat=options))).T
    count = rate.shape[1]
    switch = FIRST_PERSISTENCE * np.eye(count) + (1 - FIRST_PERSISTENCE) / count
    regimes, sample = (
        _Regimes(rate, np.ones((3, count)), np.full(count, 1 / count), switch),
        _cut(trials, MOST_STRETCHES),
    )
    for _ in range(ROUNDS):
        regimes = _improved(sample, regimes)
    return regimes.rate.T[_drawn_path(_cut(trials), regimes).ravel()[: len(trials.first)]]
