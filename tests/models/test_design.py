from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.design import design
from mfwm.models.formula import parse, quoted
from mfwm.models.model import with_contrasts
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table

AGES = [8, 13, 15, 18, 30, 12.9]


@pytest.fixture(scope="module")
def data():
    """Six people with two visits each."""
    rows = pd.DataFrame({"participant": np.repeat(list("abcdef"), 2), "visit": ["10", "9"] * 6})
    trials = trial_table(rows.assign(choice="left", final_state="blue", common=1, reward=1))
    covariates = rows.assign(
        age=np.repeat(AGES, 2),
        iq=np.repeat([90, 100, np.nan, 120, 95, 101], 2),
        group=np.repeat(["patient", "control"] * 3, 2),
        dose=[0, 5, 5, 0] * 3,
        twin=np.repeat([2, 1] * 3, 2),
        site=np.repeat(["y", "x", "x", "z", "z", "z"], 2),
        mood=[1, 2, 3, np.nan, 5, 6, 7, 8, 9, 1, 2, 3],
    )
    return DataSet(trials, covariates=covariates.set_index(["participant", "visit"]))


def columns(data, formula, **settings):
    found = design(data, Covariates(formula=formula, **settings))
    return pd.DataFrame(found.matrix, columns=[effect.name for effect in found.effects])


def test_numbers_are_z_scores_across_participants_and_two_values_are_halves(data):
    found = columns(data, "group * dose + age")
    assert list(found) == ["", "group", "dose", "age", "group_x_dose"]
    np.testing.assert_allclose(found["age"][::2], (AGES - np.mean(AGES)) / np.std(AGES, ddof=1))
    assert list(found["group"][:4]) == [0.5, 0.5, -0.5, -0.5]
    assert list(found["dose"][:4]) == [-0.5, 0.5, 0.5, -0.5]
    assert list(found["group_x_dose"][:4]) == [-0.25, 0.25, -0.25, 0.25]


def test_visits_are_units_only_where_they_differ_or_are_asked_for(data):
    assert not design(data, Covariates(formula="age")).paired
    assert design(data, Covariates(formula="dose")).paired
    assert len(design(data, Covariates(), by_visit=True).units) == 12
    assert design(data, Covariates(formula="visit")).codings["visit"].levels == ("9", "10")


def test_cuts_and_orders_give_levels_that_are_compared_with_the_first(data):
    found = columns(data, "age", cuts={"age": (18, 13)})
    assert list(found) == ["", "age[13 to under 18]", "age[18 and over]"]
    group_means = np.array([1, 4, 4, 10, 10, 1])
    np.testing.assert_allclose(np.linalg.lstsq(found, group_means)[0], [5, 3, 9])
    assert list(columns(data, "group", orders={"group": ("patient",)})["group"][:2]) == [-0.5, 0.5]


def test_those_who_lack_a_value_are_left_out_counted_and_named(data):
    found = design(data, Covariates(formula="iq"))
    assert list(found.unit_of(data.trials)) == [0, 0, 1, 1, -1, -1, 2, 2, 3, 3, 4, 4]
    assert found.codings["iq"].mean == pytest.approx(101.2)
    assert found.notes() == ["The analysis leaves out 1 participant with no value for iq: c."]
    assert found.describe()[-1] == "The analysis leaves out 1 participant with no value for iq."
    assert design(data, Covariates(formula="iq + dose")).notes() == found.notes()
    one_visit = design(data, Covariates(formula="mood"))
    assert list(one_visit.unit_of(data.trials)[:5]) == [0, 1, 2, -1, 3]
    assert one_visit.notes()[-1].endswith("1 visit of 1 participant with no value for mood: b (visit 9).")


def test_data_sets_side_by_side_share_one_scale(data):
    older = replace(data, covariates=data.covariates.assign(age=data.covariates["age"] + 40))
    shared = Covariates(formula="age + group").on_one_scale([data, older])
    ages = np.r_[AGES, np.add(AGES, 40)]
    assert shared.scales == {"age": pytest.approx((ages.mean(), ages.std(ddof=1)))}
    assert design(data, shared).codings == design(older, shared).codings
    other = replace(data, covariates=data.covariates.assign(group=data.covariates["site"]))
    with pytest.raises(InputError, match="group has different levels"):
        shared.on_one_scale([data, other])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("group + twin", "twin can't be estimated, because it follows from the other covariates"),
        ("site * group", "site.y. × group can't be estimated, because some combination"),
        ("height", "There is no covariate 'height'"),
    ],
)
def test_what_cannot_be_estimated_is_refused(data, formula, message):
    with pytest.raises(InputError, match=message):
        columns(data, formula)


