import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.manual
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_stable_baselines_trains_through_the_adapter():
    pytest.importorskip("sb3_contrib", reason="needs PyTorch, which CI does not install")
    scores = runpy.run_path(str(EXAMPLES / "stable_baselines.py"))["main"](quick=True)
    assert 0 <= scores["four_rooms"][0] <= 1
    assert 4 <= scores["connect_four"][1] <= 21
