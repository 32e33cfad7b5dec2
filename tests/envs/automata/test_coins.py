import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxsim
from jaxsim.envs.automata import coins

WORDS = 2**17


@jax.jit
def heads(key, marked, if_marked, otherwise, batches):
    """Of the marked cells and of the others, over `batches` planes of `WORDS` words."""

    def add(index, totals):
        plane = coins.toss(jax.random.fold_in(key, index), marks, if_marked, otherwise)
        counts = [jax.lax.population_count(plane & mask).sum() for mask in (marks, ~marks)]
        return totals + jnp.stack(counts)

    marks = jnp.full(WORDS, marked)
    return jax.lax.fori_loop(0, batches, add, jnp.zeros(2, jnp.uint32))


@pytest.mark.parametrize(
    "pair",
    [(0, 1), (1, 0), (0.5, 1e-3), (1e-4, 0.013), (0.999, 1 / 64), (0.4999, 0.5001), (0.0156, 0.05)],
)
def test_each_kind_of_cell_gets_its_own_probability(pair, key):
    tosses = 16 * WORDS * 64
    counts = heads(key, np.uint32(0x5555_AAAA), *map(np.float32, pair), 64)
    for count, chance in zip(counts.tolist(), pair, strict=True):
        assert abs(count - tosses * chance) <= 4 * np.sqrt(tosses * chance * (1 - chance))


def test_one_in_a_million_is_honoured_to_within_one_percent(key):
    batches = 20_000  # 84,000 heads, so 1% is three standard errors
    counts = heads(key, np.uint32(0x5555_AAAA), np.float32(1e-6), np.float32(1e-6), batches)
    assert int(counts.sum()) / (32 * WORDS * batches) == pytest.approx(1e-6, rel=0.01)


@pytest.mark.parametrize("marked", [0, 0x5555_AAAA, 0xFFFF_FFFF])
@pytest.mark.parametrize("chance", [0.5, 0.499, 0.3, 0.05, 0.0156, 0.003])
def test_the_cells_of_a_word_are_independent(chance, marked, key):
    words = np.asarray(coins.toss(key, jnp.full(WORDS, np.uint32(marked)), chance, chance))
    cells = np.array([np.packbits(words >> bit & 1) for bit in range(32)]).view(np.uint64)
    both = np.bitwise_count(cells[:, None] & cells).sum(axis=-1) / WORDS
    means, variance = both.diagonal(), chance * (1 - chance)
    pairs = (both - np.outer(means, means))[np.triu_indices(32, 1)] / variance * np.sqrt(WORDS)
    assert stats.chi2.sf((pairs**2).sum(), len(pairs)) > 1e-4
    assert np.abs(pairs).max() < 7
    assert np.abs(means - chance).max() < 4.5 * np.sqrt(variance / WORDS)

    expected = WORDS * stats.binom.pmf(np.arange(33), 32, chance)
    found, common = np.bincount(np.bitwise_count(words), minlength=33), expected > 10
    assert stats.chisquare(found[common], expected[common], sum_check=False).pvalue > 1e-4


def test_a_rare_coin_falls_the_same_way_beside_a_common_one(key):
    marked = jnp.full(4096, np.uint32(0x5555_AAAA))
    alone = coins.toss(key, marked, 0.002, 0.01)
    swept = jax.vmap(lambda p: coins.toss(key, marked, 0.002, p))(jnp.array([0.01, 0.3]))
    np.testing.assert_array_equal(swept[0], alone)
    np.testing.assert_array_equal(swept[1] & marked, alone & marked)


def test_cells_steps_and_instances_are_uncorrelated_under_the_drivers_keys(key):
    env = jaxsim.make("forest_fire", height=64, width=32, p=0.3, start_trees=0, start_burning=0)
    bare = env.init(key)

    class Growth(type(env)):
        def chance(self, afterstate, key):
            return super().chance(bare, key)

    run = jaxsim.rollout(Growth(**vars(env)), env.strategies()["watch"], key, envs=16, steps=16)
    grown = np.asarray(run.final_observation[..., 1]) - np.float32(0.3)
    # Every lag along steps, instances, rows and columns, and every mixture of them.
    spectrum = np.abs(np.fft.rfftn(grown)) ** 2
    lags = np.fft.irfftn(spectrum).ravel()[1:] / (0.21 * np.sqrt(grown.size))
    assert np.abs(lags).max() < 6
    assert lags.std() == pytest.approx(1, abs=0.01)
