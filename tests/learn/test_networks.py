import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import jaxsim
from jaxsim import Box, Discrete, InputError
from jaxsim.learn import CNN, MLP, PerAction, Transformer, default_network
from jaxsim.learn.layers import Convolution

SET = {"items": Box(0, 1, (5, 3)), "mask": Box(0, 1, (5,), bool), "next": Discrete(4)}
ROWS, IMAGE = Box(0, 1, (6, 3)), Box(0, 255, (40, 35, 3), np.uint8)
call = jax.jit(lambda network, observation: network(observation))


def scrambled(make):
    """With random weights throughout, since a last layer of zeros would pass any test."""
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: make(nnx.Rngs(0)))
    return jax.tree.map(
        lambda leaf: jnp.asarray(rng.normal(0, 0.3, leaf.shape), leaf.dtype), shapes
    )


def example(space):
    return jax.jit(lambda key: jaxsim.Dict(part=space).sample(key)["part"])(jax.random.key(0))


@pytest.mark.parametrize(
    ("observations", "expected"),
    [
        (Box(0, 1, (9,)), MLP),
        (Discrete(5), MLP),
        (Box(0, 1, (6, 7, 2)), MLP),
        (Box(0, 1, (7, 3)), MLP),
        (ROWS, PerAction),
        (IMAGE, CNN),
        ({"view": IMAGE, "next": Discrete(3)}, CNN),
        (SET, Transformer),
    ],
)
def test_the_default_suits_the_observation(observations, expected):
    assert default_network(observations, Discrete(6)) is expected


@pytest.mark.parametrize(("size", "strides"), [(3, (1, 1)), (3, (2, 1)), (3, (2, 2)), (3, (3, 3))])
def test_convolution_matches_xla(size, strides):
    layer = scrambled(lambda rngs: Convolution(2, 4, size, strides, rngs))
    image = np.random.default_rng(1).normal(size=(7, 8, 2)).astype(np.float32)
    kernel = layer.linear.kernel[...].reshape(size, size, 2, 4)
    expected = jax.lax.conv_general_dilated(
        image[None], kernel, strides, "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    np.testing.assert_allclose(call(layer, image), expected[0] + layer.linear.bias[...], atol=1e-5)


def test_the_transformer_sees_a_set():
    network = scrambled(lambda rngs: Transformer(SET, 3, width=8, heads=2, rngs=rngs))
    items, mask = np.random.default_rng(1).random((5, 3)), np.array([1, 1, 0, 1, 0], bool)

    def output(items=items, mask=mask, upcoming=1):
        return call(network, {"items": items, "mask": mask, "next": upcoming})

    order = [4, 2, 0, 3, 1]
    np.testing.assert_allclose(output(items[order], mask[order]), output(), atol=1e-5)
    np.testing.assert_allclose(output(np.where(mask[:, None], items, np.nan)), output(), atol=1e-6)
    assert np.isfinite(output(mask=np.zeros(5, bool))).all()
    for changed in output(items + 1), output(mask=~mask), output(upcoming=2):
        assert not np.allclose(changed, output(), atol=1e-4)


def test_per_action_shares_weights_across_rows_but_can_tell_them_apart():
    network = scrambled(lambda rngs: PerAction(ROWS, 6, rngs=rngs))
    rows = np.random.default_rng(1).random((6, 3))
    assert not np.allclose(call(network, rows[::-1]), call(network, rows)[::-1], atol=1e-3)
    network.places[...] = jnp.zeros_like(network.places[...])
    np.testing.assert_allclose(call(network, rows[::-1]), call(network, rows)[::-1], atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "space"), [(MLP, SET), (CNN, IMAGE), (Transformer, SET), (PerAction, ROWS)]
)
def test_each_network_comes_back_from_a_file(kind, space, tmp_path):
    network, seen = scrambled(lambda rngs: kind(space, 2, rngs=rngs)), example(space)
    jaxsim.save(tmp_path / "network", network)
    assert call(network, seen).shape == (2,)
    np.testing.assert_array_equal(
        call(jaxsim.load(tmp_path / "network"), seen), call(network, seen)
    )


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (CNN, {}, "needs a Box of shape .height"),
        (MLP, {"hidden": 64}, "must list each layer's size"),
        (MLP, {"activation": "rleu"}, "Did you mean 'relu'"),
        (Transformer, {"width": 10}, "multiple of heads"),
    ],
)
def test_bad_settings_are_refused(kind, settings, message):
    with pytest.raises(InputError, match=message):
        kind(ROWS, 2, **settings, rngs=nnx.Rngs(0))
