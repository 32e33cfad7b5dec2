"""The physics against Pymunk, and what must hold of any board."""

import json

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from benchmarks import pymunk_suika as peer
from benchmarks.suika_fidelity import agreement, boards_in_play, placement
from jaxsim.envs.suika.physics import pool

ENV = jaxsim.make("suika")


@pytest.fixture(scope="module")
def boards():
    return boards_in_play(ENV, jaxsim.agents.Random(), jax.random.key(0), envs=64, steps=200)


def assert_agrees(figures):
    assert figures.same_points >= 0.85
    assert figures.same_points_when_scoring >= 0.65
    assert 0.75 <= figures.points_ratio <= 1.3


def test_points_agree_with_pymunk_on_fresh_boards():
    fresh = [board for seed in range(200, 214) for board in peer.sample_boards(peer.Rules(), seed)]
    assert_agrees(agreement(ENV, fresh))


def test_points_agree_with_the_reference_boards(shared):
    assert_agrees(agreement(ENV, json.loads((shared / "suika/boards.json").read_text())["boards"]))


@pytest.mark.parametrize(("name", "pymunk_mean"), [("random", 1401), ("centre", 1742)])
def test_mean_scores_are_near_pymunks(name, pymunk_mean, key):
    result = jaxsim.evaluate(ENV, jaxsim.agents.make(name, ENV), key, 384)
    assert result.mean == pytest.approx(pymunk_mean, rel=0.15)
    assert not result.metrics["out_of_slots"].any()


def test_settled_boards_neither_overlap_nor_hang(boards):
    figures = placement(boards)
    assert figures.median_overlap <= 2.5
    assert figures.overlap_99 <= 10
    assert figures.misplaced < 1e-3


def test_no_fruit_is_lost_or_made_and_each_merge_is_paid(boards):
    def total(worth, level):
        return np.where(level >= 0, worth[level], 0)

    weight = 2 ** np.arange(11)
    points_to_make = np.zeros(11)
    for level, points in enumerate(peer.Rules().points[:-1]):
        points_to_make[level + 1] = 2 * points_to_make[level] + points
    going_on, dropped = ~boards.over[:-1], boards.current[:-1]
    for worth, paid in (weight, 0), (points_to_make, np.diff(boards.score, axis=0)):
        gained = np.diff(total(worth, boards.level).sum(axis=-1), axis=0)
        np.testing.assert_array_equal(gained[going_on], (total(worth, dropped) + paid)[going_on])
    assert np.isfinite([boards.x, boards.y]).all()


def test_a_drop_does_not_depend_on_its_batch(boards, monkeypatch):
    states = jax.tree.map(lambda leaf: leaf[90], boards)
    frictions, columns = np.float32([0.1, 0.4]), np.arange(64, dtype=np.int32) % 32

    def drops(friction, states, columns):
        return jax.vmap(ENV.replace(friction=friction).act)(states, columns)

    def pick(tree, index):
        return jax.tree.map(lambda leaf: leaf[index], tree)

    swept = pick(jax.jit(jax.vmap(drops, (0, None, None)))(frictions, states, columns), 1)
    alone = jax.jit(lambda env, *drop: env.act(*drop))
    for game in range(0, 64, 5):
        one = alone(ENV, pick(states, game), int(columns[game]))
        chex.assert_trees_all_equal(one, pick(swept, game))

    monkeypatch.setattr(pool, "on_cpu", lambda: False)  # as on a GPU: a lane for each drop
    order = np.random.default_rng(0).permutation(64)[:47]
    shuffled = jax.jit(drops)(frictions[1], pick(states, order), columns[order])
    chex.assert_trees_all_equal(shuffled, pick(swept, order))


def test_whole_games_are_the_same_through_each_interface(key):
    agent = jaxsim.agents.Random()
    result = jaxsim.evaluate(ENV, agent, key, 70, lanes=19, final_states=True)
    with_constants = jax.jit(lambda: jaxsim.evaluate(ENV, agent, key, 21, final_states=True).states)
    first = jax.tree.map(lambda leaf: leaf[:21], result.states)
    chex.assert_trees_all_equal(with_constants(), first)

    steps = jaxsim.rollout(ENV, agent, key, envs=2, steps=250)
    for game, length in enumerate(result.lengths[:2]):
        assert steps.terminated[:, game].argmax() + 1 == length
        assert steps.reward[:length, game].sum() == result.returns[game]


def test_extreme_coefficients_keep_fruits_in_the_box(key):
    def final_boards(gravity, friction):
        env = ENV.replace(gravity=gravity, friction=friction)
        agent = jaxsim.agents.Random()
        return jaxsim.evaluate(env, agent, key, 8, max_steps=60, final_states=True).states

    gravity, friction = jnp.array([10.0, 10, 1e6, 1e6]), jnp.array([0.0, 2, 0, 2])
    figures = placement(jax.jit(jax.vmap(final_boards))(gravity, friction))
    assert figures.median_overlap <= 2.5
    assert figures.misplaced < 0.01
