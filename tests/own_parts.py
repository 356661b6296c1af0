"""An environment and a learner as a user would write them."""

import jax
import jax.numpy as jnp

import advjax as aj


class Cart(aj.Environment):
    """dx/dt = u/mass, by Euler's rule."""

    mass: float = 1.0
    dt: float = 0.01
    gamma: float = 0.9
    states = aj.Box(-1, 1)
    actions = aj.Box(-1, 1)

    def validate(self):
        if self.mass <= 0:
            raise ValueError(f"mass must be positive; got {self.mass}")

    def step(self, state, action, key):
        velocity = action / self.mass
        reward_rate = -(state @ state + action @ action)
        next_state = state + self.dt * velocity
        return aj.Transition(state, action, reward_rate, next_state, velocity, self.dt, self.gamma)


class Counter(aj.Learner):
    """Counts its steps, and keeps its latest draw."""

    increment: float = 1.0

    def init(self, key):
        return {"count": 0.0, "draw": jax.random.uniform(key)}

    def update(self, state, transition, key):
        return {"count": state["count"] + self.increment, "draw": jax.random.uniform(key)}

    def act(self, state, x):
        return jnp.zeros(1) + state["count"]


def counted(env, learner, state):
    return {"count": state["count"]}


def gain(env, learner, state):
    return {"gain": learner.gain(state)}
