import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Constant, Random
from tests.envs.grid import oracle

UP, RIGHT, DOWN, LEFT = range(4)
CLIFF = ["....#.G", ".#.....", "A.LLL.G"]


def cliff(**settings):
    return jaxsim.make("grid", layout="\n".join(CLIFF), **settings)


def place(state):
    return tuple(map(int, state.position))


class Optimal(jaxsim.PyTree):
    values: jax.Array
    left: jax.Array

    def __call__(self, env, state, key):
        return self.values[self.left][state.position].argmax()

    def update(self, env, *transition):
        return self.replace(left=self.left - 1)


@pytest.mark.parametrize(
    ("env", "slip", "rewards"),
    [
        (cliff(max_steps=30), 0, (-0.1, 1, -3)),
        (cliff(max_steps=30, slip=0.3), 0.3, (-0.1, 1, -3)),
        (cliff(max_steps=30, slip=0.9), 0.9, (-0.1, 1, -3)),
        (jaxsim.make("four_rooms", max_steps=25), 1 / 3, (0, 1, 0)),
    ],
)
def test_the_optimal_policy_earns_what_value_iteration_says(env, slip, rewards, key):
    rows = env.render(env.init(key)).splitlines()
    values = oracle.action_values(rows, slip, env.max_steps, rewards)
    agent = Optimal(values=jnp.asarray(values), left=jnp.int32(env.max_steps))
    result = jaxsim.evaluate(env, agent, key, 40_000)
    error = 4 * result.returns.std() / 200 + 1e-6
    assert result.mean == pytest.approx(values[-1][oracle.find(rows, "A")].max(), abs=error)


def test_random_walks_match_a_plain_loop(key):
    env = cliff(max_steps=20, observation="map")
    steps = jax.device_get(jaxsim.rollout(env, Random(), key, envs=16, steps=200))
    endings = set()
    for lane in range(16):
        cell, age = (2, 0), 0
        for step in range(200):
            cell, age = oracle.move(CLIFF, cell, steps.action[step, lane]), age + 1
            symbol = CLIFF[cell[0]][cell[1]]
            assert np.argwhere(steps.final_observation[step, lane, ..., 3]).tolist() == [[*cell]]
            assert steps.reward[step, lane] == np.float32({"G": 1, "L": -2}.get(symbol, -0.1))
            assert steps.terminated[step, lane] == (symbol in "GL")
            if symbol in "GL" or age == 20:
                endings.add(symbol)
                cell, age = (2, 0), 0
    assert endings >= {"L", "."}


def test_lava_costs_as_much_as_running_out_the_clock(key):
    env = jaxsim.make("grid", layout="G.AL")
    burnt, waited = (jaxsim.evaluate(env, Constant(a), key, 2) for a in (RIGHT, UP))
    assert (burnt.lengths[0], waited.lengths[0]) == (1, 100)
    assert burnt.mean == pytest.approx(waited.mean, rel=1e-5)
    assert env.lost(env.step(env.init(key), RIGHT, key)[0])
    assert burnt.metrics["success"].sum() == 0


def test_the_usual_time_limit_follows_the_map_but_a_chosen_one_stays():
    long = "A" + "." * 98 + "G"
    assert cliff().replace(layout=long).max_steps == 200
    assert cliff(max_steps=7).replace(layout=long).max_steps == 7


def test_four_rooms_has_the_constants_of_gymnax(key):
    env = jaxsim.make("four_rooms")
    rows = env.render(env.init(key)).splitlines()
    assert (env.max_steps, env.slip, env.shape) == (500, 1 / 3, (13, 13))
    assert (oracle.find(rows, "A"), oracle.find(rows, "G")) == ((4, 1), (8, 9))
    assert 169 - "".join(rows).count("#") == 104
    assert all(rows[r][c] == "." for r, c in [(3, 6), (6, 2), (7, 9), (10, 6)])


def test_slips_are_drawn_in_chance_evenly_and_can_be_swept(key):
    env = jaxsim.make("grid", layout="...\n.AG\n...")
    afterstate, _ = env.act(env.init(key), RIGHT)
    assert place(afterstate) == (1, 2)
    assert not env.terminal(afterstate)

    def shares(slip):
        keys = jax.random.split(key, 100_000)
        states, _ = jax.vmap(env.replace(slip=slip).chance, (None, 0))(afterstate, keys)
        rows, columns = states.position
        return jnp.stack([rows == 0, columns == 2, rows == 2, columns == 0]).mean(axis=1)

    expected = [[0, 1, 0, 0], [0.1, 0.7, 0.1, 0.1], [1 / 3, 0, 1 / 3, 1 / 3]]
    found = jax.jit(jax.vmap(shares))(jnp.array([0, 0.3, 1]))
    np.testing.assert_allclose(found, expected, rtol=0.04)


def test_an_afterstate_is_seen_where_the_move_aims(key):
    env = cliff()
    start = env.init(key)
    for action in range(4):
        seen = env.observe(env.act(start, action)[0])
        np.testing.assert_array_equal(seen, env.observe(env.step(start, action, key)[0]))


def test_an_action_out_of_range_stays_put_and_pays_for_the_step(key):
    env = cliff(slip=1.0)
    step = jax.jit(jax.vmap(env.step, (None, 0, None)))
    states, rewards = step(env.init(key), jnp.array([-4, -1, 4, 5, 256]), key)
    assert np.transpose(states.position).tolist() == [[2, 0]] * 5
    np.testing.assert_allclose(rewards, -0.1)


def test_observations(key):
    state = cliff().step(cliff().init(key), RIGHT, key)[0]
    env = jaxsim.make("grid", layout="G....\n...A.\n....G")
    np.testing.assert_array_equal(env.observe(env.init(key)), [0, 0.5, 1, 1])

    def planes(rows, symbols):
        return [[[cell == symbol for symbol in symbols] for cell in row] for row in rows]

    whole = planes(["....#.G", ".#.....", ".ALLL.G"], "#GLA")
    np.testing.assert_array_equal(cliff(observation="map").observe(state), whole)
    window = planes(["#....", "#.#..", "#..LL", "#####", "#####"], "#GL")
    np.testing.assert_array_equal(cliff(observation="window").observe(state), window)


def test_shortest_path_goes_round_lava(key):
    env = cliff()
    result = jaxsim.evaluate(env, jaxsim.agents.make("shortest_path", env), key, 2)
    best = oracle.action_values(CLIFF, 0, 20, (-0.1, 1, -10))[-1, 2, 0].max()
    assert result.mean == pytest.approx(best, abs=1e-6)


def test_the_far_corner_of_the_largest_map(key):
    env = jaxsim.make("grid", layout="\n".join(["#" * 1000] * 999 + ["#" * 997 + "G.A"]))
    state = env.step(env.init(key), RIGHT, key)[0]
    assert place(env.step(state, DOWN, key)[0]) == (999, 999)
    assert place(env.step(state, LEFT, key)[0]) == (999, 998)
