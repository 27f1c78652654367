"""Quality, results with and without the exclusions, Table 1 and the methods."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import studies
import support

from mfwm.analysis.follow_up.equivalence import Equivalence
from mfwm.analysis.follow_up.sampling import Sampling
from mfwm.analysis.follow_up.simple_effects import SimpleEffects
from mfwm.analysis.grouping import Grouping
from mfwm.analysis.kept import Together
from mfwm.analysis.manuscript.methods import Methods
from mfwm.analysis.manuscript.table_one import TableOne
from mfwm.analysis.quality import Quality
from mfwm.analysis.registry import answer, gather
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.with_and_without import WithAndWithout
from mfwm.engine.fits import fit
from mfwm.errors import InputError
from mfwm.models import draws
from mfwm.models.covariates import Covariates
from mfwm.models.regression import Regression
from mfwm.models.request import Request
from mfwm.report import html
from mfwm.sharing import study
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.trials.exclusions import Exclusions, apply, excluded

CLINIC = studies.clinic()
RULES = Exclusions(max_one_response=0.56, by_hand=("who-0005",))
BY_GROUP = Regression(covariates=Covariates(formula="group"))


def test_quality_equals_a_plain_count():
    frame = support.with_misses(support.table(count=4, trials=80, spread=1))
    frame["rt1"] = np.random.default_rng(0).uniform(0.05, 1, len(frame))
    data = support.data_of(frame)
    rows = Quality().section(data, {}).printed.set_index("participant")
    for who, own in frame.groupby("participant"):
        done = own[own["missed"] == 0]
        chance = done.filter(like="reward_prob").to_numpy(float).mean()
        expected = {
            "missed_share": own["missed"].mean(),
            "one_response_share": done["choice"].value_counts(normalize=True).max(),
            "fast_share": (done["rt1"] < 0.15).mean(),
            "reward_rate": done["reward"].mean(),
            "chance_reward_rate": chance,
            "performance": done["reward"].mean() - chance,
        }
        assert rows.loc[who, list(expected)].to_dict() == pytest.approx(expected)
    limit = rows["performance"].median()
    assert set(excluded(data, Exclusions(min_performance=limit))["participant"]) == set(
        rows.index[rows["performance"] < limit]
    )
    assert (
        Scores(fitted=False).section(data, {}).printed["performance"].tolist() == rows["performance"].tolist()
    )


@pytest.mark.parametrize("task", ["daw", "points", "blocks", "working-memory"])
def test_random_choices_earn_what_chance_is_said_to(task):
    blind = dict.fromkeys(["beta", "beta2"] if task == "daw" else ["beta"], 1e-6)
    data = support.agents(task, 200, 100, agent="model-free", spread=0, **blind)
    performance = Quality().section(data, {}).printed["performance"]
    assert abs(performance.mean()) < 3 * performance.sem()


def test_rules_are_tried_without_being_applied_and_everyone_is_shown():
    assert Quality(trying=RULES).section(CLINIC, {}).findings[0].startswith("These rules would leave out")
    rows = Quality().section(apply(CLINIC, RULES), {}).printed
    assert rows["participant"].nunique() == 40
    assert set(rows.loc[rows["excluded"] == "", "participant"]) == set(apply(CLINIC, RULES).participants)
    assert rows["chance_reward_rate"].isna().all()
    with pytest.raises(InputError, match="no reward probabilities"):
        apply(CLINIC, Exclusions(min_performance=0))


def test_table_one_counts_each_person_once():
    table = (
        TableOne(by=Grouping(name="group"), covariates=("age", "IQ", "site"))
        .section(CLINIC, {})
        .printed.set_index("Measure")
    )
    patients = CLINIC.covariates.groupby("participant").first().query("group == 'patient'")
    assert table.loc["Participants"].tolist() == ["20", "20", "40"]
    assert table.loc["age", "group: patient"] == f"{patients['age'].mean():.1f} ({patients['age'].std():.1f})"
    assert table.loc["IQ: unknown"].tolist() == ["1 (5%)", "1 (5%)", "2 (5%)"]
    assert table.loc["site: Oslo", "group: patient"].startswith(f"{(patients['site'] == 'Oslo').sum()} (")
    assert table.loc["Completed trials", "Everyone"] == "240 (0)"
    by_drug = TableOne(by=Grouping(name="drug")).section(CLINIC, {}).printed.set_index("Measure")
    assert by_drug.loc["Completed trials"].tolist() == ["120 (0)", "120 (0)", "240 (0)"]


def test_with_and_without_are_the_two_plain_results():
    data, both = apply(CLINIC, RULES), WithAndWithout.around(Compare())
    rows = both.section(data, gather(both, data, fit).fits).printed
    for name, version in [("with", data), ("without", CLINIC)]:
        assert (
            rows.loc[rows["exclusions"] == name, "mean"].tolist()
            == fit(Request(version, Regression())).table()["mean"].tolist()
        )
    with pytest.raises(InputError, match="no exclusion to lift"):
        both.check(CLINIC)


def test_every_new_result_is_shared_without_ids_and_with_the_true_counts():
    entry = datasets.save(replace(CLINIC, simulated=False), About(name="Follow-up", exclusions=RULES))
    data, group = entry.analysed(), Grouping(name="group")
    analyses = [
        Quality(),
        TableOne(by=group, covariates=("age",)),
        Methods(models=(BY_GROUP, Regression())),
        Compare(by=group),
        Compare(by=Grouping(name="participant")),
        Slowing(by=Grouping(name="participant")),
        SimpleEffects(model=BY_GROUP, within=("group", "reward")),
        Equivalence(model=BY_GROUP, bound=0.1),
        Sampling(model=BY_GROUP),
        WithAndWithout.around(Compare(), by_hand_too=False),
    ]
    gather(Together(analyses=tuple(analyses)), data, fit)
    shared = support.shared_with(entry, analyses)
    report, packed = html.report(shared), study.to_bytes(shared)
    with zipfile.ZipFile(io.BytesIO(packed)) as files:
        assert "who-0" not in report and not any(b"who-0" in files.read(name) for name in files.namelist())
    left = len(data.participants)
    assert "came from 40 participants" in report and "1 participant was excluded by hand" in report
    assert f"{40 - left} of the 40 were excluded, which left {left}" in report
    assert f"leave out {40 - left} of 40" in report and "levels of group, between participants" in report
    assert report.count("We analysed whether") == 1 and "with the following additions" in report
    assert "−0.5 for control and +0.5 for patient" in report and "Carpenter et al., 2017" in report
    assert list(study.read(packed, "study").held.stored.covariates.columns) == ["group", "age"]

    carried = shared.fits[Request(shared.data, BY_GROUP)]
    own, estimates = (
        draws.participant_draws(carried, shared.data),
        carried.table("participants").query("term == 'intercept'"),
    )
    means = own[[f"own_intercept[{who}]" for who in shared.data.participants]].mean()
    assert np.corrcoef(means, estimates["mean"])[0, 1] > 0.98
    with pytest.raises(InputError, match="excluded by hand"):
        support.shared_with(entry, [WithAndWithout.around(Compare())])


def test_the_manuals_python_runs(monkeypatch, capsys):
    root = Path(__file__).parents[2]
    monkeypatch.chdir(root)
    exec((root / "docs" / "follow-up.md").read_text("utf-8").split("```python")[-1].split("```")[0], {})
    assert "after no reward" in capsys.readouterr().out


def test_table_one_leaves_out_what_could_name_someone():
    assert TableOne.usual(CLINIC, "bridge").covariates == ("group", "drug", "age", "IQ", "site")


def test_levels_that_differ_between_the_samples_are_not_compared():
    both = WithAndWithout.around(
        SimpleEffects(model=Regression(covariates=Covariates(formula="age")), within=("age",))
    )
    assert not any("intervals" in sentence for sentence in answer(both, apply(CLINIC, RULES)).findings)
