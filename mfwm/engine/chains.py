"""Stan's chains, which can be stopped to look at their draws and then go on from where they were."""

import io
import logging
import os
import re
import tempfile
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import nullcontext, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Semaphore
from typing import Any

import cmdstanpy
import numpy as np
import psutil
from scipy.special import erfcinv

from mfwm.arrays import Floats
from mfwm.engine import programs, scratch
from mfwm.errors import MfwmError
from mfwm.models.model import CHAINS, Draws, Effort, Program, StanInput
from mfwm.progress import Progress, silent

DIGITS = 10  # in Stan's files; with fewer, a correlation matrix read back as a start can fail Stan's check
LONGEST_SHORT_PATH = 4.2  # a whole turn of a standard normal takes 2π
USUAL_ACCEPTANCE = 0.8  # Stan's own target
RARE = 0.05  # divergences, as a share of a batch's iterations
MANY = 200  # a variable with more numbers than this is kept in single precision, to save memory

# Failures are raised, and diagnostics are ours to report.
cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)


def compiled(program: Program, progress: Progress = silent) -> tuple[cmdstanpy.CmdStanModel, str]:
    """The runnable program and CmdStan's version."""
    path, cmdstan = programs.executable(program, progress)
    if os.name == "nt":  # DLLs are found by PATH; elsewhere the program knows where its libraries are
        os.environ.update(cmdstan.environment())
    return cmdstanpy.CmdStanModel(exe_file=path), cmdstan.version


class _Console(io.StringIO):
    """cmdstanpy has no progress callback, but it prints each chain's iteration lines as they come."""

    def __init__(self, message: str, progress: Progress) -> None:
        super().__init__()
        self.message, self.progress = message, progress
        self.done: dict[str, float] = {}

    def write(self, text: str) -> int:
        if found := re.search(r"Chain \[(\d+)\] Iteration:\s+(\d+) / (\d+)", text):
            self.done[found[1]] = int(found[2]) / int(found[3])
            self.progress(self.message, sum(list(self.done.values())) / CHAINS)
        return len(text)


@dataclass
class _Chain:
    position: dict[str, Any]
    inv_metric: Floats | None
    step_size: float | None
    runs: int = 0  # of Stan, each with random numbers of its own
    halvings: int = 0
    batches: list[dict[str, Floats]] = field(default_factory=list)  # each variable's (draw, ...)


