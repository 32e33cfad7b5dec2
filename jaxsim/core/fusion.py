"""Steer XLA's CPU compiler, which would rather repeat a long computation than store its result.

Do not set `xla_cpu_prefer_vector_width=512`: it is faster, but with it JAX 0.10.2 aborts the
process while compiling some programs.
"""

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from jaxsim.core.pytree import Tree, is_traced


def stored(tree: Tree) -> Tree:
    """The same values. On a CPU, each array is computed once, in a loop of its own.

    XLA gives every result a loop that repeats all the cheap operations that lead to it, such as
    the rounds of a draw, and one division in a loop keeps all of it from being vectorised.

    Code that reads all of a stored array with short last axes gets XLA's tiled loops, which are
    several times slower there. To avoid them, store a spare row too, and cut it off.
    """
    return jax.tree.map(lambda leaf: _store(leaf) if is_traced(leaf) else leaf, tree)


def _store(array: jax.Array) -> jax.Array:
    return jax.lax.platform_dependent(array, cpu=_opaque_call, default=_identity)


def _opaque_call(array: jax.Array) -> jax.Array:
    # XLA removes `optimization_barrier` before it fuses, but it cannot fuse across a call.
    with set_xla_metadata(inlineable="false"):
        return jax.jit(_identity)(array)


def _identity(array: jax.Array) -> jax.Array:
    return array
