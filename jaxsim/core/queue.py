"""Play a range of episodes to their ends on one device, refilling lanes as they finish."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import batch as batches
from jaxsim.core.actor import Actor, Memory
from jaxsim.core.batch import Batch
from jaxsim.core.pytree import PyTree, where

# Filing results costs several cheap steps, so it waits until one lane in this many is idle.
_IDLE_SHARE = 6


class Outcomes(PyTree):
    """A row for each episode."""

    returns: jax.Array
    lengths: jax.Array
    truncated: jax.Array
    metrics: dict[str, jax.Array]
    states: Any


class Queue(PyTree):
    """Episodes `first` to `stop` - 1: those in play, and the outcomes of those that have ended."""

    batch: Batch
    memory: Memory
    occupied: jax.Array  # bool [lanes]: holds an episode whose outcome is not yet filed
    outcomes: Outcomes
    first: jax.Array
    upcoming: jax.Array  # the next episode to begin
    stop: jax.Array


def outcomes_of(actor: Actor, batch: Batch, keep_states: bool) -> Outcomes:
    return Outcomes(
        returns=batch.returns,
        lengths=batch.steps,
        truncated=~batches.finished(actor.env, batch),
        metrics=jax.vmap(actor.env.metrics)(batch.state),
        states=batch.state if keep_states else None,
    )


def play_step(actor: Actor, batch: Batch, memory: Memory) -> tuple[Batch, Memory]:
    actions = actor.act(memory, batch)
    after, reward = batches.advance(actor.env, batch, actions)
    return after, actor.update(memory, batch, actions, reward, after.state)


def open_queue(
    actor: Actor, seed: jax.Array, span: jax.Array, lanes: int, rows: int, keep_states: bool
) -> Queue:
    """`span` is int32 [2]: the first episode, and the one after the last."""
    first, stop = span
    lane = jnp.arange(lanes, dtype=jnp.int32)
    batch = batches.start(actor.env, seed, (first + lane).astype(jnp.uint32))
    return Queue(
        batch=batch,
        memory=actor.start(batch),
        occupied=lane < stop - first,
        outcomes=jax.tree.map(
            lambda leaf: jnp.zeros_like(leaf, shape=(rows, *leaf.shape[1:])),
            outcomes_of(actor, batch, keep_states),
        ),
        first=first,
        upcoming=first + jnp.minimum(lanes, stop - first),
        stop=stop,
    )


def work(actor: Actor, queue: Queue, limit: jax.Array, budget: jax.Array) -> Queue:
    """Play until the queue is empty, or for `budget` steps. Episodes are cut off at `limit`."""
    (lanes,) = queue.occupied.shape

    def in_play(batch: Batch, occupied: jax.Array) -> jax.Array:
        return occupied & ~batches.finished(actor.env, batch) & (batch.steps < limit)

    def play_then_file(carry: tuple[Queue, jax.Array]) -> tuple[Queue, jax.Array]:
        queue, budget = carry
        fewest = jnp.where(queue.upcoming < queue.stop, lanes - lanes // _IDLE_SHARE, 1)

        def busy(carry: tuple[Batch, Memory, jax.Array]) -> jax.Array:
            batch, _, budget = carry
            return (in_play(batch, queue.occupied).sum() >= fewest) & (budget > 0)

        def step(carry: tuple[Batch, Memory, jax.Array]) -> tuple[Batch, Memory, jax.Array]:
            batch, memory, budget = carry
            after, memory = play_step(actor, batch, memory)
            state, steps, returns = where(
                batch.steps < limit,
                (after.state, after.steps, after.returns),
                (batch.state, batch.steps, batch.returns),
            )
            return batch.replace(state=state, steps=steps, returns=returns), memory, budget - 1

        batch, memory, budget = jax.lax.while_loop(busy, step, (queue.batch, queue.memory, budget))
        ended = queue.occupied & ~in_play(batch, queue.occupied)
        return _file_and_refill(actor, queue.replace(batch=batch, memory=memory), ended), budget

    def unfinished(carry: tuple[Queue, jax.Array]) -> jax.Array:
        return carry[0].occupied.any() & (carry[1] > 0)

    return jax.lax.while_loop(unfinished, play_then_file, (queue, budget))[0]


def _file_and_refill(actor: Actor, queue: Queue, ended: jax.Array) -> Queue:
    batch, rows = queue.batch, len(queue.outcomes.returns)
    row = jnp.where(ended, batch.episode.astype(jnp.int32) - queue.first, rows)
    outcomes = jax.tree.map(
        lambda table, leaf: table.at[row].set(leaf, mode="drop"),
        queue.outcomes,
        outcomes_of(actor, batch, queue.outcomes.states is not None),
    )
    place = jnp.cumsum(ended, dtype=jnp.int32) - 1
    refilled = ended & (place < queue.stop - queue.upcoming)
    episode = (queue.upcoming + place).astype(jnp.uint32)
    batch = batches.restart(actor.env, batch, refilled, episode, batch.era)
    return queue.replace(
        batch=batch,
        memory=actor.restart(queue.memory, batch, refilled),
        occupied=(queue.occupied & ~ended) | refilled,
        outcomes=outcomes,
        upcoming=queue.upcoming + refilled.sum(dtype=jnp.int32),
    )
