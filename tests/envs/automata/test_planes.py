import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.envs.automata import planes
from tests.envs.automata import oracle


@pytest.mark.parametrize(("height", "width"), [(1, 1), (2, 129), (16, 16), (9, 31), (257, 2)])
@pytest.mark.parametrize("edges", ["wrap", "open"])
def test_neighbours_agree_with_scipy_however_rows_fall_across_words(height, width, edges):
    envs = [
        jaxsim.make("forest_fire", height=height, width=width, edges=edges, neighbours=neighbours)
        for neighbours in (4, 8)
    ]

    def exposed(cells):
        return [planes.unpack(env, planes.beside(env, planes.pack(env, cells))) for env in envs]

    grids = np.random.default_rng(0).random((64, height, width)) < 0.1
    for env, found in zip(envs, jax.jit(jax.vmap(exposed))(grids), strict=True):
        expected = [oracle.count_around(grid, env.neighbours, edges) > 0 for grid in grids]
        np.testing.assert_array_equal(found, expected)
