"""Models from other libraries."""

from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp

from advjax.core.arrays import Tree, is_real
from advjax.functions.network import Network

Pair = tuple[Callable[[jax.Array, jax.Array], Tree], Callable[[Tree, jax.Array], jax.Array]]


class ExternalModel(Network):
    """Any model that has an init/apply pair. It sees one state at a time.

    Q or A needs a number of outputs that depends on the actions, and V needs one, so the pair is
    made on demand. The model should be smooth, since advantage updating learns from V's slope.

    Args:
        pair: a function of the numbers of inputs and outputs. It returns `init(key, x)`, which
            gives a pytree of real weights, and `apply(weights, x)`, which gives the outputs.

    >>> def pair(inputs, outputs):
    ...     return lambda key, x: jnp.ones((outputs, inputs)), lambda weights, x: weights @ x
    >>> from advjax import Box
    >>> value = ExternalModel(pair).prepare(Box(-1, [1, 1]))
    >>> float(value(value.init(jax.random.key(0)), jnp.array([1.0, 2.0])))
    3.0
    """

    pair: Any

    @classmethod
    def from_linen(cls, build: Callable[[int], Any], **options: Any) -> Self:
        """`build(outputs)` gives a `flax.linen.Module`."""
        _require_builder(build, "lambda outputs: Net(outputs)", built="bind")

        def linen(inputs: int, outputs: int) -> Pair:
            module = build(outputs)

            def init(key: jax.Array, x: jax.Array) -> Tree:
                variables = module.init(key, x)
                _refuse_state([name for name in variables if name != "params"])
                return variables

            return init, module.apply

        return cls(linen, **options)

    @classmethod
    def from_nnx(cls, build: Callable[[int, int, Any], Any], **options: Any) -> Self:
        """`build(inputs, outputs, rngs)` gives a `flax.nnx.Module`."""
        from flax import nnx

        _require_builder(build, "lambda inputs, outputs, rngs: Net(...)", built="eval")

        def flax_nnx(inputs: int, outputs: int) -> Pair:
            def make(key: jax.Array) -> Any:
                return build(inputs, outputs, nnx.Rngs(key))

            shapes = nnx.eval_shape(lambda: make(jax.random.key(0)))
            parts: Any = nnx.split(shapes, nnx.Param, ...)
            graph, _, rest = parts
            _refuse_state([".".join(map(str, path)) for path, _ in nnx.to_flat_state(rest)])
            return (
                lambda key, x: nnx.to_pure_dict(nnx.state(make(key))),
                lambda weights, x: nnx.merge(graph, weights)(x),
            )

        return cls(flax_nnx, **options)

    @classmethod
    def from_equinox(cls, build: Callable[[int, int, jax.Array], Any], **options: Any) -> Self:
        """`build(inputs, outputs, key)` gives an `equinox.Module`."""
        import equinox as eqx

        _require_builder(build, "lambda inputs, outputs, key: Net(...)")

        def equinox(inputs: int, outputs: int) -> Pair:
            shapes = eqx.filter_eval_shape(lambda: build(inputs, outputs, jax.random.key(0)))
            _, rest = eqx.partition(shapes, lambda leaf: isinstance(leaf, jax.ShapeDtypeStruct))
            return (
                lambda key, x: eqx.filter(build(inputs, outputs, key), eqx.is_array),
                lambda weights, x: eqx.combine(weights, rest)(x),
            )

        return cls(equinox, **options)

    def validate(self) -> None:
        _require_builder(self.pair, "lambda inputs, outputs: (init, apply)", built="bind")

    def init(self, key: jax.Array) -> Tree:
        weights = self._made()[0](key, jnp.zeros(self.states.shape))
        leaves = jax.tree.leaves_with_path(weights)
        _refuse_state([jax.tree_util.keystr(path) for path, leaf in leaves if not is_real(leaf)])
        return weights

    def outputs(self, weights: Tree, x: jax.Array) -> jax.Array:
        outputs = jnp.asarray(self._made()[1](weights, x), x.dtype)
        if outputs.size != self.size:
            raise ValueError(
                f"The model was asked for {self.size} outputs, and gave shape {outputs.shape}. "
                "Size its last layer by the `outputs` that it is built with."
            )
        return outputs.ravel()

    def _made(self) -> Pair:
        made = self.pair(*self.states.shape, self.size)
        if not (isinstance(made, tuple | list) and len(made) == 2 and all(map(callable, made))):
            raise TypeError(f"pair must return two functions, (init, apply); got {made!r}")
        return made[0], made[1]


def _require_builder(build: Any, example: str, built: str = "") -> None:
    """A model is callable too. It shows itself by being a pytree, or by the attribute `built`."""
    is_model = hasattr(build, built) or not jax.tree_util.all_leaves([build])
    if not callable(build) or (is_model and not isinstance(build, type)):
        raise TypeError(
            f"Pass a function that builds the model, such as {example}, since V and A need "
            f"different numbers of outputs; got a {type(build).__name__}"
        )


def _refuse_state(names: list[str]) -> None:
    if names:
        raise TypeError(
            f"A model may hold only real weights to train, and this one has {', '.join(names)}. "
            "Leave out dropout, and use layer normalisation in place of batch normalisation."
        )
