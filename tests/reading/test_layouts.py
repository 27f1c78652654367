"""One simulated study, exported in the ways that labs do, always gives the same counts."""

import numpy as np
import pandas as pd
import pytest
from support import counts, data_of, read_files, table, two_rows_a_trial, with_misses

STUDY = with_misses(table(count=4, trials=120))
EXPECTED = counts(data_of(STUDY))
MISSED = STUDY["missed"] == 1
CORE = STUDY[["participant", "trial", "choice", "final_state", "second_choice", "reward"]]
LEFT, BLUE = (STUDY["choice"] == "left").astype(int), (STUDY["final_state"] == "blue").astype(int)
OPTION, REWARD = (STUDY[name].fillna(0).astype(int) for name in ("second_choice", "reward"))
WHO = 'participant = "participant"\n'
USUAL = 'choice = "choice"\nfinal_state = "final_state"\nreward = "reward"\n'


def each(frame, name):
    people = frame.groupby("participant")
    return {name.format(who): rows.drop(columns="participant") for who, rows in people}


def headerless(frame):
    preamble = "Subject,x\nrun,1,2,3,4,5,6,7\n\nSTART\n"
    return {name: preamble + rows.to_csv(index=False, header=False) for name, rows in frame.items()}


EXPORTS = {
    "missed trials as absent rows": ({"t.csv": CORE[~MISSED]}, WHO + USUAL + 'trial = "trial"'),
    "id in the file name, numbers from 0": (
        each(CORE.assign(trial=CORE["trial"] - 1), "sub-{}_task.csv") | {"notes.csv": "a,b\n1,2\n"},
        "participant = { source = 'file', pattern = 'sub-(.+)_task' }\ntrial = 'trial'\n" + USUAL,
    ),
    "id in the folder name": (each(CORE, "study/{}/trials.csv"), "participant.source = 'folder'\n" + USUAL),
    "0 is a miss in one column and a value in others": (
        {"t.csv": CORE.assign(choice=LEFT, final_state=(BLUE + 1) * ~MISSED, reward=REWARD)},
        WHO + 'choice = "choice"\nreward = "reward"\nfinal_state = { column = "final_state", missing = 0 }',
    ),
    "a negative response time, on rows that still hold a choice": (
        {"t.csv": CORE.assign(choice=LEFT, final_state=BLUE, reward=REWARD, rt=np.where(MISSED, -1, 412))},
        WHO + USUAL + 'rt1 = { column = "rt", unit = "ms" }',
    ),
    "final state implied by the second choice, rewards as 1 and -1": (
        {"t.csv": CORE.assign(second_choice=(OPTION + 2 * BLUE).mask(MISSED, -1), reward=2 * REWARD - 1)},
        WHO + 'choice = "choice"\nreward = { column = "reward", no = -1 }\nsecond_choice = "second_choice"\n'
        'final_state = { column = "second_choice", labels = { 1 = "A", 2 = "A", 3 = "B", 4 = "B" } }',
    ),
    "transitions in words, and no final state": (
        {"t.csv": CORE.assign(t=STUDY["common"].map({1: "Frequent", 0: "infrequent"}), reward=REWARD * 0.25)},
        WHO + 'choice = "choice"\ncommon = "t"\nreward = { column = "reward", yes = 0.25 }',
    ),
    "no header, under a ragged preamble": (
        headerless(each(CORE, "{}.dat")),
        "participant.source = 'file'\ntrial = 1\nchoice = 2\nfinal_state = 3\nreward = 5\n"
        "files = { header = false, start_after = 'START' }",
    ),
    "practice mixed in": (
        {"t.csv": pd.concat([CORE.head(9).assign(phase="Practice 1"), CORE.assign(phase="task")])},
        WHO + USUAL + "trial = 'trial'\nrows.drop = { phase = 'practice*' }",
    ),
    "instruction rows with nothing but the id": (
        {"t.csv": pd.concat([CORE[["participant"]].drop_duplicates(), CORE])},
        WHO + USUAL + "trial = 'trial'",
    ),
    "numbers repeat after a miss": (
        {"t.csv": CORE.assign(trial=(~MISSED).groupby(CORE["participant"]).cumsum() + MISSED)},
        WHO + USUAL + "trial = 'trial'",
    ),
    "two rows a trial, with no trial number": (
        {"t.csv": two_rows_a_trial(STUDY)},
        """participant = "worker"
        choice = { column = "picked", missing = "timeout" }
        second_choice = "picked"
        final_state = "world"
        reward = { column = "coins", yes = 25 }
        rows.keep = { block = "main" }
        stages = { column = "screen", first = "stage1", second = "stage2" }""",
    ),
    "two rows a trial, with a number, stage after stage": (
        {
            "t.csv": pd.concat(
                [
                    CORE[["participant", "trial", "choice"]].assign(stage=1),
                    CORE.drop(columns="choice").assign(stage=2)[~MISSED],
                ]
            )
        },
        WHO + USUAL + "trial = 'trial'\nstages = { column = 'stage', first = 1, second = 2 }",
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports(name):
    files, layout = EXPORTS[name]
    reading = read_files(files, layout)
    assert counts(reading.data) == EXPECTED
    assert len(reading.data.participants) == 4
    assert counts(read_files(files, reading.layout.to_toml()).data) == EXPECTED


def test_numbers_that_restart_keep_the_rows_order():
    frame = CORE.assign(trial=(CORE["trial"] - 1) % 40)
    found = read_files({"t.csv": frame}, WHO + USUAL + "trial = { column = 'trial', restarts = true }")
    assert counts(found.data)[0] == EXPECTED[0]


def test_groups_and_covariates_from_a_participants_table():
    ids = CORE["participant"].str[-3:]
    people = pd.DataFrame({"ID": [4, 3, 2, 1], "Group": ["b", "b", "a", "a"], "Age": [40, 30, 20, 10]})
    data = read_files(
        {"t.csv": CORE.assign(participant=ids), "people.csv": people},
        WHO + USUAL + "condition = { source = 'participants', column = 'group' }\n"
        "participants = { file = 'people.csv', id = 'id' }",
    ).data
    assert dict(data.trials[["participant", "condition"]].to_numpy()) == dict(
        zip(ids.unique(), "aabb", strict=True)
    )
    assert list(data.covariates["Age"]) == [10, 20, 30, 40]


def test_each_participants_mapping_is_inferred_apart():
    swap = STUDY["participant"].isin(["all-0002", "all-0003"])
    swapped = CORE.assign(
        choice=CORE["choice"].mask(swap, CORE["choice"].map({"left": "right", "right": "left"}))
    )
    assert data_of(swapped).trials["common"].equals(data_of(STUDY).trials["common"])


def test_every_row_is_read_or_accounted_for():
    files, layout = EXPORTS["practice mixed in"]
    reading = read_files(files, layout)
    assert reading.left_out.to_numpy().tolist() == [["t.csv", "2–10", 9, "phase is 'practice*'"]]
    assert len(reading.data.trials) == len(files["t.csv"]) - 9
