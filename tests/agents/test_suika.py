from pathlib import Path

import jax
import numpy as np
import pytest

import jaxsim
from benchmarks.suika_fidelity import placement
from jaxsim import agents
from jaxsim.agents import suika
from jaxsim.learn import Shaped

ENV = jaxsim.make("suika")


def test_best_keeps_a_sound_board_far_tidier_than_greedy_does(key):
    best = agents.make("best", ENV)
    ours, greedy = (
        jaxsim.evaluate(ENV, agent, key, 4, max_steps=200, final_states=True, devices=1)
        for agent in (best, best.replace(value_weight=0.0))
    )
    assert ours.truncated.all()
    assert ours.metrics["fruits"].mean() < 0.8 * greedy.metrics["fruits"].mean()
    assert placement(ours.states).misplaced == 0


def test_best_values_a_board_alike_whatever_the_observation_actions_or_slots():
    def worth(env):
        state = env.from_fruits([(7, 55, 55), (2, 150, 20)], current=2)
        return float(jax.jit(lambda value: value(env, state))(agents.make("best", env).value))

    other = Shaped(ENV.replace(observation="rgb", continuous=True, slots=8), penalty=1.0)
    assert worth(other) == pytest.approx(worth(ENV), rel=1e-5)


def test_the_weights_are_small_and_best_can_be_saved(tmp_path):
    assert Path(suika.__file__).with_name(suika.WEIGHTS).stat().st_size < 1_000_000
    best = agents.make("best", ENV)
    jaxsim.save(tmp_path / "best.jaxsim", best)
    loaded = jaxsim.load(tmp_path / "best.jaxsim", like=jax.tree.map(np.zeros_like, best))
    jax.tree.map(np.testing.assert_array_equal, loaded, best)
