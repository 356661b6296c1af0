"""What learners rely on, checked for every representation. To cover a new one, add it to `ALL`."""

import itertools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen

import advjax as aj
from advjax.functions.basis import Basis
from advjax.functions.heads import DiscreteHead, Head, QuadraticHead
from advjax.functions.linear import Linear

PLANE, RANGE = aj.Box([0, -2], [1, 5]), aj.Box(-1, 3)
FIVE, THREE, LISTED = aj.Discrete(5), aj.Discrete(3), aj.Choices([-1, 0.5, 3])


def own_pair(inputs, outputs):
    return lambda key, x: jax.random.normal(key, (outputs, inputs)), lambda w, x: jnp.tanh(w @ x)


def with_linen(outputs):
    return linen.Sequential([linen.Dense(4), linen.silu, linen.Dense(outputs)])


def with_equinox(inputs, outputs, key):
    return eqx.nn.MLP(inputs, outputs, 4, 1, jax.nn.silu, key=key)


def with_nnx():
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
    return aj.ExternalModel.from_nnx(lambda i, outputs, rngs: nnx.Linear(i, outputs, rngs=rngs))


# Each name's function, states and actions.
ALL = {
    "table": (aj.Table(), FIVE, THREE),
    "the paper's quadratic": (aj.Quadratic(), aj.Box(-1, 1), aj.Box(-1, 1)),
    "quadratic": (aj.Quadratic(), PLANE, RANGE),
    "feature matrix": (aj.Features(np.sin(np.arange(20)).reshape(5, 4)), FIVE, THREE),
    "features": (aj.Features(jnp.cos), PLANE, LISTED),
    "polynomial": (aj.Polynomial(2), PLANE, RANGE),
    "radial basis": (aj.RadialBasis(9), PLANE, RANGE),
    "CMAC": (aj.CMAC(), PLANE, THREE),
    "nearest neighbours": (aj.NearestNeighbours(16), PLANE, LISTED),
    "k-d tree": (aj.KDTree(4), PLANE, RANGE),
    "discrete head": (aj.MLP(4, 1, head=DiscreteHead()), PLANE, THREE),
    "quadratic head": (aj.MLP(4, 1, head=QuadraticHead()), PLANE, RANGE),
    "wire fitting": (aj.MLP(4, 1, head=aj.WireFitting()), PLANE, RANGE),
    "search": (aj.Search(aj.MLP(4, 1)), PLANE, RANGE),
    "init and apply": (aj.ExternalModel(own_pair), PLANE, RANGE),
    "linen": (aj.ExternalModel.from_linen(with_linen), PLANE, THREE),
    "equinox": (aj.ExternalModel.from_equinox(with_equinox), PLANE, RANGE),
    "nnx": (None, PLANE, RANGE),
}


def test_no_representation_or_head_is_left_out():
    def finished(kind):
        own = [child for child in kind.__subclasses__() if child.__module__.startswith("advjax.f")]
        return {end for child in own for end in finished(child) or [child]}

    functions = [function for function, _, _ in ALL.values()]
    assert finished(aj.Function) <= set(map(type, functions))
    assert finished(Head) <= {type(getattr(function, "head", None)) for function in functions}


def members(space):
    if isinstance(space, aj.Box):
        return np.array([*itertools.product(*np.linspace(space.low, space.high, 101).T)])
    return np.array(space.values) if isinstance(space, aj.Choices) else np.arange(3, dtype="i4")


def step_in(states, u):
    if isinstance(states, aj.Discrete):
        return aj.Transition(np.int32(1), u, 0.0, np.int32(4), None, 0.3, 0.9)
    x, velocity = np.array([0.3, 1.1])[: states.shape[0]], np.array([1.0, -4])[: states.shape[0]]
    return aj.Transition(x, u, 0.0, x + 0.3 * velocity, velocity, 0.3, 0.9)


@pytest.mark.parametrize("name", ALL)
def test_the_contract(name, x64):
    function, states, actions = ALL[name]
    function, tried = function or with_nnx(), members(actions)
    step = step_in(states, tried[len(tried) // 3])

    def prepared():
        return function.prepare(states, actions), function.prepare(states)

    @jax.jit
    def probe(a, v, step):
        (A, V), x, u = prepared(), step.state, step.action
        a, scores = A.constrain(a), jax.vmap(A, (None, None, 0))
        found = {
            "scores": scores(a, x, tried),
            "listed": A.action_values(a, x),
            "greedy": A.greedy(a, x),
            "at greedy": A(a, x, A.greedy(a, x)),
            "maximum": A.maximum(a, x),
            "rise of A": A(A.nudge(a, x, u, by=1e-4), x, u) - A(a, x, u),
            "rise of V": V(V.nudge(v, x, by=1e-4), x) - V(v, x),
            "shifted": scores(A.shift(a, x, u, by=1e-4), x, tried),
            "quotient": V.difference_quotient(v, step),
            "change": V(v, step.next_state) - V(v, x),
        }
        if isinstance(A, Linear):
            found |= {"w": a, "φ": A.features(x, u), "nudged": A.nudge(a, x, u, by=0.5)}
            found["touched"] = A.touched(x, u)
        return found

    shapes = jax.eval_shape(lambda key: [f.init(key) for f in prepared()], jax.random.key(0))
    draws = np.random.default_rng(1)
    a, v = jax.tree.map(lambda leaf: draws.normal(size=leaf.shape), shapes)
    found = jax.tree.map(np.asarray, probe(a, v, step))
    scores, here = found["scores"], len(tried) // 3

    assert scores.shape == (len(tried),)
    assert np.ptp(scores) > 1e-3
    if isinstance(actions, aj.Box):
        assert actions.low <= found["greedy"] <= actions.high
    else:
        assert found["greedy"] == tried[scores.argmax()]
    if isinstance(function, aj.Table | Basis) and not isinstance(actions, aj.Box):
        np.testing.assert_allclose(found["listed"], scores)
    assert found["maximum"] == pytest.approx(found["at greedy"])
    assert found["maximum"] >= scores.max() - 1e-3 * np.ptp(scores)
    assert found["rise of A"] > 0
    assert found["rise of V"] > 0
    assert found["shifted"][here] > scores[here]
    # A network's quotient is its slope at the midpoint.
    if isinstance(function, aj.Table | Linear):
        assert found["quotient"] == pytest.approx(found["change"] / step.dt)
    else:
        short = probe(a, v, step._replace(next_state=step.state + 1e-4 * step.velocity, dt=1e-4))
        assert short["quotient"] == pytest.approx(float(short["change"]) / 1e-4, rel=1e-6)

    if isinstance(function, Linear):
        (places, values), features = found["touched"], found["φ"]
        assert scores[here] == pytest.approx(found["w"] @ features)
        whole = values if places is None else np.bincount(places, values, len(features))
        np.testing.assert_allclose(whole, features)
    if isinstance(function, Basis):
        np.testing.assert_allclose(found["nudged"], found["w"] + 0.5 * features)
        assert np.ptp(found["shifted"] - scores) < 1e-12
        assert isinstance(function, aj.Features) or features @ features < 1 + 1e-9
