from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import agents

from mfwm.analysis import compare, robustness
from mfwm.charts import intervals, stays, style
from mfwm.engine import fits
from mfwm.models.regression import Regression
from mfwm.models.request import FAILED, Diagnostics, Request

MODEL = Regression(varying="intercept")


@pytest.fixture(scope="module")
def comparison():
    two, other = agents(count=8, conditions="ab"), replace(agents(count=8, seed=2), name="Other")
    panels = compare.panels_of([(two, "a"), (two, "b"), (other, "all")])
    return compare.Comparison(panels, MODEL, {data: fits.fit(Request(data, MODEL)) for data in (two, other)})


def test_differences_within_and_between_fits(comparison):
    baseline = comparison.panels[0]
    found = comparison.differences(baseline).set_index(["panel", "term"])
    contrast = comparison.fits[baseline.data].table().query("contrast").set_index("term")
    within = found.loc["b (simulated) − a (simulated)"]
    np.testing.assert_allclose(within[compare.ESTIMATE], contrast[compare.ESTIMATE], atol=1e-5)
    sd = comparison.coefficients().set_index(["panel", "term"])["sd"]
    independent = np.hypot(sd["Other (simulated)"], sd["a (simulated)"])
    np.testing.assert_allclose(found.loc["Other (simulated) − a (simulated)"]["sd"], independent, rtol=0.06)


def test_a_failed_fit_is_marked_wherever_it_shows(comparison):
    bad = {data: replace(fit, diagnostics=Diagnostics(1.2, 9, 9, 0)) for data, fit in comparison.fits.items()}
    failed = replace(comparison, fits=bad)
    assert all("must not be reported" in sentence for sentence in failed.sentences())
    for chart in (
        stays.stay_chart(failed.stays()),
        intervals.coefficient_chart(failed.coefficients(), ""),
        intervals.coefficient_chart(failed.differences(failed.panels[0]), ""),
    ):
        assert f">{FAILED}<" in style.render(chart, "svg").decode()


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<svg"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_exports(comparison, kind, start):
    assert style.render(stays.stay_chart(comparison.stays(), comparison.participants()), kind).startswith(
        start
    )


def test_robustness_points_out_an_interval_that_changes_sides(comparison, monkeypatch):
    data = comparison.panels[2].data
    fit = comparison.fits[data]

    def with_interval(request):
        lower = 0.1 if request.model.missed == "bridge" else -0.1
        return replace(
            fit, tables={"summary": fit.tables["summary"].assign(mean=0.3, lower=lower, upper=0.5)}
        )

    monkeypatch.setattr(robustness.results, "load", with_interval)
    rows = robustness.table(data, MODEL)
    assert list(pd.unique(rows["variation"]))[1:] == [
        "varying = all",
        "missed = break",
        "prior SD = 1",
        "prior SD = 25",
    ]
    assert set(rows.query("changed")["variation"]) == {"missed = break"}
    assert (
        "with missed = break the interval includes zero, 0.30 [-0.10, 0.50]" in robustness.findings(rows)[0]
    )
