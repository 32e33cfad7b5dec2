"""Small envs whose every outcome can be worked out by hand."""

import jax.numpy as jnp

import jaxsim
from jaxsim import Box, Discrete, MultiDiscrete


class Countdown(jaxsim.Env):
    """Starts at a random count, which may be 0. Action a takes a off it, if that many are left."""

    max_steps = 3
    bonus: float = 0.5
    action_space = Discrete(3)
    observation_space = Discrete(5)

    def init(self, key):
        return jaxsim.random.randint(key, 5)

    def act(self, state, action):
        return jnp.maximum(state - action, 0).astype(jnp.int32), action + self.bonus

    def terminal(self, state):
        return state == 0

    def observe(self, state):
        return state

    def legal(self, state):
        return (jnp.arange(3) <= state) & (state > 0)

    def metrics(self, state):
        return {"left": state}


class Mirror(jaxsim.Env):
    """Shows the last action, which has every kind of space in it."""

    max_steps = 2
    action_space = observation_space = jaxsim.Dict(
        dial=Box(-1, 1, ()),
        flags=Box(0, 1, (2,), bool),
        inner={"pair": MultiDiscrete([2, 3]), "pick": Discrete(4)},
        tally=Box(0, jnp.inf, (1,), jnp.int16),
    )

    def init(self, key):
        inner = {"pair": jnp.zeros(2, jnp.int32), "pick": jnp.int32(0)}
        flags, tally = jnp.zeros(2, bool), jnp.zeros(1, jnp.int16)
        return {"dial": jnp.float32(0), "flags": flags, "inner": inner, "tally": tally}

    def act(self, state, action):
        return action, action["dial"]

    def terminal(self, state):
        return jnp.bool_(False)

    def observe(self, state):
        return state
