import html
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from support import HOSTILE, table

from mfwm import labels
from mfwm.report import markup
from mfwm.rules import names_for, rule_named
from mfwm.tasks import TASKS

LAYOUT = """
participant = "who"
choice = "rocket"
final_state = "planet"
reward = "won"
rows = { keep = { block = "main" } }
participants = { file = "people.csv", id = "who" }
"""
NAMES = [f"Smith-{number}" for number in range(10)]


def block(report, name):
    return html.unescape(re.search(f'<pre id="{name}">(.*?)</pre>', report, re.DOTALL)[1])


def findings(report):
    return re.search('<h2 id="findings">(.*?)<nav>', report, re.DOTALL)[1]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Simulated agents as a lab would save them: with practice rows, and a table of participants."""
    monkeypatch.chdir(tmp_path)
    frame = table(count=len(NAMES), trials=70, agent="model-based")
    trials = {
        "who": [NAMES[number] for number in pd.factorize(frame["participant"])[0]],
        "block": ["practice" if trial <= 10 else "main" for trial in frame["trial"]],
        "rocket": frame["choice"],
        "planet": frame["final_state"],
        "won": frame["reward"],
    }
    Path("Smith-files").mkdir()
    pd.DataFrame(trials).to_csv("Smith-files/Smith-trials.csv", index=False)
    people = {"who": NAMES, "age": range(10, 20), "student_number": range(7001, 7011)}
    pd.DataFrame(people).to_csv("Smith-files/people.csv", index=False)
    Path("ours.toml").write_text(LAYOUT)
    options = ["--varying=intercept", "--covariate=age", "--cut=age=15", "--exclude=Smith-3", "--seed=7"]
    return ["Smith-files", "--layout=ours.toml", "--no-robustness", "--model=model-based", *options]


def repeat(run, report, data):
    """Runs the report's commands, and gives the tables that they print and the report that they write."""
    for name in re.findall('<a download="(.*?)"', report):
        Path(name).write_text(block(report, name))
    tables = {}
    for line in block(report, "command-lines").splitlines():
        words = [data if word == "DATA" else word for word in shlex.split(line)[1:]]
        tables[words[0]], notes = run(*words)
        assert "Sampling" not in notes, line  # they ask for the very same fits, which are stored
    return tables, Path("report.html").read_text()


def test_the_commands_repeat_it_from_the_original_files(run, lab):
    run("report", *lab, "--keep-ids", "--out=first.html")
    report = Path("first.html").read_text()
    Path("ours.toml").unlink()
    tables, again = repeat(run, report, "Smith-files")
    assert list(tables) == ["stays", "regress", "fit", "report"]
    assert tables["stays"]["pairs"].sum() == 9 * 59
    reward = tables["regress"].set_index("term").loc["reward"]
    assert labels.estimate(reward) in findings(report)
    assert findings(again) == findings(report)


def test_the_default_report_names_nobody_and_repeats_from_its_study_file(run, lab):
    run("regress", *lab[:2], "--varying=intercept", "--exclude=Smith-3", "--seed=99")
    run("report", *lab, "--out=first.html", "--study=study.mfwm")
    report = Path("first.html").read_text()
    assert "Smith" not in report and "student" not in report
    assert "seed 99" not in report and "<math" in report  # a fit that nobody asked for stays out
    assert findings(repeat(run, report, "study.mfwm")[1]) == findings(report)


def test_users_text_stays_text(run, tmp_path):
    table(count=5, conditions=HOSTILE).to_csv(tmp_path / "t.csv", index=False)
    out = tmp_path / "r.html"
    run("report", tmp_path / "t.csv", "--out", out, "--no-robustness", "--keep-ids", "--varying=intercept")
    assert not re.search("<(script|img)", out.read_text())
    assert all(name in html.unescape(out.read_text()) for name in HOSTILE)


def test_equations_become_mathml_and_their_text_stays_text():
    for name in [*names_for(TASKS["working-memory"].form), "reward-as-cue+forgetting+stickiness"]:
        for latex in rule_named(name).equations:
            text = "".join(ElementTree.fromstring(markup.equation(latex)).itertext())
            assert "\\" not in text and "&#" not in text, latex
    assert "<b>" not in markup.equation(r"\text{<b>bold</b>}") + markup.equation(r"\frac{<b>")
