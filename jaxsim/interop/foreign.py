"""Another library's env as ours: its one step becomes `act` or, if it draws luck, `chance`."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp

from jaxsim.core import spaces
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import PyTree, field


class ForeignState(PyTree):
    inner: Any  # what the wrapper keeps of the library's state
    action: Any  # chosen, and waiting for `chance`; None if the step draws no luck


class ForeignEnv(Env):
    """A subclass defines `start`, `transition` and what reads the state.

    A step that uses its key cannot be split into choice and luck. Then `act` only notes the action
    and `chance` takes the step, so search still draws its own futures.

    Attributes:
        source: The library's own env object.
        stochastic: Whether its step uses its key.
    """

    source: Any = field(static=True)
    stochastic: bool = True

    def start(self, key: jax.Array) -> Any:
        raise self._missing("start")

    def transition(self, inner: Any, action: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        """The library's step, with no reset: the next inner state, and the mover's reward."""
        raise self._missing("transition")

    def overrides(self, method: str) -> bool:
        if method == "chance":
            return self.stochastic
        return getattr(type(self), method) is not getattr(Env, method)

    def init(self, key: jax.Array) -> ForeignState:
        inner = jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), self.start(key))
        return ForeignState(inner=inner, action=self._no_action() if self.stochastic else None)

    def act(self, state: ForeignState, action: Any) -> tuple[ForeignState, jax.Array]:
        action = jax.tree.map(lambda x, like: jnp.asarray(x, like.dtype), action, self._no_action())
        if self.stochastic:
            return ForeignState(inner=state.inner, action=action), jnp.float32(0)
        inner, reward = self._advance(state.inner, action, jax.random.key(0))
        return ForeignState(inner=inner, action=None), reward

    def chance(self, afterstate: ForeignState, key: jax.Array) -> tuple[ForeignState, jax.Array]:
        if not self.stochastic:
            return afterstate, jnp.float32(0)
        inner, reward = self._advance(afterstate.inner, afterstate.action, key)
        return ForeignState(inner=inner, action=self._no_action()), reward

    def _advance(self, inner: Any, action: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        following, reward = self.transition(inner, action, key)
        reward = jnp.asarray(reward, jnp.float32).reshape(())
        return jax.tree.map(_like, following, inner), reward

    def _no_action(self) -> Any:
        return _zeros(self.action_space)

    def examined(self) -> Self:
        """With `stochastic` read off the traced step. A state that holds a key is refused."""
        key = jax.random.key(0)
        inner = jax.eval_shape(self.init, key).inner
        _refuse_keys(inner)
        return self.replace(stochastic=_uses_key(self.transition, inner, self._no_action(), key))


def _zeros(space: spaces.Space) -> Any:
    if isinstance(space, Mapping):
        return {name: _zeros(part) for name, part in space.items()}
    return jnp.zeros(space.shape, jax.dtypes.canonicalize_dtype(space.dtype))


def _like(new: Any, old: jax.Array) -> jax.Array:
    """Undo a change of precision. A change of kind would lose data, and is left for the driver."""
    same_kind = jnp.result_type(new).kind == old.dtype.kind
    return jnp.asarray(new, old.dtype if same_kind else None)


def _uses_key(step: Callable[..., Any], *arguments: Any) -> bool:
    """Whether anything reads the last argument. If in doubt it is True, which is always safe."""
    jaxpr = jax.make_jaxpr(step)(*arguments).jaxpr
    return any(var is jaxpr.invars[-1] for equation in jaxpr.eqns for var in equation.invars)


def _refuse_keys(state: Any) -> None:
    for path, leaf in jax.tree.leaves_with_path(state):
        name = jax.tree_util.keystr(path[-1:], simple=True)
        raw = leaf.shape == (2,) and leaf.dtype == jnp.uint32 and ("key" in name or "rng" in name)
        if raw or jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            raise InputError(
                f"The state's {name!r} is a key, which would show search the future. Draw from "
                "the key that the step is given instead."
            )
