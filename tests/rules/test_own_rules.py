import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rules.test_kernels import DESIGNS, assert_close, from_kernel, natural, random_point
from support import agents, mfwm, printed

from mfwm.agents.values import trial_values
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.rules import Prior, Table, finding, mistakes, names_for, rule_labels, rule_named
from mfwm.tasks import TASKS

MANUAL = (Path(__file__).parents[2] / "docs" / "rules.md").read_text()
(EXAMPLE,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


@pytest.fixture(autouse=True)
def no_named_files(home, monkeypatch):
    monkeypatch.setenv(finding.NAMED_FILES, "")


def in_the_folder(text, name="mine.py"):
    finding.folder().mkdir(parents=True, exist_ok=True)
    (finding.folder() / name).write_text(text)


def test_the_manuals_example_is_simulated_and_recovered(tmp_path):
    (tmp_path / "wins.py").write_text(EXAMPLE)
    simulate, fit = re.findall(r"^mfwm (.*wins\.py.*)$", MANUAL, re.MULTILINE)
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    arguments, _, out = simulate.partition(" > ")
    (tmp_path / out).write_text(
        mfwm(*arguments.split(), "--spread=0.3", cwd=tmp_path, env=environment).stdout
    )
    found = printed(*fit.split(), cwd=tmp_path, env=environment).set_index("parameter")["mean"]
    assert list(found[["alpha_win_mean", "alpha_loss_mean"]]) == pytest.approx([0.7, 0.3], abs=0.1)


def test_a_rule_in_the_folder_is_found_and_takes_modifiers():
    in_the_folder(EXAMPLE)
    in_the_folder("this is not Python", "broken.py")
    assert "wins-and-losses" in names_for(TASKS["daw"].form)
    assert "stickiness" in rule_named("wins-and-losses+stickiness").parameters_for(False)
    assert "broken.py, line 1" in finding.problems()[0]


def test_an_edit_changes_a_fits_identity():
    model, data = Learning(name="wins-and-losses+forgetting"), agents()
    in_the_folder(EXAMPLE)
    before = model.definition(data)
    in_the_folder(EXAMPLE.replace("error > 0", "error > 0.1"))
    assert model.definition(data) != before


def test_a_built_in_rules_identity_follows_what_it_does_and_not_its_wording():
    hybrid = rule_named("hybrid")

    def other_order(self, p, trial):
        self.learn_v(trial, p["alpha2"])
        self.learn_q(trial, p["alpha1"], p["lambda"])

    wider = (*hybrid.parameters[:-1], replace(hybrid.parameters[-1], prior=Prior(0, 3, 1)))
    assert type("Reworded", (hybrid,), {"belief": "Other words."}).digest() == hybrid.digest()
    assert type("Reordered", (hybrid,), {"learn": other_order}).digest() != hybrid.digest()
    assert type("Wider", (hybrid,), {"parameters": wider}).digest() != hybrid.digest()


def test_a_name_is_never_run_as_a_file(tmp_path):
    file = tmp_path / "rule.py"
    file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="There is no learning rule"):
        Learning(name=str(file)).check(agents())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("def learn(self, p, trial):", "def learn(self, p, trial)", "line 18: expected ':'"),
        ('p["alpha_loss"])', 'p["alpha_lose"])', "line 21: the rule declares no parameter 'alpha_lose'"),
        (
            'where(error > 0, p["alpha_win"], p["alpha_loss"])',
            "0.5 if error > 0 else 0.1",
            "line 21: .* where",
        ),
        ("alpha = where(", "alpha = __import__('numpy').where(", "line 21: .*can't use NumPy"),
        ("self.planned_advantage(trial)", "trial.reward", "line 16: trial.reward isn't known before"),
        ('return p["beta"]', 'p["beta"]', "line 14: logit must return a finite number"),
        ("self.record(reward_prediction_error=error)", "self.last = error", "line 18: self.last is assigned"),
        ("value = self.V[trial.final, trial.option]", "value = self.V[trial.final]", "line 19: .*2 indices"),
        ("self.planned_advantage(trial)", "self.V[2, 0]", "line 16: .*from 0 to 1 here, so it can't be 2"),
        (
            "value + alpha * error",
            "__import__('mfwm.rules').rules.Table(10**9, 10**9)",
            "line 22: .*1,024 cells",
        ),
        ("default=0.7", "default=7", "line 9: .*alpha_win must be from 0 to 1"),
        ('"wins-and-losses"', '"hybrid"', "already has 'hybrid'"),
        ("(Rule)", "", "defines no rule"),
    ],
)
def test_a_mistake_gets_its_line(tmp_path, right, wrong, message):
    assert right in EXAMPLE
    (tmp_path / "wins.py").write_text(EXAMPLE.replace(right, wrong))
    with pytest.raises(InputError, match=f"wins.py.*{message}"):
        finding.use_file(tmp_path / "wins.py")


