import json
import platform

import jax


def test_a_users_env_is_timed_and_a_failing_row_is_named(cli, own_env):
    batches = "--batch", "4", "--batch", "2000000000"
    arguments = "slope:Slope", "--set", "pay=2", "--interface", "rollout", *batches
    status, out, err = cli("bench", *arguments, "--seconds", "0", "--json")
    first, small, large = map(json.loads, out.splitlines())
    assert first["machine"]["python"] == platform.python_version()
    assert first["machine"]["versions"]["jax"] == jax.__version__
    assert (small["work"], small["batch"], small["error"]) == ("slope:Slope", 4, None)
    assert min(small["per_second"], small["compile_seconds"], small["peak_bytes"] - 2**20) > 0
    assert (status, large["per_second"]) == (1, None)
    assert "GB of memory" in large["error"] and large["error"] in err


def test_the_table_names_the_hardware_and_times_the_command_line(cli):
    status, out, _ = cli("bench", "go_right", "--interface=command", "--batch=8", "--seconds=0")
    assert status == 0
    assert all(word in out for word in (" core", "Python", "go_right", "command", "steps", "Peak"))


def test_an_interface_alone_picks_the_subjects_that_have_it(cli, monkeypatch):
    timed = []
    monkeypatch.setattr("jaxsim.bench.machine", lambda cores: {"platform": "cpu"})
    monkeypatch.setattr("jaxsim.bench.run", lambda cases, **_: timed.extend(cases) or [])
    assert cli("bench", "--interface", "pettingzoo", "--json")[0] == 0
    assert [(case.work, case.interface) for case in timed] == [("connect_four", "pettingzoo")]


def test_bad_input_is_refused_before_any_timing(cli, monkeypatch):
    monkeypatch.setattr("jaxsim.bench.machine", lambda cores: {"platform": "cpu"})
    status, out, err = cli("bench", "maze", "--interface", "loop", "--interface", "rolout")
    assert (status, out, "'rolout'" in err) == (2, "", True)
    status, out, err = cli("bench", "maze", "--set", "slip=2")
    assert (status, out, "slip must be at most 1" in err) == (2, "", True)
    status, _, err = cli("bench", "--agent", "greedy")
    assert (status, "need one environment" in err) == (2, True)
