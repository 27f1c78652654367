"""Plans' names, identities and old results. The runs here are written by hand, so no Stan is needed."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import agents, shared_with

from mfwm.agents import simulate
from mfwm.agents.simulate import Population
from mfwm.analysis import registry
from mfwm.errors import ChangedError
from mfwm.models.regression import Regression
from mfwm.planning import running, runs, saved, summaries
from mfwm.planning.plans import Precision
from mfwm.report import html
from mfwm.rules import finding
from mfwm.sharing import study
from mfwm.store import datasets
from mfwm.tasks import TASKS

FORMAT_1 = Path(__file__).parents[1] / "sharing" / "format-1" / "lab" / "home" / "plans"
RULE = Path(__file__).with_name("own_rule.py").read_text()


def precision(agent="hybrid", **settings):
    populations = {"first": Population(agent=agent), "second": Population(agent="model-based")}
    sizes = {"participants": (8,), "trials": (100,), "repetitions": 3}
    return Precision(task=TASKS["daw"], populations=populations, **{**sizes, **settings})


def finish(plan, seconds=1):
    intervals = [(1, 0.5, 1.5, True), (0, -1, 1, True), (9, 8, 10, False)]
    for step, values in zip(running.steps(plan), intervals, strict=False):
        row = dict(zip(["mean", "lower", "upper", "passed"], values, strict=True))
        runs.write(runs.file(step.identity, step.run), {"rows": [row], "seconds": seconds})


def test_runs_that_fail_their_diagnostics_are_counted_apart(home):
    finish(plan := precision())
    results = summaries.planned("A", plan.heading(), running.standing(plan).rows).results()
    columns = ["runs", "failed_diagnostics", "width", "width_mcse", "excludes_zero"]
    assert results.printed[columns].iloc[0].tolist() == [2, 1, 1.5, 0.5, 0.5]
    assert "With 8 participants in each group and 100 trials" in results.findings[0]
    assert "In 1 of 3 runs a fit failed" in results.findings[-1]


def test_the_time_left_comes_from_the_runs_that_were_timed(home):
    finish(precision(), seconds=100)
    left = running.standing(precision(repetitions=1003))
    assert left.done == 3 and left.seconds_left == pytest.approx(100_000 / running.cores(), rel=0.01)


def identity(plan):
    runs._identity.cache_clear()
    return runs.identity_of(plan)


def test_identity_follows_the_simulator_and_the_priors_but_not_sizes_or_new_settings(monkeypatch):
    before = identity(precision())
    assert identity(precision(participants=(5, 50), trials=(30,), repetitions=9)) == before
    assert identity(precision(correlation=0.0)) != before
    swapped = precision().but(populations=dict(reversed(precision().populations.items())))
    assert identity(swapped) != before

    class Later(Precision):
        new_setting: int = 0

    with monkeypatch.context() as patch:
        patch.setattr(runs.PLAN, "validate_json", Later.model_validate_json)
        assert identity(Later(**dict(precision()))) == before
    with monkeypatch.context() as patch:
        patch.setattr(Regression, "definition", lambda self, data: {"prior": "another"})
        assert identity(precision()) != before
    play = simulate.play
    monkeypatch.setattr(
        simulate, "play", lambda rule, p, *rest: play(rule, {**p, "beta": 1.1 * p["beta"]}, *rest)
    )
    assert identity(precision()) != before
    runs._identity.cache_clear()


def test_editing_or_losing_a_rule_turns_its_runs_into_earlier_results(home):
    finding.folder().mkdir(parents=True)
    (file := finding.folder() / "mine.py").write_text(RULE)
    mine = saved.save(plan := precision("mine"), "Mine")
    finish(plan)
    assert running.standing(plan).done == 3 and not saved.earlier(mine)
    file.write_text(RULE.replace("5 *", "6 *"))
    assert running.standing(plan).done == 0 and saved.earlier(mine)[0].table[0]["width"] == 1.5
    file.unlink()
    assert len(saved.earlier(saved.find("Mine"))) == 1


def test_rename_change_copy_and_delete(home):
    first = saved.save(plan := precision(), "Grant")
    finish(plan)
    assert saved.save(plan).id == first.id
    copy = saved.save(plan.but(repetitions=4), "Grant")
    assert copy.name == "Grant (2)" and running.standing(copy.plan).done == 3
    changed = saved.save(plan.but(seed=2), "Thesis", replacing=first)
    assert saved.find(first.id).name == "Thesis" and running.standing(changed.plan).done == 0
    assert "The seed is 1." in saved.earlier(changed)[0].heading.description
    saved.delete(changed)
    assert running.standing(copy.plan).done == 3
    saved.delete(copy)
    assert not list(runs.root().rglob("*.json"))


@pytest.mark.parametrize(
    "content",
    ["{", "[]", '{"format": 1}', '{"format": 99}', '{"format": 2, "name": "a", "plan": {"kind": "x"}}'],
)
def test_a_bad_file_hides_no_other_plan(home, content):
    good = saved.save(precision())
    (bad := runs.root() / "bad.json").write_text(content)
    found, unreadable = saved.listing()
    assert found == [good] and list(unreadable) == [bad] and bad.read_text() == content


def test_format_1_plans_get_stickiness_and_keep_their_runs(home):
    shutil.copytree(FORMAT_1, runs.root())
    found, unreadable = saved.listing()
    assert len(found) == 4 and not unreadable and saved.listing()[0] == found
    assert all(running.standing(each.plan).done == 0 for each in found)

    by_hand = saved.find("precision, 2027-01-01 03:13:29")
    assert by_hand.plan.populations["first"].values == {"w": 0.3, "stickiness": 5 * 0.2}
    assert by_hand.plan.regression.varying == "independent"
    assert "same key" not in " ".join(by_hand.notes)  # with one initial state, a key is an aim
    (earlier,) = saved.earlier(by_hand)
    old = pd.DataFrame(json.loads(file.read_text())["rows"][0] for file in FORMAT_1.glob("runs/*.json"))
    assert earlier.table[0]["runs"] == 2 and earlier.table[0]["contrast"] == pytest.approx(old["mean"].mean())
    assert "perseveration 0.2" in " ".join(earlier.heading.description)

    from_fit = saved.find("precision, 2027-01-01 03:13:32").plan.populations["first"]
    assert (from_fit.values["stickiness"], from_fit.sds["stickiness"]) == (0.35, 0.05)  # of 0.4 and 0.3


def test_a_format_1_plan_with_four_states_says_that_the_meaning_differs(home):
    content = json.loads((FORMAT_1 / "c608f212fbec876c4f0165d6116c59d5.json").read_text())
    content["plan"]["task"] = TASKS["working-memory"].model_dump()
    content["plan"]["populations"]["hybrid"]["values"]["beta"] = 3
    runs.write(runs.root() / "a1.json", content)
    (found,) = saved.listing()[0]
    assert found.plan.populations["hybrid"].values["stickiness"] == 0.6
    assert "favoured the same key" in " ".join(found.notes)


def test_an_attached_plan_reaches_the_report_and_the_study_file(home):
    finish(plan := precision())
    results = summaries.planned("Next study", plan.heading(), running.standing(plan).rows)
    shared = shared_with(datasets.save(agents(), datasets.About(name="Pilot")), [results])
    report = html.report(shared)
    assert "Study plan: Next study" in report and "is 1.50 wide" in report
    opened = study.read(study.to_bytes(shared, []), "study.mfwm")
    assert [registry.parse(each.settings) for each in opened.held.about.kept] == [results]


def test_a_rename_needs_no_rule_and_a_change_from_an_older_version_is_refused(home):
    finding.folder().mkdir(parents=True)
    rule = Path(shutil.copy(Path(__file__).with_name("own_rule.py"), finding.folder()))
    (name,) = finding.own_rules()[0]
    own = Population(agent=name, spread=0.5)
    plan = Precision(
        task=TASKS["daw"], populations={"a": own, "b": own}, participants=(5,), trials=(50,), repetitions=1
    )
    stale = saved.save(plan, "Old name")
    renamed = saved.rename(stale, "Another name")
    with pytest.raises(ChangedError):
        saved.save(plan.but(seed=7), replacing=renamed, began_from=stale.revision)
    rule.unlink()
    assert saved.rename(renamed, "New name").plan == saved.find("New name").plan == plan
