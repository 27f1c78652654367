"""A proposal is right, or asks. It is never wrong without a word."""

import os
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from reading import labs
from reading.labs import STUDY, plain
from reading.shapes import Shape, expected
from support import agents, counts, grids_of, table

from mfwm.reading import layout as layouts
from mfwm.reading.understand import understand
from mfwm.trials.pairs import stay_counts

EXPECTED = expected(STUDY)
PLAIN = plain()
HALF = (PLAIN["trial"] > 80).astype(int)
RANDOM = np.random.default_rng(0).random((3, len(PLAIN)))


def outcome(shape):
    found = understand(grids_of(shape.files()))
    if found.open or not found.reading:
        return "asked" if found.open else "refused"
    data = found.reading.data
    is_right = len(data.participants) == shape.coded["who"].nunique() and data.conditions == ["all"]
    return "right" if is_right and counts(data) == expected(shape.coded) else "wrong"


def test_generated_shapes():
    """MFWM_SHAPES=100 with -s gives the shares that docs/data.md reports."""
    outcomes = {seed: outcome(Shape(seed)) for seed in range(int(os.environ.get("MFWM_SHAPES", 20)))}
    print(shares := Counter(outcomes.values()))
    assert [seed for seed, found in outcomes.items() if found == "wrong"] == []
    assert shares["right"] >= 0.4 * len(outcomes)


@pytest.mark.parametrize("lab", labs.LABS, ids=lambda lab: lab.__name__)
def test_labs_habits(lab):
    grids = grids_of(lab())
    # Without names, nothing but the user can say that the first trials are practice.
    found = understand(grids, answers={"practice": 1} if lab is labs.matlab_cells_without_names else None)
    data = found.settled().data
    assert (len(data.participants), len(data.trials), counts(data)) == (6, len(STUDY), EXPECTED)
    assert sum(found.reading.rows.values()) == sum(grid.height for grid in grids)
    second_choice = data.completed["second_choice"].cat.codes.to_numpy()
    assert abs(np.corrcoef(second_choice, STUDY["option"][STUDY["reward"] >= 0])[0, 1]) == pytest.approx(1)
    if data.knows_best_state:
        chosen = data.completed.filter(like="reward_prob").to_numpy()
        assert (np.sort(chosen) == np.sort(STUDY.loc[STUDY["reward"] >= 0, labs.DRIFTS])).all()
        reached_best = data.completed["best_state"] == data.completed["final_state"]
        assert data.completed["reward"][reached_best].mean() > data.completed["reward"][~reached_best].mean()
    assert layouts.from_toml(found.layout.to_toml().encode(), "") == found.layout


def each(frame, name, by=("subj",)):
    groups = frame.assign(half=HALF + 1).groupby(list(by))
    return {name.format(*key): rows.drop(columns=["subj", "half"]) for key, rows in groups}


RESTARTING = PLAIN.assign(trial=(PLAIN["trial"] - 1) % 80 + 1)
TWO_VISITS = {
    "session in the file name": each(RESTARTING, "P{}_day{}.csv", ["subj", "half"]),
    "session as its own word": each(RESTARTING, "twostep_{}_session_{}.csv", ["subj", "half"]),
    "a folder for each session": each(RESTARTING, "study/session{1}/{0}.csv", ["subj", "half"]),
    "BIDS sessions": each(RESTARTING, "sub-{0}/ses-{1}/sub-{0}_ses-{1}_task-x_beh.tsv", ["subj", "half"]),
    "joined to the id": each(RESTARTING, "s{}day{}.csv", ["subj", "half"]),
    "a column": {"t.csv": RESTARTING.assign(measurement=HALF)},
    "a column, with numbers that run on": {"t.csv": PLAIN.assign(Session=HALF)},
    "a column beside hBayesDM's": {
        "t.csv": pd.DataFrame(
            {
                "subjID": PLAIN["subj"],
                "level1_choice": PLAIN["choice1"],
                "reward": PLAIN["reward"],
                "day": HALF,
            }
        ).assign(level2_choice=PLAIN["choice2"] + 2 * PLAIN["state2"] - 2)
    },
}


@pytest.mark.parametrize("name", TWO_VISITS)
def test_two_visits_are_one_person(name):
    data = understand(grids_of(TWO_VISITS[name])).settled().data
    assert (len(data.participants), len(data.visits)) == (6, 12)
    assert counts(data) == expected(STUDY.assign(who=2 * STUDY["who"] + HALF))


