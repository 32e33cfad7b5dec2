"""Mistakes that other simulators have shipped, tested on every registered environment."""

import dataclasses
import functools
import pickle
import re
import subprocess
import sys

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Random
from tests.envs.catalogue import all_cases

CASES = all_cases()
LANES, LIMIT = 4, 6


@pytest.fixture(params=jaxsim.env_names(), scope="module")
def name(request):
    return request.param


def build(name, **changes):
    return jaxsim.make(name, **CASES[name].settings | changes)


@jax.jit(static_argnames=("steps", "devices"))
def play(env, key, steps, devices=1):
    """A user's own loop. Returns the batch before each step, and what the step reported."""
    vector = jaxsim.VectorEnv(env, LANES, devices)

    def step(batch, key):
        keys = jax.random.split(key, LANES)
        actions = jax.vmap(lambda state, key: Random()(env, state, key))(batch.state, keys)
        following, result = vector.step(batch, actions)
        return following, (batch, result)

    return jax.lax.scan(step, vector.reset(key)[0], jax.random.split(key, steps))[1]


@functools.cache
def short_episodes(name):
    env = build(name, max_steps=LIMIT)
    return env, *jax.device_get(play(env, jax.random.key(0), 4 * LIMIT))


def over_steps_and_lanes(method):
    return jax.jit(jax.vmap(jax.vmap(method)))


def same(one, two):
    one, two = jax.tree.leaves(one), jax.tree.leaves(two)
    return len(one) == len(two) and all(map(np.array_equal, one, two))


def test_an_ending_step_shows_the_final_observation(name):
    env, before, steps = short_episodes(name)
    observe = over_steps_and_lanes(env.observe)
    chex.assert_trees_all_close(steps.final_observation, observe(steps.final_state), atol=1e-5)
    chex.assert_trees_all_close(
        jax.tree.map(lambda leaf: leaf[:-1], steps.observation),
        jax.tree.map(lambda leaf: leaf[1:], observe(before.state)),
        atol=1e-5,
    )
    assert not same(steps.final_observation, steps.observation)
    np.testing.assert_array_equal(
        steps.terminated, over_steps_and_lanes(env.terminal)(steps.final_state)
    )


def test_each_episode_shows_one_end_flag(name):
    _, before, steps = short_episodes(name)
    assert not np.any(steps.terminated & steps.truncated)
    np.testing.assert_array_equal(steps.done[:-1].sum(axis=0), before.episode[-1] // LANES)
    assert steps.done.sum(axis=0).min() >= 4
    assert np.all(steps.episode_length[steps.truncated] == LIMIT)
    assert steps.episode_length.max() <= LIMIT


def test_starts_differ_across_lanes_and_episodes_if_random(name):
    _, before, _ = short_episodes(name)

    def distinct(places):
        leaves = jax.tree.leaves(before.state)
        return len({b"".join(leaf[place].tobytes() for leaf in leaves) for place in places})

    across_lanes = distinct((0, lane) for lane in range(LANES))
    across_episodes = distinct((step, 0) for step in np.flatnonzero(before.steps[:, 0] == 0))
    assert (across_lanes > 1) == (across_episodes > 1) == CASES[name].random_start


def test_the_mask_is_that_of_the_returned_state(name):
    env, before, steps = short_episodes(name)
    recomputed = over_steps_and_lanes(env.legal)(before.state)
    if isinstance(env.action_space, jaxsim.Discrete):
        np.testing.assert_array_equal(steps.legal[:-1], recomputed[1:])
    else:
        assert steps.legal is None


@pytest.mark.parametrize("x64", [False, True])
def test_reset_and_step_agree_in_type(name, x64):
    with jax.enable_x64(x64):
        env, key = build(name), jax.random.key(0)
        vector = jaxsim.VectorEnv(env, LANES)
        batch, observation = jax.eval_shape(vector.reset, key)
        actions = jax.eval_shape(jax.vmap(lambda state: Random()(env, state, key)), batch.state)
        following, step = jax.eval_shape(vector.step, batch, actions)
    assert jax.tree.leaves((following, step.observation)) == jax.tree.leaves((batch, observation))


def test_scans_with_x64_under_vmap_over_its_coefficients(name):
    env, _, expected = short_episodes(name)
    with jax.enable_x64():
        swept = jax.tree.map(lambda leaf: jnp.stack([jnp.asarray(leaf)] * 2), env)
        run = jax.vmap(lambda env: play(env, jax.random.key(0), 4 * LIMIT)[1].reward, axis_size=2)
        rewards = run(swept)
    assert rewards.dtype == np.float32
    np.testing.assert_array_equal(rewards[0], rewards[1])
    np.testing.assert_allclose(rewards[0, :2], expected.reward[:2], atol=1e-5)


def test_every_setting_changes_behaviour(name, key):
    case, env = CASES[name], build(name)
    settings = {field.name for field in dataclasses.fields(env)} - {"max_steps", *case.inert}
    assert set(case.changes) == settings

    def shapes(env):
        return env.action_space, env.observation_space, jax.eval_shape(env.init, key)

    usual = play(env, key, case.steps)[1] if case.changes else None
    for setting, value in case.changes.items():
        changed = build(name, **{setting: value})
        reshaped = str(shapes(changed)) != str(shapes(env))
        assert reshaped or not same(play(changed, key, case.steps)[1], usual), setting


def test_an_unknown_setting_is_named(name):
    with pytest.raises(jaxsim.InputError, match=r"'colour'.*max_steps"):
        build(name, colour=3)


def test_two_devices_equal_one(name):
    env, before, steps = short_episodes(name)
    sharded = play(env, jax.random.key(0), 4 * LIMIT, devices=min(2, jax.local_device_count()))
    chex.assert_trees_all_close(sharded, (before, steps), atol=1e-6)


def test_a_rollout_lowers_for_accelerators_with_no_host_callback(name, key):
    run = jax.jit(lambda env, key: vars(jaxsim.rollout(env, Random(), key, envs=8, steps=4)))
    exported = jax.export.export(run, platforms=["cuda", "tpu"])(build(name), key)
    assert not re.search(r"custom_call @\w*callback", exported.mlir_module())
    assert not exported.ordered_effects + exported.unordered_effects


def test_draws_as_text_and_as_a_picture(name):
    env, before, _ = short_episodes(name)
    state = jax.tree.map(lambda leaf: leaf[2, 0], before.state)
    picture = env.render(state, "rgb")
    assert env.render(state, "text").strip()
    assert (picture.dtype, picture.ndim, picture.shape[-1]) == (np.uint8, 3, 3)
    assert picture.min() < picture.max()
    with pytest.raises(jaxsim.InputError, match="'svg'"):
        env.render(state, "svg")


REPLAY = """
import pickle, sys
import jax

def replay(env, agent, state):
    def step(state, key):
        state, reward = env.step(state, agent(env, state, key), key)
        return state, reward
    return jax.device_get(jax.lax.scan(step, state, jax.random.split(jax.random.key(1), 5)))

if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(replay(*pickle.loads(sys.stdin.buffer.read()))))
"""


def test_a_pickled_game_replays_in_a_new_process(name):
    env, before, _ = short_episodes(name)
    game = env, Random(), jax.tree.map(lambda leaf: leaf[1, 0], before.state)
    child = subprocess.run(
        [sys.executable, "-c", REPLAY], input=pickle.dumps(game), stdout=subprocess.PIPE, check=True
    )
    here = {"__name__": "replay"}
    exec(REPLAY, here)
    assert same(pickle.loads(child.stdout), here["replay"](*game))
