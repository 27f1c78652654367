"""Simulated data and small helpers that several tests share."""

import io
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil

from mfwm.agents.simulate import Population, simulate
from mfwm.analysis.kept import Result
from mfwm.reading import layout as layouts
from mfwm.reading.files import File
from mfwm.reading.grids import to_grids
from mfwm.reading.read import read_grids
from mfwm.sharing.shared import share
from mfwm.tables import trial_export
from mfwm.tasks import TASKS
from mfwm.trials.pairs import stay_counts

MFWM = [sys.executable, "-m", "mfwm"]
HOSTILE = ["=1+1", "__s01__", "</script><img src=x onerror=alert(1)>", "![a](b.png) *x*"]


def agents(task="daw", count=6, trials=60, conditions=("all",), agent="hybrid", seed=1, spread=0.5, **values):
    population = Population(agent=agent, values=values, spread=spread)
    return simulate(dict.fromkeys(conditions, population), TASKS[task].but(trials=trials), count, seed)


def table(**options):
    """Agents' trials as a plain frame of the trial table's columns, ready to be reshaped."""
    frame = trial_export(agents(**options)).drop(columns="simulated")
    return frame.astype({name: object for name in frame if frame[name].dtype.kind not in "f"})


def grids_of(files):
    """`files` maps names to text, bytes or frames."""
    contents = {
        name: content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        for name, content in files.items()
    }
    return to_grids([File(name, c.encode() if isinstance(c, str) else c) for name, c in contents.items()])


def read_files(files, layout=None):
    """`layout` is TOML."""
    return read_grids(grids_of(files), layouts.from_toml(layout.encode(), "layout") if layout else None)


def data_of(frame):
    return read_files({"trials.csv": frame}).data


def counts(data, condition="all"):
    """What the analysis sees of a data set, whatever its labels are."""
    found = [stay_counts(data, rule).set_index("condition") for rule in ("bridge", "break")]
    return [rows.loc[condition, ["stays", "pairs"]].to_numpy().tolist() for rows in found]


def with_misses(frame, share=0.1):
    missed = np.random.default_rng(0).random(len(frame)) < share
    frame = frame.assign(missed=missed.astype(int))
    frame.loc[missed, frame.columns.intersection(["choice", "final_state", "second_choice", "common"])] = None
    frame.loc[missed, "reward"] = None
    return frame


def two_rows_a_trial(frame):
    """As an online task saves it: fixation rows, practice, the key beside the stimulus, milliseconds."""
    rng, rows = np.random.default_rng(1), []
    for who, trials in frame.groupby("participant", sort=False):
        practice = trials.head(4).assign(block="practice")
        for trial in pd.concat([practice, trials.assign(block="main")]).itertuples():
            shared = {"worker": who, "block": trial.block}
            rows.append({**shared, "screen": "fixation", "rt": 500})
            first = {"screen": "stage1", "key": rng.choice(["f", "j"]), "rt": rng.integers(300, 900)}
            if trial.missed:
                rows.append({**shared, **first, "key": None, "picked": "timeout", "rt": -1})
                continue
            rows.append(
                {**shared, **first, "picked": {"left": "rocket A", "right": "rocket B"}[trial.choice]}
            )
            rows.append(
                {
                    **shared,
                    "screen": "stage2",
                    "key": rng.choice(["f", "j"]),
                    "rt": rng.integers(300, 900),
                    "picked": f"{trial.final_state} alien {trial.second_choice}",
                    "world": trial.final_state,
                    "coins": 25 * trial.reward,
                }
            )
    return pd.DataFrame(rows)


def mfwm(*arguments, expect=0, **options):
    done = subprocess.run([*MFWM, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr
    return done


def printed(*arguments, **options):
    return pd.read_csv(io.StringIO(mfwm(*arguments, **options).stdout))


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def descendants(pid, named=""):
    with suppress(psutil.NoSuchProcess):
        return [child for child in psutil.Process(pid).children(recursive=True) if named in child.name()]
    return []


def chains(pid=None):
    """Waits for Stan to sample. Before that, cmdstanpy runs the same program briefly, for its version."""

    def sampling(process):
        with suppress(psutil.NoSuchProcess):
            return "method=sample" in process.cmdline()
        return False

    return until(lambda: list(filter(sampling, descendants(pid))))


def gone(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return until(lambda: not any(map(alive, processes)), 15)


def shared_with(entry, analyses, keep_ids=False):
    """What leaves the store if exactly these analyses are kept."""
    return share(entry.held(), [Result(analysis) for analysis in analyses], keep_ids)
