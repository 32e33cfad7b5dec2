"""Small environments whose outcomes can be worked out by hand."""

import jax
import jax.numpy as jnp

import jaxsim


class Countdown(jaxsim.Env):
    """Starts at a random count below `longest`, pays a random amount a step, and ends at 0."""

    longest: int = 12
    scale: float = 1.0
    action_space = jaxsim.Discrete(3)
    observation_space = jaxsim.Box(0, 1e9, ())

    def init(self, key):
        count = jax.random.randint(key, (), 0, self.longest, jnp.int32)
        return {"left": count, "start": count}

    def act(self, state, action):
        return state | {"left": state["left"] - 1}, 0.0

    def chance(self, state, key):
        return state, self.scale * jax.random.uniform(key, dtype=jnp.float32)

    def terminal(self, state):
        return state["left"] == 0

    def observe(self, state):
        return state["left"].astype(jnp.float32)

    def metrics(self, state):
        return {"start": state["start"]}


class Clock(jaxsim.Env):
    """Never ends, and pays the action."""

    action_space = jaxsim.Discrete(1000)
    observation_space = jaxsim.Discrete(2**31 - 1)

    def init(self, key):
        return jnp.int32(0)

    def act(self, state, action):
        return state + 1, action

    def terminal(self, state):
        return False

    def observe(self, state):
        return state
