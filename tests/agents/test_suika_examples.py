"""The examples at the smallest size, and on fruit that sticks where it lands: each of their many
programs would otherwise compile the physics again.
"""

import runpy
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import jaxsim
from jaxsim.agents import suika
from jaxsim.envs.suika import Suika

pytestmark = pytest.mark.manual

EXAMPLES = Path(__file__).parents[2] / "examples"


class StickySuika(Suika):
    """A class of its own, so that no program compiled for it is used for the real game."""

    slots: int = 8
    image_size: tuple[int, int] = (8, 8)

    def act(self, state, action):
        """Each drop pays the points of its fruit's level, wherever it goes."""
        here = jnp.arange(self.slots) == (state.level >= 0).sum()
        position = action if self.continuous else action / 31
        after = state.replace(
            x=jnp.where(here, 31 + 298 * position, state.x).astype(jnp.float32),
            y=jnp.where(here, 31, state.y),
            level=jnp.where(here, state.current, state.level),
            current=state.next,
            score=state.score + jnp.asarray(self.points)[state.current],
            over=here[-1],
        )
        return after, after.score - state.score


@pytest.fixture(autouse=True)
def sticky(monkeypatch):
    monkeypatch.setattr(jaxsim, "make", lambda name, **settings: StickySuika(**settings))


def test_the_ladder_deals_every_agent_the_same_fruits_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES / "suika_ladder")
    main = runpy.run_path(str(EXAMPLES / "suika_ladder/__main__.py"))["main"]
    counts = dict.fromkeys(("pixel_steps", "column_steps", "value_moves"), 1)
    counts |= {"greedy_moves": 64, "searched_moves": 64, "epochs": 1, "lanes": 16}
    sizes = sys.modules["sizes"].Sizes(games=3, curve_games=3, weights=(0, 0.05, 1), **counts)
    main(tmp_path, sizes)

    table = pd.read_csv(tmp_path / "ladder.csv", index_col="name")
    assert len(table) == 10
    assert table["mean"].nunique() == 1
    assert (table["drops"] == 8).all()
    assert table["match"].dropna().between(0, 1).sum() == 3
    assert len(pd.read_csv(tmp_path / "value_weight.csv")) == 6
    with Image.open(tmp_path / "ladder.gif") as animation:
        assert animation.n_frames == 1 + 8
    assert "CPU-seconds" in capsys.readouterr().out

    (tmp_path / "ladder.png").unlink()
    main(tmp_path, sizes)
    assert (tmp_path / "ladder.png").exists()
    assert "CPU-seconds" not in capsys.readouterr().out


def test_training_saves_a_value_that_expects_more_of_an_emptier_board(tmp_path):
    train = runpy.run_path(str(EXAMPLES / "suika_best.py"))["train"]
    train(tmp_path, [{"total_steps": 4096, "num_envs": 16, "candidates": 2, "learning_rate": 0.01}])
    outlook, env = suika.load_outlook(tmp_path / suika.WEIGHTS), StickySuika(continuous=True)
    boards = ([(2, 40 * place + 40, 31) for place in range(count)] for count in (1, 6))
    predict = jax.jit(lambda state: outlook(env, state))
    drops_to_come = [predict(env.from_fruits(board, 2)) for board in boards]
    np.testing.assert_allclose(drops_to_come, [6.4, 1.7], atol=1)
