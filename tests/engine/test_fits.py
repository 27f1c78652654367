"""Real workers and real chains, disturbed in the ways that a laptop disturbs them."""

import errno
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import MFWM, agents, chains, descendants, gone, printed, table, until

from mfwm.engine import fits, programs, results, scratch, toolchain
from mfwm.engine.queue import Queue
from mfwm.engine.sampling import sample
from mfwm.errors import MfwmError
from mfwm.models.model import Effort
from mfwm.models.regression import Regression
from mfwm.models.request import FAILED, Request
from mfwm.store import datasets
from mfwm.store.datasets import About

QUICK = Request(agents(count=8), Regression(varying="intercept"))
SLOW = Request(agents(count=400, trials=100), Regression())


@pytest.fixture(scope="module", autouse=True)
def compiled():
    programs.executable(Regression.program)


def test_a_fit_is_stored_and_repeats_exactly(home):
    first = fits.fit(QUICK)
    assert first.passed and fits.want([QUICK]) == []
    (file,) = home.glob("fits/*/*")
    content = file.read_bytes()
    file.write_bytes(content[:5000] + bytes(50) + content[5050:])
    assert results.load(QUICK) is None
    assert fits.fit(QUICK).table().equals(first.table())


def test_two_tabs_and_the_command_line_run_one_fit(home, tmp_path):
    table(count=60).to_csv(tmp_path / "t.csv", index=False)
    command = [*MFWM, "regress", tmp_path / "t.csv"]
    both = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in "ab"
    ]
    (first, said), (second, also_said) = (process.communicate() for process in both)
    assert first == second and "reward_x_transition" in first
    assert ("Sampling" in said) + ("Sampling" in also_said) == 1
    assert fits.want([QUICK]) == fits.want([QUICK]) != []


def test_cancelling_leaves_no_chain_and_no_result(home):
    (job,) = fits.want([SLOW])
    running = chains()
    until(lambda: job.fraction > 0)
    fits.queue.cancel([job])
    assert gone(running) and results.load(SLOW) is None
    assert fits.want([SLOW]) == [job] and job.state == "cancelled"  # a page's rerun doesn't start it again


@pytest.mark.parametrize("victim", ["worker", "chain"])
def test_a_killed_fit_is_reported_and_the_next_works(home, victim):
    (job,) = fits.want([Request(agents(count=400 if victim == "worker" else 40), Regression())])
    running = chains()
    (running[0].parent() if victim == "worker" else running[0]).kill()
    with pytest.raises(MfwmError, match="Try again"):
        fits.wait(job)
    assert gone(running) and not list(home.glob("fits/*/*"))
    assert fits.fit(QUICK).passed


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_command_leaves_no_process(home, tmp_path, how):
    table(count=400).to_csv(tmp_path / "t.csv", index=False)
    process = subprocess.Popen([*MFWM, "regress", tmp_path / "t.csv"], stderr=subprocess.PIPE, text=True)
    chains(process.pid)
    family = descendants(process.pid)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert gone(family)


def test_what_is_asked_for_goes_before_what_is_not(home, monkeypatch):
    monkeypatch.setattr(fits, "queue", Queue(workers=1))
    try:
        _, queued = fits.want([SLOW, Request(QUICK.data, Regression(seed=2))], unasked=True)
        (asked,) = fits.want([QUICK])
        fits.wait(asked)
        assert not queued.started or queued.started > asked.started
    finally:
        fits.queue.close()


def test_deleting_a_data_set_stops_its_fit(home):
    entry = datasets.save(SLOW.data, About(name="Going"))
    (job,) = fits.want([Request(entry.analysed(), SLOW.model)])
    running = chains()
    fits.delete_data_set(entry)
    assert job.state == "cancelled" and gone(running)
    assert not list(home.rglob("*.zip"))


def test_killing_command_and_worker_together_leaves_no_trials_behind(home, tmp_path, monkeypatch):
    table(count=400).to_csv(tmp_path / "t.csv", index=False)
    (temporary := tmp_path / "a temporary folder, with spaces").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    process = subprocess.Popen([*MFWM, "regress", tmp_path / "t.csv"], stderr=subprocess.DEVNULL)
    worker = chains(process.pid)[0].parent()
    folder, family = Path(worker.environ()["TMPDIR"]), descendants(process.pid)
    assert folder.stat().st_mode & 0o077 == 0 and not list(folder.rglob("*.zip"))
    process.send_signal(signal.SIGSTOP)  # so that neither can tidy up after the other
    os.killpg(worker.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    assert gone(family) and not list(temporary.iterdir())
    scratch.sweep()
    assert not folder.exists()


def test_a_full_disk_stores_nothing(home, monkeypatch):
    fit = sample(QUICK, cores=2)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MfwmError, match=r"No space left on device.*Free some disk"):
        results.save(QUICK, fit)
    assert not list(home.glob("fits/*/*"))


def test_a_miss_is_retried_with_more_effort_and_then_marked(monkeypatch):
    brief = Effort(warmup=50, draws=20)
    monkeypatch.setattr(Regression, "efforts", (brief, Regression.efforts[0]))
    fit = sample(QUICK, cores=2)
    assert fit.passed and fit.run["attempts"] == 2
    monkeypatch.setattr(Regression, "efforts", (brief, brief))
    fit = sample(QUICK, cores=2)
    assert not fit.passed and set(fit.table("stays")["diagnostics"]) == {FAILED}


def test_a_fit_that_fails_still_prints_and_exits_3(tmp_path):
    table(count=1, trials=200).to_csv(tmp_path / "t.csv", index=False)
    found = printed("regress", tmp_path / "t.csv", "--prior-sd", 1e6, "--varying", "intercept", expect=3)
    assert set(found["diagnostics"]) == {FAILED}


def test_a_killed_compile_leaves_no_program(home, tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(toolchain.find().path))
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "toolchain").symlink_to(toolchain.prefix())
    monkeypatch.setenv("MFWM_CACHE", str(tmp_path / "cache"))
    for _ in "ab":  # the second try isn't stopped by the first one's lock
        (job,) = fits.want([QUICK], again=True)
        (make, *_) = until(lambda: descendants(os.getpid(), "make"))
        family = [make, *descendants(make.pid)]
        make.parent().kill()
        with pytest.raises(MfwmError, match="Nothing was stored"):
            fits.wait(job)
        assert gone(family)
    assert {file.suffix for file in (tmp_path / "cache" / "programs").iterdir()} <= {".lock"}
