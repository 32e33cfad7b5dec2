import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import jaxsim
from tests.envs.automata import oracle


def fire(height=50, width=50, **settings):
    return jaxsim.make("forest_fire", height=height, width=width, **settings)


@jax.jit(static_argnames=("steps", "record"))
def run(env, state, key, steps, record="grid"):
    def tick(state, key):
        state, _ = env.step(state, jnp.int32(0), key)
        return state, getattr(env, record)(state)

    return jax.lax.scan(tick, state, jax.random.split(key, steps))[1]


@jax.jit(static_argnames=("runs", "steps"))
def histories(env, key, runs, steps):
    def one(keys):
        return run(env, env.init(keys[0]), keys[1], steps, "metrics")

    return jax.vmap(one)(jax.random.split(key, (runs, 2)))


@pytest.mark.parametrize(
    ("height", "width", "neighbours", "edges"),
    [
        (7, 12, 4, "wrap"),
        (32, 3, 8, "wrap"),
        (33, 5, 4, "wrap"),
        (70, 9, 8, "wrap"),
        (1, 6, 8, "wrap"),
        (5, 1, 4, "open"),
        (64, 4, 4, "open"),
        (45, 7, 8, "open"),
        (1, 256, 8, "wrap"),
        (8, 32, 4, "wrap"),
        (3, 100, 8, "open"),
    ],
)
@pytest.mark.parametrize(("p", "f"), [(0.26, 0.035), (0.015, 0.009), (0.7, 0.01)])
def test_numpy_fed_the_same_draws_agrees_cell_for_cell(height, width, neighbours, edges, p, f, key):
    env = fire(height, width, p=p, f=f, neighbours=neighbours, edges=edges)
    cells = np.random.default_rng(0).choice(3, (height, width), p=[0.3, 0.6, 0.1])
    grids = np.asarray(run(env, jax.jit(env.from_grid)(cells), key, 40))
    keys, words = jax.random.split(key, 40), -(-height * width // 32)
    seeds = jax.jit(jax.vmap(lambda key: jaxsim.random.bit_pairs(key, (words,))))(keys)
    for grid, pair in zip(grids, np.stack(seeds, axis=1).tolist(), strict=True):
        cells = oracle.tick(cells, oracle.coins(pair, cells == 1, p, f), neighbours, edges)
        np.testing.assert_array_equal(grid, cells)
    assert grids.dtype == np.int8


def test_the_published_densities_and_survival(key):
    history = histories(fire(), key, 128, 2000)
    lasting = history["still_burning"][:, -1] == 1
    assert lasting.sum() >= 122
    assert history["trees"][lasting, 500:].mean() == pytest.approx(0.432, abs=0.003)
    assert history["burning"][lasting, 500:].mean() == pytest.approx(0.0270, abs=0.0004)
    assert histories(fire(p=0.013), key, 128, 2000)["still_burning"][:, -1].sum() == 0
    assert 0.25 < histories(fire(p=0.033), key, 128, 2000)["still_burning"][:, -1].mean() < 0.75


@pytest.mark.parametrize("settings", [{}, {"neighbours": 8, "edges": "open", "p": 0.2}])
def test_burning_balances_growth(settings, key):
    env = fire(37, 61, f=0.001, **settings)
    history = jax.tree.map(
        lambda series: float(series[:, 200:].mean()), histories(env, key, 8, 1000)
    )
    assert history["burning"] == pytest.approx(env.p * history["empty"], rel=0.02)
    assert history["empty"] + history["trees"] + history["burning"] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("neighbours", [4, 8])
def test_one_fire_in_a_full_forest_grows_as_a_diamond_or_a_square(neighbours, key):
    env, cells = fire(67, 41, p=0.0, neighbours=neighbours), np.ones((67, 41))
    cells[30, 20] = 2
    burning = (run(env, env.from_grid(cells), key, 20) == 2).sum(axis=(1, 2))
    np.testing.assert_array_equal(burning, neighbours * np.arange(1, 21))


@pytest.mark.parametrize("neighbours", [4, 8])
@given(
    arrays(np.int8, (34, 4), elements=st.sampled_from([0] * 6 + [1] * 13 + [2]), fill=st.nothing())
)
def test_exactly_the_clusters_that_touch_a_fire_burn(neighbours, cells):
    env = fire(34, 4, p=0.0, edges="open", neighbours=neighbours)
    last = run(env, env.from_grid(cells), jax.random.key(0), cells.size)[-1]
    clusters, _ = ndimage.label(cells > 0, ndimage.generate_binary_structure(2, neighbours // 4))
    np.testing.assert_array_equal(last, (cells == 1) & ~np.isin(clusters, clusters[cells == 2]))


def test_crossing_sets_in_at_the_percolation_threshold(key):
    env = fire(128, 128, p=0.0, edges="open", start_burning=0.0)

    def crosses(density, key):
        cells = env.grid(env.replace(start_trees=density).init(key))
        start = env.from_grid(cells.at[:, 0].multiply(2))
        end = jax.lax.fori_loop(0, 1000, lambda _, state: env.step(state, 0, key)[0], start)
        return (env.grid(end) != cells)[:, -1].any()

    runs = jax.jit(jax.vmap(jax.vmap(crosses, (None, 0)), (0, None)))
    below, at, above = runs(jnp.array([0.55, 0.592746, 0.63]), jax.random.split(key, 128)).mean(1)
    assert below < 0.05 and 0.35 < at < 0.65 and above > 0.95


def test_without_fire_the_forest_fills_geometrically(key):
    history = histories(fire(start_burning=0.0), key, 128, 2000)
    assert history["burning"].max() == 0
    expected = 0.5 * 0.95 ** np.arange(1, 41)
    np.testing.assert_allclose(history["empty"][:, :40].mean(axis=0), expected, rtol=0.025)


def test_rare_lightning_gives_about_the_published_density(key):
    history = histories(fire(128, 128, p=0.01, f=1e-5), key, 4, 6000)
    assert 0.35 < history["trees"][:, 1000:].mean() < 0.47


def test_certain_growth_locks_into_a_cycle(key):
    env = fire(p=1.0)
    grids = np.asarray(run(env, env.init(key), key, 600))
    assert any(np.array_equal(grids[-1], earlier) for earlier in grids[-60:-1])
    assert (grids[-1] == 2).any()


def test_the_standard_start(key):
    env = fire()
    cells = env.grid(jax.jit(jax.vmap(env.init))(jax.random.split(key, 400)))
    np.testing.assert_allclose(
        np.bincount(cells.ravel()) / cells.size, [0.49, 0.5, 0.01], rtol=0.03
    )


def test_every_click_changes_its_own_cell_if_it_is_of_the_right_kind():
    env, cells = fire(35, 3), np.random.default_rng(0).integers(3, size=(35, 3))
    actions = jnp.array([0, -1, -40, 211, 250, 2**31 - 1, *range(1, 211)])
    after = env.grid(jax.jit(jax.vmap(env.act, (None, 0)))(env.from_grid(cells), actions)[0])
    expected = np.tile(cells, (len(actions), 1, 1))
    for row, column in np.ndindex(35, 3):
        expected[5 + env.ignite(row, column), row, column] += cells[row, column] == 1
        expected[5 + env.plant(row, column), row, column] += cells[row, column] == 0
    np.testing.assert_array_equal(after, expected)
    assert env.action_space.n == 211
    assert jax.jit(env.ignite)(35, 0) == 0


def test_a_click_comes_before_the_tick_and_the_reward_after(key):
    env = fire(1, 5, p=0.0, edges="open")
    state, reward = env.step(env.from_grid([[1, 1, 1, 1, 0]]), env.ignite(0, 0), key)
    assert (env.render(state), reward) == (".*TT.", np.float32(0.2))
    np.testing.assert_array_equal(env.observe(state), np.eye(3)[[[0, 2, 1, 1, 0]]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fire(1, 2).from_grid([[0, 3]]), "holds 3"),
        (lambda: fire(1, 2).from_grid([[0, 0.5]]), "holds 0.5"),
        (lambda: fire(1, 2).from_grid([["T", "."]]), "holds 'T'"),
        (lambda: fire(2, 2).from_grid([[0, 1], [0]]), "ragged"),
        (lambda: fire(2, 1).from_grid([[0, 1]]), r"\(1, 2\), but this grid is 2 by 1"),
        (lambda: fire().ignite(50, 0), "row holds 50"),
        (lambda: fire().plant(0, -1), "column holds -1"),
        (lambda: fire(p=1.5), "p must be at most 1"),
        (lambda: fire(neighbours=6), "neighbours"),
        (lambda: fire(start_trees=1.0), "more than 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(jaxsim.InputError, match=message):
        call()
