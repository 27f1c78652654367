"""Simple effects, evidence for no effect, groups as panels, the draws, and both stages' response times."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import studies
import support
from scipy import stats

from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.follow_up.equivalence import Equivalence
from mfwm.analysis.follow_up.sampling import Sampling
from mfwm.analysis.follow_up.simple_effects import SimpleEffects
from mfwm.analysis.grouping import Grouping
from mfwm.analysis.registry import answer
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.stays.compare import Compare
from mfwm.charts import style
from mfwm.engine.fits import fit
from mfwm.errors import InputError
from mfwm.models import draws
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.posterior import simple_effects
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import ResponseTimes
from mfwm.models.request import Request
from mfwm.trials.pairs import pairs

CLINIC = studies.clinic()
CROSSED = Regression(covariates=Covariates(formula="group * drug"))


def finished(analysis, data=CLINIC):
    """Its section, all of whose figures can be drawn."""
    section = answer(analysis, data)
    assert all(style.render(part.draw(), "svg") for part in section.parts if hasattr(part, "draw"))
    return section


def assert_same_within_monte_carlo_error(ours, theirs):
    error = theirs["sd"] * np.sqrt(1 / ours["ess_bulk"] + 1 / theirs["ess_bulk"])
    assert len(ours) and ((ours["mean"] - theirs["mean"]).abs() < 4 * error).all()
    assert np.allclose(ours["sd"], theirs["sd"], rtol=0.12)


def recoded(data, model, level):
    """With group as a number that is 0 for this level, so that every other effect is that level's."""
    other = 1.0 * (data.covariates["group"] != level)
    model = model.but(covariates=model.covariates.but(scales={"group": (0, 1)}))
    return fit(Request(replace(data, covariates=data.covariates.assign(group=other)), model)).table()


@pytest.mark.parametrize("level", ["control", "patient"])
def test_simple_effects_equal_a_refit_with_the_levels_recoded(level):
    ours = finished(SimpleEffects(model=CROSSED, within=("group",))).printed
    ours = ours[ours["within"] == f"group={level}"].set_index("term")
    assert len(ours) == 8
    assert_same_within_monte_carlo_error(
        ours, recoded(CLINIC, CROSSED, level).set_index("term").loc[ours.index]
    )


def test_a_learning_models_simple_effects_equal_a_refit_too():
    data = support.agents("blocks", 24, 150, agent="model-based", alpha=0.5, beta=4)
    data = replace(data, covariates=pd.DataFrame({"group": ["control", "patient"] * 12}, data.participants))
    model = Learning(name="model-based", covariates=Covariates(formula="group"))
    section = finished(SimpleEffects(model=model, within=("group",), bound=1), data)
    assert ["zero" in each or "probability" in each for each in section.findings] == [False, False, True]
    ours = section.printed
    ours = ours[ours["within"] == "group=patient"].set_index("parameter")
    theirs = recoded(data, model, "patient").set_index("parameter").loc[ours.index]
    assert list(ours.index) == ["logit_alpha_mean", "log_beta_mean"]
    # The priors stand on other sums of the same effects, which moves so small a study a little.
    assert ((ours["mean"] - theirs["mean"]).abs() < 0.25 * theirs["sd"]).all()
    assert [part.name for part in finished(Sampling(model=model), data).parts][:3] == [
        "traces",
        "pairs",
        "prior-stays",
    ]
    assert "own_beta[" in draws.participant_draws(fit(Request(data, model)), data).columns[-1]
    with pytest.raises(InputError, match="no reward to take simple effects within"):
        SimpleEffects(model=model, within=("reward",)).check(data)


def test_the_drug_is_found_to_act_in_patients_only():
    control, patient, difference = finished(
        SimpleEffects(model=CROSSED, within=("group",), bound=0.3)
    ).findings
    assert (
        "drug (on − off) when group is control is not clearly" in control
        and "evidence for no effect" in control
    )
    assert "when group is patient is positive" in patient and "large enough to matter" in patient
    assert "is higher when group is patient than when group is control" in difference


def test_effects_after_wins_and_losses_and_every_pair_of_levels():
    model = Regression(covariates=Covariates(formula="site + age"))
    found = fit(Request(CLINIC, model))
    named = draws.group_draws(found)

    def mean(within, term, level):
        rows = simple_effects(found, CLINIC, within).rows
        return rows.loc[(rows["term"] == term) & (rows["within"] == level), "mean"].item()

    after_a_loss = named["transition_x_age"] - named["reward_x_transition_x_age"]
    assert mean(("reward",), "transition_x_age", "reward=0") == pytest.approx(after_a_loss.mean())
    leeds, oslo = named["reward_x_site[Leeds]"], named["reward_x_site[Oslo]"]
    assert mean(("site",), "reward", "site=Oslo - site=Leeds") == pytest.approx((oslo - leeds).mean())
    assert mean(("site",), "reward", "site=Bern") == pytest.approx(
        (named["reward"] - (leeds + oslo) / 3).mean()
    )
    assert len(finished(SimpleEffects(model=model, within=("site",))).findings) == 3 + 3
    assert len(finished(SimpleEffects(model=model, within=("age", "reward"))).findings) == 6 + 3 + 2


