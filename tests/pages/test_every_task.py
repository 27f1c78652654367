"""Every page of every task gives a result or says why it has none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from mfwm.agents.simulate import Population, simulate
from mfwm.engine import fits
from mfwm.rules import adapted
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.tasks import TASKS
from mfwm.tasks.environment import Blocks
from mfwm.tasks.task import Points
from mfwm.ui import widgets
from mfwm.ui.shell import PAGES

TRIED = {
    "points with stakes": TASKS["points"].but(stakes=(1, 5), visits=2),
    "reversing animals": TASKS["blocks"].but(blocks=Blocks(reversals=0.5), forced=0.2, visits=14, trials=100),
    "letters with points": TASKS["working-memory"].but(points=Points()),
    "one certain state": TASKS["daw"].but(common_probability=1),
}


@pytest.mark.parametrize("name", TRIED)
def test_every_page(home, name, caplog, monkeypatch):
    data = simulate({"all": Population(agent=adapted("hybrid", TRIED[name].form))}, TRIED[name], 5)
    ages = pd.DataFrame({"age": np.arange(5.0)}, data.participants)
    datasets.save(replace(data, covariates=ages), About(name=name))
    (datasets.root() / ".examples-added").touch()
    monkeypatch.setattr(fits, "want", lambda *_, **__: [])

    app = AppTest.from_file(Path(__file__).with_name("wrapper.py"), default_timeout=120).run()
    for page, _ in (each for pages in PAGES.values() for each in pages):
        if page not in ("home", "upload", "storage", "extrapolation"):
            app.switch_page(str(widgets.page_path(page))).run()
            errors = [
                each.proto.body for each in app.get("html") if 'class="mfwm-notice error' in each.proto.body
            ]
            assert app.title and not app.exception and "failed" not in caplog.text, page
            assert bool(errors) == (page == "reversals" and not data.task.blocks), (page, errors)
