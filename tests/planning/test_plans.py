"""Plans that are really run."""

import os
from pathlib import Path

import distributed
import numpy as np
import pytest
from support import chains, gone, mfwm, printed, until

from mfwm.agents.simulate import Population, simulate
from mfwm.engine.queue import Queue
from mfwm.models.regression import Regression
from mfwm.planning import running, saved
from mfwm.planning.plans import ParameterRecovery, Precision, Slope
from mfwm.tables import to_csv, trial_export
from mfwm.tasks import TASKS

DAW = {"task": TASKS["daw"], "trials": (100,)}


def test_planning_workers_give_way():
    worker = Queue(1, polite=True)._free_worker()
    assert worker.handle.nice() == 19
    worker.end()


def precision(second=0.5, varying="intercept", spread=0.0, **settings):
    first = Population(agent="hybrid", values={"w": 0.5}, spread=spread)
    populations = {"a": first, "b": first.having({"w": second})}
    return Precision(populations=populations, regression=Regression(varying=varying), **DAW, **settings)


def test_with_no_true_difference_few_intervals_exclude_zero(home):
    plan = precision(participants=(8,), repetitions=24)
    (row,) = running.complete(plan).itertuples()
    assert row.runs >= 22 and row.excludes_zero <= 0.18  # 0.05 and three standard errors
    # The intervals are as wide as the contrast really varies.
    assert row.width / 3.92 == pytest.approx(running.standing(plan).rows["mean"].std(), rel=0.4)


def test_cancel_and_resume(home):
    plan = precision(second=1.0, participants=(5, 40), repetitions=3)
    jobs = running.start(plan)
    until(lambda: running.standing(plan).done)
    family = chains()
    running.queue.cancel(jobs)
    kept = {file: file.stat().st_mtime_ns for file in home.glob("plans/runs/*/*.json")}
    assert gone(family) and 0 < len(kept) < 6
    small, large = running.complete(plan).itertuples()
    assert all(file.stat().st_mtime_ns == written for file, written in kept.items())
    assert large.width < small.width / 2 and large.contrast > 0


def test_pairing_narrows_the_interval_where_people_differ(home):
    apart = precision(varying="independent", spread=1.5, participants=(20,), repetitions=1).but(
        term="intercept"
    )
    running.start(apart)
    paired = running.complete(apart.but(correlation=0.95))
    assert paired["width"][0] < 0.7 * running.complete(apart)["width"][0]


def test_a_strong_relation_with_a_covariate_is_found(home):
    agents = Population(agent="two-weight", values={"beta_mb": 5}, spread=1.2)
    plan = Slope(
        populations={"a": agents},
        parameter="beta_mb",
        correlation=-0.9,
        participants=(60,),
        repetitions=1,
        **DAW,
    )
    (row,) = running.complete(plan).itertuples()
    assert row.slope < 0 and row.excludes_zero == 1


def test_parameters_are_recovered(home):
    agents = Population(agent="model-based+stickiness", spread=0.8)
    plan = ParameterRecovery(populations={"a": agents}, participants=(12,), repetitions=1, **DAW)
    table = running.complete(plan)
    assert set(table["parameter"]) == {"alpha", "beta", "beta2", "stickiness"}
    assert table["correlation"].min() > 0.5 and table["coverage"].mean() >= 0.8


def test_a_plan_from_a_fit_has_its_task_and_its_whole_spread(home, tmp_path):
    """With few trials, the participants' own estimates are shrunk to well under the true SD."""
    people = Population(agent="model-based+stickiness", values={"beta": 3}, spread=0.8)
    task = TASKS["daw"].but(trials=40, common_probability=0.8)
    (pilot := tmp_path / "pilot.csv").write_text(to_csv(trial_export(simulate({"all": people}, task, 60))))
    options = ["--second-set", "beta=6", "--participants", 4, "--runs", 1, "--varying", "intercept"]
    table = printed("plan", "--agent", people.agent, "--from-fit", pilot, "--name", "Pilot", *options)
    plan = saved.find("Pilot").plan
    assert plan.task == task and list(table["trials"]) == [40]
    first, second = plan.populations.values()
    assert second == first.having({"beta": 6})
    own = printed("fit", pilot, "--model", people.agent, "--participants").query("parameter == 'beta'")
    drawn = np.log(first.draw(task, 5000, np.random.default_rng(1))["beta"]).std()
    assert drawn == pytest.approx(0.8, abs=0.3) and drawn > 1.2 * np.log(own["median"]).std()


def test_a_cluster_gives_the_same_table_and_is_sent_no_rule(home, tmp_path):
    command = ["plan", "--task", "daw", "--participants", "5,8", "--runs", 1, "--varying", "intercept"]
    local = mfwm(*command).stdout
    rule = Path(__file__).with_name("own_rule.py")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        elsewhere = {**os.environ, "MFWM_HOME": str(tmp_path / "other")}
        command += ["--scheduler", cluster.scheduler_address]
        done = mfwm(*command, env=elsewhere)
        refused = mfwm(*command, "--agent", rule, env=elsewhere, expect=2)
    assert "on the cluster" in done.stderr
    assert done.stdout == local and len(local.splitlines()) == 3
    assert "no learning rule 'mine'" in refused.stderr and "sends no code" in refused.stderr
