import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsim

ENV = jaxsim.make("connect_four")
LINES = np.array(
    [
        [(row + down * i) * 7 + column + across * i for i in range(4)]
        for row, column in itertools.product(range(6), range(7))
        for down, across in [(0, 1), (1, 0), (1, 1), (1, -1)]
        if row + 3 * down < 6 and 0 <= column + 3 * across < 7
    ]
)
LANES = 4096
step = jax.jit(ENV.step)


@jax.jit
def children(states):
    def expand(state):
        following, _ = jax.vmap(ENV.act, (None, 0))(state, np.arange(7))
        return following, ENV.legal(state) & ~ENV.terminal(state)

    following, allowed = jax.vmap(expand)(states)
    return following, jax.vmap(jax.vmap(ENV.position_key))(following), allowed


def test_matches_the_published_counts_of_positions_and_of_move_sequences(key):
    states, paths = jax.tree.map(lambda leaf: np.asarray(leaf)[None], ENV.init(key)), np.ones(1)
    positions, sequences = [], []
    for _ in range(9):
        following, keys, allowed = jax.device_get(children(states))
        _, first, same = np.unique(keys[allowed].view(np.uint64).ravel(), True, True)
        paths = np.bincount(same, np.broadcast_to(paths[:, None], allowed.shape)[allowed])
        states = following._make(leaf[allowed][first] for leaf in following)
        positions.append(len(first))
        sequences.append(paths.sum())
    assert positions == [7, 49, 238, 1120, 4263, 16422, 54859, 184275, 558186]
    assert sequences[6:] == [823536, 5673234, 39394572]


@pytest.fixture(scope="module")
def games():
    agent, key = jaxsim.agents.Random(), jax.random.key(0)
    return jax.device_get(jaxsim.rollout(ENV, agent, key, envs=LANES, steps=128))


def test_random_games_follow_the_rules_on_a_plain_grid(games):
    grid, mover = np.zeros((LANES, 6, 7), np.int8), np.ones((LANES, 1, 1), np.int8)
    lane, lines_seen, draws = np.arange(LANES), np.zeros(69, bool), 0
    for time, column in enumerate(games.action):
        grid[lane, (grid[lane, :, column] == 0).sum(axis=1) - 1, column] = mover.ravel()
        complete = (grid == mover).reshape(LANES, 42)[:, LINES].all(axis=2)
        won, full = complete.any(axis=1), grid.all(axis=(1, 2))
        seen = np.stack([grid == 3 - mover, grid == mover], axis=-1)
        np.testing.assert_array_equal(games.final_observation[time], seen)
        np.testing.assert_array_equal(games.terminated[time], won | full)
        np.testing.assert_array_equal(games.reward[time], won)
        lines_seen |= complete.any(axis=0)
        draws += np.sum(full & ~won)
        mover = 3 - mover
        grid[won | full], mover[won | full] = 0, 1
    assert lines_seen.all()
    assert draws > 0


def test_a_win_on_the_last_cell_is_a_win(games):
    full = games.final_observation.sum(axis=(2, 3, 4)) == 42
    end, lane = np.argwhere(full & (games.reward == 1))[0]
    state = ENV.from_moves(games.action[end - 41 : end + 1, lane])
    grid = np.asarray(ENV.grid(state))
    assert (grid.ravel()[LINES] == 2).all(axis=1).any()
    assert ENV.render(state).endswith("O wins")


@given(st.lists(st.integers(0, 6), max_size=42))
def test_legal_columns_and_turns_follow_from_the_moves(columns):
    state, played = ENV.from_moves(""), []
    for column in columns:
        if played.count(column) < 6 and not ENV.terminal(state):
            state, _ = step(state, column, jax.random.key(0))
            played.append(column)
    assert list(ENV.legal(state)) == [played.count(column) < 6 for column in range(7)]
    assert ENV.player(state) == len(played) % 2
    assert ENV.from_moves("".join(str(column + 1) for column in played)) == state


@pytest.mark.parametrize("action", [0, -1, -7, 7, 8, 2**31 - 1])
def test_a_full_or_missing_column_forfeits(action, key):
    before = ENV.from_moves("1111112")
    after, reward = step(before, action, key)
    assert (reward, ENV.terminal(after)) == (-1, True)
    np.testing.assert_array_equal(ENV.grid(after), ENV.grid(before))
    assert ENV.render(after).endswith("X wins by forfeit")


def test_moves_read_the_same_however_they_are_typed():
    for moves in " 4 4 5 3\r\n", "4,4,5,3", "5344", [3, 3, 4, 2], np.array([3, 3, 4, 2]):
        same = np.array_equal(*(ENV.position_key(ENV.from_moves(m)) for m in (moves, "4453")))
        assert same, moves
    assert ENV.render(ENV.from_moves("4453")).splitlines()[-4:] == [
        ". . . O . . .",
        ". . O X X . .",
        "1 2 3 4 5 6 7",
        "X to move",
    ]


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ("4403", "'0' in '4403' is no column.*1 to 7"),
        ("1111111", "Move 7 of '1111111' is into a full column"),
        ("12121212", "ends at move 7"),
        ([3, 7], "move 2 must be at most 6"),
        ([1.5], "whole number"),
        (4453, "text such as '4453'"),
    ],
)
def test_bad_moves_are_named(moves, message):
    with pytest.raises(jaxsim.InputError, match=message):
        ENV.from_moves(moves)
