"""A report holds what was kept, under names that tell the results apart, and shares nothing else."""

from dataclasses import replace

import numpy as np
import pytest
import studies
from sharing.test_study import everything_in
from support import agents, shared_with

from mfwm.agents.simulate import Population
from mfwm.analysis import kept, registry
from mfwm.analysis.assumptions.check import Assumptions
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.lags import Lags
from mfwm.analysis.learning.accounts import Accounts, RivalAccounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.paper import Paper
from mfwm.analysis.reliability.agreement import Reliability
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.simulated.agents import Simulation
from mfwm.analysis.simulated.extrapolation import USUAL, Trajectories
from mfwm.analysis.stays.compare import Compare, PanelName
from mfwm.analysis.stays.robustness import Robustness
from mfwm.engine import fits
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.report import html
from mfwm.sharing import study
from mfwm.sharing.shared import share
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.tasks import TASKS
from mfwm.trials.exclusions import Exclusions
from mfwm.ui.widgets import Source

QUICK = Regression(varying="intercept")


def by(formula, **settings):
    return Effects(model=QUICK.but(covariates=Covariates(formula=formula, **settings)))


def fit_all(analysis, entry):
    registry.gather(analysis, entry.analysed(), fits.fit)
    return analysis


def many_analyses():
    """Each differs from all the others in some setting."""
    changes = [{}, {"missed": "break"}, {"controls": False}, {"prior_sd": 1}, {"seed": 2}]
    models = [Regression(**change) for change in changes]
    found = [
        kind(regression=model)
        for kind in (Compare, Assumptions, Robustness, Scores, Reliability)
        for model in models
    ]
    found += [kind(regression=QUICK) for kind in (Compare, Assumptions, Robustness, Scores)]
    found += [kind(regression=Regression(subset="same-letters")) for kind in (Scores, Reliability)]
    found += [
        Compare(subsets=("all",)),
        Compare(conditions=("a",)),
        Compare(baseline=PanelName(condition="b")),
    ]
    found += [by(formula) for formula in ("age", "age + group", "group + age", "age * group", "age:group")]
    found += [by("age", cuts={"age": cuts}) for cuts in ((13,), (13, 18))]
    found += [by("group", orders={"group": order}) for order in (("a", "b"), ("b", "a"))]
    found += [by("age + group").but(**focus) for focus in ({"shown": ("group",)}, {"quantity": "reward"})]
    age = Covariates(formula="age")
    learning = [
        Learning(name="hybrid"),
        Learning(name="hybrid", by_condition=True),
        Learning(name="two-weight"),
    ]
    found += [Effects(model=model.but(covariates=age)) for model in [ResponseTimes(), *learning]]
    found += [Estimates(model=model) for model in learning]
    found += [
        Scores(x="slowing"),
        Scores(colour="condition"),
        Scores(learning="hybrid"),
        Scores(fitted=False),
    ]
    found += [Reliability(split="odd-even"), Reliability(between=(1, 3)), Reliability(learning="hybrid")]
    found += [Lags(), Lags(agents=()), Lags(fitted=True), Lags(seed=2), Slowing(), Paper(), RivalAccounts()]
    found += [Accounts(names=names) for names in (("hybrid",), ("hybrid", "two-weight"))]
    daw = Simulation(task=TASKS["daw"])
    found += [daw, daw.but(agents=9), daw.but(seed=2), daw.but(task=daw.task.but(drift=0.05))]
    found += [
        daw.but(population=Population(agent="model-free", **each))
        for each in ({"spread": 1}, {"values": {"beta": 2}})
    ]
    return [*found, Trajectories(), Trajectories(model_based=50), Trajectories(learner=USUAL.but(bins=5))]


def test_results_that_differ_in_any_setting_differ_in_their_titles_and_file_names():
    analyses = many_analyses()
    assert len({analysis.label() for analysis in analyses}) == len(analyses)
    names = {(analysis.kind, Source(choices=analysis.choices()).file_name("table")) for analysis in analyses}
    assert len(names) == len(analyses)
    assert all(registry.parse(analysis.in_brief()) == analysis for analysis in analyses)


def test_a_report_that_lacks_a_fit_is_never_written(home):
    entry = datasets.save(agents(), About(name="Mine"))
    analysis = fit_all(Compare(regression=QUICK), entry)
    assert "<svg" in html.report(shared_with(entry, [analysis]))
    entry = datasets.update(entry, exclusions=Exclusions(by_hand=["all-0001"]))
    for write in (html.report, study.to_bytes):
        with pytest.raises(InputError, match="still needs 1 fit"):
            write(shared_with(entry, [analysis]))


def test_visit_dates_and_covariates_that_are_named_like_settings_stay_behind(home):
    sessions = studies.people(8, visits=2).assign(intercept=987654.5, bridge=np.arange(16) // 2)
    sessions["visit"] = sessions["visit"].map({"1": "2026-03-09", "2": "2026-04-06"})
    entry = datasets.save(
        studies.data_set(studies.trials(sessions, 0.3), ["intercept", "bridge"]), About(name="Mine")
    )
    analyses = [fit_all(by("visit"), entry), Scores(regression=QUICK, fitted=False, x="visit")]
    shared = shared_with(entry, analyses)
    report = html.report(shared)
    assert "when visit is 2 than when it is 1" in report or "by visit: 2 minus 1" in report
    assert "2026-0" not in report + everything_in(study.to_bytes(shared))
    assert shared.own.stored.covariates.empty


def test_a_comparison_takes_its_other_data_set_along_as_anonymously_as_its_own(home):
    secret = replace(studies.clinic(8), simulated=False)
    other = datasets.save(secret, About(name="Secret pilot", exclusions=Exclusions(by_hand=["who-0002"])))
    own = datasets.save(agents(), About(name="Mine"))
    comparison = Compare(regression=QUICK, beside=[PanelName(data_set=other.id, condition="all")])
    comparison = fit_all(kept.with_others(comparison), own)
    before = comparison.section(own.analysed(), registry.gather(comparison, own.analysed()).fits)
    shared = shared_with(own, [comparison])
    content = study.to_bytes(shared)
    everything = html.report(shared) + everything_in(content)
    assert not any(word in everything for word in ("Secret", "who-", "student number", "Leeds"))

    for entry in (own, other):
        fits.delete_data_set(entry)
    opened = study.read(content, "a.mfwm").add_to_store()
    (result,) = (kept.opened(each, opened.held()) for each in opened.about.kept)
    assert (
        result.name == "Stay probabilities and coefficients: beside Other study 1; only the intercept varying"
    )
    after = result.analysis.section(opened.analysed(), share(opened.held(), [result], keep_ids=True).fits)
    assert [said.partition(": ")[2] for said in after.findings[:2]] == [
        said.partition(": ")[2] for said in before.findings[:2]
    ]

    fits.delete_data_set(datasets.find(result.analysis.beside[0].data_set))
    with pytest.raises(InputError, match="may have been deleted"):
        kept.opened(opened.about.kept[0], opened.held())
