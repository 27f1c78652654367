"""Runs Stan on a request until the diagnostics pass: with longer chains if that can help, or else afresh."""

import math
import platform
import time
from collections.abc import Collection
from dataclasses import asdict
from importlib.metadata import version

import pandas as pd

from mfwm import __version__
from mfwm.engine import programs
from mfwm.engine.chains import Chains, compiled
from mfwm.models.model import CHAINS, Draws, Effort
from mfwm.models.request import MAX_RHAT, MIN_ESS, Diagnostics, Fit, Request
from mfwm.progress import Progress, silent


def _wanted_length(length: int, diagnostics: Diagnostics) -> int:
    """ESS grows in step with the draws, and R-hat's excess over 1 shrinks so."""
    if diagnostics.passed:  # an interval is borderline, and its error shrinks only as the square root
        return 4 * length
    shortfall = max(
        MIN_ESS / diagnostics.ess_bulk,
        MIN_ESS / diagnostics.ess_tail,
        (diagnostics.rhat - 1) / (MAX_RHAT - 1),
    )
    return math.ceil(length * min(2, 1.25 * max(1, shortfall)))


def _attempt(
    request: Request, chains: Chains, message: str, progress: Progress
) -> tuple[dict[str, pd.DataFrame], Diagnostics]:
    effort = chains.effort
    chains.run(effort.draws, message, progress)
    while True:
        tables = request.model.summarise(request.data, chains.draws)
        diagnostics = Diagnostics.of(tables, chains.divergences, chains.tree_depth_hits, chains.e_bfmi)
        enough = diagnostics.passed and not request.model.wants_more(tables)
        if enough or not diagnostics.explored or chains.length >= effort.most_draws:
            return tables, diagnostics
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

    def new_chains(effort: Effort, seed: int, earlier: Draws | None) -> Chains:
        return Chains(stan, model.stan_input(data, earlier), effort, seed, cores)

    draws = None
    for number, pilot in enumerate(model.pilots, start=1):
        chains = new_chains(pilot, model.seed, draws)
        chains.run(pilot.draws, f"Tuning the sampler (step {number} of {len(model.pilots)})", progress)
        draws = chains.draws
    for attempt, effort in enumerate(efforts):
        message = f"Starting again with smaller steps (try {attempt + 1} of {len(efforts)})"
        chains = new_chains(effort, model.seed + attempt, draws)
        tables, diagnostics = _attempt(request, chains, message if attempt else "Sampling", progress)
        draws = chains.draws
        if diagnostics.passed:
            break
    assert draws is not None
    if extras:
        progress("Summarising", 1)
        tables |= model.extras(data, draws) if extras is True else model.extras(data, draws, extras)
    run = {
        "chains": CHAINS,
        **asdict(effort),
        "draws": chains.length,
        "attempts": attempt + 1,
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
