import csv
import io
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import mfwm, printed, table

from mfwm.cli import main, options
from mfwm.errors import InputError

ROOT = Path(__file__).parents[2]
ESTIMATE = ["mean", "sd", "lower", "upper", "rhat", "ess_bulk"]
OWN_RULE = """
from mfwm.rules import Rule, weight

class Repeats(Rule):
    name = "repeats"
    parameters = (weight("pull", "Pull", "Towards the last aim."),)

    def logit(self, p, trial):
        return p["pull"] * trial.repeat

    def learn(self, p, trial):
        pass
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Sixteen simulated agents with covariates, who are 0.2 s slower after a rare transition."""
    frame, rng = table(count=16, trials=80, agent="model-based"), np.random.default_rng(0)
    number = pd.factorize(frame["participant"])[0]
    frame["Age (years)"], frame["group"] = 8 + number, np.where(number % 2, "patient", "control")
    frame["rt2"] = 0.8 - 0.2 * frame["common"].astype(float) + rng.normal(0, 0.1, len(frame))
    path = tmp_path_factory.mktemp("study") / "trials.csv"
    frame.to_csv(path, index=False)
    return path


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
        (["plan", "--participants", "1"], "can't be 1"),
        (["fit", "t.csv", "--model", "hybird"], "no learning rule 'hybird'. Choose from: model-free"),
        (["values", "t.csv", "--model", "broken.py", "--set", "beta=1"], "broken.py, line 2"),
    ],
)
def test_bad_input_exits_2_with_the_cause(tmp_path, monkeypatch, capsys, arguments, message):
    frame = table()
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.loc[1, "reward"] = "x"
    frame.to_csv(tmp_path / "bad.csv", index=False)
    (tmp_path / "broken.py").write_text("import math\nmath.tau(1)\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["mfwm", *arguments])
    with pytest.raises(SystemExit, match="2"):
        main()
    done = capsys.readouterr()
    assert message in done.err and not done.out


def test_stays_imports_neither_the_models_nor_the_dashboard(study):
    script = "import sys; from mfwm.cli import mfwm; mfwm(standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "stays", study], capture_output=True, text=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "mfwm.trials.pairs" in loaded
    assert not loaded & {"mfwm.models", "mfwm.engine", "mfwm.rules", "altair", "streamlit", "cmdstanpy"}


def test_repeated_covariates_add_up(run, study):
    common = [
        "regress",
        study,
        "--varying",
        "intercept",
        "--covariate",
        "Age (years)",
        "--covariate",
        "group",
    ]
    terms = run(*common)[0].set_index("term")["mean"]
    assert {"reward_x_transition_x_Age (years)", "reward_x_transition_x_group"} <= set(terms.index)
    turned = run(*common, "--levels", "group=patient,control")[0].set_index("term")["mean"]
    assert turned["intercept_x_group"] == pytest.approx(-terms["intercept_x_group"], abs=0.04)
    with pytest.raises(InputError, match="for one of the covariates"):
        run(*common, "--cut", "iq=100")


def test_response_times_are_an_outcome(run, study):
    found = run("regress", study, "--outcome", "rt2")[0]
    assert list(found)[:9] == ["subset", "condition", "term", *ESTIMATE]
    assert found.set_index("term").loc["transition", "mean"] == pytest.approx(-0.1, abs=0.015)


def test_fit_compare_and_values_agree(run, study):
    found = run("fit", study, "--model", "model-based+stickiness", "--covariate", "group")[0]
    assert list(found)[:8] == ["model", "parameter", *ESTIMATE] and "beta_x_group" in set(found["parameter"])
    ranking = run("compare", study, "--model", "reward-as-cue", "--model", "model-based")[0]
    assert list(ranking["model"]) == ["model-based", "reward-as-cue"]
    values, notes = run("values", study, "--model", "model-based")
    assert "Sampling" not in notes and len(values) == 16 * 80
    # A fit predicts its own trials better than trials that are left out, by about its number of parameters.
    assert 0 < values["log_likelihood"].sum() - ranking["elpd"][0] < 2 * ranking["p_loo"][0]


def test_values_match_the_reference_likelihoods(run, real, monkeypatch):
    monkeypatch.setattr(options, "read_files", cache(options.read_files))  # each folder is read once
    for row in pd.read_csv(real / "reference" / "likelihoods.csv").itertuples():
        given = [f"--set={assignment}" for assignment in row.parameters.split()]
        found = run("values", real / "data" / row.dataset, "--model", row.model, *given)[0]
        assert list(found)[:5] == ["participant", "condition", "visit", "trial", "log_likelihood"]
        assert found["log_likelihood"].sum() == pytest.approx(row.log_likelihood, abs=0.01), row


def test_a_rule_file_can_be_named_in_three_ways(run, study, tmp_path, monkeypatch):
    file = tmp_path / "my rule.py"
    file.write_text(OWN_RULE)
    with pytest.raises(InputError, match="no learning rule 'repeats'"):
        run("values", study, "--model", "repeats", "--set", "pull=0")
    found = run(
        "values", study, "--model", f"{file}+stickiness", "--set", "pull=1", "--set", "stickiness=-1"
    )[0]
    assert found["log_likelihood"].to_numpy() == pytest.approx(2 * np.log(0.5), abs=1e-5)
    command = ["values", study, "--model", "repeats", "--set", "pull=1"]
    for words in (["--rule", file, *command], [*command, "--rule", file]):
        monkeypatch.setenv("MFWM_RULES", "")
        assert run(*words)[0]["choice_probability"].max() == pytest.approx(1 / (1 + np.exp(-1)), abs=1e-5)


def test_the_manuals_python_example_runs(monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "commands.md").read_text(), re.DOTALL)
    monkeypatch.chdir(ROOT)
    names = {}
    exec(example, names)
    assert names["result"].passed and len(names["agents"].participants) == 50


