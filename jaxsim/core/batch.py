"""A batch of episodes in progress, one to a lane, and the luck that belongs to each."""

import enum
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import cost, random, settings
from jaxsim.core.devices import SHARED, SPLIT, on_cpu
from jaxsim.core.env import Env, overrides
from jaxsim.core.errors import InputError
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import PyTree, where
from jaxsim.core.structure import drift

Tree = TypeVar("Tree")

# Up to this many operations, starting every lane and keeping a few beats picking them out.
_CHEAP_START = 1000
_RESTART_GROUPS = 16
_ACCELERATOR_GROUP_BYTES = 2**22  # A smaller group would take it just as long.


class Stream(enum.IntEnum):
    """Independent sources of luck, so that an agent's draws cannot move the environment's."""

    INIT = 0
    CHANCE = 1
    AGENT = 2
    AGENT_RESET = 3
    AGENT_UPDATE = 4


class Batch(PyTree):
    """Every field but `seed` has a leading axis of lanes."""

    state: Any
    steps: jax.Array  # int32, taken in this episode
    returns: jax.Array  # float32 so far, from player 0's side
    episode: jax.Array  # uint32: the low word of the episode's number
    era: jax.Array  # uint32: its high word. A cheap env plays 2**32 episodes in minutes.
    seed: jax.Array  # uint32 [2], shared by all lanes

    def keys(self, stream: Stream) -> jax.Array:
        """Each lane's key for its current step."""
        return episode_keys(self.seed, stream, self.episode, self.era, self.steps)


def batch_spec() -> Any:
    """How a `Batch` is laid out over devices."""
    return Batch(**{name: SHARED if name == "seed" else SPLIT for name in Batch._rules})  # type: ignore[arg-type]


def seed_from(key: jax.Array) -> jax.Array:
    """Hash the user's key, so that seeds 0 and 1 lie far apart when streams are added to them."""
    return jax.random.key_data(random.fold_in(key, 0))


def episode_keys(
    seed: jax.Array, stream: Stream, episode: jax.Array, era: jax.Array, steps: Any = 0
) -> jax.Array:
    """A key that depends on the seed, the stream, the episode and the step, and on nothing else."""
    key = seed[0] + np.uint32(stream), seed[1] + era
    return random.from_words(random.threefry(key, (episode, jnp.asarray(steps).astype(jnp.uint32))))


def _init(env: Env, seed: jax.Array, episode: jax.Array, era: jax.Array) -> Any:
    state = env.init(episode_keys(seed, Stream.INIT, episode, era))
    # A Python number in a state is weakly typed, and would make the second step compile again.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)


def start(env: Env, seed: jax.Array, episode: jax.Array) -> Batch:
    """The first state of each numbered episode."""
    settings.check_not_swept(env)
    era = jnp.zeros_like(episode)
    return Batch(
        state=jax.vmap(lambda *number: _init(env, seed, *number))(episode, era),
        steps=jnp.zeros(episode.shape, jnp.int32),
        returns=jnp.zeros(episode.shape, jnp.float32),
        episode=episode,
        era=era,
        seed=seed,
    )


def advance(env: Env, batch: Batch, actions: Any) -> tuple[Batch, jax.Array]:
    """One step in every lane, with no reset. Returns the batch and the movers' rewards."""
    settings.check_not_swept(env)
    state, reward = jax.vmap(env.step)(batch.state, stored(actions), batch.keys(Stream.CHANCE))
    if reason := drift(batch.state, state, "state", weak_types=False):
        raise InputError(f"After a step of {type(env).__name__}, {reason}.")
    gain = reward
    if overrides(env, "player"):
        gain = jnp.where(jax.vmap(env.player)(batch.state) == 0, reward, -reward)
    steps = batch.steps + ~finished(env, batch)
    return batch.replace(state=state, steps=steps, returns=batch.returns + gain), reward


def finished(env: Env, batch: Batch) -> jax.Array:
    """bool [lanes]: which episodes have ended by the rules."""
    return jax.vmap(lambda state: jnp.asarray(env.terminal(state), bool))(batch.state)


def endings(env: Env, batch: Batch) -> tuple[jax.Array, jax.Array]:
    """bool [lanes] each: which episodes have ended by the rules, and which by the time limit."""
    terminated = finished(env, batch)
    if env.max_steps is None:
        return terminated, jnp.zeros_like(terminated)
    return terminated, ~terminated & (batch.steps >= env.max_steps)


def move_on(env: Env, batch: Batch, lanes: jax.Array, stride: int) -> Batch:
    """In the lanes marked True, begin the episode `stride` further on."""
    episode = batch.episode + np.uint32(stride)
    return restart(env, batch, lanes, episode, batch.era + (episode < batch.episode))


def restart(env: Env, batch: Batch, lanes: jax.Array, episode: jax.Array, era: jax.Array) -> Batch:
    """Begin the numbered episodes in the lanes marked True."""
    episode, era = where(lanes, (episode, era), (batch.episode, batch.era))
    state = refresh(batch.state, lanes, lambda *n: _init(env, batch.seed, *n), episode, era)
    return batch.replace(
        state=state,
        steps=jnp.where(lanes, 0, batch.steps),
        returns=jnp.where(lanes, 0, batch.returns),
        episode=episode,
        era=era,
    )


def refresh(old: Tree, lanes: jax.Array, make: Callable[..., Tree], *inputs: jax.Array) -> Tree:
    """Put `make(*inputs)` in the lanes marked True. A costly `make` runs only for those."""
    if cost.operations(make, *(array[0] for array in inputs)) <= _CHEAP_START:
        return where(lanes, jax.vmap(make)(*inputs), old)

    (size,), groups = lanes.shape, _RESTART_GROUPS
    if not on_cpu():
        groups = min(groups, 1 + cost.size_in_bytes(old) // _ACCELERATOR_GROUP_BYTES)

    def refresh_group(carry: tuple[Tree, jax.Array]) -> tuple[Tree, jax.Array]:
        tree, waiting = carry
        (group,) = jnp.nonzero(waiting, size=-(-size // groups), fill_value=size)
        # With one lane XLA knows the group, and would run `make` ahead of the loop, on every step.
        own, group = jax.lax.optimization_barrier((inputs, group))
        fresh = jax.vmap(make)(*(array.at[group].get(mode="clip") for array in own))
        tree = jax.tree.map(lambda leaf, new: leaf.at[group].set(new, mode="drop"), tree, fresh)
        return tree, waiting.at[group].set(False, mode="drop")

    return jax.lax.while_loop(lambda carry: carry[1].any(), refresh_group, (old, lanes))[0]
