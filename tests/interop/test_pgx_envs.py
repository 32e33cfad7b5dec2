import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest

import jaxsim
from jaxsim.agents import Random
from jaxsim.core.env import overrides
from jaxsim.interop import from_pgx
from jaxsim.search import MCTS, Minimax


@pytest.mark.parametrize(("name", "stochastic", "two"), [("tic_tac_toe", 0, 1), ("2048", 1, 0)])
def test_it_meets_the_contract(name, stochastic, two):
    env = from_pgx(pgx.make(name))
    assert (overrides(env, "chance"), overrides(env, "player")) == (stochastic, two)
    jaxsim.check_env(env, envs=2, steps=12)


def test_pgxs_connect_four_plays_as_ours_does_whoever_pgx_starts_with(key):
    games = [
        jaxsim.rollout(env, Random(), key, envs=16, steps=60)
        for env in (from_pgx("connect_four"), jaxsim.make("connect_four"))
    ]
    for name in "observation", "action", "reward", "terminated":
        np.testing.assert_array_equal(*(getattr(game, name) for game in games))
    assert games[0].reward.sum() > 16


def test_player_0_moves_first_and_a_bad_move_loses(key):
    env = from_pgx("tic_tac_toe")
    keys = jax.random.split(key, 12)
    starts = jax.jit(jax.vmap(env.init))(keys)
    assert set(jax.vmap(env.to_pgx)(starts).current_player.tolist()) == {0, 1}
    assert not jax.vmap(env.player)(starts).any()
    step = jax.jit(jax.vmap(env.step))
    states, _ = step(starts, jnp.full(12, 4), keys)
    assert jax.vmap(env.player)(states).all()
    states, rewards = step(states, jnp.array([4, 9, -1, 0] * 3), keys)
    assert rewards.tolist() == [-1, -1, -1, 0] * 3
    assert np.array_equal(jax.vmap(env.terminal)(states), rewards < 0)


def test_minimax_finds_the_known_values_of_tic_tac_toe(key):
    """After a corner, only the centre holds the draw."""
    env = from_pgx("tic_tac_toe")
    state, _ = jax.jit(env.act)(env.init(key), 0)
    values = Minimax(depth=8).action_values(env, state, key)
    np.testing.assert_allclose(values[1:], [-1, -1, -1, 0, -1, -1, -1, -1], atol=1e-4)


@pytest.mark.manual
def test_search_and_self_play_beat_random_moves_and_a_sweep_runs(key):
    env = from_pgx("tic_tac_toe")
    agent = jaxsim.learn.PPO(total_steps=60_000, learning_rate=2e-3).train(env, key).agent
    result = jaxsim.match(env, agent, Random(), key, games=200)
    assert result.wins > 2 * result.losses  # Random moves would lose as often as they won.

    def trial(key, weight):
        agent = MCTS(simulations=16, value_weight=weight)
        return {"wins": jaxsim.match(env, agent, Random(), key, games=20).wins}

    assert jaxsim.sweep(trial, {"weight": [0.5, 1.0]}, key, seeds=2).wins.min() > 12


@pytest.mark.parametrize(
    ("given", "words"),
    [("tictactoe", "Did you mean"), ("sparrow_mahjong", "3 players"), (None, "pgx.Env")],
)
def test_mistakes_are_named(given, words):
    with pytest.raises(jaxsim.InputError, match=words):
        from_pgx(given)