STALE = PLAIN.fillna({"choice1": 1, "state2": 1, "choice2": 1, "reward": 0})
MISSED = PLAIN["reward"].isna()
SETTLED = {
    "a flag for each stage": {
        "t.csv": STALE.assign(timeout1=PLAIN["choice1"].isna(), timeout2=MISSED & PLAIN["choice1"].notna())
    },
    "a flag beside the trial table's columns": {
        "t.csv": STALE.assign(too_slow=MISSED).rename(
            columns={"subj": "participant", "choice1": "choice", "state2": "final_state"}
        )
    },
    "codes in the trial table's columns": {
        "t.csv": PLAIN.fillna(-1).rename(
            columns={"subj": "participant", "choice1": "choice", "state2": "final_state"}
        )
    },
    "a status in words": {
        "t.csv": STALE.assign(trial_id=np.where(MISSED, "incomplete_trial", "complete_trial"))
    },
    "a default id in every file": {
        name: rows.assign(subject=1) for name, rows in each(PLAIN, "p{}.csv").items()
    },
    "the id on the first row only": {
        name: rows.assign(participant=[name[:4], *[""] * (len(rows) - 1)])
        for name, rows in each(PLAIN, "p{}.csv").items()
    },
    "rows in any order": {"t.csv": PLAIN.sample(frac=1, random_state=0)},
    "blocks in files of their own": each(PLAIN, "p{}_block{}.csv", ["subj", "half"]),
    "the lab's own stimulus names for each person": {
        "t.csv": PLAIN.assign(choice1=PLAIN["choice1"] + 2 * (PLAIN["subj"] % 3))
    },
    "a summary and a damaged script beside": {
        "t.csv": PLAIN,
        "means.csv": PLAIN.groupby("subj").mean().drop(columns="state2").reset_index(),
        "settings.json": "{broken",
    },
    "the same trials in two forms": {"all.csv": PLAIN} | labs.matlab_a_struct_a_trial(),
    "the next trial's values": {
        "t.csv": PLAIN.join(PLAIN.groupby("subj").shift(-1).iloc[:, 1:].add_suffix("_n"))
    },
    "what each option would have paid": {
        "t.csv": PLAIN.rename(columns={"reward": "outcome"}).assign(
            reward_a=PLAIN["reward"].where(PLAIN["choice2"] + PLAIN["state2"] == 2, RANDOM[1].round())
        )
    },
    "a study of training": {"training study.csv": PLAIN, "drifts.csv": STUDY[labs.DRIFTS]},
    "an unrelated rare event": {"t.csv": PLAIN.assign(probe=RANDOM[0] < 0.05)},
    "a time stamp for each block": each(PLAIN.assign(began=PLAIN["subj"] * 1000 + HALF), "sub-{}.csv"),
}


@pytest.mark.parametrize("name", SETTLED)
def test_what_needs_no_question(name):
    data = understand(grids_of(SETTLED[name])).settled().data
    assert (len(data.participants), counts(data)) == (6, EXPECTED)


FALSE_START = PLAIN[PLAIN["subj"] == 101].tail(30).assign(trial=range(1, 31))
UNMARKED = pd.concat([PLAIN.groupby("subj").tail(15).assign(trial=list(range(1, 16)) * 6), PLAIN])
# The files, the question's key, and the words of the answer that gives the study back.
ASKED = {
    "practice that only a restart shows": (
        {"t.csv": UNMARKED.sort_values("subj", kind="stable")},
        "restart",
        "task begins",
    ),
    "a false start": (
        {"101_2024-01-05_0900.csv": FALSE_START}
        | {f"{who}_2024-01-05_1000.csv": rows for who, rows in PLAIN.groupby("subj")},
        "repeated-files",
        "False starts",
    ),
    "a group that had training": (
        {"t.csv": PLAIN.assign(group=np.where(PLAIN["subj"] < 103, "training", "none given"))},
        "practice-group",
        "No",
    ),
    "a flag of something else that is valid": (
        {"t.csv": PLAIN.assign(valid_cue=RANDOM[0] < 0.9)},
        "flag-valid_cue",
        "completed",
    ),
    "groups that are numbered afresh": (
        {"t.csv": PLAIN.assign(subj=PLAIN["subj"] % 3, site=np.where(PLAIN["subj"] < 104, "north", "south"))},
        "restart",
        "Another person",
    ),
    "practice without numbers": (
        {"t.csv": pd.concat([PLAIN.tail(9).assign(subj=101, trial=None), PLAIN])},
        "unnumbered",
        "practice",
    ),
    "a rare flag without a name": ({"t.csv": STALE.assign(x=MISSED.astype(int))}, "flag-x", "missed"),
    "a time of 0 beside a stale choice": (
        {"t.csv": STALE.assign(rt2=np.where(MISSED, 0, 300 + 900 * RANDOM[0]))},
        "flag-rt2",
        "missed",
    ),
    "no reward is an empty cell": (
        {"t.csv": PLAIN.assign(reward=PLAIN["reward"].map({1: "coin", 0: "none"}))},
        "reward",
        "reward",
    ),
    "one file lacks a column": (
        each(PLAIN, "p{}.csv") | {"p7.csv": PLAIN.head(160).drop(columns=["subj", "state2"])},
        "faulty-files",
        "Leave out",
    ),
    "two studies": (
        {"a.csv": PLAIN, "b.txt": table(count=3, trials=150).set_axis(range(14), axis=1).add_prefix("v")},
        "files",
        "a.csv",
    ),
}


