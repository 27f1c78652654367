from collections import Counter
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import agents

from mfwm.errors import InputError
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import pairs, stay_counts
from mfwm.trials.table import trial_table

TRIAL = st.fixed_dictionaries(
    {
        "participant": st.sampled_from(["01", "01", "01", "1"]),
        "condition": st.sampled_from("aaaab"),
        "visit": st.sampled_from("11111112"),
        "step": st.sampled_from([1, 1, 1, 1, 2]),
        "initial_state": st.sampled_from(["AA", "AB", "BA", "BB"]),
        "choice": st.sampled_from(["left", "right"]),
        "final_state": st.sampled_from(["blue", "pink"]),
        "common": st.integers(0, 1),
        "reward": st.integers(0, 1),
        "missed": st.sampled_from([False, False, False, True]),
    }
)
SUBSETS = {
    (True, True): "same-letters",
    (True, False): "same-first-letter",
    (False, True): "same-second-letter",
    (False, False): "different-letters",
}


def counted_one_by_one(frame, rule, running):
    stays, total = Counter(), Counter()
    for _, own in frame.groupby("participant"):
        rows = list(own.itertuples())
        for i, j in pairwise(number for number, row in enumerate(rows) if not row.missed):
            a, b = rows[i], rows[j]
            if len({(running or row.condition, row.visit) for row in rows[i : j + 1]}) > 1:
                continue
            if rule == "break" and (j > i + 1 or b.trial != a.trial + 1):
                continue
            same = tuple(x == y for x, y in zip(a.initial_state, b.initial_state, strict=True))
            aimed_for_blue = [(row.final_state == "blue") == bool(row.common) for row in (a, b)]
            for subset, stay in (
                (SUBSETS[same], a.choice == b.choice),
                ("all", len(set(aimed_for_blue)) == 1),
            ):
                key = b.condition, subset, a.reward, "common" if a.common else "rare"
                stays[key] += stay
                total[key] += 1
    return {key: (stays[key], total[key]) for key in total}


@given(st.lists(TRIAL, min_size=12, max_size=60), st.sampled_from(["bridge", "break"]), st.booleans())
def test_counts_equal_those_of_a_plain_loop(rows, rule, running):
    frame = pd.DataFrame(rows)
    frame.loc[:1, ["initial_state", "final_state", "missed"]] = [["AA", "blue", False], ["AB", "pink", False]]
    frame["trial"] = frame.groupby("participant")["step"].cumsum()
    data = DataSet(trial_table(frame), running_conditions=running)
    found = stay_counts(data, rule).query("pairs > 0")
    assert {tuple(row[:4]): tuple(row[4:]) for row in found.to_numpy()} == counted_one_by_one(
        frame, rule, data.is_running_task
    )


def test_one_initial_state_has_only_the_subset_all():
    data = agents("daw")
    assert data.task.subsets == ["all"]
    with pytest.raises(InputError, match=r"no subset 'same-letters'\. Choose from: all"):
        pairs(data, "same-letters")
