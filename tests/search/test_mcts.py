import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Constant
from jaxsim.search import MCTS
from tests.search.games import Aim, over_keys, random_tree, solve

START = np.int32(0)
ENV = jaxsim.make("connect_four")


def zero(env, afterstate):
    return 0.0


def test_many_simulations_find_the_best_move_of_a_small_game(key):
    trees = [random_tree(seed) for seed in range(40)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
    actions = jax.vmap(MCTS(simulations=2000), (0, None, None))(stacked, START, key)
    totals = [{action: score[1] for action, score in solve(t, 0, 4).items()} for t in trees]
    right = [row[int(a)] == max(row.values()) for row, a in zip(totals, actions, strict=True)]
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize("prior", [lambda env, state: 5.0 * (jnp.arange(7) == 2), Constant(2)])
def test_simulations_follow_the_prior(prior, key):
    agent = MCTS(simulations=32, prior=prior, value=zero)
    visits = agent.visits(ENV, ENV.init(key), key)
    assert visits.sum() == 32
    assert visits[2] >= 28


def test_blocks_a_loss_in_one_whatever_the_prior_says(key):
    assert (
        MCTS(simulations=8, prior=Constant(2), value=zero)(ENV, ENV.from_moves("12121"), key) == 0
    )


def test_the_value_is_that_of_the_player_who_has_just_moved():
    def holds_the_corner(env, afterstate):
        waiting, moved = env.observe(afterstate)[5, 0].astype(jnp.float32)
        return (moved - waiting) / 2

    for moves in "", "4":
        assert set(over_keys(MCTS(value=holds_the_corner), ENV, ENV.from_moves(moves), 8)) == {0}


def test_searches_continuous_actions():
    actions = over_keys(MCTS(candidates=16, value=zero), Aim(space=jaxsim.Box(0, 1, ())), START, 32)
    assert np.median(np.abs(actions - 0.3)) < 0.1


def test_refuses_a_tree_that_cannot_fit(key):
    with pytest.raises(jaxsim.InputError, match=r"2,000,000,001 nodes.*GB.*Lower simulations"):
        jaxsim.evaluate(ENV, MCTS(simulations=2 * 10**9), key)


def test_refuses_a_bad_prior(key):
    with pytest.raises(jaxsim.InputError, match="prior must be callable"):
        MCTS(prior=[1, 2])
    with pytest.raises(jaxsim.InputError, match=r"logits of shape \(7,\).*\(3,\)"):
        MCTS(prior=lambda env, state: jnp.zeros(3))(ENV, ENV.init(key), key)
    with pytest.raises(jaxsim.InputError, match="needs Discrete"):
        MCTS(prior=zero)(Aim(space=jaxsim.Box(0, 1, ())), START, key)
