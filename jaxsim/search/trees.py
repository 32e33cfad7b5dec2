"""Grow an `mctx.Tree` for one instance, as `mctx.search` would, without copying it.

Under `vmap`, a loop that ends at different times in different lanes copies all that it carries on
every trip. In `mctx.search` that is the tree itself, once for each level of each backup, which is
half of the time on a cheap game. Here all lanes leave that loop together.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import mctx

from jaxsim.core.lockstep import in_any_lane
from jaxsim.search.searcher import take

Select: TypeAlias = Callable[[mctx.Tree, jax.Array], jax.Array]
"""`select(tree, node) -> edge`. An edge past the last marks a node that is never to grow."""
Expand: TypeAlias = Callable[[Any, jax.Array, jax.Array], tuple[mctx.RecurrentFnOutput, Any]]
"""`expand(state, edge, simulation)`: what taking the edge brings, and the state that it reaches."""


def grow(root: mctx.RootFnOutput, select: Select, expand: Expand, simulations: int) -> mctx.Tree:
    """The tree after that many simulations. Nothing here has a batch axis."""

    def simulate(simulation: jax.Array, tree: mctx.Tree) -> mctx.Tree:
        parent, edge = _descend(tree, select)
        step, state = expand(take(tree.embeddings, parent), edge, simulation)
        tree = _attach(tree, simulation + 1, parent, edge, step, state)
        return _back_up(tree, simulation + 1, step.value)

    tree = _plant(root, simulations)
    return jax.lax.fori_loop(jnp.int32(0), jnp.int32(simulations), simulate, tree)


def _plant(root: mctx.RootFnOutput, simulations: int) -> mctx.Tree:
    """A root with room to grow, which mctx gives out only as a search that runs no loop."""
    unused: Any = None
    planted = mctx.search(
        None,
        unused,
        root=jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], root),
        recurrent_fn=unused,
        root_action_selection_fn=unused,
        interior_action_selection_fn=unused,
        num_simulations=simulations,
        loop_fn=lambda first, stop, body, carry: carry,
    )
    return take(planted, 0)


def _descend(tree: mctx.Tree, select: Select) -> tuple[jax.Array, jax.Array]:
    """The node and the edge at which the search leaves the tree."""

    def step(carry: Any) -> tuple[jax.Array, jax.Array, jax.Array]:
        node = carry[-1]
        edge = select(tree, node)
        return node, edge, tree.children_index.at[node, edge].get(mode="fill", fill_value=-1)

    root = jnp.int32(tree.ROOT_INDEX)
    return jax.lax.while_loop(lambda carry: carry[-1] != tree.UNVISITED, step, (root,) * 3)[:2]


def _put(array: jax.Array, place: Any, value: Any) -> jax.Array:
    """Writes nothing at a place that is out of range, -1 included."""
    return array.at[place].set(value, mode="drop", wrap_negative_indices=False)


def _attach(
    tree: mctx.Tree,
    node: jax.Array,
    parent: jax.Array,
    edge: jax.Array,
    step: mctx.RecurrentFnOutput,
    state: Any,
) -> mctx.Tree:
    return tree.replace(
        embeddings=jax.tree.map(lambda rows, row: rows.at[node].set(row), tree.embeddings, state),
        children_prior_logits=tree.children_prior_logits.at[node].set(step.prior_logits),
        raw_values=tree.raw_values.at[node].set(step.value),
        node_values=tree.node_values.at[node].set(step.value),
        node_visits=tree.node_visits.at[node].set(1),
        parents=tree.parents.at[node].set(parent),
        action_from_parent=tree.action_from_parent.at[node].set(edge),
        children_index=_put(tree.children_index, (parent, edge), node),
        children_rewards=_put(tree.children_rewards, (parent, edge), step.reward),
        children_discounts=_put(tree.children_discounts, (parent, edge), step.discount),
    )


def _back_up(tree: mctx.Tree, leaf: jax.Array, value: jax.Array) -> mctx.Tree:
    """Count a simulation's return in the mean of each node from the leaf to the root."""

    def step(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        tree, node, node_mean, node_visits, value = carry
        parent = tree.parents[node]  # -1 above the root, where nothing is written
        place = parent, tree.action_from_parent[node]
        value = tree.children_rewards[place] + tree.children_discounts[place] * value
        visits = tree.node_visits[parent] + 1
        mean = tree.node_values[parent] + (value - tree.node_values[parent]) / visits
        tree = tree.replace(
            node_values=_put(tree.node_values, parent, mean),
            node_visits=_put(tree.node_visits, parent, visits),
            children_values=_put(tree.children_values, place, node_mean),
            children_visits=_put(tree.children_visits, place, node_visits),
        )
        return tree, jnp.maximum(parent, 0), mean, visits, value

    start = tree, leaf, value, jnp.int32(1), value
    return jax.lax.while_loop(lambda carry: in_any_lane(carry[1] > 0), step, start)[0]
