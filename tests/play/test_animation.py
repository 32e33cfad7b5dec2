import base64
import io

import av
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import jaxsim
from jaxsim import play
from jaxsim.agents import Random
from jaxsim.core import extras
from jaxsim.play import candidates, encoding
from jaxsim.search import Lookahead
from tests.core.toys import Clock, Countdown


class Lamp(Clock):
    """Its picture is one grey, at 10 times the step."""

    def draw_rgb(self, state):
        return np.full((31, 171, 3), 10 * state, np.uint8)


def game_of(env, steps):
    moments = [play.Moment(step, step, 0.0, 0) for step in range(steps)]
    return play.Game(env=env, moments=[*moments, play.Moment(steps, steps, 0.0)])


def read_gif(file):
    with Image.open(file) as gif:
        each = [
            (np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(gif)
        ]
    return [picture for picture, _ in each], [duration for _, duration in each]


def steps_shown(pictures, x=80):
    return [round(picture[-10, x, 0] / 10) for picture in pictures]


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 2, 254, 255]), st.floats(0, 1))
def test_a_gif_of_few_colours_is_exact(seed, colours, changing):
    draw, pictures = np.random.default_rng(seed), []
    cells, palette = np.zeros((20, 90), int), draw.integers(256, size=(colours, 3), dtype=np.uint8)
    for _ in range(4):
        fresh = draw.integers(colours, size=cells.shape)
        cells = np.where(draw.random(cells.shape) < changing, fresh, cells)
        pictures.append(palette[cells])
    file = io.BytesIO()
    encoding.write_gif((encoding.Frame(Image.fromarray(each), 1 / 30) for each in pictures), file)
    read, durations = read_gif(file)
    np.testing.assert_array_equal(read, pictures)
    assert durations == [30, 40, 30, 30]


def test_games_stand_side_by_side_and_the_shorter_waits(tmp_path):
    games = {"short": game_of(Lamp(), 2), "long": game_of(Lamp(), 4)}
    pictures, durations = read_gif(play.Animation(games, fps=5).save(tmp_path / "both.GIF"))
    assert steps_shown(pictures) == [0, 1, 2, 2, 2]
    assert steps_shown(pictures, x=-80) == [0, 1, 2, 3, 4]
    assert durations == [200, 200, 200, 200, 2500]


def test_a_long_game_skips_steps_but_shows_its_end(tmp_path):
    pictures, _ = read_gif(game_of(Lamp(), 23).save(tmp_path / "a.gif", frames=5))
    assert steps_shown(pictures) == [0, 5, 10, 15, 20, 23]


def test_an_mp4_shows_each_step_for_its_time(tmp_path):
    with av.open(game_of(Lamp(), 4).save(tmp_path / "a.mp4", fps=4)) as video:
        frames, seconds = list(video.decode(video=0)), video.duration / av.time_base
    assert steps_shown(frame.to_ndarray(format="rgb24") for frame in frames) == [0, 1, 2, 3, 4, 4]
    assert [frame.time for frame in frames] == [0, 0.25, 0.5, 0.75, 1, 3.5]
    assert seconds >= 3.5


def test_pictures_of_changing_size_fit_one_frame(tmp_path):
    class Growing(Clock):
        def draw_text(self, state):
            return "#\n" * (30 if state == 1 else 1 + state % 5)

    sizes = {frame.picture.size for frame in play.Animation(game_of(Growing(), 40))}
    assert len(sizes) == 1


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, name):
    class Impatient(Lamp):
        def draw_move(self, state, action):
            if state == 3:
                raise KeyboardInterrupt
            return super().draw_move(state, action)

    (tmp_path / name).write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        game_of(Impatient(), 5).save(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("a.avi", {}, r"\.gif, \.mp4"),
        ("a.gif", {"fps": 0}, "fps must be at least"),
        ("a.gif", {"fps": float("nan")}, "fps"),
        ("a.gif", {"frames": 0}, "frames must be at least"),
        ("a.gif", {"scale": 100}, "scale must be at most"),
        ("a.gif", {"candidates": True}, "at most 64"),
    ],
)
def test_bad_options_are_named(tmp_path, name, options, words):
    with pytest.raises(jaxsim.InputError, match=words):
        game_of(Lamp(), 1).save(tmp_path / name, **options)


