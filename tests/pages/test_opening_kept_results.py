"""Looking at a page changes nothing, and a kept result opens on its page just as it was kept."""

from pathlib import Path

import pytest
import studies
from streamlit.testing.v1 import AppTest

from mfwm.agents.simulate import Population
from mfwm.analysis.assumptions.check import Assumptions
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.follow_up.equivalence import Equivalence
from mfwm.analysis.follow_up.sampling import Sampling
from mfwm.analysis.follow_up.simple_effects import SimpleEffects
from mfwm.analysis.grouping import Grouping
from mfwm.analysis.kept import Result, with_others
from mfwm.analysis.lags import Lags
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.best_accounts import BestAccounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.manuscript.methods import Methods
from mfwm.analysis.manuscript.table_one import TableOne
from mfwm.analysis.quality import Quality
from mfwm.analysis.reliability.agreement import Reliability
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.simulated.agents import Simulation
from mfwm.analysis.simulated.extrapolation import Trajectories
from mfwm.analysis.stays.compare import Compare, PanelName
from mfwm.analysis.stays.robustness import Robustness
from mfwm.analysis.with_and_without import WithAndWithout
from mfwm.engine import fits, results
from mfwm.engine.sampling import sample
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.model import Effort
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.models.request import Request
from mfwm.store import datasets, examples
from mfwm.store.datasets import About
from mfwm.tasks import TASKS
from mfwm.trials.exclusions import Exclusions
from mfwm.ui import widgets
from mfwm.ui.shell import PAGES

ODD = Regression(varying="independent", prior_sd=2, seed=7)
CUT = Covariates(
    formula="group * drug + age", cuts={"age": (13, 18)}, orders={"group": ("patient", "control")}
)
AGENTS = PanelName(data_set="agents-working-memory", condition="model-based")
BY_SITE = Regression(covariates=Covariates(formula="site"))
KEPT = [
    Compare(regression=ODD),
    Compare(subsets=("same-first-letter",), beside=(AGENTS,), baseline=AGENTS),
    Effects(model=ODD.but(covariates=CUT), quantity="reward", shown=("age",)),
    Effects(model=Learning(name="hybrid+forgetting", covariates=Covariates(formula="age:IQ"))),
    Effects(model=ResponseTimes(covariates=CUT)),
    Assumptions(regression=ODD),
    Robustness(regression=ODD),
    Accounts(names=("model-free", "hybrid+forgetting"), seed=3),
    Estimates(model=Learning(name="model-based")),
    Scores(regression=ODD, learning="hybrid", x="covariate:age", y="w", colour="covariate:group"),
    Reliability(split="odd-even", learning="hybrid"),
    Lags(agents=("hybrid",), fitted=True, seed=3),
    Slowing(model=ResponseTimes(varying="intercept")),
    Slowing(model=ResponseTimes(previous_outcome=True), by=Grouping(name="age", cuts=(15,))),
    Compare(by=Grouping(name="site"), baseline=PanelName(condition="all", level="Oslo")),
    SimpleEffects(model=BY_SITE, within=("reward", "site"), term="transition", bound=0.2),
    Equivalence(model=ResponseTimes(), bound=20),
    Sampling(model=Learning(name="model-based")),
    BestAccounts(names=("model-free", "model-based")),
    Quality(),
    TableOne(by=Grouping(name="group"), covariates=("age",)),
    Methods(models=(BY_SITE,)),
    WithAndWithout.around(Lags(seed=3), by_hand_too=False),
    WithAndWithout.around(Equivalence(model=BY_SITE, bound=0.1)),
    Simulation(
        task=TASKS["daw"].but(trials=50),
        population=Population(agent="hybrid+forgetting", values={"w": 0.83}),
        agents=9,
    ),
    Trajectories(model_based=50, table_of=8),
]


@pytest.fixture
def entry(home, monkeypatch):
    monkeypatch.setattr(fits, "want", lambda *_, **__: [])  # what a page shows is settled before any fit
    entry = datasets.save(
        studies.clinic(24), About(name="A", exclusions=Exclusions(skip_first=2, by_hand=("who-0001",)))
    )
    examples.add_once()
    return entry


def open_page(page):
    app = AppTest.from_file(Path(__file__).with_name("wrapper.py"), default_timeout=120).run()
    return app.switch_page(str(widgets.page_path(page))).run()


def test_every_kind_opens_as_it_was_kept(entry):
    for analysis in KEPT:
        analysis = with_others(analysis) if isinstance(analysis, Compare) else analysis
        result = Result(analysis).kept
        entry = datasets.update(entry, kept=[result])
        app = open_page("report").button(key=f"open-{result.id}").click().run()
        assert not app.exception and app.title[0].value != "Report and study file"
        assert [link.proto.label for link in app.get("page_link")].count("Kept for the report") == 1, (
            analysis.label()
        )


def test_looking_at_every_page_keeps_nothing_and_claims_no_diagnostics(entry):
    app = open_page("home")
    for page, _ in (each for pages in PAGES.values() for each in pages):
        app.switch_page(str(widgets.page_path(page))).run()
        assert not app.exception and not any("passed" in fold.label for fold in app.expander), page
    assert datasets.find(entry.id) == entry


def test_a_failed_account_gives_advice_and_a_button_that_tries_another(entry, monkeypatch):
    crawling = Effort(warmup=5, draws=50, adapt_delta=0.9999, max_treedepth=1, inherits_step=True)
    monkeypatch.setattr(Learning, "efforts_for", lambda *_: (crawling,))
    compared = Accounts(names=("hybrid+bias",))
    request = Request(entry.analysed(), compared.model("hybrid+bias"))
    results.save(request, sample(request, 2))
    result = Result(compared).kept
    datasets.update(entry, kept=[result])
    app = open_page("report").button(key=f"open-{result.id}").click().run()
    advising = [each.proto.body for each in app.get("html") if "The chains disagree" in each.proto.body]
    assert advising and not any("mfwm-notice" in each for each in advising)  # the findings have it
    (button,) = (each for each in app.button if "instead" in each.label)
    assert not button.click().run().exception
    assert "two-weight" in str(app.query_params) and "hybrid" not in str(app.query_params)
