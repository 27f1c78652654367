import json
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from support import read_files, table

from mfwm.engine import fits, results
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.planning import running
from mfwm.reading.files import File
from mfwm.sharing import study
from mfwm.store import datasets, layouts
from mfwm.trials.exclusions import Exclusions

MODEL = Regression(varying="intercept", missed="break")
RELEASED = Path(__file__).with_name("format-1")


@pytest.fixture(scope="module")
def exported():
    frame = table(count=8).assign(visit="Tuesday-Secret")
    frame["participant"] = frame["participant"].str.replace("all", "Secret")
    frame["birth_year"] = 1900 + frame["participant"].str[-1].astype(int)
    files = {"Secret.csv": frame.to_csv(index=False).encode(), "Secret notes.txt": b"a,b\n1,2\n"}
    entry = datasets.save_reading(read_files(files), "Secret", [File(*item) for item in files.items()])
    entry = datasets.update(entry, exclusions=Exclusions(by_hand=["Secret-0003"]))
    fit = fits.fit(Request(entry.analysed(), MODEL))
    found = fit, study.export(entry, MODEL), study.export(entry, MODEL, keep_ids=True)
    datasets.delete(entry)
    return found


def everything_in(content):
    archive = zipfile.ZipFile(BytesIO(content))
    members = {name: archive.read(name) for name in archive.namelist()}
    return b"".join(
        name.encode() + (everything_in(m) if name.endswith(".zip") else m) for name, m in members.items()
    )


def rewritten(content, change):
    archive, buffer = zipfile.ZipFile(BytesIO(content)), BytesIO()
    with zipfile.ZipFile(buffer, "w") as out:
        for name, member in change({name: archive.read(name) for name in archive.namelist()}).items():
            out.writestr(name, member)
    return buffer.getvalue()


def test_it_opens_elsewhere_with_the_same_results(exported, home):
    fit, *files = exported
    for content in files:
        entry = study.read(content, "a.mfwm").add_to_store()
        assert entry.about.regression == MODEL
        assert results.load(Request(entry.analysed(), MODEL)).table().equals(fit.table())
    assert not (home / "fits").exists()


def test_sharing_leaves_out_ids_file_names_and_unused_covariates(exported):
    _, shared, whole = exported
    assert b"Secret" not in everything_in(shared) and b"birth_year" not in everything_in(shared)
    assert study.read(shared, "a").data.participants[:2] == ["P001", "P002"]
    assert b"files/Secret notes.txt" in everything_in(whole)


def test_its_fits_never_answer_for_the_users_own_data(exported, home):
    opened = study.read(exported[2], "a.mfwm")
    own = datasets.save(opened.data, opened.about)
    assert opened.add_to_store().id != own.id
    assert results.load(Request(own.analysed(), MODEL)) is None


def test_names_in_it_never_become_paths(exported, home, tmp_path):
    def with_paths(members):
        return {**members, "fits/../../../out.zip": members["fits/0.zip"], "../out.py": b""}

    entry = study.read(rewritten(exported[1], with_paths), "a.mfwm").add_to_store()
    assert all(path.is_relative_to(entry.folder) for path in tmp_path.rglob("*") if path.is_file())
    assert not list(tmp_path.parent.rglob("out.*"))


def test_damaged_and_newer_files_are_refused(exported):
    def newer(members):
        return {
            **members,
            "manifest.json": json.dumps({**json.loads(members["manifest.json"]), "format": 99}),
        }

    with pytest.raises(InputError, match="newer mfwm"):
        study.read(rewritten(exported[1], newer), "a.mfwm")
    for content in (exported[1][:-200], b"", rewritten(exported[1], lambda m: {**m, "fits/0.zip": b"x"})):
        with pytest.raises(InputError, match="damaged"):
            study.read(content, "a.mfwm")


def test_what_format_1_stored_opens_whole(home):
    """The files were written by release 1.0.0, from simulated agents. Never write them again."""
    shutil.copytree(RELEASED / "home", home)
    (entry,), unreadable = datasets.listing()
    assert not unreadable and entry.about.exclusions.skip_first == 2 and entry.originals()
    assert entry.stored().digest == (RELEASED / "digest").read_text()
    (stored,) = (results.read(path) for path in home.glob("fits/*/*.zip"))
    opened = study.read((RELEASED / "study.mfwm").read_bytes(), "study.mfwm").add_to_store()
    assert results.load(Request(opened.analysed(), stored.model)).table().equals(stored.table())
    assert [layout.choice.column for layout in layouts.saved().values()] == [["picked"]]
    assert [plan.participants for plan in running.remembered().values()] == [(4,)]
