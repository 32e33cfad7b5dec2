import json
import sys

import jax
import pandas as pd
import pytest
from PIL import Image

import jaxsim
from jaxsim.cli import main, options

STUDY = """
env = "forest_fire"
agent = "watch"
seeds = 2
episodes = 3
key = 5
settings = { height = 4, width = 4, max_steps = 5 }
axes = { p = [0.1, 0.9], f = [0, 0.5] }
"""


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(options, "start_jax", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, study=STUDY):
        (tmp_path / "fire.toml").write_text(study)
        monkeypatch.setattr(sys, "argv", ["jaxsim", "sweep", "fire.toml", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_shards_then_a_summary_and_a_plot(command):
    assert "Trials of shard 1/2 kept in runs/fire: 4." in command("--shard", "1/2")[1]
    code, printed, _ = command("--json", "--plot", "fire.png")
    assert (code, len(pd.read_parquet("runs/fire"))) == (0, 8)
    with Image.open("fire.png") as picture:
        assert picture.size == (640, 400)

    last = json.loads(printed.splitlines()[-1])
    env = jaxsim.make("forest_fire", height=4, width=4, max_steps=5, **last["point"])
    keys = [jax.random.fold_in(jax.random.key(5), seed) for seed in (0, 1)]
    means = [jaxsim.evaluate(env, jaxsim.agents.Constant(0), key, 3).mean for key in keys]
    assert (last["point"], last["seeds"]) == ({"p": 0.9, "f": 0.5}, 2)
    assert last["mean"] == pytest.approx(sum(means) / 2, abs=1e-6)

    assert "metrics.trees, with its 95% interval" in command("--show", "metrics.trees")[1]
    assert "Did you mean 'score'" in command("--show", "scores")[2]
    assert "different sweep" in command(study=STUDY.replace("episodes = 3", "episodes = 4"))[2]


@pytest.mark.parametrize(
    ("arguments", "study", "message"),
    [
        ([], STUDY.replace("0.9", "9"), "fire.toml: axes.p: p must be at most 1"),
        (["--shard", "1"], STUDY, "--shard must be like 0/8"),
        (["--shard", "2/2"], STUDY, "counts from 0"),
        (["--plot", "fire.pgn"], STUDY, "Unknown picture format"),
        (["--plot", "runs/fire/fire.png"], STUDY, "must lie outside"),
    ],
    ids=["file", "shard", "last shard", "plot", "plot inside"],
)
def test_a_mistake_is_named_before_any_work(command, tmp_path, arguments, study, message):
    code, _, error = command(*arguments, study=study)
    assert (code, message in error, (tmp_path / "runs").exists()) == (2, True, False)


def test_distributed_outside_a_job_says_how_to_start_one(command, monkeypatch):
    def alone():
        raise ValueError("coordinator_address should be defined.")

    monkeypatch.setattr(jax.distributed, "initialize", alone)
    assert "srun" in command("--distributed")[2]
