import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxsim.learn import advantages

STEPS = 7


def by_definition(rewards, values, next_values, terminated, truncated, sides, discount, weight):
    """The weighted mean of every n-step return, less the value."""
    result = []
    for start in range(STEPS):
        total, paid, scale = 0.0, 0.0, 1.0
        for n, t in enumerate(range(start, STEPS)):
            paid += scale * rewards[t]
            scale *= discount * sides[t]
            estimate = paid + (0 if terminated[t] else scale * next_values[t])
            last = terminated[t] or truncated[t] or t == STEPS - 1
            total += weight**n * (1 if last else 1 - weight) * estimate
            if last:
                break
        result.append(total - values[start])
    return result


@given(st.integers(0, 2**32), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_advantages_are_lambda_returns_less_values(seed, discount, weight, two_players):
    rng = np.random.default_rng(seed)
    rewards, values, next_values = rng.normal(size=(3, STEPS)).astype(np.float32)
    terminated, truncated = rng.random((2, STEPS)) < 0.2
    next_values[:-1] = np.where((terminated | truncated)[:-1], next_values[:-1], values[1:])
    sides = rng.choice([-1.0, 1.0], STEPS) if two_players else np.ones(STEPS)
    steps = rewards, values, next_values, terminated, truncated
    found = advantages(
        *steps, discount=discount, gae_lambda=weight, sides=sides if two_players else None
    )
    np.testing.assert_allclose(found, by_definition(*steps, sides, discount, weight), atol=1e-5)


def test_nothing_is_read_from_past_a_termination():
    found = advantages(*np.array([[1.0], [0.25], [np.nan], [1], [0]], np.float32))
    assert found.tolist() == [0.75]
