"""Runs the textbook forms and ours one after the other, so that their ratio holds on any machine."""

import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from mfwm.agents.simulate import Population, simulate
from mfwm.agents.task import TASKS
from mfwm.engine.chains import Chains, compiled
from mfwm.engine.queue import cores
from mfwm.engine.sampling import sample
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.model import CHAINS, Effort, Program, StanInput, summary
from mfwm.models.regression import Regression, predictors
from mfwm.models.request import AnyModel, Request
from mfwm.progress import Progress
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import pairs, subsets
from mfwm.trials.table import Floats, codes

TEXTBOOK_LEARNING = Program("textbook/model_free_textbook.stan", "likelihood.hpp", ("likelihood.stan",))
TEXTBOOK_REGRESSION = Program("textbook/regression_textbook.stan")
STANS_DEFAULT = Effort(warmup=1000, draws=1000)
MODEL_FREE = Learning(name="model-free")
Row = tuple[str, float | None, float, float | None]  # measure, textbook, ours, how many times better


def study(participants: int = 41) -> DataSet:
    """Simulated model-free agents near the paper's estimates."""
    values = {"alpha1": 0.25, "alpha2": 0.1, "lambda": 0.2, "beta": 10}
    agents = Population(agent="model-free", values=values, spread=0.8)
    return simulate({"all": agents}, TASKS["working-memory"], participants)


@dataclass
class Cost:
    seconds: float = 0.0
    stan_cpu_seconds: float = 0.0
    megabytes: float = 0.0  # the peak of this process and its chains together


@contextmanager
def _measured() -> Iterator[Cost]:
    cost, done, process = Cost(), threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                held = sum(each.memory_info().rss for each in [process, *process.children()])
                cost.megabytes = max(cost.megabytes, held / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    before, started = os.times(), time.monotonic()
    yield cost
    done.set()
    after, cost.seconds = os.times(), time.monotonic() - started
    cost.stan_cpu_seconds = sum(after[2:4]) - sum(before[2:4])


def _gradient_seconds(program: Program, data: dict[str, Any], iterations: int) -> float:
    """Sampling time over leapfrog steps. The steps are so small that every iteration takes all 63."""
    with tempfile.TemporaryDirectory() as folder:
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
        (seconds,) = re.findall(
            r"# +(\S+) seconds \(Sampling\)", next(Path(folder).glob("*.csv")).read_text()
        )
        return float(seconds) / run.method_variables()["n_leapfrog__"].sum()


def _smallest_ess(draws: Floats) -> float:
    return summary(pd.DataFrame(index=range(draws.shape[2])), draws)["ess_bulk"].min()


def _ours(data: DataSet, model: AnyModel) -> tuple[float, Cost]:
    """Effective draws per CPU second, with any pilot run and retries counted."""
    with _measured() as cost:
        fit = sample(Request(data, model), cores())
    return fit.diagnostics.ess_bulk / cost.stan_cpu_seconds, cost


def _textbook_model_free(data: DataSet) -> float:
    """Effective draws per gradient."""
    with tempfile.TemporaryDirectory() as folder:
        run = compiled(TEXTBOOK_LEARNING)[0].sample(
            MODEL_FREE.stan_input(data).data,
            chains=CHAINS,
            parallel_chains=min(cores(), CHAINS),
            seed=1,
            save_warmup=True,
            output_dir=folder,
            show_progress=False,
        )
        steps = run.draws(inc_warmup=True)[:, :, run.column_names.index("n_leapfrog__")].sum()
        a, b, mu, sigma = (run.stan_variable(name) for name in ("a", "b", "mu", "sigma"))
    group = np.column_stack([a / (a + b), a + b, mu, sigma])
    return _smallest_ess(group.reshape(CHAINS, -1, group.shape[1])) / steps


def _textbook_regression(data: DataSet, model: Regression) -> float:
    """Effective draws per CPU second."""
    found, counts = pairs(data, model.subset), model.counts(data)
    signs = (2 * found[name].to_numpy(np.int64) - 1 for name in ("reward", "common"))
    x = predictors(next(signs), next(signs), found["best_choice"].to_numpy())[:, : len(model.terms(data))]
    given = {
        "pairs": len(x),
        "terms": x.shape[1],
        "people": len(counts.condition),
        "conditions": len(counts.conditions),
        "predictors": x,
        "stay": found["stay"].to_numpy(int),
        "person": np.unique(codes(found["participant"]), return_inverse=True)[1] + 1,
        "condition": counts.condition + 1,
        "prior_sd": model.prior_sd,
    }
    stan, start = compiled(TEXTBOOK_REGRESSION)[0], StanInput(given, [{}] * CHAINS, ("group", "sigma"))
    with _measured() as cost:
        chains = Chains(stan, start, STANS_DEFAULT, 1, cores())
        chains.run(STANS_DEFAULT.draws)
        draws = chains.draws
    flat = [values.reshape(*values.shape[:2], -1) for values in draws.values()]
    return _smallest_ess(np.concatenate(flat, axis=2)) / cost.stan_cpu_seconds


def _rows(data: DataSet, large: bool, progress: Progress) -> Iterator[Row]:
    progress("Timing gradients", 0)
    tenfold = study(10 * len(data.participants))
    runs = [
        (TEXTBOOK_LEARNING, MODEL_FREE.stan_input(data, plain=True).data, 8),
        (TEXTBOOK_LEARNING, MODEL_FREE.stan_input(data).data, 200),
        (Learning.program, MODEL_FREE.stan_input(data).data, 200),
        (Learning.program, MODEL_FREE.stan_input(tenfold).data, 20),
    ]
    plain, fast, tuned, ten = np.median([[_gradient_seconds(*run) for run in runs] for _ in range(5)], axis=0)
    yield "model-free: ms a gradient, only the likelihood changed", 1e3 * plain, 1e3 * fast, plain / fast
    yield "model-free: ms a gradient, with our coordinates too", 1e3 * plain, 1e3 * tuned, plain / tuned
    yield "model-free: cost of a gradient with ten times the participants", None, ten / tuned, None

    progress("Fitting the model-free model in both forms", 0)
    textbook, (ours, cost) = _textbook_model_free(data) / plain, _ours(data, MODEL_FREE)
    yield "model-free: effective draws a CPU second (textbook: worked out)", textbook, ours, ours / textbook
    yield "model-free: seconds for the whole fit", None, cost.seconds, None

    progress("Fitting the regression in both forms", 0)
    model = Regression(subset=subsets(data)[0])
    textbook, (ours, cost) = _textbook_regression(data, model), _ours(data, model)
    yield "regression, all: effective draws a CPU second", textbook, ours, ours / textbook
    yield "regression, all: seconds for the whole fit", None, cost.seconds, None
    cost = _ours(data, model.but(varying="intercept"))[1]
    yield "regression, intercept: seconds for the whole fit", None, cost.seconds, None
    if large:
        progress("Fitting ten times the participants", 0)
        cost = _ours(tenfold, MODEL_FREE)[1]
        yield "model-free, ten times the participants: seconds", None, cost.seconds, None
        yield "model-free, ten times the participants: peak MB", None, cost.megabytes, None


def benchmark(data: DataSet, large: bool, progress: Progress) -> pd.DataFrame:
    if data.has_second_choice or data.paired:
        raise InputError("The textbook forms are the paper's: no second choice, and one condition a person.")
    for program in (Regression.program, Learning.program, TEXTBOOK_REGRESSION, TEXTBOOK_LEARNING):
        compiled(program, progress)
    return pd.DataFrame(_rows(data, large, progress), columns=["measure", "textbook", "ours", "ratio"])
