"""The contract that every environment meets."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import spaces
from jaxsim.core.controls import Controls
from jaxsim.core.errors import MAX_COUNT, InputError, InputTypeError, unknown_name
from jaxsim.core.pytree import PyTree, field, where
from jaxsim.core.structure import drift

if TYPE_CHECKING:
    from jaxsim.core.drawing import Picture

Agent: TypeAlias = Callable[[Any, Any, jax.Array], Any]
"""`agent(env, state, key) -> action`, for one instance: a plain function or a callable pytree."""


class Env(PyTree):
    """The rules of one instance, as pure methods. The driver adds batches, resets and limits.

    A subclass defines `init`, `act`, `terminal`, `observe` and the two spaces. Its state is any
    pytree, with no key and no observation in it.
    """

    max_steps: int | None = field(default=None, low=1, high=MAX_COUNT)

    step_name: ClassVar[str] = "step"  # what tables call one
    hidden_state: ClassVar[bool] = False  # if True, an agent that plans on the state is an oracle
    action_names: ClassVar[tuple[str, ...]] = ()  # what a person types for each Discrete action

    @property
    def action_space(self) -> spaces.Space:
        """The actions: a `Discrete`, `MultiDiscrete`, `Box` or dict of them."""
        raise self._missing("action_space")

    @property
    def observation_space(self) -> spaces.Space:
        """The space that `observe` stays within."""
        raise self._missing("observation_space")

    def init(self, key: jax.Array) -> Any:
        """The state that an episode starts in."""
        raise self._missing("init")

    def act(self, state: Any, action: Any) -> tuple[Any, jax.Array]:
        """What the action decides: the afterstate, and the reward of whoever moved."""
        raise self._missing("act")

    def chance(self, afterstate: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        """What luck decides: the next state, and any further reward."""
        return afterstate, jnp.float32(0)

    def terminal(self, state: Any) -> jax.Array:
        """Whether the episode has ended by the rules. A time limit is not such an ending."""
        raise self._missing("terminal")

    def observe(self, state: Any) -> Any:
        """What a policy sees of a state or an afterstate."""
        raise self._missing("observe")

    def legal(self, state: Any) -> jax.Array | None:
        """bool [actions]: which may be taken. None unless the actions are `Discrete`."""
        space = self.action_space
        return jnp.ones(space.n, bool) if isinstance(space, spaces.Discrete) else None

    def lost(self, state: Any) -> jax.Array:
        """Whether this is an ending that search avoids, whatever it pays."""
        return jnp.bool_(False)

    def metrics(self, state: Any) -> dict[str, jax.Array]:
        """Named figures for logs and sweeps."""
        return {}

    def player(self, state: Any) -> jax.Array:
        """Who moves next: 0, or 1 in a two-player, zero-sum game."""
        return jnp.int32(0)

    def strategies(self) -> dict[str, Agent]:
        """Hand-written agents for this environment, by the names that `agents.make` takes."""
        return {}

    def step(self, state: Any, action: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        """`act`, then `chance`. A finished state stays as it is and pays 0."""
        action = spaces.with_arrays(self.action_space, action)
        spaces.check_member(self.action_space, action, "action")
        afterstate, reward = self.act(state, action)
        return self._finish_step(state, afterstate, reward, key)

    def _finish_step(
        self, state: Any, afterstate: Any, reward: jax.Array, key: jax.Array
    ) -> tuple[Any, jax.Array]:
        """All that `step` does after `act`."""
        following, luck = self.chance(afterstate, key)
        # `where` would broadcast a field that has lost an axis, and hide the fault.
        if reason := drift(state, following, "state", weak_types=False, dtypes=False):
            raise InputError(f"After a step of {type(self).__name__}, {reason}.")
        finished = self.terminal(state)
        reward = jnp.asarray(reward + luck, jnp.float32)
        return where(finished, state, following), jnp.where(finished, 0, reward)

    def render(self, state: Any, mode: str = "text") -> Any:
        """Draw a concrete state on the host: as "text", or as an "rgb" uint8 [H, W, 3] picture."""
        if mode not in ("text", "rgb"):
            raise unknown_name("render mode", mode, ("text", "rgb"))
        return self.draw_text(state) if mode == "text" else self.draw_rgb(state)

    def draw_text(self, state: Any) -> str:
        """What `render(state, "text")` returns."""
        return str(state)

    def draw_rgb(self, state: Any) -> np.ndarray:
        """What `render(state, "rgb")` returns. By default, a picture of the text."""
        from jaxsim.core.drawing import text_picture

        return text_picture(self.draw_text(state))

    def draw_move(self, state: Any, action: Any) -> list[np.ndarray]:
        """The pictures that an animation shows from this state until the next."""
        return [self.render(state, "rgb")]

    def show(self, state: Any) -> "Picture":
        """A state, or a batch of up to 64, as a picture in a notebook and as text elsewhere."""
        from jaxsim.core.showing import show

        return show(self, state)

    def controls(self) -> Controls:
        """How a person plays it, with `jaxsim play --agent human`."""
        return Controls(self)

    def _missing(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} must define `{name}`.")


def overrides(env: Env, method: str) -> bool:
    """Whether the env has its own `chance`, `legal`, `player` or the like, so work can be skipped.

    A wrapper that forwards every method answers for its inner env with a method of this name.
    """
    if hasattr(env, "overrides"):
        return bool(env.overrides(method))
    return getattr(type(env), method) is not getattr(Env, method)


def check_is_env(env: Any) -> None:
    if not isinstance(env, Env):
        raise InputTypeError(
            f"env must be a jaxsim.Env, such as jaxsim.make('suika'), but it is {env!r}."
        )
