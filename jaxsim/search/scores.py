"""How searchers rank lines of play: by safety, then by reward, then by how soon it comes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.env import Env, overrides
from jaxsim.core.pytree import where

_NUDGE = 2.0**-20


class Score(NamedTuple):
    """For whoever moves first in the line. Higher is better, and earlier fields count first."""

    safety: jax.Array  # below 0 if it surely ends in `lost`, and the lower the sooner
    value: jax.Array  # the sum of the rewards
    haste: jax.Array  # minus the sum of each reward times the moves made before it

    def times(self, factor: Any) -> "Score":
        """A factor of -1 gives the other player's view."""
        return Score(*(part * factor for part in self))

    def beats(self, other: "Score") -> jax.Array:
        sooner = (self.value == other.value) & (self.haste > other.haste)
        richer = (self.value > other.value) | sooner
        return (self.safety > other.safety) | ((self.safety == other.safety) & richer)

    def better_of(self, other: "Score") -> "Score":
        return where(other.beats(self), other, self)

    def expected(self) -> "Score":
        """Over a leading axis of equally likely outcomes. Only a sure loss is unsafe."""
        sure = jnp.minimum(self.safety.max(axis=0), 0) + jnp.maximum(self.safety.min(axis=0), 0)
        return Score(sure, self.value.mean(axis=0), self.haste.mean(axis=0))


def side(env: Env, state: Any, other: Any) -> jax.Array:
    """float32: 1 if the same player is to move in both states, else -1."""
    if not overrides(env, "player"):
        return jnp.float32(1)
    return jnp.where(env.player(state) == env.player(other), jnp.float32(1), jnp.float32(-1))


def _highest(values: jax.Array, among: jax.Array) -> jax.Array:
    values = jnp.where(among & ~jnp.isnan(values), values, -jnp.inf)
    return among & (values == values.max())


def _finalists(scores: Score, allowed: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """bool [actions] each: the safest moves, the richest of those, and the soonest of those."""
    safest = _highest(scores.safety, allowed)
    richest = _highest(scores.value, safest)
    return safest, richest, _highest(scores.haste, richest)


def best_score(scores: Score, allowed: jax.Array) -> Score:
    """The best of the allowed scores, which have one axis. With none allowed, zeros."""
    best = _finalists(scores, allowed)[-1]
    return Score(*(jnp.where(best.any(), jnp.where(best, x, -jnp.inf).max(), 0) for x in scores))


def as_values(scores: Score, allowed: jax.Array) -> jax.Array:
    """float32 [actions], highest at the best moves, and -inf at those ruled out."""
    safest, richest, soonest = _finalists(scores, allowed)
    values = jnp.nan_to_num(scores.value, nan=jnp.finfo(jnp.float32).min)
    return jnp.where(safest, jnp.where(richest & ~soonest, just_below(values), values), -jnp.inf)


def just_below(values: jax.Array) -> jax.Array:
    """Low enough to lose a tie, and too close to matter otherwise."""
    return values - _NUDGE * jnp.maximum(jnp.abs(values), 1)
