import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Constant

ENV = jaxsim.make("connect_four")


def test_every_pair_meets_and_the_table_adds_up(key):
    entrants = {"stubborn": Constant(0), "dice": "random", "careful": "minimax:2"}
    table = jaxsim.tournament(ENV, entrants, key, games=60)
    assert table.index[0] == "careful"
    assert table.score.is_monotonic_decreasing
    assert list(table.wins + table.draws + table.losses) == [120] * 3
    assert table.wins.sum() == table.losses.sum()
    assert np.all((table.low < table.score) & (table.score <= table.high))
    between = table.filter(like="vs ").to_numpy()
    np.testing.assert_allclose(between + between.T, np.where(np.eye(3), np.nan, 1))
    np.testing.assert_allclose(np.nanmean(between, axis=1), table.score)


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        (["random"], "at least two"),
        (["random", "random"], "'random' is entered twice"),
        ("random", "list of names"),
        ([Constant(0), Constant(1)], "dict from labels"),
        (["random", "greedy", "minimax:60"], "Lower depth"),
    ],
)
def test_bad_entrants_are_refused_before_any_game(agents, message, key):
    with pytest.raises(jaxsim.InputError, match=message):
        jaxsim.tournament(ENV, agents, key)
