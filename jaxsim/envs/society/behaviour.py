"""What a user sees when making a choice, and how numeric users make it."""

from typing import Any, Literal

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.pytree import PyTree
from jaxsim.envs.society.memory import Records
from jaxsim.envs.society.vectors import NONE, dot, gumbel, normal
from jaxsim.envs.society.world import PAGE, Profile

BROWSE, CHAT, POST = range(3)
NEXT_PAGE, LEAVE, SEARCH = range(PAGE, PAGE + 3)
TOP_RATING = 10


class Page(PyTree):
    item: jax.Array  # int32 [K]; NONE in an empty place
    vector: jax.Array  # float32 [K, 16]
    quality: jax.Array  # float32 [K]


class View(PyTree):
    """All that one user knows at one choice. The choice is an index into `legal`.

    | kind | choices | page |
    |---|---|---|
    | "mode" | BROWSE, CHAT, POST | empty |
    | "friend" | a place in `friends` | empty |
    | "page" | 0 to 4 to watch that item, NEXT_PAGE, LEAVE, SEARCH | five items |
    | "rating" | 1 to 10 | the item just watched |
    """

    kind: Literal["mode", "friend", "page", "rating"]
    user: jax.Array  # int32
    profile: Profile
    recalled: Records  # [15]
    experience: jax.Array  # float32 [16]: the sum of `recalled`, by importance and valence
    heard: jax.Array  # int32: the item that a friend praised, or NONE
    friends: jax.Array  # int32 [16]
    page: Page
    legal: jax.Array  # bool [choices]


def decide(env: Any, view: View, key: jax.Array) -> jax.Array:
    if view.kind == "rating":
        rating = jnp.round(
            opinion(env, view.profile, view.page.vector[0], view.page.quality[0], key)
        )
        return jnp.clip(rating, 1, TOP_RATING).astype(jnp.int32)
    if view.kind == "friend":
        return random.choose(key, view.legal)
    logits = _mode_logits(view.profile) if view.kind == "mode" else _page_logits(env, view)
    noisy = jnp.where(view.legal, logits + gumbel(key, len(logits)), -jnp.inf)
    return noisy.argmax().astype(jnp.int32)


def opinion(
    env: Any, profile: Profile, vector: jax.Array, quality: jax.Array, key: jax.Array
) -> jax.Array:
    """A rating before it is rounded and clipped, from one user or from each of many."""
    liking = jnp.float32(env.taste_weight) * dot(profile.taste, vector)
    noise = jnp.float32(env.rating_noise) * normal(key, liking.shape)
    return 5.5 + liking + quality - profile.critic + noise


def _mode_logits(profile: Profile) -> jax.Array:
    roles = jnp.stack([profile.watcher, profile.chatter, profile.poster])
    return jnp.log(jnp.where(roles, jnp.float32([4, 2, 2]), jnp.float32([2, 0.5, 0.5])))


def _page_logits(env: Any, view: View) -> jax.Array:
    profile, page = view.profile, view.page
    critic, explorer = jnp.float32(profile.critic), jnp.float32(profile.explorer)
    wish = jnp.float32(env.taste_weight) * profile.taste
    wish += jnp.float32(env.memory_weight) * view.experience
    watch = dot(page.vector, wish) + (1 + critic) * page.quality + (page.item == view.heard)
    search = jnp.where(view.heard == NONE, -2, -1 + 1.5 * explorer)
    others = jnp.stack([jnp.float32(0), jnp.float32(-1), search])
    return jnp.concatenate([watch - jnp.float32(env.watch_cost) - critic, others])
