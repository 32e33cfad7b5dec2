import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsim
from jaxsim import play
from jaxsim.agents import Constant, Random
from jaxsim.play import foresight, session
from jaxsim.search import Lookahead
from tests.core.toys import Clock, Countdown


class Dice(jaxsim.Env):
    """Guess a die that was rolled before. A guess pays by its error, and luck adds to that."""

    max_steps = 9
    action_space = jaxsim.Discrete(6)
    observation_space = jaxsim.Discrete(6)

    def init(self, key):
        return jaxsim.random.randint(key, 6)

    def act(self, state, action):
        return action, -abs(state - action) // 2

    def chance(self, afterstate, key):
        roll = jaxsim.random.randint(key, 6)
        return roll, roll * (afterstate % 2)

    def terminal(self, state):
        return False

    def observe(self, state):
        return state


class Superstitious(jaxsim.PyTree):
    """Draws a lucky number, moves it by each reward and by luck, and guesses near it."""

    lucky: jax.Array

    def reset(self, env, key):
        return self.replace(lucky=jaxsim.random.randint(key, 6))

    def update(self, env, state, action, reward, next_state, key):
        shift = reward.astype(jnp.int32) + next_state + jaxsim.random.randint(key, 3)
        return self.replace(lucky=self.lucky + shift)

    def __call__(self, env, state, key):
        return (self.lucky + jaxsim.random.randint(key, 2)) % 6


def guess_again(env, afterstate):
    return env.act(afterstate, jnp.int32(5))[1] * 0.75


@pytest.mark.parametrize(
    "agent",
    [Superstitious(lucky=np.int32(0)), Lookahead(value=guess_again, samples=1)],
    ids=["memory", "search"],
)
def test_a_game_is_that_episode_of_evaluate(agent, key):
    expected = jaxsim.evaluate(Dice(), agent, key, 4, final_states=True, devices=1)
    games = [play.record(Dice(), agent, key, episode=episode) for episode in range(4)]
    assert [game.score for game in games] == expected.returns.tolist()
    assert [game.state for game in games] == expected.states.tolist()
    assert len(set(expected.returns)) > 1
    assert all(game.truncated and not game.terminated and game.length == 9 for game in games)


def test_only_a_small_search_of_one_step_shares_its_afterstates():
    assert foresight.suits(Dice(), Lookahead(), np.int32(0))
    assert not foresight.suits(Dice(), Lookahead(depth=2), np.int32(0))
    assert not foresight.suits(Dice(), Lookahead(), np.zeros(2**20, np.int8))


def test_a_game_against_an_opponent_is_that_game_of_match(key):
    env = jaxsim.make("connect_four")
    expected = jaxsim.match(env, Random(), Constant(3), key, 5, devices=1)
    games = [play.record(env, Random(), key, opponent=Constant(3), episode=n) for n in range(3)]
    assert [game.length for game in games] == expected.lengths[::2].tolist()
    assert [game.score for game in games] == expected.returns[::2].tolist()
    assert set(map(int, games[0].actions[1::2])) == {3}


def test_replaying_the_actions_gives_the_same_game(key):
    game = play.record(Dice(), Random(), key)
    again = play.replay(Dice(), game.actions, key)
    assert again.moments == game.moments
    assert play.replay(Dice(), game.actions, jax.random.key(1)).moments != game.moments


def test_replay_names_the_move_that_cannot_be_made(key):
    with pytest.raises(jaxsim.InputError, match=r"actions\[6\]: 1 is not a legal move"):
        play.replay(jaxsim.make("connect_four"), [0] * 7, key)
    with pytest.raises(jaxsim.InputError, match=r"actions\[4\]: The game is over after 4 steps"):
        play.replay(jaxsim.make("go_right"), [1] * 5, key)
    with pytest.raises(jaxsim.InputError, match=r"actions\[0\]: action holds 2"):
        play.replay(jaxsim.make("go_right"), [2], key)
    with pytest.raises(jaxsim.InputError, match="keeps none"):
        play.replay(jaxsim.make("go_right"), None, key)


@given(st.integers(1, 60), st.integers(1, 12))
def test_a_long_game_keeps_evenly_spaced_states_and_every_action(steps, keep):
    game = play.record(Clock(), Constant(2), jax.random.key(0), max_steps=steps, keep=keep)
    *kept, last = (moment.step for moment in game.moments)
    assert min(steps, keep) / 2 <= len(kept) <= keep
    assert (kept[0], last, len(game.actions)) == (0, steps, steps)
    assert len(set(np.diff(kept))) <= 1
    assert all(each.state == each.step == each.score / 2 for each in game.moments)


def test_an_endless_game_is_cut_off_within_its_memory(key, monkeypatch):
    monkeypatch.setattr(session, "ENDLESS_STEPS", 50)
    monkeypatch.setattr(session, "_KEPT_BYTES", 64)
    game = play.record(Clock(), Constant(2), key)
    assert game.summary == "score 100 after 50 steps (the limit)"
    assert len(game.moments) <= 9


def test_a_game_that_is_over_at_the_start(key):
    game = play.record(Countdown(longest=1), Random(), key)
    assert (game.length, game.terminated, game.actions) == (0, True, [])


def test_a_coefficient_can_change_during_a_game_but_a_size_cannot(key):
    game = play.Session(Countdown(longest=1000), Random(), key)
    game.step()
    before = game.now.score
    game.adjust(scale=0.0)
    game.step()
    assert game.now.score == before > 0
    with pytest.raises(jaxsim.InputError, match="longest"):
        game.adjust(longest=3)


def test_bad_players_are_refused(key):
    with pytest.raises(jaxsim.InputError, match="game for two"):
        play.record(Dice(), Random(), key, opponent=Random())
    with pytest.raises(jaxsim.InputError, match=r"agents\.make"):
        play.record(Dice(), "greedy", key)
    with pytest.raises(jaxsim.InputError, match="A person is to move"):
        play.record(Dice(), "human", key)
