import re
import sys
import types

import matplotlib.pyplot as plt
import numpy as np
import pytest

from examples import (
    society_cocoon,
    society_conformity,
    society_language_model,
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


def test_fitting_a_file_of_ratings(tmp_path, capsys):
    rows, path = np.random.default_rng(0).integers(1, (9, 30, 6), (99, 3)), tmp_path / "mine.csv"
    np.savetxt(path, rows, "%d", ",", header="user,item,rating", comments="")
    society_movielens.main([str(path), "--quick", "--out", str(tmp_path / "plot.png")])
    assert "rank correlation" in capsys.readouterr().out


def test_a_person_plays_a_user(capsys, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "1")
    society_play.main(["--rounds", "2"])
    assert re.search(r"\b([1-9]\d*) of your \1 replies were legal", capsys.readouterr().out)


def test_a_language_models_replies_are_counted(capsys, monkeypatch):
    """The model is a stand-in, as a real one needs torch and a download."""
    replies = iter(["I would rather not say.", *"1" * 99])

    def generate(chat, **options):
        return [{"generated_text": [*chat, {"role": "assistant", "content": next(replies)}]}]

    stand_in = types.SimpleNamespace(pipeline=lambda task, model, dtype: generate)
    monkeypatch.setitem(sys.modules, "transformers", stand_in)
    society_language_model.main(["--users", "2", "--rounds", "1"])
    legal, asked = re.search(r"(\d+) of (\d+) replies", capsys.readouterr().out).groups()
    assert int(legal) == int(asked) - 1 > 0
