import matplotlib.pyplot as plt
import pytest

from examples import recommend_agents, recommend_estimators

pytestmark = pytest.mark.manual


@pytest.mark.parametrize(
    ("example", "row"), [(recommend_agents, "popularity"), (recommend_estimators, "doubly_robust")]
)
def test_an_example_prints_a_table_and_saves_a_plot(example, row, tmp_path, capsys):
    example.main(["--quick", "--out", str(tmp_path / "plot.png")])
    plt.close("all")
    assert row in capsys.readouterr().out
    assert plt.imread(tmp_path / "plot.png").std() > 0
