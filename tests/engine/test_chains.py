from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support import agents, chains, gone

from mfwm.engine import kernels
from mfwm.engine.chains import Chains, compiled
from mfwm.errors import MfwmError
from mfwm.models.learning import Learning
from mfwm.models.model import Effort
from mfwm.models.request import Diagnostics

MODEL, DATA = Learning(name="model-based+bias"), agents(count=4, trials=40)


def new_chains(effort):
    return Chains(
        compiled(MODEL.program)[0], MODEL.stan_input(DATA, None, kernels.library), effort, seed=1, cores=2
    )


def test_a_killed_chain_ends_the_others():
    endless = new_chains(Effort(warmup=10**8, draws=1))
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(endless.run, 1)
        running = chains()
        running[0].kill()
        with pytest.raises(MfwmError, match="Try again"):
            run.result(timeout=60)
    assert gone(running)


def test_lengthened_chains_keep_their_draws_and_their_tuning():
    run = new_chains(Effort(warmup=100, draws=30, max_treedepth=2))
    run.run(30)
    first = run.variable("sigma")
    run.run(20)
    assert (run.variable("sigma")[:, :30] == first).all() and run.variable("sigma").shape[1] == 50
    assert run.variable("stepsize__")[:, -1] == pytest.approx(run.variable("stepsize__")[:, 0], rel=1e-4)
    assert run.tree_depth_hits > 100 and 0 < run.e_bfmi < 2


def test_a_low_e_bfmi_fails_and_tree_depth_is_only_told():
    sound = Diagnostics(1.0, 1000, 1000, 0, tree_depth_hits=7, e_bfmi=0.8)
    assert sound.passed and "tree depth reached in 7" in str(sound)
    assert not replace(sound, e_bfmi=0.1).passed


def test_a_thinned_run_counts_the_divergences_of_every_iteration():
    run = new_chains(Effort(warmup=100, draws=20, thin=3))
    run.run(20)
    before = run.divergences
    for chain in run._chains:
        chain.step_size = 1000.0  # so long that every iteration diverges
    run.run(10)
    assert run.draws["sigma"].shape[:2] == (4, 30)
    assert run.divergences - before == 4 * 10 * 3


def test_only_the_chain_that_diverged_runs_its_batch_again_with_shorter_steps(monkeypatch):
    monkeypatch.setattr("mfwm.engine.chains.RARE", 1)  # so that a divergence can be forced
    run = new_chains(Effort(warmup=100, draws=20, adapt_delta=0.95, halvings=20))
    run.run(20)
    first, steps, before = run.variable("sigma"), [chain.step_size for chain in run._chains], run.halvings
    run._chains[0].step_size = 200.0
    run.run(10)
    assert run.divergences == 0 and run.halvings >= before + 4 and run._chains[0].step_size < 20
    assert (run.variable("sigma")[:, :20] == first).all() and run.variable("sigma").shape[1] == 30
    assert [chain.step_size for chain in run._chains[1:]] == steps[1:]


def test_a_batch_that_diverges_often_is_kept_and_asks_for_shorter_steps():
    given = replace(MODEL.stan_input(DATA, None, kernels.library), step_size=200.0)
    effort = Effort(warmup=0, draws=10, inherits_step=True, halvings=3)
    run = Chains(compiled(MODEL.program)[0], given, effort, seed=1, cores=2)
    run.run(10)
    assert (run.halvings, run.divergences) == (0, 4 * 10) and run.step_for(0.01) <= 100.01
