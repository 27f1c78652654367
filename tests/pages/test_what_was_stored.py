"""Pages start from the analyses that a data set already has."""

from pathlib import Path

import studies
from streamlit.testing.v1 import AppTest

from mfwm.analysis.covariates import Effects
from mfwm.analysis.scores import Scores
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.sharing import door
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.ui import covariates, widgets


def test_covariates_opens_on_the_stored_model(home, monkeypatch):
    chosen = Covariates(
        formula="group * drug + age", cuts={"age": (18,)}, orders={"group": ("patient", "control")}
    )
    model = Learning(name="hybrid", covariates=chosen)
    datasets.save(
        studies.clinic(12), About(name="A", analyses=[Effects(model=model).model_dump(mode="json")])
    )
    (datasets.root() / ".examples-added").touch()
    shown = []
    monkeypatch.setattr(covariates, "show", lambda model, data: shown.append(model))

    app = AppTest.from_file(Path(__file__).with_name("wrapper.py"), default_timeout=120).run()
    app.switch_page(str(widgets.page_path("covariates"))).run()
    assert shown == [model]
    app.multiselect(key="covariates").set_value([]).run()
    assert shown == [model]  # the lists can still be emptied


def test_a_plot_of_scores_leaves_the_latest_model_in_the_report():
    tried, kept = (Effects(model=Regression(covariates=Covariates(formula=f))) for f in ("IQ", "group + age"))
    plot = Scores(x="age")
    assert door.preselected([tried, kept, plot], studies.clinic(12)) == [kept, plot]
