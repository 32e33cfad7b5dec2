"""An automaton from a local rule."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.errors import InputError
from jaxsim.core.spaces import Discrete
from jaxsim.envs.automata.lattice import Lattice


class Automaton(Lattice):
    """Subclass it and define `rule`; with over two kinds of cell, also list their `symbols`.

    The state is the grid, int8 [H, W]. It starts uniformly random, and each step is one tick.
    """

    max_steps = 2000

    def rule(self, cell: jax.Array, around: tuple[jax.Array, ...], key: jax.Array) -> Any:
        """What one cell becomes.

        Args:
            cell: int32 [], its kind.
            around: Its 4 or 8 neighbours' kinds, in reading order. Past an open edge is 0.
            key: This cell's own, for this tick. It costs nothing if it goes unused.
        """
        raise self._missing("rule")

    @property
    def action_space(self) -> Discrete:
        return Discrete(1)

    def init(self, key: jax.Array) -> jax.Array:
        return random.randint(key, len(self.symbols), (self.height, self.width)).astype(jnp.int8)

    def from_grid(self, cells: Any) -> jax.Array:
        """The state with these cells, [H, W]."""
        return self.checked_grid(cells)

    def grid(self, state: jax.Array) -> jax.Array:
        return state

    def act(self, state: jax.Array, action: jax.Array) -> tuple[jax.Array, jax.Array]:
        return state, jnp.float32(0)

    def chance(self, afterstate: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        keys = random.split(key, afterstate.size).reshape(afterstate.shape)
        cells = afterstate.astype(jnp.int32)
        cells = jax.vmap(jax.vmap(self.rule))(cells, tuple(self.around(cells)), keys)
        if jnp.shape(cells) != afterstate.shape:
            raise InputError(
                f"`rule` must return one cell, but it returns shape {cells.shape[2:]}."
            )
        return cells.astype(jnp.int8), jnp.float32(0)

    def metrics(self, state: jax.Array) -> dict[str, jax.Array]:
        return {
            f"density_{kind}": jnp.mean(state == kind, dtype=jnp.float32)
            for kind in range(len(self.symbols))
        }
