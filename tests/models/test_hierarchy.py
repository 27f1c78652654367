"""stan/learning.stan's density against the model as it is written, whatever the sampler's coordinates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from support import agents

from mfwm.agents.values import trial_values
from mfwm.engine import kernels
from mfwm.engine.chains import Chains, compiled
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.learning.density import Pieces
from mfwm.models.learning.model import _first_guess
from mfwm.trials.sequences import sequences
from mfwm.trials.table import trial_table

# The priors as the manual gives them: the group mean's mean and SD, and the SD's.
RATE, TEMPERATURE = (0, 1.5, 1), (1.5, 1, 1)
PRIORS = {
    "beta": TEMPERATURE,
    "beta2": TEMPERATURE,
    "stickiness": (0, 2, 1),
    "beta_mb": (0, 10, 5),
    "beta_mf": (0, 10, 5),
}


def revisited():
    """Five people, three of whom come twice, and one of whom has no age."""
    data = agents("daw", 5, 40)
    second = (data.trials["trial"] > 20) & (data.trials["participant"].cat.codes < 3)
    ages = pd.DataFrame({"age": [9, 30, 12, np.nan, 21]}, index=data.participants)
    return replace(
        data, trials=trial_table(data.trials.assign(visit=np.where(second, "2", "1"))), covariates=ages
    )


def model_values(stan, given, point):
    """Stan's variables at a point in the sampler's coordinates."""
    settings = {"fixed_param": True, "adapt_engaged": False, "iter_sampling": 1, "show_progress": False}
    point = {name: value for name, value in point.items() if np.size(value)}  # as Chains does
    run = stan.sample(given, chains=1, inits=point, sig_figs=17, **settings)
    return {name: values[0] for name, values in run.stan_variables().items() if values.size}


def written_out(model, data, point, own):
    """The log posterior of the group's and the units' parameters, with the Jacobians of the group's."""
    hierarchy, groups = model.hierarchy(data), model.design(data)
    unit = groups.unit_of(sequences(data).keys)
    values = {
        each.name: np.where(unit < 0, np.nan, each.link.natural(own[unit, k]))
        for k, each in enumerate(hierarchy.parameters)
    }
    total = trial_values(data, model.rule(data), values)["log_likelihood"].sum()
    published = model.name in ("model-free", "model-based") and not model.covariates
    betas = len(hierarchy.rates) if published else 0
    for k in range(betas):
        size, mean, rate = (
            np.exp(point["log_concentration"][k]),
            expit(point["logit_mean"][k]),
            expit(own[:, k]),
        )
        a, b = size * mean, size * (1 - mean)
        total += stats.halfnorm.logpdf([a, b], scale=100).sum() + np.log(a * b)
        total += (stats.beta.logpdf(rate, a, b) + np.log(rate * (1 - rate))).sum()
    for k, name in enumerate(hierarchy.names[betas:]):
        mean, sd, between = (0, 100, 100) if published else PRIORS.get(name, RATE)
        group, sds = point["group"][:, k], [abs(point[key][k]) for key in ("sigma", "tau") if key in point]
        total += stats.norm.logpdf(group[0], mean, sd) + stats.norm.logpdf(group[1:], 0, between).sum()
        total += stats.halfnorm.logpdf(sds, scale=between).sum()
        covariance = sds[0] ** 2 * (groups.person[:, None] == groups.person)
        covariance += np.eye(len(own)) * sum(sds[1:]) ** 2
        total += stats.multivariate_normal.logpdf(own[:, betas + k], groups.matrix @ group, covariance)
    return total


