import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.envs.automata import Automaton
from tests.envs.automata import oracle


class Life(Automaton):
    neighbours = 8

    def rule(self, cell, around, key):
        alive = sum(around)
        return (alive == 3) | (cell == 1) & (alive == 2)


class Noise(Automaton):
    symbols = ".ab"
    chance_of_b: float = 0.2

    def rule(self, cell, around, key):
        return jnp.where(jaxsim.random.uniform(key) < self.chance_of_b, 2, 1)


@pytest.mark.parametrize("edges", ["wrap", "open"])
@pytest.mark.parametrize("neighbours", [4, 8])
def test_life_agrees_with_scipy(neighbours, edges, key):
    env = Life(height=9, width=14, neighbours=neighbours, edges=edges)
    state, step = env.init(key), jax.jit(env.step)
    for _ in range(5):
        cells = np.asarray(env.grid(state))
        alive = oracle.count_around(cells, neighbours, edges)
        state, _ = step(state, 0, key)
        np.testing.assert_array_equal(env.grid(state), (alive == 3) | (cells == 1) & (alive == 2))


def test_neighbours_come_in_reading_order():
    cells = jnp.arange(9).reshape(3, 3)
    for neighbours, order in (4, [1, 3, 5, 7]), (8, [0, 1, 2, 3, 5, 6, 7, 8]):
        around = Life(height=3, width=3, neighbours=neighbours).around(cells)
        assert [each[1, 1] for each in around] == order


def test_a_random_rule_conforms_and_each_cell_has_its_own_key(key):
    env = Noise(max_steps=2)
    jaxsim.check_env(env, steps=4)
    result = jaxsim.evaluate(env, jaxsim.agents.Random(), key, 8, final_states=True)
    np.testing.assert_allclose(result.metrics["density_2"], 0.2, atol=0.03)
    state = result.states[0]
    assert set(env.render(state)) == set("ab\n")
    assert len(np.unique(env.render(state, "rgb"))) == 2


def test_a_rule_must_return_one_cell(key):
    class Pairs(Automaton):
        def rule(self, cell, around, key):
            return jnp.stack([cell, cell])

    with pytest.raises(jaxsim.InputError, match=r"one cell.*\(2,\)"):
        Pairs().step(Pairs().init(key), 0, key)
