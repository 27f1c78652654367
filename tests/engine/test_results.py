"""Which stored fit answers a request."""

import json
import zipfile
from dataclasses import replace

import pytest
from support import agents

from mfwm.engine import fits, programs, results
from mfwm.engine.sampling import sample
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.sharing import study
from mfwm.sharing.shared import share
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.trials.exclusions import Exclusions

DATA, MODEL = agents(count=8), Regression(varying="intercept")
REQUEST = Request(DATA, MODEL)


@pytest.fixture(scope="module")
def fit():
    return sample(REQUEST, cores=2)


@pytest.fixture
def file(fit, home):
    results.save(REQUEST, fit)
    (path,) = home.glob("fits/*/*")
    return path


def test_other_data_or_settings_are_another_fit(file):
    trials = DATA.trials.copy()
    trials.loc[123, "reward"] ^= 1
    changes = {"seed": 2, "missed": "break", "varying": "all", "controls": False, "prior_sd": 1}
    assert not any(results.load(Request(DATA, MODEL.but(**{k: v}))) for k, v in changes.items())
    assert results.load(Request(replace(DATA, trials=trials), MODEL)) is None
    assert results.load(Request(replace(DATA, name="renamed"), MODEL))


def test_a_new_prior_makes_it_an_earlier_fit_with_its_own_description(file, fit, monkeypatch):
    monkeypatch.setattr(Regression, "definition", lambda self, data: {"prior": "another"})
    monkeypatch.setattr(Regression, "describe", lambda self, data: ["Another prior."])
    assert results.load(REQUEST) is None and results.stored_for(DATA) == []
    (earlier,) = results.earlier_for(DATA)
    assert earlier.reason == results.NEW_DEFINITION
    assert list(earlier.fit.description) == list(fit.description) != []


def test_new_stan_source_refits_here_but_not_in_a_study(file, fit, monkeypatch):
    content = study.to_bytes(
        share(datasets.Held(DATA, About(name="Mine"), datasets.NOTHING_LEFT_OUT), [], keep_ids=True)
    )
    monkeypatch.setattr(programs, "source_digest", lambda program: "edited")
    assert results.load(REQUEST) is None
    assert [earlier.reason for earlier in results.earlier_for(DATA)] == [results.NEW_SOURCE]
    assert results.load(Request(study.read(content, "a").add_to_store().analysed(), MODEL))
    results.save(REQUEST, replace(fit, run={**fit.run, "source": "edited"}))
    assert results.load(REQUEST) and results.earlier_for(DATA) == []


def test_it_is_found_under_any_name_and_after_a_setting_is_added(file, fit):
    with zipfile.ZipFile(file) as stored, zipfile.ZipFile(file.with_name("other.zip"), "w") as older:
        manifest = json.loads(stored.read("manifest.json"))
        del manifest["model"]["prior_sd"]  # as if it had been written before there was such a setting
        older.writestr("manifest.json", json.dumps(manifest))
        for name in set(stored.namelist()) - {"manifest.json"}:
            older.writestr(name, stored.read(name))
    file.unlink()
    assert results.load(REQUEST).table().equals(fit.table())


def test_fits_of_every_seed_are_listed(file, fit):
    results.save(Request(DATA, MODEL.but(seed=7)), fit)
    assert [each.model.seed for each in results.stored_for(DATA)] == [1, 7]


def test_delete_takes_the_fits_of_all_its_exclusions_but_not_a_twins(fit, home):
    entry, twin = (datasets.save(DATA, About(name=name)) for name in "ab")
    for skipped in (0, 2, 4):
        entry = datasets.update(entry, exclusions=Exclusions(skip_first=skipped))
        results.save(Request(entry.analysed(), MODEL), fit)
    fits.delete_data_set(entry)
    assert len(list(home.glob("fits/*/*"))) == 1 and results.load(REQUEST)
    fits.delete_data_set(twin)
    assert not list(home.glob("fits/*"))
