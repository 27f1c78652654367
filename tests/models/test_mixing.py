import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from mfwm.models.mixing import mixing
from mfwm.models.model import borderline, side, summary


@pytest.mark.parametrize("length", [75, 500])
def test_rhat_and_ess_equal_arviz(length):
    rng = np.random.default_rng(1)
    memories = np.linspace(-0.5, 0.99, 30)
    draws = np.stack([lfilter([1], [1, -m], rng.normal(size=(4, length))) for m in memories], axis=2)
    draws[..., 3] = draws[..., 3].round(1)  # ties
    draws[0, :, 4] += 1  # a chain that is elsewhere
    draws[0, :, 5] *= 3  # and one that is wider
    axes, found = {"chain_axis": 0, "draw_axis": 1}, mixing(draws)
    np.testing.assert_allclose(found["rhat"], array_stats.rhat(draws, **axes), rtol=1e-6)
    np.testing.assert_allclose(found["ess_bulk"], array_stats.ess(draws, method="bulk", **axes), rtol=0.01)
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
    np.testing.assert_allclose(found["ess_tail"], tail, rtol=0.01)


def test_a_quantity_that_never_moves_has_no_rhat():
    assert np.isnan(mixing(np.ones((4, 100, 1)))["rhat"]).all()


def test_seeds_never_give_opposite_flat_statements():
    """The true interval ends exactly at zero, so every seed's side of it is chance."""
    draws = np.random.default_rng(1).normal(1.96, 1, (4, 500, 200))
    rows = [row for _, row in summary(pd.DataFrame(index=range(200)), draws).iterrows()]
    assert {side(row) for row in rows} == {0, 1}
    assert np.mean([borderline(row) for row in rows]) > 0.98
    assert not any(
        borderline(row) for _, row in summary(pd.DataFrame(index=range(200)), draws + 0.5).iterrows()
    )
