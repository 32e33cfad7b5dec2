"""Work through the users a chunk at a time, so that scratch memory does not grow with them."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core.fusion import stored
from jaxsim.core.pytree import Tree, where


@dataclasses.dataclass(frozen=True)
class Chunk:
    """Consecutive users. The last chunk overlaps the one before, so that all have one shape."""

    start: jax.Array
    users: jax.Array  # int32 [size]
    fresh: jax.Array  # bool [size]: not in an earlier chunk

    def take(self, tree: Tree) -> Tree:
        # Storing the rows lets XLA write the whole array in place afterwards.
        return stored(jax.tree.map(self._rows, tree))

    def put(self, tree: Tree, rows: Tree) -> Tree:
        def write(whole: jax.Array, part: jax.Array) -> jax.Array:
            part = stored(where(self.fresh, part, self._rows(whole)))
            return jax.lax.dynamic_update_slice_in_dim(whole, part, self.start, 0)

        return jax.tree.map(write, tree, rows)

    def _rows(self, whole: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice_in_dim(whole, self.start, len(self.users))


class _Everyone(Chunk):
    def take(self, tree: Tree) -> Tree:
        return tree

    def put(self, tree: Tree, rows: Tree) -> Tree:
        return rows


def fold(step: Callable[[Tree, Chunk], Tree], carry: Tree, count: int, size: int) -> Tree:
    """Call `carry = step(carry, chunk)` on chunks of at most `size` of the `count` users."""
    chunks = -(-count // size)
    size = -(-count // chunks)
    offsets = jnp.arange(size, dtype=jnp.int32)
    if chunks == 1:
        return step(carry, _Everyone(jnp.int32(0), offsets, jnp.ones(size, bool)))

    def body(number: jax.Array, carry: Tree) -> Tree:
        start = jnp.minimum(number * size, count - size)
        return step(carry, Chunk(start, start + offsets, start + offsets >= number * size))

    return jax.lax.fori_loop(jnp.int32(0), jnp.int32(chunks), body, carry)


def for_each(function: Callable[..., Any], count: int, size: int, *inputs: Any) -> Any:
    """`function(user, *rows)` for each user, where `rows` are that user's rows of `inputs`."""
    users = jnp.arange(count, dtype=jnp.int32)
    batched = jax.jit(jax.vmap(function))
    if count <= size:
        return batched(users, *inputs)

    def step(results: Any, chunk: Chunk) -> Any:
        return chunk.put(results, batched(chunk.users, *chunk.take(inputs)))

    shapes = jax.eval_shape(batched, users, *inputs)
    return fold(step, jax.tree.map(jnp.zeros_like, shapes), count, size)
