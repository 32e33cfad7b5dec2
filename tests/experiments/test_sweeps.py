import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import jaxsim
from jaxsim import InputError, sweep
from jaxsim.core import devices
from jaxsim.experiments import chunks, programs, runner
from tests.experiments.toys import GRID, draw, walk


def test_it_matches_a_plain_loop(key):
    table = sweep(walk, GRID, key, seeds=3, static=["steps"])
    assert list(table) == ["drift", "steps", "seed", "end", "path", "ahead"]
    wanted = itertools.product(*GRID.values(), range(3))
    for row, (drift, steps, seed) in zip(table.itertuples(), wanted, strict=True):
        alone = walk(jax.random.fold_in(key, seed), drift, steps)
        assert (row.drift, row.steps, row.seed, row.ahead) == (drift, steps, seed, alone["ahead"])
        np.testing.assert_allclose(row.path, alone["path"], atol=1e-5)


@pytest.mark.parametrize("layout", [{}, {"devices": 1}, {"chunk": 5}, {"chunk": 1}])
def test_luck_depends_on_the_seed_alone(key, layout):
    table = sweep(draw, {"scale": [1.0, 2.0, 3.0]}, key, seeds=[9, 0, 2**32 - 1], **layout)
    bits = [int(jax.random.bits(jax.random.fold_in(key, seed))) for seed in (9, 0, 2**32 - 1)]
    assert table["bits"].tolist() == bits * 3


def test_many_rounds_a_call_keep_each_trial_in_its_row(key, chunk_sizes, monkeypatch):
    monkeypatch.setattr(chunks, "_ACCELERATOR_MOST_LANES", chunks._CPU_MOST_LANES)
    table = sweep(draw, {"scale": [1.0, 2.0, 4.0]}, key, seeds=7001)
    draws = jax.vmap(lambda seed: jax.random.uniform(jax.random.fold_in(key, seed)))(
        jnp.arange(7001)
    )
    np.testing.assert_array_equal(table["scaled"], np.outer([1, 2, 4], draws).ravel())
    assert len(chunk_sizes) > 1


def test_every_kind_of_key_works():
    old, new = (
        sweep(draw, {"scale": [1.0]}, k(3), seeds=4) for k in (jax.random.PRNGKey, jax.random.key)
    )
    assert_frame_equal(old, new)
    rbg = jax.random.key(3, impl="rbg")
    assert_frame_equal(*(sweep(draw, {"scale": [1.0]}, rbg, seeds=4, chunk=n) for n in (1, 4)))


def test_points_may_be_listed(key):
    points = [{"drift": 2.0, "steps": 5}, {"steps": 3, "drift": 1.0}, {"drift": 0.0, "steps": 5}]
    table = sweep(walk, points, key, static="steps")
    assert table[["drift", "steps"]].to_dict("records") == points
    assert table["path"].map(len).tolist() == [5, 3, 5]
    assert_frame_equal(sweep(walk, pd.DataFrame(points), key, static="steps"), table)
    assert sweep(lambda key: {"one": 1}, {}, key, seeds=2).to_numpy().tolist() == [[0, 1], [1, 1]]


def test_axes_may_hold_names_none_and_tuples(key):
    def trial(key, how, cap, weights):
        return {"total": {"value": jnp.clip(getattr(jnp, how)(weights), max=cap)}}

    grid = {"how": ["sum"], "cap": [None, 4], "weights": [(1, 2), [3, 4]]}
    table = sweep(trial, grid, key, static=["how", "cap"])
    assert table["total.value"].tolist() == [3, 7, 3, 4]
    assert table.loc[1, ["cap", "weights"]].tolist() == ["None", "(3, 4)"]


def test_only_static_values_compile_and_only_once(key):
    traced, compiled = [], []

    def trial(key, drift, steps):
        traced.append(steps)
        return walk(key, drift, steps)

    def note(event, *_, **__):
        compiled.extend([event] * event.endswith("backend_compile_duration"))

    sweep(walk, GRID, key, static=["steps"])
    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        sweep(trial, GRID, key, seeds=5, static=["steps"], chunk=4)
        assert traced == [3, 5]
        sweep(trial, GRID | {"drift": [7.0, 8.0]}, key, seeds=5, static=["steps"], chunk=4)
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    assert len(compiled) == 2


def test_each_static_value_gets_its_own_host_callback(key):
    def trial(key, scale):
        def scaled():
            like = jax.ShapeDtypeStruct((), np.float32)
            return jax.pure_callback(lambda: np.float32(scale), like, vmap_method="sequential")

        return {"value": jax.jit(scaled)()}

    assert sweep(trial, {"scale": [1, 2]}, key, static=["scale"])["value"].tolist() == [1, 2]


def test_a_changed_closure_is_not_served_from_the_cache(key):
    def trial(key):
        return {"value": jnp.float32(value)}

    for value in 1.0, 2.0:
        assert sweep(trial, {}, key)["value"].item() == value


def test_an_evaluation_is_a_trial(key):
    def trial(key, p):
        env = jaxsim.make("forest_fire", height=8, width=8, p=p, max_steps=6)
        steps = jaxsim.rollout(env, jaxsim.agents.Constant(0), key, envs=2, steps=6)
        result = jaxsim.evaluate(env, jaxsim.agents.Constant(0), key, 2)
        return {"returns": result.returns, "rewards": steps.reward}

    row = sweep(trial, {"p": [0.1, 0.4, 0.9]}, key).iloc[1]
    env = jaxsim.make("forest_fire", height=8, width=8, p=0.4, max_steps=6)
    alone = jaxsim.evaluate(env, jaxsim.agents.Constant(0), jax.random.fold_in(key, 0), 2)
    np.testing.assert_allclose([row["returns"], row["rewards"].sum(0)], [alone.returns] * 2, 1e-6)


