import jax
import numpy as np
import pytest
from scipy import ndimage

import jaxsim
from tests.envs.grid import oracle


def many(env, key, count):
    states = jax.jit(jax.vmap(env.init))(jax.random.split(key, count))
    return np.asarray(jax.vmap(env.tiles)(states))


@pytest.mark.parametrize(("height", "width"), [(5, 5), (9, 9), (7, 21)])
def test_thousands_of_mazes_have_one_path_between_any_two_cells(height, width, key):
    tiles = many(jaxsim.make("maze", height=height, width=width), key, 3000)
    free = tiles != 1
    assert np.all(tiles[:, 1, 1] == 0)
    assert np.all((tiles == 2).sum(axis=(1, 2)) == 1) and np.all(tiles[:, -2, -2] == 2)
    assert not free[:, [0, -1]].any() and not free[:, :, [0, -1]].any()
    # Connected, with one door fewer than rooms: a tree.
    assert all(ndimage.label(maze)[1] == 1 for maze in free)
    assert np.all(free.sum(axis=(1, 2)) == 2 * (height // 2) * (width // 2) - 1)


def test_mazes_vary(key):
    assert len(np.unique(many(jaxsim.make("maze", height=13, width=13), key, 500), axis=0)) > 490


def test_shortest_path_earns_what_value_iteration_says(key):
    env = jaxsim.make("maze")
    agent = jaxsim.agents.make("shortest_path", env)
    result = jaxsim.evaluate(env, agent, key, 8, final_states=True)
    for tiles, earned in zip(env.tiles(result.states), result.returns, strict=True):
        rows = ["".join(".#G"[tile] for tile in row) for row in tiles.tolist()]
        values = oracle.action_values(rows, 0, 40, (-0.1, 1, 0))
        assert earned == pytest.approx(values[-1, 1, 1].max(), abs=1e-5)


def test_an_even_side_is_refused():
    with pytest.raises(jaxsim.InputError, match=r"width must be odd.*10\. Use 9"):
        jaxsim.make("maze", width=10)
