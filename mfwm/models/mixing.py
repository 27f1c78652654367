"""R-hat and effective sample sizes (Vehtari et al. 2021, Bayesian Analysis 16: 667), for many quantities.

arviz-stats gives the same numbers one quantity at a time, which for every participant's parameters takes as
long as sampling does. Arrays here are (quantity, chain, draw).
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from mfwm.arrays import Floats

CHUNK = 1_000_000  # numbers worked on at once


def _halves(draws: Floats) -> Floats:
    """Each chain as two, so that a chain that drifts disagrees with itself."""
    half = draws.shape[2] // 2
    return np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)


def _normal_scores(draws: Floats) -> Floats:
    """Each draw's rank, as a standard normal quantile. Tied draws share their average rank."""
    flat = draws.reshape(len(draws), -1)
    count, order = flat.shape[1], np.argsort(flat, axis=1)
    rises = np.diff(np.take_along_axis(flat, order, axis=1), axis=1) > 0
    place, edge = np.arange(count), np.ones((len(flat), 1), bool)
    first = np.maximum.accumulate(np.where(np.hstack([edge, rises]), place, 0), axis=1)
    last = np.minimum.accumulate(np.where(np.hstack([rises, edge]), place, count)[:, ::-1], axis=1)[:, ::-1]
    half_ranks = np.arange(2 * count - 1) / 2 + 1
    scores = np.empty(flat.shape)
    np.put_along_axis(scores, order, ndtri((half_ranks - 3 / 8) / (count + 1 / 4))[first + last], axis=1)
    return scores.reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and in all."""
    count, within = draws.shape[2], draws.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (count - 1) / count + draws.mean(axis=2).var(axis=1, ddof=1)


def _rhat(draws: Floats) -> Floats:
    within, overall = _variances(draws)
    return np.sqrt(overall / within)


def _autocorrelation(draws: Floats) -> Floats:
    """(quantity, lag), over all chains."""
    count = draws.shape[2]
    size = fft.next_fast_len(2 * count, real=True)
    spectrum = fft.rfft(draws - draws.mean(axis=2, keepdims=True), size)
    covariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), size)[:, :count] / count
    within, overall = _variances(draws)
    correlation = 1 - (within[:, None] - covariance) / overall[:, None]
    correlation[:, 0] = 1
    return correlation


def _ess(draws: Floats) -> Floats:
    """Sums pairs of autocorrelations while they are positive and falling (Geyer 1992)."""
    correlation = _autocorrelation(draws)
    lags = 2 * ((draws.shape[2] - 1) // 2)
    even, odd = correlation[:, 0:lags:2], correlation[:, 1:lags:2]
    counted = np.logical_and.accumulate(even + odd > 0, axis=1)
    counted[:, -1] = False
    falling = np.minimum.accumulate(even + odd, axis=1)
    next_even = np.take_along_axis(even, counted.sum(axis=1, keepdims=True), axis=1)[:, 0]
    draws_per_effective = 2 * (falling * counted).sum(axis=1) - 1 + np.maximum(next_even, 0)
    total = draws.shape[1] * draws.shape[2]
    return total / np.maximum(draws_per_effective, 1 / np.log10(total))


def _measures(draws: Floats) -> Floats:
    halves = _halves(draws)
    scores = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    low, high = np.quantile(draws, (0.05, 0.95), axis=(1, 2), keepdims=True)
    tail = np.minimum(_ess((halves <= low).astype(float)), _ess((halves <= high).astype(float)))
    return np.array([np.maximum(_rhat(scores), _rhat(folded)), _ess(scores), tail])


def mixing(draws: Floats) -> dict[str, Floats]:
    """rhat, ess_bulk and ess_tail of (chain, draw, quantity). A quantity that never moves gets NaN."""
    step = max(1, CHUNK // (draws.shape[0] * draws.shape[1]))
    found = np.empty((3, draws.shape[2]))
    with np.errstate(divide="ignore", invalid="ignore"):
        for first in range(0, draws.shape[2], step):
            some = np.ascontiguousarray(draws[:, :, first : first + step].transpose(2, 0, 1), float)
            found[:, first : first + step] = _measures(some)
    return dict(zip(["rhat", "ess_bulk", "ess_tail"], found, strict=True))
