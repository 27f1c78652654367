"""Points, stakes, runs, forced choices and reversals, in invented files."""

import numpy as np
import pandas as pd
import pytest
from support import agents, counts, data_of, grids_of, read_files, table

from mfwm.agents.simulate import Population, simulate
from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading.describe import what_it_takes
from mfwm.reading.understand import understand
from mfwm.tables import trial_export
from mfwm.tasks import TASKS
from mfwm.trials.moderators import own_names
from mfwm.trials.table import REWARD_PROBS

NEEDED = ["participant", "trial", "choice", "final_state", "common", "reward"]
STUDY = table(count=3, trials=150)[NEEDED].infer_objects()
PLAIN = data_of(STUDY)
RANDOM = np.random.default_rng(0).random((3, len(STUDY)))
POINTS = STUDY.assign(reward=5 * STUDY["reward"] - np.floor(5 * RANDOM[0]))  # from -4 to 5
RUN = (STUDY["trial"] - 1) // 50 + 1
RESTARTING = STUDY.assign(trial=(STUDY["trial"] - 1) % 50 + 1)
LAYOUT = "".join(f'{name} = "{name}"\n' for name in NEEDED if name != "reward")
WINS, AMOUNTS = LAYOUT + 'reward = "reward"\n', LAYOUT + 'reward.column = "reward"\nreward.amounts = true\n'


def slipped(frame, value, column="reward", rows=(5, 80, 200)):
    frame = frame.astype({column: object})
    frame.loc[list(rows), column] = value
    return frame


def test_amounts_need_no_set_up_in_the_trial_table():
    data = data_of(POINTS)
    assert data.reward_range == (-4, 5)
    assert list(data.trials["reward"]) == list(POINTS["reward"])
    assert counts(data) == counts(PLAIN)


@pytest.mark.parametrize(("loss", "win"), [(0, 25), (-1, 1), (-1, 0), ("no", "yes")])
def test_two_amounts_with_a_clear_loss_are_plain_rewards(loss, win):
    assert data_of(STUDY.assign(reward=np.where(STUDY["reward"], win, loss))).digest == PLAIN.digest


SLIPS = {
    "row 7, column 'reward': '2' is neither 1 nor 0": slipped(STUDY, 2),
    "row 7, column 'reward': '-1' is neither 1 nor 0": slipped(STUDY, -1),
    "row 7, column 'reward': '0.1' is neither 1 nor 0": slipped(STUDY, 0.1),
    "row 7, column 'reward': '-1' is neither 25 nor 0": slipped(
        STUDY.assign(reward=25 * STUDY["reward"]), -1
    ),
    r"row \d+, column 'reward': '2' .* only 1, 2": STUDY.assign(reward=STUDY["reward"] + 1),
    "row 7, column 'reward': '-444' is far from .* -4 to 5": slipped(POINTS, -444),
    "row 7, column 'reward': '555' is far": slipped(slipped(POINTS, 555), -444, rows=[9]),
    "row 7, column 'reward': 'lost' is not a number": slipped(POINTS, "lost"),
    "row 7, column 'forced': '2' is neither 1 nor 0": slipped(STUDY.assign(forced=RUN % 2), 2, "forced"),
}


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_is_named_and_changes_no_scale(message):
    with pytest.raises(InputError, match=message):
        data_of(SLIPS[message])


@pytest.mark.parametrize("rows", [[5, 80], range(5, 450, 4)])
def test_a_usual_code_for_no_response_is_a_miss_and_is_named(rows):
    reading = read_files({"t.csv": slipped(STUDY, 99, rows=rows)})
    assert (reading.data.reward_range, reading.data.trials["missed"].sum()) == (None, len(rows))
    assert "row 7, column 'reward': '99' is" in reading.notes[-1]


def test_a_stated_range_vouches_for_the_amounts_and_bounds_them():
    assert read_files({"t.csv": slipped(STUDY, 2)}, AMOUNTS + "reward.range = [0, 2]").data.reward_range == (
        0,
        2,
    )
    assert read_files({"t.csv": POINTS}, AMOUNTS + "reward.range = [-9, 9]").data.reward_range == (-9, 9)
    with pytest.raises(InputError, match=r"row \d+.*outside the layout's range"):
        read_files({"t.csv": POINTS}, AMOUNTS + "reward.range = [0, 9]")


