"""Runs Stan on a request until the diagnostics pass: with longer chains if that can help, or else afresh."""

import math
import platform
import time
from collections.abc import Collection
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd

from mfwm import __version__
from mfwm.engine import kernels, programs
from mfwm.engine.chains import Chains, compiled
from mfwm.models.model import CHAINS, Effort
from mfwm.models.request import MAX_RHAT, MIN_ESS, Diagnostics, Fit, Request
from mfwm.progress import Progress, silent

SLOW = 0.15  # effective draws for each draw, below which paths are no longer cut short
HOPELESS = 2  # an attempt ends at once if it would need this many times the draws that it may have


def _shortfall(diagnostics: Diagnostics) -> float:
    """How many times longer the chains must be.

    ESS grows in step with them, and R-hat's excess shrinks so.
    """
    needs = [
        MIN_ESS / diagnostics.ess_bulk,
        MIN_ESS / diagnostics.ess_tail,
        (diagnostics.rhat - 1) / (MAX_RHAT - 1),
    ]
    return float(np.nan_to_num(np.max(needs), nan=np.inf))


def _wanted_length(length: int, diagnostics: Diagnostics) -> int:
    if diagnostics.passed:  # an interval is borderline, and its error shrinks only as the square root
        return 4 * length
    return math.ceil(length * min(2, 1.25 * max(1, _shortfall(diagnostics))))


def _attempt(
    request: Request, chains: Chains, message: str, progress: Progress
) -> tuple[dict[str, pd.DataFrame], Diagnostics]:
    effort = chains.effort
    chains.run(effort.draws, message, progress)
    while True:
        tables = request.model.summarise(request.data, chains.draws)
        diagnostics = Diagnostics.of(tables, chains.divergences, chains.tree_depth_hits, chains.e_bfmi)
        enough = diagnostics.passed and not request.model.wants_more(tables)
        needed = chains.length * _shortfall(diagnostics)
        is_hopeless = not diagnostics.explored or needed > HOPELESS * effort.most_draws
        if enough or is_hopeless or chains.length >= effort.most_draws:
            return tables, diagnostics
        if diagnostics.ess_bulk < SLOW * CHAINS * chains.length:
            chains.take_longer_paths()
        length = min(_wanted_length(chains.length, diagnostics), effort.most_draws)
        chains.run(length - chains.length, f"Lengthening the chains to {length:,} draws", progress)


def sample(
    request: Request,
    cores: int,
    progress: Progress = silent,
    attempts: int | None = None,
    extras: bool | Collection[str] = True,
) -> Fit:
    """Fits in this process and stores nothing. `extras` may name the costly tables that are needed."""
    model, data = request.model, request.data
    model.check(data)
    stan, cmdstan_version = compiled(model.program, progress)
    started, efforts = time.monotonic(), model.efforts_for(data)[:attempts]

    build = partial(kernels.library, progress=progress)

    def new_chains(effort: Effort, seed: int, before: Chains | None) -> Chains:
        given = model.stan_input(data, before.draws if before else None, build)
        if before and effort.inherits_step:
            given = replace(given, step_size=before.step_for(effort.adapt_delta))
        return Chains(stan, given, effort, seed, cores)

    progress("Tuning the sampler", 0)
    chains, used = None, 0
    for pilot in model.pilots:
        chains = new_chains(pilot, model.seed, chains)
        chains.run(pilot.draws, "Tuning the sampler", progress)
    for attempt, effort in enumerate(efforts):
        message = f"Starting again more carefully (try {attempt + 1} of {len(efforts)})"
        chains = new_chains(effort, model.seed + attempt, chains)
        tables, diagnostics = _attempt(request, chains, message if attempt else "Sampling", progress)
        used += chains.length * effort.thin
        if diagnostics.passed or (diagnostics.explored and used >= model.most_iterations):
            break
    assert chains is not None
    draws = chains.draws
    if extras:
        progress("Summarising", 1)
        tables |= model.extras(data, draws) if extras is True else model.extras(data, draws, extras)
    run = {
        "chains": CHAINS,
        **asdict(effort),
        "draws": chains.length,
        "attempts": attempt + 1,
        "halvings": chains.halvings,
        "stan_seed": model.seed + attempt,
        "seconds": round(time.monotonic() - started, 2),
        "source": programs.source_digest(model.program),
        "versions": {
            "mfwm": __version__,
            "CmdStan": cmdstan_version,
            "Python": platform.python_version(),
            **{name: version(name) for name in ("cmdstanpy", "numpy", "pandas")},
        },
    }
    return Fit(model, diagnostics, run, tables, model.describe(data), model.equations(data))
