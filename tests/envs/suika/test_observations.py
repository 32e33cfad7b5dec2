import math

import jax
import numpy as np
import pytest

import jaxsim
from benchmarks.pymunk_suika import Rules
from jaxsim.core.spaces import misfit
from jaxsim.envs.suika import palette

BOARD = [(6, 60.0, 46.0), (1, 200.0, 15.0), (3, 300.0, 24.0)]
RADII = Rules().radii


def observe(kind, **settings):
    env = jaxsim.make("suika", observation=kind, slots=8, **settings)
    observation = jax.jit(env.observe)(env.from_fruits(BOARD, current=1, next=3))
    assert misfit(env.observation_space, observation, kind) is None
    return jax.device_get(observation)


def levels_by_pixel(height, width):
    shown = [*BOARD, (1, 180, 440), (3, 320, 440)]
    levels = np.full((height, width), -1)
    for row, column in np.ndindex(height, width):
        point = (column + 0.5) * 360 / width, (height - row - 0.5) * 480 / height
        for level, *centre in shown:
            if math.dist(point, centre) < RADII[level]:
                levels[row, column] = level
    return levels


def test_the_fruit_table():
    seen = observe("fruits")
    rows = [(x / 360, y / 400, RADII[k] / 88, k / 10, k == 1, k == 3) for k, x, y in BOARD]
    np.testing.assert_allclose(seen["fruits"], rows + [(0,) * 6] * 5, rtol=1e-6)
    assert seen["mask"].tolist() == [True] * 3 + [False] * 5
    assert (seen["current"], seen["next"]) == (1, 3)


def test_columns_match_lowering_the_fruit_until_it_touches():
    for column, features in enumerate(observe("columns")):
        x, y, touched = 15 + 330 * column / 31, 440.0, []
        while y > 15 and not touched:
            y -= 0.1
            touched = [k for k, *centre in BOARD if math.dist((x, y), centre) < 15 + RADII[k]]
        assert features[0] * 400 == pytest.approx(y + 15, abs=0.11)
        assert (features[4], features[6], features[7]) == (
            not touched,
            touched == [1],
            touched == [3],
        )


@pytest.mark.parametrize("size", [(96, 72), (40, 50)])
def test_channels(size):
    levels = levels_by_pixel(*size)
    planes = np.stack([(levels + 1) / 11, levels == 1, levels == 3], axis=-1)
    np.testing.assert_allclose(observe("channels", image_size=size), planes, rtol=1e-6)


def test_a_plane_for_each_level():
    expected = levels_by_pixel(96, 72)[..., None] == np.arange(11)
    np.testing.assert_array_equal(observe("levels"), expected)


def test_rgb_shows_the_fruits_and_the_line():
    picture, levels = observe("rgb"), levels_by_pixel(96, 72)
    np.testing.assert_array_equal(
        picture[levels >= 0], np.array(palette.FRUITS)[levels[levels >= 0]]
    )
    assert palette.LINE in map(tuple, picture[15:17, 0])
    assert tuple(picture[40, 0]) == palette.BACKGROUND
