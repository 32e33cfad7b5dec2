"""PPO's loss (Schulman et al., 2017), as a function of arrays."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core.pytree import PyTree


class Samples(PyTree):
    """What was recorded in play. Every field has a leading axis of samples."""

    log_probability: jax.Array  # of the action, under the policy that chose it
    advantage: jax.Array  # PPO standardises these
    target: jax.Array  # for the critic, in the units of its output
    observation: Any = None
    action: Any = None  # as drawn: an index, or unclipped with the bounds at -1 and 1
    legal: Any = None  # None where every action always is


def ppo_loss(
    log_probability: jax.Array,
    entropy: jax.Array,
    value: jax.Array,
    samples: Samples,
    *,
    clip: Any = 0.2,
    value_weight: Any = 0.5,
    entropy_weight: Any = 0.01,
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """The clipped surrogate loss with its value and entropy terms, and figures for the history.

    Args:
        log_probability: [samples], of each recorded action under the policy being trained.
        entropy: [samples], of that policy.
        value: [samples], the critic's output.
        samples: What was recorded.
        clip: How far the ratio of new to old probability may move from 1 and still gain.
        value_weight: Of half the critic's mean squared error.
        entropy_weight: Of the mean entropy, which is a bonus.
    """
    log_ratio = log_probability - samples.log_probability
    ratio = jnp.exp(log_ratio)
    clipped = jnp.clip(ratio, 1 - clip, 1 + clip)
    policy_loss = -jnp.minimum(ratio * samples.advantage, clipped * samples.advantage).mean()
    value_loss = 0.5 * jnp.square(value - samples.target).mean()
    loss = policy_loss + value_weight * value_loss - entropy_weight * entropy.mean()
    return loss, {
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy.mean(),
        "kl": jnp.maximum(jnp.expm1(log_ratio) - log_ratio, 0).mean(),
        "clip_fraction": (ratio != clipped).mean(dtype=jnp.float32),
    }
