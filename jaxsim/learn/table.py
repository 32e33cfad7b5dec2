"""A value for each position met, in a hash table of fixed size."""

from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.env import Env
from jaxsim.core.pytree import PyTree
from jaxsim.learn.signatures import Signature, state_space
from jaxsim.learn.weights import check_finite

_WAYS = 4  # slots that a position may take


class Table(PyTree):
    """Callable as `value(env, afterstate)`. A position that it does not hold is worth 0.

    Positions are told apart by a 64-bit hash of `features(env, afterstate)`, or else of the env's
    `position_key(afterstate)`, or else of the whole afterstate. Where there is no room, the
    least visited is forgotten.
    """

    keys: jax.Array  # uint32 [size, 2]
    values: jax.Array  # float32 [size]
    visits: jax.Array  # float32 [size]; 0 marks a free slot
    signature: Signature
    features: Callable[[Any, Any], Any] | None = None

    @classmethod
    def empty(cls, env: Env, size: int, features: Callable[[Any, Any], Any] | None = None) -> Self:
        """A table of `size` slots that holds no position yet."""
        return cls(
            keys=jnp.zeros((size, 2), jnp.uint32),
            values=jnp.zeros(size, jnp.float32),
            visits=jnp.zeros(size, jnp.float32),
            signature=Signature.of(env, state_space(env)),
            features=features,
        )

    def __call__(self, env: Env, afterstate: Any) -> jax.Array:
        self.signature.check("table", env, state_space(env))
        return jnp.where(env.terminal(afterstate), 0, self.predict(self.inputs(env, afterstate)))

    def check(self, env: Env) -> None:
        self.signature.check("table", env, state_space(env))
        check_finite("table", self)

    def inputs(self, env: Env, afterstate: Any) -> jax.Array:
        """uint32 [2]: the position's key."""
        if self.features is not None:
            return _hash(self.features(env, afterstate))
        return _hash(env.position_key(afterstate) if hasattr(env, "position_key") else afterstate)

    def predict(self, key: jax.Array) -> jax.Array:
        """The value kept under a position's key, or 0."""
        slot, held = self._find(key)
        return jnp.where(held, self.values[slot], 0)

    def _find(self, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The slot that holds the key, or else the one to give it, and which of the two."""
        size = np.uint32(len(self.values))
        slots = ((key[0] % size + jnp.arange(_WAYS, dtype=jnp.uint32)) % size).astype(jnp.int32)
        visits = self.visits[slots]
        holds = (self.keys[slots] == key).all(axis=-1) & (visits > 0)
        return slots[jnp.argmin(jnp.where(holds, -1, visits))], holds.any()

    def toward(self, keys: jax.Array, targets: jax.Array, valid: jax.Array, rate: Any) -> Self:
        """Move each position's value toward the mean of its valid targets in this batch.

        The step is that of a running mean until that falls below `rate`.
        """
        nowhere = len(self.values)
        slots, held = jax.vmap(self._find)(keys)
        claimed = jnp.where(valid & ~held, slots, nowhere)
        stored = self.keys.at[claimed].set(keys, mode="drop")
        values = self.values.at[claimed].set(0, mode="drop")
        visits = self.visits.at[claimed].set(0, mode="drop")
        # Of positions that claim one slot at once, one gets it.
        owned = jnp.where(valid & (stored[slots] == keys).all(axis=-1), slots, nowhere)
        # Visits stop short of where float32 could no longer count them.
        before = jnp.minimum(visits[slots], 2.0**20)
        visits = visits.at[owned].set(before, mode="drop").at[owned].add(1, mode="drop")
        step = jnp.maximum(1 / visits[slots], rate / (visits[slots] - before))
        values = values.at[owned].add(step * (targets - values[slots]), mode="drop")
        return self.replace(keys=stored, values=values, visits=visits)


def _words(leaf: Any) -> jax.Array:
    leaf = jnp.asarray(leaf)
    if leaf.dtype.itemsize < 4:
        leaf = leaf.astype(jnp.float32 if jnp.issubdtype(leaf.dtype, jnp.floating) else jnp.int32)
    return jax.lax.bitcast_convert_type(leaf, jnp.uint32).ravel()


def _hash(tree: Any) -> jax.Array:
    words = jnp.concatenate([_words(leaf) for leaf in jax.tree.leaves(tree)])
    places = jnp.arange(len(words), dtype=jnp.uint32)
    mixed = random.threefry((np.uint32(0), np.uint32(0)), (places, words))
    return jnp.stack([half.sum(dtype=jnp.uint32) for half in mixed])