def test_a_layout_without_amounts_says_how_to_have_them():
    with pytest.raises(InputError, match="set amounts = true"):
        read_files({"t.csv": POINTS}, "format = 2\n" + WINS)


def test_a_proposal_reads_amounts_unaided():
    assert data_of(POINTS.rename(columns={"reward": "points"})).digest == data_of(POINTS).digest


def test_copies_are_found_among_amounts():
    large = POINTS.assign(reward=32.5 * POINTS["reward"])
    with pytest.raises(InputError, match="very same trials"):
        read_files({"a.csv": large, "b.csv": large.head(150).assign(participant="new")})


def test_payoffs_in_points_are_scaled_and_checked():
    frame = table(task="points", count=4, trials=125)
    a, b = REWARD_PROBS[::2]
    in_points = frame.assign(**{name: (9 * frame[name] - 4).round() for name in (a, b)})
    assert np.allclose(data_of(in_points).trials[[a, b]], frame[[a, b]])
    with pytest.raises(InputError, match="look swapped"):
        data_of(in_points.rename(columns={a: b, b: a}))
    with pytest.raises(InputError, match=r"row 7.*'-999' is not a payoff from -4 to 5"):
        data_of(slipped(in_points, -999, a))


def test_each_initial_state_may_have_its_own_choices_and_certain_transitions():
    frame = table(task="points", count=3, trials=80)
    expected = data_of(frame)
    own = frame.assign(choice=frame["initial_state"] + " " + frame["choice"])
    for rows in (own, own.drop(columns="common")):
        data = data_of(rows)
        assert (data.task.name, counts(data)) == ("points", counts(expected))
    routes = (
        own.drop_duplicates("initial_state")[["initial_state", "choice", "final_state"]].to_numpy().tolist()
    )
    layout = AMOUNTS.replace('common = "common"', 'initial_state = "initial_state"')
    assert read_files({"t.csv": own}, f"{layout}design.common_routes = {routes}").data.task.certain
    with pytest.raises(InputError, match="row 7, column 'choice': 'up' is one choice label too many"):
        data_of(slipped(own, "up", "choice", [5]))


TO_EXPORT = {
    "points": TASKS["points"].but(trials=60, stakes=(1, 5), forced=0.2, visits=2),
    "too few trials to reach both ends of the range": TASKS["points"].but(trials=4),
    "blocks": TASKS["blocks"].but(trials=120),
}


@pytest.mark.parametrize("name", TO_EXPORT)
def test_an_export_reads_back_the_same(name):
    data = simulate({"all": Population(agent="hybrid")}, TO_EXPORT[name], 2, 1)
    again = data_of(trial_export(data))
    pd.testing.assert_frame_equal(again.trials, data.trials, check_categorical=False)
    assert (again.reward_range, counts(again)) == (data.reward_range, counts(data))


def test_an_export_of_every_new_column_keeps_its_digest():
    flags = {"forced": RANDOM[1] < 0.2, "second_forced": RANDOM[2] < 0.1, "key": RANDOM[0] < 0.5}
    data = data_of(
        POINTS.assign(trial=RESTARTING["trial"], run=RUN, load=np.where(RUN > 1, "+", "-"), **flags)
    )
    assert list(data.trials)[-5:] == ["run", *flags, "moderator:load"]
    again = data_of(trial_export(data))
    assert again.trials.equals(data.trials)
    assert again.digest == data.digest


OTHER_CONTENTS = {
    "key": [np.floor(4 * RANDOM[0]), STUDY.index],
    "run": [STUDY.index, RANDOM[0] < 0.5, RUN.where(RUN > 1)],
    "forced": [np.where(RANDOM[0] < 0.5, "left", "right")],
}


