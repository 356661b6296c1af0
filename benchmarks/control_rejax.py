"""rejax's DQN on the pendulum with three torques. It runs in an environment of its own."""

from typing import Any

import jax
import jax.numpy as jnp
from gymnax.environments import spaces
from gymnax.environments.classic_control.pendulum import EnvParams, EnvState, Pendulum
from rejax import DQN
from rejax.buffers import ReplayBuffer

GYM_DT, TRIAL_SECONDS, GAMMA = 0.05, 10, 0.6


class ThreeTorques(Pendulum):
    def step_env(self, key: Any, state: Any, action: Any, params: Any) -> Any:
        seen, state, reward, *rest = super().step_env(key, state, 2.0 * (action - 1), params)
        return seen, state, reward * params.dt / GYM_DT, *rest

    def action_space(self, params: Any = None) -> Any:
        return spaces.Discrete(3)


def sample_in_constant_time(self: Any, num: int, rng: Any) -> Any:
    """rejax's own `sample` sorts the whole buffer, which would be most of its time."""
    index = jax.random.randint(rng, (num,), 0, self.num_entries)
    return jax.tree.map(lambda column: column[index], self.data)


def score(algorithm: Any, state: Any, _: Any) -> Any:
    """The greedy policy's return on Gymnasium's scale, from 32 evenly spaced angles at rest."""
    env, params, key = algorithm.env, algorithm.env_params, jax.random.key(0)

    def step(now: Any, _: None) -> Any:
        values = algorithm.agent.apply(state.q_ts.params, env.get_obs(now)[None])
        return env.step_env(key, now, values[0].argmax(), params)[1:3]

    def trial(angle: Any) -> Any:
        start = EnvState(theta=angle, theta_dot=jnp.zeros(()), last_u=jnp.zeros(()), time=0)
        return jax.lax.scan(step, start, length=env.trial_steps)[1].sum()

    return jax.vmap(trial)(jnp.linspace(-jnp.pi, jnp.pi, 32, endpoint=False)).mean()


def dqn(dt: float, seconds: float, seeds: int, **settings: Any) -> Any:
    """The answer is the median return."""
    ReplayBuffer.sample = sample_in_constant_time
    steps, env = round(seconds / dt), ThreeTorques()
    env.trial_steps = round(TRIAL_SECONDS / dt)

    def job() -> Any:
        algorithm = DQN.create(
            env=env,
            env_params=EnvParams(dt=dt, max_steps_in_episode=env.trial_steps),
            gamma=GAMMA**dt,
            total_timesteps=steps,
            eval_freq=steps,
            skip_initial_evaluation=True,
            **settings,
        ).replace(eval_callback=score)
        keys = jax.random.split(jax.random.PRNGKey(0), seeds)
        scores = jax.jit(jax.vmap(algorithm.train))(keys)[1][:, -1]
        return seeds, float(jnp.median(scores)), {"scores": scores.tolist()}

    return job
