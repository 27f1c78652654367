"""The benchmark's rows for the learning models."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mfwm.agents.simulate import Population, simulate
from mfwm.engine import kernels, scratch
from mfwm.engine.chains import Chains, compiled
from mfwm.engine.measuring import STANS_DEFAULT, Row, measured, our_fit, smallest_ess
from mfwm.engine.queue import cores
from mfwm.engine.sampling import sample
from mfwm.models.learning import Learning
from mfwm.models.model import CHAINS, Program, StanInput
from mfwm.models.request import Request
from mfwm.progress import Progress
from mfwm.tasks import TASKS
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import sequences
from mfwm.trials.table import codes

TEXTBOOK = Program("textbook/hybrid_textbook.stan", includes=("textbook/likelihood.stan",))
HYBRID, TWO_WEIGHT = Learning(name="hybrid"), Learning(name="two-weight")


def textbook_data(data: DataSet) -> dict[str, Any]:
    played, priors = sequences(data), [parameter.prior for parameter in HYBRID.hierarchy(data).parameters]
    return {
        "people": len(data.participants),
        "sequences": len(played.length),
        "states": len(data.task.initial_states),
        "trials": len(played.row),
        "options": 2 if data.task.second_choice else 1,
        "common_probability": data.common_probability,
        "person": codes(played.keys["participant"]) + 1,
        "length": played.length,
        "state": played.state + 1,
        "choice": played.choice + 1,
        "aim": (played.destination ^ played.choice) + 1,
        "visited": played.final + 1,
        "option": played.option + 1,
        "reward": played.reward.astype(int),
        "prior_mean": [prior.mean for prior in priors],
        "prior_sd": [prior.sd for prior in priors],
        "prior_between": [prior.between for prior in priors],
    }


def study(participants: int) -> DataSet:
    """Simulated two-weight agents on 200 trials of Daw's task."""
    values = {"lambda": 0.6, "beta_mb": 4, "beta_mf": 2, "stickiness": 0.8}
    agents = Population(agent="two-weight", values=values, spread=0.8)
    return simulate({"all": agents}, TASKS["daw"].but(trials=200), participants)


def _gradient_seconds(program: Program, data: dict[str, Any], iterations: int) -> float:
    """Sampling time over leapfrog steps. The steps are so small that every iteration takes all 63."""
    with scratch.folder() as folder:
        run = compiled(program)[0].sample(
            data,
            chains=1,
            seed=1,
            inits=1,
            adapt_engaged=False,
            iter_warmup=0,
            iter_sampling=iterations,
            step_size=1e-4,
            max_treedepth=6,
            output_dir=folder,
            show_progress=False,
        )
        (seconds,) = re.findall(r"# +(\S+) seconds \(Sampling\)", next(folder.glob("*.csv")).read_text())
        return float(seconds) / run.method_variables()["n_leapfrog__"].sum()


def _textbook_fit(data: DataSet) -> tuple[float, float]:
    """Effective draws a CPU second, and seconds by the clock."""
    given = StanInput(textbook_data(data), [{} for _ in range(CHAINS)], ("mu", "sigma"))
    chains = Chains(compiled(TEXTBOOK)[0], given, replace(STANS_DEFAULT, adapt_delta=0.9), 1, cores())
    with measured() as cost:
        chains.run(STANS_DEFAULT.draws)
    return smallest_ess(chains.draws) / cost.stan_cpu_seconds, cost.seconds


def rows(data: DataSet, large: bool, progress: Progress) -> Iterator[Row]:
    for program in (Learning.program, TEXTBOOK):
        compiled(program, progress)
    progress("Timing the hybrid's gradient", 0)
    runs = [
        (TEXTBOOK, textbook_data(data), 10),
        (Learning.program, HYBRID.stan_input(data, None, kernels.library).data, 200),
    ]
    plain, ours = 1e3 * np.median([[_gradient_seconds(*run) for run in runs] for _ in range(5)], axis=0)
    yield "hybrid: ms a gradient", plain, ours, plain / ours

    progress("Fitting the hybrid in both forms", 0)
    (textbook, seconds), (ours, cost) = _textbook_fit(data), our_fit(data, HYBRID)
    yield "hybrid: effective draws a CPU second", textbook, ours, ours / textbook
    yield "hybrid: seconds for the whole fit", seconds, cost.seconds, seconds / cost.seconds
    if large:
        progress("Fitting 1,400 simulated participants", 0)
        cost = our_fit(study(1400), TWO_WEIGHT)[1]
        yield "two-weight, 1,400 simulated: seconds", None, cost.seconds, None
        yield "two-weight, 1,400 simulated: peak MB", None, cost.megabytes, None


def convergence(data: DataSet, models: Iterable[Learning], progress: Progress) -> pd.DataFrame:
    """A row for each fit, none of which is looked up or stored."""
    rows = []
    for model in models:
        progress(f"Fitting {model.name} with seed {model.seed}", 0)
        with measured() as cost:
            fit = sample(Request(data, model), cores())
        rows.append(
            {
                "model": model.name,
                "seed": model.seed,
                "passed": fit.passed,
                "seconds": cost.seconds,
                "ms_per_trial": 1000 * cost.seconds / len(data.scored),
                "megabytes": cost.megabytes,
                **{name: fit.run[name] for name in ("draws", "attempts", "halvings")},
                "rhat": fit.diagnostics.rhat,
                "ess_bulk": fit.diagnostics.ess_bulk,
            }
        )
    return pd.DataFrame(rows)
