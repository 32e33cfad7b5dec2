"""Tree search on Connect Four, beside mctx's Gumbel search on pgx: flat prior, zero value."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp

import jaxsim
from benchmarks.timing import Comparison, Rate, repeat, time_compiled_calls, time_loop
from jaxsim.search import MCTS, Minimax

SECONDS = 2.0


def mctx_loop(games: int, simulations: int) -> Rate:
    import mctx
    import pgx
    from pgx.experimental import auto_reset

    env, zeros = pgx.make("connect_four"), jnp.zeros(games)
    play = jax.vmap(auto_reset(env.step, env.init))

    def flat_prior(state):
        return jnp.where(state.legal_action_mask, 0.0, jnp.finfo(jnp.float32).min)

    def expand(_params, _key, action, state):
        child = jax.vmap(env.step)(state, action)
        output = mctx.RecurrentFnOutput(
            reward=child.rewards[jnp.arange(games), state.current_player],
            discount=jnp.where(child.terminated, 0.0, -1.0),
            prior_logits=flat_prior(child),
            value=zeros,
        )
        return output, child

    def step(key, state):
        search_key, env_key = jax.random.split(key)
        # pgx's auto-reset leaves the flag set on the new game.
        fresh = state.replace(terminated=jnp.zeros_like(state.terminated))
        root = mctx.RootFnOutput(prior_logits=flat_prior(state), value=zeros, embedding=fresh)
        policy = mctx.gumbel_muzero_policy(
            None, search_key, root, expand, simulations, invalid_actions=~state.legal_action_mask
        )
        return play(state, policy.action, jax.random.split(env_key, games))

    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    return time_loop(repeat(step, 1), (jax.random.key(1), state), games * simulations, SECONDS)


def our_loop(agent, games: int, units_a_move: int) -> Rate:
    env = jaxsim.make("connect_four")
    vector = jaxsim.VectorEnv(env, games)

    def step(key, batch):
        choose = jax.vmap(lambda state, key: agent(env, state, key))
        return vector.step(batch, choose(batch.state, jax.random.split(key, games)))[0]

    carry = jax.random.key(1), vector.reset(jax.random.key(0))[0]
    return time_loop(repeat(step, 1), carry, games * units_a_move, SECONDS)


def our_evaluate(agent, games: int, units_a_move: int) -> Rate:
    env, key = jaxsim.make("connect_four"), jax.random.key(0)

    def call():
        return units_a_move * jaxsim.evaluate(env, agent, key, games, progress=False).lengths.sum()

    return time_compiled_calls(call, SECONDS)


def flat_prior(env, state):
    return jnp.zeros(7)


def zero_value(env, afterstate):
    return 0.0


def run() -> Iterator[Comparison]:
    peers = {}
    for games, simulations in (256, 64), (16, 64), (2048, 32), (64, 256):
        agent = MCTS(simulations=simulations, prior=flat_prior, value=zero_value)
        peer = peers[games] = mctx_loop(games, simulations)
        work = f"MCTS({simulations}), flat prior and zero value, VectorEnv of {games:,}"
        yield Comparison(work, "simulations", our_loop(agent, games, simulations), "mctx", peer, 2)
    ours = our_evaluate(MCTS(prior=flat_prior, value=zero_value), 1024, 64)
    work = "MCTS(64), flat prior and zero value, evaluate of 1,024 games"
    yield Comparison(work, "simulations", ours, "mctx", peers[256], 2)
    work = "MCTS(64) with playouts, evaluate of 512 games"
    yield Comparison(work, "simulations", our_evaluate(MCTS(), 512, 64))
    for depth, games in (4, 1024), (8, 16):
        work = f"Minimax({depth}), evaluate of {games:,} games"
        yield Comparison(work, "moves", our_evaluate(Minimax(depth=depth), games, 1))
