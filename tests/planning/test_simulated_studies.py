"""What plans simulate. None of this needs Stan."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from mfwm.agents import studies
from mfwm.agents.simulate import Population, simulate
from mfwm.agents.task import own_task
from mfwm.errors import InputError
from mfwm.planning import running
from mfwm.planning.plans import ModelRecovery, ParameterRecovery, Slope, recoverable
from mfwm.reading.read import read
from mfwm.rules import names_for
from mfwm.tasks import TASKS
from mfwm.trials.table import REWARD_PROBS

SHORT = TASKS["daw"].but(trials=10)
HYBRID = Population(agent="hybrid", spread=0.7)
SIZES = {"participants": (4,), "trials": (50,), "repetitions": 1}


def test_paired_people_keep_their_populations_and_have_the_stated_correlation():
    data, truth = studies.paired({"a": HYBRID, "b": HYBRID.having({"w": 0.8})}, 0.6, SHORT, 3000, [1])
    first, second = logit(truth["w"].to_numpy()).reshape(2, -1)
    assert data.paired and not data.is_running_task and len(data.participants) == 3000
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(0.6, abs=0.04)
    found = [first.mean(), second.mean(), first.std(), second.std()]
    assert found == pytest.approx([0, logit(0.8), 0.7, 0.7], abs=0.04)


def test_a_covariate_goes_with_one_parameter_alone():
    data, truth = studies.with_covariate(HYBRID, {"w": -0.4}, SHORT, 3000, [1])
    covariate = data.covariates["covariate"].to_numpy()
    assert np.corrcoef(covariate, logit(truth["w"]))[0, 1] == pytest.approx(-0.4, abs=0.05)
    assert abs(np.corrcoef(covariate, truth["beta"])[0, 1]) < 0.06
    assert logit(truth["w"]).std() == pytest.approx(0.7, abs=0.03)


def test_a_fitted_population_has_its_own_distributions():
    fitted = Population(
        agent="model-based", values={"alpha": 0.2, "beta": 3}, concentrations={"alpha": 4}, sds={"beta": 1.2}
    )
    drawn = fitted.draw(TASKS["working-memory"], 20_000, np.random.default_rng(1))
    assert [drawn["alpha"].mean(), drawn["alpha"].var()] == pytest.approx([0.2, 0.2 * 0.8 / 5], rel=0.03)
    assert [np.median(drawn["beta"]), np.log(drawn["beta"]).std()] == pytest.approx([3, 1.2], rel=0.03)


@pytest.mark.parametrize(
    "task",
    [
        TASKS["working-memory"].but(trials=120, reward_probabilities=(0.9, 0.2)),
        TASKS["daw"].but(common_probability=0.85, drift=0.05, drift_bounds=(0.1, 0.9)),
    ],
)
def test_a_task_is_found_again_from_its_trials(task):
    assert own_task(simulate({"all": HYBRID}, task, 20)) == task


def test_without_reward_probabilities_the_better_state_gives_them():
    data = simulate({"all": HYBRID}, TASKS["working-memory"], 40)
    bare = replace(data, trials=data.trials.assign(**dict.fromkeys(REWARD_PROBS, np.nan)))
    assert own_task(bare).reward_probabilities == pytest.approx((0.7, 0.3), abs=0.025)


def test_real_studies_tasks(real, working_memory):
    assert own_task(working_memory) == TASKS["working-memory"]
    carpet = own_task(read([real / "data" / "magic-carpet"]).data)
    assert carpet.but(trials=201) == TASKS["daw"] and 190 < carpet.trials <= 201


def test_every_rule_can_be_planned_with_modifiers():
    for task in TASKS.values():
        for name in names_for(task.form):
            agents = recoverable(f"{name}+stickiness+forgetting", task)
            plan = ParameterRecovery(task=task, populations={"a": agents}, **SIZES)
            truth = plan.simulated(plan.runs()[0])[1]
            assert {"stickiness", "forgetting"} < set(truth) and (truth.nunique() == 4).all()


def test_accounts_that_differ_in_stickiness_are_pointed_out():
    def description(*names):
        populations = {name: recoverable(name, SHORT) for name in names}
        return " ".join(ModelRecovery(task=SHORT, populations=populations, **SIZES).heading().description)

    assert "like with like" in description("model-based", "hybrid")
    assert "like with like" not in description("model-based+stickiness", "hybrid")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parameter": "lambda"}, "is the same for all agents"),
        ({"parameter": "beta_mb"}, "no parameter 'beta_mb'"),
        ({"participants": (8, 9), "repetitions": 10_001}, "past the limit of 20,000"),
    ],
)
def test_plans_that_cannot_run_are_refused(changes, message):
    plan = Slope(task=SHORT, populations={"a": HYBRID}, parameter="w", correlation=0.3, **SIZES)
    with pytest.raises(InputError, match=message):
        running.steps(plan.but(**changes))
