"""Step a trainer's lanes: shaped rewards to learn from, and true scores to report."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import batch as batches
from jaxsim.core.batch import Batch
from jaxsim.core.env import Env
from jaxsim.core.vector import Step, step_and_reset
from jaxsim.learn.parallel import Team
from jaxsim.learn.shaping import Shaped, Wrapper, shaping, unshaped
from jaxsim.search.scores import side


class Decided(Wrapper):
    """Takes the afterstate and reward of `act` as its action, and leaves only luck to play."""

    def act(self, state: Any, action: Any) -> tuple[Any, jax.Array]:
        afterstate, reward = action
        return afterstate, reward

    def step(self, state: Any, action: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        afterstate, reward = action
        return self._finish_step(state, afterstate, reward, key)


def first_batch(env: Env, key: jax.Array, lanes: int) -> Batch:
    return batches.start(env, batches.seed_from(key), jnp.arange(lanes, dtype=jnp.uint32))


def settle(
    env: Env, batch: Batch, afterstates: Any, rewards: Any, lanes: int
) -> tuple[Batch, Step]:
    """Finish a step whose `act` is done. `rewards` are unshaped; `lanes` counts all devices'."""
    return step_and_reset(
        Decided(env=unshaped(env), max_steps=env.max_steps), batch, (afterstates, rewards), lanes
    )


def play(env: Env, batch: Batch, actions: Any, lanes: int) -> tuple[Batch, Step]:
    """One step, in which `reward` is shaped and `episode_return` is not."""
    if not isinstance(env, Shaped):
        return step_and_reset(env, batch, actions, lanes)
    afterstates, rewards = jax.vmap(env.unshaped.act)(batch.state, actions)
    after, step = settle(env, batch, afterstates, rewards, lanes)
    moves = batch.state, actions, afterstates, step.final_state
    extra = jax.vmap(lambda *move: shaping(env, *move))(*moves)
    return after, step.replace(
        reward=step.reward + jnp.where(batches.finished(env, batch), 0, extra)
    )


def sides(env: Env, states: Any, others: Any) -> jax.Array:
    """float32 [lanes]: 1 where the same player is to move in both, else -1."""
    return jax.vmap(lambda state, other: side(env, state, other))(states, others)


def endings(step: Step) -> jax.Array:
    """float32 [3]: how many episodes have just ended, and their total return and length."""
    totals = step.done, step.episode_return, step.episode_length
    return jnp.stack([total.sum(dtype=jnp.float32) for total in totals])


def episode_figures(ended: jax.Array, team: Team) -> dict[str, jax.Array]:
    """From a sum of `endings`. The means are NaN if no episode ended."""
    count, returns, lengths = team.mean(ended)
    return {"episodes": count * team.size, "return": returns / count, "length": lengths / count}
