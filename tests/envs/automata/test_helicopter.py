import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.agents import Random
from tests.envs.automata import oracle


def test_baselines_score_as_they_do_in_numpy(key):
    env = jaxsim.make("helicopter")
    scores = {
        name: jaxsim.evaluate(env, jaxsim.agents.make(name, env), key, 256).mean / 512
        for name in ("hover", "random", "greedy")
    }
    assert scores == pytest.approx({"hover": 0.400, "random": 0.404, "greedy": 0.612}, abs=0.015)
    assert scores["greedy"] > scores["random"] + 0.15


def test_flights_match_a_plain_loop(key):
    env = jaxsim.make("helicopter", height=35, width=3, p=1.0, f=0.0, start_burning=0.2)
    steps = jax.device_get(jaxsim.rollout(env, Random(), key, envs=4, steps=200))
    doused = 0
    for lane in range(4):
        cells, row, column = steps.observation[0, lane, ..., :3].argmax(axis=-1), 17, 1
        for step, action in enumerate(steps.action[:, lane], start=1):
            row = min(max(row + action // 3 - 1, 0), 34)
            column = min(max(column + action % 3 - 1, 0), 2)
            if cells[row, column] == 2:
                cells[row, column], doused = 0, doused + 1
            if step % 4 == 0:
                cells = oracle.tick(cells, cells == 0, 4, "open")
            expected = np.eye(5)[cells]
            expected[row, column, 3], expected[..., 4] = 1, 1 - step % 4 / 4
            np.testing.assert_array_equal(steps.final_observation[step - 1, lane], expected)
            reward = ((cells == 1).sum() - (cells == 2).sum()) / cells.size
            assert steps.reward[step - 1, lane] == pytest.approx(reward, abs=1e-6)
    assert doused > 10


def test_starts_in_the_middle_of_an_unlit_forest(key):
    env = jaxsim.make("helicopter")
    seen = jaxsim.VectorEnv(env, 256).reset(key)[1].mean(axis=0)
    np.testing.assert_allclose(seen.mean(axis=(0, 1)), [0.5, 0.5, 0, 1 / 256, 1], rtol=0.02)
    assert seen[8, 8, 3] == 1


def test_an_action_out_of_range_hovers(key):
    env = jaxsim.make("helicopter")
    after, _ = jax.vmap(env.act, (None, 0))(env.init(key), jnp.array([4, -1, 9, 100]))
    assert after.row.tolist() == after.column.tolist() == [8] * 4


def test_greedy_heads_for_the_nearest_fire_then_for_the_centre(key):
    env = jaxsim.make("helicopter", height=5, width=9, p=0.0, f=0.0)
    cells = np.zeros((5, 9))
    cells[4, 6] = cells[2, 1] = 2
    state, greedy, step = env.from_grid(cells), env.strategies()["greedy"], jax.jit(env.step)
    actions = []
    for _ in range(7):
        actions.append(int(greedy(env, state, key)))
        state, _ = step(state, actions[-1], key)
    # The far fire has burnt out by the fourth step.
    assert actions == [8, 8, 0, 0, 4, 4, 4]
    assert env.render(state).splitlines()[2] == "....H...."
