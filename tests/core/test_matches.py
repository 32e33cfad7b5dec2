from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Constant, Random

ENV = jaxsim.make("connect_four")


class Script(jaxsim.PyTree):
    """Plays its columns in order, so it goes wrong unless it counts its own moves alone."""

    columns: Any
    moves: Any = 99

    def __call__(self, env, state, key):
        return self.columns[self.moves]

    def reset(self, env, key):
        return self.replace(moves=jnp.int32(0))

    def update(self, env, state, action, reward, next_state, key):
        return self.replace(moves=self.moves + 1)


def test_seats_alternate(key):
    result = jaxsim.match(ENV, Constant(0), lambda env, state, key: 1, key, games=5)
    assert list(result.returns) == [1, -1, 1, -1, 1]
    assert (result.wins, result.draws, result.losses, result.score) == (3, 0, 2, 0.6)


def test_random_play_is_even_though_the_first_seat_is_better(key):
    result = jaxsim.match(ENV, Random(), Random(), key, games=20_000)
    assert result.wins + result.draws + result.losses == 20_000
    assert result.returns[::2].mean() > 0.07 > -0.07 > result.returns[1::2].mean()
    assert result.score == pytest.approx(0.5, abs=0.015)
    assert result.interval == pytest.approx(result.score + np.array([-0.0069, 0.0069]), abs=2e-4)
    assert not np.array_equal(result.lengths[::2], result.lengths[1::2])


def test_each_agent_remembers_its_own_moves_in_each_game(key):
    row, scattered = Script(columns=np.int32([0, 1, 2, 3])), Script(columns=np.int32([6, 5, 6, 5]))
    result = jaxsim.match(ENV, row, scattered, key, games=12, lanes=2)
    assert list(result.lengths) == [7, 8] * 6
    assert result.wins == 12
    assert 0.6 < result.interval[0] < 0.8


def test_a_random_opening_varies_the_games_whatever_the_lanes(key):
    few, many = (
        jaxsim.match(ENV, Constant(0), Constant(1), key, games=64, opening=4, lanes=lanes)
        for lanes in (3, 16)
    )
    assert len(set(few.lengths)) > 3
    np.testing.assert_array_equal(few.returns, many.returns)


def test_a_game_that_is_cut_off_is_a_draw_also_under_jit(key):
    play = jax.jit(lambda key: jaxsim.match(ENV, Constant(0), Constant(1), key, 3, max_steps=6))
    result = play(key)
    assert (result.draws, result.truncated.sum()) == (3, 3)
    assert result.interval[0] < result.score == 0.5


def test_bad_input_is_named(key):
    with pytest.raises(jaxsim.InputError, match="game for two, but GoRight"):
        jaxsim.match(jaxsim.make("go_right"), Random(), Random(), key)
    with pytest.raises(jaxsim.InputError, match="games must be at least 1"):
        jaxsim.match(ENV, Random(), Random(), key, games=0)
    with pytest.raises(jaxsim.InputError, match=r"agents\.make"):
        jaxsim.match(ENV, Random(), "random", key)
    with pytest.raises(jaxsim.InputError, match="action holds 7"):
        jaxsim.match(ENV, Random(), Constant(7), key)
