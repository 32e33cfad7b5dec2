"""Running means and spreads, which keep a network's inputs and targets near unit size."""

from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.pytree import PyTree
from jaxsim.core.spaces import Box, Space
from jaxsim.learn.parallel import Team
from jaxsim.learn.signatures import parts

_CLIP = 10.0
_LEAST_SPREAD = 1e-6
_REMEMBERED_BATCHES = 1000  # so that a first reward late in a long run still moves the scale
_LEAST_SHARE_OF_RANGE = 0.1  # so that a feature that has been constant is not blown up


class Moments(PyTree):
    """The mean and variance of what `including` has been given. Very old batches fade."""

    count: jax.Array
    mean: jax.Array
    variance: jax.Array
    floor: jax.Array  # the least spread to divide by

    @classmethod
    def empty(cls, shape: tuple[int, ...] = (), floor: Any = _LEAST_SPREAD) -> Self:
        return cls(
            count=jnp.zeros((), jnp.float32),
            mean=jnp.zeros(shape, jnp.float32),
            variance=jnp.ones(shape, jnp.float32),
            floor=jnp.asarray(floor, jnp.float32),
        )

    @property
    def spread(self) -> jax.Array:
        return jnp.maximum(jnp.sqrt(self.variance), self.floor)

    def including(self, samples: jax.Array, team: Team) -> Self:
        """Chan's update. All but the trailing axes, which `mean` has, count as samples."""
        samples = samples.astype(jnp.float32).reshape(-1, *self.mean.shape)
        mean = team.mean(samples.mean(axis=0))
        variance = team.mean(jnp.square(samples - mean).mean(axis=0))
        added = float(len(samples) * team.size)
        share = jnp.maximum(added / (self.count + added), 1 / _REMEMBERED_BATCHES)
        shift = mean - self.mean
        return self.replace(
            count=self.count + added,
            mean=self.mean + share * shift,
            variance=(1 - share) * (self.variance + share * shift**2) + share * variance,
        )

    def scale(self, value: jax.Array) -> jax.Array:
        return (value.astype(jnp.float32) - self.mean) / self.spread

    def unscale(self, value: jax.Array) -> jax.Array:
        return self.mean + self.spread * value


class Scaler(PyTree):
    """Standardises each entry along the last axis of each `Box`, so rows and pixels stay alike.

    Booleans, masks and discrete parts pass as they are.
    """

    moments: dict[str, Moments]

    @classmethod
    def for_space(cls, space: Space, enabled: bool = True) -> Self:
        return cls(
            moments={
                name: Moments.empty(part.shape[-1:], _floor(part))
                for name, part in parts(space).items()
                if enabled and _is_scaled(name, part)
            }
        )

    def blind(self) -> Self:
        """An unused scaler that gives about 0 for anything, until it first includes a batch."""
        vast = {name: m.replace(variance=1e30 * m.variance) for name, m in self.moments.items()}
        return self.replace(moments=vast)

    def including(self, observations: Any, team: Team) -> Self:
        seen = parts(observations)
        updated = {name: old.including(seen[name], team) for name, old in self.moments.items()}
        return self.replace(moments=updated)

    def __call__(self, observation: Any, name: str = "") -> Any:
        if isinstance(observation, Mapping):
            return {label: self(part, f"{name}/{label}") for label, part in observation.items()}
        if name not in self.moments:
            return observation
        return jnp.clip(self.moments[name].scale(jnp.asarray(observation)), -_CLIP, _CLIP)


def _is_scaled(name: str, space: Space) -> bool:
    return isinstance(space, Box) and space.dtype != np.bool_ and not name.endswith("/mask")


def _floor(box: Box) -> jax.Array:
    span = (jnp.asarray(box.high, jnp.float32) - jnp.asarray(box.low, jnp.float32)).max()
    floor = jnp.where(jnp.isfinite(span), _LEAST_SHARE_OF_RANGE * jnp.minimum(span, 1), 0)
    return jnp.maximum(floor, _LEAST_SPREAD)
