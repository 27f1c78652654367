import csv
import html
import io
import re
import shlex

import pytest
from support import HOSTILE, mfwm, printed, table


def test_simulated_agents_go_through_the_same_commands(tmp_path):
    command = ["simulate", "--agent", "model-free", "--agents", 30, "--trials", 200, "--set", "beta=8"]
    text = mfwm(*command).stdout
    assert text == mfwm(*command).stdout != mfwm(*command, "--seed", 2).stdout
    (tmp_path / "t.csv").write_text(text)
    done = mfwm("regress", tmp_path / "t.csv", "--subset", "same-letters", "--varying", "intercept")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert list(rows[0])[:9] == [
        "subset",
        "condition",
        "term",
        "mean",
        "sd",
        "lower",
        "upper",
        "rhat",
        "ess_bulk",
    ]
    assert rows[1]["term"] == "reward" and float(rows[1]["lower"]) > 1
    assert "6,000 trials of 30 simulated participants" in done.stderr


def test_extrapolate():
    found = printed("extrapolate", "--runs", 20)
    assert (
        list(found["trajectories"]) == [4, 8, 12, 16, 20] and found["percent_correct"].is_monotonic_decreasing
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stays", "absent.csv"], "absent.csv: there is no such file"),
        (["stays", "bad.csv"], "bad.csv, row 3, column 'reward': 'x'"),
        (["regress", "t.csv", "--subset", "same-letters"], "no subset 'same-letters'. Choose from: all"),
        (["simulate", "--agent", "hybrid", "--set", "w"], "NAME=NUMBER"),
        (["plan", "--participants", "1"], "participants.0 can't be 1"),
    ],
)
def test_bad_input_exits_2_with_the_cause(tmp_path, arguments, message):
    frame = table()
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.loc[1, "reward"] = "x"
    frame.to_csv(tmp_path / "bad.csv", index=False)
    done = mfwm(*arguments, expect=2, cwd=tmp_path)
    assert message in done.stderr and not done.stdout


def test_the_report_keeps_text_as_text_and_its_commands_repeat_it(tmp_path):
    frame = table(count=5, conditions=HOSTILE)
    frame.to_csv(tmp_path / "DATA", index=False)
    options = ["--varying", "intercept", "--missed", "break", "--exclude", f"{HOSTILE[2]}-0001", "--seed", 7]
    mfwm("report", "DATA", "--out", "r.html", "--no-robustness", "--keep-ids", *options, cwd=tmp_path)
    report = (tmp_path / "r.html").read_text()
    assert not re.search("<(script|img)", report)
    assert all(name in html.unescape(report) for name in HOSTILE)

    commands = html.unescape(re.search("<pre>(.*?)</pre>", report, re.DOTALL)[1]).splitlines()
    done = mfwm(*shlex.split(commands[1])[1:], cwd=tmp_path)
    assert "Sampling" not in done.stderr  # the very same request, so it is stored
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert rows[0]["condition"] == "'=1+1" and f"<td>{float(rows[1]['mean']):.3f}</td>" in report
