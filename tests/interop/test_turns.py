import copy
import functools
import importlib
import sys
import types

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence

import jaxsim
from jaxsim.interop import from_pgx, to_pettingzoo
from tests.interop.toys import Countdown


@pytest.fixture
def load(monkeypatch):
    """PettingZoo's checkers import its games, which import pygame but use it only to draw."""
    monkeypatch.setitem(sys.modules, "pygame", types.ModuleType("pygame"))
    return lambda name: importlib.import_module(f"pettingzoo.{name}")


@pytest.mark.filterwarnings("ignore:Observation numpy array is all zeros")  # the empty board
@pytest.mark.filterwarnings("ignore::DeprecationWarning:pettingzoo")
@pytest.mark.parametrize("name", ["connect_four", "go_right"])
def test_pettingzoos_checkers_pass(name, load, capsys):
    checks, make = load("test"), functools.partial(to_pettingzoo, name)
    checks.api_test(make(), num_cycles=200)
    checks.seed_test(make)
    checks.render_test(make)
    assert "Passed API test" in capsys.readouterr().out


def test_connect_four_plays_as_pettingzoos_own_does(load):
    ours, theirs = to_pettingzoo("connect_four"), load("classic.connect_four.connect_four").env()
    assert ours.observation_spaces == theirs.observation_spaces
    rng, winners = np.random.default_rng(0), set()
    for _ in range(20):
        ours.reset(), theirs.reset()
        for agent in theirs.agent_iter():
            assert ours.agent_selection == agent
            assert ours.last()[1:] == theirs.last()[1:]
            seen, reward, ended, _, _ = theirs.last()
            for each in theirs.agents:
                views = [env.observe(each) for env in (ours, theirs)]
                assert data_equivalence(*(view["observation"] if ended else view for view in views))
            winners |= {agent} if reward == 1 else set()
            action = None if ended else rng.choice(np.flatnonzero(seen["action_mask"]))
            ours.step(action), theirs.step(action)
        assert not ours.agents
    assert winners == {"player_0", "player_1"}


def test_a_waiting_player_is_not_shown_the_others_cards():
    env = to_pettingzoo(from_pgx("kuhn_poker"))
    env.reset(seed=0)
    own = env.observe("player_0")["observation"]
    assert own.any() and not env.observe("player_1")["observation"].any()
    env.step(0)
    assert np.array_equal(env.observe("player_0")["observation"], own)
    assert env.observe("player_1")["observation"][:3].argmax() != own[:3].argmax()


def test_a_time_limit_truncates_both_players_and_a_copy_goes_on_alone():
    env = to_pettingzoo("connect_four", max_steps=2)
    env.reset()
    env.step(0)
    other = copy.deepcopy(env)
    other.step(1)
    assert list(other.truncations.values()) == [True, True]
    assert not any(other.terminations.values())
    assert env.position == env.rules.from_moves("1")


def test_bad_moves_are_refused():
    env = to_pettingzoo(Countdown())
    with pytest.raises(ResetNeeded):
        env.agent_iter()
    while env.reset() or env.position != 1:
        pass
    for action, words in (2, "illegal"), (3, "outside"), (None, "dtype"):
        with pytest.raises(jaxsim.InputError, match=words):
            env.step(action)
