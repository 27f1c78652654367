"""Runs Stan on a request, with more effort each time until the diagnostics pass."""

import io
import logging
import os
import platform
import re
import tempfile
import time
from contextlib import nullcontext, redirect_stdout
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import cmdstanpy

from mfwm import __version__
from mfwm.engine import programs
from mfwm.errors import MfwmError
from mfwm.models.model import CHAINS, Draws, Effort, Program, StanInput
from mfwm.models.request import Diagnostics, Fit, Request
from mfwm.progress import Progress, silent

# Failures are raised, and diagnostics are ours to report.
cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)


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


def compiled(program: Program, progress: Progress = silent) -> tuple[cmdstanpy.CmdStanModel, str]:
    """The runnable program and CmdStan's version."""
    path, cmdstan = programs.executable(program, progress)
    if os.name == "nt":  # DLLs are found by PATH; elsewhere the program knows where its libraries are
        os.environ.update(cmdstan.environment())
    return cmdstanpy.CmdStanModel(exe_file=path), cmdstan.version


def run_chains(
    stan: cmdstanpy.CmdStanModel,
    given: StanInput,
    effort: Effort,
    seed: int,
    cores: int,
    console: _Console | None = None,
) -> tuple[Draws, int]:
    """The draws, and how many of them diverged."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(console) if console else nullcontext():
        iterations = effort.draws * effort.thin
        sampled = stan.sample(
            given.data,
            chains=CHAINS,
            parallel_chains=min(cores, CHAINS),
            seed=seed,
            inits=given.inits,
            iter_warmup=effort.warmup,
            iter_sampling=iterations,
            thin=effort.thin,
            adapt_delta=effort.adapt_delta,
            max_treedepth=effort.max_treedepth,
            output_dir=Path(folder),
            refresh=max(1, iterations // 25),
            show_progress=False,
            show_console=console is not None,
        )
        flat = {name: sampled.stan_variable(name) for name in given.variables}  # chain after chain
        divergences = int(sampled.method_variables()["divergent__"].sum())
    return {name: values.reshape(CHAINS, -1, *values.shape[1:]) for name, values in flat.items()}, divergences


def sample(
    request: Request,
    cores: int,
    progress: Progress = silent,
    attempts: int | None = None,
    extras: bool = True,
) -> Fit:
    """Fits in this process and stores nothing."""
    model, data = request.model, request.data
    model.check(data)
    stan, cmdstan_version = compiled(model.program, progress)
    started, efforts = time.monotonic(), model.efforts[:attempts]

    def run_stan(effort: Effort, seed: int, earlier: Draws | None, message: str) -> tuple[Draws, int]:
        progress(message, 0)
        console = None if progress is silent else _Console(message, progress)
        try:
            return run_chains(stan, model.stan_input(data, earlier), effort, seed, cores, console)
        except (RuntimeError, ValueError, OSError) as error:
            raise MfwmError(
                "Stan stopped before it finished. A chain may have been killed, or the disk or memory may "
                "be full. Try again. It said: "
                f"{' '.join(str(error).partition('Command and output')[0].split())[:300]}"
            ) from error

    draws = run_stan(model.pilot, model.seed, None, "Tuning the sampler")[0] if model.pilot else None
    for attempt, effort in enumerate(efforts):
        message = (
            f"Sampling again with more effort (try {attempt + 1} of {len(efforts)})"
            if attempt
            else "Sampling"
        )
        draws, divergences = run_stan(effort, model.seed + attempt, draws, message)
        progress("Checking the diagnostics", 1)
        tables = model.summarise(data, draws)
        diagnostics = Diagnostics.of(tables, divergences)
        if diagnostics.passed:
            break
    progress("Summarising", 1)
    assert draws is not None
    tables |= model.extras(data, draws) if extras else {}
    run = {
        "chains": CHAINS,
        **asdict(effort),
        "attempts": attempt + 1,
        "stan_seed": model.seed + attempt,
        "seconds": round(time.monotonic() - started, 2),
        "source": programs.source_digest(model.program),
        "versions": {
            "mfwm": __version__,
            "CmdStan": cmdstan_version,
            "Python": platform.python_version(),
            **{name: version(name) for name in ("cmdstanpy", "numpy", "pandas", "arviz-stats")},
        },
    }
    return Fit(model, diagnostics, run, tables)
