import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Random
from jaxsim.core import batch as batches
from tests.core.toys import Clock, Countdown


def run(vector, batch, steps):
    def step(batch, _):
        return vector.step(batch, jnp.zeros(vector.num_envs, jnp.int32))

    return jax.device_get(jax.lax.scan(step, batch, length=steps))


@pytest.mark.parametrize("lanes", [4, 5])
def test_lanes_play_the_episodes_that_evaluate_does(lanes, key):
    env = Countdown(max_steps=8)
    vector = jaxsim.VectorEnv(env, lanes)
    _, steps = run(vector, vector.reset(key)[0], 40)
    expected = jaxsim.evaluate(env, Random(), key, 200)
    for lane in range(lanes):
        ended = steps.done[:, lane]
        episodes = lane + lanes * np.arange(ended.sum())
        np.testing.assert_array_equal(steps.episode_return[ended, lane], expected.returns[episodes])
        np.testing.assert_array_equal(steps.episode_length[ended, lane], expected.lengths[episodes])
        np.testing.assert_array_equal(steps.truncated[ended, lane], expected.truncated[episodes])


def test_a_time_limit_keeps_the_last_observation(key):
    vector = jaxsim.VectorEnv(Clock(max_steps=3), 2)
    _, steps = run(vector, vector.reset(key)[0], 6)
    assert steps.final_observation[:, 0].tolist() == [1, 2, 3] * 2
    assert steps.observation[:, 0].tolist() == [1, 2, 0] * 2
    assert steps.truncated[:, 0].tolist() == [False, False, True] * 2
    assert not steps.terminated.any()


def test_a_costly_init_runs_only_when_an_episode_ends(key):
    calls = []

    class Costly(Clock):
        def init(self, key):
            jax.debug.callback(lambda _: calls.append(1), jax.random.key_data(key))
            return jnp.int32(0)

    vector = jaxsim.VectorEnv(Costly(max_steps=5), 2, devices=1)
    batch, _ = jax.block_until_ready(vector.reset(key))
    calls.clear()
    batch, _ = run(vector, batch, 4)
    assert not calls
    assert run(vector, batch, 1)[0].state.tolist() == [0, 0]
    assert len(calls) == 2


def test_a_lone_lanes_costly_init_is_not_compiled_ahead_of_its_loop(key):
    """A callback cannot show this, as XLA moves only what has no side effect."""

    class Costly(Clock):
        def init(self, key):
            return jnp.sort(jax.random.randint(key, (2000,), 0, 9, jnp.int32))[1000]

    vector = jaxsim.VectorEnv(Costly(max_steps=5), 1)
    batch, _ = jax.eval_shape(vector.reset, key)
    program = jax.jit(vector.step).lower(batch, jnp.zeros(1, jnp.int32)).compile().as_text()
    loops, _, every_step = program.partition("\nENTRY ")
    assert " sort(" in loops and " sort(" not in every_step


@pytest.mark.parametrize(("cpu", "inits"), [(True, 2), (False, 32)])
def test_an_accelerator_restarts_its_lanes_in_fewer_groups(cpu, inits, key, monkeypatch):
    monkeypatch.setattr(batches, "on_cpu", lambda: cpu)
    calls, lanes = [], jnp.arange(32)

    def costly(lane):
        jax.debug.callback(calls.append, lane)
        return -lane

    fresh = batches.refresh(lanes, lanes == 5, costly, lanes)
    assert fresh.tolist() == [-5 if lane == 5 else lane for lane in range(32)]
    assert len(calls) == inits


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="it reads the CPU's compiled program")
def test_a_users_draw_of_a_power_of_two_compiles_without_a_division(key):
    vector = jaxsim.VectorEnv(jaxsim.make("go_right"), 64, devices=1)

    def step(_, carry):
        key, draw = jax.random.split(carry[0])
        return key, vector.step(carry[1], jax.random.randint(draw, (64,), 0, 2))[0]

    loop = jax.jit(lambda carry: jax.lax.fori_loop(0, 9, step, carry))
    assert " remainder(" not in loop.lower((key, vector.reset(key)[0])).compile().as_text()


