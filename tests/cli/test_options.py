import json

import pytest

import jaxsim
from jaxsim.cli import options

pytestmark = pytest.mark.usefixtures("own_env")


@pytest.mark.parametrize(
    ("arguments", "mean"),
    [("slope:Slope", 3), ("slope.py:Slope --set pay=2", 6), ("./slope.py:steep", 15)],
)
def test_an_env_of_ones_own_is_played_and_its_prints_stay_out_of_json(cli, arguments, mean):
    status, out, err = cli("evaluate", *arguments.split(), "--json")
    assert (status, json.loads(out)["mean"], err) == (0, mean, "loading\n")


def test_it_is_listed_without_the_docstring_that_dataclasses_make_up(cli):
    record = json.loads(cli("list", "slope:steep", "--json")[1])
    pay = record["settings"]["pay"]
    assert (record["about"], pay["default"], pay["value"], pay["static"]) == ("", 1, 5, False)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("slope:Slop", "Did you mean 'Slope'?"),
        ("slope:jaxsim", "Choose from: Slope, steep"),
        ("slope.py", "as in slope.py:MyEnv"),
        ("slop:Slope", "Cannot find slop."),
        ("slop.inner:Slope", "Cannot find slop.inner"),
        ("elsewhere/slope.py:Slope", "Cannot find elsewhere/slope.py"),
        (":Slope", "Cannot find"),
        ("json:loads", "defines no environment"),
        ("json.py:Slope", "Rename json.py"),
    ],
)
def test_a_wrong_name_gets_a_plain_error(cli, tmp_path, name, message):
    (tmp_path / "json.py").touch()
    status, _, err = cli("list", name)
    assert (status, message in err) == (2, True), err


def test_a_fault_inside_the_module_keeps_its_traceback(cli, tmp_path):
    (tmp_path / "slope.py").write_text("import not_installed_anywhere")
    with pytest.raises(ModuleNotFoundError, match="not_installed_anywhere"):
        cli("list", "slope:Slope")


def test_a_strategy_with_a_dot_in_its_name_is_no_file(monkeypatch):
    env, agent = jaxsim.make("go_right"), jaxsim.agents.Constant(1)
    monkeypatch.setattr(type(env), "strategies", lambda _: {"epsilon0.1": agent})
    assert options.make_agent("epsilon0.1", env) is agent
