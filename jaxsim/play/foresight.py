"""Share one compiled `act` among a one-step search, the move that it picks, and its candidates.

For a single game the time goes on compiling, and each call of `act` would be compiled again.
"""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import cost, spaces
from jaxsim.core.env import Env, overrides
from jaxsim.search import Lookahead, Searcher
from jaxsim.search.searcher import take

_MOST_BYTES = 2**20  # of all the afterstates of one state


def suits(env: Env, agent: Any, state: Any) -> bool:
    """Whether the agent calls `act` just once for each action, and the results are small."""
    space = env.action_space
    return (
        type(agent) is Lookahead
        and agent.depth == 1
        and isinstance(space, spaces.Discrete)
        and space.n * cost.size_in_bytes(state) <= _MOST_BYTES
        and not overrides(env, "step")
    )


@jax.jit
def try_all(env: Env, states: Any) -> tuple[Any, jax.Array]:
    """The afterstate and the reward of every action, from a batch of one state."""
    actions = jnp.arange(env.action_space.n, dtype=jnp.int32)  # type: ignore[union-attr]
    return jax.vmap(lambda action: env.act(take(states, 0), action))(actions)


def decided(env: Env) -> Env:
    """The env whose action is one of `try_all`'s results."""
    from jaxsim.learn.playing import Decided  # Late, as its package loads Flax.

    return Decided(env=env, max_steps=env.max_steps)


class Informed(Lookahead):
    """A `Lookahead` that reads `try_all`'s results where it would call `act`."""

    tried: Any = None

    @classmethod
    def of(cls, searcher: Searcher, tried: Any) -> "Informed":
        return cls(**vars(searcher), tried=tried)

    def try_action(self, env: Env, state: Any, action: Any, key: jax.Array) -> tuple[Any, ...]:
        searcher = Lookahead(samples=self.samples)
        afterstate, reward, _, lost = searcher.try_action(
            decided(env), state, take(self.tried, action), key
        )
        # A value is given the real env, whose `act` it may call.
        return afterstate, reward, self._worth(env, afterstate), lost
