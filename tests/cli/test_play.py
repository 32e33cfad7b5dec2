import io
import json
import signal
import subprocess
import sys
import time

import jax
import matplotlib
import pytest
from PIL import Image

import jaxsim
from jaxsim.core import extras


@pytest.fixture
def command(cli, monkeypatch):
    def run(line, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return cli("play", *line.split())

    return run


def test_the_scores_are_those_of_evaluate_and_no_file_is_lost(command, tmp_path):
    (tmp_path / "go_right.gif").write_text("mine")
    status, out, _ = command("go_right --agent random --agent greedy --seed 5 --json")
    random, greedy = map(json.loads, out.splitlines())
    env = jaxsim.make("go_right")
    expected = jaxsim.evaluate(env, jaxsim.agents.Random(), jax.random.key(5), 1)
    assert (status, random["score"], greedy["agent"]) == (0, expected.returns[0], "greedy")
    assert (tmp_path / "go_right.gif").read_text() == "mine"
    with Image.open(random["file"]) as gif:
        assert gif.n_frames == max(random["length"], greedy["length"]) + 1


@pytest.mark.parametrize("players", ["--opponent random", "--agent random"])
def test_a_persons_boards_stay_out_of_the_json(command, players):
    status, out, err = command(f"connect_four --agent human {players} --json", "4\n5\n")
    record = json.loads(out)
    assert (status, record["opponent"], record["actions"][::2]) == (0, "random", [3, 4])
    assert record["file"] == "connect_four.gif" and "1 2 3 4 5 6 7" in err


def test_a_persons_game_outlives_a_later_failure_and_replaces_no_newer_file(
    command, tmp_path, monkeypatch
):
    def fail(*_):
        (tmp_path / "go_right.gif").write_text("from another terminal")
        raise jaxsim.InputError("no display")

    monkeypatch.setattr(jaxsim.play, "Window", fail)
    status, out, err = command("go_right --agent human --agent random --watch", "r\nr\n")
    assert (status, "Saved go_right-2.gif" in out, "no display" in err) == (2, True, True)


def test_a_game_with_no_move_writes_no_file(command, tmp_path):
    status, out, _ = command("go_right --agent human")
    assert (status, list(tmp_path.iterdir())) == (0, []) and "Nothing was saved" in out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("go_right --agent human --out a.avi", ".gif, .mp4"),
        ("go_right --agent human --fps 0", "fps must be"),
        ("go_right --agent human --out .", "it is a folder"),
        ("go_right --agent random --agent random", "named twice"),
        ("go_right --opponent random", "game for two"),
        ("go_right --set max_steps=0", "max_steps"),
        ("forest_fire --candidates", "at most 64"),
        ("society --agent human", "society_play.py"),
    ],
)
def test_bad_input_is_refused_before_any_play(command, line, words):
    status, out, err = command(line, "r\n")
    assert (status, out) == (2, "") and words in err


def test_a_window_without_a_display_or_its_extra(command, monkeypatch):
    matplotlib.use("agg")
    status, _, err = command("forest_fire --agent human --set height=6 --set width=10")
    assert status == 2 and "needs a display" in err
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    status, _, err = command("go_right --watch")
    assert status == 2 and "pip install matplotlib" in err


def test_ctrl_c_saves_a_persons_game(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    # A shell may have told the tests to ignore Ctrl-C, and a child would inherit that.
    script = (
        "import signal, jaxsim.cli as c; signal.signal(2, signal.default_int_handler); c.main()"
    )
    arguments = ["play", "go_right", "--agent", "human", "--json", "--out", tmp_path / "a.gif"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script, *arguments], text=True, **pipes) as game:
        try:
            print("r\nr", file=game.stdin, flush=True)
            assert any(line.startswith("step 2") for line in game.stderr)
            time.sleep(0.3)  # Python misses a signal that comes just as it begins a blocking read.
            game.send_signal(signal.SIGINT)
            game.wait(timeout=60)
        finally:
            game.kill()
        record = json.loads(game.stdout.read())
        assert "Traceback" not in game.stderr.read()
    assert (game.returncode, record["actions"]) == (130, [1, 1])
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 3
