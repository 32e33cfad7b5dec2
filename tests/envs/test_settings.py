"""Properties over each environment's settings, drawn from the ranges that its fields declare."""

import typing

import jax
import numpy as np
import pytest
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st

import jaxsim
from tests.envs.catalogue import all_cases

CASES = all_cases()
LARGEST_SIZE, LARGEST_COEFFICIENT = 40, 100.0


def values(rule):
    """None where a field declares no range, such as a layout."""
    if typing.get_origin(rule.annotation) is typing.Literal:
        return st.sampled_from(typing.get_args(rule.annotation))
    if rule.annotation is bool:
        return st.booleans()
    if rule.low is None:
        return None
    if rule.static:
        return st.integers(rule.low, min(rule.high or LARGEST_SIZE, LARGEST_SIZE))
    high = rule.high or LARGEST_COEFFICIENT
    return st.sampled_from([rule.low, high]) | st.floats(rule.low, high, allow_subnormal=False)


def draw_env(data, name, static):
    rules = jaxsim.envs.env_class(name)._rules
    drawn = {field: values(rule) for field, rule in rules.items() if static or not rule.static}
    optional = {field: strategy for field, strategy in drawn.items() if strategy is not None}
    changes = data.draw(st.fixed_dictionaries({}, optional=optional))
    try:
        return jaxsim.make(name, **CASES[name].settings | changes)
    except jaxsim.InputError:  # Settings that do not go together, such as chances that sum past 1.
        reject()


@pytest.mark.parametrize("name", jaxsim.env_names())
@settings(phases=[Phase.generate], max_examples=15)
@given(data=st.data())
def test_conforms_under_any_coefficients(name, data):
    jaxsim.check_env(draw_env(data, name, static=False), envs=4)


@pytest.mark.stress
@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("name", jaxsim.env_names())
@settings(phases=[Phase.generate], max_examples=8)
@given(data=st.data())
def test_conforms_and_plays_under_any_settings(name, x64, data):
    with jax.enable_x64(x64):
        env = draw_env(data, name, static=True)
        jaxsim.check_env(env, envs=4)
        result = jaxsim.evaluate(env, jaxsim.agents.Random(), jax.random.key(0), 3, max_steps=20)
    assert np.isfinite(result.returns).all()
    jax.clear_caches()
