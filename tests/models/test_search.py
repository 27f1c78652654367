"""Where the sampler's pieces end up, against the likelihood on a grid and against known parameters."""

import numpy as np
import real_tasks
from scipy.special import logsumexp, softmax
from support import agents, data_of

from mfwm.agents.simulate import Population, simulate
from mfwm.engine import kernels
from mfwm.models.learning import Learning, pieces
from mfwm.models.learning.model import _first_guess
from mfwm.models.learning.search import covering
from mfwm.reading.read import read
from mfwm.tasks import TASKS


def covered(mixture, points):
    """(points, units): the log of the sum of the pieces that are in use."""
    sizes = np.where(mixture.density.position >= 0, mixture.pieces.log_sizes(points[:, :, None]), -np.inf)
    return logsumexp(sizes, axis=2)


def test_real_peoples_second_modes_get_pieces(real):
    """Some of these second choices fit a tiny alpha with a huge beta2 as well as they fit a usual pair."""
    model, data = (
        Learning(name="latent-state+stickiness+bias"),
        read([real / "data" / "labs" / "morris"]).data,
    )
    single, found = _first_guess(model, data, kernels.library)
    population, names = found.population, model.hierarchy(data).names
    pair = [names.index("alpha"), names.index("beta2")]  # the first choices don't depend on them
    normal = np.stack(np.meshgrid(*[np.linspace(-4, 4, 50)] * 2), axis=2).reshape(-1, 1, 2)
    grid = np.repeat(single.pieces.anchor[None, :, 0], len(normal), axis=0)
    grid[..., pair] = population.group[0, pair] + population.sd[pair] * normal
    likelihood = single.density.likelihood(grid)[0]
    posterior = softmax(likelihood - (normal**2).sum(axis=2) / 2, axis=0)

    def worst_uncovered(mixture):
        return (posterior * (likelihood - covered(mixture, grid) > 10)).sum(axis=0).max()

    assert worst_uncovered(single) > 0.5
    assert worst_uncovered(covering(single, [population], 2, None, np.random.default_rng(1))) < 0.15


def test_a_mode_that_a_chain_has_visited_gets_a_piece_though_it_is_unlikely(real):
    """Only the second person learns transitions fast. At their other mode the group narrows around them."""
    model, data = Learning(name="two-weight+bias+learnt-transitions"), data_of(real_tasks.reversing(real))
    single = _first_guess(model, data, kernels.library)[0]
    population = pieces.Population(
        group=np.array([[1.2, 3.4, -3.5, -1.2, 2.4, 0.4, -0.1]]),
        sd=np.array([2, 1.7, 2.4, 5.6, 1.4, 1.1, 0.5]),
    )
    visited = single.pieces.anchor[None, :, 0].copy()
    visited[0, 1] = [3.2, 4.1, -5.5, -0.1, 0.7, 0.56, 0]
    mixture = covering(single, [population], 3, visited, np.random.default_rng(1))
    assert (single.density.likelihood(visited)[0] - covered(mixture, visited))[0, 1] < 5


def test_a_point_where_the_arithmetic_overflows_is_only_unlikely():
    single = _first_guess(Learning(name="model-based"), agents(count=4, trials=40), kernels.library)[0]
    value, slope = single.density.likelihood(np.full((1, 4, 2), np.nan))
    assert (value < -1000).all() and (slope == 0).all()


def test_the_first_guess_finds_subjects_who_have_thousands_of_trials():
    values = {"reversal": 0.35, "beta": 30, "alpha": 0.8, "beta2": 2}
    data = simulate(
        {"all": Population(agent="latent-state", values=values)}, TASKS["daw"].but(trials=5000), 2
    )
    model = Learning(name="latent-state")
    found = _first_guess(model, data, kernels.library)[0].pieces.anchor[:, 0]
    for parameter, guessed in zip(model.hierarchy(data).parameters, found.T, strict=True):
        np.testing.assert_allclose(guessed, parameter.link.unbounded(values[parameter.name]), atol=0.7)
