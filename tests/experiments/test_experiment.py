import jax
import numpy as np
import pytest
from own_parts import Cart

import advjax as aj


def error_after(experiment, key, steps):
    keys = jax.random.split(key, steps + 1)
    state, _ = jax.lax.scan(experiment.step, experiment.init(keys[0]), keys[1:])
    return experiment.measure(state)["policy_error"]


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("learner", [aj.QLearning(), aj.AdvantageUpdating()], ids=repr)
def test_the_pure_layer_learns_under_jit_vmap_and_scan_in_the_callers_mode(learner, x64):
    with jax.enable_x64(x64), jax.numpy_dtype_promotion("strict"):
        learn = jax.jit(jax.vmap(error_after, (None, 0, None)), static_argnums=2)
        errors = learn(
            aj.Experiment(aj.LQR(), learner), jax.random.split(jax.random.PRNGKey(0), 8), 800
        )
        assert errors.dtype == ("float64" if x64 else "float32")
    assert np.max(np.asarray(errors)) < 1e-4


def test_gradients_reach_the_settings_through_a_whole_run(x64):
    @jax.jit
    def error(alpha, dt):
        return error_after(
            aj.Experiment(aj.LQR(dt), aj.AdvantageUpdating(alpha)), jax.random.key(0), 300
        )

    h = 1e-6
    differences = [error(0.5 + a, 0.1 + d) - error(0.5 - a, 0.1 - d) for a, d in ((h, 0), (0, h))]
    np.testing.assert_allclose(
        jax.grad(error, (0, 1))(0.5, 0.1), np.divide(differences, 2 * h), 1e-4
    )


def test_a_users_checks_do_not_stop_tracing():
    def velocity(mass):
        experiment = aj.Experiment(Cart(mass), aj.QLearning())
        return experiment.step(experiment.init(jax.random.key(0)), jax.random.key(1))[1].velocity[0]

    assert jax.grad(velocity)(2.0) == pytest.approx(-velocity(2.0) / 2)
