import dataclasses
import logging

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxsim
from jaxsim.agents import Constant, Random
from jaxsim.core import evaluation
from tests.core.toys import Clock, Countdown


@pytest.fixture(scope="module")
def reference():
    return jaxsim.evaluate(Countdown(), Random(), jax.random.key(0), 300, devices=1)


def test_every_episode_is_played_to_its_end(reference):
    np.testing.assert_array_equal(reference.lengths, reference.metrics["start"])
    assert stats.chisquare(np.bincount(reference.lengths)).pvalue > 1e-3
    assert len(reference.returns) == 300 and not reference.truncated.any()
    assert np.all((reference.returns == 0) == (reference.lengths == 0))


@pytest.mark.parametrize(
    ("episodes", "options"), [(1, {}), (7, {}), (299, {"lanes": 1}), (300, {"lanes": 13})]
)
def test_luck_belongs_to_the_episode(reference, episodes, options):
    result = jaxsim.evaluate(Countdown(), Constant(2), jax.random.PRNGKey(0), episodes, **options)
    np.testing.assert_array_equal(result.returns, reference.returns[:episodes])


def test_chunks_change_nothing(reference, key, monkeypatch):
    monkeypatch.setattr(evaluation, "_MOST_ROWS", 16)
    result = jaxsim.evaluate(Countdown(), Random(), key, 300, lanes=5, final_states=True)
    np.testing.assert_array_equal(result.returns, reference.returns)
    np.testing.assert_array_equal(result.states["start"], reference.lengths)


def test_it_runs_under_jit_and_vmap(reference, key):
    def mean(scale):
        return jaxsim.evaluate(Countdown(scale=scale), Random(), key, 300).mean

    swept = jax.jit(jax.vmap(mean))(jnp.array([1.0, 3.0]))
    np.testing.assert_allclose(swept, [reference.mean, 3 * reference.mean], rtol=1e-5)


def test_an_agent_may_close_over_a_swept_value(key):
    def mean(action):
        return jaxsim.evaluate(Clock(max_steps=2), lambda env, state, key: action, key, 4).mean

    assert jax.vmap(mean)(jnp.arange(3)).tolist() == [0, 2, 4]


def test_a_function_sees_new_values_of_the_variables_that_it_reads(key, caplog):
    weights = {"action": jnp.int32(1), "target": 3}

    def policy(env, state, key):
        return weights["action"]

    def value(env, afterstate):
        return -jnp.abs(afterstate - weights["target"])

    def returns():
        go_right = jaxsim.make("go_right", max_steps=1)
        searched = jaxsim.evaluate(go_right, searcher, key, 1, final_states=True).states
        return jaxsim.evaluate(Clock(max_steps=1), policy, key, 1).mean, searched[0]

    searcher = jaxsim.search.Lookahead(value=value)
    assert returns() == (1, 1)
    weights.update(action=jnp.int32(7), target=0)
    assert returns() == (7, 0)
    with jax.log_compiles():
        returns()
    assert "Compiling" not in caplog.text


def test_the_interval_is_students(reference):
    expected = stats.ttest_1samp(reference.returns, 0).confidence_interval()
    np.testing.assert_allclose(reference.interval, expected)


def test_a_random_walk_takes_its_known_time(key):
    result = jaxsim.evaluate(jaxsim.make("go_right"), Random(), key, 100_000)
    low, high = result.interval
    assert result.lengths.mean() == pytest.approx(4 * 5, abs=0.2)  # n(n + 1) steps for n cells
    assert result.mean == pytest.approx(1 - 0.1 * 19, abs=high - low)


def test_max_steps_overrides_the_envs(reference, key):
    result = jaxsim.evaluate(Countdown(max_steps=2), Random(), key, 300, max_steps=5)
    np.testing.assert_array_equal(result.lengths, np.minimum(reference.lengths, 5))
    np.testing.assert_array_equal(result.truncated, reference.lengths > 5)


def test_an_endless_episode_is_an_error(key):
    with pytest.raises(jaxsim.InputError, match=r"100,000 steps\. Set max_steps"):
        jaxsim.evaluate(Clock(), Constant(1), key, 2)


def test_new_coefficients_weights_and_keys_compile_nothing(key, caplog):
    jaxsim.evaluate(Countdown(), Constant(0), key, 50)
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        jaxsim.evaluate(Countdown(scale=2), Constant(1), key, 50, max_steps=4)
    assert not caplog.records


class Counter(jaxsim.PyTree):
    """Takes action `step` x (steps so far)."""

    step: jax.Array
    count: jax.Array | None = None

    def __call__(self, env, state, key):
        return self.count

    def reset(self, env, key):
        return self.replace(count=jnp.int32(0))

    def update(self, env, state, action, reward, next_state, key):
        return self.replace(count=self.count + self.step[0])


def test_memory_lasts_one_episode_and_weights_are_not_copied(key):
    agent = Counter(step=jnp.full(5_000_000, 10, jnp.int32))  # a copy a lane would take 40 GB
    result = jaxsim.evaluate(Clock(max_steps=4), agent, key, 10_000, lanes=2000)
    assert set(result.returns) == {0 + 10 + 20 + 30}