def test_a_learning_models_covariates_have_slopes_in_each_condition_as_on_the_page(run, tmp_path):
    frame = table(count=6, trials=80, conditions="ab", agent="model-based")
    frame.assign(age=frame["participant"].factorize()[0] % 5).to_csv(tmp_path / "t.csv", index=False)
    rows, _ = run("fit", tmp_path / "t.csv", "--model=model-based+stickiness", "--covariate=age")
    assert list(rows.query("parameter == 'alpha_x_age'")["condition"]) == ["a", "b", "b - a"]
    assert run("lags", tmp_path / "t.csv", "--no-controls")[0].equals(run("lags", tmp_path / "t.csv")[0])


def test_follow_up_options_add_rows_columns_and_files(run, study, tmp_path):
    draws, own = tmp_path / "draws.csv", tmp_path / "own.csv"
    asked = ["--covariate", "group", "--within", "group", "--equivalent", 0.2]
    rows, notes = run("regress", study, *asked, "--draws", draws, "--participant-draws", own)
    rows, saved = rows.set_index([rows["within"].fillna(""), "term"]), pd.read_csv(draws)
    patients = saved["reward"] + saved["reward_x_group"] / 2
    assert rows.loc[("group=patient", "reward"), "mean"] == pytest.approx(patients.mean(), abs=1e-4)
    assert rows.loc[("group=patient", "reward"), "p_equivalent"] == pytest.approx(
        (patients.abs() < 0.2).mean(), abs=1e-3
    )
    assert list(saved.columns[:2]) == [".chain", ".iteration"] and "when group is patient" in notes
    assert pd.read_csv(own).filter(like="own_reward[").shape[1] == 16

    both, _ = run("regress", study, "--within", "reward", "--skip-first", 10, "--with-and-without")
    assert set(both["exclusions"]) == {"with", "without"} and {"reward=0", "reward=1"} <= set(both["within"])
    with pytest.raises(InputError, match="no group to take simple effects within"):
        run("regress", study, "--within", "group")


def test_quality_groups_and_table_one_need_no_fit(run, study):
    rows, _ = run("quality", study, "--max-one-response", 0.6)
    assert len(rows) == 16 and (rows["excluded"].notna() == (rows["one_response_share"] > 0.6)).all()
    assert run("stays", study, "--by", "Age (years)=12")[0].groupby("group")["pairs"].sum().to_dict() == {
        "under 12": 4 * 79,
        "12 and over": 12 * 79,
    }
    assert run("table-one", study, "--by", "group")[0].iloc[0].tolist() == ["Participants", "8", "8", "16"]
