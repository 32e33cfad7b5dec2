import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsim.interop.packing import pack, read, unpack

NARROW = {
    "flags": np.array([[True, False, True], [False, False, True]]),
    "signed": np.int8([-128, -1, 127]),
    "short": np.uint16([65535, 256]),
    "word": np.uint32(2**32 - 1),
    "real": np.float32([np.nan, -0.0, -np.inf, 0.1]),
    "empty": np.zeros((0, 2), np.int32),
    "nothing": None,
}


@pytest.mark.parametrize(
    ("extra", "arrays"),
    [(None, 1), (np.float16([0.1]), 7), (np.ones(2, jnp.bfloat16), 7), (np.ones(2000, bool), 7)],
)
def test_every_bit_comes_back_on_the_device_and_on_the_host(extra, arrays):
    def exactly(tree):
        return jax.tree.map(lambda x: (x.dtype, x.shape, np.asarray(x).tobytes()), tree)

    tree = NARROW | {"extra": extra}
    packed = jax.jit(pack, static_argnums=1)(tree, True)
    assert len(packed.arrays) == arrays
    assert exactly(read(packed)) == exactly(jax.jit(unpack)(packed)) == exactly(tree)