@pytest.mark.parametrize("name", ASKED)
def test_what_only_the_user_knows_is_asked(name):
    files, key, wanted = ASKED[name]
    grids = grids_of(files)
    question = understand(grids).open[0]
    assert question.key == key and len(question.options) > 1
    number = next(number for number, option in enumerate(question.options, 1) if wanted in option.label)
    assert counts(understand(grids, answers={key: number}).settled().data) == EXPECTED


NEVER_FINISHED = {
    "only the key, with sides that swap": PLAIN.assign(choice1=np.where(RANDOM[0] < 0.5, "f", "j")),
    "only the key, and the transition": PLAIN.drop(columns="state2").assign(
        choice1=np.where(RANDOM[0] < 0.5, "f", "j"), transition=STUDY["common"].mask(MISSED)
    ),
    "only the last trial's reward": PLAIN.assign(x=PLAIN.groupby("subj")["reward"].shift()).drop(
        columns="reward"
    ),
    "only the last trial's choice": PLAIN.assign(prev=PLAIN.groupby("subj")["choice1"].shift()).drop(
        columns="choice1"
    ),
    "no reward": PLAIN.drop(columns="reward"),
    "a win coded as 0": PLAIN.assign(reward=1 - PLAIN["reward"]),
    "wins, losses and neither": PLAIN.assign(reward=PLAIN["reward"].mask((RANDOM[0] < 0.1), -1)),
    "only the last trial's points": PLAIN.assign(
        x=PLAIN.groupby("subj")["reward"].shift() * np.ceil(9 * RANDOM[0])
    ).drop(columns="reward"),
    "only a column that alternates": PLAIN.assign(seat=PLAIN["trial"] % 2).drop(columns="reward"),
    "only whether the choice was right": PLAIN.assign(acc=PLAIN["choice1"]).drop(columns="choice1"),
    "no id": PLAIN.drop(columns="subj"),
    "each row twice": pd.concat([PLAIN, PLAIN]).sort_index().drop(columns="trial"),
    "stays only": PLAIN[["subj", "trial"]].assign(
        stay=PLAIN["choice1"].diff() == 0, lastwin=PLAIN["reward"].shift(), lasttrans=STUDY["common"].shift()
    ),
}


@pytest.mark.parametrize("name", NEVER_FINISHED)
def test_what_cannot_be_right_never_looks_finished(name):
    found = understand(grids_of({"t.csv": NEVER_FINISHED[name]}))
    assert found.open or found.refusal


def answered(files, *wanted):
    """The reading when each question in turn gets the option with these words."""
    grids, answers = grids_of(files), {}
    for words in wanted:
        question = understand(grids, answers=answers).open[0]
        answers[question.key] = next(
            n for n, option in enumerate(question.options, 1) if words in option.label
        )
    return understand(grids, answers=answers)


def test_any_column_can_be_the_answer_and_a_wrong_one_can_be_taken_back():
    files = {"t.csv": PLAIN.assign(acc=PLAIN["choice1"], noise=RANDOM[0]).drop(columns="choice1")}
    assert counts(answered(files, "Other columns", "acc", "state2", "None").settled().data) == EXPECTED
    wrong = answered(files, "Other columns", "noise", "state2", "None")
    assert "a first-stage choice has two" in str(wrong.refusal) and len(wrong.questions) == 4


def test_files_in_two_forms_can_all_be_read():
    first, second = (rows for _, rows in PLAIN.groupby(PLAIN["subj"] > 103))
    files = {"a.csv": first, "b.txt": second.assign(**{f"note{n}": "x" for n in range(9)})}
    assert counts(understand(grids_of(files)).settled().data) == EXPECTED
    files = {
        "a.csv": first.to_csv(header=False, index=False),
        "b.csv": second.assign(x=7).to_csv(header=False, index=False),
    }
    found = understand(grids_of(files))
    assert found.open[0].options[0].label == "All of these files" and counts(found.reading.data) == EXPECTED


