import errno
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest
from support import agents, read_files, table

from mfwm.errors import ChangedError, InputError, MfwmError
from mfwm.reading.files import File
from mfwm.store import datasets, examples, space
from mfwm.store.datasets import About, Kept
from mfwm.trials.exclusions import Exclusions

FORMAT_1 = Path(__file__).parents[1] / "sharing" / "format-1" / "lab"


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
    before = {path: path.read_bytes() for path in home.rglob("[!.]*.*")}

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for change in (
        lambda: datasets.save(agents(), About(name="b")),
        lambda: datasets.update(entry, name="b"),
    ):
        with pytest.raises(MfwmError, match="What was stored before is unchanged"):
            change()
    assert {path: path.read_bytes() for path in home.rglob("[!.]*.*")} == before
    assert not list(home.rglob("*.partial"))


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
    assert not list(home.rglob("*.partial")) and len(listed()) == 4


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
    for place in (space.fits(), space.planning_runs(), space.stan()):
        folders = place.folders
        folders[0].mkdir(parents=True)
        (folders[0] / "file").write_bytes(bytes(1000))
        assert space.size(folders) == 1000
        space.clear(folders)
        assert space.size(folders) == 0
    assert entry.stored().digest == agents().digest


def test_clearing_planning_runs_keeps_the_plans(home):
    shutil.copytree(FORMAT_1 / "home" / "plans", home / "plans")
    plans = sorted(home.glob("plans/*.json"))
    space.clear(space.planning_runs().folders)
    assert plans and sorted(home.rglob("*.json")) == plans


def test_the_store_is_closed_to_other_accounts(home, tmp_path, monkeypatch):
    examples.add_once()
    stored = [path for path in [home, *home.rglob("*")] if not path.name.startswith(".")]
    assert {path.stat().st_mode & 0o077 for path in stored} == {0}

    older, project = tmp_path / "older", tmp_path / "project"
    for folder in (older, project):
        (folder / "datasets").mkdir(parents=True)
        folder.chmod(0o755)
        (folder / "datasets").chmod(0o755)
    (project / "a colleague's notes.txt").touch()
    for folder, mode in ((older, 0o700), (project, 0o755)):
        monkeypatch.setenv("MFWM_HOME", str(folder))
        datasets.listing()
        assert (folder.stat().st_mode & 0o777, (folder / "datasets").stat().st_mode & 0o777) == (mode, 0o700)


def test_a_change_in_one_tab_keeps_the_other_tabs(home):
    stale = datasets.save(agents(), About(name="Mine"))
    datasets.update(stale, exclusions=Exclusions(skip_first=3))
    datasets.keep(stale, Kept(settings={"kind": "lags"}))
    about = datasets.update(stale, name="Ours").about
    assert (about.name, about.exclusions.skip_first, len(about.kept)) == ("Ours", 3, 1)
    datasets.delete(stale)
    with pytest.raises(InputError, match="no longer in the store"):
        datasets.update(stale, name="Back")
    assert datasets.listing() == ([], [])


def test_a_write_from_an_older_version_is_refused(home):
    data = agents()
    stale = datasets.save(data, About(name="Mine"))
    first, second = (Kept(settings={"kind": kind}) for kind in ("lags", "scores"))
    datasets.update(stale, exclusions=Exclusions(by_hand=data.participants[:1]))
    with pytest.raises(ChangedError):
        datasets.update(stale, exclusions=Exclusions(skip_first=2))
    stale = datasets.keep(stale, first)
    for result in (second, first):  # keeping undoes nothing, and never doubles a result
        datasets.keep(stale, result)
    with pytest.raises(ChangedError):
        datasets.update(stale, kept=[])
    about = datasets.find(stale.id).about
    assert about.kept == (first, second) and about.exclusions.by_hand == ("all-0001",)


def test_new_trials_keep_the_id_name_and_exclusions(home):
    few, more = (table(count=count).to_csv(index=False).encode() for count in (4, 6))
    entry = datasets.save_reading(read_files({"t.csv": few}), "Mine", [File("t.csv", few)])
    entry = datasets.update(entry, exclusions=Exclusions(by_hand=["all-0001"]))
    assert len(entry.analysed().participants) == 3
    datasets.replace_reading(entry, read_files({"t.csv": more}), [File("t.csv", more)])
    again = datasets.find(entry.id)
    assert (again.about.name, len(again.analysed().participants)) == ("Mine", 5)
    assert again.original_files() == [File("t.csv", more)]


def test_covariates_of_every_kind_are_stored_as_they_are(home):
    data = agents(count=3)
    group = pd.Categorical(["young", None, "old"], ["young", "old"])
    data = replace(data, covariates=pd.DataFrame({"age": [9, None, 70], "group": group}, data.participants))
    stored = datasets.save(data, About(name="Mine")).stored()
    assert stored.covariates.equals(data.covariates) and stored.digest == data.digest
