"""The public data sets with points, stakes, reversals and animals."""

from functools import cache
from pathlib import Path

import pandas as pd
import pytest
import real_tasks
from support import data_of

from mfwm.reading.layout import load
from mfwm.reading.read import read
from mfwm.trials.pairs import stay_counts
from mfwm.trials.table import COLUMNS

KEY = ["subset", "reward", "transition"]
LAYOUTS = Path(__file__).with_name("layouts")
BESIDE_THE_USUAL_COLUMNS = {
    "kool-points": ["key"],
    "kool-stakes": ["key", "moderator:stake"],
    "reversing": [],
    "monkeys": ["forced", "second_forced"],
}


@cache
def as_trial_table(real, name):
    return data_of(getattr(real_tasks, name.replace("-", "_"))(real))


def assert_reference_stays(real, name, data):
    reference = pd.read_csv(real / "reference" / "tasks-stays.csv").query("dataset == @name")
    found, expected = (
        counts.set_index(KEY)[["stays", "pairs"]].to_dict("index")
        for counts in (stay_counts(data, "break"), reference)
    )
    assert found == expected


@pytest.mark.parametrize("name", BESIDE_THE_USUAL_COLUMNS)
def test_as_a_trial_table(real, name):
    data = as_trial_table(real, name)
    assert_reference_stays(real, name, data)
    assert list(data.trials.columns[len(COLUMNS) :]) == BESIDE_THE_USUAL_COLUMNS[name]


@pytest.mark.parametrize("name", ["kool-points", "kool-stakes", "monkeys"])
def test_the_authors_files_with_a_written_layout(real, name):
    data, table = (
        read([real / "data" / name], load(str(LAYOUTS / f"{name}.toml"))).data,
        as_trial_table(real, name),
    )
    assert_reference_stays(real, name, data)
    assert (data.reward_range, data.subjects) == (table.reward_range, name == "monkeys")
    # Telling the key in kool-points takes two columns, which a layout can't compare.
    columns = [column for column in table.trials if (name, column) != ("kool-points", "key")]
    pd.testing.assert_frame_equal(data.trials[columns], table.trials[columns])