def test_one_persons_blocks_are_not_people():
    files = each(PLAIN.assign(stretch=(PLAIN["trial"] - 1) // 20), "p{}.csv")
    found = understand(grids_of(dict(list(files.items())[:2])))
    assert len(found.reading.data.participants) == 2


def test_ids_inside_that_are_wrong_give_way_to_the_files_names():
    files = {
        name: rows.assign(subject=min(int(name[:3]), 105)) for name, rows in each(PLAIN, "{}.csv").items()
    }
    found = understand(grids_of(files))
    assert "Different people" in found.open[0].options[0].label and counts(found.reading.data) == EXPECTED


def test_instructions_are_not_missed_trials():
    pages = pd.DataFrame({"subj": np.repeat(PLAIN["subj"].unique(), 3), "shown": "welcome.png"})
    rows = pd.concat([pages, PLAIN.drop(columns="trial").assign(shown="rockets.png")])
    data = understand(grids_of({"t.csv": rows.sort_values("subj", kind="stable")})).settled().data
    assert (data.trials["missed"].sum(), counts(data)) == (MISSED.sum(), EXPECTED)


@pytest.mark.parametrize("in_ms", [2, 5])
def test_each_files_times_have_their_own_unit(in_ms):
    seconds = (0.3 + RANDOM[0] ** 2).round(3)
    files = each(PLAIN.assign(rt2=seconds * np.where(PLAIN["subj"] <= 100 + in_ms, 1000, 1)), "p{}.csv")
    np.testing.assert_allclose(understand(grids_of(files)).settled().data.trials["rt2"], seconds)


def test_runs_keys_and_forced_choices_are_found():
    side, forced = RANDOM[0] < 0.5, RANDOM[1] < 0.1
    key = np.where((PLAIN["choice1"] == 1) == side, "f", "j")
    data = understand(grids_of({"t.csv": PLAIN.assign(run=HALF, key1=key, is_forced=forced)})).settled().data
    assert data.task.keys and data.trials["run"].nunique() == 2
    assert np.array_equal(data.flagged("forced"), forced[~MISSED])


def test_a_column_that_says_when_the_transitions_reverse_is_found():
    phase = (PLAIN["trial"] - 1) // 40 % 2
    state = PLAIN["state2"].where(phase == 0, 3 - PLAIN["state2"])
    data = understand(grids_of({"t.csv": PLAIN.assign(state2=state, phase=phase)})).settled().data
    assert data.task.reverses and counts(data) == EXPECTED


@pytest.mark.parametrize("named", [True, False])
def test_the_points_task_is_read_unaided(named):
    played = agents("points", count=12, trials=125).trials
    start, choice = played["initial_state"].cat.codes, played["choice"].cat.codes
    frame = pd.DataFrame(
        {
            "subject": played["participant"],
            "state1": start + 1,
            "choice1": 1 + choice + 2 * start * (not named),
            "state2": played["final_state"],
            "points": played["reward"],
        }
    )
    data = understand(grids_of({"t.csv": frame.to_csv(index=False, header=named)})).reading.data
    assert (data.task.name, data.task.second_choice, data.reward_range) == ("points", False, (-4, 5))
    assert stay_counts(data).equals(stay_counts(agents("points", count=12, trials=125)))


def test_a_column_for_each_final_state_is_merged():
    own = {
        f"{name}_{place}": PLAIN[name].where(PLAIN["state2"] == state)
        for name in ("choice2", "reward")
        for state, place in ((1, "red"), (2, "blue"))
    }
    data = (
        understand(grids_of({"t.csv": PLAIN.drop(columns=["choice2", "reward"]).assign(**own)}))
        .settled()
        .data
    )
    assert counts(data) == EXPECTED and data.task.second_choice


def test_a_flag_may_start_each_visit():
    files = each(PLAIN.assign(new_sess=1 * (PLAIN["trial"] % 80 == 1)).drop(columns="trial"), "r{}.csv")
    assert counts(understand(grids_of(files)).settled().data) == expected(
        STUDY.assign(who=2 * STUDY["who"] + HALF)
    )


def test_a_column_that_fixes_the_choice_is_asked_about():
    offered = PLAIN["choice1"].map({1: "L", 2: "R"}).where(RANDOM[0] < 0.25).fillna("FC")
    data = answered({"t.csv": PLAIN.assign(CT=offered)}, "Yes").settled().data
    assert np.array_equal(data.flagged("forced"), (offered != "FC")[~MISSED])
