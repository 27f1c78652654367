import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mfwm.engine import fits
from mfwm.reading.read import read

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Started in the background, this process and its children would otherwise ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


def close_workers():
    """A worker keeps the environment that it started with."""
    fits.queue.close()


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """One store for the run and its processes, so that tests share fits. The user's own is never touched."""
    own = tmp_path_factory.getbasetemp()
    os.environ["MFWM_HOME"] = str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "home")
    yield Path(os.environ["MFWM_HOME"])
    close_workers()


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """Streamlit's AppTest leaves its script as __main__, which a process that is spawned later would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty store, under an awkward path."""
    close_workers()
    folder = tmp_path / "Études, à moi"
    monkeypatch.setenv("MFWM_HOME", str(folder))
    yield folder
    close_workers()


@pytest.fixture(scope="session")
def real():
    folder = Path(os.environ.get("MFWM_REAL_DATA", "unset")).resolve()
    if not (folder / "reference").is_dir():
        pytest.skip("set MFWM_REAL_DATA to a folder with data/ and reference/ (see docs/architecture.md)")
    return folder


@pytest.fixture(scope="session")
def working_memory(real):
    return read([real / "data" / "working-memory"]).data
