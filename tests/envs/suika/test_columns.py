import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsim
from jaxsim.core.spaces import misfit

ENV = jaxsim.make("suika", observation="columns", slots=8)
SLOPE, NEAR_EQUAL, REST_HEIGHT, ROLL = 10, 12, 18, 19
BURIED, MERGES, CHAINS, CHAINS_TWICE, TWIN, PUSH = range(23, 29)
_observe = jax.jit(ENV.observe)


def observe(fruits, current):
    return np.asarray(_observe(ENV.from_fruits(fruits, current)))


def test_a_fruit_is_expected_to_roll_off_a_slope_into_its_equal():
    # Column 15 lands on the melon's right shoulder, far above the strawberry.
    seen = observe([(9, 140, 76), (1, 245, 15)], current=1)
    assert seen[15, NEAR_EQUAL] == 0
    assert seen[15, MERGES] == pytest.approx(1)
    assert seen[15, ROLL] * 360 == pytest.approx(245 - (15 + 330 * 15 / 31), abs=22)
    assert seen[8, MERGES] == 0
    assert seen[8, REST_HEIGHT] * 400 == pytest.approx(30)


def test_a_chain_needs_the_next_levels_beside_the_merge():
    lone, pair = [(0, 11, 11)], [(0, 11, 11), (1, 37, 15)]
    chains = [observe(board, 0)[0, [CHAINS, CHAINS_TWICE]] for board in (lone, pair)]
    np.testing.assert_array_equal(chains, [[0, 0], [1, 0]])
    assert observe([*pair, (2, 72, 20)], 0)[0, CHAINS_TWICE] > 0.6


def test_a_push_is_toward_or_away_from_the_struck_fruits_twin():
    seen = observe([(5, 100, 39), (5, 208, 39)], current=0)
    assert seen[[6, 10], TWIN] == pytest.approx(1 - 30 / 60)
    assert seen[6, PUSH] > 0 > seen[10, PUSH]


def test_burying_counts_the_levels_between():
    seen = observe([(3, 24, 24), (0, 59, 11), (3, 94, 24)], current=4)
    assert seen[3, BURIED] * 5 == pytest.approx(4)
    assert seen[20, BURIED] == 0


@given(st.integers(0, 2**32 - 1), st.integers(0, 7), st.integers(0, 4))
def test_a_mirrored_board_gives_mirrored_columns(seed, count, current):
    rng = np.random.default_rng(seed)
    board = [(int(rng.integers(8)), *rng.uniform(55, 305, 2).tolist()) for _ in range(count)]
    seen = observe(board, current)
    assert misfit(ENV.observation_space, seen, "columns") is None
    mirrored = observe([(level, 360 - x, y) for level, x, y in board], current)[::-1].copy()
    mirrored[:, SLOPE] *= -1
    np.testing.assert_allclose(mirrored, seen, atol=2e-3)
