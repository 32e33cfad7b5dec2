"""The forest fire, with one click a step."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core.env import Agent
from jaxsim.core.spaces import Discrete, check_member
from jaxsim.envs.automata import planes
from jaxsim.envs.automata.controls import ForestControls
from jaxsim.envs.automata.forest import Forest, ForestLattice


class ForestFire(ForestLattice):
    """Click, then tick. Action 0 is no click; `ignite` and `plant` number the others.

    An action out of range is no click. The reward is (trees - burning) / cells, after the tick.
    """

    max_steps = 2000

    @property
    def action_space(self) -> Discrete:
        return Discrete(1 + 2 * self.height * self.width)

    def ignite(self, row: Any, column: Any) -> Any:
        """The action that sets fire to this cell, if it is a tree."""
        return self._click(0, row, column)

    def plant(self, row: Any, column: Any) -> Any:
        """The action that plants a tree on this cell, if it is empty."""
        return self._click(1, row, column)

    def _click(self, kind: int, row: Any, column: Any) -> Any:
        for name, value, side in ("row", row, self.height), ("column", column, self.width):
            check_member(Discrete(side), value, name, jnp.shape(value))
        # A traced cell cannot be refused, so one off the grid is no click.
        inside = (row >= 0) & (row < self.height) & (column >= 0) & (column < self.width)
        return inside * (1 + (kind * self.height + row) * self.width + column)

    def init(self, key: jax.Array) -> Forest:
        return self.sow(key)

    def from_grid(self, cells: Any) -> Forest:
        """The state with these cells, [H, W]: 0 empty, 1 tree, 2 burning."""
        return self.pack(cells)

    def act(self, state: Forest, action: jax.Array) -> tuple[Forest, jax.Array]:
        cell = jnp.asarray(action).astype(jnp.int32) - 1
        lit = planes.single(self, cell) & state.trees
        planted = planes.single(self, cell - self.height * self.width) & self.empty(state)
        after = Forest(trees=state.trees ^ lit | planted, burning=state.burning | lit)
        return after, jnp.float32(0)

    def chance(self, afterstate: Forest, key: jax.Array) -> tuple[Forest, jax.Array]:
        state = self.tick(afterstate, key)
        return state, self.reward(state)

    def strategies(self) -> dict[str, Agent]:
        return {"watch": watch}

    def controls(self) -> ForestControls:
        return ForestControls(self)


def watch(env: ForestFire, state: Forest, key: jax.Array) -> jax.Array:
    """Never click."""
    return jnp.int32(0)
