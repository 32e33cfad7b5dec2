import jax
import numpy as np
import pytest

from jaxsim.learn.parallel import Team, deal

dealt = jax.jit(lambda key, *sizes: deal(key, *sizes, Team()), static_argnums=(1, 2, 3))


@pytest.mark.parametrize(("steps", "lanes", "hands"), [(32, 4, 8), (3, 10, 5), (1, 7, 1)])
def test_each_sample_is_in_exactly_one_minibatch(key, steps, lanes, hands):
    order = np.asarray(dealt(key, steps, lanes, hands))
    assert len(order) == hands
    assert sorted(order.ravel()) == list(range(steps * lanes))


def test_each_key_deals_other_minibatches():
    first, second = (dealt(jax.random.key(seed), 32, 4, 8).tolist() for seed in (0, 1))
    assert not {frozenset(hand) for hand in first} & {frozenset(hand) for hand in second}
