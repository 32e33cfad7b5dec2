import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsim
from jaxsim.search import Lookahead, Minimax
from tests.search.games import assert_solved, random_tree

START = np.int32(0)
ENV = jaxsim.make("connect_four")


def stack(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


@pytest.mark.parametrize("depth", [3, 4])
@given(seed=st.integers(0, 10**6), players=st.integers(1, 2), losses=st.sampled_from([0, 0.2]))
def test_matches_plain_recursion_in_every_lane(depth, seed, players, losses):
    trees = [random_tree(seed + lane, players, losses) for lane in range(8)]
    search = jax.vmap(Minimax(depth=depth).action_values, (0, None, None))
    found = np.asarray(search(stack(trees), START, jax.random.key(0)))
    for values, tree in zip(found, trees, strict=True):
        assert_solved(values, tree, depth)


def test_pruning_changes_no_value_under_a_heuristic(key):
    def heuristic(env, afterstate):
        return (afterstate * 7 % 5) / 4

    trees = stack([random_tree(seed) for seed in range(64)])
    pruned, full = (
        jax.vmap(kind(depth=3, value=heuristic).action_values, (0, None, None))(trees, START, key)
        for kind in (Minimax, Lookahead)
    )
    np.testing.assert_array_equal(pruned, full)


def test_takes_the_faster_of_two_wins_and_the_slower_of_two_losses(key):
    agent = Minimax(depth=6)
    # Three in the bottom row, open at both ends: every move wins, but only columns 2 and 6 at once.
    values = agent.action_values(ENV, ENV.from_moves("334455"), key)
    np.testing.assert_allclose(values, 1, atol=1e-5)
    assert list(np.flatnonzero(values == values.max())) == [1, 5]
    # Blocking column 7 only puts off the loss to the open two in the bottom row.
    values = agent.action_values(ENV, ENV.from_moves("334473747"), key)
    np.testing.assert_allclose(values, -1, atol=1e-5)
    assert list(np.flatnonzero(values == values.max())) == [6]


def plies_left(moves, score):
    if score > 0:
        return 2 * (22 - score - len(moves) // 2) - 1
    return 2 * (22 + score - (len(moves) + 1) // 2) if score else 42 - len(moves)


@pytest.mark.parametrize("name", ["L1_R1", "L2_R1", "L3_R1"])
def test_gets_the_outcome_of_solved_positions(name, shared, key):
    lines = (shared / "connect_four" / f"Test_{name}.txt").read_text().splitlines()
    solved = [(moves, int(score)) for moves, score in map(str.split, lines)]
    solved = [case for case in solved if plies_left(*case) <= 6][:100]
    states = stack([ENV.from_moves(moves) for moves, _ in solved])
    values = jax.vmap(Minimax(depth=6).action_values, (None, 0, None))(ENV, states, key)
    assert len(solved) == 100
    np.testing.assert_array_equal(values.max(axis=1), [np.sign(score) for _, score in solved])


def test_refuses_a_tree_that_is_too_large(key):
    with pytest.raises(jaxsim.InputError, match=r"depth=40.*10\^18 positions.*Lower depth"):
        Minimax(depth=40)(ENV, ENV.init(key), key)
