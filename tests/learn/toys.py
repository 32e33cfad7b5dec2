"""Environments so small that their values can be worked out on paper."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from jaxsim import Box, Discrete, MultiDiscrete


class Treadmill(jaxsim.Env):
    """Pays `wage` a step and never ends. Only action 1 is legal."""

    wage: float = 1.0
    max_steps = 5
    action_space = Discrete(3)
    observation_space = Box(0, 1, (1,))

    def init(self, key):
        return jnp.int32(0)

    def act(self, state, action):
        return state, jnp.where(action == 1, self.wage, -100.0)

    def legal(self, state):
        return jnp.array([False, True, False])

    def terminal(self, state):
        return jnp.bool_(False)

    def observe(self, state):
        return jnp.ones(1, jnp.float32)


class Nim(jaxsim.Env):
    """Take one to three stones; who takes the last wins. A multiple of four loses."""

    action_space = Discrete(3)
    observation_space = Discrete(12)

    def init(self, key):
        return 1 + jaxsim.random.randint(key, 11), jnp.int32(0)

    def act(self, state, action):
        stones = state[0] - action - 1
        return (stones, 1 - state[1]), (stones == 0).astype(jnp.float32)

    def legal(self, state):
        return jnp.arange(3) < state[0]

    def terminal(self, state):
        return state[0] <= 0

    def observe(self, state):
        return state[0]

    def player(self, state):
        return state[1]


def pile(stones, player=0):
    return jnp.int32(stones), jnp.int32(player)


WINNING_PILES = [stones for stones in range(1, 12) if stones % 4]


class Darts(jaxsim.Env):
    """One throw at a mark that is shown in units a thousand times too large, and off centre."""

    action_space = Box(10, 20, (2,))
    observation_space = Box(-np.inf, np.inf, (2,))

    def init(self, key):
        return 11 + 8 * jaxsim.random.uniform(key, (2,)), jnp.bool_(False)

    def act(self, state, action):
        return (state[0], jnp.bool_(True)), -jnp.abs(action - state[0]).mean()

    def terminal(self, state):
        return state[1]

    def observe(self, state):
        return 1000 * state[0]


class Lock(Darts):
    """One try at a code that is in plain sight."""

    action_space = MultiDiscrete([2, 4])
    observation_space = jaxsim.Dict(code=MultiDiscrete([2, 4]))

    def init(self, key):
        return self.action_space.sample(key), jnp.bool_(False)

    def act(self, state, action):
        inside = (action < jnp.array([2, 4])).all()
        return (state[0], jnp.bool_(True)), jnp.where(inside, (action == state[0]).mean(), jnp.nan)

    def observe(self, state):
        return {"code": state[0]}


class Ledge(jaxsim.Env):
    """Three steps along a ledge. Action 0 walks on, and luck then pays 2 or nothing.

    Action 1 jumps off for 100, and is lost. The state is (steps taken, fallen).
    """

    action_space = Discrete(2)
    observation_space = Discrete(4)

    def init(self, key):
        return jnp.int32(0), jnp.bool_(False)

    def act(self, state, action):
        return (state[0] + 1, action == 1), jnp.where(action == 1, 100.0, 0.0)

    def chance(self, afterstate, key):
        return afterstate, 2 * jax.random.bernoulli(key).astype(jnp.float32)

    def terminal(self, state):
        return (state[0] == 3) | state[1]

    def lost(self, state):
        return state[1]

    def observe(self, state):
        return state[0]
