"""Recommenders that learn online. Each is an agent, whose weights are its memory."""

import functools
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import PyTree, field
from jaxsim.envs.society import chunks, ranking
from jaxsim.envs.society.state import State
from jaxsim.envs.society.vectors import NONE, dot, normal, total
from jaxsim.envs.society.world import PAGE

Observation = dict[str, jax.Array]


class Recommender(PyTree):
    """Subclass it with `score` and, if it learns, with `init` and `learn`. All are pure."""

    weights: Any = None
    temperature: float = field(default=0.25, low=0)

    def init(self, env: Any, key: jax.Array) -> Any:
        """The weights that an episode starts with."""
        return None

    def score(self, observation: Observation, user: jax.Array, items: jax.Array) -> jax.Array:
        """float32 [K]: how much one user should like each of `items`, int32 [K]."""
        raise NotImplementedError(f"{type(self).__name__} must define `score`.")

    def learn(self, env: Any, observation: Observation) -> Any:
        """The weights after the round that `observation` reports."""
        return self.weights

    def recommend(self, env: Any, observation: Observation, key: jax.Array) -> jax.Array:
        """The slate, int32 [N, 25]."""
        score = functools.partial(self.score, observation)
        return ranking.slates(env, score, observation["history"], self.temperature, key)

    def __call__(self, env: Any, state: State, key: jax.Array) -> jax.Array:
        ready = self.reset(env, random.fold_in(key, 0)) if self.weights is None else self
        return ready.recommend(env, env.observe(state), key)

    def reset(self, env: Any, key: jax.Array) -> Self:
        return self.replace(weights=self.init(env, key))

    def update(
        self, env: Any, state: State, action: Any, reward: Any, next_state: State, key: jax.Array
    ) -> Self:
        return self.replace(weights=self.learn(env, env.observe(next_state)))


class Random(Recommender):
    """Shows unwatched items at random."""

    def score(self, observation: Observation, user: jax.Array, items: jax.Array) -> jax.Array:
        return jnp.zeros(items.shape, jnp.float32)


class Popularity(Recommender):
    """Scores an item by log(1 + its watches so far)."""

    def init(self, env: Any, key: jax.Array) -> jax.Array:
        return jnp.zeros(env.num_items, jnp.int32)

    def score(self, observation: Observation, user: jax.Array, items: jax.Array) -> jax.Array:
        return jnp.log(1 + stored(self.weights[items].astype(jnp.float32)))

    def learn(self, env: Any, observation: Observation) -> jax.Array:
        item = observation["item"]
        return self.weights.at[item].add((item != NONE).astype(jnp.int32))


class Oracle(PyTree):
    """Reads the hidden tastes and qualities, and scores an item by its expected rating."""

    sees_state: ClassVar[bool] = True
    temperature: float = field(default=0.25, low=0)

    def __call__(self, env: Any, state: State, key: jax.Array) -> jax.Array:
        def score(user: jax.Array, items: jax.Array) -> jax.Array:
            liking = (state.items.vector[items] * state.profile.taste[user]).sum(axis=1)
            return jnp.float32(env.taste_weight) * liking + state.items.quality[items]

        return ranking.slates(env, score, state.history.items, self.temperature, key)


class Factors(PyTree):
    """The vectors that `Factorisation` learns."""

    users: jax.Array  # float32 [N, width]
    items: jax.Array  # float32 [M, width]
    genres: jax.Array  # float32 [G, width]; zero without features
    combined: jax.Array  # float32 [M, width]: an item's own row plus the mean of its genres' rows


class Factorisation(Recommender):
    """Matrix factorisation, with a softmax loss over each page that led to a watch.

    With `features`, an item's vector is its own row plus the mean of its genres' rows.
    """

    features: bool = True
    width: int = field(default=16, low=1, high=1024)
    steps: int = field(default=5, low=0)
    learning_rate: float = field(default=0.1, low=0)

    def init(self, env: Any, key: jax.Array) -> Factors:
        count = env.num_items
        luck = normal(key, (count + len(env.genre_names), self.width))
        item_spread, genre_spread = (0.0, 0.3) if self.features else (0.1, 0.0)
        return Factors(
            users=jnp.zeros((env.num_users, self.width), jnp.float32),
            items=item_spread * luck[:count],
            genres=genre_spread * luck[count:],
            # Users' rows start at zero, so no score depends on this before `learn` has set it.
            combined=jnp.zeros((count, self.width), jnp.float32),
        )

    def score(self, observation: Observation, user: jax.Array, items: jax.Array) -> jax.Array:
        return (self.weights.combined[items] * self.weights.users[user]).sum(axis=1)

    def learn(self, env: Any, observation: Observation) -> Factors:
        shares, rate = observation["genres"], jnp.float32(self.learning_rate)
        # A watch ends a visit, so it was made on the last page shown.
        last = (observation["choices"] != NONE).sum(axis=1, dtype=jnp.int32) - 1
        pages = jnp.take_along_axis(observation["pages"], last[:, None, None], axis=1)[:, 0]
        watched = observation["item"]
        pages = stored(jnp.where(watched[:, None] == NONE, NONE, pages))
        uses = jnp.zeros(env.num_items, jnp.int32).at[pages].add((pages != NONE).astype(jnp.int32))
        item_uses = uses[:, None].astype(jnp.float32)
        genre_uses = jnp.where(shares > 0, item_uses, 0).sum(axis=0)[:, None]

        def combine(factors: Factors) -> Factors:
            by_genre = jnp.matmul(shares, factors.genres, precision="highest")
            return factors.replace(combined=factors.items + by_genre)

        def descend(_: int, factors: Factors) -> Factors:
            users, slope = _step_users(env, factors, pages, watched, rate)
            items, genres = factors.items - rate * slope / jnp.maximum(item_uses, 1), factors.genres
            if self.features:
                by_genre = jnp.matmul(shares.T, slope, precision="highest")
                genres -= rate * by_genre / jnp.maximum(genre_uses, 1)
            return combine(factors.replace(users=users, items=items, genres=genres))

        return jax.lax.fori_loop(0, self.steps, descend, combine(self.weights))


def _step_users(
    env: Any, factors: Factors, pages: jax.Array, watched: jax.Array, rate: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The users' rows after one step, and the summed gradient for each item's vector."""

    def step(carry: tuple[jax.Array, jax.Array], chunk: chunks.Chunk) -> Any:
        users, slope = carry
        own, page, item = chunk.take((users, pages, watched))
        shown, vectors = (page != NONE) & chunk.fresh[:, None], stored(factors.combined[page])
        logits = jnp.where(shown, dot(vectors, own[:, None]), -jnp.inf)
        odds = stored(jnp.where(shown, jnp.exp(logits - logits.max(axis=1, keepdims=True)), 0))
        chances = odds / jnp.maximum(total(odds, 1), 1)[:, None]
        error = stored(jnp.where(shown, chances - (page == item[:, None]), 0))[..., None]
        rows = jnp.where(shown, page, env.num_items).reshape(-1)
        pushes = (error * own[:, None]).reshape(len(own) * PAGE, -1)
        moved = own - rate * total(error * vectors, 1)
        return chunk.put(users, moved), slope.at[rows].add(pushes, mode="drop")

    start = factors.users, jnp.zeros_like(factors.items)
    return chunks.fold(step, start, env.num_users, env.users_a_chunk)
