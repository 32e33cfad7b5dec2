import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxsim
from jaxsim.envs.recogym import events, sampling
from jaxsim.envs.recogym.compaction import only_if
from jaxsim.envs.recogym.events import BANDIT, LEFT, ORGANIC
from tests.envs.recogym import reference

DRAWS = 200_000
KEYS = jaxsim.random.split(jax.random.key(0), DRAWS)


@jax.jit
def one_event(env, phase, ad):
    user = events.arrive(env, KEYS[0]).replace(phase=phase)
    after, outcome = jax.vmap(lambda key: events.event(env, user, ad, key))(KEYS)
    return user.omega, after, outcome


def assert_share(flags, chance):
    assert stats.binomtest(int(np.sum(flags)), len(flags), chance).pvalue > 1e-4


def test_an_ad_clicks_then_moves_by_its_own_row_and_a_click_adds_no_drift():
    env = jaxsim.make("recogym", prob_leave_bandit=0.3, sigma_omega=0.5)
    omega, after, outcome = jax.device_get(one_event(env, BANDIT, 4))
    _, _, beta, m = reference.world(42, 10, 5)
    assert_share(outcome.click, reference.click_chance(beta[4] @ omega + m[4]))
    assert np.all(after.phase[outcome.click] == ORGANIC) and outcome.clickable[outcome.click].all()
    assert_share(after.phase[~outcome.click] == LEFT, 0.3)
    assert_share(after.phase[~outcome.click] == ORGANIC, 0.05)
    drifted = (after.omega != omega).any(axis=1)
    np.testing.assert_array_equal(drifted[~outcome.click], after.phase[~outcome.click] == ORGANIC)
    assert_share(drifted[outcome.click], 0.05)
    steps = (after.omega - omega)[drifted] / 0.5
    assert stats.kstest(steps.ravel(), "norm").pvalue > 1e-4
    np.testing.assert_allclose(np.cov(steps.T), np.eye(5), atol=0.06)


@pytest.mark.parametrize(("phase", "ad"), [(BANDIT, -1), (BANDIT, 10), (LEFT, 4)])
def test_a_blank_ad_or_a_departed_user_never_clicks(phase, ad):
    _, after, outcome = one_event(jaxsim.make("recogym"), phase, ad)
    assert not outcome.click.any()
    assert (after.phase == LEFT).all() == (phase == LEFT)


def test_normal_ticks_scale_the_drift_after_every_event():
    env = jaxsim.make("recogym", time_generator="normal", change_omega_for_bandits=True)
    omega, after, _ = jax.device_get(one_event(env, BANDIT, 0))
    assert stats.kstest(after.time, "halfnorm").pvalue > 1e-4
    long = after.time > 0.01
    steps = (after.omega - omega)[long] / (0.1 * after.time[long, None])
    assert stats.kstest(steps[:, -1], "norm").pvalue > 1e-4


@pytest.mark.parametrize("size", [1, 10, 17, 300])
def test_weighted_draws_follow_their_weights_and_skip_zeros(size):
    weights = np.random.default_rng(size).uniform(0.2, 1, size).astype(np.float32)
    weights[1::3] = 0
    draw = jax.jit(jax.vmap(sampling.weighted, (0, None)))
    counts = np.bincount(draw(KEYS, weights), minlength=size)
    assert len(counts) == size and not counts[weights == 0].any()
    expected = DRAWS * weights[weights > 0] / weights.sum()
    assert np.abs((counts[weights > 0] - expected) / np.sqrt(expected)).max() < 4.5


@pytest.mark.parametrize("swept", [False, True])
def test_only_if_under_vmap_is_a_select(swept):
    def maybe_scale(factor, needed, x):
        return only_if(needed, lambda factor, x: factor * x, factor, (x,), jnp.float32(-1))

    run = jax.jit(jax.vmap(maybe_scale, (0 if swept else None, 0, 0)))
    x = np.arange(37, dtype=np.float32)
    factor = x + 2 if swept else np.float32(2)
    for share in 0, 0.3, 1:
        needed = np.random.default_rng(0).random(37) < share
        np.testing.assert_array_equal(run(factor, needed, x), np.where(needed, factor * x, -1))


def test_a_traced_run_with_no_way_out_does_not_hang(key):
    def views(chance):
        env = jaxsim.make("recogym", prob_organic_to_bandit=chance, prob_leave_organic=chance)
        return env.init(key).user.views

    assert jax.jit(views)(0.0) == 1
