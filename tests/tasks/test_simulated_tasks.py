"""Points, blocks, moderators, runs and forced choices, on simulated agents with known answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import agents, data_of, mfwm, printed, shared_with

from mfwm.agents import fitted
from mfwm.agents.simulate import Population, simulate
from mfwm.agents.task import own_task
from mfwm.analysis import each_subject, reversals, statistics
from mfwm.analysis.lags import Lags
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.values import TrialValues
from mfwm.analysis.registry import gather
from mfwm.analysis.reliability.agreement import Reliability
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.simulated import payoff
from mfwm.analysis.stays.compare import Compare, PanelName
from mfwm.engine import fits, programs, results
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import timed
from mfwm.models.request import Request
from mfwm.report import html
from mfwm.rules import adapted, rule_named
from mfwm.rules.library.model_based import ModelBased
from mfwm.sharing import study
from mfwm.store import datasets
from mfwm.store.datasets import NOTHING_LEFT_OUT, About, Held
from mfwm.tasks import TASKS
from mfwm.tasks.environment import Blocks
from mfwm.tasks.task import Points
from mfwm.trials import exclusions
from mfwm.trials.exclusions import Exclusions
from mfwm.trials.moderators import moderators
from mfwm.trials.pairs import pairs
from mfwm.trials.sequences import sequences
from mfwm.trials.table import REWARD_PROBS, trial_table

STAKES = TASKS["points"].but(stakes=(1, 5), trials=200)
REVERSING = TASKS["blocks"].but(blocks=Blocks(reversals=0.5))


def played(task, count=40, agent="hybrid", spread=0.0, seed=1, **values):
    return simulate({"all": Population(agent=agent, values=values, spread=spread)}, task, count, seed)


def changed(data, **columns):
    return replace(data, trials=trial_table(data.trials.assign(**columns)))


@pytest.mark.parametrize("name", TASKS)
def test_agents_are_known_to_have_played_their_task(name):
    data = agents(name, count=30, trials=200)
    assert data.task == TASKS[name].form == own_task(data).form and data.task.name == name


def test_points_are_whole_and_drift_within_their_range():
    trials = played(TASKS["points"], 200).trials
    points = 9 * trials["reward_prob_a1"] - 4
    assert set(trials["reward"]) == set(points.round(9)) == set(range(-4, 6)) and trials["common"].all()
    steps = points.groupby(trials["participant"]).diff()[points.shift().between(0, 1)]
    assert steps.std() == pytest.approx(2, abs=0.1)


def test_only_planning_carries_a_reward_to_the_other_initial_state():
    def reward_effect(agent, step):
        data = played(TASKS["points"].but(points=Points(step=step)), 400, agent)
        table = statistics.pooled(data, Regression(subset="different-state"))
        return table.set_index("term").loc["reward", "estimate"]

    # In huge steps, one trial's points say nothing of the next one's.
    assert reward_effect("model-based", 100) > 0.8 and abs(reward_effect("model-free", 100)) < 0.1
    assert reward_effect("model-based", 2) > 2 * reward_effect("model-free", 2) > 0.6  # as the pages warn


def test_planning_earns_more_on_the_points_task_and_next_to_nothing_on_daws():
    points, daw = (payoff.gains(TASKS[name]).set_index("w").loc[1] for name in ("points", "daw"))
    assert points["lower"] > 1.5 and daw["upper"] < 1 and points["mean"] > 3 * daw["mean"]


@pytest.mark.parametrize("slope", [2, 0])
def test_w_at_low_and_high_stakes_is_recovered(slope):
    data = played(STAKES, spread=0.4, w=0.5, w_x_stake=slope, **{"lambda": 0.6})
    fit = fits.fit(Request(data, Learning(name="hybrid", moderators=("stake",))))
    rows = fit.table().set_index("parameter")
    assert fit.passed and rows.loc["w_x_stake", "lower"] < slope < rows.loc["w_x_stake", "upper"]
    assert rows.loc["logit_w_mean", "lower"] < 0 < rows.loc["logit_w_mean", "upper"]
    assert (rows.loc["w_x_stake", "lower"] > 0) == bool(slope)


def test_a_pair_takes_the_moderator_of_its_second_trial():
    data = played(STAKES, 400, w_x_stake=6)
    found = statistics.pooled(data, Regression(subset="different-state", moderators=("stake",))).set_index(
        "term"
    )
    assert found.loc["reward_x_stake", "estimate"] > 5 * found.loc["reward_x_stake", "se"]


def test_a_moderator_that_is_a_number_gives_the_plain_logistic_fit():
    data = agents(count=8, trials=150)
    model = Regression(controls=False, moderators=("progress",))
    assert len(model.cells(data).predictors) == 8  # each participant lists their own cells
    found, progress = pairs(data, "all"), np.tile(np.linspace(-0.5, 0.5, 150)[1:], 8)
    x = np.column_stack(
        [np.ones(len(found)), found["reward"], found["transition"], found["reward"] * found["transition"]]
    )
    x = np.hstack([x, x * progress[:, None]])
    plain = statistics.logistic_fit(x, np.ones((1, len(x))), found["stay"].to_numpy(float)[None], 5)[0][0]
    np.testing.assert_allclose(statistics.pooled(data, model)["estimate"], plain, atol=1e-6)


def test_conditions_that_alternate_are_a_moderator():
    data = played(STAKES, 4)
    load = (
        data.trials["moderator:stake"]
        .map({1: "easy", 5: "hard"})
        .astype(pd.CategoricalDtype(["easy", "hard"]))
    )
    alternating, model = changed(data, condition=load), Learning(name="hybrid", by_condition=True)
    model.check(alternating)
    assert "w_x_condition" in model.hierarchy(alternating).names
    assert np.array_equal(moderators(alternating, ("condition",)).codes, moderators(data, ("stake",)).codes)


def test_a_fit_answers_only_for_its_own_moderators_values_and_others_ignore_them():
    data, model = played(STAKES, 6), Regression(moderators=("stake",), varying="intercept")
    other = changed(data, **{"moderator:stake": data.trials["moderator:stake"][::-1].to_numpy()})
    fits.fit(Request(data, model))
    assert other.digest == data.digest and results.load(Request(other, model)) is None
    assert Request(other, model) != Request(data, model)


def test_pairs_end_at_a_new_run_and_learning_does_not():
    data = agents(count=2, trials=60)
    in_runs = changed(data, run=((data.trials["trial"] - 1) // 20).astype(str))
    assert (len(pairs(data, "all")), len(pairs(in_runs, "all"))) == (2 * 59, 2 * 57)
    assert list(sequences(in_runs).length) == [60, 60]
    assert "needs a second visit" in Reliability().section(in_runs, {}).findings[-1]


def test_no_pair_ends_in_a_forced_choice_and_agents_are_forced_with_the_subjects():
    data = played(TASKS["blocks"].but(forced=0.25, visits=3, trials=100), 2)
    forced = data.flagged("forced")
    assert forced.mean() == pytest.approx(0.25, abs=0.05) and len(data.visits) == 6
    assert len(pairs(data, "all")) == (~forced & (data.completed["trial"] > 1)).sum()
    stand_ins = fitted.stand_in_agents(data, "model-free", trials=600)
    assert stand_ins.events.choice[stand_ins.flagged("forced")].sum() == data.events.choice[forced].sum()


def test_stickiness_does_not_flip_when_the_transitions_reverse(tmp_path):
    table = printed(
        "simulate",
        "--task=blocks",
        "--reversals=1",
        "--agent=model-free+stickiness",
        "--set=beta=0",
        "--set=stickiness=3",
        "--agents=20",
    )
    table.to_csv(file := tmp_path / "trials.csv", index=False)
    values = printed("values", file, "--model=model-free+stickiness", "--set=beta=0", "--set=stickiness=3")
    repeats = (table["choice"] == table["choice"].shift()) & (table["trial"] > 1)
    assert values["choice_probability"][repeats].between(0.95, 0.96).all()
    assert "Use hybrid+learnt-transitions" in mfwm("fit", file, "--model=hybrid", expect=2).stderr
    assert "are certain" not in mfwm("reversals", file).stderr


def test_every_account_that_plans_must_learn_transitions_that_reverse():
    for name in [
        "model-free",
        "reward-as-cue",
        "model-based",
        "hybrid",
        "latent-state",
        "transition-dependent",
    ]:
        plans = name not in ("model-free", "reward-as-cue")
        assert adapted(name, REVERSING.form) == name + "+learnt-transitions" * plans
        assert rule_named(adapted(f"{name}+bias+choice-trace", REVERSING.form), REVERSING.form)


def test_a_block_that_waits_for_good_performance_ends_sooner_for_better_learners():
    task = TASKS["blocks"].but(blocks=Blocks(shortest=5, longest=5, criterion=0.8))
    good, random = (reversals.around_reversals(played(task, beta=beta)) for beta in (10, 0))
    assert good["start"].nunique() > 5 * random["start"].nunique()
    assert good.query("trial == -5")["correct"].all()  # the choice that reached the criterion


def test_correct_choices_drop_at_either_kind_of_reversal_and_recover():
    data = played(REVERSING, 100, "model-based+learnt-transitions", beta=15)
    curves = reversals.curves(data).set_index(["reversal", "trial"])["mean"]
    for kind in (reversals.SWAP, reversals.REVERSAL):
        assert curves[kind, -1] > 0.7 and curves[kind, 19] > 0.65
        assert curves[kind, 0] == pytest.approx(1 - curves[kind, -1], abs=0.06)  # nobody knows yet
    with pytest.raises(InputError, match="no blocks"):
        reversals.Reversals().check(agents(count=30, trials=200))


@pytest.mark.parametrize("payoffs_known", [True, False])
def test_the_true_account_reproduces_the_stays_on_the_points_task(payoffs_known):
    data = played(TASKS["points"], 30, "model-based+stickiness", spread=0.3)
    if not payoffs_known:
        data = changed(data, best_state=None, **dict.fromkeys(REWARD_PROBS, np.nan))
    analysis = Accounts(names=("model-based+stickiness",))
    assert "no clear departure" in analysis.section(data, gather(analysis, data, fits.fit).fits).findings[0]


def test_a_rules_fingerprint_sees_what_it_does_with_graded_rewards():
    class Squared(ModelBased):
        def learn(self, p, trial):
            super().learn(p, replace(trial, reward=trial.reward**2))

    assert Squared.digest() == ModelBased.digest() and Squared.digest(True) != ModelBased.digest(True)


def test_fits_that_earlier_releases_stored_still_know_their_program():
    assert programs.source_digest(Regression.program) == "1484913eb7c6251c13de7d5e207a5536"
    assert programs.source_digest(Learning.program) == "d3e84861a85697be7fc9356adbe1a214"


def test_tasks_with_different_terms_share_no_panels():
    other = Held(agents("daw"), About(name="Daw's"), NOTHING_LEFT_OUT)
    comparison = Compare(beside=[PanelName(data_set="x", condition="all")], others={"x": other})
    with pytest.raises(InputError, match="different terms"):
        comparison.check(agents("points"))


def test_only_the_moderators_in_use_are_shared_and_runs_lose_their_labels(home):
    data = played(STAKES, 6)
    run = np.where(data.trials["trial"] > 100, "scan 14:55", "scan 14:20")
    data = changed(data, run=run, **{"moderator:clock": 1_700_000_000.0 + np.arange(len(run))})
    entry = datasets.save(data, About(name="Mine"))
    comparison = Compare(regression=Regression(moderators=("stake",), varying="intercept"), subsets=("all",))
    gather(comparison, entry.analysed(), fits.fit)
    opened = study.read(study.to_bytes(shared_with(entry, [comparison])), "a").add_to_store().analysed()
    assert list(opened.trials.columns[-3:]) == ["run", "key", "moderator:stake"] and opened.reward_range == (
        -4,
        5,
    )
    assert set(opened.trials["run"]) == {"1", "2"} and not gather(comparison, opened).missing


def test_results_say_subjects_and_leave_the_users_own_words(home):
    task = TASKS["blocks"].but(visits=6, trials=100)
    data = simulate(
        {"people trained": Population(agent="hybrid"), "naive": Population(agent="hybrid")}, task, 2
    )
    entry = datasets.save(data, About(name="Mice", subjects=True))
    kept = [Lags(), reversals.Reversals(), Scores(fitted=False), Reliability(fitted=False)]
    for analysis in kept:
        section = analysis.result(entry.analysed(), {})
        said = " ".join([section.title, *section.findings, *section.notes, *section.methods])
        assert "subject" in said and "articipant" not in said
    assert "people trained" in html.report(shared_with(entry, kept))


def test_earlier_trials_judge_the_points_task_against_model_free_agents():
    free, planning = (
        Lags(agents=()).section(played(TASKS["points"], 60, agent), {}).findings[0]
        for agent in ("model-free", "model-based")
    )
    assert "not clearly different from theirs" in free and "clearly above theirs" in planning


def test_a_rule_that_reads_the_true_transitions_cannot_learn_them(tmp_path):
    (file := tmp_path / "told.py").write_text("""
