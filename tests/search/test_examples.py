import re
import runpy
from pathlib import Path

import pytest

import jaxsim
from tests.agents.test_suika_examples import StickySuika

pytestmark = pytest.mark.manual

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]


def test_mcts_beats_random_and_a_table_follows(capsys):
    example("connect_four_tournament")(quick=True)
    printed = capsys.readouterr().out
    assert float(re.search(r"wins ([\d.]+)%", printed)[1]) >= 95
    assert "vs greedy  vs random" in printed


def test_the_check_on_solved_positions_finds_a_wrong_score(tmp_path, capsys):
    path = tmp_path / "solved.txt"
    path.write_text("334455 18\r\n33445 -18\r\n\r\n3344 18\r\n3344 -18\r\n4 -1\r\n", "utf-8-sig")
    example("connect_four_solved")([path], depth=4)
    assert re.findall(r"\d+", capsys.readouterr().out) == ["4", "5", "4", "3", "3"]


def test_suika_depths_are_compared_on_the_same_games(capsys, monkeypatch):
    """On fruit that sticks, and pays the same wherever it lands: only the luck could differ."""
    monkeypatch.setattr(jaxsim, "make", lambda name, **settings: StickySuika(**settings))
    example("suika_depth")(games=2, max_steps=4)
    one, two, difference = map(int, re.findall(r": +(-?\d+)  \(95%", capsys.readouterr().out))
    assert one == two > difference == 0
