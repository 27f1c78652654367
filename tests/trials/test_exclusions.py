import pytest
from support import data_of, table

from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.trials.exclusions import Exclusions, apply, excluded


@pytest.fixture(scope="module")
def data():
    frame = table(count=6, trials=100).assign(rt1=0.5)
    number = frame["participant"].str[-1]
    frame.loc[(number == "1") & (frame["trial"] > 70), "missed"] = 1
    frame.loc[(number == "3") & (frame["trial"] <= 40), "rt1"] = 0.1
    one_key = number == "2"
    frame.loc[one_key, "choice"] = "left"
    frame.loc[one_key, "final_state"] = frame["common"].map({1: "blue", 0: "pink"})
    return data_of(frame[~((number == "4") & frame["trial"].between(11, 35))])


def test_none_is_on_by_default(data):
    assert apply(data, Exclusions()) is data


@pytest.mark.parametrize(
    ("rules", "reasons"),
    [
        ({"max_missed": 0.2}, {"all-0001": "missed 30.0% of trials", "all-0004": "missed 25.0% of trials"}),
        ({"max_missed": 0.3}, {}),
        ({"max_one_response": 0.98}, {"all-0002": "gave one response on 100.0% of trials"}),
        ({"max_fast": 0.1}, {"all-0003": "responded in under 0.15 s on 40.0% of trials"}),
        ({"by_hand": ["all-0005"]}, {"all-0005": "by hand"}),
    ],
)
def test_each_rule_names_whom_and_why(data, rules, reasons):
    rules = Exclusions(**rules)
    assert dict(excluded(data, rules).to_numpy()) == reasons
    assert set(apply(data, rules).participants) == set(data.participants) - set(reasons)
    assert Request(apply(data, rules), Regression()).key != Request(data, Regression()).key


def test_skipping_counts_absent_trials_too(data):
    first = apply(data, Exclusions(skip_first=20)).scored.groupby("participant")["trial"].min()
    assert list(first) == [21, 21, 21, 36, 21, 21]
    assert len(data.trials) == 575


@pytest.mark.parametrize(
    ("rules", "message"),
    [({"skip_first": 100}, "no completed trial"), ({"by_hand": ["7"]}, "no participant '7'")],
)
def test_rules_that_cannot_apply_are_refused(data, rules, message):
    with pytest.raises(InputError, match=message):
        apply(data, Exclusions(**rules))
