import functools
import json

import jax
import pandas as pd
import pytest
from PIL import Image

import jaxsim
from jaxsim.cli import options
from jaxsim.envs.grid.go_right import GoRight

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
def command(cli, tmp_path):
    def run(*arguments, study=STUDY):
        (tmp_path / "fire.toml").write_text(study)
        return cli("sweep", "fire.toml", *arguments)

    return run


class Thicket(GoRight):
    """Stands in for the forest fire, which takes several times as long to compile."""

    p: float = 0.0
    f: float = 0.0
    height: int = 0
    width: int = 0

    def chance(self, afterstate, key):
        return afterstate, self.p * jaxsim.random.uniform(key) - self.f

    def metrics(self, state):
        return {"trees": state}

    def strategies(self):
        return {"watch": jaxsim.agents.Constant(0)}


def test_shards_then_a_summary_and_a_plot(command, monkeypatch):
    monkeypatch.setattr(options, "find_env", lambda name: Thicket)
    command = functools.partial(command, "--env", "thicket:Thicket")
    assert "Trials of shard 1/2 kept in runs/fire: 4." in command("--shard", "1/2")[1]
    code, printed, _ = command("--json", "--plot", "fire.png")
    assert (code, len(pd.read_parquet("runs/fire"))) == (0, 8)
    with Image.open("fire.png") as picture:
        assert picture.size == (640, 400)

    last = json.loads(printed.splitlines()[-1])
    env = Thicket(max_steps=5, **last["point"])
    keys = [jax.random.fold_in(jax.random.key(5), seed) for seed in (0, 1)]
    means = [jaxsim.evaluate(env, jaxsim.agents.Constant(0), key, 3).mean for key in keys]
    assert (last["point"], last["seeds"]) == ({"p": 0.9, "f": 0.5}, 2)
    assert last["mean"] == pytest.approx(sum(means) / 2, abs=1e-6)

    assert "metrics.trees, with its 95% interval" in command("--show", "metrics.trees")[1]
    assert "different sweep" in command(study=STUDY.replace("episodes = 3", "episodes = 4"))[2]


@pytest.mark.parametrize(
    ("arguments", "study", "message"),
    [
        ([], STUDY.replace("0.9", "9"), "fire.toml: axes.p: p must be at most 1"),
        (["--shard", "1"], STUDY, "--shard must be like 0/8"),
        (["--shard", "2/2"], STUDY, "counts from 0"),
        (["--plot", "fire.pgn"], STUDY, "Unknown picture format"),
        (["--plot", "runs/fire/fire.png"], STUDY, "must lie outside"),
        (["--show", "metrics.tree"], STUDY, "Did you mean 'metrics.trees'"),
        (["--set", "p=0.5"], STUDY, "p is also given a fixed value"),
        ([], STUDY.replace("forest_fire", "slope:Slope"), "a file never runs code"),
    ],
    ids=["file", "shard", "last shard", "plot", "plot inside", "show", "set", "code"],
)
def test_a_mistake_is_named_before_any_work(command, tmp_path, arguments, study, message):
    code, _, error = command(*arguments, study=study)
    assert (code, message in error, (tmp_path / "runs").exists()) == (2, True, False)


def test_a_plot_without_matplotlib_is_refused_before_any_work(command, tmp_path, no_matplotlib):
    code, _, error = command("--plot", "fire.png")
    assert (code, "pip install matplotlib" in error) == (2, True)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("env", ["slope:Slope", "slope:steep"])
def test_the_options_override_the_file(command, own_env, env):
    study = 'env = "maze"\nsettings.max_steps = 1\naxes.pay = [1, 10]'
    arguments = "--env", env, "--set", "max_steps=2", "--json"
    rows = map(json.loads, command(*arguments, "--seed", "7", study=study)[1].splitlines())
    assert [row["mean"] for row in rows] == [2, 20]
    assert command(*arguments, study=f"key = 7\n{study}")[0] == 0
    assert "key" in command(*arguments, "--seed", "8", study=study)[2]


def test_distributed_outside_a_job_says_how_to_start_one(command, monkeypatch):
    def alone():
        raise ValueError("coordinator_address should be defined.")

    monkeypatch.setattr(jax.distributed, "initialize", alone)
    assert "srun" in command("--distributed")[2]
