from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mfwm.store import formats
from mfwm.trials import overview
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import Exclusions, apply
from mfwm.trials.pairs import pairs
from mfwm.trials.sequences import sequences
from mfwm.trials.table import trial_table


def made(condition, participant="p", common=0.7, **columns):
    rng, rows = np.random.default_rng(1), len(condition)
    frame = pd.DataFrame(
        {
            "participant": participant,
            "condition": list(condition),
            "choice": rng.choice(["left", "right"], rows),
            "final_state": rng.choice(["blue", "pink"], rows),
            "common": rng.random(rows) < common,
            "reward": rng.integers(2, size=rows),
            **columns,
        }
    )
    return DataSet(trial_table(frame))


def test_a_condition_that_recurs_is_one_running_task():
    data = made("abbaab")
    assert list(pairs(data, "all")["condition"]) == list("bbaab")
    played = sequences(data)
    assert list(played.length) == [6]
    assert list(played.condition) == [0, 1, 1, 0, 0, 1]
    assert "one running task" in " ".join(overview.design(data))


def test_blocks_played_once_start_afresh_and_the_user_can_choose_the_other():
    once, recurring = made("aaabbb"), made("abbaab")
    assert list(sequences(once).length) == [3, 3]
    assert list(sequences(replace(once, running_conditions=True)).length) == [6]
    afresh = replace(recurring, running_conditions=False)
    assert list(sequences(afresh).row) == [0, 3, 4, 1, 2, 5]
    assert list(sequences(afresh).length) == [1, 2, 2, 1]
    assert afresh.digest != recurring.digest != formats.digest(recurring, written_as=1)
    assert replace(once, running_conditions=False).digest == once.digest == formats.digest(once, written_as=1)


def test_a_condition_repeated_at_another_visit_does_not_recur():
    assert not made("aabbaabb", visit=list("11112222")).is_running_task


def test_trial_numbers_of_a_running_task_have_no_gaps():
    assert not made("abbaab").absent.any()
    assert len(pairs(made("aabbaa", trial=[1, 2, 1, 2, 1, 3]), "all", "break")) == 4


def test_each_condition_has_its_own_common_probability():
    data = made("ab" * 500, common=np.tile([0.6, 0.9], 500))
    assert data.common_probabilities == {"a": 0.6, "b": 0.9}
    assert list(sequences(data).common_probability[:3]) == [0.6, 0.9, 0.6]
    assert "0.6 in a, 0.9 in b" in overview.transitions(data)
    assert replace(data, stated_common_probability={"a": 0.65}).common_probabilities == {"a": 0.65, "b": 0.9}


def test_noise_does_not_give_small_conditions_different_probabilities():
    assert len(set(made("abcdefgh" * 50).common_probabilities.values())) == 1


def test_skipped_trials_teach_but_do_not_count():
    whole = made("aaaaabbbbb")
    data = apply(whole, Exclusions(skip_first=2))
    assert list(sequences(data).scored) == [False, False, True, True, True] * 2
    assert len(pairs(data, "all")) == 4
    removed = DataSet(trial_table(data.scored), excluded_by=data.excluded_by)
    assert formats.digest(data, written_as=1) == removed.digest != data.digest


@pytest.mark.parametrize("by_visit", [False, True])
def test_covariates_follow_the_visits_that_remain(by_visit):
    data = made("aaaaaa", participant=list("ppppqq"), visit=list("112211"))
    given = pd.DataFrame({"age": [30, 40], "group": ["patient", "control"]}, index=["p", "q"])
    if by_visit:
        given = given.loc[list("ppq")].set_axis(data.visits)
    data = replace(data, covariates=given)
    assert data.covariates.loc[("p", "2")].tolist() == [30.0, "patient"]
    left = apply(data, Exclusions(by_hand=["q"])).covariates
    assert list(left.index) == [("p", "1"), ("p", "2")]
    assert list(left["group"].cat.categories) == ["patient"]
