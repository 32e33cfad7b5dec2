"""Keep a search within memory by working in chunks, and refuse one that could never finish."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import devices
from jaxsim.core.errors import InputError

MAX_POSITIONS = 10**10
# For the search of one state. The driver then fits its number of lanes to this.
_CPU_CHUNK_BYTES, _ACCELERATOR_CHUNK_BYTES = 2**25, 2**28


def check_positions(searcher: str, positions: int, most: int | None, fix: str) -> None:
    if most is not None and positions > most:
        size = f"{positions:,}" if positions < 10**15 else f"10^{math.log10(positions):.0f}"
        raise InputError(
            f"{searcher} would search a tree of {size} positions for each move, and "
            f"max_positions is {most:,}. {fix}"
        )


def check_memory(what: str, needed: int, fix: str) -> None:
    devices.check_fits(what, needed, devices.device_memory(), fix)


def chunked_map(function: Callable[[Any], Any], items: Any, item_bytes: int) -> Any:
    """`vmap`, in as few equal chunks as keep the working memory bounded."""
    count = len(jax.tree.leaves(items)[0])
    budget = _CPU_CHUNK_BYTES if devices.on_cpu() else _ACCELERATOR_CHUNK_BYTES
    chunks = -(-count // max(1, budget // item_bytes))
    if chunks == 1:
        return jax.vmap(function)(items)
    # `lax.map(batch_size=)` would compile a second copy for the remainder, at every level.
    places = jnp.minimum(jnp.arange(chunks * -(-count // chunks)), count - 1).reshape(chunks, -1)
    results = jax.lax.map(jax.vmap(function), jax.tree.map(lambda leaf: leaf[places], items))
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2)[:count], results)
