"""What release 1.0 stored opens whole. It wrote these files from simulated agents; never write them again.

To keep them small, the fits in lab/ hold only every 50th draw. descriptions.json has 1.0's own sentences.
"""

import json
import shutil
from pathlib import Path

import pytest
from support import read_files, shared_with

from mfwm.analysis import kept, registry, stored_fit
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.stored_fit import StoredFit
from mfwm.engine import fits, results
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.report import html
from mfwm.sharing import study
from mfwm.sharing.shared import share
from mfwm.store import datasets, layouts, space

RELEASED = Path(__file__).with_name("format-1")
LAB = RELEASED / "lab"
SAID = json.loads((LAB / "descriptions.json").read_text(encoding="utf-8"))
INTERCEPT = Regression(varying="intercept")
STILL_ANSWER = {
    "Letters: intercept": INTERCEPT.but(subset="same-letters"),
    "Letters: seed 2": INTERCEPT.but(subset="same-letters", seed=2),
    "Letters: all": Regression(varying="independent"),
    "Letters: age": INTERCEPT.but(covariates=Covariates(formula="age")),
    "Letters: model-free": Learning(name="model-free"),
    "Letters: model-based": Learning(name="model-based"),
    "Skipped: intercept": INTERCEPT,
    "Pooled: intercept": INTERCEPT,
}
EARLIER = {
    "Letters: hybrid": (Learning(name="hybrid"), "perseveration"),
    "Skipped: model-based": (Learning(name="model-based"), "skipped trials"),
    "Recurring: intercept": (INTERCEPT, "alternate within a visit"),
    "Pooled: model-based": (Learning(name="model-based"), "pooled"),
    "Unrewarded: intercept": (INTERCEPT, "repeat the prior"),
}


@pytest.fixture
def lab(home):
    shutil.copytree(LAB / "home", home)
    entries, unreadable = datasets.listing()
    assert not unreadable
    return {entry.about.name: entry for entry in entries}


def assert_described_as_then(fit, name):
    """1.0 printed a learning model's equations after the first sentence."""
    assert list(fit.description) == [SAID[name][0], *SAID[name][1 + len(fit.equations) :]]


def shared_again(entry):
    every = [StoredFit(fit=each.fit.id, listed=each) for each in results.every_fit(entry.analysed())]
    shared = shared_with(entry, every)
    return study.read(study.to_bytes(shared), "again.mfwm").add_to_store()


def test_data_sets_keep_their_trials_covariates_and_settings(lab):
    entry = lab["Letters"]
    assert entry.about.exclusions.by_hand == ("agent-03",) and entry.about.regression.varying == "independent"
    assert entry.stored().covariates.loc[("agent-02", "")].to_dict() == {"age": 27, "student_number": 5501}
    for each in lab.values():
        originals = {file.name: file.content for file in each.original_files()}
        assert read_files(originals).data.trials.equals(each.stored().trials)
    datasets.update(entry, name="Renamed")
    assert datasets.find(entry.id).about == entry.about.but(name="Renamed")


def test_fits_of_an_unchanged_posterior_answer_with_no_refit(lab):
    for name, model in STILL_ANSWER.items():
        request = Request(lab[name.split(":")[0]].analysed(), model)
        assert_described_as_then(results.load(request), name)
        assert fits.want([request]) == []
    assert results.load(Request(lab["Letters"].analysed(), Regression(varying="all"))) is None


def test_the_others_never_answer_but_still_open_and_travel(lab):
    for name, (model, cause) in EARLIER.items():
        entry = lab[name.split(":")[0]]
        tables = []
        for data in (entry.analysed(), shared_again(entry).analysed()):
            assert results.load(Request(data, model)) is None
            (found,) = results.earlier_for(data)
            assert cause in found.reason
            assert_described_as_then(found.fit, name)
            tables.append(stored_fit.section(found, data.participants).parts[0].rows)
        assert len(tables[0]) and tables[0].equals(tables[1])


def test_a_study_file_opens_whole_and_keeps_its_agents_fits(home):
    entry = study.read((LAB / "letters.mfwm").read_bytes(), "letters.mfwm").add_to_store()
    assert entry.about.regression == Regression(varying="independent", covariates=Covariates(formula="age"))
    for opened in (entry, shared_again(entry)):
        data = opened.analysed()
        assert {fit.model for fit in results.stored_for(data)} == {
            model for name, model in STILL_ANSWER.items() if name.startswith("Letters")
        }
        titles = sorted(each.title.split(":")[0] for each in results.earlier_for(data))
        assert titles == ["Hybrid with perseveration", "The paper's simulated agents"]


def test_todays_analyses_and_report_show_its_fits(home):
    entry = study.read((LAB / "letters.mfwm").read_bytes(), "letters.mfwm").add_to_store()
    first, *further = (kept.opened(each, entry.held()) for each in entry.about.kept)
    assert first.analysis == Effects(model=entry.about.regression) and len(further) == 8
    analyses = [
        Compare(regression=INTERCEPT, subsets=("same-letters",)),
        Effects(model=STILL_ANSWER["Letters: age"]),
        Accounts(names=("model-free", "model-based")),
        Estimates(model=Learning(name="model-free")),
        Scores(regression=Regression(varying="independent"), learning="model-based"),
    ]
    shared = shared_with(entry, analyses)
    for analysis in analyses:
        found = registry.gather(analysis, shared.data, shared.fits.get).fits
        assert found and analysis.section(shared.data, found).parts
    assert "Earlier fit: Hybrid with perseveration" in html.report(share(entry.held(), further))


def test_a_stores_agent_fits_can_still_be_read(lab):
    (found,) = results.without_data(space.unclaimed_fits())
    assert "model-free, model-based" in found.title
    assert_described_as_then(found.fit, "Letters: agents")


def test_a_store_with_a_layout_of_its_own_opens_whole(home):
    shutil.copytree(RELEASED / "home", home)
    (entry,), unreadable = datasets.listing()
    assert not unreadable and entry.about.exclusions.skip_first == 2 and entry.originals()
    assert entry.stored().digest == (RELEASED / "digest").read_text()
    stored = results.load(Request(entry.analysed(), INTERCEPT))
    opened = study.read((RELEASED / "study.mfwm").read_bytes(), "study.mfwm").add_to_store()
    assert results.load(Request(opened.analysed(), INTERCEPT)).table().equals(stored.table())
    assert [layout.choice.column for layout in layouts.saved().values()] == [["picked"]]
    fits.delete_data_set(entry)
    assert not layouts.saved() and not list(home.glob("fits/*"))
