"""A Markov decision process with finitely many states and actions."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import jax
import numpy as np

from advjax.core.arrays import Real, is_traced
from advjax.core.checks import require_positive
from advjax.core.lookup import take, unpack
from advjax.core.protocols import Environment
from advjax.core.spaces import Discrete, Offered
from advjax.core.transition import Transition
from advjax.envs.finite.arrays import read_arrays
from advjax.envs.finite.chain import Chain, read_rates
from advjax.envs.finite.garnet import draw_problem
from advjax.envs.finite.grid import ARROWS, read_grid
from advjax.envs.finite.model import Model
from advjax.envs.finite.toy_text import read_gymnasium


class FiniteMDP(Environment):
    """States and actions are whole numbers from 0. Build one with a `from_` method, or `random`.

    Every builder takes `gamma`, the discount over one second, and `dt`, the seconds in a step.

    >>> FiniteMDP.from_grid("S.G", gamma=0.9).start
    array([1., 0., 0.])
    """

    model: Model
    gamma: Real = 0.9
    dt: Real = 1.0
    chain: Chain | None = None
    """The jump rates that `model` was made from, if any."""
    layout: str | None = dataclasses.field(default=None, repr=False)
    """If the states form a grid, row by row: its map."""
    arrows: str = dataclasses.field(default=ARROWS, repr=False)
    """On that grid, the direction of each action."""

    sweeps_in_trace = False

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        gamma: Real = 0.9,
        dt: Real = 1.0,
        start: Any = None,
        terminal: Any = None,
        available: Any = None,
    ) -> Self:
        """From arrays in pymdptoolbox's conventions.

        Args:
            P: probabilities [action, state, next state]: dense, or a sparse matrix an action.
            R: the reward for one step: [state], [state, action], or shaped as P is.
            start: a state or a distribution. By default, uniform over those that are not terminal.
            terminal: states that end an episode when entered, or a mask of transitions shaped as
                P is. A state that can only repeat itself, for no reward, is terminal anyway.
            available: a mask [state, action]. Rows of P and R that it leaves out are not read.
        """
        return cls(read_arrays(P, R, start, terminal, available), gamma, dt)

    @classmethod
    def from_rates(
        cls,
        rates: Any,
        reward_rates: Any,
        *,
        dt: Real,
        gamma: Real = 0.9,
        start: Any = None,
        terminal: Any = None,
        available: Any = None,
    ) -> Self:
        """A continuous-time chain, with each action held for `dt`. The discretisation is exact.

        Args:
            rates: jumps a second, shaped as P is. The diagonal is 0, or that of a generator.
            reward_rates: reward a second: [state] or [state, action].
        """
        return cls._of_chain(read_rates(rates, reward_rates, terminal, available), gamma, dt, start)

    @classmethod
    def from_gymnasium(cls, env: Any, *, gamma: Real = 0.9, dt: Real = 1.0, **options: Any) -> Self:
        """From a toy-text environment, or its name and `options` for `gymnasium.make`.

        Its time limit is no part of the MDP: give one to `Trajectories`.
        """
        model, drawing = read_gymnasium(env, options)
        return cls(model, gamma, dt, **drawing)

    @classmethod
    def from_grid(
        cls,
        text: Any,
        *,
        gamma: Real = 0.9,
        dt: Real = 1.0,
        rewards: Mapping[str, float] | None = None,
        step_reward: float = 0.0,
        slip: float = 0.0,
        terminal: str = "GH",
    ) -> Self:
        """From a map of empty cells (.), walls (#), starts (S), goals (G) and holes (H).

        A cell's state is row × width + column. The actions are left, down, right and up.

        Args:
            rewards: by symbol, the reward for arriving in a cell. G gives 1 unless it is named.
            step_reward: added at every step.
            slip: the chance of moving sideways, half to each side.
            terminal: the symbols that end an episode.
        """
        model, layout = read_grid(text, rewards, step_reward, slip, terminal)
        return cls(model, gamma, dt, layout=layout)

    @classmethod
    def random(
        cls,
        states: int,
        actions: int,
        successors: int | None = None,
        *,
        gamma: Real = 0.9,
        dt: Real = 1.0,
        seed: int = 0,
        jump_rate: float | None = None,
    ) -> Self:
        """Random successors (3 by default; 1 is deterministic), chances, and rewards in [0, 1).

        With a `jump_rate`, it is a continuous-time chain, whose rewards are per second.
        """
        drawn = draw_problem(states, actions, successors, seed, jump_rate)
        return (
            cls(drawn, gamma, dt) if isinstance(drawn, Model) else cls._of_chain(drawn, gamma, dt)
        )

    @classmethod
    def _of_chain(cls, chain: Chain, gamma: Real, dt: Real, start: Any = None) -> Self:
        if is_traced(gamma, dt):
            raise TypeError(
                "A chain is discretised on the host, so its dt and gamma cannot be traced"
            )
        timing = _Timing(gamma, dt)
        return cls(chain.discretised(timing.dt, timing.gamma, start), gamma, dt, chain)

    def replace(self, **changes: Any) -> Self:
        mdp = super().replace(**changes)
        if mdp.chain is None or not changes.keys() & {"gamma", "dt"}:
            return mdp
        return self._of_chain(mdp.chain, mdp.gamma, mdp.dt, mdp.start)

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model):
            raise TypeError(
                "Build a FiniteMDP with from_arrays(P, R), from_gymnasium, from_rates, from_grid "
                "or random"
            )
        super().__post_init__()

    def validate(self) -> None:
        _Timing(self.gamma, self.dt)

    @property
    def states(self) -> Discrete:
        return Discrete(self.model.available.shape[0])

    @property
    def actions(self) -> Discrete:
        available = self.model.available
        size = available.shape[1]
        return Discrete(size) if self.model.is_complete else Offered(size, available)

    @property
    def start(self) -> np.ndarray:
        """The chance that an episode starts in each state."""
        return np.bincount(self.model.first_states, self.model.starts.chances, self.states.size)

    @property
    def most_outcomes(self) -> int:
        """The most outcomes that one action has."""
        return self.model.outcomes.widest

    def reset(self, key: jax.Array) -> jax.Array:
        return take(self.model.first_states, self.model.starts.draw(0, key))

    def step(self, state: jax.Array, action: jax.Array, key: jax.Array) -> Transition:
        model = self.model
        entry = model.outcomes.draw(state * self.actions.size + action, key)
        reward_rate = take(model.rewards, entry) * (1 / self.dt)
        next_state, ends = unpack(take(model.destinations, entry))
        ends = ends if model.is_episodic else False
        return Transition(state, action, reward_rate, next_state, None, self.dt, self.gamma, ends)


class _Timing(Environment):
    """Checks γ and dt before there is a model."""

    gamma: Real
    dt: Real

    def validate(self) -> None:
        require_positive("dt", self.dt)
        super().validate()
