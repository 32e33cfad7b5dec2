"""Random Connect Four beside pgx, in a user's own loop and through `evaluate`."""

import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp

import jaxsim
from benchmarks.timing import Comparison, Rate, repeat, time_compiled_calls, time_loop

SECONDS = 1.0
STEPS_A_CALL = 2**18


def pgx_loop(envs: int, shape: tuple[int, ...]) -> Rate:
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env, steps = pgx.make("connect_four"), STEPS_A_CALL // envs
    env_step = jax.vmap(auto_reset(env.step, env.init))

    def step(key, carry):
        state, seen, rewards = carry
        action_key, env_key = jax.random.split(key)
        actions = act_randomly(action_key, state.legal_action_mask)
        state = env_step(state, actions, jax.random.split(env_key, envs))
        return state, seen ^ state.observation.reshape(seen.shape), rewards + state.rewards

    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), envs))
    carry = state, jnp.zeros((envs, *shape), bool), jnp.zeros_like(state.rewards)
    return time_loop(repeat(step, steps), (jax.random.key(1), carry), envs * steps, SECONDS)


def our_loop(envs: int, shape: tuple[int, ...], draw) -> Rate:
    """`draw(key, legal)` is the user's own choice of actions."""
    vector, steps = jaxsim.VectorEnv(jaxsim.make("connect_four"), envs), STEPS_A_CALL // envs

    def step(key, carry):
        batch, legal, seen, rewards = carry
        batch, result = vector.step(batch, draw(key, legal))
        return (
            batch,
            result.legal,
            seen ^ result.observation.reshape(seen.shape),
            rewards + result.reward,
        )

    batch, _ = vector.reset(jax.random.key(0))
    carry = batch, vector.legal(batch), jnp.zeros((envs, *shape), bool), jnp.zeros(envs)
    return time_loop(repeat(step, steps), (jax.random.key(1), carry), envs * steps, SECONDS)


def by_categorical(key, legal):
    """As pgx's `act_randomly` draws them: a random number for every column."""
    return jax.random.categorical(key, jnp.where(legal, 0.0, -jnp.inf))


def by_choose(key, legal):
    return jax.vmap(jaxsim.random.choose)(jaxsim.random.split(key, len(legal)), legal)


def our_evaluate(games: int) -> Rate:
    env, agent, key = jaxsim.make("connect_four"), jaxsim.agents.Random(), jax.random.key(0)
    return time_compiled_calls(
        lambda: jaxsim.evaluate(env, agent, key, games, progress=False).lengths.sum(), SECONDS
    )


def run() -> Iterator[Comparison]:
    # On a CPU, XLA reads any [6, 7, 2] array slowly, whoever made it. A dense layer reads it flat.
    readings = {"flat": (84,), "as planes": (6, 7, 2)}
    draws = {"jaxsim.random.choose": by_choose, "jax.random.categorical": by_categorical}
    peers = []
    for envs, (reading, shape) in itertools.product((64, 1024, 16_384), readings.items()):
        peers.append(pgx_loop(envs, shape))
        for name, draw in draws.items():
            work = f"Connect Four, VectorEnv of {envs:,}, read {reading}, {name}"
            yield Comparison(work, "steps", our_loop(envs, shape, draw), "pgx", peers[-1], 3)
    best = max(peers, key=lambda rate: rate.per_cpu_second)
    for games in 4096, 200_000:
        work = f"Connect Four, evaluate of {games:,} games"
        yield Comparison(work, "steps", our_evaluate(games), "pgx", best, 5)