def test_nan_is_kept_and_counted(key, caplog):
    table = sweep(
        lambda _, x: {"root": x**0.5, "both": jnp.full(2, x) ** 0.5},
        {"x": [-1.0, 4.0]},
        key,
        seeds=3,
    )
    assert table["root"].isna().tolist() == [True] * 3 + [False] * 3
    assert table.attrs["nan"] == {"root": 3, "both": 3}
    assert "root in 3" in caplog.text


def test_device_memory_bounds_a_chunk_however_many_trials():
    def trial(key):
        return {"top": jnp.sort(jax.random.uniform(key, (10_000,)))[-1]}

    program, memory = programs.trace(trial, {}, {}), 4 * 2**20
    few, many = (chunks.plan(program, count, 1, memory, None) for count in (10**6, 10**7))
    assert few == many
    assert 1 < many.lanes < memory / 40_000
    with pytest.raises(InputError, match="One trial needs"):
        chunks.plan(program, 10, 1, 1000, None)


def test_the_compiler_has_the_last_word_on_memory(monkeypatch):
    def trial(key):
        return {"sorted": jnp.sort(jax.random.uniform(key, (1000,)))}

    monkeypatch.setattr(chunks, "_bytes_per_trial", lambda _: 1)
    assert 1 < chunks.plan(programs.trace(trial, {}, {}), 2000, 1, 10**6, None).lanes < 10**6 / 4000


def test_a_table_that_would_not_fit_is_refused(key, monkeypatch):
    with pytest.raises(InputError, match="A table of 1,000,000,000,000,000 trials"):
        sweep(draw, dict.fromkeys("abcde", range(1000)), key)
    monkeypatch.setattr(devices, "host_memory", lambda: 10**6)
    with pytest.raises(InputError, match="shorter curves"):
        sweep(lambda key: {"curve": jnp.zeros(1000)}, {}, key, seeds=1000)


def test_the_bar_shows_the_time_left(key, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    sweep(draw, {"scale": [1.0]}, key, seeds=4, progress=True)
    assert "4/4" in (shown := capsys.readouterr().err)
    assert shown.rpartition("4/4")[2].count("0:00:") == 2


def test_the_log_tells_the_time_left(key, caplog, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_A_LINE", 0)
    with caplog.at_level("INFO", "jaxsim"):
        sweep(draw, {"scale": [1.0]}, key, seeds=4, chunk=2)
    assert caplog.messages[-1] == "Sweep: 4 of 4 trials, about 0:00:00 left."


def test_x64_gives_a_trial_its_values_in_full(key, tmp_path):
    with jax.enable_x64():
        table = sweep(lambda _, x, n: {"y": x + n}, {"x": [0.1], "n": [2**40]}, key, out=tmp_path)
    assert table["y"].item() == 0.1 + 2**40


def fire(key, p, height):
    return {"trees": jaxsim.make("forest_fire", p=p, height=height).init(key).trees.sum()}


@pytest.mark.parametrize(
    ("trial", "points", "options", "message"),
    [
        (walk, GRID, {}, r"value of 'steps' .* static=\['steps'\]"),
        (fire, {"p": [0.1], "height": [4]}, {}, r"static=\['height'\]"),
        (lambda _, x: {"y": 1 if x > 0 else 2}, {"x": [1.0]}, {}, r"static=\['x'\]"),
        (draw, {"scale": ["a"]}, {}, r"static=\['scale'\]"),
        (walk, GRID, {"static": ["step"]}, "Did you mean 'steps'"),
        (draw, {"size": [1]}, {}, r"callable as trial\(key, size\)"),
        (draw, {"scale": 0.5}, {}, "must be a list"),
        (draw, {"scale": []}, {}, "no values"),
        (draw, {"scale": [1, 1.0]}, {}, "1.0 twice"),
        (draw, [{"scale": 1}, {"scale": 1}], {}, "listed twice"),
        (draw, [{"scale": 1}, {"size": 1}], {}, "Point 1 has the axes"),
        (draw, [0.5], {}, "must be a grid"),
        (draw, [], {}, "no points"),
        (draw, {"scale": [np.nan]}, {}, "holds NaN"),
        (draw, {"scale": [2**40]}, {}, "int32 cannot"),
        (draw, {"scale": [print]}, {}, "sweep over names"),
        (draw, {"seed": [1]}, {}, "seeds="),
        (draw, {"scale": [1]}, {"seeds": 0}, "at least 1"),
        (draw, {"scale": [1]}, {"seeds": [-1]}, "whole numbers from 0"),
        (draw, {"scale": [1]}, {"shard": (2, 2)}, "counts from 0"),
        (draw, {"scale": [1]}, {"shard": 2}, "a pair"),
        (lambda key: jnp.zeros(1), {}, {}, "dict of arrays"),
        (lambda key: {"seed": 1}, {}, {}, "already a column"),
        (lambda key: {"name": "fast"}, {}, {}, "real numbers"),
        (lambda _, n: {f"y{n}": 1}, {"n": [1, 2]}, {"static": ["n"]}, "same names"),
    ],
)
def test_mistakes_are_named(key, trial, points, options, message):
    with pytest.raises(InputError, match=message):
        sweep(trial, points, key, **options)


def test_a_bug_in_the_trial_is_not_blamed_on_an_axis(key):
    with pytest.raises(ZeroDivisionError):
        sweep(lambda _, x: {"y": 1 / 0}, {"x": [1]}, key)
