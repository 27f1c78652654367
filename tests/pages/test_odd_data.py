"""Every page that shows a data set copes with odd ones: a result or a clear message, never a failure."""

from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest
from support import data_of, shared_with, table

from mfwm.analysis.stays.compare import Compare
from mfwm.engine import fits
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.report import html
from mfwm.sharing import study
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.ui import widgets
from mfwm.ui.shell import PAGES


def six_odd_conditions():
    """One has no pairs, and in another someone always stays."""
    frame = table(count=2, conditions="abcdef")
    frame.loc[:59, "choice"] = "left"
    frame.loc[:59, "final_state"] = frame["common"].map({1: "blue", 0: "pink"})
    return frame.query("condition != 'f' or trial == 1")


ODD = {
    "one participant, few trials": lambda: table(count=1, trials=6),
    "six odd conditions": six_odd_conditions,
    "empty subsets": lambda: table(task="working-memory", count=2, conditions="ab").query(
        "initial_state < 'B'"
    ),
    "no pairs": lambda: table(count=3, trials=2).query("trial == 1"),
}


@pytest.mark.parametrize("name", ODD)
def test_pages_report_and_study(home, name, caplog, monkeypatch):
    model = Regression(varying="intercept")
    entry = datasets.save(data_of(ODD[name]()), About(name=name, regression=model))
    (datasets.root() / ".examples-added").touch()
    request = Request(entry.analysed(), model.but(subset=entry.subsets[0]))
    fit = fits.fit(request) if name != "no pairs" else None
    monkeypatch.setattr(fits, "want", lambda *_, **__: [])  # one fit is enough to draw everything

    app = AppTest.from_file(Path(__file__).with_name("wrapper.py"), default_timeout=120).run()
    for page, _ in (each for pages in PAGES.values() for each in pages):
        if page in ("home", "upload", "storage", "simulate", "extrapolation"):  # they show no data set
            continue
        app.switch_page(str(widgets.page_path(page))).run()
        assert app.title and not app.exception and "failed" not in caplog.text, page
        if page == "compare":
            said = " ".join(element.proto.body for element in app.get("html"))
            assert ("no pairs" if not fit else "Reward × transition is" if fit.passed else "FAILED") in said
    kept = [Compare(regression=model, subsets=(request.model.subset,))] if fit else []
    shared = shared_with(entry, kept)
    assert ("<svg" in html.report(shared)) == bool(fit)
    assert study.read(study.to_bytes(shared), "a").fits == bool(fit)
