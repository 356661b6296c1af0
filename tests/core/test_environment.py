import jax
import jax.numpy as jnp
import pytest
from own_parts import Cart

import advjax as aj

KEY, ONE = jax.random.key(0), jnp.ones(1)


def transition(**changes):
    class Edited(Cart):
        def step(self, x, u, key):
            return super().step(x, u, key)._replace(**changes)

    return Edited().transition(ONE, ONE, KEY)


def test_one_number_may_have_any_shape():
    step = transition(terminated=ONE > 0, velocity=2.0)
    assert (step.terminated.tolist(), step.velocity.tolist()) == (True, [2])
    assert transition().terminated is False


@pytest.mark.parametrize("field", ["terminated", "velocity"])
def test_other_shapes_are_named(field):
    with pytest.raises(ValueError, match=rf"Edited.step must give {field} the shape .*got \(2,\)"):
        transition(**{field: jnp.ones(2)})


def test_a_missing_velocity_is_named_where_it_is_needed():
    with pytest.raises(TypeError, match="needs the transition's velocity"):
        aj.observed_advantage(aj.Quadratic().prepare(Cart.states), ONE, transition(velocity=None))
