"""The C++ likelihood against plain Stan, and both against the NumPy agents and the priors as written."""

from concurrent.futures import ThreadPoolExecutor

import cmdstanpy
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import expit
from support import agents

from mfwm.agents.learners import AGENTS
from mfwm.agents.simulate import Population, simulate
from mfwm.agents.task import TASKS
from mfwm.engine import programs
from mfwm.models import loo
from mfwm.models.learning import LEARNING_MODELS, Learning, scale_of
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import sequences
from mfwm.trials.table import trial_table


def ragged(states, second_choice, longest=70):
    """11 participants, who fill no register evenly, with misses, two visits and as few as one trial."""
    task = TASKS["daw"].but(
        destinations={f"state {n}": n % 2 for n in range(states)}, second_choice=second_choice, trials=longest
    )
    trials = simulate({"all": Population(agent="hybrid")}, task, 11).trials
    rng = np.random.default_rng(states)
    length = np.r_[1, 2, longest, rng.integers(3, longest, 8)][trials["participant"].cat.codes]
    trials = trials.assign(
        missed=(rng.random(len(trials)) < 0.1) & (trials["trial"] > 2),
        visit=np.where(trials["trial"] > longest - 10, "2", "1"),
    )
    return DataSet(trial_table(trials[trials["trial"] <= length]), stated_common_probability=0.7)


DESIGNS = {
    "Daw's": ragged(1, True),
    "working memory": ragged(4, False),
    "three states and a second choice": ragged(3, True),
    "sixteen states": ragged(16, False),
    "long": ragged(1, False, longest=2300),
}


@pytest.fixture(scope="module")
def builds():
    """A program for every register width that this processor can run."""
    widths = [lanes for lanes in (2, 4, 8) if lanes <= programs.widest_lanes()]
    with ThreadPoolExecutor(2) as pool:
        built = pool.map(lambda lanes: programs.executable(Learning.program, lanes=lanes)[0], widths)
    return [cmdstanpy.CmdStanModel(exe_file=path) for path in built]


def point(model, data, rng, spread):
    start = model.stan_input(data).inits[0]
    return {**start, "z": rng.normal(0, spread, start["z"].shape), "deviation": np.zeros((11, 0))}


def density(stan, given, parameters):
    """The log density, then its gradient."""
    return stan.log_prob(parameters, given, sig_figs=17).to_numpy()[0]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", LEARNING_MODELS)
@pytest.mark.parametrize("spread", [1, 6], ids=["usual", "extreme"])
def test_value_and_gradient_equal_plain_stans(builds, design, name, spread):
    model, data = Learning(name=name), DESIGNS[design]
    parameters = point(model, data, np.random.default_rng(spread), spread)
    plain = density(builds[0], model.stan_input(data, plain=True).data, parameters)
    assert np.isfinite(plain).all()
    for stan in builds:
        fast = density(stan, model.stan_input(data).data, parameters)
        np.testing.assert_allclose(fast, plain, rtol=1e-8, atol=1e-8)


def own_values(stan, given, parameters):
    run = stan.sample(
        given,
        chains=1,
        inits=parameters,
        fixed_param=True,
        adapt_engaged=False,
        iter_sampling=1,
        sig_figs=17,
        show_progress=False,
    )
    return run.stan_variable("own")[0]


def written_out(model, data, parameters, own):
    """The posterior's log density in the model's own terms, and the Jacobians to Stan's scale but z's."""
    played, (rates, normals) = sequences(data), model.parameters(data)
    values = {name: scale_of(name).natural(own[:, k]) for k, name in enumerate([*rates, *normals])}
    by_sequence = {name: value[played.keys["participant"].cat.codes, None] for name, value in values.items()}
    total = loo.replay(AGENTS[model.name], by_sequence, data, played, slice(None)).sum()
    for k, name in enumerate(rates):
        size, mean = np.exp(parameters["log_concentration"][k]), expit(parameters["logit_mean"][k])
        a, b, rate = size * mean, size * (1 - mean), values[name]
        total += stats.halfnorm.logpdf([a, b], scale=100).sum() + np.log(a * b)
        total += (stats.beta.logpdf(rate, a, b) + np.log(rate * (1 - rate))).sum()
    for k, name in enumerate(normals):
        mu, sigma, scale = parameters["mu"][0, k], parameters["sigma"][k], scale_of(name)
        prior = (scale.mean, scale.mean_sd, scale.sd_sd) if model.name == "hybrid" else (0, 100, 100)
        total += (
            stats.norm.logpdf(mu, *prior[:2]) + stats.halfnorm.logpdf(sigma, scale=prior[2]) + np.log(sigma)
        )
        total += stats.norm.logpdf(own[:, len(rates) + k], mu, sigma).sum()
    return total


