import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsim.learn import Samples, ppo_loss

RATIOS, ADVANTAGES = np.array([1.5, 1.5, 0.5, 0.5, 1.1]), np.array([1.0, -1, 1, -1, 2])
SAMPLES = Samples(log_probability=jnp.zeros(5), advantage=ADVANTAGES, target=jnp.ones(5))


def loss(log_probability):
    settings = {"clip": 0.2, "value_weight": 0.25, "entropy_weight": 0.1}
    return ppo_loss(log_probability, jnp.full(5, 0.7), jnp.full(5, 3.0), SAMPLES, **settings)


def test_the_loss_matches_a_worked_example():
    total, figures = loss(jnp.log(RATIOS))
    gain = (1.2 - 1.5 + 0.5 - 0.8 + 2.2) / 5
    assert float(total) == pytest.approx(-gain + 0.25 * 2 - 0.07, abs=1e-6)
    assert float(figures["clip_fraction"]) == pytest.approx(0.8)
    assert float(figures["kl"]) == pytest.approx(np.mean(RATIOS - 1 - np.log(RATIOS)), abs=1e-6)


def test_clipping_stops_gains_but_not_corrections():
    gradient, _ = jax.grad(loss, has_aux=True)(jnp.log(RATIOS))
    np.testing.assert_allclose(gradient, np.array([0, 1.5, -0.5, 0, -2.2]) / 5, atol=1e-6)
