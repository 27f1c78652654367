from dataclasses import replace

import numpy as np
import pytest
from support import agents, data_of, table

from mfwm.analysis import registry
from mfwm.analysis.section import Figure
from mfwm.analysis.stays.compare import Compare, PanelName
from mfwm.analysis.stays.panels import ESTIMATE, Comparison
from mfwm.charts import style
from mfwm.engine import fits
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.regression import Regression
from mfwm.models.regression.stays import NO_CONTROLS
from mfwm.models.request import FAILED
from mfwm.store.datasets import NOTHING_LEFT_OUT, About, Held
from mfwm.trials.table import aims, trial_table

MODEL = Regression(varying="intercept")


def side_by_side(data, other, model=MODEL, subset="all"):
    held = Held(other, About(name=other.name), NOTHING_LEFT_OUT)
    beside = [PanelName(data_set="other", condition=condition) for condition in other.conditions]
    return Compare(regression=model, subsets=(subset,), beside=beside, others={"other": held})


def fitted(analysis, data):
    return registry.gather(analysis, data, fits.fit).fits


def part(section, name):
    return next(part for part in section.parts if part.name.startswith(name))


TWO = agents(count=8, conditions="ab")


@pytest.fixture(scope="module")
def three_panels():
    return side_by_side(TWO, replace(agents(count=8, seed=2), name="Other"))


def test_differences_within_and_between_fits(three_panels):
    comparison = Comparison(three_panels.panels(TWO), MODEL, fitted(three_panels, TWO))
    baseline = comparison.panels[0]
    found = comparison.differences(baseline).set_index(["panel", "term"])
    contrast = comparison.fit(baseline).table().query("contrast").set_index("term")
    within = found.loc["b (simulated) − a (simulated)"]
    np.testing.assert_allclose(within[ESTIMATE], contrast[ESTIMATE], atol=1e-5)
    sd = comparison.coefficients.set_index(["panel", "term"])["sd"]
    independent = np.hypot(sd["Other (simulated)"], sd["a (simulated)"])
    np.testing.assert_allclose(found.loc["Other (simulated) − a (simulated)"]["sd"], independent, rtol=0.08)


def test_a_failed_fit_is_marked_wherever_it_shows(three_panels):
    bad = {
        request: replace(fit, diagnostics=replace(fit.diagnostics, rhat=1.2))
        for request, fit in fitted(three_panels, TWO).items()
    }
    section = three_panels.section(TWO, bad)
    assert all("must not be reported" in sentence for sentence in section.findings)
    for part in section.parts[1:]:  # the first is the observed proportions
        shown = style.render(part.draw(), "svg").decode() if isinstance(part, Figure) else part.rows.to_csv()
        assert FAILED in shown, part.name


def test_the_same_trials_with_and_without_reward_probabilities_do_not_differ():
    frame = table(task="working-memory", agent="model-free", count=10, trials=150)
    blind = frame.drop(columns=[name for name in frame if "prob" in name or name == "best_state"])
    datas = [replace(data_of(rows), name=name) for name, rows in (("known", frame), ("unknown", blind))]
    assert [data.knows_best_state for data in datas] == [True, False]
    analysis = side_by_side(*datas, subset="same-letters")
    section = analysis.result(datas[0], fitted(analysis, datas[0]))
    assert part(section, "differences").numbers["mean"].abs().max() < 0.03
    assert "left out of all of them" in section.findings[-1] and section.cautions == [NO_CONTROLS]
    assert analysis.settings(datas[0])["controls"] is False


def test_a_covariate_has_one_scale_in_every_panel():
    frame = table(count=6)
    number = frame["participant"].factorize()[0]
    young, old = (data_of(frame.assign(age=start + step * number)) for start, step in ((8, 1), (20, 8)))
    analysis = side_by_side(young, old, model=MODEL.but(covariates=Covariates(formula="age")))
    first, second = analysis.requests(young, {})
    ages = np.r_[8 + np.arange(6), 20 + 8 * np.arange(6)]
    assert first.model == second.model
    assert dict(first.model.covariates.scales)["age"] == pytest.approx((ages.mean(), ages.std(ddof=1)))


def test_a_term_that_the_trials_cannot_estimate_gets_no_number():
    data = data_of(table(count=6).assign(reward=0))
    analysis = Compare(regression=MODEL)
    section = analysis.section(data, fitted(analysis, data))
    assert "the reward effect is not estimable" in section.findings[0] and "[" not in section.findings[0]
    assert (
        section.printed.set_index("term").loc[["reward", "reward_x_transition"], ESTIMATE].isna().all().all()
    )
    assert "can't be estimated" in style.render(section.parts[1].draw(), "svg").decode()


def test_a_task_without_letters_appears_beside_one_with_them():
    letters, daw = agents("working-memory", conditions="a"), replace(agents(), name="Daw")
    section = side_by_side(letters, daw, subset="same-first-letter").section(letters, {})
    shown = section.parts[0].numbers.groupby(["panel", "subset"])["pairs"].sum()
    assert shown["Daw (simulated), all trial pairs", "all"] == 6 * 59 and len(shown) == 2


def test_a_stored_analysis_is_read_back_and_an_unknown_one_is_refused():
    analysis = Compare(regression=MODEL.but(missed="break"))
    assert registry.parse(analysis.model_dump(mode="json")) == analysis
    with pytest.raises(InputError, match="no analysis called 'later'"):
        registry.parse({"kind": "later"})


def test_a_difference_from_a_task_without_letters_is_of_the_same_kind_of_stay():
    """Planners repeat the key or switch it by subset, but repeat their aim alike in both tasks."""
    letters = agents("working-memory", agent="model-based", count=20, trials=200, spread=0)
    same = letters.trials.assign(
        initial_state="",
        choice=np.where(aims(letters.trials), "b", "a"),  # the very same aims, with no letters
    )
    plain = replace(letters, trials=trial_table(same), name="No letters")
    analysis = side_by_side(letters, plain, subset="same-first-letter")
    section = analysis.section(letters, fitted(analysis, letters))
    interaction = part(section, "coefficients").numbers.query("term == 'reward_x_transition'")["mean"]
    assert interaction.iloc[0] < -0.4 and interaction.iloc[1] > 0.4
    differences = part(section, "differences").numbers
    assert differences["mean"].abs().max() < 0.03 and set(differences["subset"]) == {"all"}


def test_bars_and_coefficients_are_of_the_same_people_and_an_effect_says_which_less_which():
    frame = table(count=10)
    number = frame["participant"].factorize()[0]
    data = data_of(frame.assign(gender=np.where(number < 3, None, np.where(number % 2, "male", "female"))))
    analysis = Compare(regression=MODEL.but(covariates=Covariates(formula="gender")))
    section = analysis.section(data, fitted(analysis, data))
    bars, coefficients = part(section, "stays"), part(section, "coefficients")
    assert set(bars.numbers["participants"]) == set(coefficients.numbers["participants"]) == {7}
    assert "Number of participants: Everyone 7." in bars.caption
    assert "Reward × gender (male − female)" in set(part(section, "coefficient-table").rows["term"])
    assert "(male − female)" in style.render(coefficients.draw(), "svg").decode()

    with pytest.raises(InputError, match=r"gender is not known in Other \(simulated\)"):
        side_by_side(data, replace(agents(), name="Other"), analysis.regression).check(data)
