import jax
import pytest

import jaxsim
from jaxsim.learn import Table
from jaxsim.learn.weights import spoil
from jaxsim.search import MCTS, Lookahead, Minimax

GO_RIGHT = jaxsim.make("go_right")


@pytest.mark.parametrize("searcher", [Lookahead, Minimax, MCTS])
def test_search_refuses_the_value_of_a_diverged_run(searcher, key):
    agent = searcher(value=spoil(Table.empty(GO_RIGHT, 8), True))
    with pytest.raises(jaxsim.InputError, match="the run that made it diverged"):
        jaxsim.evaluate(GO_RIGHT, agent, key)


def test_a_value_is_no_agent(key):
    with pytest.raises(jaxsim.InputError, match=r"Table takes \(env, afterstate\)"):
        jaxsim.evaluate(GO_RIGHT, Table.empty(GO_RIGHT, 8), key)
    jitted = jax.jit(lambda env, state, key: 1)
    assert jaxsim.evaluate(GO_RIGHT, jitted, key, 2).mean == pytest.approx(0.7)
