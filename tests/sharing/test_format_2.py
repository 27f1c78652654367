"""What format 2 stored opens whole. The files are from simulated agents; never write them again."""

import shutil
from pathlib import Path

import pytest

from mfwm.analysis import kept, registry, stored_fit
from mfwm.engine import results
from mfwm.planning import running, saved
from mfwm.report import html
from mfwm.sharing import study
from mfwm.sharing.shared import share
from mfwm.store import datasets

WRITTEN = Path(__file__).with_name("format-2")


@pytest.fixture
def both(home):
    """The data set in its author's store, and as its anonymous study file opens."""
    shutil.copytree(WRITTEN / "home", home)
    (own,), unreadable = datasets.listing()
    assert not unreadable
    return own, study.read((WRITTEN / "study.mfwm").read_bytes(), "study.mfwm").add_to_store()


def test_every_setting_and_fit_opens(both):
    for entry in both:
        data = entry.analysed()
        assert (len(data.participants), data.skip_first) == (10, 2)
        assert list(data.covariates["group"].cat.categories) == ["control", "patient"]
        kinds = [kept.opened(each, entry.held()).analysis.kind for each in entry.about.kept]
        assert kinds[:3] == ["compare", "covariates", "accounts"]
        # Whether a fit still answers depends on what has changed since. None may be lost.
        older = results.earlier_for(data)
        assert all(stored_fit.section(each, data.participants).parts for each in older)
        fits = [*results.stored_for(data), *(each.fit for each in older)]
        assert len(fits) == 3 and all(fit.description and len(fit.table()) for fit in fits)


def test_a_studys_regressions_still_answer(both):
    """If this fails, a change to the data's digest or to the model's definition has orphaned shared fits."""
    entry = both[1]
    for settings in (each.settings for each in entry.about.kept[:2]):
        gathered = registry.gather(registry.parse(settings), entry.analysed())
        assert not gathered.missing
        assert registry.parse(settings).section(entry.analysed(), gathered.fits).findings


@pytest.fixture
def lab(home):
    """A study of two visits with one of nearly every analysis, and a plan that was added under two names."""
    shutil.copytree(WRITTEN / "lab" / "home", home)
    (own,) = datasets.listing()[0]
    return own, study.read((WRITTEN / "lab" / "study.mfwm").read_bytes(), "study.mfwm").add_to_store()


def test_what_was_stored_for_a_report_becomes_kept_results(lab):
    intercept = "only the intercept varying"
    covariates = [
        f"Covariates: stays, by {formula}; {intercept}; without participants' scores"
        for formula in ("age; age cut at 30", "visit", "mood")
    ]
    names = [
        f"Stay probabilities and coefficients: {intercept}",
        *covariates,
        "Accounts of learning: Model-based + stickiness",
        "Second-stage response times",
        "Lagged regression",
        "Participants' scores: Reward × transition (raw) against age; no regression",
        "Reliability: odd and even pairs; no regression",
        "Study plan: Second name",
    ]
    own, theirs = ([kept.opened(each, entry.held()).name for each in entry.about.kept] for entry in lab)
    assert own == names
    # The study's report also had the fits that no analysis showed. Two more no longer answer their analyses.
    assert theirs[: len(names)] == names and len(theirs) == len(names) + 4
    assert any(name.endswith(f"seed 7; {intercept}") for name in theirs)


def test_fits_answer_unless_their_model_has_changed_and_none_is_lost(lab):
    """The visits pre and post were in alphabetical order, and a mood that varies by visit had one slope."""
    own = lab[0]
    for entry in lab:
        assert len(results.every_fit(entry.analysed())) == 7
    earlier = {each.fit.model.covariates.formula for each in results.earlier_for(own.analysed())}
    assert earlier == {"visit", "mood"}
    opened = [kept.opened(each, own.held()) for each in own.about.kept]
    whole = [each for each in opened if not registry.gather(each.analysis, own.analysed()).missing]
    assert len(whole) == len(opened) - 2
    report = html.report(share(own.held(), whole))
    assert "have each participant&#39;s posterior medians" in report  # its own agents had constant rates
    assert saved.find("Second name") and not running.standing(saved.find("Second name").plan).to_do
