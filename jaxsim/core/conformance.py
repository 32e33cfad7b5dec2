"""`check_env`: tell an environment's author what breaks the contract."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random, spaces
from jaxsim.core.env import Env, check_is_env
from jaxsim.core.errors import InputError, check_count
from jaxsim.core.pytree import where
from jaxsim.core.random_play import random_action
from jaxsim.core.structure import drift

_ARRAY = jax.Array | np.ndarray | np.generic | int | float


class ConformanceError(InputError):
    """An environment breaks the contract."""


def check_env(env: Env, key: jax.Array | None = None, *, envs: int = 8, steps: int = 64) -> None:
    """Trace each method, then play random legal moves, and raise at the first fault.

    It finds a shape or dtype that drifts, a weak type, a key in the state, an observation outside
    its space, a NaN, and a live state with no legal action.
    """
    check_is_env(env)
    key = jax.random.key(0) if key is None else key
    random.check_key(key)
    envs, steps = check_count("envs", envs), check_count("steps", steps)
    try:
        jax.eval_shape(_check_types, env, key)
        _check_values(env, jax.device_get(_random_play(env, key, envs, steps)), (steps, envs))
    except (ConformanceError, NotImplementedError) as fault:
        raise ConformanceError(f"{type(env).__name__} breaks the contract: {fault}") from (
            fault.__cause__
        )


def _require(fault: str | None, context: str = "") -> None:
    if fault:
        raise ConformanceError(f"{context}{fault}.")


def _call(env: Env, method: str, *arguments: Any) -> Any:
    try:
        return getattr(env, method)(*arguments)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise ConformanceError(
            f"`{method}` needs the value of a traced array. Use jnp.where in place of "
            "`if`, jax.numpy in place of NumPy, and annotate sizes as int."
        ) from error


def _check_scalar(name: str, value: Any, kinds: str, wanted: str) -> None:
    if not isinstance(value, _ARRAY):
        _require(f"{name} must be one {wanted}, but it is {value!r}")
    array = jnp.asarray(value)
    if array.shape != () or array.dtype.kind not in kinds:
        _require(f"{name} must be one {wanted}, but it is {array.dtype}{list(array.shape)}")


def _check_space(name: str, space: Any) -> None:
    if isinstance(space, Mapping):
        for part, inner in space.items():
            _check_space(f"{name}[{part!r}]", inner)
    elif not isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.Box):
        _require(f"{name} must be a property that returns a jaxsim space, but it is {space!r}")


def _check_types(env: Env, key: jax.Array) -> None:
    _check_space("action_space", env.action_space)
    _check_space("observation_space", env.observation_space)
    state = _call(env, "init", key)
    for path, leaf in jax.tree.leaves_with_path(state):
        name = f"state{jax.tree_util.keystr(path)}"
        if not isinstance(leaf, _ARRAY):
            _require(f"{name} must be an array, but it is a {type(leaf).__name__}")
        if jax.dtypes.issubdtype(jax.typeof(leaf).dtype, jax.dtypes.prng_key):
            _require(f"{name} is a key, which would show search the future; draw in `chance`")
    _require(drift(state, state, "state"), "after `init`, ")
    state = jax.tree.map(jnp.asarray, state)

    for method, argument in ("act", spaces.sample(env.action_space, key)), ("chance", key):
        result = _call(env, method, state, argument)
        if type(result) is not tuple or len(result) != 2:
            _require(f"`{method}` must return a pair: the state and the reward")
        _require(drift(state, result[0], "state"), f"in `{method}`, ")
        _check_scalar(f"the reward of `{method}`", result[1], "iuf", "number")

    _check_scalar("`terminal`", _call(env, "terminal", state), "b", "bool")
    _check_scalar("`lost`", _call(env, "lost", state), "b", "bool")
    _check_scalar("`player`", _call(env, "player", state), "iu", "integer")
    if not isinstance(_call(env, "metrics", state), Mapping):
        _require("`metrics` must return a dict")
    _check_observation(env.observation_space, _call(env, "observe", state))
    _check_mask(env.action_space, _call(env, "legal", state))


def _check_observation(space: Any, observation: Any, name: str = "observation") -> None:
    _require(spaces.misfit(space, observation, name))
    if isinstance(space, Mapping):
        for part in space:
            _check_observation(space[part], observation[part], f"{name}[{part!r}]")
    elif not isinstance(observation, _ARRAY):
        _require(f"{name} must be one array, but it is a {type(observation).__name__}")
    elif (dtype := jnp.result_type(observation)) != jax.dtypes.canonicalize_dtype(space.dtype):
        _require(f"{name} has dtype {dtype}, but its space has {space.dtype}")


def _check_mask(space: spaces.Space, legal: Any) -> None:
    if not isinstance(space, spaces.Discrete):
        if legal is not None:
            _require("`legal` must return None unless the actions are Discrete")
    elif getattr(legal, "shape", None) != (space.n,) or jnp.result_type(legal) != jnp.bool_:
        _require(f"`legal` must return bool[{space.n}], but it returns {legal!r}")


@jax.jit(static_argnames=("envs", "steps"))
def _random_play(env: Env, key: jax.Array, envs: int, steps: int) -> dict[str, Any]:
    def step(carry: tuple[Any, jax.Array], key: jax.Array) -> tuple[Any, dict[str, Any]]:
        state, length = carry
        action_key, chance_key, init_key = random.split(key, 3)
        legal, finished = env.legal(state), jnp.asarray(env.terminal(state))
        finished |= length == (env.max_steps or steps)
        afterstate, reward = env.act(state, random_action(env, state, action_key))
        following, luck = env.chance(afterstate, chance_key)
        # `act` and `chance` may do anything with a finished state.
        afterstate = where(finished, state, afterstate)
        seen = {
            "observation": env.observe(state),
            "afterstate's observation": env.observe(afterstate),
            "has NaN": {
                "state": jax.tree.map(lambda leaf: jnp.isnan(leaf).any(), state),
                "reward": ~finished & ~jnp.isfinite(reward + luck),
            },
            "stuck": False if legal is None else ~finished & ~jnp.any(legal),
            "player": env.player(state),
        }
        return where(finished, (env.init(init_key), 0), (following, length + 1)), seen

    def play(key: jax.Array) -> dict[str, Any]:
        keys = random.split(key, steps + 1)
        return jax.lax.scan(step, (env.init(keys[0]), jnp.int32(0)), keys[1:])[1]

    return jax.vmap(play, out_axes=1)(random.split(key, envs))


def _check_values(env: Env, seen: dict[str, Any], batch: tuple[int, int]) -> None:
    for name, tree in seen["has NaN"].items():
        for path, flags in jax.tree.leaves_with_path(tree):
            if flags.any():
                fault = "NaN or infinite" if name == "reward" else "NaN"
                field = name + jax.tree_util.keystr(path)
                _require(f"{field} is {fault} at step {flags.any(axis=1).argmax()}")
    for name in "observation", "afterstate's observation":
        _require(spaces.misfit(env.observation_space, seen[name], f"the {name}", batch))
    if seen["stuck"].any():
        step = seen["stuck"].any(axis=1).argmax()
        _require(f"at step {step} a state has no legal action, but `terminal` is False")
    _require(spaces.misfit(spaces.Discrete(2), seen["player"], "`player`", batch))
