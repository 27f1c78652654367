"""The small files in inputs/, each of which was once misread or refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import data_of, mfwm, printed

from mfwm.errors import InputError
from mfwm.reading.files import from_paths
from mfwm.reading.grids import to_grids
from mfwm.reading.read import read
from mfwm.reading.understand import understand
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
    "forced-trials.csv": (3, 1200, "309/379 110/141 182/351 84/135"),
    "graded-beside-seat.csv": (14, 1540, "536/751 96/137 323/451 143/187"),
    "graded-wrong-question.csv": (14, 1540, "681/751 118/137 322/451 148/187"),
    "inquisit.iqdat": (2, 48, "13/22 2/4 10/16 2/4"),
}
REFUSED = {
    "mapping-reverses.csv": "participant 'a'.* reverse at about trial 71",
    "three-final-states.csv": "state2 has three final states, 0, 1, 2",
    "one-odd-initial-state.csv": "row 7, column 'initial_state'",
    "session-twice.csv": "participant 'a'.s trials start over",
    "event-log": "logs of events.*events=1  Yes: the start of a trial: trial-#",
}


def by_first_options(paths):
    grids = to_grids(from_paths(paths))
    found = understand(grids)
    return understand(grids, answers={question.key: 1 for question in found.open}) if found.open else found


def cells(counts):
    ordered = counts.sort_values(["reward", "transition"], ascending=[False, True])
    return " ".join(f"{row.stays}/{row.pairs}" for row in ordered.itertuples())


@pytest.mark.parametrize("name", READ)
def test_read_with_no_layout(name):
    data = read([INPUTS / name]).data
    assert (len(data.participants), len(data.completed), cells(stay_counts(data, "break"))) == READ[name]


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


def test_points_are_amounts():
    assert read([INPUTS / "graded-rewards.csv"]).data.task.graded


def test_a_column_called_run_may_be_the_participant():
    data = by_first_options([INPUTS / "run-is-participant.csv"]).settled().data
    assert (len(data.participants), cells(stay_counts(data, "break"))) == (30, "152/207 61/84 113/192 43/87")


def test_a_models_values_are_no_times():
    assert read([INPUTS / "values-as-times.csv"]).data.trials[["rt1", "rt2"]].isna().all(axis=None)


def test_stray_cells_are_named_and_the_second_choice_stays():
    reading = read([INPUTS / "second-choice-dropped.csv"])
    assert reading.layout.second_choice.column == ["action2"] and reading.data.knows_best_state
    assert any("other final state (12 in all)" in note and "row 8," in note for note in reading.notes)


def test_a_built_in_layout_takes_groups_from_the_files_names():
    found = stay_counts(read([INPUTS / "group-in-name"]).data, "break")
    assert {name: cells(rows) for name, rows in found.groupby("condition")} == {
        "plain": "64/82 37/49 35/75 22/31",
        "told": "61/82 25/40 39/71 27/44",
    }


# People, and their counts.
LABS = {
    "nussenbaum2020": (12, "632/821 289/372 469/717 245/333"),
    "gillan2016": (12, "743/858 342/382 603/729 291/350"),
    "zorowitz2023": (12, "567/814 245/369 565/860 212/354"),
    "wyckmans2019": (79, "5237/5945 1954/2431 3349/4714 1527/2088"),
    "kool2016": (206, "6719/8927 2598/3714 4944/7917 2414/3510"),
    "morris": (101, "6048/6595 790/1061 2162/3479 1145/1389"),
    "cogbench": (40, "2316/3037 813/1157 1598/2536 828/1216"),
    "../kool-points": (200, "9564/12707 4534/9605"),
    "../kool-stakes": (100, "5057/6951 1847/2755 3649/5995 1762/2700"),
}


@pytest.mark.parametrize("lab", LABS)
def test_a_real_folder_is_right_by_the_first_options_of_at_most_two_questions(real, lab):
    found = by_first_options([real / "data" / "labs" / lab])
    data = found.settled().data
    assert (len(data.participants), cells(stay_counts(data, "break").query("subset == 'all'"))) == LABS[lab]
    assert len(found.questions) <= 2 and all(len(question.options) > 1 for question in found.questions)
