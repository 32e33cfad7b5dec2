"""Generalised advantage estimation (Schulman et al., 2016), for one player or two."""

from typing import Any

import jax
import jax.numpy as jnp

# At 0.99, standing still for ever often looks better than a risk, and agents stop exploring.
DISCOUNT = 0.995


def advantages(
    rewards: jax.Array,
    values: jax.Array,
    next_values: jax.Array,
    terminated: jax.Array,
    truncated: jax.Array,
    *,
    discount: Any = DISCOUNT,
    gae_lambda: Any = 0.95,
    sides: jax.Array | None = None,
) -> jax.Array:
    """Each step's advantage, for whoever moved. Add `values` to get the critic's targets.

    All arrays have one shape, with time first.

    Args:
        rewards: To whoever moved.
        values: Of the states that the actions were chosen in, for the player to move.
        next_values: Of the states that they led to, from before any reset; likewise.
        terminated: Ended by the rules, so nothing follows.
        truncated: Cut off by a time limit, so `next_values` stands for what would have followed.
        discount: What a reward one step later counts for.
        gae_lambda: 0 trusts the values after one step; 1 waits for the rewards.
        sides: In a two-player game, 1 where the same player moves next and -1 where the other does.
    """
    terminated, truncated = jnp.asarray(terminated, bool), jnp.asarray(truncated, bool)
    carried = discount * (jnp.ones_like(values) if sides is None else sides)
    surprises = rewards + jnp.where(terminated, 0, carried * next_values) - values
    traces = jnp.where(terminated | truncated, 0, gae_lambda * carried).astype(surprises.dtype)

    def look_back(later: jax.Array, step: Any) -> tuple[jax.Array, jax.Array]:
        surprise, trace = step
        advantage = surprise + trace * later
        return advantage, advantage

    last = jnp.zeros_like(surprises[0])
    return jax.lax.scan(look_back, last, (surprises, traces), reverse=True)[1]
