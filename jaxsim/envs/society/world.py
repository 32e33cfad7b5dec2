"""The catalogue and the users' profiles."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import PyTree
from jaxsim.envs.society import chunks
from jaxsim.envs.society.vectors import normal, own_key, total, unit

WIDTH, PAGE = 16, 5
ROLES = ("watcher", "explorer", "critic", "chatter", "poster")
GENRES = (
    *("Action", "Adventure", "Animation", "Children", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller"),
    *("War", "Western"),
)
_MOST_TASTES = 4
_SEARCH_SCORES_A_USER = 2048  # A larger catalogue is searched in smaller chunks.


class Items(PyTree):
    vector: jax.Array  # float32 [M, 16], of unit length
    quality: jax.Array  # float32 [M]
    genres: jax.Array  # float32 [M, G]: an item's weight of 1, split among its genres
    similar: jax.Array  # int32 [M, 5]: what a search for it shows, itself first


class Profile(PyTree):
    """Of one user or, with a leading axis, of all."""

    taste: jax.Array  # float32 [16], of unit length
    favourites: jax.Array  # int32 [5]: the items nearest to `taste`
    activity: jax.Array  # float32: the chance of acting in a round, where 1 or more is certain
    watcher: jax.Array  # bool: visits and rates more
    explorer: jax.Array  # bool: looks up what friends mention
    critic: jax.Array  # bool: hard to please
    chatter: jax.Array  # bool: talks, and is swayed
    poster: jax.Array  # bool


def nearest(catalogue: jax.Array, queries: jax.Array, chunk_size: int) -> jax.Array:
    """int32 [Q, 5]: the rows of `catalogue`, [M, 16], nearest to each of `queries`, [Q, 16]."""

    def search(_: jax.Array, query: jax.Array) -> jax.Array:
        return jax.lax.top_k(jnp.matmul(query, catalogue.T, precision="highest"), PAGE)[1]

    size = min(chunk_size, max(16, chunk_size * _SEARCH_SCORES_A_USER // len(catalogue)))
    return chunks.for_each(search, len(queries), size, queries)


def draw_centres(key: jax.Array, count: int) -> jax.Array:
    return unit(normal(key, (count, WIDTH)))


def draw_genres(key: jax.Array, count: int) -> jax.Array:
    """bool [count, G]: one genre or, as often, two."""
    kinds = len(GENRES)
    first, step, is_single = random.randint(key, jnp.array([[kinds], [kinds - 1], [2]]), (3, count))
    second = jnp.where(is_single, first, (first + 1 + step) % kinds)
    return (jnp.arange(kinds) == first[:, None]) | (jnp.arange(kinds) == second[:, None])


def make_items(
    env: Any, key: jax.Array, centres: jax.Array, genres: jax.Array, quality: jax.Array
) -> Items:
    """`genres` is bool [M, G], with at least one in each row."""
    shares = genres.astype(jnp.float32) / genres.sum(axis=1, keepdims=True, dtype=jnp.float32)
    own = jnp.float32(env.item_noise) * unit(normal(key, (len(genres), WIDTH)))
    vector = unit(unit(jnp.matmul(shares, centres, precision="highest")) + own)
    similar = nearest(vector, vector, env.users_a_chunk)
    return Items(vector=vector, quality=quality, genres=shares, similar=similar)


def draw_tastes(env: Any, key: jax.Array, centres: jax.Array) -> jax.Array:
    """float32 [N, 16]: each the direction of 2 to 4 different centres."""

    def draw(user: jax.Array) -> jax.Array:
        luck = random.uniform(own_key(key, user), (len(centres) + 1,))
        liked = jax.lax.top_k(luck[1:], _MOST_TASTES)[1]
        counted = jnp.arange(_MOST_TASTES) < 2 + jnp.floor(3 * luck[0])
        return total(jnp.where(counted[:, None], centres[liked], 0))

    return unit(stored(chunks.for_each(draw, env.num_users, env.users_a_chunk)))


def make_profiles(env: Any, key: jax.Array, items: Items, taste: jax.Array) -> Profile:
    pareto, *roles = random.uniform(key, (1 + len(ROLES), len(taste)))
    tail = (1 - pareto) ** (-1 / jnp.float32(env.activity_exponent))
    return Profile(
        taste=taste,
        favourites=nearest(items.vector, taste, env.users_a_chunk),
        activity=jnp.float32(env.activity_scale) * tail,
        **{name: luck < env.role_probability for name, luck in zip(ROLES, roles, strict=True)},
    )