def test_the_probability_of_no_effect_that_matters_is_that_of_the_posterior():
    rows = finished(Equivalence(model=CROSSED, bound=0.1, quantity="reward")).printed
    sd = (rows["upper"] - rows["lower"]) / (2 * 1.96)
    expected = stats.norm.cdf(0.1, rows["mean"], sd) - stats.norm.cdf(-0.1, rows["mean"], sd)
    assert len(rows) == 4 and np.allclose(rows["p_equivalent"], expected, atol=0.04)
    slowing = finished(Equivalence(model=ResponseTimes(), bound=150)).printed  # it is about 100 ms
    assert (
        slowing["p_equivalent"].item()
        > 0.99
        > finished(Equivalence(model=ResponseTimes(), bound=50)).printed["p_equivalent"].item()
    )


def test_groups_are_panels_with_their_own_stays_and_coefficients():
    section = finished(Compare(regression=CROSSED, by=Grouping(name="drug")))
    bars, coefficients = (part.numbers for part in section.parts[:2])
    found = (
        pairs(CLINIC, "all")
        .astype({"participant": str, "visit": str})
        .join(CLINIC.covariates, on=["participant", "visit"])
    )
    for level, own in found.groupby("drug"):
        shown = bars[bars["panel"].str.startswith(f"drug: {level}")]
        assert (shown["stays"].sum(), shown["pairs"].sum()) == (own["stay"].sum(), len(own))
    simple = simple_effects(fit(Request(CLINIC, CROSSED)), CLINIC, ("drug",)).rows.query("less == ''")
    assert sorted(coefficients["mean"]) == sorted(simple["mean"])
    assert any(
        re.match("“drug: on.* less “drug: off.*reward × transition is positive", each)
        for each in section.findings
    )
    assert "n = 40" in style.render(section.parts[0].draw(), "svg").decode()


def test_a_number_is_cut_at_its_median_or_where_the_user_says():
    ages = CLINIC.covariates["age"]
    for by, cut in [(Grouping(name="age"), ages.median()), (Grouping(name="age", cuts=(13,)), 13)]:
        bars = Compare(by=by).section(CLINIC, {}).parts[0].numbers
        assert bars["participants"].unique().tolist()[0] == (ages < cut).sum() / 2
    with pytest.raises(InputError, match="can't be split by 'weight'"):
        Compare(by=Grouping(name="weight")).check(CLINIC)


def test_each_participant_has_a_panel():
    bars, coefficients = finished(Compare(by=Grouping(name="participant"))).parts[:2]
    first = bars.numbers.iloc[0]
    wilson = stats.binomtest(first["stays"], first["pairs"]).proportion_ci(method="wilson")
    assert (first["lower"], first["upper"]) == pytest.approx(tuple(wilson), abs=1e-6)
    assert bars.numbers["participant"].nunique() == coefficients.numbers["participant"].nunique() == 40


def test_a_clear_effect_on_another_term_gets_a_sentence():
    findings = finished(Effects(model=CROSSED, quantity="reward")).findings
    assert any("Reward × transition is higher when drug is on" in each for each in findings)
    assert any(
        "Also clear in" in each and "reward × transition × drug" in each
        for each in finished(Compare(regression=CROSSED)).findings
    )


def test_participants_draws_are_those_of_their_estimates():
    found = fit(Request(CLINIC, CROSSED))
    own, group = draws.participant_draws(found, CLINIC), draws.group_draws(found)
    for row in found.table("participants").iloc[::37].itertuples():
        column = own[f"own_{row.term}[{CLINIC.participants[row.participant]},{row.visit}]"]
        assert abs(column.mean() - row.mean) < 0.25 * row.sd
    assert set(own["reward"]) <= set(group["reward"]) and own[".chain"].value_counts().nunique() == 1


def test_both_stages_recover_their_slowings():
    frame = studies.trials(studies.people(20), 0.3, slowing=0.1)
    rng, before = np.random.default_rng(2), frame.groupby("participant")[["reward", "common"]].shift()
    lost, was_rare = before["reward"] == 0, before["common"] == 0
    frame["moderator:load"] = pd.Categorical(rng.choice(["high", "low"], len(frame)))
    frame["rt1"] = 0.5 + 0.04 * lost + 0.02 * was_rare + rng.normal(0, 0.05, len(frame))
    frame["rt2"] += 0.03 * lost + 0.06 * (frame["common"] == 0) * (frame["moderator:load"] == "low")
    data = studies.data_set(frame, ["group"])

    def slowing(model, term):
        found = fit(Request(data, model))
        return found.quantities[term].shown(found.table().query("term == @term"))["mean"].item()

    first, second = ResponseTimes(stage=1), ResponseTimes(previous_outcome=True, moderators=("load",))
    assert [slowing(first, term) for term in ("reward", "transition")] == pytest.approx([40, 20], abs=8)
    expected = {"transition": 130, "reward": 30, "transition_x_load": 60, "reward_x_transition": 0}
    assert {term: slowing(second, term) for term in expected} == pytest.approx(expected, abs=22)
    section = finished(Slowing(model=second, by=Grouping(name="load")), data)
    assert len(section.parts[0].numbers) == 8
    assert any("is higher when load is low than when load is high" in each for each in section.findings)
    assert len(finished(Slowing(model=first, by=Grouping(name="participant")), data).parts[0].numbers) == 80
