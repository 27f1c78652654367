"""What is shared, and what a study file brings in."""

import json
import shutil
import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import agents, read_files, shared_with, table

from mfwm.analysis import registry
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.paper import Paper
from mfwm.analysis.stays.compare import Compare
from mfwm.engine import fits, results
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.reading.files import File
from mfwm.sharing import anonymity, study
from mfwm.sharing.contents import contents
from mfwm.store import datasets
from mfwm.trials.exclusions import Exclusions
from mfwm.trials.table import trial_table

MODEL = Regression(varying="intercept", missed="break", by_visit=True, covariates=Covariates(formula="age"))
TRIED_ONCE = MODEL.but(covariates=Covariates(formula="Secret_number"))
LAB = Path(__file__).with_name("format-1") / "lab"


@pytest.fixture(scope="module")
def secret():
    """All that must stay behind has "Secret" in its name."""
    frame = table(count=9, trials=80)
    number = frame["participant"].str[-1].astype(int)
    frame = frame.assign(
        participant=frame["participant"].str.replace("all", "Secret"),
        visit=np.where(frame["trial"] > 40, "Secret Friday", "Secret Monday"),
        age=20 + number * 7 % 11,
        Secret_number=5500 + number,
        Secret_town="Secret " + number.astype(str),
    )
    files = {"Secret.csv": frame.to_csv(index=False).encode(), "Secret notes.txt": b"a,b\n1,2\n"}
    entry = datasets.save_reading(read_files(files), "Secret", [File(*item) for item in files.items()])
    entry = datasets.update(entry, exclusions=Exclusions(by_hand=["Secret-0003"]))
    for model in (MODEL, TRIED_ONCE):
        fits.fit(Request(entry.analysed(), model))
    both = [shared_with(entry, [Compare(regression=MODEL)], keep_ids) for keep_ids in (False, True)]
    found = entry, both, [study.to_bytes(shared, entry.originals()) for shared in both]
    datasets.delete(entry)
    return found


@pytest.fixture
def exported(secret):
    """The anonymous study file, and the one with ids."""
    return secret[2]


def everything_in(content):
    archive, text = zipfile.ZipFile(BytesIO(content)), []
    for name in archive.namelist():
        member = archive.read(name)
        if name.endswith(".zip") or name.startswith("others/"):
            text += [name, everything_in(member)]
        elif name.endswith(".parquet"):
            text += [name, member.decode("latin-1"), pd.read_parquet(BytesIO(member)).to_csv()]
        else:
            text += [name, member.decode()]
    return " ".join(text)


def rewritten(content, change):
    archive, buffer = zipfile.ZipFile(BytesIO(content)), BytesIO()
    with zipfile.ZipFile(buffer, "w") as out:
        for name, member in change({name: archive.read(name) for name in archive.namelist()}).items():
            out.writestr(name, member)
    return buffer.getvalue()


def test_no_name_unused_covariate_or_withdrawn_participant_leaves(secret):
    entry, (anonymous, _), (content, whole) = secret
    assert "Secret" not in everything_in(content) and "Secret" not in repr(anonymous)
    opened = study.read(content, "a")
    assert opened.held.stored.participants == [f"P00{number}" for number in range(1, 9)]
    assert list(opened.held.stored.covariates) == ["age"] and opened.fits == 1
    said = " ".join(contents(anonymous, entry))
    assert "Secret-0003) are in neither file" in said and "Secret_number and Secret_town" in said
    assert "files/Secret notes.txt" in everything_in(whole) and study.read(whole, "a").fits == 2


def test_it_opens_elsewhere_and_each_person_keeps_their_own_numbers(exported, home):
    def by_age(content):
        entry = study.read(content, "a.mfwm").add_to_store()
        assert [registry.parse(each.settings) for each in entry.about.kept] == [Compare(regression=MODEL)]
        data = entry.analysed()
        fit = results.load(Request(data, MODEL))
        people = fit.table("participants")
        ages = data.covariates["age"].groupby(level="participant", sort=False).first().to_numpy()
        assert set(people["visit"]) == set(data.trials["visit"])
        people = people.assign(
            participant=ages[people["participant"]], visit=people["visit"].isin(["1", "Secret Monday"])
        )
        return fit.table(), people.sort_values(["participant", "visit", "term"], ignore_index=True), ages

    (group, people, ages), (own_group, own_people, own_ages) = map(by_age, exported)
    assert group.equals(own_group) and people.equals(own_people)
    assert list(ages) != list(own_ages) and not (home / "fits").exists()