def test_progress_goes_to_standard_error(key, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    jaxsim.evaluate(Countdown(), Random(), key, 50, progress=True, label="[counting]")
    printed = capsys.readouterr()
    assert "[counting]" in printed.err and "50/50" in printed.err and not printed.out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"episodes": 0}, "episodes must be at least 1, but it is 0"),
        ({"episodes": 2.5}, "whole number"),
        ({"episodes": 10**12}, "at most"),
        ({"episodes": 2 * 10**9, "env": jaxsim.make("suika"), "final_states": True}, "GB"),
        ({"key": 0}, r"jax.random.key\(0\), not 0"),
        ({"agent": "random"}, "agents.make"),
        ({"agent": Constant(3)}, "holds 3"),
        ({"agent": lambda env, state, key: 0.5}, "dtype float"),
        ({"env": "suika"}, "jaxsim.make"),
        ({"devices": 99}, "devices must be at most"),
    ],
)
def test_bad_input_is_named(key, changes, message):
    with pytest.raises(jaxsim.InputError, match=message):
        jaxsim.evaluate(**{"env": Countdown(), "agent": Random(), "key": key} | changes)


class StaticCounter(Counter):
    turn: int = 0

    def update(self, *transition):
        return self.replace(turn=self.turn + 1)


class Forgetful(Counter):
    def reset(self, env, key):
        self.replace(count=0)


class NoPytree:
    count = 0

    def __call__(self, env, state, key):
        return self.count

    def update(self, *transition):
        self.count += 1
        return self


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (StaticCounter(step=0), r"StaticCounter.update.*'turn', 1.*annotated jax.Array"),
        (Forgetful(step=0), "reset must return the agent, not None"),
        (NoPytree(), "NoPytree .* is no pytree"),
    ],
)
def test_memory_that_would_be_lost_is_refused(agent, message, key):
    with pytest.raises(jaxsim.InputError, match=message):
        jaxsim.evaluate(Clock(max_steps=4), agent, key, 2)


def test_two_fields_of_memory_may_start_from_one_array(key):
    class Lagging(Counter):
        upcoming: jax.Array | None = None

        def reset(self, env, key):
            return self.replace(count=self.step, upcoming=self.step)

        def update(self, *transition):
            return self.replace(count=self.upcoming, upcoming=self.upcoming + 1)

    steps = jaxsim.rollout(Clock(), Lagging(step=jnp.int32(5)), key, envs=1, steps=4)
    assert steps.action[:, 0].tolist() == [5, 5, 6, 7]


def test_a_partial_function_takes_new_weights(key):
    def play(weight, env, state, key):
        return weight

    agents = (jax.tree_util.Partial(play, weight) for weight in (1, 2))
    rewards = [jaxsim.rollout(Clock(), agent, key, envs=1, steps=1).reward for agent in agents]
    assert np.ravel(rewards).tolist() == [1, 2]


def test_a_plain_dataclass_of_arrays_is_refused(key):
    @dataclasses.dataclass(frozen=True)
    class Linear:
        weights: jax.Array

        def __call__(self, env, state, key):
            return self.weights.argmax()

    class Holder(jaxsim.PyTree):
        inner: object

        def __call__(self, *arguments):
            return self.inner(*arguments)

    for agent in Linear(jnp.arange(2.0)), Holder(inner=Linear(np.arange(2.0))):
        with pytest.raises(jaxsim.InputError, match=r"Linear .* `weights`.*jaxsim\.PyTree"):
            jaxsim.rollout(Clock(), agent, key, 1, 1)
    registered = jax.tree_util.register_dataclass(Linear)(jnp.arange(2.0))
    assert jaxsim.rollout(Clock(), registered, key, 1, 1).action == 1


@pytest.mark.parametrize(
    "drive",
    [
        lambda env, key: jaxsim.evaluate(env, Random(), key, 3),
        lambda env, key: jaxsim.rollout(env, lambda env, state, key: 0, key, 3, 1),
        lambda env, key: jaxsim.VectorEnv(env, 3).reset(key),
        lambda env, key: jaxsim.VectorEnv(env, 3).step(
            jaxsim.VectorEnv(Countdown(), 3).reset(key)[0], [0, 0, 0]
        ),
    ],
)
def test_a_swept_coefficient_without_vmap_is_refused(drive, key):
    with pytest.raises(jaxsim.InputError, match=r"Countdown's scale .* shape \(3,\).*vmap"):
        drive(Countdown(scale=jnp.ones(3)), key)


def test_an_agent_may_hold_an_empty_array(key):
    class Hoarder(jaxsim.PyTree):
        hoard: jax.Array

        def __call__(self, env, state, key):
            return jnp.concatenate([self.hoard, jnp.ones(1, int)])[0]

    result = jaxsim.evaluate(jaxsim.make("go_right"), Hoarder(hoard=jnp.zeros(0, int)), key, 2)
    assert result.lengths.tolist() == [4, 4]
