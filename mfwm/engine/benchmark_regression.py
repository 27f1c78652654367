"""The benchmark's rows for the regression: against its textbook form, and against lme4 if R has it."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mfwm.agents.simulate import Population, simulate
from mfwm.engine import scratch
from mfwm.engine.chains import Chains, compiled
from mfwm.engine.measuring import STANS_DEFAULT, Row, measured, our_fit, smallest_ess
from mfwm.engine.queue import cores
from mfwm.models.covariates import Covariates
from mfwm.models.model import CHAINS, Program, StanInput
from mfwm.models.regression import Regression
from mfwm.models.regression.coordinates import LKJ_SHAPE
from mfwm.progress import Progress
from mfwm.tasks import TASKS
from mfwm.tasks.form import term_columns
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import pairs

TEXTBOOK = Program("textbook/regression_textbook.stan")
COVARIATES = ["a", "b", "c", "d"]
WITH_COVARIATES = Regression(controls=False, covariates=Covariates(formula=" + ".join(COVARIATES)))
# lme4's fastest form, on binomial cells. It prints the seconds that the fit alone took, or nothing.
LME4 = """
if (requireNamespace("lme4", quietly = TRUE)) {
  cells <- read.csv("cells.csv")
  model <- cbind(stays, pairs - stays) ~ reward * transition * (a + b + c + d) + (reward * transition | unit)
  settings <- lme4::glmerControl(optimizer = "bobyqa", optCtrl = list(maxfun = 1e6))
  cat(system.time(lme4::glmer(model, cells, binomial, settings))[["elapsed"]])
}
"""


def study(participants: int) -> DataSet:
    """Simulated hybrid agents on 200 trials of Daw's task, with covariates that are only noise."""
    agents = Population(agent="hybrid", spread=0.8)
    data = simulate({"all": agents}, TASKS["daw"].but(trials=200), participants)
    noise = np.random.default_rng(1).normal(size=(participants, len(COVARIATES)))
    return replace(data, covariates=pd.DataFrame(noise, data.participants, COVARIATES))


def textbook_input(data: DataSet, model: Regression) -> StanInput:
    """For data in which each participant has one condition."""
    found, design = pairs(data, model.subset, model.missed), model.design(data)
    x = term_columns(found, model.products(data))
    given = {
        "pairs": len(found),
        "terms": x.shape[1],
        "people": len(design.units),
        "conditions": len(design.conditions),
        "predictors": x,
        "stay": found["stay"].to_numpy(int),
        "person": design.unit_of(found) + 1,
        "condition": design.condition + 1,
        "prior_sd": model.prior_sd,
        "lkj_shape": LKJ_SHAPE,
    }
    return StanInput(given, [{}] * CHAINS, ("group", "sigma"))


def _textbook_efficiency(data: DataSet, model: Regression) -> float:
    """Effective draws a CPU second."""
    chains = Chains(compiled(TEXTBOOK)[0], textbook_input(data, model), STANS_DEFAULT, 1, cores())
    with measured() as cost:
        chains.run(STANS_DEFAULT.draws)
    return smallest_ess(chains.draws) / cost.stan_cpu_seconds


def lme4_seconds(data: DataSet) -> float | None:
    """None if R or lme4 isn't installed."""
    if not (rscript := shutil.which("Rscript")):
        return None
    cells = WITH_COVARIATES.cells(data)
    unit, cell = np.nonzero(cells.counts)
    table = pd.DataFrame(cells.matrix[unit, 1:], columns=COVARIATES).assign(
        unit=unit,
        reward=cells.predictors[0, cell, 1],
        transition=cells.predictors[0, cell, 2],
        pairs=cells.counts[unit, cell],
        stays=cells.totals[unit, cell],
    )
    with scratch.folder() as folder:
        table.to_csv(folder / "cells.csv", index=False)
        (folder / "fit.R").write_text(LME4)
        done = subprocess.run([rscript, "fit.R"], cwd=folder, capture_output=True, text=True, check=True)
    return float(done.stdout) if done.stdout.strip() else None


def rows(data: DataSet, large: bool, progress: Progress) -> Iterator[Row]:
    """`data` must have one condition a participant, as the textbook form does."""
    for program in (Regression.program, TEXTBOOK):
        compiled(program, progress)
    progress("Fitting the regression in both forms", 0)
    model = Regression(subset=data.task.subsets[0])
    textbook, (ours, cost) = _textbook_efficiency(data, model), our_fit(data, model)
    yield "regression: effective draws a CPU second, against the textbook", textbook, ours, ours / textbook
    yield "regression, all: seconds for the whole fit", None, cost.seconds, None
    cost = our_fit(data, model.but(varying="intercept"))[1]
    yield "regression, intercept: seconds for the whole fit", None, cost.seconds, None
    for participants in (150, 1400) if large else (150,):
        progress(f"Fitting {participants:,} participants with four covariates", 0)
        people, name = study(participants), f"regression, {participants} participants and four covariates"
        cost, lme4 = our_fit(people, WITH_COVARIATES)[1], lme4_seconds(people)
        yield f"{name}: seconds, against lme4", lme4, cost.seconds, lme4 / cost.seconds if lme4 else None
        yield f"{name}: peak MB", None, cost.megabytes, None
