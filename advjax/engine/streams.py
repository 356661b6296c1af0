"""Random streams: ordinary JAX keys over a generator that costs a few instructions a draw.

A key is one 64-bit word. Draws pass it through the SplitMix64 finaliser (Steele, Lea and Flood
2014, with Stafford's constants). A learner's key at a step is the XOR of a hash of (seed, repeat,
index) with a hash of the step. So its draws depend on nothing else, and no learner's sequence is
a shifted copy of another's. Everything here needs JAX's 64-bit mode.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import define_prng_impl

_U = np.uint64
_GOLDEN = _U(0x9E3779B97F4A7C15)
_SPLIT, _FOLD = _U(1 << 62), _U(1 << 63)  # keep split(k)[i] apart from fold_in(k, i)


def mix(word: Any) -> Any:
    """A bijection in which every input bit affects every output bit."""
    word = (word ^ (word >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> _U(27))) * _U(0x94D049BB133111EB)
    return word ^ (word >> _U(31))


def _hash(counter: Any) -> Any:
    return mix((counter + _U(1)) * _GOLDEN)


def child(word: Any, salt: Any) -> Any:
    """One step of a full-period congruential generator. That is enough: every draw then mixes."""
    return word * _U(0xD1342543DE82EF95) + (salt | _U(1))


def split_salt(index: Any) -> Any:
    return _hash(index + _SPLIT)


def fold_word(word: Any, data: Any) -> Any:
    return child(word, _hash(data.astype(_U) + _FOLD))


def draw_bits(word: Any, index: Any, width: int) -> Any:
    """Narrow draws are the top of the wide one, so float32 runs see float64's numbers."""
    return (mix(word + index * _GOLDEN) >> _U(64 - width)).astype(f"uint{width}")


def learner_word(seed: Any, repeat: Any, index: Any) -> Any:
    return mix(mix(_hash(seed) + repeat * _GOLDEN) ^ _hash(index + _SPLIT))


def step_mask(step: Any) -> Any:
    """A learner's word is its key for `init`, and XORed with this, its key for leaving `step`."""
    return _hash(step)


def _halves(word: jax.Array) -> jax.Array:
    return jnp.stack([(word >> _U(32)).astype(np.uint32), word.astype(np.uint32)], axis=-1)


def _join(halves: jax.Array) -> jax.Array:
    return halves[..., 0].astype(_U) << _U(32) | halves[..., 1].astype(_U)


def _counter(shape: tuple[int, ...]) -> jax.Array:
    return jnp.arange(math.prod(shape), dtype=_U).reshape(shape)


_GENERATOR: Any = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _halves(_hash(seed.astype(_U))),
    split=lambda key, shape: _halves(child(_join(key), split_salt(_counter(shape)))),
    random_bits=lambda key, width, shape: draw_bits(_join(key), _counter(shape), width),
    fold_in=lambda key, data: _halves(fold_word(_join(key), jnp.asarray(data))),
    name="advjax_splitmix64",
    tag="mix",
)


def to_key(word: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(_halves(word), impl=_GENERATOR)


def to_word(key: jax.Array) -> jax.Array:
    return _join(jax.random.key_data(key))


def is_stream(dtype: Any) -> bool:
    """Whether `dtype` is that of this module's keys."""
    return str(dtype) == "key<mix>"
