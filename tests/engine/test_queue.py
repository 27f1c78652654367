"""The queue and the worker, with work that needs no Stan."""

import json
import os
import stat
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import descendants, until

from mfwm.engine import fits, queue, scratch
from mfwm.engine.queue import Job, Queue

WORK = """
import json, os, pathlib, subprocess, sys, time

def look(progress, file):
    command = [sys.executable, "-c", "import os; print(os.fstat(0).st_mode)"]
    child = subprocess.run(command, capture_output=True)
    seen = {"own": os.fstat(0).st_mode, "child": int(child.stdout), "pid": os.getpid(), **os.environ}
    pathlib.Path(file).write_text(json.dumps(seen))

def step(progress, message, setup, file):
    while not os.path.exists(file):
        progress(message, 0.1, setup=setup)
        time.sleep(0.05)
"""


@dataclass
class Work:
    key: str
    arguments: dict
    is_quick: bool = False
    title = "Work"

    def order(self):
        return {"call": f"queued_work.{self.key}", **self.arguments}


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "queued_work.py").write_text(WORK)
    sys.path.append(str(folder))
    one = Queue(workers=1)
    yield one
    one.close()
    sys.path.remove(str(folder))


def look(one, file):
    fits.wait(one.want([Work("look", {"file": str(file)})])[0])
    return json.loads(file.read_text())


def test_a_worker_that_was_started_early_takes_the_first_job(one, tmp_path):
    one.close()
    queue.warm_up()
    early = {process.pid for process in descendants(os.getpid())}
    assert look(one, tmp_path / "seen")["pid"] in early


def test_neither_the_worker_nor_its_children_have_a_pipe_for_input(one, tmp_path):
    """On Windows a thread that waits on that pipe hangs NumPy's import, and any child that inherits it."""
    seen = look(one, tmp_path / "seen")
    assert stat.S_ISCHR(seen["own"]) and stat.S_ISCHR(seen["child"])


def test_a_worker_follows_its_owners_variables(one, tmp_path, monkeypatch):
    look(one, tmp_path / "seen")
    monkeypatch.setenv("MFWM_RULES", "mine.py")
    assert look(one, tmp_path / "seen")["MFWM_RULES"] == "mine.py"
    monkeypatch.delenv("MFWM_RULES")
    assert "MFWM_RULES" not in look(one, tmp_path / "seen")


@pytest.mark.parametrize(("message", "setup"), [("Compiling", True), ("Sampling once more", False)])
def test_unasked_work_gives_way_unless_it_is_setting_up(one, tmp_path, monkeypatch, message, setup):
    monkeypatch.setattr(queue, "PATIENCE", 0)
    arguments = {"message": message, "setup": setup, "file": str(tmp_path / "stop")}
    (unasked,) = one.want([Work("step", arguments)], unasked=True)
    until(lambda: unasked.message == message)
    (asked,) = one.want([Work("look", {"file": str(tmp_path / "seen")})])
    assert asked.state == ("waiting" if setup else "running")
    (tmp_path / "stop").touch()
    fits.wait(asked)
    fits.wait(unasked)


def test_the_time_left_follows_the_pace_of_the_present_step(monkeypatch):
    job = Job(None, False, (0, 0), state="running")

    def at(second, message, fraction):
        monkeypatch.setattr(time, "monotonic", lambda: second)
        job.report(message, fraction)
        return job.seconds_left

    assert at(100, "Tuning", 0) is None and at(101, "Tuning", 0.5) is None
    assert at(110, "Sampling", 0) is None
    assert at(140, "Sampling", 0.25) == 90


def test_only_a_dead_processes_scratch_folder_is_swept(tmp_path, monkeypatch):
    monkeypatch.setenv("MFWM_CACHE", str(tmp_path))
    dying = "import os, mfwm.engine.scratch as s\nwith s.folder() as f: print(f, flush=True); os._exit(0)"
    with scratch.folder() as own:
        left = Path(
            subprocess.run([sys.executable, "-c", dying], capture_output=True, text=True).stdout.strip()
        )
        assert left.is_dir() and own.is_dir()
        scratch.sweep()
        assert own.is_dir() and not left.exists()
    assert not own.exists()


def test_a_sweep_leaves_another_nodes_folder_until_it_is_old(tmp_path, monkeypatch):
    """That node's lock can't be seen from here, so its folder looks like a dead process's."""
    monkeypatch.setenv("MFWM_CACHE", str(tmp_path))
    elsewhere = (
        "import os, socket, mfwm.engine.scratch as s\nsocket.gethostname = lambda: 'another-node'\n"
        "with s.folder() as f: print(f, flush=True); os._exit(0)"
    )
    running = Path(subprocess.check_output([sys.executable, "-c", elsewhere], text=True).strip())
    scratch.sweep()
    assert running.is_dir()
    os.utime(running / "locked", (0, 0))
    scratch.sweep()
    assert not running.exists()


def test_quick_work_passes_long_work_and_a_script_is_told_of_a_wait(one, tmp_path, caplog, monkeypatch):
    done = tmp_path / "done"
    (long,) = one.want([Work("step", {"message": "Sampling", "setup": False, "file": str(done)})])
    fits.wait(one.want([Work("look", {"file": str(tmp_path / "quick")}, is_quick=True)])[0])
    assert long.state == "running"

    monkeypatch.setattr(fits, "SILENT_SECONDS", 0)
    (second,) = one.want([Work("look", {"file": str(tmp_path / "second")})])
    threading.Timer(0.5, done.touch).start()
    fits.wait(second)
    assert caplog.messages == ["Work: Waiting for its turn."]