@pytest.mark.parametrize("boundary", [2**31, 2**32])
def test_episode_numbers_pass_32_bits_without_repeating_luck(boundary, key):
    vector = jaxsim.VectorEnv(Countdown(longest=10**9, max_steps=1), 2)
    first, _ = vector.reset(key)
    late, steps = run(vector, first.replace(episode=first.episode + np.uint32(boundary - 4)), 6)
    starts = np.concatenate([steps.observation, run(vector, first, 6)[1].observation])
    assert len(np.unique(starts)) == starts.size
    assert int(late.era[0]) * 2**32 + int(late.episode[0]) == boundary + 8


def test_step_counts_pass_31_bits_without_ending_or_repeating(key):
    vector = jaxsim.VectorEnv(Countdown(longest=10**9), 2)
    batch, _ = vector.reset(key)
    _, steps = run(vector, batch.replace(steps=batch.steps + (2**31 - 3)), 6)
    assert not steps.done.any()
    assert len(np.unique(steps.reward)) == steps.reward.size


def test_stepping_by_hand_compiles_once(key, caplog):
    vector = jaxsim.VectorEnv(jaxsim.make("go_right"), 2)
    batch, _ = vector.step(vector.reset(key)[0], [1, 0])
    with jax.log_compiles():
        batch, _ = vector.step(batch, [1, 0])
    assert not caplog.records
    assert batch.state.tolist() == [2, 0]
    assert vector.legal(batch).all()


def test_a_rollout_is_the_same_on_any_devices_and_pairs_observations_with_actions(key):
    env = jaxsim.make("go_right")
    steps = jaxsim.rollout(env, Random(), key, envs=7, steps=50)
    chex.assert_trees_all_equal(
        steps, jaxsim.rollout(env, Random(), key, envs=7, steps=50, devices=1)
    )
    cell, following = steps.observation.argmax(-1), steps.final_observation.argmax(-1)
    np.testing.assert_array_equal(following, np.maximum(cell + 2 * steps.action - 1, 0))
    np.testing.assert_array_equal(cell[1:], np.where(steps.terminated, 0, following)[:-1])
    np.testing.assert_allclose(steps.reward, np.where(following == 4, 1, -0.1))


def test_bad_input_is_named(key):
    vector = jaxsim.VectorEnv(Countdown(), 2)
    batch, _ = vector.reset(key)
    for call, message in [
        (lambda: jaxsim.VectorEnv(Countdown(), 0), "num_envs must be at least 1"),
        (lambda: vector.step(batch, [0, 3]), "actions holds 3"),
        (lambda: vector.step(batch, 0), r"must have shape \(2,\)"),
        (lambda: jaxsim.VectorEnv(jaxsim.make("suika"), 10**9).reset(key), "GB.*fewer envs"),
        (lambda: jaxsim.rollout(Clock(), Random(), key, envs=10**6, steps=10**6), "GB.*fewer"),
    ]:
        with pytest.raises(jaxsim.InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("following", "message"),
    [
        ({"cells": 1.0}, r"state\['cells'\] changes shape from \(3,\) to \(\)"),
        ({"cell": np.ones(3, np.float32)}, "state changes structure"),
    ],
)
def test_a_state_that_changes_form_is_named(following, message, key):
    class Broken(Clock):
        def init(self, key):
            return {"cells": jnp.zeros(3, jnp.float32)}

        def act(self, state, action):
            return following, 0.0

    with pytest.raises(jaxsim.InputError, match=message):
        jaxsim.rollout(Broken(), Random(), key, envs=2, steps=1)


def test_lists_serve_as_arrays_in_any_action(key):
    class Pair(Clock):
        action_space = jaxsim.Dict(pair=jaxsim.MultiDiscrete([5, 5]))

        def act(self, state, action):
            return state + 1, action["pair"].sum()

    env, vector = Pair(), jaxsim.VectorEnv(Pair(), 2)
    assert env.step(jnp.int32(0), {"pair": [1, 2]}, key)[1] == 3
    _, step = vector.step(vector.reset(key)[0], {"pair": [[1, 2], [3, 4]]})
    assert step.reward.tolist() == [3, 7]
    for agent in jaxsim.agents.Constant({"pair": [0, 2]}), lambda env, now, key: {"pair": [now, 2]}:
        assert jaxsim.rollout(env, agent, key, envs=1, steps=1).action["pair"].tolist() == [
            [[0, 2]]
        ]
    with pytest.raises(jaxsim.InputError, match="must be one array, but it is a list"):
        env.step(jnp.int32(0), {"pair": [1, [2]]}, key)