def random_coordinates(model, data, rng, most_pieces):
    """Stan's data with pieces that have nothing to do with the trials, and the chains' starts."""
    usual, density = (
        model.stan_input(data, None, kernels.library),
        _first_guess(model, data, kernels.library)[0].density,
    )
    units, size = usual.data["guess"].shape
    shape = rng.normal(0, 0.4, (units, most_pieces, size, size))
    pieces = Pieces(
        rng.normal(size=(units, most_pieces)),
        *rng.normal(0, 0.4, (2, units, most_pieces, size)),
        shape @ shape.mT,
    )
    given = usual.data | replace(
        density, wanted=rng.integers(min(2, most_pieces), most_pieces + 1, units)
    ).stan_data(pieces)
    return given | {key: rng.uniform(0, 0.5, (units, size)) for key in ("guess", "information")}, usual.inits


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (Learning(name="model-free"), agents("working-memory", 5, 40)),
        (Learning(name="model-based"), agents("daw", 5, 40)),
        (Learning(name="hybrid"), agents("daw", 5, 40)),
        (Learning(name="model-based", covariates=Covariates(formula="age")), revisited()),
    ],
    ids=["the paper's model-free", "the paper's model-based", "hybrid", "a covariate"],
)
def test_the_posterior_is_the_written_one(model, data):
    stan, rng = compiled(Learning.program)[0], np.random.default_rng(2)
    (given, starts), differences = random_coordinates(model, data, rng, most_pieces=1), []
    for point in starts[:2]:
        at = model_values(stan, given, point)
        own = at["own"]
        # A unit's own is linear in its z, so single steps give the Jacobian.
        slopes = [
            model_values(stan, given, {**point, "z": point["z"] + step})["own"] - own
            for step in np.eye(own.shape[1])
        ]
        expected = written_out(model, data, at, own) + np.linalg.slogdet(np.stack(slopes, axis=1))[1].sum()
        for name in ("group", "sigma"):  # each has its own coordinate, and sigma doesn't depend on the group
            moved = model_values(stan, given, {**point, f"z_{name}": point[f"z_{name}"] + 1e-6})
            expected += np.log(moved[name] - at[name]).sum()
        differences.append(stan.log_prob(point, given, sig_figs=17).iloc[0, 0] - expected)
    assert differences[0] == pytest.approx(differences[1], abs=2e-3)  # Stan drops constants


@pytest.mark.parametrize("name", ["model-free", "hybrid"])
def test_the_gradient_of_several_pieces_is_that_of_their_density(name):
    stan, rng = compiled(Learning.program)[0], np.random.default_rng(3)
    given, (point, *_) = random_coordinates(Learning(name=name), agents("daw", 11, 20), rng, most_pieces=3)
    point = {key: values for key, values in point.items() if values.size}
    slopes = stan.log_prob(point, given, sig_figs=17).iloc[0, 1:].to_numpy()
    for moved in point:
        step = {key: rng.normal(0, 3e-3, values.shape) * (key == moved) for key, values in point.items()}
        up, down = (
            stan.log_prob({key: point[key] + sign * step[key] for key in point}, given, sig_figs=17).iloc[
                0, 0
            ]
            for sign in (1, -1)
        )
        along = np.concatenate([each.ravel(order="F") for each in step.values()])
        assert (up - down) / 2 == pytest.approx(slopes @ along, rel=0.02, abs=1e-4), moved


def test_visits_share_a_persons_effects_whatever_the_coordinates():
    """With no trial scored, the posterior is the prior, whose moments are known.

    So the pieces are picked rightly.
    """
    model, data = Learning(name="model-based", by_visit=True), revisited()
    given = random_coordinates(model, data, np.random.default_rng(1), most_pieces=3)[0]
    given["packed"] = np.zeros_like(given["packed"])
    run = compiled(Learning.program)[0].sample(
        given, chains=1, seed=1, iter_sampling=4000, show_progress=False
    )
    own, group, sigma, tau = (run.stan_variable(name) for name in ("own", "group", "sigma", "tau"))
    sigma, tau = np.abs(sigma), np.abs(tau)
    away = own - group  # (draw, unit, parameter); the first two units are one person's
    within = (away[:, 0] - away[:, 1]) / (np.sqrt(2) * tau)
    between = (away[:, 0] + away[:, 1]) / 2 / np.sqrt(sigma**2 + tau**2 / 2)
    alone = away[:, -1] / np.hypot(sigma, tau)
    for standard in (within, between, alone):
        np.testing.assert_allclose([standard.mean(axis=0), standard.std(axis=0) - 1], 0, atol=0.09)
    np.testing.assert_allclose([sigma.mean(axis=0), tau.mean(axis=0)], np.sqrt(2 / np.pi), atol=0.07)


@pytest.mark.parametrize("by_visit", [False, True])
def test_a_run_starts_where_the_one_before_left_the_group(by_visit):
    model, data = (
        Learning(name="hybrid", by_visit=by_visit, covariates=Covariates(formula="age")),
        revisited(),
    )
    stan = compiled(Learning.program)[0]
    before = Chains(stan, model.stan_input(data, None, kernels.library), model.pilots[0], seed=1, cores=2)
    before.run(10)
    given = model.stan_input(data, before.draws, kernels.library)
    start = model_values(stan, given.data, given.inits[2])
    for name in ("group", "sigma"):
        np.testing.assert_allclose(start[name], before.draws[name][2, -1], rtol=1e-6)
