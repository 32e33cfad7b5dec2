"""From scores to slates: draw candidates, drop what was watched, and sample the best."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.fusion import stored
from jaxsim.envs.society import chunks
from jaxsim.envs.society.state import SLATE
from jaxsim.envs.society.vectors import NONE, gumbel, own_key, shuffled

CANDIDATES = 256


def slates(
    env: Any,
    score: Callable[[jax.Array, jax.Array], jax.Array],
    history: jax.Array,
    temperature: Any,
    key: jax.Array,
) -> jax.Array:
    """int32 [N, 25]: the top of `score(user, items)` / `temperature` + Gumbel noise.

    A user's candidates are a run of the shuffled catalogue, from a random start. That is a
    uniform draw without repeats, and watched items are found in it without a search.
    """
    total, count = env.num_items, min(CANDIDATES, env.num_items)
    deck_key, start_key, noise_key = random.split(key, 3)
    deck = shuffled(deck_key, total)
    place_of = jnp.zeros_like(deck).at[deck].set(jnp.arange(total, dtype=jnp.int32))
    ring = stored(jnp.concatenate([deck, deck[:count]]))

    def rank(user: jax.Array, start: jax.Array, watched: jax.Array) -> jax.Array:
        items = stored(jax.lax.dynamic_slice_in_dim(ring, start, count))
        noise = jnp.float32(temperature) * gumbel(own_key(noise_key, user), count)
        scores = jnp.asarray(score(user, items), jnp.float32) + noise
        ahead = place_of[watched] - start
        places = jnp.where(watched == NONE, count, jnp.where(ahead < 0, ahead + total, ahead))
        scores = jnp.where(jnp.isnan(scores), -jnp.inf, scores)
        best, order = jax.lax.top_k(scores.at[places].set(-jnp.inf, mode="drop"), min(SLATE, count))
        chosen = jnp.where(best == -jnp.inf, NONE, items[order])
        return jnp.pad(chosen, (0, SLATE - len(chosen)), constant_values=NONE)

    starts = random.randint(start_key, total, (env.num_users,))
    return chunks.for_each(rank, env.num_users, env.users_a_chunk, starts, history)
