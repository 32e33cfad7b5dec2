import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.core.spaces import misfit

SPACES = [
    jaxsim.Discrete(5),
    jaxsim.MultiDiscrete([2, 7]),
    jaxsim.Box(-0.1, [0.1, 3], (4, 2)),
    jaxsim.Box([-np.inf, 2, -np.inf], [np.inf, np.inf, -3]),
    jaxsim.Box(0, 255, (2,), np.uint8),
    jaxsim.Box(0, 1, (3,), bool),
    jaxsim.Dict(a=jaxsim.Discrete(2), b={"c": jaxsim.Box(0, 1, ())}),
]


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_samples_lie_in_the_space_and_vary(space, key):
    samples = jax.jit(jax.vmap(space.sample))(jax.random.split(key, 200))
    assert misfit(space, samples, "sample", (200,)) is None
    assert all(
        np.isfinite(leaf).all() and np.std(leaf, 0).all() for leaf in jax.tree.leaves(samples)
    )


def test_integer_samples_reach_both_bounds(key):
    samples = jax.vmap(jaxsim.MultiDiscrete([2, 7]).sample)(jax.random.split(key, 200))
    assert (samples.min(0).tolist(), samples.max(0).tolist()) == ([0, 0], [1, 6])


@pytest.mark.parametrize(
    ("space", "value", "reason"),
    [
        (SPACES[0], 5, "holds 5, which is outside the range 0 to 4"),
        (SPACES[0], 1.0, "dtype float64"),
        (SPACES[0], "left", "dtype"),
        (SPACES[1], [1], r"shape (1,)"),
        (SPACES[3], [np.nan, 3, -4], "holds nan"),
        (SPACES[6], {"a": 0}, "keys ['a', 'b']"),
        (SPACES[6], {"a": 0, "b": {"c": 2}}, "value['b']['c'] holds 2"),
    ],
)
def test_a_misfit_is_explained(space, value, reason):
    assert reason in misfit(space, value, "value")


def test_a_box_checks_its_bounds_and_shape():
    assert jaxsim.Box(0, 1, 5).shape == (5,)
    for arguments, message in [
        ((1, 0, (2,)), "low must be at most its high, but they are 1 and 0"),
        (([0, 0, 0], 1, (2,)), r"shapes \(3,\) and \(\), and its shape is \(2,\)"),
        ((0, 1, (2.5,)), "whole numbers"),
    ]:
        with pytest.raises(jaxsim.InputError, match=message):
            jaxsim.Box(*arguments)


@pytest.mark.parametrize(
    "space", [jaxsim.Box(10, 20, (2,)), jaxsim.Box(0.1, 1e300), jaxsim.MultiDiscrete([3, 4])]
)
def test_bounds_serve_with_x64_on_and_then_off(space):
    def clip(value):
        return jax.numpy.clip(value, space.low, space.high)

    value = np.full(space.shape, -5, space.dtype)
    with jax.enable_x64():
        wide = jax.make_jaxpr(clip)(value)
    np.testing.assert_array_equal(jax.jit(clip)(value), np.broadcast_to(space.low, space.shape))
    assert wide.out_avals[0].dtype == space.dtype
