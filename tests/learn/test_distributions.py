import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from jaxsim import Box, Discrete, InputError, MultiDiscrete
from jaxsim.learn.distributions import from_outputs, output_count, to_action, to_draw


def draws(choices, key):
    return np.asarray(jax.jit(jax.vmap(choices.sample))(jax.random.split(key, 20_000)))


def test_draws_follow_the_softmax_of_the_legal_logits(key):
    choices = from_outputs(Discrete(4), jnp.array([0.0, 9, 1, -1]), np.array([1, 0, 1, 1], bool))
    expected, counts = special.softmax([0, 1, -1]), np.bincount(draws(choices, key))
    assert counts[1] == 0
    assert stats.chisquare(counts[[0, 2, 3]], 20_000 * expected).pvalue > 1e-3
    assert float(choices.entropy()) == pytest.approx(stats.entropy(expected), abs=1e-6)
    assert float(choices.log_probability(jnp.int32(2))) == pytest.approx(np.log(expected[1]))


@pytest.mark.parametrize("legal", [[0, 1, 0], [0, 0, 0]])
def test_entropy_and_gradients_are_finite_with_one_legal_action_or_none(legal):
    def objective(logits):
        choices = from_outputs(Discrete(3), logits, np.array(legal, bool))
        return choices.entropy() + choices.log_probability(jnp.int32(1))

    value, gradient = jax.jit(jax.value_and_grad(objective))(jnp.array([50.0, -50, 0]))
    assert float(value) == pytest.approx(0, abs=1e-6)
    assert gradient.tolist() == [0, 0, 0]


@pytest.mark.parametrize("space", [MultiDiscrete([2, 5]), Box([-1, 3], [0, 7], dtype=np.int8)])
def test_each_entry_of_a_whole_number_action_keeps_to_its_own_range(space, key):
    choices = from_outputs(space, jnp.zeros(output_count(space)), None)
    actions = to_action(space, draws(choices, key))
    assert (actions.min(axis=0) == space.low).all() and (actions.max(axis=0) == space.high).all()
    assert float(choices.entropy()) == pytest.approx(np.log(10))


def test_continuous_draws_match_scipy(key):
    choices = from_outputs(Box(-1, 1, (2,)), jnp.array([0.3, -0.2, 0.5, -0.5]), None)
    oracle, point = stats.norm([0.3, -0.2], np.exp([0, -1])), np.array([1.0, 0.1])
    assert float(choices.log_probability(point)) == pytest.approx(oracle.logpdf(point).sum())
    assert float(choices.entropy()) == pytest.approx(oracle.entropy().sum())
    assert stats.kstest(oracle.cdf(draws(choices, key)).ravel(), "uniform").pvalue > 1e-3


def test_continuous_actions_are_stretched_and_clipped_to_their_bounds():
    space = Box([10, 10, 5, -np.inf], [20, 20, np.inf, np.inf])
    actions = to_action(space, jnp.array([0.5, 3, -9, -9]))
    assert actions.tolist() == [17.5, 20, 5, -9]
    assert to_draw(space, actions).tolist() == [0.5, 1, -1, -9]


def test_a_dict_of_actions_is_refused():
    with pytest.raises(InputError, match="Discrete, MultiDiscrete or Box"):
        output_count({"move": Discrete(2)})
