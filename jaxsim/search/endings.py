"""What can be known exactly about moves that end the game, so that MCTS need not stumble on it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.env import Env, overrides
from jaxsim.search.limits import chunked_map
from jaxsim.search.scores import side
from jaxsim.search.searcher import Searcher


class Endings(NamedTuple):
    """Each field is [actions]."""

    open: jax.Array  # legal, and not flagged `lost` unless all are
    final: jax.Array  # ends the game, so that `most` is its exact value
    most: jax.Array  # what it can be worth at best; inf if unknown


def find_endings(
    searcher: Searcher, env: Env, state: Any, actions: Any, key: jax.Array, replies: bool
) -> Endings:
    """Try every action and, with `replies`, each of an opponent's answers to it."""
    replies &= overrides(env, "player") and not overrides(env, "chance")
    move_bytes = searcher.move_bytes(env, state, actions, key)

    def attempt(state: Any, action: Any) -> tuple[Any, jax.Array, jax.Array, jax.Array]:
        afterstate, reward, _, lost = searcher.try_action(env, state, action, key)
        return afterstate, reward, lost, jnp.asarray(env.terminal(afterstate), bool)

    def examine(action: Any) -> tuple[jax.Array, jax.Array, jax.Array]:
        afterstate, reward, lost, final = attempt(state, action)
        most = jnp.float32(jnp.inf)
        if replies:
            answers = chunked_map(lambda reply: attempt(afterstate, reply)[1:], actions, move_bytes)
            pays, loses, ends = answers
            threats = ends & ~loses & searcher.allowed(env, afterstate)
            threats &= side(env, state, afterstate) < 0
            most = reward - jnp.where(threats, pays, -jnp.inf).max()
        return lost, final, jnp.where(final, reward, most)

    width = searcher.action_count(env) if replies else 1
    lost, final, most = chunked_map(examine, actions, width * move_bytes)
    allowed = searcher.allowed(env, state)
    return Endings(jnp.where((allowed & ~lost).any(), allowed & ~lost, allowed), final, most)
