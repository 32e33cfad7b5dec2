import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import InputError
from jaxsim.learn import AfterstateTD, Shaped
from tests.learn.toys import WINNING_PILES, Darts, Ledge, Nim, Treadmill, pile

SMALL = AfterstateTD(
    total_steps=20_000, num_envs=32, num_steps=16, minibatches=4, memory=2048, learning_rate=3e-3
)


@pytest.mark.parametrize(("table", "tolerance"), [(256, 0.01), (None, 0.05)])
def test_it_finds_the_values_of_perfect_nim_while_exploring(key, tmp_path, table, tolerance):
    trainer = SMALL.replace(
        table=table, discount=1, exploration=0.5, exploration_schedule="constant"
    )
    jaxsim.save(tmp_path / "agent", trainer.train(Nim(), key).agent)
    env, agent = Nim(), jaxsim.load(tmp_path / "agent")
    values = jax.jit(jax.vmap(lambda stones: agent.value(env, pile(stones, 1))))(jnp.arange(1, 11))
    np.testing.assert_allclose(values, [-1, -1, -1, 1, -1, -1, -1, 1, -1, -1], atol=tolerance)
    assert all(agent(env, pile(n), key) + 1 == n % 4 for n in WINNING_PILES)


def test_the_value_counts_shaping_but_not_this_moves_luck_or_a_losing_move(key):
    env = Shaped(Ledge(), bonus=lambda env, state, action, afterstate: 10.0)
    run = SMALL.replace(table=16, discount=0.5).train(env, key, devices=1)
    values = [run.value(env, (jnp.int32(steps), jnp.bool_(False))) for steps in (1, 2, 3)]
    np.testing.assert_allclose(values, [0.5 * (11 + 0.5 * 11), 0.5 * 11, 0], atol=0.02)
    assert (run.history["length"] == 3).all()
    assert run.history["return"].mean() == pytest.approx(3, abs=0.1)


def test_time_limits_bootstrap_over_features_in_a_sweep(key):
    trainer = SMALL.replace(discount=0.8, features=lambda env, after: {"x": jnp.ones(2) + after})

    def trial(wage):
        env = Treadmill(wage=wage)
        return trainer.train(env, key).value(env, env.init(key))

    np.testing.assert_allclose(jax.jit(jax.vmap(trial))(jnp.array([1, 1e4])), [4, 4e4], rtol=0.02)


@pytest.mark.parametrize(("kind", "actions"), [(Ledge, 2), (Darts, 5)])
def test_act_is_called_once_for_each_action_and_no_more(key, kind, actions):
    calls = []

    class Counted(kind):
        def act(self, state, action):
            jax.debug.callback(lambda *_: calls.append(1), state, action)
            return super().act(state, action)

    trainer = AfterstateTD(total_steps=12, num_envs=3, num_steps=4, minibatches=1, table=16)
    trainer.replace(candidates=5).train(Counted(), key)
    jax.effects_barrier()
    assert len(calls) == 12 * actions


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"table": 16, "network": jaxsim.learn.MLP}, "network and table"),
        ({"table": True}, "table must be a whole number"),
        ({"features": "columns"}, "features must be a function"),
        ({"start": jaxsim.agents.Random()}, "start must be the run.value"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        AfterstateTD(**settings)
