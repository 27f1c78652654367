"""What format 2 stored opens whole. The files are from simulated agents; never write them again."""

import shutil
from pathlib import Path

import pytest

from mfwm.analysis import earlier, registry
from mfwm.engine import results
from mfwm.sharing import study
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
        kinds = [registry.parse(settings).kind for settings in entry.about.analyses]
        assert kinds == ["compare", "covariates", "accounts"]
        # Whether a fit still answers depends on what has changed since. None may be lost.
        older = results.earlier_for(data)
        assert all(earlier.section(each, data.participants).parts for each in older)
        fits = [*results.stored_for(data), *(each.fit for each in older)]
        assert len(fits) == 3 and all(fit.description and len(fit.table()) for fit in fits)


def test_a_studys_regressions_still_answer(both):
    """If this fails, a change to the data's digest or to the model's definition has orphaned shared fits."""
    entry = both[1]
    for settings in entry.about.analyses[:2]:
        gathered = registry.gather(registry.parse(settings), entry.analysed())
        assert not gathered.missing
        assert registry.parse(settings).section(entry.analysed(), gathered.fits).findings
