import shutil
import socket
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest
from support import mfwm, table

from mfwm import paths
from mfwm.engine import programs, toolchain
from mfwm.errors import MfwmError
from mfwm.models.regression import Regression
from mfwm.progress import silent


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no CmdStan, whose package channel is a closed loopback port."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MFWM_CONDA_CHANNEL", f"http://127.0.0.1:{unused.getsockname()[1]}/channel")
        monkeypatch.setenv("MFWM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.delenv("CMDSTAN", raising=False)
        yield tmp_path


def cmdstan_at(folder, version):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "stanc").touch()
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    return folder


def test_the_users_own_is_used_if_recent_enough(bare):
    cmdstan_at(bare / ".cmdstan" / "cmdstan-2.36.0", "2.36.0")
    assert toolchain.find() is None
    recent = cmdstan_at(bare / ".cmdstan" / "cmdstan-2.37.0", "2.37.0")
    assert toolchain.find().path == recent
    toolchain.find().reject()
    assert toolchain.find() is None


def test_an_interrupted_install_is_never_used(bare):
    cmdstan_at(toolchain.prefix() / "bin" / "cmdstan", toolchain.INSTALLS)
    assert toolchain.find() is None


def test_offline_it_says_what_to_do_and_the_rest_works(bare, home):
    table().to_csv(bare / "t.csv", index=False)
    said = mfwm("regress", bare / "t.csv", expect=1).stderr
    assert "CmdStan could not be installed" in said and "try again" in said
    assert mfwm("stays", bare / "t.csv").stdout.startswith("condition,subset,reward,transition,stays,pairs\n")


def test_activating_again_and_again_never_lengthens_the_path(monkeypatch):
    """On Windows the worker takes the activated environment for its own, so that Stan finds its DLLs."""
    toolchain.ensure(silent)
    ours = toolchain.CmdStan(toolchain.prefix() / "bin" / "cmdstan", toolchain.INSTALLS)
    first = ours.environment()["PATH"]
    assert first.startswith(str(toolchain.prefix()))
    for _ in range(2):
        monkeypatch.setenv("PATH", ours.environment()["PATH"])
        toolchain._activated.cache_clear()  # as in a new process that inherits it
        assert ours.environment()["PATH"] == first


def test_a_cache_under_an_awkward_name_moves_to_a_plain_private_one(bare, monkeypatch):
    (bare / "public").mkdir()
    (bare / "fallback").mkdir()
    places = [bare / "absent", bare / "public", bare / "fallback"]
    monkeypatch.setattr(paths, "_open_to_all", lambda: places)
    assert paths.cache() == bare / "cache"
    monkeypatch.setenv("MFWM_CACHE", str(bare / "Jane Doe" / "cache"))
    moved = paths.cache()
    assert moved.parent == bare / "public" and moved.stat().st_mode & 0o077 == 0
    assert toolchain.prefix().parent == moved == paths.cache()
    moved.rmdir()
    moved.symlink_to(bare)  # something that mfwm didn't make
    assert paths.cache().parent == bare / "fallback"


@pytest.mark.parametrize(
    ("folder", "plain"),
    [(r"C:\Users\Jane Doe\AppData", False), (r"C:\Users\José", False), (r"C:\ProgramData\mfwm-1a", True)],
)
def test_which_windows_folders_can_be_built_in(folder, plain, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert paths.is_plain(PureWindowsPath(folder)) == plain


def test_a_mac_without_apples_tools_is_told_before_any_download(bare, monkeypatch):
    own = cmdstan_at(bare / ".cmdstan" / "cmdstan-2.37.0", "2.37.0")
    tool = bare / "xcode-select"
    monkeypatch.setenv("PATH", str(bare))
    monkeypatch.setattr(sys, "platform", "darwin")
    for answer in ("exit 2", "echo /removed/by/an/upgrade"):
        tool.write_text(f"#!/bin/sh\n{answer}\n")
        tool.chmod(0o700)
        with pytest.raises(MfwmError, match="xcode-select --install"):
            toolchain.ensure(silent)
    tool.write_text(f"#!/bin/sh\necho {bare}\n")
    assert toolchain.ensure(silent).path == own


def test_make_is_started_by_its_full_path(tmp_path, monkeypatch):
    """Windows looks for a bare name on this process's PATH, and not on that of the child's environment."""
    cmdstan, started = toolchain.ensure(silent), []
    make = shutil.which("make", path=cmdstan.environment()["PATH"])

    def absent(command, **_):
        started.append(command[0])
        raise FileNotFoundError

    monkeypatch.setattr(subprocess, "Popen", absent)
    programs._compile(Regression.program, cmdstan, tmp_path / "program", silent)
    assert started == [make]
