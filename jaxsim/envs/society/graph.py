"""Friendships: int32 [N, 16], symmetric, with no loop or duplicate, and NONE in free places."""

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.pytree import PyTree
from jaxsim.envs.society.vectors import NONE, dot, normal, shuffled

MOST_FRIENDS, PAIRING_ROUNDS = 16, 8
_PARTNER_SWAPS = 16


class Graph(PyTree):
    friends: jax.Array
    refused: jax.Array  # int32: links that would have overfilled a row, so far


def empty(count: int) -> Graph:
    return Graph(friends=jnp.full((count, MOST_FRIENDS), NONE, jnp.int32), refused=jnp.int32(0))


def link_disjoint(graph: Graph, pairs: jax.Array) -> Graph:
    """Link all `pairs`, int32 [L, 2], at once. No user may be in two of them."""
    count = len(graph.friends)
    rows = graph.friends.at[pairs].get(mode="clip")
    wanted = _are_links(pairs, count) & ~(rows[:, 0] == pairs[:, 1:]).any(axis=1)
    free = rows == NONE
    fits = free.any(axis=2).all(axis=1)
    users = jnp.where((wanted & fits)[:, None], pairs, count)
    return Graph(
        friends=graph.friends.at[users, free.argmax(axis=2)].set(pairs[:, ::-1], mode="drop"),
        refused=graph.refused + (wanted & ~fits).sum(dtype=jnp.int32),
    )


def link(graph: Graph, pairs: jax.Array) -> Graph:
    """Link any `pairs`, int32 [L, 2], in order. Loops, padding and old links are skipped."""
    return jax.lax.scan(lambda old, pair: (link_disjoint(old, pair[None]), None), graph, pairs)[0]


def cut(graph: Graph, pairs: jax.Array) -> Graph:
    count = len(graph.friends)
    found = graph.friends.at[pairs].get(mode="clip") == pairs[:, ::-1, None]
    users = jnp.where(_are_links(pairs, count)[:, None] & found.any(axis=2), pairs, count)
    return graph.replace(friends=graph.friends.at[users, found.argmax(2)].set(NONE, mode="drop"))


def _are_links(pairs: jax.Array, count: int) -> jax.Array:
    return ((pairs >= 0) & (pairs < count)).all(axis=1) & (pairs[:, 0] != pairs[:, 1])


def _in_twos(order: jax.Array) -> jax.Array:
    return order[: len(order) // 2 * 2].reshape(-1, 2).astype(jnp.int32)


def by_taste(key: jax.Array, taste: jax.Array, noise: jax.Array) -> Graph:
    """Pair users who lie side by side along a noisy random projection of `taste`, 8 times."""
    count, width = taste.shape

    def pair_up(graph: Graph, key: jax.Array) -> tuple[Graph, None]:
        luck = normal(key, (width + count,))
        order = jnp.argsort(dot(taste, luck[:width]) + noise * luck[width:])
        return link_disjoint(graph, _in_twos(order)), None

    return jax.lax.scan(pair_up, empty(count), random.split(key, PAIRING_ROUNDS))[0]


def unlike_pairs(key: jax.Array, taste: jax.Array) -> jax.Array:
    """int32 [N // 2, 2]: random couples, which swap partners where that makes them less alike."""
    pairs = _in_twos(shuffled(key, len(taste)))
    half = len(pairs) // 2

    def likeness(*couples: jax.Array) -> jax.Array:
        return sum((dot(taste[two[:, 0]], taste[two[:, 1]]) for two in couples), jnp.float32(0))

    def swap(_: int, pairs: jax.Array) -> jax.Array:
        left, right = pairs[:half], pairs[half : 2 * half]
        swapped = left.at[:, 1].set(right[:, 1]), right.at[:, 1].set(left[:, 1])
        better = (likeness(*swapped) < likeness(left, right))[:, None]
        left, right = jnp.where(better, swapped[0], left), jnp.where(better, swapped[1], right)
        return jnp.concatenate([left, jnp.roll(right, 1, axis=0), pairs[2 * half :]])

    return jax.lax.fori_loop(0, _PARTNER_SWAPS, swap, pairs)


def relabelled(graph: Graph, key: jax.Array) -> Graph:
    """The same shape of graph, with the users dealt to its places at random."""
    user_at = shuffled(key, len(graph.friends))
    rows = jnp.where(graph.friends == NONE, NONE, user_at[graph.friends])
    return graph.replace(friends=graph.friends.at[user_at].set(rows))
