"""What users' own functions return for fixed inputs: the only way to tell that they changed."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from advjax.core.arrays import Tree, cast_reals, is_real
from advjax.engine import streams
from advjax.experiments.encoding import uses_own_code
from advjax.experiments.experiment import Experiment

_INPUTS, _LEARNERS, _STEPS = 256, 4, 16
_RULES = "learner", "exploration", "experience"
_LEARNER = "the learner or its exploration"


def probe(experiments: Sequence[Experiment], dtype: np.dtype) -> dict[str, np.ndarray]:
    """Rows of numbers, named by the part to suspect if they differ. Earlier parts feed later."""
    rows: dict[str, list[np.ndarray]] = {}
    for experiment in filter(uses_own_code, experiments):
        afresh = jax.jit(functools.partial(_outputs))  # or an edited global would be read stale
        env, learner, metrics = afresh(cast_reals(experiment, dtype))
        for name, outputs in (("env", env), ("learner", learner), ("metrics", metrics)):
            name = _LEARNER if name == "learner" else name
            rows.setdefault(name, []).extend(outputs)
    return {name: np.array(outputs, dtype) for name, outputs in rows.items() if outputs}


def ours(experiments: Sequence[Experiment]) -> list[str]:
    """The names of the probes that show only advjax's own code, given that earlier ones agree."""
    rules = [{name: getattr(each, name) for name in _RULES} for each in experiments]
    return [] if any(map(uses_own_code, rules)) else [_LEARNER]


def _outputs(experiment: Experiment) -> list[list[jax.Array]]:
    env = experiment.env

    def try_env(key: jax.Array) -> Tree:
        state_key, action_key, step_key = jax.random.split(key, 3)
        x, u = env.states.sample(state_key, env.dtype), env.actions.sample(action_key, env.dtype)
        return env.step(x, u, step_key)

    def try_learner(key: jax.Array) -> Tree:
        init_key, step_key = jax.random.split(key)
        keys = jax.random.split(step_key, _STEPS)
        state, transitions = jax.lax.scan(experiment.step, experiment.init(init_key), keys)
        return (state.learner, transitions), experiment.measure(state)

    keys = jax.random.split(streams.to_key(jnp.uint64(0)), _INPUTS)
    parts = jax.vmap(try_env)(keys), *jax.vmap(try_learner)(keys[:_LEARNERS])
    return [[_row(leaf) for leaf in jax.tree.leaves(part) if _is_number(leaf)] for part in parts]


def _is_number(leaf: jax.Array) -> bool:
    return leaf.size > 0 and (is_real(leaf) or isinstance(leaf.dtype, np.dtype))


def _row(leaf: jax.Array) -> jax.Array:
    """A fixed number of entries, spread over the whole leaf."""
    return leaf.ravel()[np.arange(_INPUTS) * leaf.size // _INPUTS].astype(float)
