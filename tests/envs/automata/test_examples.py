import re
import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image

pytestmark = pytest.mark.manual

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(
    ("name", "printed", "draws"),
    [
        ("forest_fire", r"p = 1: 4 of 4 burn", True),
        ("helicopter", r"greedy +0\.[56]\d\d a step", False),
        ("grids", r"shortest_path 100% reach the goal, +7\.0 steps", True),
    ],
)
def test_an_example_on_cells_runs(name, printed, draws, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, "--quick"])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert re.search(printed, capsys.readouterr().out)
    if draws:
        with Image.open(f"{name}.png") as picture:
            assert picture.width > picture.height
