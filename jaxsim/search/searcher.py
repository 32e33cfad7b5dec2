"""What all searchers share: the moves that they try, and how they pick one."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import closures, cost, random, spaces
from jaxsim.core.env import Env, check_is_env, overrides
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import PyTree, field

Value: TypeAlias = Callable[[Any, Any], jax.Array]
"""`value(env, afterstate)`: what is still to come for the player who has just moved.

It leaves out the rewards of this move's `act` and `chance`, which search counts itself.
"""


class Searcher(PyTree):
    """An agent that plans by calling the env, so it sees any state that observations hide.

    Attributes:
        value: `value(env, afterstate)`, added at the end of each line of play.
        value_weight: What the value is multiplied by.
        samples: Draws of `chance` that its reward is averaged over, the same for every action.
        outcomes: Draws of `chance` that are followed deeper after each action.
        candidates: How many actions to try where they are not `Discrete`.
    """

    value: Value | None = None
    value_weight: float = field(default=1.0, low=0)
    samples: int = field(default=16, low=1)
    outcomes: int = field(default=4, low=1)
    candidates: int = field(default=32, low=1)

    def __post_init__(self) -> None:
        if self.value is not None and not callable(self.value):
            raise InputTypeError(
                f"value must be callable as value(env, afterstate), but it is {self.value!r}."
            )

    def __call__(self, env: Env, state: Any, key: jax.Array) -> Any:
        """The action with the highest value, with ties broken at random."""
        check_arguments(env, key)
        return _choose(self, env, state, key, self._version(env, state))

    def action_values(self, env: Env, state: Any, key: jax.Array) -> jax.Array:
        """float32 [actions], for the player to move; -inf for illegal or avoided moves."""
        check_arguments(env, key)
        return _action_values(self, env, state, key, self._version(env, state))

    def actions(self, env: Env, key: jax.Array) -> Any:
        """The actions that `action_values` scores under the same key, along a leading axis."""
        return candidate_actions(env.action_space, random.fold_in(key, 0), self.candidates)

    def check(self, env: Env) -> None:
        """Refuse an env that the value does not fit, or on which the tree would be too large."""
        if check_value := getattr(self.value, "check", None):
            check_value(env)

    def _version(self, env: Env, state: Any) -> str:
        return closures.version(self.value, self._worth, env, state)

    def _shared_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Searcher._rules}

    def _values(self, env: Env, state: Any, actions: Any, key: jax.Array) -> jax.Array:
        raise NotImplementedError

    def action_count(self, env: Env) -> int:
        """How many actions are tried in each state."""
        return _candidate_count(env.action_space, self.candidates)

    def outcome_count(self, env: Env) -> int:
        """How many outcomes are followed after each action."""
        return self.outcomes if overrides(env, "chance") else 1

    def allowed(self, env: Env, state: Any) -> jax.Array:
        """bool [actions]: which of them are legal."""
        legal = env.legal(state)
        return jnp.ones(self.action_count(env), bool) if legal is None else jnp.asarray(legal, bool)

    def try_action(self, env: Env, state: Any, action: Any, key: jax.Array) -> tuple[Any, ...]:
        """One move's afterstate, expected reward and worth, and whether it surely loses."""
        afterstate, reward = env.act(state, action)
        lost = jnp.asarray(env.lost(afterstate), bool)
        if overrides(env, "chance"):
            draw = jax.vmap(lambda key: env.chance(afterstate, key))
            following, luck = draw(random.split(key, self.samples))
            reward += jnp.mean(luck)
            lost |= jax.vmap(env.lost)(following).all()
        return afterstate, jnp.asarray(reward, jnp.float32), self._worth(env, afterstate), lost

    def move_bytes(self, env: Env, state: Any, actions: Any, key: jax.Array) -> int:
        """The working memory that trying one action takes."""

        def probe(lanes: int) -> Any:
            repeated = take(actions, jnp.zeros(lanes, jnp.int32))
            return jax.vmap(lambda action: self.try_action(env, state, action, key))(repeated)

        return cost.bytes_per_lane(probe)

    def _worth(self, env: Env, afterstate: Any) -> jax.Array:
        """The weighted value of an afterstate, which is 0 if the episode has ended."""
        if self.value is None:
            return jnp.float32(0)
        value = jnp.asarray(self.value(env, afterstate))
        if value.shape != ():
            raise InputError(
                f"value(env, afterstate) must return one number, but it returns shape "
                f"{value.shape}. It is given one afterstate; search adds the batches."
            )
        return jnp.where(env.terminal(afterstate), 0, self.value_weight * value).astype(jnp.float32)


def check_arguments(env: Env, key: jax.Array) -> None:
    check_is_env(env)
    random.check_key(key)


@jax.jit(static_argnames="version")
def _action_values(
    searcher: Searcher, env: Env, state: Any, key: jax.Array, version: str
) -> jax.Array:
    searcher.check(env)
    if jnp.ndim(env.terminal(state)):
        raise InputError("A searcher takes one state. For a batch of them, use jax.vmap.")
    values = searcher._values(env, state, searcher.actions(env, key), random.fold_in(key, 1))
    past_the_end = jnp.where(searcher.allowed(env, state), jnp.float32(0), -jnp.inf)
    return jnp.where(env.terminal(state), past_the_end, values)


@jax.jit(static_argnames="version")
def _choose(searcher: Searcher, env: Env, state: Any, key: jax.Array, version: str) -> Any:
    values = _action_values(searcher, env, state, key, version)
    best = random.argmax(random.fold_in(key, 2), values, searcher.allowed(env, state))
    if isinstance(env.action_space, spaces.Discrete):
        return best
    return take(searcher.actions(env, key), best)


def take(tree: Any, index: Any) -> Any:
    """Index the leading axis of every leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _combinations(space: spaces.Space) -> float:
    if isinstance(space, spaces.MultiDiscrete):
        return math.prod(space.nvec.ravel().tolist())
    return math.inf


def _candidate_count(space: spaces.Space, most: int) -> int:
    return space.n if isinstance(space, spaces.Discrete) else int(min(_combinations(space), most))


def candidate_actions(space: spaces.Space, key: jax.Array, most: int) -> Any:
    """Every `Discrete` action; of any other space, all if there are at most `most`, else draws."""
    if isinstance(space, spaces.Discrete):
        return jnp.arange(space.n, dtype=jnp.int32)
    if isinstance(space, spaces.MultiDiscrete) and _combinations(space) <= most:
        every = np.array(list(np.ndindex(*space.nvec.ravel())), np.int32)
        return jnp.asarray(every.reshape(-1, *space.shape))
    # Fused with what follows, these can keep JAX 0.11 compiling for many minutes.
    draws = stored(jax.vmap(lambda key: spaces.sample(space, key))(random.split(key, most)))
    if not (isinstance(space, spaces.Box) and jnp.issubdtype(space.dtype, jnp.floating)):
        return draws
    # A Latin hypercube: one draw in each equal slice of every bounded axis, so no wide gaps.
    slices = jnp.argsort(draws, axis=0)
    unit = (slices + random.uniform(key, draws.shape)) / most
    low, high = jnp.asarray(space.low, jnp.float32), jnp.asarray(space.high, jnp.float32)
    spread = jnp.minimum(low + (high - low) * unit, high)
    return stored(jnp.where(jnp.isfinite(high - low), spread, draws).astype(draws.dtype))
