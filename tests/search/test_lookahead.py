import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsim
from jaxsim.search import Lookahead, action_values, limits
from tests.search.games import Aim, Bandit, Toy, assert_solved, over_keys, random_tree, solve

START = np.int32(0)


class Scaled(jaxsim.PyTree):
    scale: float

    def __call__(self, env, afterstate):
        return self.scale * afterstate


@pytest.mark.parametrize("depth", [1, 2, 4])
@given(seed=st.integers(0, 10**6), players=st.integers(1, 2), losses=st.sampled_from([0, 0.3]))
def test_matches_plain_recursion(depth, seed, players, losses):
    tree = random_tree(seed, players, losses)
    values = Lookahead(depth=depth).action_values(tree, START, jax.random.key(0))
    assert_solved(np.asarray(values), tree, depth)


def test_adds_the_mean_of_the_same_draws_to_every_action(key):
    env = Bandit(sure=np.float32([0, 0.25, 0]), odds=np.float32([0.5, 0.5, 0.9]))
    values = action_values(env, START, key, samples=4096)
    np.testing.assert_allclose(values, [0.5, 0.75, 0.9], atol=0.03)
    assert values[1] - values[0] == 0.25


def test_breaks_ties_evenly():
    env = Bandit(sure=np.float32([1, 0, 1, 1]), odds=np.zeros(4, np.float32))
    counts = np.bincount(over_keys(Lookahead(), env, START, 3000))
    np.testing.assert_allclose(counts, [1000, 0, 1000, 1000], rtol=0.1)


def test_adds_the_weighted_value_unless_the_episode_ends(key):
    env, agent = jaxsim.make("go_right"), Lookahead(value=Scaled(scale=2.0), value_weight=0.5)
    np.testing.assert_allclose(agent.action_values(env, np.int32(1), key), [-0.1, 1.9])
    np.testing.assert_allclose(agent.action_values(env, np.int32(3), key), [1.9, 1.0])
    deeper = agent.replace(depth=2, value=lambda env, afterstate: 2.0 * afterstate)
    np.testing.assert_allclose(deeper.action_values(env, np.int32(1), key), [0.8, 2.8], rtol=1e-6)


def test_a_value_of_nan_ranks_last_but_above_illegal_moves(key):
    agent = Lookahead(value=lambda env, afterstate: jnp.where(afterstate == 0, jnp.nan, -5.0))
    values = agent.action_values(jaxsim.make("go_right"), np.int32(1), key)
    assert -np.inf < values[0] < values[1]


@given(seed=st.integers(0, 10**6))
def test_the_beam_follows_only_the_best_legal_moves(seed):
    tree = random_tree(seed)
    values = Lookahead(depth=2, beam=2).action_values(tree, START, jax.random.key(seed))
    shallow, deep = solve(tree, 0, 1), solve(tree, 0, 2)
    followed = np.flatnonzero(np.isfinite(values))
    assert sorted(shallow[action] for action in followed) == sorted(shallow.values())[-2:]
    np.testing.assert_allclose(values[followed], [deep[a][1] for a in followed], atol=1e-4)


class Doors(Toy):
    """Two moves. The first is a door, and the second pays 1 only behind the last door."""

    doors: int

    @property
    def action_space(self):
        return jaxsim.Discrete(self.doors)

    def act(self, state, action):
        return jnp.where(state == 0, action + 1, -1), state == self.doors

    def terminal(self, state):
        return state < 0


class Threat(Doors):
    """The second move is the opponent's, and wins unless the first was the last door."""

    def act(self, state, action):
        return super().act(state, action)[0], (state > 0) & (state < self.doors)

    def player(self, state):
        return (state > 0).astype(jnp.int32)


@pytest.mark.parametrize("env", [Doors(doors=30), Threat(doors=60)], ids=repr)
def test_the_default_beam_drops_no_move_of_a_small_tree_or_a_game_for_two(env):
    assert set(over_keys(Lookahead(depth=2), env, START, 16)) == {env.doors - 1}


def test_the_default_beam_narrows_a_large_tree():
    assert Lookahead(depth=2).positions(Doors(doors=60)) == 60 + 8 * 60
    with pytest.raises(jaxsim.InputError, match="beam must be at least 1"):
        Lookahead(beam=0)


def test_chunks_change_nothing(monkeypatch, key):
    monkeypatch.setattr(limits, "_CPU_CHUNK_BYTES", 40)
    monkeypatch.setattr(limits, "_ACCELERATOR_CHUNK_BYTES", 40)
    agent = Lookahead(depth=3, samples=3)  # used nowhere else, so that it is traced afresh
    assert "scan" in str(jax.make_jaxpr(agent.action_values)(random_tree(0), START, key))
    for seed in range(10):
        tree = random_tree(seed, losses=0.2)
        assert_solved(np.asarray(agent.action_values(tree, START, key)), tree, 3)


def test_continuous_candidates_leave_no_wide_gap(key):
    env, agent = Aim(space=jaxsim.Box(0, 1, ())), Lookahead(depth=2, candidates=50)
    np.testing.assert_array_equal(np.sort(agent.actions(env, key) * 50).astype(int), np.arange(50))
    assert np.abs(over_keys(agent, env, START, 64) - 0.3).max() < 0.02
    agent = agent.replace(depth=1)
    best = agent.action_values(env, START, key).argmax()
    assert agent(env, START, key) == pytest.approx(agent.actions(env, key)[best])


@pytest.mark.parametrize(
    ("space", "best", "tolerance"),
    [
        (jaxsim.MultiDiscrete([4, 5]), [0, 0], 0),
        (jaxsim.MultiDiscrete([40, 50]), [0, 0], 15),
        (jaxsim.Box([-np.inf, 0], [np.inf, 1]), [0.3, 0.3], 0.3),
    ],
)
def test_searches_other_action_spaces(space, best, tolerance, key):
    action = Lookahead(candidates=200)(Aim(space=space), START, key)
    assert action.dtype == space.dtype
    np.testing.assert_allclose(action, best, atol=tolerance)


def test_refuses_a_tree_that_is_too_large(key):
    env = jaxsim.make("go_right")
    with pytest.raises(jaxsim.InputError, match=r"depth=40.*2,199,023,255,550 positions.*Lower"):
        jaxsim.evaluate(env, Lookahead(depth=40), key)
    bandit = Bandit(sure=np.zeros(2, np.float32), odds=np.zeros(2, np.float32))
    with pytest.raises(jaxsim.InputError, match=r"GB of memory.*Lower samples"):
        action_values(bandit, START, key, samples=10**12)


def test_refuses_bad_settings(key):
    with pytest.raises(jaxsim.InputError, match="depth must be at least 1"):
        Lookahead(depth=0)
    with pytest.raises(jaxsim.InputError, match="takes one state"):
        action_values(jaxsim.make("go_right"), np.zeros(4, np.int32), key)
    with pytest.raises(jaxsim.InputError, match="value must be callable"):
        Lookahead(value=3.0)
    with pytest.raises(jaxsim.InputError, match=r"one number.*\(2,\)"):
        action_values(jaxsim.make("go_right"), START, key, value=lambda env, after: jnp.ones(2))
