import io

import numpy as np
import pandas as pd
import pytest

from mfwm import labels, tables
from mfwm.agents.extrapolation import Extrapolation
from mfwm.analysis.wording import judged, verdict
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.rules import rule_labels


def parameter(name):
    return rule_labels.parameter(name, "two-weight" if "_mb" in name else "hybrid")


@pytest.mark.parametrize(
    ("words", "name", "expected"),
    [
        (labels.term, "reward_x_transition_x_IQ", "Reward × transition × IQ"),
        (parameter, "logit_alpha1_sd", "Learning rate α₁ (logit scale), SD between people"),
        (parameter, "beta_mb_x_age", "Model-based weight × age"),
        (parameter, "my_rate_mean", "My rate, group mean"),
        (rule_labels.model, "hybrid+forgetting", "Hybrid + forgetting"),
        (rule_labels.model, "someone-elses", "Someone-elses"),
    ],
)
def test_names_become_words(words, name, expected):
    assert words(name) == expected


def test_the_three_meanings_of_all_have_their_own_words():
    table = pd.DataFrame({"subset": ["all"], "condition": ["all"], "varying": ["all"], "note": ["all"]})
    assert rule_labels.readable(table).iloc[0].to_dict() == {
        "Subset": "All trial pairs",
        "Condition": "Everyone",
        "Varying": "Every coefficient, correlated",
        "Note": "all",
    }


def test_counts_and_lists():
    assert [labels.count(number, "fit") for number in (0, 1, 1400)] == ["0 fits", "1 fit", "1,400 fits"]
    assert [labels.joined("abc"[:count]) for count in range(4)] == ["", "a", "a and b", "a, b and c"]


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (Extrapolation, {"runs": 0}, "Runs can't be 0: it must be at least 1."),
        (Extrapolation, {"trials": 10**6}, "Trials can't be 1000000: it must be at most 20,000."),
        (Extrapolation, {"trajectories": []}, "Trajectories can't be empty: it needs at least 1."),
        (Regression, {"missed": "x"}, "Missed trials can't be 'x': choose 'bridge' or 'break'."),
        (Regression, {"colour": 1}, "There is no setting called 'colour'."),
    ],
)
def test_a_wrong_setting_is_explained_in_words(kind, values, message):
    with pytest.raises(InputError) as raised:
        kind.checked(**values)
    assert str(raised.value) == message


def test_a_coefficient_table_pastes_into_a_manuscript():
    rows = pd.DataFrame(
        [("reward", "low_dose", -0.2, -0.391, -0.01), ("transition", "low_dose", np.nan, np.nan, np.nan)],
        columns=["term", "panel", "mean", "lower", "upper"],
    )
    table = tables.manuscript(rows, "term", "panel")
    saved = pd.read_csv(io.StringIO(tables.to_csv(table)))
    assert list(saved["low_dose"]) == ["−0.20 [−0.39, −0.01]", "can't be estimated"]
    assert list(rule_labels.readable(table).columns) == ["Term", "low_dose"]
    assert tables.as_text("-0.20 [-0.39, -0.01]") == "-0.20 [-0.39, -0.01]"
    assert tables.as_text("-1+cmd|' /C calc'!A0").startswith("'")


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [
        (0.1, 0.5, "positive"),
        (-0.5, -0.1, "negative"),
        (-0.2, 0.3, "unclear"),
        (-0.01, 0.52, "borderline"),
        (0.01, 0.52, "borderline"),
        (np.nan, np.nan, "not estimable"),
    ],
)
def test_an_interval_is_judged_against_zero(lower, upper, expected):
    row = pd.Series({"mean": (lower + upper) / 2, "lower": lower, "upper": upper, "ess_tail": 2000})
    assert verdict(row) == expected
    assert ("[" in judged(row)) == (expected != "not estimable")
