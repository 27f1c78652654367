"""What a fit costs, for the benchmark."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import psutil

from mfwm.engine.queue import cores
from mfwm.engine.sampling import sample
from mfwm.models.mixing import mixing
from mfwm.models.model import Draws, Effort
from mfwm.models.request import AnyModel, Request
from mfwm.trials.dataset import DataSet

STANS_DEFAULT = Effort(warmup=1000, draws=1000)
Row = tuple[str, float | None, float, float | None]  # measure, the other's, ours, how many times better


@dataclass
class Cost:
    seconds: float = 0.0
    stan_cpu_seconds: float = 0.0
    megabytes: float = 0.0  # the peak of this process and its chains together


@contextmanager
def measured() -> Iterator[Cost]:
    cost, done, process = Cost(), threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                held = sum(each.memory_info().rss for each in [process, *process.children()])
                cost.megabytes = max(cost.megabytes, held / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    before, started = os.times(), time.monotonic()
    try:
        yield cost
    finally:
        done.set()
    after, cost.seconds = os.times(), time.monotonic() - started
    cost.stan_cpu_seconds = sum(after[2:4]) - sum(before[2:4])


def smallest_ess(draws: Draws) -> float:
    flat = [values.reshape(*values.shape[:2], -1) for values in draws.values()]
    return float(np.nanmin(mixing(np.concatenate(flat, axis=2))["ess_bulk"]))


def our_fit(data: DataSet, model: AnyModel) -> tuple[float, Cost]:
    """Effective draws a CPU second, with any pilot runs and retries counted, and the whole cost."""
    with measured() as cost:
        fit = sample(Request(data, model), cores())
    return fit.diagnostics.ess_bulk / cost.stan_cpu_seconds, cost
