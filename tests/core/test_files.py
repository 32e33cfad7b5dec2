import functools
import json
import pickle
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
from flax import nnx
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies

import jaxsim
from jaxsim import InputError, agents, search
from jaxsim.core import encoding, files

FIXTURES = Path(__file__).parent / "fixtures"
GO_RIGHT = jaxsim.make("go_right", max_steps=20)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "agent.jaxsim"


def round_trip(path, value, like=None):
    jaxsim.save(path, value)
    return jaxsim.load(path, like=like)


arrays = numpy_strategies.arrays(
    st.sampled_from([bool, np.uint8, np.int64, np.float16, np.float32, np.float64]),
    numpy_strategies.array_shapes(min_dims=0, min_side=0, max_side=3),
).map(lambda array: array.T)
trees = st.recursive(
    arrays | st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(trees)
def test_any_tree_of_plain_values_comes_back(path, tree):
    loaded = round_trip(path, tree)
    assert jax.tree.structure(loaded) == jax.tree.structure(tree)
    for old, new in zip(jax.tree.leaves(tree), jax.tree.leaves(loaded), strict=True):
        assert type(old) is type(new)
        np.testing.assert_array_equal(old, new, strict=True)


def test_keys_and_bfloat16_come_back(path, key):
    loaded, half = round_trip(path, [key, jnp.full(2, 1.5, jnp.bfloat16)])
    assert loaded == key and half.dtype == jnp.bfloat16 and half.tolist() == [1.5, 1.5]


@pytest.mark.parametrize(
    "agent",
    [
        agents.Random(),
        agents.Constant(1),
        search.Lookahead(depth=2, value_weight=0.05, beam=None),
        search.Minimax(depth=3),
        search.MCTS(simulations=8),
    ],
)
def test_agents_without_weights_come_back(path, agent):
    assert round_trip(path, agent) == agent


def test_every_listed_class_exists():
    for table in encoding.RECORDS, encoding.NETWORKS:
        assert [encoding._look_up(name, table).__name__ for name in table] == list(table)


class Mine(nnx.Module):
    def __init__(self, inputs, seed):
        self.layer = nnx.Linear(inputs, 1, rngs=nnx.Rngs(seed))

    def __call__(self, env, afterstate):
        return self.layer(env.observe(afterstate))[0]


def test_a_users_own_class_needs_a_template(path):
    agent = search.Lookahead(value=Mine(5, seed=1), depth=2)
    loaded = round_trip(path, agent, like=search.Lookahead(value=Mine(5, seed=2)))
    assert loaded.depth == 2 and loaded.value(GO_RIGHT, 3) == agent.value(GO_RIGHT, 3)
    with pytest.raises(InputError, match=r"a 'Mine', but not its code.*like="):
        jaxsim.load(path)
    with pytest.raises(InputError, match=r"shape \(5, 1\), but the one to fill has shape \(4, 1\)"):
        jaxsim.load(path, like=search.Lookahead(value=Mine(4, seed=2)))
    with pytest.raises(InputError, match="only one of them has 'layer/bias"):
        jaxsim.load(path, like=search.Lookahead(value=max))


def test_a_users_own_function_comes_from_the_template(path):
    agent = search.Lookahead(value=lambda env, afterstate: afterstate, value_weight=0.5)
    assert round_trip(path, agent, like=agent.replace(value_weight=1)) == agent


def test_a_template_with_other_static_settings_is_refused(path):
    class Strider(jaxsim.PyTree):
        stride: int
        gain: float

    assert round_trip(path, Strider(stride=2, gain=3), like=Strider(stride=2, gain=0)).gain == 3
    with pytest.raises(InputError, match="stride=2, but the one to fill has stride=1"):
        jaxsim.load(path, like=Strider(stride=1, gain=0))


@pytest.mark.parametrize("kind", ["record", "network", "own"])
def test_a_name_in_a_file_is_never_imported(path, kind):
    tree = json.dumps({kind: "this", "fields": {}, "recipe": "{}", "leaves": {}})
    about = {"format": "jaxsim", "version": "1", "checksum": files._checksum(tree, {})}
    safetensors.numpy.save_file({}, path, about | {"tree": tree})
    with pytest.raises(InputError, match="'this'"):
        jaxsim.load(path)
    assert "this" not in sys.modules


def test_every_cut_and_every_changed_byte_is_noticed(path):
    value = {"weights": np.arange(4.0), "depth": 3}
    jaxsim.save(path, value)
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place])
        with pytest.raises(
            InputError, match="cut short" if place > 8 else "cut short|not a jaxsim"
        ):
            jaxsim.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError):
            jaxsim.load(path)


