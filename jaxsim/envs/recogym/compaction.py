"""A conditional that stays cheap under `vmap`, where `lax.cond` would run for every lane."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

from jaxsim.core.pytree import where

Tree = TypeVar("Tree")

_GROUPS = 16


def only_if(
    needed: jax.Array, function: Callable[..., Tree], env: Any, inputs: Any, otherwise: Tree
) -> Tree:
    """`function(env, *inputs)` if `needed`, else `otherwise`. It must close over no traced value.

    A batch gathers the lanes that need it into small groups, and runs those alone.
    """

    @jax.custom_batching.custom_vmap
    def single(env: Any, needed: jax.Array, inputs: Any, otherwise: Tree) -> Tree:
        return jax.lax.cond(needed, lambda: function(env, *inputs), lambda: otherwise)

    @single.def_vmap
    def batch(size: int, batched: list[Any], env: Any, *own: Any) -> tuple[Tree, Any]:
        def spread(leaf: jax.Array, is_batched: bool) -> jax.Array:
            return leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))

        needed, inputs, otherwise = jax.tree.map(spread, own, tuple(batched[1:]))
        if any(jax.tree.leaves(batched[0])):  # A sweep: each lane has an env of its own.
            swept = jax.vmap(lambda env, inputs: function(env, *inputs))
            result = where(needed, swept(jax.tree.map(spread, env, batched[0]), inputs), otherwise)
        else:
            result = _in_groups(needed, lambda own: function(env, *own), inputs, otherwise)
        return result, jax.tree.map(lambda _: True, result)

    return single(env, needed, inputs, otherwise)


def _in_groups(needed: jax.Array, function: Callable[..., Tree], inputs: Any, old: Tree) -> Tree:
    size = len(needed)
    width = -(-size // _GROUPS)
    places = jnp.cumsum(needed, dtype=jnp.int32)
    # Past the last lane that is needed, the queue names a lane whose writes are dropped.
    queue = jnp.full(width * _GROUPS, size, jnp.int32)
    queue = queue.at[jnp.where(needed, places - 1, len(queue))].set(
        jnp.arange(size, dtype=jnp.int32), mode="drop"
    )

    def run_group(number: jax.Array, tree: Tree) -> Tree:
        lanes = queue.reshape(_GROUPS, width)[number]
        sources = jnp.where(lanes < size, lanes, lanes[0])
        new = jax.vmap(function)(jax.tree.map(lambda leaf: leaf[sources], inputs))
        return jax.tree.map(lambda leaf, new: leaf.at[lanes].set(new, mode="drop"), tree, new)

    return jax.lax.fori_loop(0, -(-places[-1] // width), run_group, old)
