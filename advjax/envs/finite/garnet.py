"""Random MDPs."""

from typing import Any

import numpy as np

from advjax.core.checks import require_positive, whole_number
from advjax.envs.finite.chain import Chain
from advjax.envs.finite.model import Entries, Model, build_model


def draw_problem(
    states: Any, actions: Any, successors: Any, seed: Any, jump_rate: Any
) -> Model | Chain:
    states = whole_number("states", states, least=1, most=2**30)
    actions = whole_number("actions", actions, least=1)
    width = min(3, states) if successors is None else successors
    width = whole_number("successors", width, least=1, most=states)
    rows = states * actions
    whole_number("states × actions × successors", rows * width, most=2**31 - 1)
    random = np.random.default_rng(whole_number("seed", seed, most=2**64 - 1))

    # Sorted draws, spread apart, are distinct. A rotation then makes every state equally likely.
    targets = random.integers(states - width + 1, size=(rows, width), dtype=np.int32)
    targets.sort(1)
    targets += np.arange(width, dtype=np.int32)[None]
    targets -= random.integers(states, size=(rows, 1), dtype=np.int32)
    targets %= states
    chances = random.standard_exponential((rows, width))
    chances /= chances.sum(1, keepdims=True)
    rewards = random.random((states, actions))
    pairs = np.arange(rows, dtype=np.int32).repeat(width)

    if jump_rate is None:
        ends = np.zeros(len(pairs), bool)
        entries = Entries(pairs, targets.ravel(), chances.ravel(), rewards.repeat(width), ends)
        return build_model((states, actions), entries, None, None, None)
    require_positive("jump_rate", jump_rate)
    rates, offered = jump_rate * chances.ravel(), np.ones((states, actions), bool)
    return Chain(pairs, targets.ravel(), rates, rewards, np.zeros(states, bool), offered)
