"""Data parallelism: each device plays its own lanes, and all keep the same weights."""

import dataclasses
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree

from jaxsim.core import devices, random
from jaxsim.core.devices import AXIS

Tree = TypeVar("Tree")

_CPU_PIECE = 2048  # samples


@dataclasses.dataclass(frozen=True)
class Team:
    """The devices that train together, as seen from one of them."""

    size: int = 1

    def mean(self, tree: Tree) -> Tree:
        if self.size == 1:
            return tree
        flat, unravel = ravel_pytree(tree)  # One exchange, however many leaves.
        return unravel(jax.lax.pmean(flat, AXIS))

    def gather(self, tree: Tree) -> Tree:
        """Every device's rows, joined along the leading axis."""
        return tree if self.size == 1 else jax.lax.all_gather(tree, AXIS, tiled=True)

    def numbers(self, count: int) -> jax.Array:
        """The places among all devices' items of this device's `count`."""
        first = 0 if self.size == 1 else jax.lax.axis_index(AXIS) * count
        return first + jnp.arange(count, dtype=jnp.int32)

    def keys(self, key: jax.Array, count: int) -> jax.Array:
        """A key for each of this device's items, the same however many devices there are."""
        return random.fold_in(key, self.numbers(count))


def deal(key: jax.Array, steps: int, lanes: int, hands: int, team: Team) -> jax.Array:
    """int32 [hands, steps * lanes / hands]: minibatches of indices into a flat [steps, lanes].

    Each run of `hands` successive steps is dealt round from a random seat. Unlike a shuffle
    this needs no sort, and it keeps a lane's neighbouring steps, which are alike, apart.
    """
    runs = steps * lanes // hands
    seat = jax.vmap(lambda key: random.randint(key, hands))(team.keys(key, runs))
    hand = jnp.arange(hands, dtype=jnp.int32)[:, None]
    lane, step = divmod(jnp.arange(runs, dtype=jnp.int32) * hands + (seat + hand) % hands, steps)
    return step * lanes + lane


def pieces(minibatch: jax.Array) -> jax.Array:
    """[pieces, samples]: on a CPU, equal parts whose activations stay in its cache; else whole."""
    sizes = range(_CPU_PIECE, _CPU_PIECE // 4, -1) if devices.on_cpu() else ()
    size = next((size for size in sizes if len(minibatch) % size == 0), len(minibatch))
    return minibatch.reshape(-1, size)


def rows(tree: Tree, index: Any) -> Tree:
    """From leaves with the leading axes [steps, lanes], the samples that `deal` names."""
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2)[index], tree)
