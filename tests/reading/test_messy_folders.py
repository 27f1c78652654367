"""Habits of labs' folders that are easily misread, each laid over one simulated study."""

import json

import numpy as np
import pandas as pd
import pytest
from reading.labs import STUDY, plain
from reading.shapes import expected
from support import counts, grids_of, table

from mfwm.reading.understand import understand

PLAIN, EXPECTED = plain(), expected(STUDY)
MISSED = PLAIN["reward"].isna()
RANDOM = np.random.default_rng(1).random((3, len(PLAIN)))
SIDE = (RANDOM[0] < 0.5).astype(int)
KEY = ((STUDY["choice"] ^ SIDE) + 1).mask(STUDY["choice"] < 0)
AGES = pd.DataFrame({"subj": PLAIN["subj"].unique(), "age": range(20, 26)})
EACH = {f"raw/task{who}.csv": rows.drop(columns="subj") for who, rows in PLAIN.groupby("subj")}
NO_NUMBERS = PLAIN.drop(columns="trial")


def after_practice(mark, in_practice, in_task):
    practice = PLAIN.groupby("subj").tail(12).assign(trial=list(range(1, 13)) * 6, **{mark: in_practice})
    return pd.concat([practice, PLAIN.assign(**{mark: in_task})]).sort_values("subj", kind="stable")


def with_last_trial():
    """Practice gives the first trial a last one, and a closing screen leaves each person's last row empty."""
    rows = after_practice("phase", "practice", "test")
    rows["reward_last"] = rows["reward"].shift()
    return pd.concat([rows, AGES[["subj"]]]).sort_values("subj", kind="stable")


def spaces_and_tabs(rows):
    lines = ["trial choice1 rt1 state choice2 rt2 won"]
    for t in rows.fillna(0).itertuples():
        stages = [f"{t.trial} {t.choice1:g} 0.5", f"{t.state2:g} {t.choice2:g} 0.5", f"{t.reward:g}"]
        lines.append("\t".join(stages[: 1 + bool(t.choice1) + bool(t.choice2)]))
    return "\n".join(lines)


def timeout_rows():
    rows = []
    for t in STUDY.itertuples():
        screens = [{"event": "stage1", "choice": t.choice}] if t.choice >= 0 else []
        if t.reward >= 0:
            screens += [{"event": "stage2", "choice": t.option, "state": t.state}]
        screens += [{"event": "outcome", "reward": t.reward} if t.reward >= 0 else {"event": "too_slow"}]
        rows += [{"subj": t.who} | screen for screen in screens]
    return pd.DataFrame(rows)


def psiturk():
    records = [json.dumps(record) for record in PLAIN.drop(columns="subj").to_dict("records")]
    rows = PLAIN[["subj", "trial"]].assign(time=1_500_000_000, data=records)
    return rows.to_csv(header=False, index=False)


READ = {
    "a second task on half of the trials": PLAIN.assign(
        trial_type=np.where(SIDE, "load", "plain"),
        probe_key=np.where(SIDE, RANDOM[1].round(), np.nan),
        probe_rt=np.where(SIDE, 300 + 900 * RANDOM[2], np.nan),
    ),
    "the last trial's reward": with_last_trial(),
    "9 for no response": PLAIN.fillna(9),
    "trial numbers sorted as text": PLAIN.astype({"trial": str}).sort_values(["subj", "trial"]),
    "a key, its sides and a state with no telling name": PLAIN.assign(choice1=KEY, left_stim=SIDE).rename(
        columns={"state2": "colour"}
    ),
    "a key, its sides and no state": PLAIN.drop(columns="state2").assign(
        choice1=KEY, left_stim=SIDE, transition=STUDY["common"].mask(STUDY["common"] < 0)
    ),
    "the choice in column 2": PLAIN.drop(columns="trial").fillna(0).to_csv(header=False, index=False),
    "rows that say too slow": timeout_rows(),
    "practice mode": after_practice("practiceMode", 1, 0),
    "psiTurk": psiturk(),
    "spaces and tabs": {f"{who}.log": spaces_and_tabs(rows) for who, rows in PLAIN.groupby("subj")},
    "a merged file beside the single ones": EACH | {"all.csv": PLAIN},
    "dates in the names": {f"p{who}_{who % 2 + 1}Mar2015.csv": rows for who, rows in PLAIN.groupby("subj")},
}


def understood(files, answers=None):
    return understand(grids_of(files if isinstance(files, dict) else {"t.csv": files}), answers=answers)


