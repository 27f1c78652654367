"""The small files in inputs/, each of which was once misread or refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import data_of, mfwm, printed, read_files

from mfwm.errors import InputError
from mfwm.reading.read import read
from mfwm.trials.pairs import stay_counts

INPUTS = Path(__file__).with_name("inputs")
# Stays and pairs under `break`: rewarded common, rewarded rare, unrewarded common, unrewarded rare.
READ = {
    "one-final-state.txt": (2, 80, "18/32 6/9 21/30 4/7"),
    "loss-is-minus-one.csv": (2, 46, "11/19 2/4 9/15 2/4"),
    "zero-response-time.csv": (2, 48, "13/22 2/4 10/16 2/4"),
    "bids-runs": (2, 96, "22/40 5/7 16/36 5/9"),
    "gorilla.csv": (2, 48, "13/22 2/4 10/16 2/4"),
    "late-press.csv": (2, 46, "12/19 2/4 9/15 2/4"),
    "full-width-digit.csv": (2, 48, "13/22 2/4 10/16 2/4"),
    "bids-event-rows": (1, 24, "5/9 1/3 5/10 1/1"),
    "practice-is-trial-zero": (1, 24, "5/9 1/3 5/10 1/1"),
    "trial-id-is-text.csv": (2, 48, "13/22 2/4 10/16 2/4"),
    "vectors.mat": (1, 24, "5/9 1/3 5/10 1/1"),
    "table.rds": (2, 48, "13/22 2/4 10/16 2/4"),
    "inquisit.iqdat": (2, 48, "13/22 2/4 10/16 2/4"),
}
REFUSED = {
    "mapping-reverses.csv": "participant 'a'.* reverse at about trial 71",
    "graded-rewards.csv": "points has values from .*amounts=1  They are amounts of points",
    "one-odd-initial-state.csv": "row 7, column 'initial_state'",
    "session-twice.csv": "participant 'a'.s trials start over",
    "event-log": "is a log of events.*one row a trial",
}

# A layout for each, and the counts that it gives.
GRADED = """participant = "person"
choice = "c1"
final_state = "s2"
second_choice = "c2"
trial = "trial"
"""
WRITTEN = {
    "forced-trials.csv": (
        """participant = "animal"
        trial = "trial"
        forced = "trial_type"
        choice = "choice1"
        final_state = "state"
        reward = "reward"
        """,
        "309/379 110/141 182/351 84/135",
    ),
    "graded-beside-seat.csv": (
        GRADED + 'reward = { column = "pts", amounts = true }',
        "536/751 96/137 323/451 143/187",
    ),
    "graded-wrong-question.csv": (
        GRADED + 'reward = { column = "Re", amounts = true }',
        "681/751 118/137 322/451 148/187",
    ),
}


def cells(counts):
    ordered = counts.sort_values(["reward", "transition"], ascending=[False, True])
    return " ".join(f"{row.stays}/{row.pairs}" for row in ordered.itertuples())


@pytest.mark.parametrize("name", READ)
def test_read_with_no_layout(name):
    data = read([INPUTS / name]).data
    assert (len(data.participants), len(data.completed), cells(stay_counts(data, "break"))) == READ[name]


@pytest.mark.parametrize("name", WRITTEN)
def test_read_with_a_written_layout(name):
    layout, expected = WRITTEN[name]
    data = read_files({name: (INPUTS / name).read_bytes()}, layout).data
    assert cells(stay_counts(data, "break")) == expected


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    with pytest.raises(InputError, match=f"(?s){REFUSED[name]}"):
        read([INPUTS / name])


def test_a_mapping_may_reverse_if_a_column_says_so():
    frame = pd.read_csv(INPUTS / "mapping-reverses.csv")
    is_reversed = frame["trial"] > 70
    frame["common"] = np.where((frame["choice1"] == frame["state2"]) != is_reversed, 1, 0)
    assert cells(stay_counts(data_of(frame), "break")) == "35/73 6/17 38/85 13/23"


def test_a_question_is_asked_and_answered_on_the_command_line(tmp_path):
    file, layout = INPUTS / "session-twice.csv", tmp_path / "layout.toml"
    asked = mfwm("layout", file, expect=2)
    assert "copies=1" in asked.stderr
    layout.write_text(asked.stdout)
    assert "is a draft" in mfwm("stays", file, "--layout", layout, expect=2).stderr
    layout.write_text(mfwm("layout", file, "--answer", "copies=1").stdout)
    assert cells(printed("stays", file, "--layout", layout, "--missed", "break")) == "13/37 4/8 13/25 3/8"
