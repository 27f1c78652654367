"""Where layouts, questions, tables and numbers meet."""

import pandas as pd
import pytest
from reading.labs import plain
from reading.test_inputs import INPUTS
from support import grids_of, read_files

from mfwm.reading.known import for_next_batch
from mfwm.reading.understand import understand

PLAIN = plain()
IDS = PLAIN["subj"].unique()


def each(frame):
    return {f"p{who}.csv": rows.drop(columns="subj") for who, rows in frame.groupby("subj")}


def with_table(trials=PLAIN, **columns):
    return understand(grids_of({"t.csv": trials, "people.csv": pd.DataFrame({"subj": IDS, **columns})}))


def test_groups_in_names_leave_the_questions_open():
    files = {file.name: file.read_text() for file in (INPUTS / "group-in-name").iterdir()}
    found = understand(grids_of(files | {"507_plain.csv": files["501_plain.csv"]}))
    assert [question.key for question in found.open] == ["copies"]


def test_a_saved_layout_leaves_a_file_out_of_its_own_study_only():
    grids = grids_of(each(PLAIN))
    layout = understand(grids).layout
    layout = layout.but(files=layout.files.but(exclude=["p103.csv"]))
    saved = for_next_batch(read_files(each(PLAIN), layout.to_toml()), grids, "mine")
    own, other = (understand(grids_of(each(rows)), [saved]) for rows in (PLAIN, PLAIN.query("trial < 150")))
    assert [(one.known_as, len(one.settled().data.participants)) for one in (own, other)] == [
        ("saved", 5),
        ("saved", 6),
    ]


@pytest.mark.parametrize(
    "values", [[12.345, 45.125, 3.512, 120, 150, 210], [83.333, 66.667, 100, 75, 50, 100]]
)
def test_decimals_beside_hundreds_stay_decimals(values):
    found = with_table(score=[f"{value:g}" for value in values])
    assert found.settled().data.covariates["score"].tolist() == values


def test_a_list_of_stimuli_keeps_its_comma():
    frame = PLAIN.assign(choice1=PLAIN["choice1"].map({1: "101,102", 2: "102,101"}), p=0.25)
    assert set(read_files({"t.csv": frame}).data.completed["choice"]) == {"101,102", "102,101"}


def test_a_tables_score_and_visit_are_not_the_trials_own():
    found = with_table(
        PLAIN.assign(score=10 * PLAIN["subj"]), score=[3, 1, 4, 1, 5, 2], visit=20240301 + IDS % 3
    )
    assert set(found.settled().data.covariates) == {"score", "score (people.csv)", "visit (people.csv)"}


def test_a_code_may_be_real_in_another_covariate():
    found = with_table(age=[20, 30, 25, -999, 41, 33], wins=[40, 45, 50, 99, 52, 47])
    assert "Codes in age, and real values elsewhere" in [option.label for option in found.open[0].options]


def test_a_choice_that_the_computer_made_is_a_miss():
    frame = PLAIN.assign(choice1=PLAIN["choice1"].mask(PLAIN["trial"] % 7 == 0, -1))
    assert (
        read_files({"t.csv": frame}).data.trials["missed"].sum()
        == (frame["reward"].isna() | (frame["choice1"] == -1)).sum()
    )
