import pandas as pd
import pytest
from support import agents

from mfwm.analysis.learning import accounts, predictive_check
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.best_accounts import BestAccounts
from mfwm.analysis.registry import gather
from mfwm.charts import style
from mfwm.engine import fits
from mfwm.rules import rule_named
from mfwm.tasks import TASKS

DAW, LETTERS = TASKS["daw"].form, TASKS["working-memory"].form


def section_of(data, *names):
    analysis = Accounts(names=names)
    return analysis.section(data, gather(analysis, data, fits.fit).fits)


def part(section, name):
    return next(each for each in section.parts if each.name == f"accounts-{name}")


@pytest.fixture(scope="module")
def planners_with_a_habit():
    return agents(count=12, trials=150, agent="model-based+stickiness", stickiness=1.0)


def test_all_accounts_have_stickiness_or_none_does():
    assert accounts.alike(["model-free", "model-based"], DAW, stickiness=False) == (
        "model-free",
        "model-based",
    )
    assert accounts.alike(["model-based", "hybrid"], DAW, stickiness=False) == (
        "model-based+stickiness",
        "hybrid",
    )
    assert accounts.alike(["latent-state+forgetting"], DAW, stickiness=True) == (
        "latent-state+forgetting+stickiness",
    )


@pytest.mark.parametrize("task", [DAW, LETTERS])
def test_every_offered_account_suits_the_task(task):
    for name in accounts.alike(
        [*accounts.preselected(task), *accounts.variants(task)], task, stickiness=True
    ):
        assert "stickiness" in rule_named(name, task).parameters_for(True)
    assert ("hybrid+second-letter" in accounts.variants(task)) == (task == LETTERS)


def test_planners_with_a_habit_do_not_favour_the_hybrid(planners_with_a_habit):
    fair = section_of(
        planners_with_a_habit, *accounts.alike(["model-based", "hybrid"], DAW, stickiness=False)
    )
    assert not fair.printed.set_index("model").loc["model-based+stickiness", "clearly_worse"]
    assert "no clear departure" in fair.findings[1]

    unfair = section_of(planners_with_a_habit, "model-based", "hybrid")
    assert unfair.printed.set_index("model").loc["model-based", "difference"] < -50
    assert "not like with like" in unfair.findings[1] and "model-based+stickiness" in unfair.findings[1]


def test_a_winner_that_misses_the_pattern_is_said_to(planners_with_a_habit):
    section = section_of(planners_with_a_habit, "model-based", "reward-as-cue")
    assert "ranks first, but its free-running agents miss" in section.findings[1]
    scores = part(section, "scores").rows.set_index(["model", "term"])
    assert scores.loc[("model-based", "intercept"), "missed"]  # it has no habit, so it stays too seldom
    assert all("the average stay probability (too low)" in sentence for sentence in section.findings[1:3])
    assert "Misses average" in style.render(part(section, "stay-pattern-1").draw(), "svg").decode()


def test_each_participants_best_account_is_a_plain_count(planners_with_a_habit):
    data, analysis = planners_with_a_habit, BestAccounts(names=("model-based+stickiness", "model-based"))
    found = gather(analysis, data, fits.fit).fits
    pointwise = {request.model.name: fit.tables["pointwise"] for request, fit in found.items()}
    sticky, plain = pointwise["model-based+stickiness"], pointwise["model-based"]
    leads = (sticky["elpd"] - plain["elpd"]).groupby(sticky["participant"])
    is_close = leads.sum().abs() <= 2 * leads.std() * leads.size() ** 0.5
    section = analysis.section(data, found)
    assert section.printed["lead"].tolist() == pytest.approx(leads.sum().abs().tolist())
    assert section.printed["too_close"].tolist() == is_close.tolist()
    assert (
        section.findings[1].startswith(f"For {is_close.sum()} of 12 participants") and 0 < is_close.sum() < 12
    )
    assert section.parts[1].rows["clearly_best"].tolist() == [((leads.sum() > 0) & ~is_close).sum(), 0]
    assert style.render(section.parts[0].draw(), "svg")


def test_scores_are_the_signed_average_of_the_four_stay_probabilities():
    cells = {"reward": [1, 1, 0, 0], "transition": ["common", "rare"] * 2, "mean": [0.9, 0.6, 0.5, 0.8]}
    scores = predictive_check._scores(agents(), pd.DataFrame(cells).assign(subset="all"), ["subset"])["all"]
    assert scores.to_dict() == pytest.approx(
        {"intercept": 0.7, "reward": 0.05, "transition": 0, "reward_x_transition": 0.15}
    )


def test_the_pages_give_every_account_a_bias_and_say_so_once():
    usual = Accounts(names=accounts.as_usual(["model-based", "hybrid"], DAW))
    assert usual.names == ("model-based+stickiness+bias", "hybrid+bias")
    assert usual.label().count("bias") == 1
    assert Accounts(names=("hybrid", "hybrid+bias")).choices() == ["Hybrid", "Hybrid + bias"]
