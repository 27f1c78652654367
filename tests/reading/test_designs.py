"""Conditions, covariates and copies, and layouts from one batch to the next."""

import numpy as np
import pandas as pd
import pytest
from reading import labs
from reading.labs import STUDY, plain
from reading.shapes import expected
from support import counts, data_of, grids_of, read_files, table

from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading.known import for_next_batch
from mfwm.reading.understand import understand
from mfwm.store import layouts as stored
from mfwm.trials import overview
from mfwm.trials.pairs import stay_counts

PLAIN = plain()
COLUMNS = (
    'participant = "subj"\ntrial = "trial"\nchoice = "choice1"\nfinal_state = "state2"\nreward = "reward"\n'
)
LOADS = PLAIN.assign(condition=np.random.default_rng(0).choice(["low", "high"], len(PLAIN)))


def pairs(data):
    return stay_counts(data)["pairs"].sum()


def test_a_recurring_condition_is_one_running_task_unless_the_layout_says_blocks():
    running = read_files({"t.csv": LOADS})
    assert pairs(running.data) == len(running.data.completed) - 6
    assert "one running task" in " ".join(overview.design(running.data))
    blocks = read_files(
        {"t.csv": LOADS}, COLUMNS + 'condition = "condition"\ndesign.conditions = "blocks"'
    ).data
    assert pairs(blocks) < 0.6 * pairs(running.data)
    assert "starts afresh" in " ".join(overview.design(blocks))


def test_conditions_that_count_their_own_trials_stay_in_the_order_played():
    own = LOADS.assign(trial=LOADS.groupby(["subj", "condition"]).cumcount() + 1)
    data = read_files({"t.csv": own}, COLUMNS + 'condition = "condition"').data
    assert list(data.trials["condition"]) == list(LOADS["condition"])


def test_a_common_probability_for_each_condition():
    layout = COLUMNS + 'condition = "condition"\ndesign.common_probability = { LOW = 0.6, %s = 0.9 }'
    assert read_files({"t.csv": LOADS}, layout % "high").data.common_probabilities == {
        "low": 0.6,
        "high": 0.9,
    }
    with pytest.raises(InputError, match="for hgih, but the conditions are"):
        read_files({"t.csv": LOADS}, layout % "hgih")


def test_a_participants_table_may_have_a_row_for_each_visit():
    trials = PLAIN.assign(session=(PLAIN["trial"] > 80) + 1)
    people = trials[["subj", "session"]].drop_duplicates().iloc[::-1]
    people = people.assign(drug=np.where(people["subj"] % 2 + 1 == people["session"], "on", "off"), note="x")
    covariates = read_files({"t.csv": trials, "participants.csv": people}).data.covariates
    assert list(covariates) == ["drug"]
    assert list(covariates["drug"].iloc[:4]) == ["off", "on", "on", "off"]


def test_all_copies_are_named_at_once_and_can_be_dropped():
    files = {f"{who}.csv": rows for who, rows in PLAIN.groupby("subj")}
    files["102.csv"] = pd.concat([files["102.csv"]] * 2)
    files |= {
        "x.csv": files["101.csv"],
        "y.csv": files["103.csv"].assign(subj=999),
        "z.csv": files["104.csv"].head(50),
    }
    with pytest.raises(InputError, match=r"x.csv is the same as 101.csv.*'102'.*'104'.*'999'"):
        read_files(files, COLUMNS)
    assert counts(read_files(files, COLUMNS + 'rows.copies = "drop"').data) == expected(STUDY)


def batch(ids, table_name):
    people = pd.DataFrame({"ID": ids, "Group": ["patient", "control", "patient"], "Age": np.array(ids) - 80})
    trials = PLAIN[PLAIN["subj"].isin(ids)].rename(columns={"choice1": "x", "reward": "y"})
    return {"trials.csv": trials, table_name: people}


def test_a_saved_layout_is_recognised_and_finds_its_table_under_another_name():
    toml = COLUMNS.replace("choice1", "x").replace('"reward"', '"y"') + (
        "condition = { source = 'participants', column = 'Group' }\nparticipants = { file = 'wave1.csv', id "
        "= 'ID' }\nrows.without = [104]"
    )
    first = batch([101, 102, 103], "wave1.csv")
    saved = for_next_batch(read_files(first, toml), grids_of(first), "Rockets")
    second = batch([104, 105, 106], "more people.csv")
    found = understand(grids_of(second), [saved])
    assert found.known_as == "saved"
    assert sorted(found.reading.data.conditions) == ["control", "patient"]
    assert list(found.reading.data.covariates["Age"]) == [24, 25, 26]

    # Another lab's files with the same names, and a column that the saved layout has never met.
    second["trials.csv"] = second["trials.csv"].assign(valid=second["trials.csv"]["trial"] != 9)
    assert understand(grids_of(second), [saved]).layout.missed.column == ["valid"]


def test_a_batch_without_its_participants_table_says_so():
    first = batch([101, 102, 103], "wave1.csv")
    saved = for_next_batch(read_files(first), grids_of(first), "Rockets")
    notes = understand(grids_of({"trials.csv": first["trials.csv"]}), [saved]).settled().notes
    assert "There is no participants table here, so no Group, Age." in notes


def test_a_saved_layout_goes_with_the_last_data_set_that_uses_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MFWM_HOME", str(tmp_path))
    layout = layouts.from_toml(COLUMNS.encode(), "")
    stored.save(layout)
    stored.release(layout.to_toml(), [layout.to_toml()])
    assert list(stored.saved().values()) == [layout]
    stored.release(layout.to_toml(), [])
    assert not list(tmp_path.rglob("*.toml"))


def test_a_format_1_layout_keeps_its_meaning():
    """It passes over the kinds of file that format 1 didn't read, and its patterns may look around."""
    files = {f"José {who}_task.csv": rows for who, rows in PLAIN.groupby("subj")}
    files |= {"José 101_task.bak": files["José 101_task.csv"].head(99), "all.mat": labs.mat(dict(PLAIN))}
    toml = "format = 1\n" + COLUMNS.replace('"subj"', r"{ source = 'file', pattern = '^(\w+ \d+)(?=_task)' }")
    reading = read_files(files, toml)
    assert (reading.data.participants[0], counts(reading.data)) == ("José 101", expected(STUDY))
    assert reading.layout.to_toml().startswith("format = 1")


def test_a_slip_in_a_column_that_could_be_done_without_is_named():
    frame = PLAIN.assign(age=PLAIN["subj"] - 80, rt1=np.random.default_rng(0).random(len(PLAIN))).astype(
        object
    )
    frame.loc[5, ["age", "rt1"]] = [12, "inf"]
    reading = read_files({"t.csv": frame})
    assert counts(reading.data) == expected(STUDY)
    assert sum(note.startswith("t.csv, row 7") for note in reading.notes) == 2


def test_text_that_is_no_category_is_no_covariate():
    frame = table(count=14, trials=40)
    frame = frame.assign(
        email=frame["participant"] + "@example.org", site=frame["participant"].str[-1].map(int) % 2
    )
    assert list(data_of(frame.assign(site=frame["site"].map({0: "Oslo", 1: "oslo 2"}))).covariates) == [
        "site"
    ]
