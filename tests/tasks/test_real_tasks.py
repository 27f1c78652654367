"""Four public data sets on other tasks than Daw's, against an independent implementation and lme4."""

from functools import cache

import pandas as pd
import pytest
import real_tasks
from support import data_of

from mfwm.analysis.learning.values import TrialValues
from mfwm.engine import fits
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import Request


@cache
def loaded(real, name):
    return data_of(getattr(real_tasks, name.replace("-", "_"))(real))


def moderators(row):
    return (row["moderator"],) if pd.notna(row["moderator"]) else ()


@pytest.mark.parametrize(
    ("name", "task"),
    [("kool-points", "points"), ("kool-stakes", "daw"), ("reversing", "blocks"), ("monkeys", "daw")],
)
def test_the_task_and_its_likelihoods(real, name, task):
    data, reference = loaded(real, name), pd.read_csv(real / "reference" / "tasks-likelihoods.csv")
    assert data.task.name == task
    for _, row in reference[reference["dataset"] == name].iterrows():
        values = {key: float(value) for key, value in (each.split("=") for each in row["parameters"].split())}
        model = Learning(name=row["model"], moderators=moderators(row))
        found = TrialValues(model=model, values=values).section(data, {}).printed
        assert found["log_likelihood"].sum() == pytest.approx(row["log_likelihood"], abs=0.01), row["model"]


@pytest.mark.parametrize("name", ["kool-points", "kool-stakes"])
def test_the_regression_agrees_with_lme4(real, name):
    reference = pd.read_csv(real / "reference" / "tasks-mixed.csv").query("dataset == @name")
    model = Regression(missed="break", controls=False, moderators=moderators(reference.iloc[0]))
    fit = fits.fit(Request(loaded(real, name), model))
    both = reference.merge(fit.table(), on="term")
    assert fit.passed and len(both) == len(reference) == len(fit.table())
    assert ((both["mean"] - both["estimate"]).abs() < both["se"]).all()
