"""A pgx game as ours."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import spaces
from jaxsim.core.errors import InputError, InputTypeError, unknown_name
from jaxsim.interop.foreign import ForeignEnv, ForeignState

_HIDDEN = ("kuhn_poker", "leduc_holdem")


class Position(NamedTuple):
    state: Any  # pgx's, less its observation, so that search stores no pictures
    first: jax.Array  # pgx's number for whoever moved first, which it draws at random


class PgxEnv(ForeignEnv):
    """See `from_pgx`. An illegal or out-of-range action ends the game and pays -1, as in pgx."""

    num_actions: int
    view: spaces.Box

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.num_actions)

    @property
    def observation_space(self) -> spaces.Box:
        return self.view

    @property
    def hidden_state(self) -> bool:  # type: ignore[override]
        return self.source.id in _HIDDEN

    def overrides(self, method: str) -> bool:
        return self.source.num_players == 2 if method == "player" else super().overrides(method)

    def start(self, key: jax.Array) -> Position:
        state = self.source.init(key)
        return Position(state.replace(observation=None), state.current_player)

    def transition(self, inner: Position, action: Any, key: jax.Array) -> tuple[Position, Any]:
        before, last = self._whole(inner), self.action_space.high
        # pgx would clamp the index. With no legal action, it treats this one as illegal.
        legal = before.legal_action_mask & (action >= 0) & (action <= last)
        before = before.replace(legal_action_mask=legal)
        after = self.source.step(before, jnp.clip(action, 0, last), key)
        reward = after.rewards[before.current_player]
        return Position(after.replace(observation=None), inner.first), reward

    def _whole(self, inner: Position) -> Any:
        space = self.observation_space
        return inner.state.replace(observation=jnp.zeros(space.shape, space.dtype))

    def terminal(self, state: ForeignState) -> jax.Array:
        return state.inner.state.terminated | state.inner.state.truncated

    def observe(self, state: ForeignState) -> jax.Array:
        return self.source.observe(self._whole(state.inner))

    def legal(self, state: ForeignState) -> jax.Array:
        return state.inner.state.legal_action_mask

    def player(self, state: ForeignState) -> jax.Array:
        return (state.inner.state.current_player != state.inner.first).astype(jnp.int32)

    def to_pgx(self, state: ForeignState) -> Any:
        """pgx's own `State`, for its baseline models and its SVG pictures."""
        return state.inner.state.replace(observation=self.observe(state))

    def draw_text(self, state: ForeignState) -> str:
        return str(state.inner.state)


def from_pgx(env: Any, /, *, max_steps: int | None = None) -> PgxEnv:
    """A pgx game of one or two players as a `jaxsim.Env`.

    Player 0 is whoever moves first, and each reward goes to the player who moved.

    Args:
        env: A `pgx.Env`, or a name that `pgx.make` takes.
        max_steps: A time limit, for games that may not end.
    """
    env = _make(env) if isinstance(env, str) else env
    if not all(hasattr(env, name) for name in ("init", "step", "observe", "num_players")):
        raise InputTypeError(f"env must be a pgx.Env or its name, but it is {env!r}.")
    if env.num_players > 2:
        raise InputError(
            f"{env.id} has {env.num_players} players, but jaxsim's games have one or two."
        )
    start = jax.eval_shape(env.init, jax.random.key(0))
    seen = start.observation
    low, high = (0, 1) if seen.dtype == bool else (-np.inf, np.inf)
    return PgxEnv(
        source=env,
        max_steps=max_steps,
        num_actions=start.legal_action_mask.shape[0],
        view=spaces.Box(low, high, seen.shape, seen.dtype),
    ).examined()


@functools.cache
def _make(name: str) -> Any:
    """One object a name: `jit` tells them apart by identity."""
    with jax.ensure_compile_time_eval():  # Importing pgx makes arrays, too.
        import pgx

        if name not in pgx.available_envs():
            raise unknown_name("pgx environment", name, pgx.available_envs())
        return pgx.make(name)
