import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import InputError
from jaxsim.experiments import read_plan

FIRE = 'env = "forest_fire"\n'
PPO = 'env = "go_right"\ntrainer = "ppo"\n'


@pytest.fixture
def plan(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "study.toml").write_text(text, encoding, newline="")
        return read_plan(tmp_path / "study.toml")

    return read


def test_the_axes_know_which_of_them_are_static(plan, tmp_path):
    read = plan(
        FIRE + "[axes]\np = [0, 1]\nf = { low = 1e-4, high = 1e-2, count = 3, log = true }\n"
        'height = { low = 10, high = 30, count = 3 }\nagent = ["watch"]'
    )
    assert (read.static, read.out) == (["height", "agent"], tmp_path / "runs/study")
    written = [np.asarray(read.points[name]).tolist() for name in ("p", "f", "height")]
    assert repr(written) == "[[0.0, 1.0], [0.0001, 0.001, 0.01], [10, 20, 30]]"


def test_points_may_be_sampled_or_listed(plan):
    points = plan(FIRE + "samples = 8\n[axes]\np = { low = 0, high = 1 }\nwidth = [4, 8]").points
    assert sorted((points["p"] * 8).astype(int)) == list(range(8))
    listed = plan(FIRE + "[[points]]\np = 1\nwidth = 4\n[[points]]\np = 0\nwidth = 8").points
    assert listed.to_dict("list") == {"p": [1.0, 0.0], "width": [4, 8]}


def test_a_setting_may_share_its_name_with_a_key_of_the_file(plan):
    read = plan('env = "go_right"\ntrainer = "td"\n[axes]\nsamples = [1, 4]')
    assert (read.points, read.static) == ({"samples": [1, 4]}, ["samples"])
    points = list(range(11))
    assert plan(f'env = "suika"\n[settings]\npoints = {points}').trial.settings["points"] == points
    with pytest.raises(InputError, match="samples belongs above"):
        plan(PPO + "[axes]\nsamples = [1, 4]")


def test_a_file_saved_on_windows_reads_the_same(plan):
    assert plan(FIRE.replace("\n", "\r\n"), "utf-8-sig") == plan(FIRE)
    with pytest.raises(InputError, match="Save it as UTF-8"):
        plan(FIRE, "utf-16")


def test_a_saved_agent_is_found_beside_the_file(plan, tmp_path):
    jaxsim.save(tmp_path / "right.jaxsim", jaxsim.agents.Constant(1))
    env = jaxsim.make("go_right")
    alone = jaxsim.evaluate(env, jaxsim.agents.Constant(1), jax.random.key(0), 1)
    table = plan('env = "go_right"\nagent = "right.jaxsim"').run()
    assert table["score"].item() == pytest.approx(alone.mean)


def test_a_whole_ppo_run_is_a_trial_and_divergence_is_nan(plan):
    table = plan(
        PPO + "seeds = 2\n[training]\ntotal_steps = 8192\nnum_envs = 16\n"
        "[axes]\nlearning_rate = [0, 0.01, 1e30]"
    ).run()
    frozen, learned, blown = table["score"].to_numpy().reshape(3, 2)
    assert learned.min() > frozen.max() + 0.2
    assert np.isnan(blown).all()
    assert table["diverged"].tolist() == [False] * 4 + [True] * 2
    assert table["history.steps"][0][-1] == 8192


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "env is missing"),
        ("env = suika", "not valid TOML.*line 1"),
        ("env = 3", "env must be text"),
        ('env = "suka"', "env: .*Did you mean 'suika'"),
        (FIRE + "seed = 3", "Did you mean 'seeds'"),
        (FIRE + "seeds = 0", "seeds must be at least 1"),
        (FIRE + 'episodes = "many"', "episodes must be a whole number"),
        (FIRE + "axes = 3", "axes must be a table"),
        (FIRE + 'agent = "wach"', "agent: .*Did you mean 'watch'"),
        (FIRE + 'agent = "gone.jaxsim"', "agent: .*gone.jaxsim"),
        (FIRE + "[axes]\np = [0.1]\nseeds = 3", "axes.seeds: .*above the first"),
        (FIRE + "[axes]\nheigth = [4]", "axes.heigth: .*Did you mean 'height'"),
        (FIRE + "[axes]\nf = [0]\np = [0.1, 1.5]", "axes.p: p must be at most 1"),
        (FIRE + "[axes]\nheight = [4.5]", "axes.height: .*whole number"),
        (FIRE + '[axes]\np = ["0.1"]', "axes.p: .*a number"),
        (FIRE + "[axes]\np = 0.1", r"axes.p: .*such as \[0.1\]"),
        (FIRE + "[axes]\np = []", "'p' has no values"),
        (FIRE + "[axes]\np = { low = 0, high = 1 }", "axes.p: .*count = 11"),
        (FIRE + "[axes]\np = { low = 0, hihg = 1 }", "axes.p: .*Did you mean 'high'"),
        (FIRE + '[axes]\nagent = ["watch", "wach"]', "axes.agent: "),
        (FIRE + "[settings]\np = 0.1\n[axes]\np = [0.2]", "axes.p: .*fixed value"),
        (FIRE + "[settings]\nsize = 3", "settings.size: "),
        (FIRE + '[settings]\nf = 0.1\nedges = "round"', "settings.edges: "),
        (FIRE + "[[points]]\np = 2", "points.p: "),
        (FIRE + "[training]\nepochs = 2", "training has no effect without trainer"),
        (FIRE + 'trainer = "dqn"', "Unknown trainer 'dqn'"),
        (FIRE + 'trainer = "clone"', "training.teacher is missing"),
        (PPO + 'agent = "random"', "agent and trainer cannot both"),
        (PPO + "[training]\nepochs = 0", "training.epochs: "),
        (PPO + "[training]\nlr = 0.1", "training.lr: "),
    ],
)
def test_a_mistake_names_its_key(plan, text, message):
    with pytest.raises(InputError, match=f"study.toml.*{message}"):
        plan(text)
