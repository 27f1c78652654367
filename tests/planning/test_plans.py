import os

import distributed
import pandas as pd
import pytest
from support import chains, gone, mfwm, until

from mfwm.agents.simulate import Population
from mfwm.agents.task import TASKS
from mfwm.engine.queue import Queue, Worker
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.planning import running
from mfwm.planning.plans import ModelRecovery, ParameterRecovery, Precision

DAW = {"task": TASKS["daw"], "trials": (100,)}


@pytest.fixture(autouse=True)
def usual_priority(monkeypatch):
    """Planning runs give way to every other process, the other tests' included."""
    monkeypatch.setattr(running, "queue", Queue(2))
    yield
    running.queue.close()


def test_planning_workers_give_way():
    worker = Worker(polite=True)
    assert worker.handle.nice() == 19
    worker.end()


def precision(second=0.5, **settings):
    populations = {
        name: Population(agent="hybrid", values={"w": w}) for name, w in (("a", 0.5), ("b", second))
    }
    return Precision(populations=populations, regression=Regression(varying="intercept"), **DAW, **settings)


def test_with_no_true_difference_few_intervals_exclude_zero(home):
    plan = precision(participants=(8,), repetitions=40)
    (row,) = running.complete(plan).itertuples()
    assert row.runs >= 38 and row.excludes_zero <= 0.15  # 0.05 and three standard errors
    # The intervals are as wide as the contrast really varies.
    assert row.width / 3.92 == pytest.approx(running.standing(plan).rows["mean"].std(), rel=0.3)


def test_cancel_and_resume(home):
    plan = precision(second=1.0, participants=(5, 40), repetitions=3)
    jobs = running.start(plan)
    until(lambda: running.standing(plan).done)
    family = chains()
    running.queue.cancel(jobs)
    kept = {file: file.stat().st_mtime_ns for file in home.glob("plans/runs/*.json")}
    assert gone(family) and 0 < len(kept) < 6
    small, large = running.complete(plan).itertuples()
    assert all(file.stat().st_mtime_ns == written for file, written in kept.items())
    assert large.width < small.width / 2 and large.contrast > 0


def test_a_dask_cluster_gives_the_same_table(home, tmp_path):
    command = ["plan", "--task", "daw", "--participants", "5,8", "--runs", 2, "--varying", "intercept"]
    local = mfwm(*command).stdout
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        elsewhere = {**os.environ, "MFWM_HOME": str(tmp_path / "other")}
        done = mfwm(*command, "--scheduler", cluster.scheduler_address, env=elsewhere)
    assert "on the cluster" in done.stderr
    assert done.stdout == local and len(local.splitlines()) == 3


def test_both_kinds_of_recovery(home):
    populations = {
        name: Population(agent=name, values={"beta": 10}, spread=0.5)
        for name in ("model-based", "model-free")
    }
    design = {"task": TASKS["working-memory"], "trials": (100,), "participants": (8,), "repetitions": 1}
    plans = (
        ModelRecovery(populations=populations, **design),
        ParameterRecovery(populations={"a": populations["model-based"]}, **design),
    )
    running.start(plans[1])
    running.complete(plans[0])
    rows = running.standing(plans[0]).rows
    assert list(rows["best"]) == list(rows["simulated"]) == list(populations)
    assert list(running.complete(plans[1])["parameter"]) == ["alpha", "beta"]
    rows = running.standing(plans[1]).rows
    assert rows["true"].between(rows["lower"], rows["upper"]).mean() >= 0.75


def test_runs_that_fail_their_diagnostics_are_counted_apart():
    rows = pd.DataFrame(
        {"mean": [1, 0, 9], "lower": [0.5, -1, 8], "upper": [1.5, 1, 10], "passed": [True, True, False]}
    )
    (row,) = (
        precision(participants=(8,), repetitions=3)
        .summarise(rows.assign(participants=8, trials=9))
        .itertuples()
    )
    assert (row.runs, row.failed_diagnostics, row.width, row.width_mcse, row.excludes_zero) == (
        2,
        1,
        1.5,
        0.5,
        0.5,
    )


def test_too_many_runs_are_refused():
    with pytest.raises(InputError, match="past the limit of 20,000"):
        running.steps(precision(participants=(8, 9), repetitions=10_001))
