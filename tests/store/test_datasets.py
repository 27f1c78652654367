import errno
import os
import signal
import subprocess
import sys
import zipfile
from io import BytesIO

import pytest
from support import agents, read_files, table

from mfwm.errors import InputError, MfwmError
from mfwm.reading.files import File
from mfwm.store import datasets, examples, space
from mfwm.store.datasets import About
from mfwm.trials.exclusions import Exclusions


def listed():
    return [entry.label for entry in datasets.listing()[0]]


def test_save_rename_exclude_and_delete(home):
    content = table().to_csv(index=False).encode()
    reading = read_files({"t.csv": content})
    entry = datasets.save_reading(reading, "Mine", [File("../a/t.csv", content)])
    datasets.save(agents(), About(name="Mine"))
    assert listed() == ["Mine", "Mine (2) (simulated)"]
    assert zipfile.ZipFile(BytesIO(entry.originals())).read("files/a/t.csv") == content

    datasets.update(entry, name="Ours", exclusions=Exclusions(by_hand=["all-0001"]))
    entry = datasets.listing()[0][0]
    assert (entry.label, entry.stored().digest) == ("Ours", reading.data.digest)
    assert len(entry.analysed().participants) == 5
    datasets.delete(entry)
    assert listed() == ["Mine (2) (simulated)"]


def test_a_full_disk_changes_nothing(home, monkeypatch):
    entry = datasets.save(agents(), About(name="First"))
    before = {path: path.read_bytes() for path in home.rglob("*.*")}

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for change in (
        lambda: datasets.save(agents(), About(name="b")),
        lambda: datasets.update(entry, name="b"),
    ):
        with pytest.raises(MfwmError, match="What was stored before is unchanged"):
            change()
    assert {path: path.read_bytes() for path in home.rglob("*.*")} == before


def test_an_import_killed_half_way_is_never_listed_and_is_swept_up(home, monkeypatch):
    script = """
import os, pathlib, signal
from mfwm.store import examples
pathlib.Path.rename = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
examples.add_once()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert datasets.listing() == ([], []) and list(home.rglob("*.partial"))
    monkeypatch.setattr(space, "ABANDONED_SECONDS", -1)
    space.sweep()
    examples.add_once()
    assert not list(home.rglob("*.partial")) and len(listed()) == 3


def test_damage_is_named_and_nothing_is_removed(home):
    first, second = (datasets.save(agents(), About(name=name)) for name in "ab")
    (first.folder / "entry.json").write_text("{")
    (second.folder / "data.zip").write_bytes(b"PK")
    assert datasets.listing() == ([second], [first.folder])
    with pytest.raises(InputError, match="The stored data set 'b' is damaged"):
        second.stored()


def test_clearing_keeps_the_data_sets(home, tmp_path, monkeypatch):
    monkeypatch.setenv("MFWM_CACHE", str(tmp_path / "cache"))
    entry = datasets.save(agents(), About(name="Mine"))
    for name, folders in space.places().items():
        folders[0].mkdir(parents=True)
        (folders[0] / "file").write_bytes(bytes(1000))
        assert space.size(folders) == 1000
        space.clear(name)
        assert space.size(folders) == 0
    assert entry.stored().digest == agents().digest
