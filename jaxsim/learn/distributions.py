"""What a network's outputs say about the action. Methods take any leading batch axes."""

import functools
import math
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import PyTree
from jaxsim.core.spaces import Box, Discrete, MultiDiscrete, Space

# Finite, so that 0 times it is 0: entropy and gradients stay finite with one legal action.
_RULED_OUT = -1e30
_MOST_UNROLLED = 8
_FIRST_LOG_STD, _LOG_STD_RANGE = -0.5, (-5.0, 2.0)


class Categorical(PyTree):
    """Independent choices. A draw is an index for each, of shape `shape`."""

    log_probabilities: jax.Array  # [..., *shape, options]
    shape: tuple[int, ...] = ()

    def sample(self, key: jax.Array) -> jax.Array:
        unit = jnp.maximum(random.uniform(key, self.log_probabilities.shape), 2.0**-25)
        gumbel = -jnp.log(-jnp.log(unit))
        return jnp.argmax(self.log_probabilities + gumbel, axis=-1).astype(jnp.int32)

    def mode(self) -> jax.Array:
        return jnp.argmax(self.log_probabilities, axis=-1).astype(jnp.int32)

    def log_probability(self, draw: jax.Array) -> jax.Array:
        # The gradient of a select fuses; that of a gather is a slow scatter.
        drawn = draw[..., None] == jnp.arange(self.log_probabilities.shape[-1])
        return _total(jnp.where(drawn, self.log_probabilities, 0), len(self.shape) + 1)

    def entropy(self) -> jax.Array:
        terms = jnp.exp(self.log_probabilities) * self.log_probabilities
        return -_total(terms, len(self.shape) + 1)


class Normal(PyTree):
    """Independent normal draws of shape `shape`, in units where a bounded action spans -1 to 1."""

    mean: jax.Array
    log_std: jax.Array
    shape: tuple[int, ...] = ()

    def sample(self, key: jax.Array) -> jax.Array:
        return self.mean + jnp.exp(self.log_std) * Box(-np.inf, np.inf, self.mean.shape).sample(key)

    def mode(self) -> jax.Array:
        return self.mean

    def log_probability(self, draw: jax.Array) -> jax.Array:
        squares = jnp.square((draw - self.mean) * jnp.exp(-self.log_std))
        return -_total(0.5 * (squares + math.log(2 * math.pi)) + self.log_std, len(self.shape))

    def entropy(self) -> jax.Array:
        return _total(self.log_std + 0.5 * math.log(2 * math.pi * math.e), len(self.shape))


Distribution: TypeAlias = Categorical | Normal


def _total(terms: jax.Array, axes: int) -> jax.Array:
    return terms.sum(axis=tuple(range(-axes, 0)))


def is_continuous(space: Space) -> bool:
    return isinstance(space, Box) and jnp.issubdtype(space.dtype, jnp.floating)


def _options(space: Any) -> np.ndarray:
    """How many values each entry of the action can take."""
    if not isinstance(space, Discrete | MultiDiscrete | Box):
        raise InputError(
            f"Policies take Discrete, MultiDiscrete or Box actions, but these are {space}. "
            "Join the parts into one of those."
        )
    return np.broadcast_to(
        np.asarray(space.high, int) - np.asarray(space.low, int) + 1, space.shape
    )


def output_count(space: Any) -> int:
    """How many numbers a policy's network returns for these actions."""
    each = 2 if is_continuous(space) else int(_options(space).max())
    return each * math.prod(space.shape)


def from_outputs(space: Any, outputs: jax.Array, legal: jax.Array | None) -> Distribution:
    """For one instance: logits, or the means followed by the log standard deviations."""
    if is_continuous(space):
        mean, log_std = outputs.reshape(2, *space.shape)
        log_std = jnp.clip(log_std + _FIRST_LOG_STD, *_LOG_STD_RANGE)
        return Normal(mean=mean, log_std=log_std, shape=space.shape)
    logits = outputs.reshape(*space.shape, -1)
    allowed = np.arange(logits.shape[-1]) < _options(space)[..., None] if legal is None else legal
    logits = jnp.where(allowed, logits, _RULED_OUT)
    return Categorical(log_probabilities=_log_softmax(logits), shape=space.shape)


def _log_softmax(logits: jax.Array) -> jax.Array:
    """Written out for a few options, as a CPU is slow to reduce along a short axis."""
    if logits.shape[-1] > _MOST_UNROLLED:
        return jax.nn.log_softmax(logits)
    options = jnp.unstack(logits, axis=-1)
    top = jax.lax.stop_gradient(functools.reduce(jnp.maximum, options))
    total = jnp.log(sum(jnp.exp(option - top) for option in options))
    return jnp.stack([option - top - total for option in options], axis=-1)


def _centre_and_reach(box: Box) -> tuple[jax.Array, jax.Array]:
    low, high = jnp.asarray(box.low, jnp.float32), jnp.asarray(box.high, jnp.float32)
    bounded = jnp.isfinite(high - low)
    centre = jnp.where(bounded, (low + high) / 2, jnp.clip(0, low + 1, high - 1))
    return centre, jnp.where(bounded & (high > low), (high - low) / 2, 1)


def to_action(space: Any, draw: jax.Array) -> jax.Array:
    """The action that a draw stands for. A continuous one is clipped to the space."""
    if not is_continuous(space):
        return (draw + np.asarray(space.low, np.int32)).astype(space.dtype)
    centre, reach = _centre_and_reach(space)
    return jnp.clip(centre + reach * draw, space.low, space.high).astype(space.dtype)


def to_draw(space: Any, action: jax.Array) -> jax.Array:
    """The inverse of `to_action`."""
    if not is_continuous(space):
        return action.astype(jnp.int32) - np.asarray(space.low, np.int32)
    centre, reach = _centre_and_reach(space)
    return (action.astype(jnp.float32) - centre) / reach