from mfwm.rules import where
from mfwm.rules.library.model_based import ModelBased

class Told(ModelBased):
    name = "told"

    def logit(self, p, trial):
        first, second = self.final_values()
        return p["beta"] * where(trial.destination, second - first, first - second)
""")
    refusal = mfwm("simulate", "--rule", file, "--agent=told+learnt-transitions", expect=2)
    assert "trial.reach" in refusal.stderr


def test_only_fits_that_use_aims_are_outdated_by_reversals():
    data = played(REVERSING, 2, "model-free")
    outdated = {
        name: "reverses" in Learning(name=name).definition(data)
        for name in ("model-free", "model-free+stickiness")
    }
    assert outdated == {"model-free": False, "model-free+stickiness": True}


def test_one_key_throughout_is_one_response():
    data = played(TASKS["points"], 3)
    first = data.trials["participant"] == data.participants[0]
    data = changed(data, key=data.trials["key"].mask(first, data.trials["key"].iloc[0]))
    assert (
        list(exclusions.apply(data, Exclusions(max_one_response=0.95)).participants) == data.participants[1:]
    )


def test_a_wholly_forced_visit_is_not_scored_and_its_values_say_so():
    trials = printed("simulate", "--task=daw", "--agent=hybrid", "--agents=2", "--visits=2", "--trials=60")
    training = (trials["visit"] == 1).astype(int)
    data = data_of(trials.assign(forced=training, second_forced=training, run=trials["trial"] // 31, rt2=0.5))
    assert len(pairs(data, "all")) == 2 * 58 and len(timed(data)) == 2 * 60
    values = TrialValues(model=Learning(name="hybrid"), values={"w": 0.5}).section(data, {}).printed
    assert values["forced"].sum() == 120 and values["run"].nunique() == 2


def test_one_slip_among_certain_transitions_is_named():
    trials = printed("simulate", "--task=points", "--agent=hybrid", "--agents=4").drop(columns="common")
    trials.loc[50, "final_state"] = {"blue": "pink", "pink": "blue"}[trials.loc[50, "final_state"]]
    with pytest.raises(InputError, match=r"row 52.*certain, but for this one"):
        data_of(trials)


def test_numbered_initial_states_are_no_letters():
    assert TASKS["points"].but(destinations={"S1": 0, "S2": 0, "S3": 1}).form.name == "points"
    assert TASKS["working-memory"].but(common_probability=1).form.name == "working-memory"


def test_each_of_two_subjects_gets_its_own_answer_from_its_visits():
    kinds = {name: Population(agent=name) for name in ("model-free", "model-based")}
    data = simulate(kinds, TASKS["daw"].but(visits=40, trials=400), 1)
    found = each_subject.coefficients(data, Regression()).set_index(["condition", "term"])
    pooled = statistics.pooled(data, Regression()).set_index(["condition", "term"])
    assert ((found["mean"] - pooled["estimate"]).abs() < 2 * found["se"]).all() and set(found["visits"]) == {
        40
    }
    assert found.loc[("model-based", "reward_x_transition"), "lower"] > 0.3
    data = changed(data, rt2=np.where(data.trials["common"], 0.5, 0.58))
    stays, lags, times = (
        each.section(data, {}).findings[:2] for each in (Compare(), Lags(agents=()), Slowing())
    )
    assert all("alone, over 40 visits" in sentence for sentence in [*stays, *lags, *times])
    assert sum("clearly above theirs" in sentence for sentence in lags) == 1 and "80 [80, 80] ms" in times[0]
