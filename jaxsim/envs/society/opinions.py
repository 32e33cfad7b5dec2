"""Opinions of one item, which every chat and post carries, and which friends average."""

import jax
import jax.numpy as jnp

from jaxsim.envs.society import behaviour, checks, chunks, messages
from jaxsim.envs.society.env import Society
from jaxsim.envs.society.state import State


def initial(env: Society, state: State, item: int, key: jax.Array) -> jax.Array:
    """float32 [N]: the rating that each user would give `item`, before rounding and clipping."""
    items, index = state.items, checks.ids("item", item, env.num_items)
    return behaviour.opinion(env, state.profile, items.vector[index], items.quality[index], key)


def pliancy(state: State) -> jax.Array:
    """float32 [N]: 0.1, or 0.4 for a chatter, and half as much for a critic."""
    profile = state.profile
    return (0.1 + 0.3 * jnp.float32(profile.chatter)) / (1 + jnp.float32(profile.critic))


def exchange(
    env: Society, state: State, opinion: jax.Array, share: jax.Array | float | None = None
) -> jax.Array:
    """Opinions after the chats and posts of the round that `state` has just played.

    Each receiver moves `share` of the way to the mean of all that reached them. By default,
    `share` is `pliancy(state)`.
    """
    shape = (env.num_users,)
    opinion = checks.for_users("opinion", jnp.asarray(opinion, jnp.float32), shape)
    share = pliancy(state) if share is None else checks.floats("share", share, shape, 0, 1)

    def pull(user: jax.Array, friends: jax.Array) -> jax.Array:
        heard = messages.speakers(state.log.audience, user, friends)
        gap = jnp.where(heard, opinion[friends] - opinion[user], 0).sum()
        return gap / jnp.maximum(heard.sum(dtype=jnp.float32), 1)

    pulls = chunks.for_each(pull, env.num_users, env.users_a_chunk, state.graph.friends)
    return opinion + share * pulls
