"""A society whose catalogue and tastes come from real ratings."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxsim.core import random
from jaxsim.core.errors import InputError, InputTypeError, check_count
from jaxsim.core.pytree import field
from jaxsim.envs.society import world
from jaxsim.envs.society.env import MAX_ITEMS, Society
from jaxsim.envs.society.ratings import Ratings
from jaxsim.envs.society.vectors import unit
from jaxsim.envs.society.world import PAGE, WIDTH, Items

_PRIOR_RATINGS = 10  # An item's mean is shrunk as if it had this many more average ratings.
_POWER_STEPS, _CLUSTER_STEPS = 4, 20


class FittedSociety(Society):
    """Made by `fit`. The catalogue and tastes are fixed; roles, activity and friends are drawn."""

    items: Items
    tastes: jax.Array  # float32 [real users, 16]
    titles: tuple[str, ...] = field(static=True)
    genres: tuple[str, ...] = field(static=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_items != len(self.titles):
            raise InputError(
                f"num_items is {self.num_items:,}, but the ratings cover {len(self.titles):,} "
                "items. Leave it out."
            )

    @property
    def genre_names(self) -> tuple[str, ...]:
        return self.genres

    def title(self, item: int) -> str:
        return self.titles[item]

    def draw_world(self, key: jax.Array) -> tuple[Items, jax.Array]:
        real = len(self.tastes)
        if self.num_users == real:
            return self.items, self.tastes
        return self.items, self.tastes[random.randint(key, real, (self.num_users,))]


def fit(ratings: Ratings, key: jax.Array, **settings: Any) -> FittedSociety:
    """A society with the rated items, and with a user for each real one.

    Quality is an item's shrunken mean rating, less the mean of all ratings. A taste is the
    direction of the items that the user rated at or above their own mean. Without genres, items
    are grouped by who rated them. With another `num_users`, tastes are drawn from the real ones.
    """
    if not isinstance(ratings, Ratings):
        raise InputTypeError(f"ratings must come from read_ratings(path), but it is {ratings!r}.")
    random.check_key(key)
    if "quality_spread" in settings:
        raise InputError("quality_spread has no effect, as quality is fitted. Leave it out.")
    user, item, rating = ratings.user, ratings.item, ratings.rating.astype(float)
    shape = len(ratings.user_ids), len(ratings.item_ids)
    check_count("The number of rated items", shape[1], PAGE, MAX_ITEMS)
    settings = {"num_users": shape[0], "num_items": shape[1]} | settings
    centre_key, item_key, group_key = random.split(key, 3)

    own_mean = np.bincount(user, rating) / np.bincount(user)
    is_liked = (rating >= own_mean[user] - 1e-6).astype(np.float32)
    liked = sparse.csr_array((is_liked, (user, item)), shape)
    flags, names = ratings.genres, ratings.genre_names
    if flags is None:
        flags = _groups(sparse.csr_array((np.ones_like(is_liked), (user, item)), shape), group_key)
        names = tuple(f"Group {number + 1}" for number in range(flags.shape[1]))
    quality = np.bincount(item, rating - rating.mean()) / (np.bincount(item) + _PRIOR_RATINGS)
    centres = world.draw_centres(centre_key, len(names))
    items = _make_items(Society(**settings), item_key, centres, flags, quality.astype(np.float32))
    tastes = unit(jnp.asarray(liked @ np.asarray(items.vector), jnp.float32))
    return FittedSociety(
        items=items, tastes=tastes, titles=ratings.titles, genres=names, **settings
    )


_make_items = jax.jit(world.make_items)


def _groups(rated: Any, key: jax.Array) -> np.ndarray:
    """bool [M, G]: spherical k-means on the items' leading singular vectors."""
    generator = np.random.default_rng(np.asarray(random.bits(key, (2,))))
    total = rated.shape[1]
    basis = generator.normal(size=(total, WIDTH))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(rated.T @ (rated @ basis))[0]
    points = rated.T @ np.linalg.qr(rated @ basis)[0]
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    centres = generator.choice(points, min(len(world.GENRES), total), replace=False)
    for _ in range(_CLUSTER_STEPS):
        group = (points @ centres.T).argmax(axis=1)
        flags = group[:, None] == np.unique(group)
        centres = flags.T @ points
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
    return flags
