"""The ways in which users step an env. Each is timed as a user would write it."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from jaxsim.bench import worker
from jaxsim.bench.timing import Rate, Timer
from jaxsim.core import spaces
from jaxsim.core.actor import Actor
from jaxsim.core.env import Agent, Env, overrides
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import where

_DRAWN_AHEAD = 2**22  # numbers, for the loops in Python


@dataclasses.dataclass(frozen=True)
class Job:
    make: Callable[[], tuple[Env, Agent | None]]
    arguments: list[str]  # that name the same env and agent to the command line
    lanes: int
    steps: int  # in each lane, each call
    units_a_step: int
    observed: bool

    @property
    def units_a_batch(self) -> int:
        return self.lanes * self.units_a_step


def _choose(env: Env, agent: Agent | None, states: Any, key: jax.Array, lanes: int) -> Any:
    """Random actions come from `jax.random`, as they do in the peers' loops."""
    space = env.action_space
    if agent is not None:
        if Actor(env=env, agent=agent).remembers:
            raise InputError("This loop would not let the agent learn. Use rollout or evaluate.")
        return jax.vmap(lambda *own: agent(env, *own))(states, jax.random.split(key, lanes))
    if not isinstance(space, spaces.Discrete):
        return jax.vmap(lambda key: spaces.sample(space, key))(jax.random.split(key, lanes))
    if overrides(env, "legal"):
        legal = jnp.asarray(jax.vmap(env.legal)(states))
        return jax.random.categorical(key, jnp.where(legal, 0.0, -jnp.inf))
    return jax.random.randint(key, (lanes,), 0, space.n)


def _fold(job: Job, totals: Any, observation: Any, reward: jax.Array) -> Any:
    """Add a step's results to running totals, so that XLA cannot drop them."""
    results = (observation if job.observed else None), reward
    return results if totals is None else jax.tree.map(_add, totals, results)


def _add(total: jax.Array, more: jax.Array) -> jax.Array:
    return total ^ more if total.dtype == bool else total + more


def plain_vmap(job: Job, timer: Timer) -> Rate:
    """`jit` and `vmap` of the env's own methods, with the user's own resets."""
    env, agent = job.make()

    def start(key: jax.Array) -> Any:
        return jax.vmap(env.init)(jax.random.split(key, job.lanes))

    def step(key: jax.Array, carry: Any) -> Any:
        (states, totals), (action_key, step_key, start_key) = carry, jax.random.split(key, 3)
        actions = _choose(env, agent, states, action_key, job.lanes)
        keys = jaxsim.random.split(step_key, job.lanes)
        states, reward = jax.vmap(env.step)(states, actions, keys)
        ended = jax.vmap(env.terminal)(states)
        states = jax.lax.cond(
            ended.any(), lambda: where(ended, start(start_key), states), lambda: states
        )
        return states, _fold(job, totals, jax.vmap(env.observe)(states), reward)

    states = jax.jit(start)(timer.key())
    observation = jax.jit(jax.vmap(env.observe))(states) if job.observed else None
    totals = _fold(job, None, observation, jnp.zeros(job.lanes))
    return timer.steps(step, (states, totals), job.steps, job.units_a_batch)


def own_loop(job: Job, timer: Timer) -> Rate:
    """`VectorEnv` inside the user's own compiled loop."""
    env, agent = job.make()
    vector = jaxsim.VectorEnv(env, job.lanes)

    def step(key: jax.Array, carry: Any) -> Any:
        batch, totals = carry
        batch, result = vector.step(batch, _choose(env, agent, batch.state, key, job.lanes))
        return batch, _fold(job, totals, result.observation, result.reward)

    batch, observation = vector.reset(timer.key())
    totals = _fold(job, None, observation, jnp.zeros(job.lanes))
    return timer.steps(step, (batch, totals), job.steps, job.units_a_batch)


