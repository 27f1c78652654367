"""How much planning earns on a task (Kool, Cushman & Gershman 2016, PLoS Comput Biol 12: e1005090)."""

from functools import lru_cache

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.agents.playing import play
from mfwm.agents.simulate import checked_values
from mfwm.analysis import statistics
from mfwm.analysis.section import Figure
from mfwm.rules import adapted, rule_named
from mfwm.settings import DEFAULT_SEED
from mfwm.tasks import TASKS
from mfwm.tasks.task import Task

TRIALS = 100_000  # for each weight, so that a gain's standard error is about 0.2% of the range
WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)


@lru_cache(maxsize=16)
def _gains(settings: str) -> pd.DataFrame:
    """The task comes as JSON, which can be hashed."""
    task, rng = Task.model_validate_json(settings), np.random.default_rng(DEFAULT_SEED)
    rule, agents = rule_named(adapted("hybrid", task.form)), max(20, TRIALS // task.trials)
    values = {
        name: np.full((agents, len(WEIGHTS)), value)
        for name, value in checked_values(rule, task.second_choice, {}).items()
    }
    values["w"][:] = WEIGHTS
    rewards = play(rule, values, task.schedule(agents, rng), rng).reward
    earned = 100 * rewards.reshape(agents, task.trials, -1).mean(axis=1, dtype=float)
    each = pd.DataFrame(earned[:, 1:] - earned[:, :1], columns=WEIGHTS[1:]).melt(var_name="w")
    return statistics.means(each, ["w"], "value").drop(columns="participants")


def gains(task: Task) -> pd.DataFrame:
    """w, mean, se, lower, upper: what hybrids earn beyond those with w = 0, in % of the rewards' range."""
    return _gains(task.but(visits=1, stakes=None).model_dump_json())


def figure(task: Task) -> Figure:
    """This task, beside the two that Kool and colleagues compared."""
    tasks = {"This task": task} | {TASKS[name].form.label: TASKS[name] for name in ("daw", "points")}
    if task in TASKS.values():
        tasks = {task.form.label: tasks.pop("This task"), **tasks}
    table = pd.concat({name: gains(each) for name, each in tasks.items()}, names=["task"]).reset_index("task")
    rows = table.assign(row=[f"w = {w:g}" for w in table["w"]], kind="agents")
    whole = [
        f"{labels.number(row['mean'], 1)}% on “{row['task']}”" for _, row in table[table["w"] == 1].iterrows()
    ]
    return Figure(
        "what-planning-earns",
        "What planning earns (simulated)",
        lambda: charts.intervals.forest(
            rows, "row", "Gain per trial (% of the rewards' range)", group="task"
        ),
        "Hybrid agents with the default parameters, less those with w = 0 who meet the same rewards, with "
        f"95% intervals. Pure planning gains {labels.joined(whole)}.",
        table.reset_index(drop=True),
    )
