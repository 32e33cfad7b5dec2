"""Peers in JAX, in the loop that `jaxsim.bench.interfaces.own_loop` gives our envs."""

import jax
import jax.numpy as jnp

from jaxsim.bench import Play
from jaxsim.bench.timing import Rate, Timer

_steps = Play("any").steps


def pgx_loop(envs: int, timer: Timer) -> Rate:
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("connect_four")
    env_step = jax.vmap(auto_reset(env.step, env.init))

    def step(key, carry):
        state, seen, rewards = carry
        action_key, env_key = jax.random.split(key)
        actions = act_randomly(action_key, state.legal_action_mask)
        state = env_step(state, actions, jax.random.split(env_key, envs))
        return state, seen ^ state.observation, rewards + state.rewards

    state = jax.jit(jax.vmap(env.init))(jax.random.split(timer.key(), envs))
    return timer.steps(step, (state, state.observation, state.rewards), _steps(envs), envs)


def gymnax_loop(envs: int, timer: Timer) -> Rate:
    import gymnax

    env, params = gymnax.make("FourRooms-misc")
    env_step = jax.vmap(lambda key, state, action: env.step(key, state, action, params))

    def step(key, carry):
        state, seen, rewards = carry
        action_key, env_key = jax.random.split(key)
        actions = jax.random.randint(action_key, (envs,), 0, env.num_actions)
        observation, state, reward, *_ = env_step(jax.random.split(env_key, envs), state, actions)
        return state, seen + observation, rewards + reward

    observation, state = jax.vmap(env.reset)(jax.random.split(timer.key(), envs))
    return timer.steps(step, (state, observation, jnp.zeros(envs)), _steps(envs), envs)


def mctx_search(simulations: int, games: int, timer: Timer) -> Rate:
    """Gumbel search on pgx's Connect Four, with a flat prior and a zero value."""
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

    state = jax.jit(jax.vmap(env.init))(jax.random.split(timer.key(), games))
    moves = Play("any", steps_a_call=2**12, fewest_steps=4).steps(games)
    return timer.steps(step, state, moves, games * simulations)
