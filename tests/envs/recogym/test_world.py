import json

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import jaxsim
from tests.envs.recogym import reference


def arrays(env):
    return env.Gamma, env.mu_organic, env.beta, env.mu_bandit


@given(st.integers(0, 2**32 - 1), st.integers(1, 30), st.integers(1, 6), st.integers(0, 20))
def test_the_world_is_that_of_a_ranking_of_all_pairs(seed, products, dimensions, flips):
    settings = {"random_seed": seed, "num_products": products, "K": dimensions}
    env = jaxsim.make("recogym", **settings, number_of_flips=flips)
    expected = reference.world(seed, products, dimensions, flips=flips)
    for ours, theirs in zip(arrays(env), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_probabilities_follow_replaced_settings():
    changes = {"random_seed": 3, "sigma_mu_organic": 0.5, "number_of_flips": 2}
    env = jaxsim.make("recogym").replace(**changes, normalize_beta=True)
    gamma, mu, beta, m = reference.world(3, 10, 5, sigma_mu=0.5, flips=2, normalize=True)
    omega = np.random.default_rng(0).normal(size=(4, 5))
    np.testing.assert_allclose(env.view_probability(omega), softmax(omega @ gamma.T + mu, 1), 1e-5)
    expected = reference.click_chance(omega @ beta.T + m)
    np.testing.assert_allclose(env.click_probability(omega), expected, 1e-5)
    with pytest.raises(jaxsim.InputError, match=r"shape \(4,\).*K = 5"):
        env.view_probability(np.zeros(4))


@pytest.mark.parametrize("name", "abc")
def test_the_originals_worlds_and_probes(shared, name):
    world = json.loads((shared / "recogym" / f"world_{name}.json").read_text())
    with pytest.warns(UserWarning, match="no effect"):
        env = jaxsim.make("recogym", **world["config"])
    for ours, label in zip(arrays(env), ("Gamma", "mu_organic", "beta", "mu_bandit"), strict=True):
        np.testing.assert_allclose(ours, np.squeeze(world[label]), rtol=1e-15)
    with jax.enable_x64():
        for method in "view_probability", "click_probability":
            ours = getattr(env, method)([probe["omega"] for probe in world["probes"]])
            np.testing.assert_allclose(ours, [probe[method] for probe in world["probes"]], 1e-12)


def test_settings_with_no_effect_warn_once_at_the_callers_line():
    with pytest.warns(UserWarning, match="num_users, phi_var has no effect") as caught:
        env = jaxsim.make("recogym", num_users=100, phi_var=0.1)
    assert [warning.filename for warning in caught] == [__file__]
    assert env.replace(K=5) == jaxsim.make("recogym")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prob_leave_bandit": 0.96}, "prob_bandit_to_organic [+] prob_leave_bandit.*1.01"),
        ({"prob_organic_to_bandit": 0, "prob_leave_organic": 0}, "browse for ever"),
        ({"sigma_omega": -1}, "sigma_omega must be at least 0"),
        ({"num_products": 10**7, "K": 50}, "num_products times K"),
        ({"num_products": 10**6, "number_of_flips": 10**5}, "at most 20,000"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(jaxsim.InputError, match=message):
        jaxsim.make("recogym", **settings)