@pytest.mark.parametrize("name", READ)
def test_read_with_no_question(name):
    data = understood(READ[name]).settled().data
    assert (len(data.participants), len(data.trials), counts(data)) == (6, len(STUDY), EXPECTED)


def test_a_second_task_gives_no_response_time():
    assert understood(PLAIN.assign(probe_rt=300 + 900 * RANDOM[2])).settled().layout.rt1 is None


def test_blocks_that_count_from_zero_keep_their_first_trials():
    rows = PLAIN.assign(trial=(PLAIN["trial"] - 1) % 40, block=(PLAIN["trial"] - 1) // 40)
    assert counts(understood(rows).settled().data)[0] == EXPECTED[0]


def test_a_column_that_echoes_the_choice_is_not_the_state():
    echo = PLAIN["choice1"].where(RANDOM[1] < 0.8, SIDE + 1)
    assert understood(PLAIN.assign(model=echo)).layout.final_state.column == ["state2"]


def test_baseline_and_follow_up_are_visits():
    when = np.where(PLAIN["trial"] > 80, "followup", "baseline")
    data = understood(PLAIN.assign(trial=(PLAIN["trial"] - 1) % 80 + 1, when=when)).settled().data
    assert len(data.visits) == 12


COVARIATES = {
    "beside a table for a regression": {
        "t.csv": PLAIN,
        "ages.csv": AGES,
        "glm.csv": PLAIN[["subj"]].merge(AGES).assign(x=SIDE),
    },
    "with a word before the ids": EACH | {"ages.csv": AGES},
    "with ids as an unnamed index": EACH
    | {"ages.csv": AGES.set_axis("task" + AGES["subj"].astype(str).to_numpy())[["age"]].to_csv()},
}


@pytest.mark.parametrize("name", COVARIATES)
def test_the_participants_table_is_found(name):
    assert list(understood(COVARIATES[name]).settled().data.covariates["age"]) == list(AGES["age"])


STALE = PLAIN.fillna({"choice1": 1, "state2": 1, "choice2": 1, "reward": 0})
# The files, and the key of the question whose first answer gives the study back.
ASKED = {
    "practice as session 0": (after_practice("session", 0, 1), "practice-visit"),
    "practice in no block": (after_practice("block", np.nan, (PLAIN["trial"] - 1) // 40), "practice"),
    "the deadline as a time": (STALE.assign(rt2=np.where(MISSED, 2000, 300 + 900 * RANDOM[0])), "flag-rt2"),
    "a pilot": (EACH | {"raw/pilot/task1.csv": NO_NUMBERS.tail(99).drop(columns="subj")}, "set-aside"),
    "a file with no header": (
        EACH | {"raw/task7.csv": PLAIN.head(150).to_csv(header=False)},
        "other-columns",
    ),
}


@pytest.mark.parametrize("name", ASKED)
def test_asked(name):
    files, key = ASKED[name]
    assert [question.key for question in understood(files).open] == [key]
    assert counts(understood(files, {key: 1}).settled().data) == EXPECTED


def test_two_sittings_without_trial_numbers_are_not_run_together():
    later = PLAIN["trial"] > 80
    rows = NO_NUMBERS.assign(drug=np.where(later, "active", "placebo"))
    assert understood(rows).open[0].key == "change"
    data = understood(rows, {"change": 1}).settled().data
    assert counts(data) == expected(STUDY.assign(who=2 * STUDY["who"] + later))


@pytest.mark.parametrize("occasions", [("20220919", "20230301"), ("T1", "T2")])
@pytest.mark.parametrize("in_file_names", [False, True])
def test_ids_that_end_in_a_date_or_a_session_are_asked_about(occasions, in_file_names):
    trials = table(count=6, trials=120)[["participant", "trial", "choice", "final_state", "reward"]]
    number = trials["participant"].str[-1].astype(int)
    ids = (117 + number % 3).astype(str) + "_" + np.where(number > 3, *occasions)
    trials = trials.drop(columns="participant").rename(columns={"final_state": "state"})
    tables = {"all.csv": trials.assign(subject=ids)}
    if in_file_names:
        tables = {f"{name}.csv": rows for name, rows in trials.groupby(ids)}
    grids = grids_of(tables)
    found = understand(grids)
    if not in_file_names:
        assert [question.key for question in found.open] == ["dated-ids"]
    data = understand(grids, answers={question.key: 1 for question in found.open}).reading.data
    assert sorted(data.participants) == ["117", "118", "119"] and len(data.visits) == 6
