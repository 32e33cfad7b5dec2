"""The driver's pieces, compiled for a batch of one lane.

The env's programs are apart from the agent's, so that games side by side compile them once.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import batch as batches
from jaxsim.core import spaces
from jaxsim.core.actor import Actor
from jaxsim.core.batch import Batch
from jaxsim.core.env import Env
from jaxsim.play.foresight import Informed, decided
from jaxsim.search.searcher import take

recall, choose, learn = jax.jit(Actor.start), jax.jit(Actor.act), jax.jit(Actor.update)
# States stay JAX arrays, since that is what an env's own drawing code was written for.
pick = jax.jit(take)


@jax.jit
def start(env: Env, key: jax.Array, episode: jax.Array) -> tuple[Batch, jax.Array]:
    """The first batch, and its status."""
    batch = batches.start(env, batches.seed_from(key), episode[None])
    return batch, _status(env, batch)


@jax.jit
def advance(env: Env, batch: Batch, actions: Any) -> tuple[Batch, jax.Array, jax.Array]:
    """The next batch, the reward and the status."""
    after, reward = batches.advance(env, batch, actions)
    return after, reward, _status(env, after)


@jax.jit
def choose_and_advance(actor: Actor, batch: Batch, tried: Any) -> tuple[Any, ...]:
    """The actions, and what `advance` returns, given the results of `foresight.try_all`."""
    actions = actor.replace(agent=Informed.of(actor.agent, tried)).act([], batch)
    return actions, *advance(decided(actor.env), batch, take(tried, actions))


@jax.jit
def legal(env: Env, batch: Batch) -> jax.Array | None:
    return jax.vmap(env.legal)(batch.state)


def only(lanes: Any) -> Any:
    """The one lane, on the host."""
    return jax.tree.map(lambda leaf: np.asarray(leaf)[0], lanes)


def blank_actions(env: Env) -> Any:
    """Zeros, in the form that `advance` takes."""
    one = jax.eval_shape(lambda: spaces.sample(env.action_space, jax.random.key(0)))
    return jax.tree.map(lambda leaf: np.zeros((1, *leaf.shape), leaf.dtype), one)


def _status(env: Env, batch: Batch) -> jax.Array:
    """int32 [2]: whether the game has ended, and who moves."""
    flags = batches.finished(env, batch), jax.vmap(env.player)(batch.state)
    return jnp.concatenate(flags, dtype=jnp.int32)
