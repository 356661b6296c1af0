import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize
from plants import KEY

import advjax as aj
from advjax.functions.heads import QuadraticHead

PLANE = aj.Box(-1, [1, 1])


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_quadratic_head_finds_its_maximum_in_the_box(size, x64):
    head, box, random = QuadraticHead(), aj.Box(-1, [2] * size), np.random.default_rng(size)
    value, greedy = jax.jit(head.value), jax.jit(head.greedy)
    for _ in range(10):
        outputs = random.normal(size=head.size(box))
        best = scipy.optimize.minimize(
            lambda u, outputs=outputs: -value(outputs, box, u), [0] * size, bounds=[(-1, 2)] * size
        )
        u = greedy(outputs, box)
        assert (box.clip(u) == u).all()
        assert value(outputs, box, u) == pytest.approx(-best.fun, abs=5e-3)


def test_the_mlp_is_its_layers_in_turn():
    mlp = aj.MLP(width=5, depth=3, activation=jnp.tanh).prepare(PLANE, aj.Discrete(4))
    weights, y = mlp.init(KEY), (x := jnp.array([0.3, -0.8]))
    layers = mlp.layers(weights)
    assert [matrix.shape for matrix, _ in layers] == [(2, 5), (5, 5), (5, 5), (5, 4)]
    for matrix, bias in layers:
        y = np.tanh(outputs := np.asarray(y @ matrix + bias))
    assert [float(mlp(weights, x, u)) for u in range(4)] == pytest.approx(outputs, abs=1e-6)
    assert mlp.greedy(weights, x) == np.argmax(outputs)
    assert mlp.maximum(weights, x) == pytest.approx(outputs.max(), abs=1e-6)


def test_bad_networks_are_refused():
    with pytest.raises(ValueError, match="width"):
        aj.MLP(width=0)
    with pytest.raises(TypeError, match="activation"):
        aj.MLP(activation="tanh")
    with pytest.raises(TypeError, match="QuadraticHead needs actions in a Box"):
        aj.MLP(head=QuadraticHead()).prepare(PLANE, aj.Discrete(2)).init(KEY)
