import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsim.core import random
from jaxsim.core.fusion import stored


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="it acts only on a CPU")
def test_a_stored_draw_is_computed_once_for_three_results(key):
    def xors(results):
        def three(key):
            draw = stored(random.bits(key))
            return (draw + 1, draw * 3, draw >> 2)[:results]

        program = jax.jit(jax.vmap(three)).lower(random.split(key, 64)).compile()
        return program.as_text().count(" xor(")

    assert xors(3) == xors(1) >= random.ROUNDS


def test_values_and_gradients_pass_through():
    tree = {"x": jnp.arange(3.0), "flag": jnp.array([True, False]), "none": None}
    jax.tree.map(np.testing.assert_array_equal, jax.jit(stored)(tree), tree)
    assert jax.jit(jax.grad(lambda x: stored(x * x)))(3.0) == 6
