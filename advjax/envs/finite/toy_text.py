"""Reading the tables of Gymnasium's toy-text environments."""

from typing import Any

import numpy as np

from advjax.core.checks import missing_extra
from advjax.envs.finite.model import Entries, Model, build_model

_CLIFF = "\n".join(["." * 12] * 3 + ["S" + "H" * 10 + "G"])


def read_gymnasium(env: Any, options: dict[str, Any]) -> tuple[Model, dict[str, Any]]:
    """The model, and its `layout` and `arrows` if the states form a grid."""
    if isinstance(env, str):
        env = _make(env, options)
    elif options:
        raise TypeError(f"{', '.join(options)} can be given only with an environment's name")
    game = getattr(env, "unwrapped", env)
    if not hasattr(game, "P"):
        raise TypeError(
            f"{game} does not publish its transitions as `P`. FrozenLake, CliffWalking and Taxi "
            "do. For continuous states, write a Plant, or use Pendulum, CartPole or MountainCar."
        )
    if getattr(game, "fickle_passenger", False):
        raise ValueError(
            "Taxi's table leaves out the fickle passenger; pass fickle_passenger=False"
        )
    states, actions = int(game.observation_space.n), int(game.action_space.n)
    rows = [
        (state * actions + action, successor, chance, reward, ends)
        for state in range(states)
        for action in range(actions)
        for chance, successor, reward, ends in game.P[state][action]
    ]
    kinds = (int, int, float, float, bool)
    entries = Entries(*map(np.array, zip(*rows, strict=True), kinds))
    start = getattr(game, "initial_state_distrib", None)
    return build_model((states, actions), entries, start, None, None), _drawing(game, states)


def _make(name: str, options: dict[str, Any]) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise missing_extra("from_gymnasium", "gymnasium", "gymnasium") from None
    return gymnasium.make(name, **options)


def _drawing(game: Any, states: int) -> dict[str, Any]:
    if type(game).__name__ == "CliffWalkingEnv":
        return {"layout": _CLIFF, "arrows": "↑→↓←"}
    if np.size(getattr(game, "desc", ())) == states:
        return {"layout": b"\n".join(map(b"".join, game.desc)).decode().replace("F", ".")}
    return {}