@pytest.mark.parametrize("design", ["Daw's", "working memory"])
@pytest.mark.parametrize("name", LEARNING_MODELS)
def test_the_posterior_is_the_written_one_whatever_the_coordinates(builds, design, name):
    stan, data, rng = builds[-1], DESIGNS[design], np.random.default_rng(2)
    given = Learning(name=name).stan_input(data).data
    given |= {key: rng.uniform(0, 2, given[key].shape) for key in ("guess", "information", "ridge")}
    differences = []
    for seed in (1, 2):
        model = Learning(name=name, seed=seed)
        parameters = point(model, data, rng, 1)
        own = own_values(stan, given, parameters)
        # own is triangular in z, and linear in its own column of it, so single steps give the Jacobian.
        steps = np.eye(own.shape[1])
        slopes = [
            own_values(stan, given, {**parameters, "z": parameters["z"] + step})[:, k] - own[:, k]
            for k, step in enumerate(steps)
        ]
        expected = written_out(model, data, parameters, own) + np.log(slopes).sum()
        differences.append(density(stan, given, parameters)[0] - expected)
    assert differences[0] == pytest.approx(differences[1], abs=1e-7)  # Stan drops constants


def test_the_model_free_update_comes_before_the_final_states():
    data = agents("daw", 1, 2)
    rows = data.trials.assign(choice="left", final_state="blue", second_choice="1", reward=1, common=1)
    data = DataSet(trial_table(rows), stated_common_probability=0.7)
    values = {"alpha1": 0.4, "alpha2": 0.9, "lambda": 0.5, "beta": 3}
    log_p = loo.replay(
        AGENTS["model-free"],
        {k: np.array([[v]]) for k, v in values.items()},
        data,
        sequences(data),
        slice(None),
    )
    # Q = 0.5 + 0.4 × (0.5 − 0.5) + 0.4 × 0.5 × (1 − 0.5) = 0.6
    np.testing.assert_allclose(np.exp(log_p[:, 0]), [0.5, expit(3 * 0.1)])


def test_psis_equals_arviz():
    rng = np.random.default_rng(1)
    log_p = np.log(expit(rng.normal(1, np.geomspace(0.01, 5, 60)[:, None], (60, 1000))))
    elpd, k, _ = array_stats.loo(log_p[:, None], chain_axis=1, draw_axis=2)
    assert k.min() < 0 < 1 < k.max()
    np.testing.assert_allclose(loo.psis(log_p), [elpd, k], atol=1e-8)


def test_loo_equals_the_exact_value_of_a_known_posterior():
    """With one free parameter, the posterior and every leave-one-out posterior can be summed on a grid."""
    data = agents("working-memory", 1, 150, agent="model-based", spread=0)
    played, grid = sequences(data), np.linspace(0.01, 20, 2000)

    def values(beta):
        return {"alpha": np.full((1, len(beta)), 0.5), "beta": beta[None]}

    log_p = loo.replay(AGENTS["model-based"], values(grid), data, played, slice(None))
    weight = np.exp(log_p.sum(axis=0) - log_p.sum(axis=0).max())
    exact = np.log(weight.sum() / (weight / np.exp(log_p)).sum(axis=1))
    draws = np.random.default_rng(1).choice(grid, 4000, p=weight / weight.sum())
    found = loo.pointwise(AGENTS["model-based"], values(draws), data, played)
    np.testing.assert_allclose(found["elpd"], exact, atol=0.02)
    worse = found.assign(elpd=found["elpd"] - np.resize([0, 0.2], len(found)))
    compared = loo.compare({"worse": worse, "true": found})
    assert list(compared["model"]) == ["true", "worse"]
    expected = pd.Series({"difference": -15, "se_difference": 0.1 * np.sqrt(150)})
    np.testing.assert_allclose(compared.loc[1, expected.index].astype(float), expected, rtol=0.01)
