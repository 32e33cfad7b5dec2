import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsim
from benchmarks.pymunk_suika import Rules
from jaxsim.envs.suika import appraisal

ENV, RULES = jaxsim.make("suika"), Rules()
NEAR_EQUAL, IN_BETWEEN, OPEN_ABOVE = 18, 23, 28
_features = jax.jit(appraisal.features)


def read(fruits):
    return jax.device_get(_features(ENV, ENV.from_fruits(fruits, current=1)))


def scattered(seed, count):
    rng = np.random.default_rng(seed)
    return [(int(rng.integers(8)), *rng.uniform(55, 305, 2).tolist()) for _ in range(count)]


@given(st.integers(0, 2**32 - 1), st.integers(0, 45))
def test_mirroring_and_reordering_change_nothing(seed, count):
    board = scattered(seed, count)
    seen, mirrored = read(board), read([(level, 360 - x, y) for level, x, y in board[::-1]])
    assert seen["mask"].sum() == min(count, appraisal.ROWS)
    assert seen["board"][:11].sum() == count
    for name in seen:
        np.testing.assert_allclose(mirrored[name], seen[name], atol=2e-3, equal_nan=False)


def test_rows_hold_the_nearest_equal_fruit_highest_first():
    board = sorted(scattered(0, 20), key=lambda fruit: -fruit[2] - RULES.radii[fruit[0]])
    for fruit, row in zip(board, read(board)["fruits"], strict=False):
        equals = [other for other in board if other[0] == fruit[0] and other is not fruit]
        gaps = [math.dist(fruit[1:], other[1:]) - 2 * RULES.radii[fruit[0]] for other in equals]
        assert row[:11].argmax() == fruit[0]
        assert row[NEAR_EQUAL] == pytest.approx(12 / (12 + max(min([400, *gaps]), 0)), rel=1e-4)


def test_a_fruit_can_be_walled_off_or_covered():
    pair = [(1, 100, 15), (1, 260, 15)]
    assert read(pair)["fruits"][0, [IN_BETWEEN, OPEN_ABOVE]].tolist() == [0, 1]
    assert read([*pair, (6, 180, 46)])["fruits"][1, IN_BETWEEN] > 0.3
    assert read([pair[0], (6, 100, 76)])["fruits"][1, OPEN_ABOVE] == 0


def test_a_merge_pays_what_the_pair_was_owed_less_what_the_new_fruit_is():
    owed = np.asarray(appraisal.points_owed(ENV, np.array([*range(11), -1])))
    np.testing.assert_allclose(2 * owed[:-1] - owed[1:], RULES.points, rtol=1e-6)
    assert owed[-1] == 0
    assert appraisal.points_a_drop(ENV) == pytest.approx(owed[:5].mean())
