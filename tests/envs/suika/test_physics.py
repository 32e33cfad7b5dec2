"""The physics against Pymunk, and what must hold of any board."""

import json

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from benchmarks import pymunk_suika as peer
from benchmarks.suika_fidelity import agreement, drops_in_play, placement
from benchmarks.suika_stress import faults
from jaxsim.envs.suika.physics import pool
from tests.envs.suika.test_env import act

ENV = jaxsim.make("suika")


@pytest.fixture(scope="module")
def played():
    agent, key = jaxsim.agents.Random(), jax.random.key(0)
    return jax.device_get(drops_in_play(ENV, agent, key, envs=64, steps=200))


@pytest.fixture
def boards(played):
    return played[1]


def pick(tree, index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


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


def test_no_fruit_is_lost_or_made_and_each_merge_is_paid(played):
    before, after = played
    assert not any(faults(before, after).values())

    worth = np.zeros(12)  # The points that went into a fruit of each level; the last is no fruit.
    for level, points in enumerate(peer.Rules().points[:-1]):
        worth[level + 1] = 2 * worth[level] + points
    gained = (worth[after.level] - worth[before.level]).sum(axis=-1)
    np.testing.assert_array_equal(gained, worth[before.current] + after.score - before.score)


@pytest.mark.parametrize(
    ("leaf", "value", "fault"),
    [
        ("x", np.nan, "not finite"),
        ("y", -20, "a fruit out of the box"),
        ("level", 0, "no slot left"),
        ("level", -1, "sum of 2^level changed"),
        ("vanished", 1, "sum of 2^level changed"),
    ],
)
def test_the_stress_check_sees_a_spoilt_board(played, leaf, value, fault):
    before, after = pick(played, 90)
    spoilt = getattr(after, leaf).copy()
    spoilt[7] = value
    assert faults(before, after.replace(**{leaf: spoilt}))[fault] == 1


def test_a_drop_does_not_depend_on_its_batch(boards, monkeypatch, request):
    states = pick(boards, 90)
    frictions, columns = np.float32([0.1, 0.4]), np.arange(64, dtype=np.int32) % 32

    def drops(friction, states, columns):
        return jax.vmap(ENV.replace(friction=friction).act)(states, columns)

    swept = pick(jax.jit(jax.vmap(drops, (0, None, None)))(frictions, states, columns), 1)
    for game in range(64):
        one = act(ENV, pick(states, game), int(columns[game]))
        chex.assert_trees_all_equal(one, pick(swept, game))

    monkeypatch.setattr(pool, "on_cpu", lambda: False)  # as on a GPU: a lane for each drop
    request.getfixturevalue("quick_compiles")  # Nor may it depend on the optimiser.
    order = np.random.default_rng(0).permutation(64)[:47]
    shuffled = jax.jit(drops)(frictions[1], pick(states, order), columns[order])
    chex.assert_trees_all_equal(shuffled, pick(swept, order))


def test_whole_games_are_the_same_through_each_interface(key):
    agent = jaxsim.agents.Random()
    result = jaxsim.evaluate(ENV, agent, key, 70, lanes=19, final_states=True)
    with_constants = jax.jit(lambda: jaxsim.evaluate(ENV, agent, key, 21, final_states=True).states)
    first = pick(result.states, slice(21))
    chex.assert_trees_all_equal(with_constants(), first)

    steps = jaxsim.rollout(ENV, agent, key, envs=4, steps=250)
    for game, length in enumerate(result.lengths[:4]):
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