@pytest.mark.parametrize("name", OTHER_CONTENTS)
def test_an_older_table_may_use_the_new_names_for_something_else(name):
    for values in OTHER_CONTENTS[name]:
        reading = read_files({"t.csv": STUDY.assign(**{name: values})})
        assert reading.data.trials.equals(PLAIN.trials)
        assert f"The column {name} is passed over" in " ".join(reading.notes)
    assert list(data_of(STUDY.assign(**{name: STUDY.index // 150 % 2})).covariates) == [name]


def test_a_run_may_be_the_practice():
    practice = STUDY.groupby("participant").tail(8).assign(run="practice")
    frame = pd.concat([practice, STUDY.assign(run="main")]).sort_values("participant", kind="stable")
    assert data_of(frame).digest == PLAIN.digest


def in_files(frame, name, drop=()):
    """A file for each participant and run."""
    groups = frame.groupby([STUDY.index // 150 + 1, RUN])
    return {name.format(*key): rows.drop(columns=list(drop)) for key, rows in groups}


def lab_files(frame, name):
    return in_files(frame.rename(columns={"choice": "choice1"}), name, drop=["participant"])


BY_NAME = 'run = { source = "file", pattern = "_(.+)" }\n'
WORDS = RUN.map({1: "start", 2: "middle", 3: "end"})
BY_WORD = {f"{who}_{word}.csv": rows for (who, word), rows in RESTARTING.groupby(["participant", WORDS])}
RUNS = {
    "numbers that go on": ({"t.csv": STUDY.assign(run=4 - RUN)}, None),
    "numbers that restart": ({"t.csv": RESTARTING.assign(run=RUN)}, None),
    "rows in any order": ({"t.csv": RESTARTING.assign(run=RUN + 8).sample(frac=1, random_state=0)}, None),
    "no numbers": ({"t.csv": STUDY.assign(run=RUN).drop(columns="trial")}, None),
    "words, in the rows' order": ({"t.csv": RESTARTING.assign(run=WORDS)}, None),
    "files, out of order and with no numbers": (
        {f"{4 - run}.csv": rows for run, rows in STUDY.assign(run=RUN).drop(columns="trial").groupby(RUN)},
        None,
    ),
    "files whose numbers go on": (in_files(STUDY, "{}_{}.csv"), WINS + BY_NAME),
    "files whose numbers restart": (in_files(RESTARTING, "{}_{}.csv"), WINS + BY_NAME),
    "words, in the order of their labels": (
        BY_WORD,
        WINS + BY_NAME.replace(" }", ', labels = { start = "start", middle = "middle", end = "end" } }'),
    ),
    "trial tables named as runs": (in_files(RESTARTING, "sub-{}_run-{}.csv"), None),
    "BIDS runs": (lab_files(RESTARTING, "sub-{}_task-x_run-{}_events.tsv"), None),
    "blocks in a lab's file names": (lab_files(RESTARTING, "p{0}_block{1}_2024-01-0{0}_1{1}00.csv"), None),
}


@pytest.mark.parametrize("name", RUNS)
def test_runs_are_one_visit_in_playing_order(name):
    data = read_files(*RUNS[name]).data
    assert list(data.trials["choice"]) == list(STUDY["choice"])
    assert (len(data.visits), len(set(data.sequence)), len(set(data.run))) == (3, 3, 9)
    assert counts(data) == counts(data_of(STUDY.assign(visit=RUN)))


def test_bids_sessions_hold_runs():
    parts = RESTARTING.rename(columns={"choice": "choice1"}).drop(columns="participant")
    files = {
        f"sub-1_ses-{session + 1}_run-{run}.tsv": rows
        for (session, run), rows in parts.groupby([STUDY.index // 150, RUN])
    }
    data = read_files(files).data
    assert (len(data.participants), len(data.visits), len(set(data.run))) == (1, 3, 9)


def test_each_condition_may_have_its_own_runs():
    frame = RESTARTING.assign(participant="a", condition=STUDY["participant"], run=RUN)
    data = data_of(frame)
    assert list(data.trials["choice"]) == list(STUDY["choice"])
    assert not data.is_running_task


def reversed_where(where):
    first, second = STUDY["final_state"].unique()
    other = STUDY["final_state"].map({first: second, second: first})
    return STUDY.assign(final_state=STUDY["final_state"].mask(where, other))


NO_RUNS = {
    "other days": lab_files(RESTARTING, "p{0}_run{1}_2024-0{1}-01.csv"),
    "other stimuli": lab_files(reversed_where(RUN == 2).assign(trial=RESTARTING["trial"]), "p{}_run{}.csv"),
    "sessions with a run each": lab_files(RESTARTING, "sub-{0}_ses-{1}_run-{1}.tsv"),
}


@pytest.mark.parametrize("name", NO_RUNS)
def test_files_named_as_runs_stay_visits_if_they_look_it(name):
    assert len(read_files(NO_RUNS[name]).data.visits) == 9


def test_a_copied_run_is_found():
    frame = RESTARTING.assign(run=RUN)
    with pytest.raises(InputError, match="very same trials"):
        data_of(pd.concat([frame, frame.iloc[50:100].assign(run=4)]))


def test_which_unused_columns_become_moderators():
    frame = STUDY.assign(
        stake=np.where(RANDOM[0] < 0.5, 1, 5),
        load=np.where(RANDOM[1] < 0.5, "level 10", "level 2"),
        pupil=RANDOM[2],
        gappy=RUN.where(STUDY.index != 9),
        comment=[f"note {row}" for row in STUDY.index],
        age=20 + STUDY.index // 150,
    )
    frame.loc[5, ["choice", "stake", "load", "pupil"]] = None  # a missed trial
    data = data_of(frame)
    assert (own_names(data), list(data.covariates)) == (["stake", "load", "pupil"], ["age"])
    assert list(data.trials["moderator:load"].cat.categories) == ["level 2", "level 10"]
    assert data.digest == data_of(frame[[*NEEDED, "age"]]).digest
    assert own_names(read_files({"t.csv": frame}, WINS).data) == ["stake", "load"]


@pytest.mark.parametrize("slip", [None, "#DIV/0!"])
def test_a_slip_that_costs_a_moderator_is_named(slip):
    reading = read_files({"t.csv": slipped(STUDY.assign(stake=RUN), slip, "stake")})
    assert not own_names(reading.data)
    assert "row 7, column 'stake'" in " ".join(reading.notes)


def test_an_accent_may_be_written_in_two_ways():
    frame = STUDY.assign(key=np.where(RANDOM[0] < 0.5, "\u00e9", "j"))
    assert data_of(slipped(frame, "e\u0301", "key")).task.keys


def test_a_layout_names_moderators_and_subjects():
    layout = WINS + 'moderators = { pupil = "x", age = "y" }\ndesign.subjects = true'
    frame = STUDY.assign(x=RANDOM[0], y=STUDY.index // 150)
    reading = read_files({"t.csv": frame}, layout)
    assert (own_names(reading.data), list(reading.data.covariates)) == (["pupil"], ["age"])
    assert reading.data.subjects
    assert "the moderator pupil from x" in what_it_takes(reading.layout)
    assert layouts.from_toml(reading.layout.to_toml().encode(), "again") == reading.layout
    for value, cause in ((None, "gives no value"), ("blink", "is not a number")):
        with pytest.raises(InputError, match=f"row 7, column 'x': .* {cause}"):
            read_files({"t.csv": slipped(frame, value, "x")}, layout)
    with pytest.raises(InputError, match="can't be a moderator's name"):
        read_files({"t.csv": frame}, WINS + 'moderators.reward = "x"')


@pytest.mark.parametrize("first_reversal", [2, 4, 30])
def test_a_visit_may_begin_or_end_just_beside_a_reversal(first_reversal):
    frame = reversed_where((STUDY["trial"] - first_reversal) // 49 % 2 == 0)
    data = data_of(frame)
    assert data.task.reverses
    assert counts(data) == counts(PLAIN)
    with pytest.raises(InputError, match=r"row 67, column 'common'.* contradicts"):
        data_of(slipped(frame, 1 - frame["common"][65], "common", [65]))


def test_a_last_trial_alone_shows_no_reversal():
    with pytest.raises(InputError, match=r"row 151, column 'common'.* contradicts"):
        data_of(reversed_where(STUDY.index == 149))


def test_a_reversal_needs_the_column_common():
    with pytest.raises(InputError, match=r"seem to reverse.*Add a column 'common'"):
        data_of(reversed_where(STUDY["trial"] > 75).drop(columns="common"))


def test_layouts_of_format_2_are_still_recognised():
    headerless = agents(count=2, trials=60).trials[NEEDED].to_csv(header=False, index=False)
    numbers = "".join(f"{name} = {number}\n" for number, name in enumerate(NEEDED, 1))
    saved = layouts.from_toml(
        f"format = 2\n{numbers}files = {{ header = false, width = 6 }}".encode(), "saved"
    )
    assert understand(grids_of({"t.csv": headerless}), [saved]).known_as == "saved"

    values = layouts.built_in()["trial-table"].without_newer_meanings().values()
    earlier = values | {"format": 2, "reward": "reward", "design": {"repeated_ids": "same-person"}}
    assert layouts.is_built_in(layouts.from_values(earlier, "stored"))
