"""Record a fixed number of steps from a batch of instances."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

from jaxsim.core import batch as batches
from jaxsim.core import cost, hosts
from jaxsim.core import devices as hardware
from jaxsim.core.actor import Actor, Memory
from jaxsim.core.batch import Batch
from jaxsim.core.devices import AXIS, SHARED, SPLIT, check_fits, memory_of, sharded
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import check_count
from jaxsim.core.pytree import PyTree, under_transform
from jaxsim.core.vector import step_and_reset


class Trajectories(PyTree):
    """Every field has the leading axes [steps, envs]."""

    observation: Any  # what the action was chosen on
    action: Any
    reward: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    final_observation: Any  # what the action led to, from before any reset


def rollout(
    env: Env, agent: Agent, key: jax.Array, envs: int, steps: int, *, devices: int | None = None
) -> Trajectories:
    """Play `steps` steps in each of `envs` lanes, beginning a new episode wherever one ends.

    Lane i plays episodes i, i + `envs`, and so on. It works inside `jit` and `vmap` too, where
    the fields that go unused cost nothing. With many hosts, each gets all the lanes; inside `jit`,
    they stay spread over the hosts.
    """
    actor = Actor.checked(env, agent, key)
    envs, steps = check_count("envs", envs), check_count("steps", steps)
    used = hardware.job_devices(devices, lambda count: count <= envs)
    if not hardware.spans_hosts(used) or under_transform():
        return _rollout(actor, key, envs, steps, used)
    hosts.check_same("rollout", (actor, key, envs, steps), used)
    return jax.device_put(hosts.fetch(_rollout(actor, key, envs, steps, used)))


@jax.jit(static_argnames=("envs", "steps", "devices"))
def _rollout(actor: Actor, key: jax.Array, envs: int, steps: int, devices: int) -> Trajectories:
    def record(actor: Actor, seed: jax.Array, episode: jax.Array) -> Trajectories:
        def step(carry: tuple[Batch, Memory], _: None) -> tuple[tuple[Batch, Memory], Trajectories]:
            before, memory = carry
            actions = actor.act(memory, before)
            after, result = step_and_reset(actor.env, before, actions, stride=envs)
            memory = actor.update(memory, before, actions, result.reward, result.final_state)
            return (after, actor.restart(memory, after, result.done)), Trajectories(
                observation=jax.vmap(actor.env.observe)(before.state),
                action=actions,
                reward=result.reward,
                terminated=result.terminated,
                truncated=result.truncated,
                final_observation=result.final_observation,
            )

        batch = batches.start(actor.env, seed, episode)
        return jax.lax.scan(step, (batch, actor.start(batch)), length=steps)[1]

    episode = jnp.arange(-(-envs // devices) * devices, dtype=jnp.uint32)
    run = sharded(record, devices, (SHARED, SHARED, SPLIT), PartitionSpec(None, AXIS))
    recorded = run(actor, batches.seed_from(key), episode)
    state = jax.eval_shape(actor.env.init, key)
    check_fits(
        f"A rollout of {envs:,} envs for {steps:,} steps",
        cost.size_in_bytes(recorded) + 2 * envs * cost.size_in_bytes(state),
        memory_of(devices),
        "Use fewer envs or steps, or use `evaluate`, which keeps only each episode's totals.",
    )
    return jax.tree.map(lambda leaf: leaf[:, :envs], recorded)
