"""Four rooms beside gymnax's, with random actions and automatic resets; and the other grids."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp

import jaxsim
from benchmarks.timing import Comparison, Rate, repeat, time_compiled_calls, time_loop

STEPS, SECONDS = 256, 1.5


def gymnax_loop(envs: int) -> Rate:
    import gymnax  # here, as the forest fire's suite borrows from this one and needs no gymnax

    env, params = gymnax.make("FourRooms-misc")
    env_step = jax.vmap(lambda key, state, action: env.step(key, state, action, params))

    def step(key, carry):
        state, seen, rewards = carry
        action_key, env_key = jax.random.split(key)
        actions = jax.random.randint(action_key, (envs,), 0, env.num_actions)
        observation, state, reward, *_ = env_step(jax.random.split(env_key, envs), state, actions)
        return state, seen + observation, rewards + reward

    observation, state = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), envs))
    carry = jax.random.key(1), (state, observation, jnp.zeros(envs))
    return time_loop(repeat(step, STEPS), carry, envs * STEPS, SECONDS)


def users_loop(env: jaxsim.Env, envs: int) -> Rate:
    """The same loop on `VectorEnv`: the actions still come from `jax.random`."""
    vector = jaxsim.VectorEnv(env, envs)

    def step(key, carry):
        batch, seen, rewards = carry
        batch, result = vector.step(batch, jax.random.randint(key, (envs,), 0, env.action_space.n))
        return batch, seen + result.observation, rewards + result.reward

    carry = jax.random.key(1), (*vector.reset(jax.random.key(0)), jnp.zeros(envs))
    return time_loop(repeat(step, STEPS), carry, envs * STEPS, SECONDS)


def through_evaluate(env: jaxsim.Env, episodes: int, agent: str = "random", units: int = 1) -> Rate:
    """`units` is how many a step counts for."""
    player = jaxsim.agents.make(agent, env)

    def play() -> float:
        result = jaxsim.evaluate(env, player, jax.random.key(0), episodes, progress=False)
        return float(result.lengths.sum()) * units

    return time_compiled_calls(play, SECONDS)


def run() -> Iterator[Comparison]:
    env = jaxsim.make("four_rooms")
    peers = {envs: gymnax_loop(envs) for envs in (64, 1024, 16384)}
    for envs, peer in peers.items():
        work = f"four_rooms, {envs:,} envs in a user's loop"
        yield Comparison(work, "steps", users_loop(env, envs), "gymnax", peer, 2.5)
    fastest = max(peers.values(), key=lambda rate: rate.per_cpu_second)
    ours = through_evaluate(env, 50_000)
    yield Comparison("four_rooms, evaluate", "steps", ours, "gymnax", fastest, 5)

    for name, observation in ("four_rooms", "map"), ("four_rooms", "window"), ("maze", "window"):
        ours = users_loop(jaxsim.make(name, observation=observation), 1024)
        yield Comparison(f"{name}, {observation}, 1,024 envs in a user's loop", "steps", ours)
    yield Comparison("maze, evaluate", "steps", through_evaluate(jaxsim.make("maze"), 20_000))
