"""Where there is no effect, a sentence that judges an interval says that there is one about 5% of the time.

The studies are seeded, and as few as a test run can afford. MFWM_NULL_STUDIES multiplies them, and with -s
the rates are printed; docs/checks.md has those of a longer run.
"""

import os
from collections import defaultdict
from dataclasses import replace

import numpy as np
import studies
from scipy import stats
from support import agents

from mfwm.agents.simulate import Population, simulate
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.lags import Lags
from mfwm.analysis.learning import predictive_check
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.registry import gather
from mfwm.analysis.reliability.agreement import Reliability
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.scores.table import Scores
from mfwm.analysis.stays.compare import Compare
from mfwm.engine.sampling import sample
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.tasks import TASKS
from mfwm.trials.table import REWARD_PROBS, trial_table

TIMES = int(os.environ.get("MFWM_NULL_STUDIES", "1"))
MAIN = "reward_x_transition"


def finished(analysis, data):
    fits = gather(analysis, data, lambda request: sample(request, cores=2)).fits
    return analysis.section(data, fits), fits


def excludes_zero(rows, prefix=""):
    return list((rows[f"{prefix}lower"] > 0) | (rows[f"{prefix}upper"] < 0))


def assert_about_one_in_twenty(flags):
    """No kind of sentence, nor all of them together, is flagged more often than chance plausibly gives."""
    every = [flag for own in flags.values() for flag in own]
    for name, own in {**flags, "together": every}.items():
        print(f"{name}: {sum(own)} of {len(own)} ({np.mean(own):.1%})")
        assert sum(own) <= stats.binom.ppf(0.999, len(own), 0.05), name


def null_study(seed):
    """Two groups and two visits. People differ in every effect, and each effect's mean is 0."""
    rng, sessions = np.random.default_rng([seed, 1]), studies.people(30, visits=2, seed=seed)
    sessions = sessions.assign(condition=sessions["group"], mood=rng.normal(size=60) + sessions["IQ"] / 15)
    slowing = np.repeat(rng.normal(0, 0.03, 30), 2)
    frame = studies.trials(
        sessions, 0.25 * sessions["trait"], slowing, count=80, seed=seed + 1000, reward_effect=0
    )
    return studies.data_set(frame, ["mood", "age"])


def test_regressions_and_their_scores():
    flags = defaultdict(list)
    for seed in range(3 * TIMES):
        data = null_study(seed)
        rows = finished(Compare(), data)[0].printed.query("term in ['reward', @MAIN]")
        flags["a coefficient"] += excludes_zero(rows[~rows["condition"].str.contains(" - ")])
        flags["a difference between conditions"] += excludes_zero(rows[rows["condition"].str.contains(" - ")])
        slopes = Effects(model=Regression(covariates=Covariates(formula="mood")), picture=False)
        rows = finished(slopes, data)[0].printed.query("term.str.startswith('reward')")
        flags["a slope between people"] += excludes_zero(rows[rows["term"].str.endswith("_between")])
        flags["a slope within people"] += excludes_zero(rows[rows["term"].str.endswith("_within")])
        flags["slowing"] += excludes_zero(finished(Slowing(), data)[0].printed.query("term == 'transition'"))

        people = (
            finished(Scores(), data)[0].printed.groupby(["condition", "participant"]).mean(numeric_only=True)
        )
        for score in ("fitted_reward", f"fitted_{MAIN}"):
            groups = (own for _, own in people[score].groupby("condition"))
            flags["a t test of fitted scores"].append(stats.ttest_ind(*groups).pvalue < 0.05)
            flags["fitted scores against age"].append(
                stats.pearsonr(people[score], people["age"]).pvalue < 0.05
            )
        flags["reward at some lag"].append("is clearly" in Lags(agents=()).section(data, {}).findings[1])
    assert_about_one_in_twenty(flags)


def test_the_lagged_interaction_of_model_free_agents():
    """Against zero, nearly every study of the first two kinds was flagged."""
    kinds = [
        ("daw", {"alpha1": 0.8, "alpha2": 0.8, "beta": 8, "stickiness": 0}),
        ("daw", {"lambda": 0.5, "stickiness": 1}),
        ("working-memory", {}),
    ]
    flags = []
    for seed in range(2 * TIMES):
        for task, values in kinds:
            population = Population(agent="model-free+stickiness", values=values, spread=0.5)
            data = simulate({"all": population}, TASKS[task], 100, seed + 1000)
            flags.append("is clearly" in Lags(agents=(), seed=seed).section(data, {}).findings[0])
    assert_about_one_in_twenty({"the interaction at some lag": flags})
    planners = agents(agent="hybrid", count=30, trials=200)
    assert "is clearly above theirs at lag" in Lags(agents=()).section(planners, {}).findings[0]


def test_the_reliability_of_identical_agents():
    flags = defaultdict(list)
    for seed in range(5 * TIMES):
        for task in ("daw", "working-memory"):
            for agent in ("model-free", "hybrid"):
                data = agents(task, count=40, trials=200, agent=agent, seed=seed, spread=0)
                rows = Reliability().section(data, {}).printed
                for term, flag in zip(rows["term"], excludes_zero(rows, "split_half_"), strict=True):
                    flags[f"split-half of {term}"].append(flag)
                assert rows.filter(regex="spearman_brown(_lower|_upper)?$").stack().between(0, 1).all()
    assert_about_one_in_twenty(flags)


def test_learning_models():
    """The files state no reward probabilities, so the check has to infer them."""
    flags, model = defaultdict(list), Learning(name="model-based+stickiness", by_condition=True)
    for seed in range(2 * TIMES):
        data = agents(count=12, trials=150, conditions="ab", agent=model.name, seed=seed)
        data = replace(data, trials=trial_table(data.trials.drop(columns=[*REWARD_PROBS, "best_state"])))
        section, fits = finished(Estimates(model=model), data)
        rows = section.printed.query("condition == 'b - a' and parameter != 'logit_alpha_mean'")
        flags["a parameter between conditions"] += excludes_zero(rows)
        (fit,) = fits.values()
        scores = predictive_check.scores(data, predictive_check.agents(data, fit))
        flags["the true account misses the pattern"].append(scores["missed"].any())
    assert_about_one_in_twenty(flags)