def test_nothing_in_the_anonymous_data_follows_from_the_order_of_ids():
    data = agents(count=12, conditions=("a", "b"))
    forward = data.trials.astype({"participant": str})
    backward = forward.sort_values("participant", ascending=False, kind="stable")
    digests = set()
    for trials in (forward, backward):
        day = pd.factorize(trials["participant"])[0]  # people were tested on successive days
        trials = trials.assign(visit=day.astype(str), trial=np.arange(len(trials)) + 1)
        digests.add(anonymity.anonymised(replace(data, trials=trial_table(trials)), "", (), ())[0].digest)
    assert len(digests) == 1


def test_the_papers_agents_and_their_fits_survive_the_reordering(home):
    shutil.copytree(LAB / "home", home)
    entry = datasets.listing()[0][0]
    needed = registry.gather(Paper(), entry.analysed()).missing
    of_agents = next(
        request for request in needed if request.data.conditions == ["model-free", "model-based"]
    )
    fit = registry.gather(Paper(), entry.analysed(), fits.fit).fits[of_agents]
    content = study.to_bytes(shared_with(entry, [Paper()]))
    fits.delete_data_set(entry)
    assert results.load(of_agents) is None

    data = study.read(content, "a").add_to_store().analysed()
    assert registry.gather(Paper(), data).fits[of_agents].table().equals(fit.table())


def test_a_fit_of_the_authors_own_rule_answers_without_its_file(home):
    shutil.copytree(LAB / "home", home)
    shared = shared_with(datasets.listing()[0][0], [Estimates(model=Learning(name="model-free"))])
    fit, theirs = shared.fits[Request(shared.data, Learning(name="model-free"))], Learning(name="their-rule")
    content = study.to_bytes(replace(shared, results=[], fits={Request(shared.data, theirs): fit}))

    def with_a_definition(members):
        def defined(inner):
            return {
                **inner,
                "manifest.json": json.dumps({**json.loads(inner["manifest.json"]), "definition": "theirs"}),
            }

        return {**members, "fits/0.zip": rewritten(members["fits/0.zip"], defined)}

    data = study.read(rewritten(content, with_a_definition), "a").add_to_store().analysed()
    assert fits.fit(Request(data, theirs)).description == tuple(fit.description)


def test_its_fits_never_answer_for_the_users_own_data(exported, home):
    opened = study.read(exported[1], "a.mfwm")
    own = datasets.save(opened.held.stored, opened.held.about)
    assert results.load(Request(opened.add_to_store().analysed(), MODEL))
    assert results.load(Request(own.analysed(), MODEL)) is None


def test_a_formula_in_it_is_never_run(exported, tmp_path):
    def with_code(members):
        manifest = json.loads(members["manifest.json"])
        manifest["about"]["regression"]["covariates"]["formula"] = f"{{open('{tmp_path}/ran', 'w')}}"
        return {**members, "manifest.json": json.dumps(manifest)}

    with pytest.raises(InputError, match="damaged"):
        study.read(rewritten(exported[0], with_code), "a.mfwm")
    assert not (tmp_path / "ran").exists()


def test_names_in_it_never_become_paths(exported, home, tmp_path):
    def with_paths(members):
        return {**members, "fits/../../../out.zip": members["fits/0.zip"], "../out.py": b""}

    entry = study.read(rewritten(exported[0], with_paths), "a.mfwm").add_to_store()
    assert all(path.is_relative_to(entry.folder) for path in tmp_path.rglob("*") if path.is_file())
    assert not list(tmp_path.parent.rglob("out.*"))


def test_damaged_and_newer_files_are_refused(exported):
    def newer(members):
        return {
            **members,
            "manifest.json": json.dumps({**json.loads(members["manifest.json"]), "format": 99}),
        }

    with pytest.raises(InputError, match="newer mfwm"):
        study.read(rewritten(exported[0], newer), "a.mfwm")
    for content in (exported[0][:-200], b"", rewritten(exported[0], lambda m: {**m, "fits/0.zip": b"x"})):
        with pytest.raises(InputError, match="damaged"):
            study.read(content, "a.mfwm")
