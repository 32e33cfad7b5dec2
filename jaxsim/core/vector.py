"""A batch of instances that reset themselves, for a user's own training loop."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import batch as batches
from jaxsim.core import cost, random, spaces
from jaxsim.core.batch import Batch
from jaxsim.core.devices import SHARED, SPLIT, check_fits, device_count, memory_of, sharded
from jaxsim.core.env import Env, check_is_env
from jaxsim.core.errors import check_count
from jaxsim.core.pytree import PyTree

# A step holds the states before it, after it, and after the resets.
_LIVE_COPIES = 3


class Step(PyTree):
    """What one step did. Every field has a leading axis of lanes."""

    observation: Any  # to act on next: of the new episode, where one has just ended
    reward: jax.Array  # float32, to whoever moved
    terminated: jax.Array  # ended by the rules: the future is worth nothing
    truncated: jax.Array  # cut off by `max_steps`: bootstrap from `final_observation`
    final_observation: Any  # from before any reset
    final_state: Any  # likewise
    legal: jax.Array | None  # goes with `observation`
    episode_return: jax.Array  # of episodes that have just ended, from player 0's side; else 0
    episode_length: jax.Array  # likewise

    @property
    def done(self) -> jax.Array:
        return self.terminated | self.truncated


def step_and_reset(env: Env, batch: Batch, actions: Any, stride: int) -> tuple[Batch, Step]:
    """Step every lane. One whose episode ends goes on to the episode `stride` further on."""
    ending, reward = batches.advance(env, batch, actions)
    terminated, truncated = batches.endings(env, ending)
    done = terminated | truncated
    batch = batches.move_on(env, ending, done, stride)
    return batch, Step(
        observation=jax.vmap(env.observe)(batch.state),
        reward=reward,
        terminated=terminated,
        truncated=truncated,
        final_observation=jax.vmap(env.observe)(ending.state),
        final_state=ending.state,
        legal=jax.vmap(env.legal)(batch.state),
        episode_return=jnp.where(done, ending.returns, 0),
        episode_length=jnp.where(done, ending.steps, 0),
    )


@functools.partial(
    jax.tree_util.register_dataclass, data_fields=["env"], meta_fields=["num_envs", "devices"]
)
@dataclasses.dataclass(frozen=True)
class VectorEnv:
    """`num_envs` instances of `env`. Its methods are pure, so they go inside `jit` and `scan`.

    Lane i plays episodes i, i + `num_envs`, and so on, with the luck that `evaluate` gives them.
    Lanes are split over the most local devices, up to `devices`, that divide `num_envs` evenly.
    """

    env: Env
    num_envs: int
    devices: int | None = None

    def __post_init__(self) -> None:
        check_is_env(self.env)
        check_count("num_envs", self.num_envs)

    def reset(self, key: jax.Array) -> tuple[Batch, Any]:
        """The first batch, and its observations."""
        random.check_key(key)
        return _reset(self.env, key, self.num_envs, self._devices_used())

    def step(self, batch: Batch, actions: Any) -> tuple[Batch, Step]:
        """Take one action in each lane."""
        actions = spaces.with_arrays(self.env.action_space, actions)
        spaces.check_member(self.env.action_space, actions, "actions", (self.num_envs,))
        return _step(self.env, batch, actions, self.num_envs, self._devices_used())

    def legal(self, batch: Batch) -> jax.Array | None:
        """bool [num_envs, actions], or None unless the actions are `Discrete`."""
        return _legal(self.env, batch.state)

    def _devices_used(self) -> int:
        return max(n for n in range(1, device_count(self.devices) + 1) if self.num_envs % n == 0)


@jax.jit
def _legal(env: Env, states: Any) -> jax.Array | None:
    return jax.vmap(env.legal)(states)


@jax.jit(static_argnames=("num_envs", "devices"))
def _reset(env: Env, key: jax.Array, num_envs: int, devices: int) -> tuple[Batch, Any]:
    def begin(env: Env, seed: jax.Array, episode: jax.Array) -> tuple[Batch, Any]:
        batch = batches.start(env, seed, episode)
        return batch, jax.vmap(env.observe)(batch.state)

    arguments = env, batches.seed_from(key), jnp.arange(num_envs, dtype=jnp.uint32)
    needed = _LIVE_COPIES * cost.size_in_bytes(jax.eval_shape(begin, *arguments))
    check_fits(f"A batch of {num_envs:,} envs", needed, memory_of(devices), "Use fewer envs.")
    specs = (SHARED, SHARED, SPLIT), (batches.batch_spec(), SPLIT)
    return sharded(begin, devices, *specs)(*arguments)


@jax.jit(static_argnames=("num_envs", "devices"))
def _step(env: Env, batch: Batch, actions: Any, num_envs: int, devices: int) -> tuple[Batch, Step]:
    # If the user's loop carries anything unchanged, XLA hoists its scalar arithmetic before it
    # folds constants. Their `jax.random.randint` would then draw twice, and divide.
    batch = batch.replace(seed=jax.lax.optimization_barrier(batch.seed))
    step, spec = functools.partial(step_and_reset, stride=num_envs), batches.batch_spec()
    return sharded(step, devices, (SHARED, spec, SPLIT), (spec, SPLIT))(env, batch, actions)
