from __future__ import annotations

import dataclasses
from typing import ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim


class Settings(jaxsim.Env):
    max_steps = 7
    size: int = jaxsim.field(3, low=1)
    wrap: bool = False
    mode: Literal["fast", "slow"] = "fast"
    shape: tuple[int, ...] = (1, 2)
    rate: float = jaxsim.field(0.5, low=0, high=1)
    weights: jax.Array = jaxsim.field(default_factory=lambda: np.ones(2))
    fixed_rate: float = jaxsim.field(0.25, static=True)
    traced_count: int = jaxsim.field(4, static=False)


def test_annotations_decide_what_is_traced():
    paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(Settings())]
    assert paths == [".rate", ".weights", ".traced_count"]
    assert Settings().max_steps == 7


def test_a_coefficient_does_not_recompile_and_a_size_does():
    scaled = jax.jit(lambda env: env.rate * env.size)
    assert [scaled(Settings(rate=rate)) for rate in (0.5, 1)] == [1.5, 3]
    assert scaled._cache_size() == 1
    assert scaled(Settings(size=4)) == 2
    assert scaled._cache_size() == 2


def test_vmap_sweeps_a_coefficient():
    swept = jax.vmap(lambda rate: Settings().replace(rate=rate).rate * 2)(jnp.array([0.25, 0.5]))
    assert swept.tolist() == [0.5, 1]


def test_a_field_forced_to_be_traced_can_be_swept():
    swept = jax.vmap(lambda count: Settings(traced_count=count).traced_count + 1)(jnp.arange(2))
    assert swept.tolist() == [1, 2]


def test_sweeping_a_static_field_says_so():
    with pytest.raises(jaxsim.InputError, match="size is static"):
        jax.vmap(lambda size: Settings(size=size).size)(jnp.arange(1, 3))


def test_it_is_frozen_and_keyword_only():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Settings().size = 4
    with pytest.raises(jaxsim.InputError, match=r"by name, but 4 has none.*size"):
        Settings(4)


def test_a_subclass_may_change_a_default_or_derive_the_limit():
    class Larger(Settings):
        size = 10

        @property
        def max_steps(self):
            return 2 * self.size

    assert (Larger().max_steps, Larger().replace(size=6).max_steps) == (20, 12)
    with pytest.raises(jaxsim.InputError, match="at least 1"):
        Larger(size=0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sise": 3}, "'sise'. Did you mean 'size'"),
        ({"self": 3}, "Unknown Settings setting 'self'"),
        ({"size": 2.5}, "size must be a whole number, but it is 2.5"),
        ({"size": True}, "whole number"),
        ({"size": 0}, "size must be at least 1, but it is 0"),
        ({"wrap": "no"}, "True or False"),
        ({"mode": "quick"}, "fast, slow"),
        ({"rate": "0.5"}, "must be a number"),
        ({"rate": float("nan")}, "nan"),
        ({"rate": np.array([0.5, 2])}, "at most 1"),
        ({"max_steps": 0}, "max_steps must be at least 1"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(jaxsim.InputError, match=message):
        Settings().replace(**settings)


def test_fields_may_be_declared_as_people_write_them():
    class Casual(jaxsim.Env):
        max_steps: ClassVar[int] = 3
        action_space: jaxsim.Discrete = jaxsim.Discrete(2)
        limit: int = None
        gain: float = 1

    scaled = jax.jit(lambda env: env.gain * env.action_space.n * env.max_steps)
    assert (scaled(Casual()), scaled(Casual().replace(gain=0.5))) == (6, 3)
    assert scaled._cache_size() == 1


def test_equality_looks_inside_arrays():
    assert Settings() == Settings()
    others = [{"weights": np.zeros(2)}, {"weights": np.ones(1)}, {"size": 4}]
    assert all(Settings() != Settings(**changes) for changes in others)
    assert len({Settings(weights=1.0), Settings(weights=1.0)}) == 1


def test_a_required_setting_that_is_left_out_is_named():
    class Needy(jaxsim.PyTree):
        size: int
        weights: object = jaxsim.field(default_factory=list)

    with pytest.raises(jaxsim.InputError, match=r"Needy needs a value for size\.$"):
        Needy()
