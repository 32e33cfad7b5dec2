import json
import types

import pytest
from PIL import Image
from typer.testing import CliRunner

import jaxsim
from jaxsim.cli import app

pytestmark = pytest.mark.usefixtures("cli")


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def test_it_trains_saves_and_plots_and_the_file_can_be_evaluated():
    command = "train go_right --steps 40000 --with learning_rate=3e-3 --checkpoint progress"
    report = json.loads(run(f"{command} --json"))
    assert report["steps"] == 36_864 and report["return"] > 0.6
    with Image.open(report["plot"]) as picture:
        assert picture.width == 900
    assert json.loads(run("evaluate go_right --agent go_right.jaxsim --json"))["mean"] > 0.6

    with pytest.raises(jaxsim.InputError, match=r"go_right\.jaxsim exists"):
        run(command)
    assert "36,864" in run(f"{command} --out again/agent.jaxsim --plot curve.svg")
    with pytest.raises(jaxsim.InputError, match="comes from GoRight"):
        run("evaluate four_rooms --agent again/agent.jaxsim")


def test_a_learned_value_can_be_trained_further_and_cloned():
    run("train go_right --trainer td --steps 10000 --with table=16 --out td.jaxsim")
    further = run(
        "train go_right --trainer td --steps 2048 --start td.jaxsim --with exploration=0 --json"
    )
    assert json.loads(further)["return"] == pytest.approx(0.7)
    cloned = run("train go_right --trainer clone --teacher td.jaxsim --steps 512 --out c --json")
    assert json.loads(cloned)["match"] == 1


def test_only_a_file_that_was_named_or_the_curve_beside_it_is_replaced(monkeypatch, tmp_path):
    def train(*_, **__):
        (tmp_path / "go_right.jaxsim").touch()  # as a run with another seed would, meanwhile
        return types.SimpleNamespace(agent=jaxsim.agents.Random(), history={})

    monkeypatch.setattr(jaxsim.learn.PPO, "train", train)
    monkeypatch.setattr(jaxsim.learn, "plot_history", lambda _, path, title: path.touch())
    (tmp_path / "paper.png").touch()
    outs = "", "--out paper.jaxsim", "--out go_right-2.jaxsim"
    reports = [json.loads(run(f"train go_right --json {out}")) for out in outs]
    assert [(report["agent"], report["plot"]) for report in reports] == [
        ("go_right-2.jaxsim", "go_right-2.png"),
        ("paper.jaxsim", "paper-2.png"),
        ("go_right-2.jaxsim", "go_right-2.png"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--with learnin_rate=1", "Did you mean 'learning_rate'"),
        ("--trainer clone", "go together"),
        ("--teacher random", "go together"),
        ("--trainer clone --teacher random --with epochs=0", "nothing would be learned"),
        ("--out .", "it is a folder"),
        ("--out agent.png", "a different file"),
        ("--plot curve.pgn", "Did you mean 'p"),
        ("--start absent.jaxsim", "No such file"),
    ],
)
def test_mistakes_are_refused_before_training(arguments, message, tmp_path):
    with pytest.raises(jaxsim.InputError, match=message):
        run(f"train go_right --steps 2000000000 {arguments}")
    assert not list(tmp_path.iterdir())


def test_without_matplotlib_only_the_curve_is_left_out(cli, tmp_path, no_matplotlib, own_env):
    command = ["train", "slope:Slope", "--trainer=td", "--with=table=16", "--steps=1", "--json"]
    status, _, err = cli(*command, "--plot", "curve.png")
    assert (status, "pip install matplotlib" in err, [*tmp_path.glob("*.jaxsim")]) == (2, True, [])
    status, out, err = cli(*command)
    assert (status, "pip install matplotlib" in err, json.loads(out)["plot"]) == (0, True, None)
    assert isinstance(jaxsim.load("Slope.jaxsim"), jaxsim.search.Lookahead)


def test_a_searcher_with_no_value_is_nothing_to_start_from():
    jaxsim.save("plain.jaxsim", jaxsim.search.Lookahead())
    with pytest.raises(jaxsim.InputError, match="it is a Lookahead"):
        run("train go_right --trainer td --steps 1 --start plain.jaxsim")
