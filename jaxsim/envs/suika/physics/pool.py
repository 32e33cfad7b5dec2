"""Settle a batch of drops in a pool of lanes, refilling each lane as its drop comes to rest.

The slowest drop takes several times as long as the mean, so a batch in lockstep would mostly idle.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.devices import on_cpu
from jaxsim.core.fusion import stored
from jaxsim.envs.suika.physics import rounds
from jaxsim.envs.suika.physics.world import Drop, Settled, World
from jaxsim.envs.suika.rules import LEVELS

_NARROW_LANES, _CPU_LANES, _ACCELERATOR_LANES = 16, 32, 2**15
_FEW_DROPS = 8  # On a CPU, up to this many are quicker one by one than side by side.
_GROUPS = 8  # lanes are refilled a group at a time


class _Pool(NamedTuple):
    world: World
    jobs: jax.Array  # [lanes]: the drop that each holds, or the number of drops if none
    begun: jax.Array  # how much of the queue has been given a lane
    results: Settled


def settle(drop: Drop) -> Settled:
    """Let one board come to rest. Under `vmap`, however nested, all boards share one pool."""
    return _only(_settle_batch(_alone(jax.lax.stop_gradient(drop))), axis=0)


@jax.custom_batching.custom_vmap
def _settle_batch(drops: Drop) -> Settled:
    return _run(drops, _lane_count(len(drops.wanted)))


@_settle_batch.def_vmap
def _settle_batches(size: int, batched: Any, drops: Drop) -> tuple[Settled, Any]:
    def flatten(leaf: jax.Array, is_batched: bool) -> jax.Array:
        leaf = leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))
        return leaf.reshape(-1, *leaf.shape[2:])

    flat = _settle_batch(jax.tree.map(flatten, drops, batched[0]))
    results = jax.tree.map(lambda leaf: leaf.reshape(size, -1, *leaf.shape[1:]), flat)
    return results, jax.tree.map(lambda _: True, results)


def _lane_count(drops: int) -> int:
    if not on_cpu():
        return min(drops, _ACCELERATOR_LANES)
    if drops <= _FEW_DROPS:
        return 1
    return _NARROW_LANES if drops <= _NARROW_LANES else _CPU_LANES


@jax.jit(static_argnames="lanes")
def _run(drops: Drop, lanes: int) -> Settled:
    count = len(drops.wanted)
    if count <= lanes:
        return _run_together(drops, lanes)
    if lanes == 1:
        return _only(jax.lax.map(lambda drop: _run_together(_alone(drop), 1), drops), axis=1)
    return _run_pool(drops, lanes)


def _run_together(drops: Drop, lanes: int) -> Settled:
    """With a lane for every drop, there is no queue."""
    count = len(drops.wanted)
    world = _begin(drops, jnp.arange(lanes, dtype=jnp.int32))
    world = jax.lax.while_loop(lambda world: world.busy.any(), rounds.play_round, world)
    return jax.tree.map(lambda leaf: leaf.T[:count], Settled(world.fruits, world.merges))


def _run_pool(drops: Drop, lanes: int) -> Settled:
    count, group = len(drops.wanted), lanes // _GROUPS
    queue, queued = _first(drops.wanted, count), drops.wanted.sum(dtype=jnp.int32)

    def jobs_at(place: jax.Array) -> jax.Array:
        return stored(queue.at[place].get(mode="fill", fill_value=count))

    def play_then_refill(pool: _Pool) -> _Pool:
        waiting = pool.begun < queued
        world = jax.lax.while_loop(
            lambda world: world.busy.sum() > jnp.where(waiting, lanes - group, 0),
            rounds.play_round,
            pool.world,
        )
        idle = stored(_first(~world.busy & (waiting | (pool.jobs < count)), group))
        done = stored(pool.jobs.at[idle].get(mode="fill", fill_value=count))
        results = jax.tree.map(
            lambda table, leaf: table.at[done].set(
                leaf.at[..., idle].get(mode="clip").T, mode="drop"
            ),
            pool.results,
            Settled(world.fruits, world.merges),
        )
        jobs = jobs_at(pool.begun + jnp.arange(group, dtype=jnp.int32))
        world, jobs = jax.tree.map(
            lambda old, new: old.at[..., idle].set(new, mode="drop"),
            (world, pool.jobs),
            (_begin(drops, jobs), jobs),
        )
        return _Pool(world, jobs, pool.begun + group, results)

    def unfinished(pool: _Pool) -> jax.Array:
        return (pool.jobs < count).any()

    jobs = jobs_at(jnp.arange(lanes, dtype=jnp.int32))
    untouched = Settled(drops.fruits, jnp.zeros((count, LEVELS), jnp.int32))
    pool = _Pool(_begin(drops, jobs), jobs, jnp.int32(lanes), untouched)
    return jax.lax.while_loop(unfinished, play_then_refill, pool).results


def _begin(drops: Drop, jobs: jax.Array) -> World:
    """A lane for each job. One past the last drop leaves its lane idle."""
    chosen = jax.tree.map(lambda leaf: leaf.at[jobs].get(mode="clip").T, drops)
    return rounds.begin(chosen._replace(wanted=chosen.wanted & (jobs < len(drops.wanted))))


def _alone(drop: Drop) -> Drop:
    return jax.tree.map(lambda leaf: leaf[None], drop)


def _only(settled: Settled, axis: int) -> Settled:
    return jax.tree.map(lambda leaf: leaf.squeeze(axis), settled)


def _first(flags: jax.Array, count: int) -> jax.Array:
    """The places of the first `count` True flags, padded with the number of flags."""
    return jnp.nonzero(flags, size=count, fill_value=len(flags))[0].astype(jnp.int32)
