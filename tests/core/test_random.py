import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.extend.random import threefry2x32_p
from scipy import stats

from jaxsim.core import random
from jaxsim.core.batch import Stream, episode_keys, seed_from

words = st.integers(0, 2**32 - 1).map(np.uint32)


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # Random123's known-answer vectors for Threefry-2x32 with 13 rounds
        ((0, 0), (0, 0), (0x9D1C5EC6, 0x8BD50731)),
        ((0xFFFFFFFF,) * 2, (0xFFFFFFFF,) * 2, (0xFD36D048, 0x2D17272C)),
        ((0x243F6A88, 0x85A308D3), (0x13198A2E, 0x03707344), (0xBA3E4725, 0xF27D669E)),
    ],
)
def test_threefry_gives_the_published_answers(counter, key, expected):
    answer = random.threefry(tuple(np.uint32(key)), tuple(np.uint32(counter)))
    assert tuple(map(int, answer)) == expected


@given(words, words, words, words)
def test_twenty_rounds_are_jaxs_own_threefry(a, b, c, d):
    assert list(random.threefry((a, b), (c, d), rounds=20)) == list(threefry2x32_p.bind(a, b, c, d))


@given(st.integers(1, 2**31 - 1))
def test_randint_scales_64_bits_exactly(bound):
    key = jax.random.key(bound)
    high, low = (half.tolist() for half in random.bit_pairs(key, (50,)))
    expected = [(a << 32 | b) * bound >> 64 for a, b in zip(high, low, strict=True)]
    assert random.randint(key, bound, (50,)).tolist() == expected


@pytest.mark.parametrize("size", [7, 70])
def test_choose_is_uniform_over_what_is_allowed(size, key):
    allowed = np.arange(size) % 3 != 0
    drawn = jax.jit(jax.vmap(random.choose, (0, None)))(random.split(key, 20_000), allowed)
    counts = np.bincount(drawn, minlength=size)
    assert not counts[~allowed].any()
    assert stats.chisquare(counts[allowed]).pvalue > 1e-3


def test_argmax_breaks_ties_at_random_and_skips_what_is_not_allowed(key):
    values, allowed = jnp.array([2, 9, 2, jnp.nan, 1]), jnp.array([1, 0, 1, 1, 1], bool)
    drawn = jax.vmap(lambda key: random.argmax(key, values, allowed))(random.split(key, 64))
    assert set(drawn.tolist()) == {0, 2}


def test_seeds_streams_episodes_and_steps_are_uncorrelated():
    episode = jnp.arange(50_000, dtype=jnp.uint32)

    def draws(seed=0, stream=Stream.CHANCE, shift=0, era=0, step=0):
        root = seed_from(jax.random.key(seed))
        keys = episode_keys(root, stream, episode + shift, jnp.full_like(episode, era), step)
        return np.asarray(jax.vmap(random.uniform)(keys))

    variants = {"seed": 1, "stream": Stream.AGENT, "shift": 1, "era": 1, "step": 1}
    samples = [draws(), *(draws(**{name: value}) for name, value in variants.items())]
    assert np.abs(np.corrcoef(samples) - np.eye(len(samples))).max() < 4 / len(episode) ** 0.5
    assert stats.kstest(samples[0], "uniform").pvalue > 1e-3
