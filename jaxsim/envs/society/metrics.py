"""Figures computed from a state: one for each user, or `summary` for the whole society."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import entr

from jaxsim.core.errors import check_count
from jaxsim.envs.society import chunks, memory
from jaxsim.envs.society.behaviour import BROWSE
from jaxsim.envs.society.state import HISTORY, State
from jaxsim.envs.society.vectors import NONE, dot


def watches(state: State) -> jax.Array:
    """float32 [N]: 1 for each user who watched something in the last round."""
    return (state.log.item != NONE).astype(jnp.float32)


def valence(state: State) -> jax.Array:
    """float32 [N]: from -1 to 1, how each user liked the last round's watch. 0 with none."""
    return memory.valence(state.log.rating)


def degree(state: State) -> jax.Array:
    """int32 [N]: how many friends each user has."""
    return (state.graph.friends != NONE).sum(axis=1, dtype=jnp.int32)


def entropy(env: Any, state: State) -> jax.Array:
    """float32 [N]: in bits, of the genres on each user's first page over the last 5 rounds."""
    return _genre_entropy(env, state, state.first_pages.reshape(env.num_users, -1))


def watched_entropy(env: Any, state: State, last: int = 10) -> jax.Array:
    """float32 [N]: in bits, of the genres of each user's `last` watches. 0 with none."""
    back = jnp.arange(1, check_count("last", last, 1, HISTORY) + 1, dtype=jnp.int32)
    places = (state.history.watches[:, None] - back) % HISTORY
    return _genre_entropy(env, state, jnp.take_along_axis(state.history.items, places, axis=1))


def _genre_entropy(env: Any, state: State, items: jax.Array) -> jax.Array:
    def bits(_: jax.Array, own: jax.Array) -> jax.Array:
        weights = jnp.where(own[:, None] == NONE, 0, state.items.genres[own]).sum(axis=0)
        return entr(weights / jnp.maximum(weights.sum(), 1)).sum() / jnp.log(jnp.float32(2))

    return chunks.for_each(bits, env.num_users, env.users_a_chunk, items)


def alignment(env: Any, state: State, taste: jax.Array | None = None) -> jax.Array:
    """float32 [N]: how much better the first page suits each taste than the catalogue does."""
    average = state.items.vector.mean(axis=0)

    def excess(_: jax.Array, page: jax.Array, taste: jax.Array) -> jax.Array:
        return _mean(dot(state.items.vector[page] - average, taste), page != NONE)

    taste = state.profile.taste if taste is None else taste
    return chunks.for_each(excess, env.num_users, env.users_a_chunk, state.first_pages[:, 0], taste)


def _mean(values: jax.Array, counted: jax.Array) -> jax.Array:
    """0 if nothing is counted."""
    total = jnp.where(counted, values, 0).sum(dtype=jnp.float32)
    return total / jnp.maximum(counted.sum(dtype=jnp.float32), 1)


def summary(env: Any, state: State) -> dict[str, jax.Array]:
    """What `env.metrics` returns."""
    log = state.log
    return {
        "entropy": entropy(env, state).mean(),
        "watched_entropy": _mean(watched_entropy(env, state), state.history.watches > 0),
        "alignment": alignment(env, state).mean(),
        "watches": watches(state).mean(),
        "watch_rate": _mean(watches(state), log.mode == BROWSE),
        "rating": _mean(log.rating, log.rating > 0),
        "promotions": state.memory.promotions.mean(dtype=jnp.float32),
        "reflections": state.memory.reflections.mean(dtype=jnp.float32),
        "masked": state.masked,
        "illegal": log.illegal.sum(dtype=jnp.int32),
        "refused_links": state.graph.refused,
    }