EVERYTHING = """
from mfwm.rules import *

class Everything(Rule):
    name = "everything"
    parameters = [rate("a", "", ""), temperature("b", "", ""), weight("c", "", "")]

    def start(self):
        self.surprise = Table(start=1)
        self.count = Table(self.states, 2, start=0)

    def logit(self, p, trial):
        bonus = log(1 + self.count[trial.state, 1]) - (1 + self.count[trial.state, 0]) ** -0.5
        habit = 0.3 * trial.previous_rewarded
        return p["b"] * self.planned_advantage(trial) + p["c"] * minimum(bonus, 1) + habit

    def learn(self, p, trial):
        error = trial.reward - self.V[trial.final, trial.option]
        self.learn_v(trial, p["a"] * exp(-self.surprise.value) ** p["a"])
        self.surprise.value += (abs(error) + error**2 - self.surprise.value) / (2 + 2 ** p["a"])
        expected = (trial.reward > 0) & trial.common | trial.first
        self.count[trial.state, trial.choice] += where(expected, p["a"], 1)
"""


def test_every_operation_gives_the_same_on_arrays_and_in_the_kernel():
    in_the_folder(EVERYTHING)
    rule, data = rule_named("everything"), DESIGNS["three states"]
    point = random_point(rule, data, 0.7)

    def by_run(at):
        found = trial_values(data, rule, natural(rule, data, at.T)).query("not missed == 1")
        return found.groupby(["participant", "visit"])["log_likelihood"].sum().to_numpy()

    slopes = [(by_run(point + step) - by_run(point - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert_close(from_kernel(rule, data, point, 4), (by_run(point).sum(), np.column_stack(slopes)))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hybird", "no learning rule 'hybird'. Choose from: model-free"),
        ("hybrid+habit", "no modifier 'habit'"),
        ("model-based+first-letter", "has no model-free part"),
        ("first-letter+second-letter", "two views"),
        ("reward-as-cue", "needs a task with one initial state"),
    ],
)
def test_a_wrong_name(name, message):
    with pytest.raises(InputError, match=message):
        rule_named(name, TASKS["working-memory"].form)


@pytest.mark.parametrize("task", ["daw", "working-memory"])
@pytest.mark.parametrize(
    "advantage",
    [
        "trial.reach * (maximum(self.V[0, 0], self.V[0, 1]) - maximum(self.V[1, 0], self.V[1, 1]))",
        "(self.planned_values(trial)[0] - self.planned_values(trial)[1])",
        "trial.reach * (self.final_values()[0] - self.final_values()[1])",
    ],
)
def test_each_documented_way_to_a_choices_value_works_with_one_option_or_two(task, advantage):
    def likelihoods(text):
        in_the_folder(text)
        rule = rule_named("wins-and-losses")
        values = {name: each.default for name, each in rule.parameters_for(task == "daw").items()}
        return trial_values(agents(task), rule, values)["log_likelihood"].to_numpy()

    spelt_out = EXAMPLE.replace("import Rule,", "import Rule, maximum,")
    spelt_out = spelt_out.replace("self.planned_advantage(trial)", advantage)
    assert likelihoods(spelt_out) == pytest.approx(likelihoods(EXAMPLE))


@pytest.mark.parametrize("line", ["class WinsAndLosses", "        value = self.V"])
def test_an_endless_loop_is_refused_with_its_line(line, monkeypatch):
    monkeypatch.setattr(mistakes, "MOST_SECONDS", 0.5)
    in_the_folder(EXAMPLE)
    assert not finding.problems()  # and SymPy is now imported
    indent = line[: len(line) - len(line.lstrip())]
    in_the_folder(EXAMPLE.replace(line, f"{indent}while True: pass\n{line}"))
    (problem,) = finding.problems()
    assert re.search(r"mine.py, line (4|19): .* a loop that never ends", problem)
    assert "hybrid" in names_for(TASKS["daw"].form)


def test_each_rule_has_its_own_words_for_a_parameter():
    for name, label in (("one", "Loss aversion"), ("other", "Decay")):
        text = EXAMPLE.replace("alpha_loss", "lambda").replace("Learning rate, losses", label)
        in_the_folder(text.replace("wins-and-losses", name), f"{name}.py")
    words = [
        rule_labels.parameter("lambda_mean", rule) for rule in ("one+stickiness", "other", "hybrid", "absent")
    ]
    assert [each.removesuffix(", group mean") for each in words] == [
        "Loss aversion",
        "Decay",
        "Eligibility trace λ",
        "Lambda",
    ]


def test_a_negative_index_is_written_where_it_is_read():
    cells = Table(2)
    cells[-1] = 0.9
    assert cells.value == [0.5, 0.9]