class Chains:
    """One attempt at a fit. The first `run` warms up, and each later one lengthens the same chains."""

    def __init__(
        self, stan: cmdstanpy.CmdStanModel, given: StanInput, effort: Effort, seed: int, cores: int
    ) -> None:
        self.stan, self.given, self.effort, self.seed, self.cores = stan, given, effort, seed, cores
        self._chains = [_Chain(start, given.inv_metric, given.step_size) for start in given.inits]
        self._core = Semaphore(cores)
        self.length, self.depth = 0, effort.max_treedepth
        if effort.short_paths and given.step_size:  # a tree of this depth has 2 ** depth steps
            self.depth = int(np.clip(np.log2(LONGEST_SHORT_PATH / given.step_size), 3, self.depth))

    def run(self, draws: int, message: str = "", progress: Progress = silent) -> None:
        progress(message, 0)
        console = nullcontext() if progress is silent else redirect_stdout(_Console(message, progress))
        # Only Stan holds a core, so with a spare thread the next chain starts while a file is being read.
        with scratch.folder() as folder, console, ThreadPoolExecutor(self.cores + 1) as pool:
            data = folder / "data.json"
            cmdstanpy.write_stan_json(str(data), self.given.data)
            running = [
                pool.submit(self._advance, number, draws, data, progress is not silent)
                for number in range(len(self._chains))
            ]
            ended = wait(running, return_when=FIRST_EXCEPTION).done
            if error := next(filter(None, (chain.exception() for chain in ended)), None):
                pool.shutdown(wait=False, cancel_futures=True)
                while any(chain.running() for chain in running):
                    _kill_those_reading(data)
                raise MfwmError(
                    "Stan stopped before it finished. A chain may have been killed, or the disk or memory "
                    "may be full. Try again. It said: "
                    f"{' '.join(str(error).partition('Command and output')[0].split())[:300]}"
                ) from error
        self.length += draws

    def take_longer_paths(self) -> None:
        """Lifts the limit of `short_paths`, and shortens a step that the chains have shown to be too long."""
        if self.depth < self.effort.max_treedepth:
            self.depth, step = self.effort.max_treedepth, self.step_for(USUAL_ACCEPTANCE)
            for chain in self._chains:
                chain.step_size = min(chain.step_size or step, step)

    def _warm_up(self, chain: _Chain) -> dict[str, Any]:
        effort = self.effort
        if chain.runs:
            return {"iter_warmup": 0, "adapt_engaged": False}
        if effort.inherits_step:
            return {"iter_warmup": effort.warmup, "adapt_engaged": False}
        settings = {"iter_warmup": effort.warmup, "adapt_delta": effort.adapt_delta}
        if not effort.learns_metric:
            settings.update(adapt_init_phase=0, adapt_metric_window=0, adapt_step_size=effort.warmup)
        elif self.given.inv_metric is not None:  # a good start needs no long search, and no short windows
            fifth = effort.warmup // 5
            settings.update(adapt_init_phase=fifth, adapt_metric_window=3 * fifth, adapt_step_size=fifth)
        return settings

    def _advance(self, number: int, draws: int, data: Path, shown: bool) -> None:
        """Adds a batch to one chain. A rare divergence costs that batch, and not the other chains' draws.

        Frequent ones are kept and fail the attempt, since dropping them would cut out part of the posterior.
        """
        chain = self._chains[number]
        batch = self._batch(number, draws, data, shown)
        while (
            chain.step_size
            and chain.halvings < self.effort.halvings
            and 0 < batch["divergent__"].mean() <= RARE
        ):
            chain.step_size, chain.halvings = chain.step_size / 2, chain.halvings + 1
            batch = self._batch(number, draws, data, shown)
        chain.batches.append(batch)

    def _batch(self, number: int, draws: int, data: Path, shown: bool) -> dict[str, Floats]:
        chain, iterations = self._chains[number], draws * self.effort.thin
        with tempfile.TemporaryDirectory(dir=data.parent) as folder:
            with self._core:
                sampled = self.stan.sample(
                    data,
                    chains=1,
                    seed=self.seed,
                    chain_ids=1 + number + CHAINS * chain.runs,
                    inits={name: value for name, value in chain.position.items() if np.size(value)},
                    inv_metric=chain.inv_metric,
                    step_size=chain.step_size,
                    iter_sampling=iterations,
                    max_treedepth=min(self.depth + chain.halvings, self.effort.max_treedepth),
                    output_dir=Path(folder),
                    sig_figs=DIGITS,
                    refresh=max(1, iterations // 25),
                    show_progress=False,
                    show_console=shown,
                    **self._warm_up(chain),
                )
            variables = sampled.stan_variables()
            if sampled.inv_metric is not None and sampled.step_size is not None:  # only after a warm-up
                chain.inv_metric, chain.step_size = sampled.inv_metric[0], float(sampled.step_size[0])
            batch = {name: values[:, 0].copy() for name, values in sampled.method_variables().items()}
        chain.position, chain.runs = {name: variables[name][-1].copy() for name in variables}, chain.runs + 1
        for name in self.given.variables:
            # Thinned here and not by Stan, which would drop the divergences of the other iterations too.
            kept = variables[name][:: self.effort.thin]
            batch[name] = kept.astype(np.float32 if kept[0].size > MANY else float)
        return batch

    def variable(self, name: str) -> Floats:
        """(chain, draw, *its own shape). The sampler's own, such as divergent__, have every iteration."""
        joined = np.concatenate([batch[name] for chain in self._chains for batch in chain.batches])
        return joined.reshape(len(self._chains), len(joined) // len(self._chains), *joined.shape[1:])

    @property
    def draws(self) -> Draws:
        return {name: self.variable(name) for name in self.given.variables}

    @property
    def divergences(self) -> int:
        return int(self.variable("divergent__").sum())

    def step_for(self, acceptance: float) -> float:
        """The step size that these chains suggest for an `acceptance` rate.

        In many dimensions that rate is erfc(c × step²) (Beskos et al. 2013, Bernoulli 19: 1501).
        """
        steps, rates = self.variable("stepsize__").mean(axis=1), self.variable("accept_stat__").mean(axis=1)
        # A run can diverge in one corner, and accept well elsewhere.
        longest = 0.5 if self.divergences else 1.5
        factors = np.sqrt(erfcinv(acceptance) / erfcinv(rates.clip(0.05, 0.99))).clip(max=longest)
        return float(np.exp(np.log(steps * factors).mean()))

    @property
    def halvings(self) -> int:
        """How many batches diverged, and were run again with shorter steps."""
        return sum(chain.halvings for chain in self._chains)

    @property
    def tree_depth_hits(self) -> int:
        return int((self.variable("treedepth__") >= self.effort.max_treedepth).sum())

    @property
    def e_bfmi(self) -> float:
        """How freely the worst chain moves between energy levels."""
        energy = self.variable("energy__")
        return float(((np.diff(energy) ** 2).mean(axis=1) / energy.var(axis=1)).min())


def _kill_those_reading(data: Path) -> None:
    """cmdstanpy has no call to end a chain."""
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if any(str(data) in word for word in child.cmdline()):
                child.kill()
