"""Each rule's generated kernel and its NumPy form, against a plain second implementation and plain Stan."""

from dataclasses import replace

import numpy as np
import pytest
from rules.plainly import log_likelihood, ragged, runs, with_everything

from mfwm.agents.values import trial_values
from mfwm.engine import benchmark_learning, kernels
from mfwm.engine.chains import compiled
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.learning.density import Density
from mfwm.models.learning.kernel_input import kernel_input, widest_lanes
from mfwm.rules import names_for, rule_named
from mfwm.trials.sequences import sequences

DESIGNS = {
    "Daw's": ragged(1, True),
    "working memory": ragged(4, False),
    "three states": ragged(3, True),
    "sixteen states": ragged(16, False),
    "long": ragged(1, False, longest=600),
    "skipped": replace(ragged(1, True), skip_first=5),
    "points": with_everything(3, True),
    "reversing": with_everything(1, False, reverses=True),
}
CASES = [(design, name) for design in ("Daw's", "working memory") for name in names_for(DESIGNS[design].task)]
CASES += [
    ("Daw's", "hybrid+forgetting"),
    ("Daw's", "reward-as-cue+forgetting+stickiness"),
    ("Daw's", "latent-state+stickiness+forgetting"),
    ("working memory", "model-based+stickiness+forgetting"),
    ("working memory", "two-weight+forgetting+second-letter"),
    ("three states", "hybrid"),
    ("sixteen states", "model-free+stickiness"),
    ("long", "hybrid"),
    ("skipped", "hybrid"),
    ("points", "latent-state+bias+key-stickiness+choice-trace"),
    ("points", "model-based+choice-trace+learnt-transitions+stickiness+bias"),
    ("reversing", "transition-dependent+learnt-transitions+stickiness+bias"),
    ("reversing", "reward-as-cue+stickiness"),
]
NATURAL = {"logit": lambda x: 1 / (1 + np.exp(-x)), "log": np.exp, "identity": lambda x: x}


def from_kernel(rule, data, point, lanes):
    """The log likelihood at (sequences, parameters), and its gradient."""
    order = list(rule.parameters_for(data.task.second_choice))
    source, trials = kernel_input(rule, order, data, sequences(data, rule.moderators), np.arange(len(point)))
    density = Density(kernels.library(source, lanes), lanes, trials, np.ones(len(point), int))
    value, slope = density.likelihood(point[None])
    return value.sum(), slope[0]


def natural(rule, data, columns):
    declared = rule.parameters_for(data.task.second_choice).values()
    return {each.name: NATURAL[each.link.name](x) for each, x in zip(declared, columns, strict=True)}


def plainly(rule, name, data, point):
    total, slopes = 0, np.empty(point.shape)
    for n, (trials, common) in enumerate(runs(data)):
        for k, step in enumerate(1e-20j * np.eye(point.shape[1])):
            values = {key: complex(x) for key, x in natural(rule, data, point[n] + step).items()}
            found = complex(log_likelihood(name, values, trials, common, data.skip_first))
            slopes[n, k] = found.imag / 1e-20
        total += found.real
    return total, slopes


def random_point(rule, data, spread):
    """Extreme points have rates within 0.0001 of 0 and 1, and inverse temperatures in the hundreds."""
    declared = rule.parameters_for(data.task.second_choice).values()
    widths = [spread * (3 if each.link.name != "log" else 2) for each in declared]
    return np.random.default_rng(1).uniform(-1, 1, (len(sequences(data).length), len(widths))) * widths


def assert_close(found, expected):
    """Single precision errs in step with the largest of a sequence's slopes."""
    assert found[0] == pytest.approx(expected[0], rel=1e-5)
    size = 1 + np.abs(expected[1]).max(axis=1, keepdims=True)
    np.testing.assert_allclose(found[1] / size, expected[1] / size, atol=5e-4)


@pytest.mark.parametrize(("design", "name"), CASES)
@pytest.mark.parametrize("spread", [0.7, 3], ids=["usual", "extreme"])
def test_value_and_gradient(design, name, spread):
    check(rule_named(name, DESIGNS[design].task), name, DESIGNS[design], spread)


@pytest.mark.parametrize(("name", "on"), [("hybrid", ("w", "alpha1", "beta2")), ("two-weight", ())])
def test_moderators_shift_parameters_on_their_links_scales(name, on):
    data = DESIGNS["points"]
    check(Learning(name=name, moderators=("stake",), on=on).rule(data), name, data, spread=0.7)


def check(rule, name, data, spread):
    point = random_point(rule, data, spread)
    expected = plainly(rule, name, data, point)
    assert_close(from_kernel(rule, data, point, widest_lanes()), expected)
    on_arrays = trial_values(data, rule, natural(rule, data, point.T))["log_likelihood"].sum()
    assert on_arrays == pytest.approx(expected[0], rel=1e-10)


@pytest.mark.parametrize("lanes", [lanes for lanes in (4, 8, 16) if lanes <= widest_lanes()])
def test_every_register_width_equals_plain_stan(lanes):
    rule, data = rule_named("hybrid"), DESIGNS["three states"]
    data = replace(data, trials=data.trials[data.trials["visit"] == "1"], stated_common_probability=0.8)
    point, stan = random_point(rule, data, 1), compiled(benchmark_learning.TEXTBOOK)[0]
    parameters = {"mu": np.zeros(7), "sigma": np.ones(7), "z": point}
    slopes = stan.log_prob(parameters, benchmark_learning.textbook_data(data), sig_figs=17).to_numpy()[0, 15:]
    expected = slopes.reshape(point.shape, order="F") + point  # less the slope of z's prior
    np.testing.assert_allclose(from_kernel(rule, data, point, lanes)[1], expected, rtol=1e-3, atol=1e-4)


def test_a_parameter_that_bears_on_nothing_is_refused():
    with pytest.raises(InputError, match=r"forgetting of latent-state\+forgetting bears on no choice"):
        from_kernel(rule_named("latent-state+forgetting"), DESIGNS["working memory"], np.zeros((20, 3)), 4)
