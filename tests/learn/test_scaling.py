import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxsim import Box, Discrete
from jaxsim.learn.parallel import Team
from jaxsim.learn.scaling import Moments, Scaler

include = jax.jit(lambda running, samples: running.including(samples, Team()))


@given(st.integers(0, 2**32))
def test_running_moments_equal_those_of_all_the_samples(seed):
    rng = np.random.default_rng(seed)
    batches = rng.normal(1000 + rng.normal(size=(4, 1, 3)), 2, (4, 10, 3)).astype(np.float32)
    moments = Moments.empty((3,))
    for batch in batches:
        moments = include(moments, batch)
    np.testing.assert_allclose(moments.mean, batches.mean(axis=(0, 1)), rtol=1e-6)
    np.testing.assert_allclose(moments.spread, batches.std(axis=(0, 1)), rtol=1e-3)


def test_rows_share_their_scaling_and_masks_and_categories_are_left_alone():
    space = {"rows": Box(0, 100, (2, 2)), "mask": Box(0, 1, (2,)), "kind": Discrete(9)}
    seen = {"rows": np.array([[0.0, 7], [100, 7]]), "mask": np.ones(2), "kind": np.int32(8)}
    scaled = include(Scaler.for_space(space), jax.tree.map(lambda leaf: leaf[None], seen))(seen)
    assert scaled["rows"].tolist() == [[-1, 0], [1, 0]]
    assert scaled["mask"].tolist() == [1, 1] and scaled["kind"] == 8
