import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsim
from benchmarks.pymunk_suika import Game, Rules

ENV = jaxsim.make("suika")
RADII = Rules().radii
act = jax.jit(lambda env, state, action: env.act(state, action))


def drop(fruits, level, column, env=ENV):
    after, reward = act(env, env.from_fruits(fruits, level), column)
    return sorted(env.fruits(after)), float(reward), after


def column_x(level, column):
    return RADII[level] + (360 - 2 * RADII[level]) * column / 31


@given(st.integers(0, 4), st.integers(0, 31))
def test_a_lone_fruit_rests_on_the_floor_under_its_column(level, column):
    fruits, reward, _ = drop([], level, column)
    np.testing.assert_allclose(fruits, [(level, column_x(level, column), RADII[level])], atol=0.5)
    assert reward == 0


def test_equal_fruits_merge_and_score():
    fruits, reward, after = drop([(2, column_x(2, 10), 20)], 2, 10)
    np.testing.assert_allclose(fruits, [(3, column_x(2, 10), 24)], atol=0.5)
    assert reward == after.score == 10


def test_merges_chain():
    tower = [(2, 20, 20), (1, 15, 54.6), (0, 11, 80.3)]
    fruits, reward, _ = drop(tower, 0, 0)
    assert [level for level, *_ in fruits] == [3]
    assert reward == Game(Rules(), tower).drop(0, 0)[0] == 3 + 6 + 10


@pytest.mark.parametrize("column", [13, 17])
def test_equal_fruits_collide_before_they_merge_so_the_new_one_rolls(column):
    board, theirs = [(2, 180, 20)], Game(Rules(), [(2, 180, 20)])
    theirs.drop(2, column)
    [(_, x, _)], [(_, their_x, _)] = drop(board, 2, column)[0], theirs.board()
    midpoint = (180 + column_x(2, column)) / 2
    assert x - midpoint == pytest.approx(their_x - midpoint, rel=0.35)


def test_two_watermelons_vanish_and_what_lay_on_them_falls():
    fruits, reward, after = drop([(10, 92, 88), (10, 268, 88), (5, 180, 179.6)], 0, 0)
    assert [(level, round(y)) for level, _, y in fruits] == [(0, 11), (5, 39)]
    assert (reward, ENV.metrics(after)["vanished"]) == (78, 1)


def test_a_fruit_rolls_off_another_to_merge_far_away():
    board = [(6, 120, 46), (1, 345, 15)]
    assert drop(board, 1, 13)[1] == Game(Rules(), board).drop(1, 13)[0] == 6


def test_a_heavy_fruit_pushes_a_light_one_into_its_equal():
    board = [(1, 150, 15), (1, 300, 15)]
    assert drop(board, 4, 9)[1] == Game(Rules(), board).drop(4, 9)[0] == 6


def test_a_typed_fruit_in_the_air_falls_at_the_next_drop():
    fruits, _, _ = drop([(5, 300, 250)], 0, 0)
    np.testing.assert_allclose(fruits[1], (5, 300, 39), atol=0.5)


@pytest.mark.parametrize(("line", "over"), [(61.0, True), (63.0, False)])
def test_the_game_ends_when_a_settled_top_is_above_the_line(line, over):
    env = ENV.replace(line=line)
    after = drop([], 4, 5, env)[2]
    assert env.terminal(after) == env.lost(after) == over


def test_coefficients_are_traced():
    board = [(6, 120, 46), (0, 11, 11)]
    usual = drop(board, 1, 13)[0]
    compiled = act._cache_size()
    assert drop(board, 1, 13, ENV.replace(friction=0))[0] != usual
    assert drop(board, 1, 13, ENV.replace(gravity=50))[0] != usual
    assert drop(board, 0, 0, ENV.replace(points=list(range(7, 18))))[1] == 7
    assert act._cache_size() == compiled


@pytest.mark.parametrize("column", [-1, 32])
def test_a_column_out_of_range_forfeits_in_jit_and_raises_outside(column, key):
    fruits, reward, after = drop([(0, 11, 11)], 0, column)
    assert (fruits, reward, after.over) == ([(0, 11, 11)], 0, True)
    with pytest.raises(jaxsim.InputError, match=f"{column}.*0 to 31"):
        ENV.step(ENV.init(key), column, key)


@pytest.mark.usefixtures("quick_compiles")
def test_a_full_table_ends_the_game_and_loses_no_fruit():
    env = jaxsim.make("suika", slots=8, continuous=True)
    board = [(index % 2, 20 + 40 * index, RADII[index % 2]) for index in range(7)]
    fruits, _, after = drop(board, 2, 1.0, env)
    assert len(fruits) == 8
    assert fruits[-1][1] == pytest.approx(340, abs=0.5)
    assert env.terminal(after) and env.metrics(after)["out_of_slots"]


def test_the_next_fruit_is_unknown_until_chance_draws_it_uniformly(key):
    after, _ = act(ENV, ENV.from_fruits([], 1, 3), 0)
    assert (after.current, ENV.observe(after)["next"]) == (3, 5)
    drawn = jax.vmap(lambda key: ENV.chance(after, key)[0].next)(jax.random.split(key, 5000))
    np.testing.assert_allclose(np.bincount(drawn) / 5000, [0.2] * 5, atol=0.025)


def test_fruits_round_trip():
    board = [(3, 50.5, 24.0), (10, 200.25, 88.0)]
    assert ENV.fruits(ENV.from_fruits(board, 0)) == board
    assert ENV.fruits(ENV.from_fruits(jnp.array(board), np.int8(0))) == board


@pytest.mark.parametrize(
    ("fruits", "current", "message"),
    [
        ([(0, 400, 11)], 0, r"Fruit 0, \(0, 400, 11\), is outside.*x from 11 to 349"),
        ([(0, 50, 11), (4, 100, -5)], 0, "Fruit 1.*outside"),
        ([(0, 50, 5000)], 0, "outside"),
        ([(0, math.nan, 11)], 0, "outside"),
        ([(11, 180, 100)], 0, "level of fruit 0 must be at most 10, but it is 11"),
        ([(1.5, 180, 100)], 0, "whole number"),
        ([(1, 180)], 0, "three numbers"),
        ([(0, 50, 11)] * 80, 0, "slots"),
        ([], 5, "current must be at most 4"),
    ],
)
def test_a_bad_board_is_refused(fruits, current, message):
    with pytest.raises(jaxsim.InputError, match=message):
        ENV.from_fruits(fruits, current)


@pytest.mark.parametrize(
    "settings",
    [
        {"gravity": -1},
        {"friction": "high"},
        {"line": math.nan},
        {"points": [1, 2]},
        {"points": "many"},
        {"observation": "pixels"},
        {"image_size": (96,)},
        {"slots": 1000},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(jaxsim.InputError, match=next(iter(settings))):
        jaxsim.make("suika", **settings)


def test_the_text_shows_the_score_the_fruits_and_the_line():
    text = ENV.render(ENV.from_fruits([(10, 180, 88)], 2, 4))
    assert text.splitlines()[0].split() == ["score", "0", "now", "2", "next", "4"]
    assert "WWWW" in text and f"|{'-' * 48}|" in text


def test_fruits_that_are_no_list_are_named():
    with pytest.raises(jaxsim.InputError, match=r"list of \(level, x, y\), but it is None"):
        jaxsim.make("suika").from_fruits(None, current=0)
