import jax
import jax.numpy as jnp
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxsim.learn import Table
from tests.learn.toys import Nim, pile

ENV = Nim()
toward = jax.jit(Table.toward)
keys_of = jax.jit(jax.vmap(lambda stones: Table.empty(ENV, 1).inputs(ENV, pile(stones))))
look_up = jax.jit(jax.vmap(Table.predict, (None, 0)))


@given(st.integers(0, 2**32))
def test_with_no_least_rate_each_entry_is_the_mean_of_its_valid_targets(seed):
    rng, table, seen = np.random.default_rng(seed), Table.empty(ENV, 4096), {}
    for _ in range(3):
        piles, targets, valid = rng.integers(8, size=16), rng.normal(size=16), rng.random(16) < 0.7
        table = toward(table, keys_of(piles), targets, valid, 0.0)
        for stones, target in zip(piles[valid], targets[valid], strict=True):
            seen.setdefault(stones, []).append(target)
    expected = [np.mean(seen.get(stones, 0)) for stones in range(16)]
    np.testing.assert_allclose(look_up(table, keys_of(np.arange(16))), expected, atol=1e-5)


def test_a_full_table_forgets_positions_rather_than_mixing_them():
    table, piles, valid = Table.empty(ENV, 6), np.arange(16), np.ones(16, bool)
    for _ in range(3):
        table = toward(table, keys_of(piles), piles + 1.0, valid, 0.3)
    found = look_up(table, keys_of(piles))
    assert 3 <= np.count_nonzero(found) <= 6
    np.testing.assert_allclose(found[found != 0], (piles + 1)[found != 0], rtol=1e-6)


def test_the_rate_is_the_least_step_however_often_a_position_is_in_the_batch():
    table, keys, valid = Table.empty(ENV, 6), keys_of(np.ones(16, int)), np.ones(16, bool)
    for target in [0.0] * 9 + [1.0]:
        table = toward(table, keys, np.full(16, target), valid, 0.5)
    assert table(ENV, pile(1)) == jnp.float32(0.5)
