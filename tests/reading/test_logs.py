"""Logs of events become trials, by what the user says of the events."""

import io
from pathlib import Path

import pandas as pd
import pytest
import real_tasks
from reading import event_logs
from reading.event_logs import PLAYED, stamped
from reading.test_real_tasks import assert_reference_stays
from support import counts, data_of, grids_of, read_files

from mfwm.errors import InputError
from mfwm.reading.assemble import assemble
from mfwm.reading.known import for_next_batch
from mfwm.reading.layout import load
from mfwm.reading.questions import Interview
from mfwm.reading.read import read
from mfwm.reading.shaping import shape
from mfwm.reading.shaping.settings import Events
from mfwm.reading.understand import understand

TRUE = PLAYED.rename(columns={"who": "participant", "state": "final_state"})
TRUE = TRUE[["participant", "choice", "final_state", "reward"]]
SAID = {
    "start": ["trial-#"],
    "onset": ["show 1"],
    "choice": ["pressed Down", "pressed Up"],
    "second_onset": ["show 2"],
    "final_state": ["entered Left", "entered Right"],
    "reward": ["coin"],
    "no_reward": ["nothing"],
}
LOGS = {
    "time and event": stamped,
    "tabs": lambda: stamped("{time}\tEXP\t{event}"),
    "times of day": lambda: stamped("[{clock}] {event}"),
    "a header": lambda: stamped("{event},{time}", top="event,time_ms\n"),
    "values": event_logs.events_with_values,
    "pyControl 1": event_logs.pycontrol_txt,
    "pyControl 2": event_logs.pycontrol_tsv,
    "pyControl 2 from a spreadsheet": lambda: {
        name: pd.read_csv(io.StringIO(text), sep="\t").to_csv(index=False, sep=";", decimal=",")
        for name, text in event_logs.pycontrol_tsv().items()
    },
}


def table_of(text, **said):
    (grid,) = shape.shaped(grids_of({"log.txt": text}), Events(**said), None)
    return grid, pd.DataFrame(grid.rows(grid.height, 1), columns=grid.header)


@pytest.mark.parametrize("form", LOGS)
def test_the_first_guess_is_right_but_is_asked_about(form):
    found = understand(grids_of(LOGS[form]()))
    assert found.open[0].key == "events"
    assert found.reading, found.refusal
    data = found.reading.data
    assert (len(data.participants), len(data.trials)) == (6, len(TRUE))
    assert counts(data) == counts(data_of(TRUE))


@pytest.mark.parametrize("form", ["time and event", "times of day", "a header"])
def test_times_are_in_seconds_from_the_onset(form):
    _, table = table_of(next(iter(LOGS[form]().values())), **SAID)
    assert table["rt1"][:3].astype(float).tolist() == [0.4, 0.45, 0.5]
    assert table["block"][[0, 40]].tolist() == ["0", "1"]


@pytest.mark.parametrize("files", [event_logs.pycontrol_txt, event_logs.pycontrol_tsv])
def test_pycontrols_printed_summaries_are_columns(files):
    layout = 'participant = "subject"\nchoice = "C"\nfinal_state = "S"\nreward = "O"\n[events]\nend = "T#:"'
    data = read_files(files(), layout).data
    assert data.participants == [f"m{who}" for who in PLAYED["who"].unique()]
    assert counts(data) == counts(data_of(TRUE))


SHORT = """a title
5 hello
100 go
110 left
120 ready
130 right
140 left
150 win
200 go
250 too slow
300 go
310 ready
320 left
330 left
400 go
410 ready
"""
SIDES = {"start": "go", "onset": "ready", "choice": ["left", "right"], "final_state": ["left", "right"]}


def test_a_response_counts_only_after_the_step_before_it():
    _, table = table_of(SHORT, **SIDES, reward="win", no_reward="loss", unit="ms")
    assert table.to_numpy().tolist() == [
        ["1", "right", "left", "1", "0.010000"],
        ["2", "", "", "", ""],
        ["3", "left", "left", "", "0.010000"],
    ]


def test_every_line_is_in_a_trial_or_has_a_reason():
    grid, _ = table_of(SHORT, **SIDES, end="win")
    assert grid.row_numbers[1:].tolist() == [3, 9, 11]
    assert {reason: lines.tolist() for reason, lines in grid.spare_lines} == {
        "lines of the log that hold no event": [1],
        "events before the first trial": [2],
        "events of a last trial that ends before its choice": [15, 16],
    }


def test_an_event_that_never_comes_is_named_beside_those_that_do():
    with pytest.raises(InputError, match=r"No log has the event 'won', which is to be a reward.*'go'"):
        table_of(SHORT, start="go", reward="won")


def test_any_event_can_be_given_as_an_answer():
    grids = grids_of(stamped())
    assert shape.propose(grids, Interview()) == {"events": SAID}
    shape.propose(grids, asked := Interview({"events": 2}))
    question = next(question for question in asked.asked if question.key == "reward-event-1")
    number = [option.label for option in question.options].index("show 2") + 1
    answered = shape.propose(grids, Interview({"events": 2, question.key: number}))
    assert answered == {"events": SAID | {"reward": ["show 2"]}}
    picks = SAID | {"reward": ["nothing"], "no_reward": ["coin"]}
    asked = Interview(shape.as_answers(picks))
    assert shape.propose(grids, asked) == {"events": picks}
    assert asked.open


def test_a_log_beside_a_table_of_trials_raises_no_question():
    assert shape.propose(grids_of(stamped() | {"trials.csv": TRUE}), Interview()) == {}


def test_a_wide_table_that_starts_with_a_time_is_no_log():
    table = TRUE.assign(participant="p", style="color:red")
    table.insert(0, "time", range(1000, 1000 + 7 * len(table), 7))
    assert shape.logs_in(grids_of({"t.csv": table})) == []


def test_the_logs_own_trial_numbers_show_gaps():
    text = "".join(f"{10 * n} trial {n}\n{10 * n + 3} left\n" for n in (1, 2, 3, 7, 8))
    assert table_of(text, start="trial #", choice="left")[1]["trial"].tolist() == ["1", "2", "3", "7", "8"]


def test_real_logs(real):
    layout = load(str(Path(__file__).with_name("layouts") / "reversing.toml"))
    data = read([real / "data" / "reversing"], layout).data
    assert_reference_stays(real, "reversing", data)
    expected = data_of(real_tasks.reversing(real)).trials
    same = ["participant", "visit", "trial", "common", "reward", "rt1", "rt2"]
    pd.testing.assert_frame_equal(data.trials[same], expected[same], atol=0.001)


def test_messages_and_the_account_give_the_logs_own_lines():
    found = understand(grids_of(event_logs.pycontrol_txt()))
    reasons = found.reading.left_out.groupby("reason")["rows"].first()
    assert reasons["lines of the log that hold no event"] == "1–8"
    layout = found.layout.but(reward=found.layout.choice)
    with pytest.raises(InputError, match=r"214942\.txt, row 9, column 'choice'"):
        assemble(grids_of(event_logs.pycontrol_txt()), layout)


def test_a_saved_layout_reads_the_next_logs():
    grids = grids_of(stamped())
    saved = for_next_batch(understand(grids, answers={"events": 1}).reading, grids, "mine")
    found = understand(grids, [saved])
    assert (found.known_as, found.open) == ("saved", [])
    assert not understand(grids_of(event_logs.pycontrol_txt()), [saved]).known_as
