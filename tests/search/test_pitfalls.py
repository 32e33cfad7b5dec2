"""Mistakes that other searchers have shipped, tested on each of ours."""

import pickle
import re

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.search import MCTS, Lookahead, Minimax
from tests.search.games import BRANCHES, NODES, Guess, Tree

START = np.int32(0)
ENV = jaxsim.make("connect_four")
SEARCHERS = [Lookahead(depth=3), Minimax(depth=3), MCTS()]
KEYS = 64

pytestmark = pytest.mark.parametrize("agent", SEARCHERS, ids=lambda agent: type(agent).__name__)


@jax.jit
def search(agent, env, state):
    """The best actions and the values, under many keys."""
    keys = jax.random.split(jax.random.key(0), KEYS)
    values = jax.vmap(lambda key: agent.action_values(env, state, key))(keys)
    return jax.vmap(jaxsim.random.argmax)(keys, values, values > -np.inf), values


def tree(**changes):
    """One player's game that pays nothing, with some nodes' entries changed."""
    tables = {
        "pays": np.zeros(NODES, np.float32),
        "opens": np.ones(NODES, bool),
        "ends": np.arange(NODES) >= NODES // BRANCHES,
        "loses": np.zeros(NODES, bool),
        "movers": np.zeros(NODES, np.int32),
    }
    for name, entries in changes.items():
        tables[name][list(entries)] = list(entries.values())
    return Tree(**tables)


def test_takes_a_win_in_one_and_blocks_a_loss_in_one_from_either_seat(agent):
    for moves, right in {"121212": {0}, "1212127": {1}, "12121": {0}, "721212": {1}}.items():
        assert set(np.asarray(search(agent, ENV, ENV.from_moves(moves))[0])) == right, moves
    # Every move wins here, but only these two at once.
    assert set(np.asarray(search(agent, ENV, ENV.from_moves("334455"))[0])) == {1, 5}


def test_credits_no_illegal_move_at_any_depth(agent):
    illegal = [3, 4, 16]  # the third move; below the first; and further below the first
    env = tree(pays=dict.fromkeys(illegal, 100) | {2: 1}, opens=dict.fromkeys(illegal, False))
    actions, values = search(agent, env, START)
    np.testing.assert_allclose(values, [[0, 1, -np.inf]] * KEYS, atol=1e-5)
    assert np.all(actions == 1)


def test_stays_finite_with_one_legal_action(agent):
    opens = {node: node % BRANCHES == 2 for node in range(NODES)}
    actions, values = search(agent, tree(opens=opens, pays={2: -3}), START)
    np.testing.assert_allclose(jax.nn.softmax(values), [[0, 1, 0]] * KEYS)
    assert np.all(values[:, 1] == -3)
    assert np.all(actions == 1)


def test_counts_nothing_past_the_end(agent):
    env = tree(ends={1: True, 7: True}, pays={2: 1} | dict.fromkeys([4, 5, 6, 22, 23, 24], 100))
    np.testing.assert_allclose(search(agent, env, START)[1], [[0, 1, 0]] * KEYS, atol=1e-5)
    assert np.all(search(agent, env, np.int32(1))[1] == 0)


def test_avoids_a_lost_move_whatever_it_pays_unless_all_are(agent):
    env = tree(pays={1: 100, 2: -1, 3: -2}, loses={1: True}, ends={1: True})
    actions, values = search(agent, env, START)
    assert np.all(actions == 1)
    assert np.all(values[:, 0] == -np.inf)
    doomed = dict.fromkeys([1, 2, 3], True)
    assert np.all(search(agent, tree(pays={3: 1}, loses=doomed, ends=doomed), START)[0] == 2)


def test_cannot_foresee_the_real_draws(agent, key):
    """Not even when it is handed the very key that the env will use."""
    env = Guess()

    def call(key):
        values = agent.action_values(env, START, key)
        return values, env.step(START, values.argmax(), key)[0] == 4

    values, right = jax.jit(jax.vmap(call))(jax.random.split(key, 1000))
    assert right.mean() == pytest.approx(0.5, abs=0.05)
    # Each value is a mean over four tosses, which is neither one toss nor the luckiest.
    assert values.mean() == pytest.approx(0.5, abs=0.05)
    assert values.std() == pytest.approx(0.25, abs=0.07)


def test_keeps_its_types_with_x64(agent, key):
    with jax.enable_x64():
        for env in ENV, Guess():
            action = jax.eval_shape(agent.__call__, env, env.init(key), key)
            values = jax.eval_shape(agent.action_values, env, env.init(key), key)
            assert (action.dtype, values.dtype) == (np.int32, np.float32)


def test_lowers_for_accelerators_with_no_host_callback(agent, key):
    run = jax.jit(lambda key: pickle.loads(pickle.dumps(agent))(ENV, ENV.init(key), key))
    exported = jax.export.export(run, platforms=["cuda", "tpu"])(key)
    assert not re.search(r"custom_call @\w*callback", exported.mlir_module())