@pytest.mark.parametrize(
    "content",
    [
        b"hello",
        b"a,b\n1,2\n" * 9,
        pickle.dumps(np.ones(3)),
        safetensors.numpy.save({"w": np.ones(3)}),
    ],
)
def test_a_foreign_file_is_named_as_such(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"agent\.jaxsim: it is not a jaxsim file"):
        jaxsim.load(path)


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "VERSION", 99)
        jaxsim.save(path, agents.Random())
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        jaxsim.load(path)


def test_bad_places_and_values_are_refused(path):
    jaxsim.save(path, 1)
    for attempt, message in [
        (lambda: jaxsim.load(path.parent / "absent"), "No such file"),
        (lambda: jaxsim.load(path.parent), "Is a directory"),
        (lambda: jaxsim.save(path.parent, 1), "it is a folder"),
        (lambda: jaxsim.save(path / "inside", 1), "is not a folder"),
        (lambda: jaxsim.save(agents.Random(), path), "The path comes first"),
        (lambda: jaxsim.save(path, lambda env, state, key: 0), "code with no weights"),
        (lambda: jaxsim.save(path, np.array(["a"])), "Only numbers"),
        (lambda: jax.jit(lambda x: jaxsim.save(path, x))(1), "being traced"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert jaxsim.load(path) == 1


# Files that version 1 wrote. Every later version must open them: never write them again.
@pytest.mark.parametrize("name", ["policy", "afterstate_value", "table"])
def test_agents_from_version_1_still_play(name, key):
    agent = jaxsim.load(FIXTURES / f"{name}.v1.jaxsim")
    assert jaxsim.evaluate(GO_RIGHT, agent, key, 20, devices=1).mean > 0.65


def test_networks_from_version_1_still_give_their_outputs():
    for network, observation, outputs in jaxsim.load(FIXTURES / "networks.v1.jaxsim"):
        found = jax.jit(lambda network, seen: network(seen))(network, observation)
        np.testing.assert_allclose(found, outputs, rtol=1e-4, atol=1e-5)


def test_demonstrations_and_checkpoints_from_version_1_still_open():
    run = jaxsim.load(FIXTURES / "clone_run.v1.jaxsim")
    assert jaxsim.learn.agreement(GO_RIGHT, run.agent, run.demonstrations) == 1
    assert jaxsim.load(FIXTURES / "checkpoint.v1.jaxsim").iterations == 39


def test_an_array_is_refused_or_comes_back_whatever_its_dtype(path):
    jaxsim.save(path, np.arange(3, dtype=">i4"))
    assert jaxsim.load(path).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="/waves is complex128"):
        jaxsim.save(path, {"waves": np.ones(2, complex)})


def test_weights_that_code_hides_are_not_dropped_in_silence(path):
    weights = jnp.ones(2)

    def value(weights, env, afterstate):
        return weights.sum()

    class Plain:
        def __init__(self):
            self.weights = weights

        def __call__(self, env, afterstate):
            return self.weights.sum()

    for hiding in functools.partial(value, weights), lambda *given: value(weights, *given), Plain():
        with pytest.warns(UserWarning, match="value is code .* not saved"):
            jaxsim.save(path, search.Lookahead(value=hiding))

    searcher = search.Lookahead(value=jax.tree_util.Partial(value, weights))
    jaxsim.save(path, searcher)
    loaded = jaxsim.load(path, like=jax.tree.map(jnp.zeros_like, searcher))
    assert loaded.value(GO_RIGHT, 0) == 2
