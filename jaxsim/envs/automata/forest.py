"""The forest-fire rule, on planes of one bit a cell."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import PyTree, field, is_traced
from jaxsim.envs.automata import coins, planes
from jaxsim.envs.automata.lattice import Lattice

EMPTY, TREE, BURNING = range(3)


class Forest(PyTree):
    """Two planes. `env.grid(state)` unpacks them."""

    trees: jax.Array
    burning: jax.Array


class ForestLattice(Lattice):
    """The automaton of Bak, Chen and Tang, and with lightning, that of Drossel and Schwabl.

    It leaves the actions to a subclass, whose state is a `Forest` or extends one.
    """

    p: float = field(default=0.05, low=0, high=1)  # that an empty cell grows a tree, each tick
    f: float = field(default=0.0, low=0, high=1)  # that lightning strikes a tree, each tick
    start_trees: float = field(default=0.5, low=0, high=1)  # that a cell starts as a tree
    start_burning: float = field(default=0.01, low=0, high=1)

    symbols: ClassVar[str] = ".T*"
    colours = ((46, 36, 30), (52, 140, 66), (255, 150, 30))

    def __post_init__(self) -> None:
        shares = self.start_trees, self.start_burning
        if not is_traced(shares) and np.any(np.add(*shares) > 1 + 1e-6):
            raise InputError(
                f"start_trees ({shares[0]}) and start_burning ({shares[1]}) are shares of the "
                "same cells, but add up to more than 1. Lower one of them."
            )

    def sow(self, key: jax.Array) -> Forest:
        """A random forest to start from."""
        tree_key, fire_key = random.split(key)
        land = planes.full(self)
        trees = land & coins.toss(tree_key, land, self.start_trees, 0)
        rest = jnp.maximum(1 - jnp.asarray(self.start_trees, jnp.float32), 1e-30)
        burning = land & coins.toss(fire_key, trees, 0, jnp.float32(self.start_burning) / rest)
        return Forest(trees=trees, burning=burning)

    def pack(self, cells: Any) -> Forest:
        cells = self.checked_grid(cells)
        trees, burning = (planes.pack(self, cells == kind) for kind in (TREE, BURNING))
        return Forest(trees=trees, burning=burning)

    def grid(self, state: Forest) -> jax.Array:
        """int8 [H, W]: 0 empty, 1 tree, 2 burning. It takes a batch of states too."""
        return planes.unpack(self, state.trees, state.burning)

    def tick(self, forest: Forest, key: jax.Array) -> Forest:
        """Update every cell at once."""
        return self.spread(forest, coins.toss(key, forest.trees, self.f, self.p))

    def spread(self, forest: Forest, lucky: jax.Array) -> Forest:
        """A tick, given the plane of trees that are struck and of empty cells that grow."""
        burning = forest.trees & (lucky | planes.beside(self, forest.burning))
        grown = lucky & self.empty(forest)
        return Forest(trees=forest.trees ^ burning | grown, burning=burning)

    def empty(self, forest: Forest) -> jax.Array:
        return planes.full(self) ^ (forest.trees | forest.burning)

    def reward(self, forest: Forest) -> jax.Array:
        return self._share(planes.count(forest.trees, less=forest.burning))

    def metrics(self, state: Forest) -> dict[str, jax.Array]:
        burning = planes.count(state.burning)
        return {
            "empty": self._share(planes.count(self.empty(state))),
            "trees": self._share(planes.count(state.trees)),
            "burning": self._share(burning),
            "still_burning": (burning > 0).astype(jnp.float32),
        }

    def _share(self, cells: jax.Array) -> jax.Array:
        return cells.astype(jnp.float32) / (self.height * self.width)
