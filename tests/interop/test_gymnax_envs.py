import pickle

import gymnax
import jax
import numpy as np
import pytest
from flax import struct
from gymnax.environments.classic_control.cartpole import CartPole, EnvParams
from gymnax.wrappers import FlattenObservationWrapper

import jaxsim
from jaxsim.agents import Constant
from jaxsim.interop import from_gymnax
from jaxsim.search import Lookahead


@pytest.mark.parametrize(
    ("name", "stochastic"),
    [("CartPole-v1", False), ("Pendulum-v1", False), ("FourRooms-misc", True)],
)
def test_it_steps_as_gymnax_does(name, stochastic, key):
    source, params = gymnax.make(name)
    env = from_gymnax(source, params)
    assert env.stochastic is stochastic
    assert env.max_steps == params.max_steps_in_episode
    jaxsim.check_env(env, envs=2, steps=8)
    ours, theirs = env.init(key), source.reset_env(key, params)[1]
    step, their_step = jax.jit(env.step), jax.jit(source.step_env)
    for luck in jax.random.split(key, 8):
        action = env.action_space.sample(luck)
        ours, reward = step(ours, action, luck)
        seen, theirs, paid, ended, _ = their_step(luck, theirs, action, params)
        np.testing.assert_allclose(env.observe(ours), seen, atol=1e-5)
        assert (float(reward), env.terminal(ours)) == (pytest.approx(float(paid), rel=1e-5), ended)


def test_the_time_limit_truncates_and_a_fall_terminates(key):
    for limit, flag, other in (3, "truncated", "terminated"), (500, "terminated", "truncated"):
        env = from_gymnax("CartPole-v1", max_steps_in_episode=limit)
        steps = jaxsim.rollout(env, Constant(1), key, envs=2, steps=15)
        assert getattr(steps, flag).any(axis=0).all()
        assert not getattr(steps, other).any()


def test_search_gets_the_odds_of_a_slip_and_not_the_real_draw(key):
    env = from_gymnax(gymnax.make("FourRooms-misc", pos_fixed=[8, 8])[0], fail_prob=0.3)
    values = Lookahead(samples=2000).action_values(env, env.init(key), key)
    np.testing.assert_allclose(values, [0.1, 0.7, 0.1, 0.1], atol=0.03)


def test_an_out_of_range_action_ends_the_episode_unplayed(key):
    env = from_gymnax("CartPole-v1")
    before = env.init(key)
    after, reward = jax.jit(env.step)(before, 2, key)
    assert (env.terminal(after), reward) == (True, 0)
    assert np.array_equal(env.observe(after), env.observe(before))


def test_a_sweep_traces_a_coefficient_once(key):
    traces = []

    def trial(key, force):
        traces.append(force)
        env = from_gymnax("CartPole-v1", force_mag=force)
        return {"steps": jaxsim.evaluate(env, Constant(1), key, episodes=4).mean}

    table = jaxsim.sweep(trial, {"force": [1, 4, 20]}, key, seeds=2)
    assert table.groupby("force").steps.mean().diff().dropna().lt(-2).all()
    assert all(isinstance(force, jax.core.Tracer) for force in traces)


def test_replace_keeps_the_layout_and_a_pickle_keeps_the_values():
    env = from_gymnax("CartPole-v1")
    changed = env.replace(gravity=5)
    assert jax.tree.structure(changed) == jax.tree.structure(env)
    assert pickle.loads(pickle.dumps(changed)).params == env.params.replace(gravity=5.0)


@pytest.mark.manual
def test_ppo_learns_to_balance(key):
    env = from_gymnax("CartPole-v1")
    agent = jaxsim.learn.PPO(total_steps=30_000, learning_rate=2e-3).train(env, key).agent
    assert jaxsim.evaluate(env, agent, key, episodes=16).mean > 100  # At random it is about 22.


@struct.dataclass
class GustyParams(EnvParams):
    gusts: bool = False


class Gusty(CartPole):
    default_params = GustyParams()

    def step_env(self, key, state, action, params):
        if params.gusts:
            state = state.replace(x=state.x + jax.random.normal(key))
        return super().step_env(key, state, action, params)


def test_a_flag_that_switches_luck_on_is_noticed():
    env = from_gymnax(Gusty())
    assert (env.stochastic, env.replace(gusts=True).stochastic) == (False, True)


class Keyed(CartPole):
    def reset_env(self, key, params):
        observation, state = super().reset_env(key, params)
        return observation, {"cart": state, "rng": key}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: from_gymnax("cartpole-v1"), "Choose from"),
        (lambda: from_gymnax("CartPole-v1", gravty=1.0), "Did you mean 'gravity'"),
        (lambda: from_gymnax("CartPole-v1", gravity="high"), "gravity must be a number"),
        (lambda: from_gymnax("CartPole-v1", {"gravity": 1.0}), "EnvParams"),
        (lambda: from_gymnax(gymnax.make("CartPole-v1")), r"\*gymnax.make"),
        (lambda: from_gymnax(FlattenObservationWrapper(CartPole())), "wrapper"),
        (lambda: from_gymnax(Keyed()), "'rng' is a key"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(jaxsim.InputError, match=words):
        mistake()
