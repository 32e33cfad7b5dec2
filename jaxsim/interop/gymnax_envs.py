"""A gymnax env as ours."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import settings, spaces
from jaxsim.core.errors import InputError, InputTypeError, check_count, unknown_name
from jaxsim.core.pytree import field, is_traced, where
from jaxsim.interop.foreign import ForeignEnv, ForeignState

_LIMIT = "max_steps_in_episode"
# The state of these holds what the observation hides, such as which arm pays.
_HIDDEN = ("Bandit", "Chain", "DeepSea", "MetaMaze", "PointRobot")


class Moment(NamedTuple):
    """gymnax gives the observation and the ending only with a step, and may draw luck for them."""

    state: Any
    observation: Any
    terminated: jax.Array


class GymnaxEnv(ForeignEnv):
    """See `from_gymnax`. `replace` also takes the names of gymnax's parameters.

    An out-of-range `Discrete` action ends the episode, unplayed, and pays 0.

    Attributes:
        coefficients: The parameters that are traced, by name.
        fixed: The others, as pairs of name and value.
    """

    coefficients: dict[str, Any] = field(default_factory=dict)
    fixed: tuple[tuple[str, Any], ...] = ()

    @property
    def params(self) -> Any:
        """gymnax's `EnvParams`."""
        return self.source.default_params.replace(**dict(self.fixed), **self.coefficients)

    def replace(self, /, **changes: Any) -> Self:
        own = {name: changes.pop(name) for name in self._rules if name in changes}
        if not changes:
            return super().replace(**own)
        values = dict(self.fixed) | self.coefficients
        for name in changes.keys() - values.keys():
            raise unknown_name(f"{self.source.name} setting", name, [*values, "max_steps"])
        if _LIMIT in changes:
            own.setdefault("max_steps", _time_limit(changes[_LIMIT]))
        changed = super().replace(**_sorted_out(self.source, values | changes) | own)
        # A flag may switch luck on or off.
        return changed if changed.fixed == self.fixed else changed.examined()

    @property
    def hidden_state(self) -> bool:  # type: ignore[override]
        return any(part in self.source.name for part in _HIDDEN)

    @property
    def action_space(self) -> spaces.Space:
        with jax.ensure_compile_time_eval():
            return _space(self.source.action_space(self.params))

    @property
    def observation_space(self) -> spaces.Space:
        with jax.ensure_compile_time_eval():
            return _space(self.source.observation_space(self.params))

    def start(self, key: jax.Array) -> Moment:
        observation, state = self.source.reset_env(key, self.params)
        return Moment(state, _as_declared(self.observation_space, observation), jnp.bool_(False))

    def transition(self, inner: Moment, action: Any, key: jax.Array) -> tuple[Moment, jax.Array]:
        observation, state, reward, ended, _ = self.source.step_env(
            key, inner.state, action, self.params
        )
        observation = _as_declared(self.observation_space, observation)
        following = Moment(state, observation, jnp.asarray(ended, bool).reshape(()))
        if isinstance(space := self.action_space, spaces.Discrete):
            valid = (action >= 0) & (action < space.n)
            following = where(valid, following, inner._replace(terminated=jnp.bool_(True)))
            reward = jnp.where(valid, reward, 0)
        return following, reward

    def terminal(self, state: ForeignState) -> jax.Array:
        return state.inner.terminated

    def observe(self, state: ForeignState) -> Any:
        return state.inner.observation

    def draw_text(self, state: ForeignState) -> str:
        return str(state.inner.state)


def from_gymnax(env: Any, params: Any = None, /, **changes: Any) -> GymnaxEnv:
    """A gymnax env (1.0 or later) as a `jaxsim.Env`, for the driver, search, learning and sweeps.

    Its time limit becomes `max_steps`, so it truncates. Parameters that are floats or arrays are
    traced, so `env.replace(gravity=5.0)` compiles nothing; whole numbers and flags are static.

    Args:
        env: A gymnax `Environment`, or a name that `gymnax.make` takes.
        params: Its `EnvParams`. By default, the env's own.
        changes: Parameters to change, by gymnax's names, or `max_steps`.
    """
    env = _make(env) if isinstance(env, str) else env
    if hasattr(env, "_env"):
        raise InputTypeError(
            f"{type(env).__name__} is a gymnax wrapper, which hides the step that does not reset. "
            "Pass the env inside it."
        )
    if not all(hasattr(env, name) for name in ("step_env", "reset_env", "is_truncated")):
        raise InputTypeError(
            "env must be an environment of gymnax 1.0 or later, or its name, as in "
            f"from_gymnax(*gymnax.make('CartPole-v1')), but it is {env!r}."
        )
    params = env.default_params if params is None else params
    if type(params) is not type(env.default_params):
        raise InputTypeError(f"params must be {env.name}'s EnvParams, but it is {params!r}.")
    values = {each.name: getattr(params, each.name) for each in dataclasses.fields(params)}
    limit = _time_limit(values[_LIMIT]) if _LIMIT in values else None
    wrapped = GymnaxEnv(source=env, max_steps=limit, **_sorted_out(env, values))
    return wrapped.replace(**changes).examined()


@functools.cache
def _make(name: str) -> Any:
    """One object a name: `jit` tells them apart by identity."""
    import gymnax

    if name not in gymnax.registered_envs:
        raise unknown_name("gymnax environment", name, gymnax.registered_envs)
    with jax.ensure_compile_time_eval():
        return gymnax.make(name)[0]


def _time_limit(value: Any) -> int:
    if is_traced(value):
        raise InputTypeError(f"{_LIMIT} is static, so jit and vmap cannot trace it. Loop over it.")
    return check_count(_LIMIT, int(value) if value == int(value) else value)


def _sorted_out(source: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Split parameters into the traced and the static, by the type of each one's default."""
    defaults = source.default_params
    coefficients, fixed = {}, {}
    for each in dataclasses.fields(defaults):
        name, value, default = each.name, values[each.name], getattr(defaults, each.name)
        sized = all(isinstance(x, int | np.integer | np.bool_ | str) for x in (default, value))
        if sized or not each.metadata.get("pytree_node", True):
            fixed[name] = value
        elif isinstance(default, float):
            coefficients[name] = settings.checked(name, value, float, static=False)
        else:
            coefficients[name] = value
    return {"coefficients": coefficients, "fixed": tuple(fixed.items())}


def _space(space: Any) -> spaces.Space:
    if isinstance(getattr(space, "spaces", None), dict):
        return spaces.Dict({name: _space(part) for name, part in space.spaces.items()})
    if hasattr(space, "n"):
        return spaces.Discrete(int(space.n))
    if hasattr(space, "low"):
        dtype = jax.dtypes.canonicalize_dtype(space.dtype)
        return spaces.Box(space.low, space.high, space.shape, dtype)
    raise InputError(f"jaxsim has no space like {space!r}. Use Discrete, Box or Dict.")


def _as_declared(space: spaces.Space, value: Any) -> Any:
    """Several gymnax envs declare one dtype and return another."""
    if isinstance(space, Mapping):
        return {name: _as_declared(part, value[name]) for name, part in space.items()}
    return jnp.asarray(value, space.dtype).reshape(space.shape)
