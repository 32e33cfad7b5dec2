import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Constant
from jaxsim.learn import Shaped, playing
from tests.learn.toys import Ledge, Nim, pile

LEDGE = Shaped(
    Ledge(),
    bonus=lambda env, state, action, afterstate: 0.5 + action,
    potential=lambda env, state: 10.0 + state[0],
    discount=0.9,
    penalty=300,
)
SLIPPERY = Shaped(
    jaxsim.make("grid", slip=0.5), potential=lambda env, state: state.position[1], penalty=7
)


@pytest.mark.parametrize(("action", "extra"), [(0, 0.5 + 0.9 * 11 - 10), (1, 1.5 - 10 - 300)])
def test_each_term_is_added(key, action, extra):
    rewards = [env.step(env.init(key), action, key)[1] for env in (LEDGE, Ledge())]
    assert float(rewards[0] - rewards[1]) == pytest.approx(extra, abs=1e-4)


def test_the_next_potential_is_the_opponents_in_a_two_player_game(key):
    env = Shaped(Nim(), potential=lambda env, state: state[0], discount=1)
    assert env.step(pile(7), 1, key)[1] == -5 - 7


def test_the_next_potential_is_the_movers_own_after_an_extra_turn(key):
    class Again(Nim):
        def act(self, state, action):
            (stones, _), reward = super().act(state, action)
            return (stones, state[1]), reward

    env = Shaped(Again(), potential=lambda env, state: state[0], discount=1)
    assert env.step(pile(7), 1, key)[1] == 5 - 7


def test_evaluation_reports_the_true_score(key):
    shaped, true = (jaxsim.evaluate(env, Constant(0), key, 20) for env in (LEDGE, Ledge()))
    np.testing.assert_array_equal(shaped.returns, true.returns)


@pytest.mark.parametrize("env", [Shaped(LEDGE, penalty=1), SLIPPERY])
def test_trainers_get_the_shaped_reward_and_report_the_true_return(key, env):
    def steps(env, advance):
        actions = jnp.arange(16) % 2
        batch = playing.first_batch(env, key, 16)
        return jax.lax.scan(lambda batch, _: advance(env, batch, actions), batch, length=12)[1]

    def plainly(env, batch, actions):
        return jaxsim.VectorEnv(env, 16, devices=1).step(batch, actions)

    ours = jax.jit(lambda: steps(env, lambda *given: playing.play(*given, 16)))()
    shaped, true = jax.jit(lambda: (steps(env, plainly), steps(env.unshaped, plainly)))()
    assert true.terminated.any() and not np.allclose(shaped.reward, true.reward)
    np.testing.assert_allclose(ours.reward, shaped.reward, atol=1e-4)
    np.testing.assert_array_equal(ours.episode_return, true.episode_return)


def test_the_wrapper_is_its_env_in_every_other_way():
    jaxsim.check_env(SLIPPERY)
    assert (SLIPPERY.max_steps, SLIPPERY.goal) == (SLIPPERY.env.max_steps, SLIPPERY.env.goal)
    assert SLIPPERY.replace(max_steps=3).unshaped.max_steps == 3
    assert SLIPPERY.replace(env=SLIPPERY.env.replace(max_steps=4)).max_steps == 4


def test_bad_terms_are_refused(key):
    with pytest.raises(jaxsim.InputError, match="bonus must be a function"):
        Shaped(Ledge(), bonus=0.1)
    with pytest.raises(jaxsim.InputError, match="potential must return one number"):
        Shaped(Ledge(), potential=lambda env, state: jnp.zeros(2)).step(Ledge().init(key), 0, key)
