import pytest

import jaxsim
from jaxsim import agents
from jaxsim.envs.grid.go_right import GoRight
from jaxsim.search import MCTS, Lookahead, Minimax

ENV = jaxsim.make("connect_four")


@pytest.mark.parametrize(
    ("name", "agent"),
    [
        ("random", agents.Random()),
        ("greedy", Lookahead()),
        ("lookahead:3", Lookahead(depth=3)),
        ("minimax", Minimax(depth=8)),
        (" Minimax: 4", Minimax(depth=4)),
        ("mcts:256", MCTS(simulations=256)),
    ],
)
def test_makes_agents_by_name(name, agent):
    assert agents.make(name, ENV) == agent


def test_an_envs_own_strategy_wins():
    class Opinionated(GoRight):
        def strategies(self):
            return {"greedy": agents.Constant(1), "left": agents.Constant(0)}

    env = Opinionated()
    assert agents.make("greedy", env) == agents.make("best", env) == agents.Constant(1)
    assert agents.names(env) == ["best", "greedy", "left", "lookahead", "mcts", "random"]


def test_best_solves_an_env_that_has_no_strategy(key):
    env = GoRight()
    assert jaxsim.evaluate(env, agents.make("best", env), key, 8).mean == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("minmax:4", "Did you mean 'minimax'"),
        ("minimax:deep", "whole number after the colon"),
        ("minimax:0", "depth must be at least 1"),
        ("random:3", "only lookahead, minimax, mcts take one"),
        (3, "must be text"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(jaxsim.InputError, match=message):
        agents.make(name, ENV)
