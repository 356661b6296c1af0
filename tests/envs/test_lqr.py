import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import quad

import advjax as aj


def test_the_reward_is_the_integral_of_equation_32(x64):
    random = np.random.default_rng(0)
    for _ in range(20):
        dt, gamma = 10 ** random.uniform(-6, 1.5), random.uniform(0.01, 1)
        x, u = random.uniform(-1, 1, 2)
        step = aj.LQR(dt, gamma).step(jnp.array([x]), jnp.array([u]), jax.random.key(0))
        exact, _ = quad(
            lambda t, g, x, u: -(g**t) * ((x + t * u) ** 2 + u**2), 0, dt, (gamma, x, u)
        )
        assert step.reward == pytest.approx(exact, rel=1e-10)
        assert step.next_state[0] == pytest.approx(x + dt * u)


@pytest.mark.parametrize("dt", [1, 1e-3])
def test_noise_is_uniform_and_per_step(dt):
    step = jax.vmap(aj.LQR(dt, noise=5).step, (None, None, 0))
    rewards = step(jnp.zeros(1), jnp.zeros(1), jax.random.split(jax.random.key(0), 20_000)).reward
    np.testing.assert_allclose(
        np.quantile(rewards, [0, 0.25, 1]), [-5e-4, -2.5e-4, 5e-4], atol=1e-5
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dt": -1}, "dt must be finite and at least 0; got -1"),
        ({"dt": np.nan}, "dt must be finite and at least 0; got nan"),
        ({"dt": np.inf}, "dt must be finite"),
        ({"dt": "0.1"}, "dt must be a number"),
        ({"dt": None}, "dt must be a number"),
        ({"gamma": 0}, "gamma must be above 0 and at most 1; got 0"),
        ({"gamma": 1.01}, "gamma must be above 0 and at most 1; got 1.01"),
        ({"noise": -1}, "noise must be"),
        ({"noise": 1, "dt": 0}, "noise must be 0 at dt = 0"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aj.LQR(**arguments)