def _numpy_policy(job: Job, timer: Timer) -> tuple[Env, Callable[[Callable[[], Any]], Any]]:
    """The env, and a function from a way to get the legal mask to random actions on the host."""
    env, agent = job.make()
    if agent is not None:
        raise InputError("The loops in Python take random actions. Leave out the agent.")
    space, rng = env.action_space, np.random.default_rng(timer.seed)
    if isinstance(space, spaces.Discrete) and overrides(env, "legal"):
        count = min(job.steps, max(2, _DRAWN_AHEAD // (job.lanes * space.n)))
        noises = itertools.cycle(rng.integers(1, 256, (count, job.lanes, space.n), np.uint8))
        return env, lambda legal: np.argmax(next(noises) * np.asarray(legal()), axis=-1)
    keys = jax.random.split(timer.key(2), min(job.steps, max(2, _DRAWN_AHEAD // job.lanes)))
    draw = jax.jit(lambda key: _choose(env, None, None, key, job.lanes))
    actions = itertools.cycle([jax.device_get(draw(key)) for key in keys])
    return env, lambda _: next(actions)


def _python_loop(job: Job, timer: Timer, step: Callable[[], Any]) -> Rate:
    def call() -> int:
        for _ in range(job.steps):
            step()
        return job.steps * job.units_a_batch

    return timer.calls(call)


def python_calls(job: Job, timer: Timer) -> Rate:
    """`VectorEnv.step` called from Python, with NumPy arrays in and out."""
    env, policy = _numpy_policy(job, timer)
    vector = jaxsim.VectorEnv(env, job.lanes)
    batch, _ = vector.reset(timer.key())
    legal = vector.legal(batch)

    def step() -> None:
        nonlocal batch, legal
        batch, result = vector.step(batch, policy(lambda: legal))
        legal = result.legal
        jax.tree.map(np.asarray, (result.observation, result.reward, result.terminated))

    return _python_loop(job, timer, step)


def gymnasium(job: Job, timer: Timer) -> Rate:
    """The Gymnasium vector adapter."""
    env, policy = _numpy_policy(job, timer)
    envs = jaxsim.interop.to_gymnasium_vector(env, job.lanes)
    _, info = envs.reset(seed=timer.seed)

    def step() -> None:
        nonlocal info
        *_, info = envs.step(policy(lambda: info["action_mask"]))

    return _python_loop(job, timer, step)


def gymnasium_single(job: Job, timer: Timer) -> Rate:
    """The `gymnasium.Env` adapter, which is one instance."""
    env, policy = _numpy_policy(_alone(job), timer)
    single = jaxsim.interop.to_gymnasium(env)
    _, info = single.reset(seed=timer.seed)

    def step() -> None:
        nonlocal info
        action = jax.tree.map(lambda lanes: lanes[0], policy(lambda: info["action_mask"]))
        *_, terminated, truncated, info = single.step(action)
        if terminated or truncated:
            _, info = single.reset()

    return _python_loop(job, timer, step)


def pettingzoo(job: Job, timer: Timer) -> Rate:
    """The PettingZoo adapter, which is one instance."""
    env, policy = _numpy_policy(_alone(job), timer)
    game = jaxsim.interop.to_pettingzoo(env)
    game.reset(seed=timer.seed)

    def step() -> None:
        seen, _, terminated, truncated, _ = game.last()
        if terminated or truncated:
            game.reset()
            seen, *_ = game.last()
        game.step(jax.tree.map(lambda lanes: lanes[0], policy(lambda: seen["action_mask"])))

    return _python_loop(job, timer, step)


def _alone(job: Job) -> Job:
    if job.lanes != 1:
        raise InputError("This adapter is one instance, so its batch must be 1.")
    return job


def rollout(job: Job, timer: Timer) -> Rate:
    env, agent = job.make()
    agent, key = agent or jaxsim.agents.Random(), timer.key()

    def call() -> int:
        jax.block_until_ready(jaxsim.rollout(env, agent, key, job.lanes, job.steps))
        return job.steps * job.units_a_batch

    return timer.calls(call)


def evaluate(job: Job, timer: Timer) -> Rate:
    """As many whole episodes as the batch has lanes."""
    env, agent = job.make()
    agent, keys = agent or jaxsim.agents.Random(), itertools.cycle([*map(timer.key, range(64))])

    def call() -> int:
        result = jaxsim.evaluate(env, agent, next(keys), job.lanes, progress=False)
        return int(result.lengths.sum()) * job.units_a_step

    return timer.calls(call)


def command(job: Job, timer: Timer) -> Rate:
    """`jaxsim evaluate`, by the rate that it prints. All its other time counts as compiling."""
    options = f"--episodes={job.lanes}", f"--seed={timer.seed}"
    seconds, record = worker.command(["evaluate", *job.arguments, *options], {})
    playing = record["episodes"] * record["mean_length"] / record["steps_per_second"]
    rate = record["steps_per_second"] * job.units_a_step
    return Rate(rate, None, seconds - playing, worker.host_peak(children=True))


BY_NAME: dict[str, Callable[[Job, Timer], Rate]] = {
    "vmap": plain_vmap,
    "loop": own_loop,
    "rollout": rollout,
    "evaluate": evaluate,
    "command": command,
    "python": python_calls,
    "gymnasium": gymnasium,
    "gymnasium-env": gymnasium_single,
    "pettingzoo": pettingzoo,
}
