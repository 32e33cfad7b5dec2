"""The layers that the networks are made of."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxsim.core import random
from jaxsim.core.fusion import stored

_NARROW = 16  # outputs


def dense(inputs: int, outputs: int, rngs: nnx.Rngs, gain: float = 2.0) -> nnx.Linear:
    """With weights of variance `gain` / `inputs`.

    Biases are drawn too: with zeros, a constant input, once standardised, would give no gradient.
    """
    reach = math.sqrt(3 * gain / max(inputs, 1))
    kind = _Narrow if 1 < outputs < min(inputs, _NARROW) else nnx.Linear
    return kind(
        inputs, outputs, kernel_init=_uniform(reach), bias_init=_uniform(reach / 3), rngs=rngs
    )


class _Narrow(nnx.Linear):
    """On a CPU, a kernel with few columns gets its gradient several times sooner if transposed."""

    def __call__(self, inputs: jax.Array, out_sharding: Any = None) -> jax.Array:
        assert self.bias is not None
        return jnp.inner(inputs, stored(self.kernel[...].T)) + self.bias[...]


def _uniform(reach: float) -> Callable[..., jax.Array]:
    def initialise(key: jax.Array, shape: tuple[int, ...], dtype: Any) -> jax.Array:
        return (reach * (2 * random.uniform(key, shape) - 1)).astype(dtype)

    return initialise


class Convolution(nnx.Module):
    """With zero padding, as one matrix product: in a loop on a CPU, `nnx.Conv` is far slower."""

    def __init__(
        self, inputs: int, outputs: int, size: int, strides: tuple[int, ...], rngs: nnx.Rngs
    ) -> None:
        self.size, self.strides = size, strides
        self.linear = dense(size * size * inputs, outputs, rngs)

    def __call__(self, image: jax.Array) -> jax.Array:
        """[height, width, inputs] to [height / stride, width / stride, outputs], rounded up."""
        sides, strides = np.array(image.shape[:2]), np.array(self.strides)
        height, width = counts = -(-sides // strides)
        reach = (counts - 1) * strides + 1
        margins = [(spare // 2, spare - spare // 2) for spare in reach + self.size - 1 - sides]
        image = jnp.pad(image, [*margins, (0, 0)])
        if (strides == self.size).all():
            patches = image.reshape(height, self.size, width, -1).swapaxes(1, 2)
        else:
            shifted = [
                jax.lax.slice(image, (*first, 0), (*(first + reach), image.shape[2]), (*strides, 1))
                for first in np.ndindex(self.size, self.size)
            ]
            patches = jnp.concatenate(shifted, axis=-1)
        return self.linear(patches.reshape(height * width, -1)).reshape(height, width, -1)


class Attention(nnx.Module):
    """One Transformer block: attention, then a dense layer, each after a layer norm."""

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs) -> None:
        self.heads = heads
        self.norms = nnx.List(nnx.LayerNorm(width, rngs=rngs) for _ in range(2))
        self.project = dense(width, 3 * width, rngs, gain=1)
        self.merge = dense(width, width, rngs, gain=0.5)
        self.widen = dense(width, 2 * width, rngs)
        self.narrow = dense(2 * width, width, rngs, gain=0.5)

    def __call__(self, tokens: jax.Array, present: jax.Array, keep: int) -> jax.Array:
        """The first `keep` tokens, once they have attended to all that are present."""
        projected = self.project(self.norms[0](tokens)).reshape(len(tokens), 3, self.heads, -1)
        query, key, value = jnp.unstack(projected, axis=1)
        heard = jax.nn.dot_product_attention(query[:keep], key, value, mask=present[None, None])
        tokens = tokens[:keep] + self.merge(heard.reshape(keep, -1))
        return tokens + self.narrow(jax.nn.relu(self.widen(self.norms[1](tokens))))