@pytest.mark.parametrize("name", ["IQ score", "a+b", "1", "log(x)", "it`s", "5€\\", "in", "{x}", "a\nb"])
def test_any_column_name_can_be_used(data, name):
    renamed = replace(data, covariates=data.covariates.rename(columns={"age": name}))
    assert Covariates.of([[name]]).columns == [name]
    assert list(columns(renamed, f"{quoted(name)} * dose")) == ["", name, "dose", f"{name}_x_dose"]


@pytest.mark.parametrize(
    "formula",
    ["log(age)", "{1+1}", "a b", "a +", "(a", "y ~ a", "a + 1", "(a+b)**99", "`a", "(" * 900 + "a"],
)
def test_anything_but_names_and_operators_is_refused(formula):
    with pytest.raises(InputError, match="can't be read"):
        Covariates.checked(formula=formula)


def test_a_formula_that_would_explode_is_refused():
    with pytest.raises(InputError, match="more than 40 terms"):
        parse("*".join(f"x{number}" for number in range(60)))


def test_one_model_has_one_spelling():
    spelt_out = Covariates(formula="`a` + b + b:a", cuts={"unused": (1,)})
    assert {Covariates(formula="a*b")} == {spelt_out}


def test_contrasts_never_share_a_name_with_a_condition():
    assert with_contrasts(["a", "b"], np.zeros((1, 1, 2, 1)))[0] == ["a", "b", "b - a"]
    assert len(set(with_contrasts(["a", "b", "b - a", "(b) - (a)"], np.zeros((1, 1, 4, 1)))[0])) == 10


def test_a_number_that_differs_between_visits_is_split(data):
    found = design(data, Covariates(formula="group * mood"))
    assert [effect.name for effect in found.effects[2:]] == [
        "mood_between",
        "mood_within",
        "group_x_mood_between",
        "group_x_mood_within",
    ]
    between, within = (found.encode(found.values)[:2, k] * found.codings["mood_within"].sd for k in (2, 3))
    assert list(between + found.codings["mood_between"].mean) == pytest.approx([1.5, 1.5])
    assert sorted(within) == pytest.approx([-0.5, 0.5])


def test_a_part_that_cannot_have_a_slope_is_left_out_and_named(data):
    older = np.repeat(AGES, 2) + (data.visits.get_level_values("visit") == "10")
    yearly = replace(data, covariates=data.covariates.assign(age=older))
    found = design(yearly, Covariates(formula="age + visit"))
    assert [effect.name for effect in found.effects[1:]] == ["age_between", "visit"]
    assert found.notes()[-1].startswith("age_within has no effect of its own")


@pytest.mark.parametrize(
    ("played", "expected"),
    [
        ([["followup", "post", "pre"]] * 2, ["pre", "post", "followup"]),  # as files sort
        (
            [["Post-test", "Follow-up 2"], ["Baseline", "Follow-up 1"]],
            ["Baseline", "Post-test", "Follow-up 1", "Follow-up 2"],
        ),
        ([["T10", "T2"]] * 2, ["T2", "T10"]),
        (
            [["treatment", "discharge"], ["screening", "treatment", "discharge"]],
            ["screening", "treatment", "discharge"],
        ),
        ([["placebo", "drug"], ["drug", "placebo"]], ["drug", "placebo"]),
        ([["2026-03-01", "2026-04-01"], ["2026-03-02", "2026-04-01"]], ["1", "2"]),
        ([["3 March", "9 March"]] * 2, ["1", "2"]),
    ],
)
def test_visits_are_in_the_order_of_time_and_dates_become_numbers(played, expected):
    rows = pd.DataFrame(
        [(str(who), visit) for who, own in enumerate(played) for visit in own],
        columns=["participant", "visit"],
    )
    data = DataSet(trial_table(rows.assign(choice="left", final_state="blue", common=1, reward=1)))
    assert list(design(data, Covariates(formula="visit")).codings["visit"].levels) == expected
