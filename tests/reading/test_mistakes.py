"""What would silently change a result is refused, with the place and the cause."""

import gzip

import numpy as np
import pytest
from support import read_files, table

from mfwm.errors import InputError
from mfwm.reading import files, identity
from mfwm.reading.read import read

STUDY = table(count=4, trials=120)
ONE = STUDY[STUDY["participant"] == "all-0001"]
KEYS = np.random.default_rng(0).choice(["f", "j"], len(STUDY))


def edited(column, value, row=5):
    frame = STUDY.copy()
    frame.loc[row, column] = value
    return {"t.csv": frame}


MISTAKES = {
    "key or side pressed": {"t.csv": STUDY.assign(choice=KEYS).drop(columns="common")},
    "about half the time": {"t.csv": STUDY.assign(choice=KEYS)},
    "common and rare look reversed": {"t.csv": STUDY.assign(common=1 - STUDY["common"])},
    "t.csv, row 7, column 'common': .* contradicts": edited("common", 1 - STUDY["common"][5]),
    "t.csv, row 7, column 'reward': '2' is neither 1 nor 0": edited("reward", 2),
    "row 7, column 'choice': 'up' is one choice label too many": edited("choice", "up"),
    "row 7, column 'trial': '5' is a trial number that this participant already has": edited("trial", 5),
    "row 7, column 'trial': '5.5' is not a whole": edited("trial", 5.5),
    "row 7, column 'participant': an empty cell names no participant": edited("participant", ""),
    "only in letter case": edited("participant", "ALL-0001"),
    "b.csv is the same as a.csv": {"a.csv": STUDY, "b.csv": STUDY},
    "'all-0001' is in a.csv, b.csv": {"a.csv": STUDY, "b.csv": table(count=2, trials=120, seed=2)},
    "very same trials": {"a.csv": STUDY, "b.csv": ONE.assign(participant="new")},
    "counts can't decide": {"t.csv": ONE.head(3).drop(columns="common")},
    "b.csv, row 1: the column 'reward' is missing": {"a.csv": STUDY, "b.csv": ONE.drop(columns="reward")},
    "row 3: it has more cells than the header": {
        "t.csv": STUDY.to_csv(index=False).replace("\nall-0001,all,2,", "\nall-0001,all,,2,")
    },
    "stray quote": {"a.csv": STUDY, "b.csv": STUDY.to_csv(index=False).replace("all-0002", '"all-0002', 1)},
    "can't be unpacked": {"t.zip": b"not a zip"},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message):
    with pytest.raises(InputError, match=message):
        read_files(MISTAKES[message])


def test_swapped_reward_probabilities():
    frame = table(task="working-memory", count=4, trials=120)
    swapped = frame.rename(columns={"reward_prob_a1": "reward_prob_b1", "reward_prob_b1": "reward_prob_a1"})
    with pytest.raises(InputError, match="look swapped"):
        read_files({"t.csv": swapped})


def test_the_same_id_in_two_groups_is_never_guessed():
    frames = {
        f"{group}/1.csv": table(count=1, seed=seed) for seed, group in enumerate(["patients", "controls"])
    }
    layout = """participant.source = "file"
    condition.source = "folder"
    choice = "choice"
    final_state = "final_state"
    reward = "reward"
    """
    with pytest.raises(InputError, match="one person, or people numbered afresh"):
        read_files(frames, layout)
    assert read_files(frames, layout + 'design.repeated_ids = "same-person"').data.paired
    assert len(read_files(frames, layout + 'design.repeated_ids = "different-people"').data.participants) == 2


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("choise = 'a'", "choise: no such key"),
        ("format = 4", "needs a newer mfwm"),
        ("a = ", "not a TOML file"),
    ],
)
def test_bad_layouts(layout, message):
    with pytest.raises(InputError, match=message):
        read_files({"t.csv": STUDY}, layout)


def test_unknown_columns_are_worked_out_with_a_note(tmp_path):
    STUDY.rename(columns={"reward": "coins"}).to_csv(tmp_path / "t.csv", index=False)
    reading = read([tmp_path])
    assert reading.layout.reward.column == ["coins"]
    assert "the reward from coins" in reading.notes[0]


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="limit of 2,000,000 rows"):
        read_files({"t.csv": "a,b\n" * 2_200_000})
    monkeypatch.setattr(identity, "MAX_PARTICIPANTS", 3)
    with pytest.raises(InputError, match="4 participants, past the limit of 3"):
        read_files({"t.csv": STUDY})
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="GB unpacked"):
        read_files({"t.csv.gz": gzip.compress(b"0" * 10**7)})
