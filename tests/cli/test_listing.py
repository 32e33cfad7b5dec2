import json

import jax
import pytest

import jaxsim


def test_every_env_is_listed_with_settings_and_agents_that_it_takes(cli):
    status, out, _ = cli("list", "--json")
    records = [*map(json.loads, out.splitlines())]
    assert (status, [record["env"] for record in records]) == (0, jaxsim.env_names())
    for record in records:
        values = {name: setting["value"] for name, setting in record["settings"].items()}
        env = jaxsim.make(record["env"], **values)
        assert env == jaxsim.make(record["env"])
        assert record["about"] and record["players"] == 1 + (record["env"] == "connect_four")
        assert all(callable(jaxsim.agents.make(name, env)) for name in record["agents"])
    brief = cli("list")[1]
    assert all(word in brief for word in (*jaxsim.env_names(), "friction", "shortest_path"))


def test_one_env_shows_its_spaces_under_the_given_settings(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    out = cli("list", "suika", "--set", "observation=levels", "--set", "image_size=12,9")[1]
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert "friction 0.4 0 to 2 no" in lines
    assert (
        "observation 'levels' (default 'fruits') fruits, columns, channels, levels, rgb yes"
        in lines
    )
    assert "(12, 9, 11)" in out


def test_a_seed_draws_the_state_that_the_driver_starts_in(cli):
    start = json.loads(cli("list", "maze", "--seed", "3", "--json")[1])["start"]
    env = jaxsim.make("maze", max_steps=1, slip=0)
    played = jaxsim.evaluate(
        env, jaxsim.agents.Constant(0), jax.random.key(3), 1, final_states=True
    )
    assert start == env.render(jax.tree.map(lambda leaf: leaf[0], played.states))
    assert start in cli("list", "maze", "--seed", "3")[1]
    assert start not in cli("list", "maze", "--seed", "4")[1]


@pytest.mark.parametrize("option", ["--seed=1", "--set=p=1"])
def test_an_option_for_one_env_needs_one(cli, option):
    status, out, err = cli("list", option)
    assert (status, out, "need an environment" in err) == (2, "", True)
