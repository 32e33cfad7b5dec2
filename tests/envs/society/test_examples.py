import matplotlib.pyplot as plt
import numpy as np
import pytest

from examples import (
    society_cocoon,
    society_conformity,
    society_movielens,
    society_play,
    society_remedies,
)

pytestmark = [pytest.mark.manual, pytest.mark.usefixtures("quick_compiles")]


@pytest.mark.parametrize(
    ("example", "row"),
    [(society_cocoon, "taste-blind"), (society_remedies, "both"), (society_conformity, "no links")],
)
def test_an_experiment_prints_a_table_and_saves_a_plot(example, row, tmp_path, capsys):
    example.main(["--quick", "--out", str(tmp_path / "plot.png")])
    assert row in capsys.readouterr().out
    assert plt.imread(tmp_path / "plot.png").std() > 0


def test_fitting_and_playing_on_a_file_of_ratings(tmp_path, capsys, monkeypatch):
    rows, path = np.random.default_rng(0).integers(1, (9, 30, 6), (99, 3)), tmp_path / "mine.csv"
    np.savetxt(path, rows, "%d", ",", header="user,item,rating", comments="")
    society_movielens.main([str(path), "--quick", "--out", str(tmp_path / "plot.png")])
    assert "rank correlation" in capsys.readouterr().out
    monkeypatch.setattr("builtins.input", lambda prompt: "1")
    society_play.main(["--rounds", "2", "--ratings", str(path)])
    assert "6 of your 6 replies were legal" in capsys.readouterr().out
