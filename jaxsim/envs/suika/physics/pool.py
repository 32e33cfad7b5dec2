"""Settle a batch of drops in a pool of lanes, refilling each lane as its drop comes to rest.

The slowest drop takes several times as long as the mean, so a batch in lockstep would mostly idle.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.devices import on_cpu
from jaxsim.envs.suika.physics import rounds
from jaxsim.envs.suika.physics.world import Drop, Settled, World
from jaxsim.envs.suika.rules import LEVELS

# A CPU's pool is the same size for any batch: LLVM rounds differently in loops of other lengths.
_CPU_LANES, _ACCELERATOR_LANES = 32, 2**15
_WARP = 32
_GROUPS = 8  # lanes are refilled a group at a time


class _Pool(NamedTuple):
    world: World
    jobs: jax.Array  # [lanes]: the drop that each holds, or the number of drops if none
    begun: jax.Array  # how much of the queue has been given a lane
    results: Settled


def settle(drop: Drop) -> Settled:
    """Let one board come to rest. Under `vmap`, however nested, all boards share one pool."""
    batch = jax.tree.map(lambda leaf: jax.lax.stop_gradient(leaf)[None], drop)
    return jax.tree.map(lambda leaf: leaf[0], _settle_batch(batch))


@jax.custom_batching.custom_vmap
def _settle_batch(drops: Drop) -> Settled:
    return _run_pool(drops, _lane_count(len(drops.wanted)))


@_settle_batch.def_vmap
def _settle_batches(size: int, batched: Any, drops: Drop) -> tuple[Settled, Any]:
    def flatten(leaf: jax.Array, is_batched: bool) -> jax.Array:
        leaf = leaf if is_batched else jnp.broadcast_to(leaf, (size, *leaf.shape))
        return leaf.reshape(-1, *leaf.shape[2:])

    flat = _settle_batch(jax.tree.map(flatten, drops, batched[0]))
    results = jax.tree.map(lambda leaf: leaf.reshape(size, -1, *leaf.shape[1:]), flat)
    return results, jax.tree.map(lambda _: True, results)


def _lane_count(drops: int) -> int:
    whole_warps = -(-drops // _WARP) * _WARP
    return _CPU_LANES if on_cpu() else min(whole_warps, _ACCELERATOR_LANES)


@jax.jit(static_argnames="lanes")
def _run_pool(drops: Drop, lanes: int) -> Settled:
    count = len(drops.wanted)
    group = count if count <= lanes else lanes // _GROUPS
    queue, queued = _first(drops.wanted, count), drops.wanted.sum(dtype=jnp.int32)

    def jobs_at(place: jax.Array) -> jax.Array:
        return queue.at[place].get(mode="fill", fill_value=count)

    def begin(jobs: jax.Array) -> World:
        chosen = jax.tree.map(lambda leaf: leaf.at[jobs].get(mode="clip").T, drops)
        return rounds.begin(chosen._replace(wanted=jobs < count))

    def play_then_refill(pool: _Pool) -> _Pool:
        waiting = pool.begun < queued
        world = jax.lax.while_loop(
            lambda world: world.busy.sum() > jnp.where(waiting, lanes - group, 0),
            rounds.play_round,
            pool.world,
        )
        idle = _first(~world.busy & (waiting | (pool.jobs < count)), group)
        done = pool.jobs.at[idle].get(mode="fill", fill_value=count)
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
            (begin(jobs), jobs),
        )
        return _Pool(world, jobs, pool.begun + group, results)

    def unfinished(pool: _Pool) -> jax.Array:
        return (pool.jobs < count).any()

    jobs = jobs_at(jnp.arange(lanes, dtype=jnp.int32))
    untouched = Settled(drops.fruits, jnp.zeros((count, LEVELS), jnp.int32))
    pool = _Pool(begin(jobs), jobs, jnp.int32(lanes), untouched)
    return jax.lax.while_loop(unfinished, play_then_refill, pool).results


def _first(flags: jax.Array, count: int) -> jax.Array:
    """The places of the first `count` True flags, padded with the number of flags."""
    return jnp.nonzero(flags, size=count, fill_value=len(flags))[0].astype(jnp.int32)
