import runpy
from pathlib import Path

import pytest

from jaxsim.experiments import read_plan

pytestmark = pytest.mark.manual

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def quickly(tmp_path):
    def run(name):
        main = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]
        found = main(["--quick", "--out", str(tmp_path / "figure.png")])
        assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
        return found

    return run


def test_the_edge_of_chaos_is_where_a_numpy_automaton_has_it(quickly):
    assert quickly("sweep_fire_edge")[50] == pytest.approx(0.033, abs=0.004)


def test_a_higher_line_scores_more(quickly):
    scores = quickly("sweep_suika_physics")["mean"].unstack()
    assert (scores[180.0] > 2 * scores[60.0]).all()


def test_a_heavier_entropy_weight_keeps_more_entropy(quickly):
    entropy = quickly("sweep_ppo_settings").set_index("entropy_weight")["entropy"].str[-1]
    assert entropy[1.0].min() > entropy[0.0].max()


def test_with_every_product_flipped_clicks_teach_more_than_views(quickly):
    rates = quickly("sweep_recogym_flips").loc[5]
    assert rates["bandit count"] > rates["organic count"]


def test_the_greedy_helicopter_helps():
    plan = read_plan(EXAMPLES / "sweep_helicopter.toml", settings={"max_steps": 48})
    scores = plan.run(out=None, seeds=1).pivot_table("score", "p", "agent")
    assert len(scores) == 10
    assert scores["greedy"].mean() > scores["random"].mean()
