"""Grow the tree that `mctx.search` would, for one instance, in half the kernels.

A node's choice changes only when a simulation passes through it. So each edge remembers where a
descent along it would leave the tree, the backup keeps that up to date, and no descent is needed.
All lanes of a `vmap` leave the backup together, or it would copy the tree on every trip.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import mctx

from jaxsim.core.lockstep import in_any_lane


class Edges(NamedTuple):
    """Of one node. Each field is [edges]."""

    visits: jax.Array  # int32
    values: jax.Array  # the mean return of those visits
    priors: jax.Array
    exits: jax.Array  # int32: the node that would grow if this edge were taken


class _Link(NamedTuple):
    """How a node was reached, and the value that it was given then."""

    parent: jax.Array  # int32
    edge: jax.Array  # int32
    reward: jax.Array
    discount: jax.Array
    value: jax.Array


Select: TypeAlias = Callable[[Edges, jax.Array], jax.Array]
"""`select(edges, node) -> edge`. An edge past the last marks a node that is never to grow."""
Expand: TypeAlias = Callable[[Any, jax.Array, jax.Array], tuple[mctx.RecurrentFnOutput, Any]]
"""`expand(state, edge, simulation)`: what taking the edge brings, and the state that it reaches."""


def grow(root: mctx.RootFnOutput, select: Select, expand: Expand, simulations: int) -> mctx.Tree:
    """The tree after that many simulations. Nothing here has a batch axis.

    Its `extra_data` is every node's `qvalues`, which cost no pass over the tree when read there.
    """

    def simulate(simulation: jax.Array, carry: Any) -> Any:
        (states, links, edges), parent = carry
        edge, node = select(_edges(_row(edges, parent)), parent), simulation + 1
        step, state = expand(_row(states, parent), edge, simulation)
        link = _Link(parent, edge, step.reward, step.discount, step.value)
        new = state, _pack(link), _untried(step.prior_logits, node)
        states, links, edges = _with_row((states, links, edges), node, new)
        edges, parent = _back_up(edges, links, select, node, step.value)
        return (states, links, edges), parent

    zero, nothing, nowhere = jnp.int32(0), jnp.float32(0), jnp.int32(len(root.prior_logits))
    link = _Link(zero, nowhere, nothing, nothing, root.value)
    first = root.embedding, _pack(link), _untried(root.prior_logits, zero)
    nodes = jax.tree.map(lambda leaf: jax.lax.broadcast(leaf, [simulations + 1]), first)
    (states, links, edges), _ = jax.lax.fori_loop(
        zero, jnp.int32(simulations), simulate, (nodes, zero)
    )
    return _as_mctx(states, jax.vmap(_link)(links), jax.vmap(_edges)(edges))


def _back_up(
    table: jax.Array, links: jax.Array, select: Select, leaf: jax.Array, value: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Count a return in each edge from the leaf to the root, and find the next node to grow."""

    def step(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        table, node, value, exit_ = carry
        link = _link(_row(links, node))  # The root's is to itself, by an edge that it lacks.
        old, value = _edges(_row(table, link.parent)), link.reward + link.discount * value
        mean = old.values + (value - old.values) / (old.visits + 1)
        new = old._replace(visits=old.visits + 1, values=mean, exits=exit_)
        taken = jnp.arange(len(mean)) == link.edge
        edges = jax.tree.map(lambda new, old: jnp.where(taken, new, old), new, old)
        exit_ = edges.exits.at[select(edges, link.parent)].get(mode="clip")
        return _with_row(table, link.parent, _pack(edges)), link.parent, value, exit_

    start = table, leaf, value, leaf
    table, *_, exit_ = jax.lax.while_loop(lambda carry: in_any_lane(carry[1] > 0), step, start)
    return table, exit_


def _untried(priors: jax.Array, node: jax.Array) -> jax.Array:
    zeros = jnp.zeros(len(priors), jnp.int32)
    return _pack(Edges(zeros, zeros.astype(jnp.float32), priors, zeros + node))


def _pack(record: Edges | _Link) -> jax.Array:
    """As one int32 array, so that one kernel reads or writes all the fields."""
    return jnp.stack([jnp.asarray(part).view(jnp.int32) for part in record])


def _edges(packed: jax.Array) -> Edges:
    visits, values, priors, exits = packed
    return Edges(visits, values.view(jnp.float32), priors.view(jnp.float32), exits)


def _link(packed: jax.Array) -> _Link:
    parent, edge, *figures = packed
    return _Link(parent, edge, *(figure.view(jnp.float32) for figure in figures))


_IN_RANGE: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def _row(tables: Any, node: jax.Array) -> Any:
    return jax.tree.map(lambda table: table.at[node].get(**_IN_RANGE), tables)


def _with_row(tables: Any, node: jax.Array, rows: Any) -> Any:
    return jax.tree.map(lambda table, row: table.at[node].set(row, **_IN_RANGE), tables, rows)


def _as_mctx(states: Any, links: _Link, edges: Edges) -> mctx.Tree:
    nodes = jnp.arange(len(links.parent), dtype=jnp.int32)
    children = jnp.full_like(edges.visits, mctx.Tree.UNVISITED)
    children = children.at[links.parent, links.edge].set(nodes, mode="drop")
    visits = 1 + edges.visits.sum(axis=1, dtype=jnp.int32)
    values = links.value + (edges.visits * (edges.values - links.value[:, None])).sum(1) / visits

    def of_children(figures: jax.Array) -> jax.Array:
        return jnp.where(children > 0, figures[children], 0)

    return mctx.Tree(
        node_visits=visits,
        raw_values=links.value,
        node_values=values,
        parents=links.parent.at[0].set(mctx.Tree.NO_PARENT),
        action_from_parent=links.edge.at[0].set(mctx.Tree.NO_PARENT),
        children_index=children,
        children_prior_logits=edges.priors,
        children_visits=edges.visits,
        children_rewards=of_children(links.reward),
        children_discounts=of_children(links.discount),
        children_values=of_children(values),
        embeddings=states,
        root_invalid_actions=jnp.zeros_like(edges.priors[0]),
        extra_data=edges.values,
    )