def test_video_without_its_extra_names_the_install(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(extras.MissingExtraError, match="pip install av"):
        game_of(Lamp(), 1).save(tmp_path / "a.mp4")


def test_candidates_show_each_legal_outcome_with_its_points(key, monkeypatch):
    cards = []
    monkeypatch.setattr(candidates, "_card", lambda *card: cards.append(card) or card[0])
    env = jaxsim.make("connect_four")
    game = play.replay(env, [0] * 6 + [1, 6, 2, 6, 3], key)
    candidates.candidates_picture(game, game.moments[-2])
    assert [(name, words, chosen) for _, name, words, _, chosen in cards] == [
        (name, "+1" if name == "4" else "0", name == "4") for name in "234567"
    ]
    np.testing.assert_array_equal(cards[2][0], env.render(game.state, "rgb"))


def test_candidates_add_the_searchers_value(key, monkeypatch):
    cards = []
    monkeypatch.setattr(candidates, "_card", lambda *card: cards.append(card) or card[0])
    agent = Lookahead(value=lambda env, cell: 10.0 * cell)
    game = play.record(jaxsim.make("go_right"), agent, key, max_steps=2)
    candidates.candidates_picture(game, game.moments[1])
    assert [card[2] for card in cards] == ["-0.1 (-0.1)", "-0.1 (19.9)"]


def test_a_suika_drop_falls_where_it_was_aimed_and_keeps_its_colours():
    env = jaxsim.make("suika")
    state = env.from_fruits([(10, 88, 88), (7, 240, 55)], current=4)
    empty = env.render(state.replace(over=True), "rgb")[48:]

    def centre(picture):
        rows, columns = np.nonzero((picture[48:] != empty).any(axis=-1))
        return columns.mean() - 12, len(empty) - 12 - rows.mean()

    held, _, landed = pictures = env.draw_move(state, 31)
    np.testing.assert_allclose([centre(held), centre(landed)], [(329, 440), (329, 31)], atol=1.5)
    file = io.BytesIO()
    encoding.write_gif((encoding.Frame(Image.fromarray(each), 1) for each in pictures), file)
    error = np.abs(np.array(read_gif(file)[0], int) - pictures)
    assert error.mean() < 0.5 and np.median(error) == 0


def test_a_notebook_shows_states_batches_and_games(key):
    env = jaxsim.make("connect_four")
    state = env.from_moves("4453")
    with Image.open(io.BytesIO(env.show(state)._repr_png_())) as picture:
        np.testing.assert_array_equal(picture, env.render(state, "rgb"))
    assert repr(env.show(state)) == env.render(state)
    assert repr(jaxsim.make("go_right").show(np.array([0, 3]))) == "A....\n\n...A."
    source = game_of(Lamp(), 2)._repr_html_().split("base64,")[1].removesuffix('">')
    assert steps_shown(read_gif(io.BytesIO(base64.b64decode(source)))[0]) == [0, 1, 2]


def test_a_users_env_is_drawn_from_jax_arrays_or_by_default(key, tmp_path):
    class Marked(Countdown):
        def draw_text(self, state):
            return f"left {state['left'].at[()].add(100)}"

    game = play.record(Marked(), Random(), key)
    assert repr(Marked().show(game.state)) == "left 100"
    assert len(read_gif(game.save(tmp_path / "a.gif", candidates=True))[0]) == game.length + 1 > 1
    assert Countdown().show(game.state).image.getextrema()[0][0] < 100


def test_show_refuses_what_it_cannot_draw():
    env = jaxsim.make("go_right")
    with pytest.raises(jaxsim.InputError, match="1 to 64 states"):
        env.show(np.zeros(65, int))
    with pytest.raises(jaxsim.InputError, match="this is a tuple"):
        env.show((0, 0.5))
    with pytest.raises(jaxsim.InputError, match="outside jit"):
        jax.jit(env.show)(0)
