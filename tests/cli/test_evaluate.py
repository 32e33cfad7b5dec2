import functools
import json
import os
import subprocess
import sys

import pytest

import jaxsim
from jaxsim.cli import options


@pytest.fixture
def command(cli):
    return functools.partial(cli, "evaluate")


def test_the_main_job_prints_scores_and_keeps_a_compilation_cache(tmp_path):
    variables = {name: value for name, value in os.environ.items() if "JAX_COMP" not in name}
    arguments = ["evaluate", "connect_four", "--agent", "greedy", "--episodes=2", "--max-steps=6"]
    done = subprocess.run(
        [sys.executable, "-m", "jaxsim", *arguments],
        env=variables | {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert all(word in done.stdout for word in ("greedy", "95% interval", "6.0", "both sides"))
    assert any(path.is_file() for path in tmp_path.rglob("jaxsim/*"))


def test_json_is_one_object_an_agent_and_matches_the_library(command, key):
    status, out, _ = command("go_right", "--agent", "random", "--agent", "greedy", "--json")
    random, greedy = map(json.loads, out.splitlines())
    expected = jaxsim.evaluate(jaxsim.make("go_right"), jaxsim.agents.Random(), key, 100)
    assert (status, greedy["agent"]) == (0, "greedy")
    assert (random["mean"], random["interval"]) == (expected.mean, list(expected.interval))


def test_a_saved_agent_and_a_setting(command, tmp_path):
    path = str(tmp_path / "left.jaxsim")
    jaxsim.save(path, jaxsim.agents.Constant(0))
    _, out, _ = command(
        "go_right", "--agent", path, "--set", "max_steps=5", "--episodes=1", "--json"
    )
    record = json.loads(out)
    assert (record["mean"], record["truncated"]) == (pytest.approx(-0.5), 1)
    assert record["interval"] == [None, None]


def test_the_table_counts_in_the_envs_own_word(command, monkeypatch):
    monkeypatch.setattr(type(jaxsim.make("go_right")), "step_name", "drop")
    assert "Drops/s" in command("go_right")[1]


def test_a_planner_on_hidden_state_is_called_an_oracle(command):
    _, out, _ = command("recogym", "--agent", "greedy", "--episodes", "2", "--max-steps", "2")
    assert "(oracle)" in out and "both sides" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("suica", "Did you mean 'suika'?"),
        ("suika --agent center", "Did you mean 'centre'?"),
        ("suika --agent absent.jaxsim", "absent.jaxsim"),
        ("suika --set friktion=1", "Did you mean 'friction'?"),
        ("suika --set friction=high", "friction must be a number, but it is 'high'"),
        ("suika --set friction={[1]}", "friction must be a number"),
        ("suika --set friction", "name=value"),
        ("suika --episodes 0", "at least 1"),
        ("suika --episodes many", "--episodes"),
        ("suika --episodes 2000000000", "GB"),
    ],
)
def test_bad_input_gets_a_plain_error(command, arguments, message, monkeypatch):
    monkeypatch.setattr("jaxsim.core.devices.host_memory", lambda: 16 * 10**9)
    status, out, err = command(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err and "Traceback" not in err


def test_settings_are_read_as_people_type_them():
    typed = ["a=1e-3", " b = true", "c=64,48", "d=rgb", "e=None", "f=A.#\n..G"]
    expected = {"a": 0.001, "b": True, "c": (64, 48), "d": "rgb", "e": None, "f": "A.#\n..G"}
    assert options.parse_settings(typed) == expected
