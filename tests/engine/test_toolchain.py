import socket

import pytest
from support import mfwm, table

from mfwm.engine import toolchain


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
