import runpy
from pathlib import Path

import pytest

import jaxsim
from jaxsim.agents import Constant

pytestmark = pytest.mark.manual

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_single_file_ppo_learns():
    assert runpy.run_path(str(EXAMPLES / "ppo_single_file.py"))["main"](quick=True).mean > 0.6


def test_self_play_soon_beats_random_at_connect_four(key, tmp_path):
    example = runpy.run_path(str(EXAMPLES / "connect_four_self_play.py"))
    assert example["main"](quick=True)["random"].wins > 650

    # With 3 and 4 on the bottom row, only 2 and 5 make a three that cannot be stopped.
    (tmp_path / "solved.txt").write_text("3344 18\n")
    agents = {"right": Constant(4), "wrong": Constant(6)}
    env = jaxsim.make("connect_four")
    found = example["right_moves"](env, agents, [tmp_path / "solved.txt"], key, depth=3)
    assert found == ({"right": 1, "wrong": 0}, 1)


def test_the_helicopter_is_compared_with_both_baselines():
    scores = runpy.run_path(str(EXAMPLES / "helicopter_ppo.py"))["main"](quick=True)
    assert scores["PPO"].mean() == pytest.approx(scores["random"].mean(), abs=0.08)
    assert scores["greedy"].mean() > scores["random"].mean() + 0.1


def test_the_defaults_come_near_the_shortest_path():
    best, ours = runpy.run_path(str(EXAMPLES / "ppo_defaults.py"))["main"](quick=True, seeds=2)
    assert best == 4 and max(ours) < 4.6
