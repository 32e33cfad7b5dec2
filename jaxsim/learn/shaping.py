"""Reward shaping, as a wrapper for any environment."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import spaces
from jaxsim.core.controls import Controls
from jaxsim.core.env import Agent, Env, check_is_env, overrides
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.pytree import field
from jaxsim.learn.advantages import DISCOUNT
from jaxsim.search.scores import side


class Wrapper(Env):
    """An env that is in every way `env`, states included, until a subclass says otherwise."""

    env: Env = dataclasses.field(kw_only=False)

    def __post_init__(self) -> None:
        check_is_env(self.env)
        if self.max_steps is None:
            object.__setattr__(self, "max_steps", self.env.max_steps)

    def replace(self, **changes: Any) -> Self:
        """A time limit that is the inner env's goes on following it."""
        if self.max_steps == self.env.max_steps:
            changes.setdefault("max_steps", None)
        return super().replace(**changes)

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def overrides(self, method: str) -> bool:
        """Whether the wrapped env has its own method of this name."""
        return overrides(self.env, method)

    @property
    def step_name(self) -> str:  # type: ignore[override]
        return self.env.step_name

    @property
    def action_names(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.env.action_names

    @property
    def hidden_state(self) -> bool:  # type: ignore[override]
        return self.env.hidden_state

    @property
    def action_space(self) -> spaces.Space:
        return self.env.action_space

    @property
    def observation_space(self) -> spaces.Space:
        return self.env.observation_space

    def init(self, key: jax.Array) -> Any:
        return self.env.init(key)

    def act(self, state: Any, action: Any) -> tuple[Any, jax.Array]:
        return self.env.act(state, action)

    def chance(self, afterstate: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        return self.env.chance(afterstate, key)

    def terminal(self, state: Any) -> jax.Array:
        return self.env.terminal(state)

    def observe(self, state: Any) -> Any:
        return self.env.observe(state)

    def legal(self, state: Any) -> jax.Array | None:
        return self.env.legal(state)

    def lost(self, state: Any) -> jax.Array:
        return self.env.lost(state)

    def metrics(self, state: Any) -> dict[str, jax.Array]:
        return self.env.metrics(state)

    def player(self, state: Any) -> jax.Array:
        return self.env.player(state)

    def strategies(self) -> dict[str, Agent]:
        return self.env.strategies()

    def render(self, state: Any, mode: str = "text") -> Any:
        return self.env.render(state, mode)

    def draw_move(self, state: Any, action: Any) -> list[np.ndarray]:
        return self.env.draw_move(state, action)

    def controls(self) -> Controls:
        return self.env.controls()


class Shaped(Wrapper):
    """`env` with more reward to learn from. `evaluate` and training histories leave it out.

    Attributes:
        env: The environment.
        bonus: `bonus(env, state, action, afterstate)`, paid to whoever moved.
        potential: `potential(env, state)`, for the player to move. Each step pays `discount`
            times the next potential, less this one, which leaves the best policy as it is
            (Ng, Harada and Russell, 1999). It counts as 0 once the episode has ended. In a
            game with `chance`, two players are taken to move in turn.
        discount: The trainer's.
        penalty: Taken from whoever moved when the step ends in a state that `lost` flags.
    """

    bonus: Callable[..., Any] | None = None
    potential: Callable[..., Any] | None = None
    discount: float = field(default=DISCOUNT, low=0, high=1)
    penalty: float = field(default=0.0, low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("bonus", "potential"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise InputTypeError(f"{name} must be a function, not {getattr(self, name)!r}.")

    @property
    def unshaped(self) -> Env:
        """The env that keeps the true score, with this one's time limit."""
        env = unshaped(self.env)
        return env if env.max_steps == self.max_steps else env.replace(max_steps=self.max_steps)

    def act(self, state: Any, action: Any) -> tuple[Any, jax.Array]:
        afterstate, reward = self.env.act(state, action)
        return afterstate, reward + self._for_acting(state, action, afterstate)

    def chance(self, afterstate: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        following, luck = self.env.chance(afterstate, key)
        return following, luck + self._for_reaching(following) - self._for_reaching(afterstate)

    def _for_acting(self, state: Any, action: Any, afterstate: Any) -> jax.Array:
        extra = self._for_reaching(afterstate, state) - self._potential(state)
        if self.bonus is not None:
            extra += _one_number("bonus", self.bonus(self.env, state, action, afterstate))
        return extra

    def _for_reaching(self, state: Any, origin: Any = None) -> jax.Array:
        # `chance` cannot tell who moved, and must take back just what `act` paid.
        sign: Any = -1 if overrides(self.env, "player") else 1
        if origin is not None and not overrides(self.env, "chance"):
            sign = side(self.env, origin, state)
        extra = sign * self.discount * self._potential(state) - self.penalty * self.lost(state)
        return extra.astype(jnp.float32)

    def _potential(self, state: Any) -> jax.Array:
        if self.potential is None:
            return jnp.float32(0)
        potential = _one_number("potential", self.potential(self.env, state))
        return jnp.where(self.terminal(state), 0, potential)


def _one_number(name: str, value: Any) -> jax.Array:
    if jnp.shape(value) != ():
        raise InputError(f"{name} must return one number, but it returns {jnp.shape(value)}.")
    return jnp.asarray(value, jnp.float32)


def unshaped(env: Env) -> Env:
    return env.unshaped if isinstance(env, Shaped) else env


def shaping(env: Env, state: Any, action: Any, afterstate: Any, following: Any = None) -> jax.Array:
    """What shaping adds to `act`, and with `following`, to the whole step."""
    if not isinstance(env, Shaped):
        return jnp.float32(0)
    extra = env._for_acting(state, action, afterstate)
    if following is not None:
        extra += env._for_reaching(following) - env._for_reaching(afterstate)
    return extra + shaping(env.env, state, action, afterstate, following)
