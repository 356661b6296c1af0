import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest

import advjax as aj
from advjax.core.time import discount_slope, steps_in


@pytest.mark.parametrize("gamma", [0.01, 0.9, 1 - 1e-9, 1.0])
def test_discount_slope_is_accurate_at_every_dt(gamma, x64):
    dts = np.geomspace(1e-14, 100, 60)
    with mpmath.workdps(50):
        exact = [float((mpmath.mpf(gamma) ** dt - 1) / dt) for dt in map(mpmath.mpf, dts)]
    np.testing.assert_allclose(discount_slope(gamma, dts), exact, rtol=5e-15)
    assert discount_slope(gamma, 0.0) == jnp.log(gamma)


def test_discount_slope_is_differentiable_at_zero(x64):
    assert jax.grad(discount_slope, 1)(0.5, 0.0) == pytest.approx(np.log(0.5) ** 2 / 2)


@pytest.mark.parametrize("dt", [1.0, 1e-3, 1e-8])
def test_observed_advantage_survives_float32(dt):
    value, x, u = aj.Quadratic().prepare(aj.Box(-1, 1)), jnp.array([0.5]), jnp.array([-0.25])
    step = aj.Transition(x, u, jnp.array(2.0), x + dt * u, u, dt, 0.9)
    with mpmath.workdps(50):
        h = mpmath.mpf(dt)
        exact = 2 + (mpmath.mpf(0.9) ** h * -3 * (0.5 - h / 4) ** 2 + 3 * 0.25) / h
    assert aj.observed_advantage(value, jnp.array([-3.0]), step) == pytest.approx(
        float(exact), 1e-6
    )


def test_time_is_counted_in_whole_steps():
    assert steps_in(10.0, 1e-4) == 100_000
