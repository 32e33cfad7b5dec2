"""Two agents against each other, from both seats."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random, spaces
from jaxsim.core.actor import check_agent, reset_agent, update_agent
from jaxsim.core.env import Agent, Env, overrides
from jaxsim.core.errors import InputError, check_count
from jaxsim.core.evaluation import evaluate
from jaxsim.core.lockstep import in_any_lane
from jaxsim.core.pytree import PyTree, is_traced, where
from jaxsim.core.random_play import random_action
from jaxsim.core.statistics import mean_interval


class Match(PyTree):
    """One entry a game, from `first`'s side. It is player 0 in the games with even numbers."""

    returns: Any
    lengths: Any
    truncated: Any  # cut off by the time limit, and judged by the rewards until then

    @property
    def wins(self) -> Any:
        return _count(self.returns > 0)

    @property
    def draws(self) -> Any:
        return _count(self.returns == 0)

    @property
    def losses(self) -> Any:
        return _count(self.returns < 0)

    @property
    def points(self) -> Any:
        """For each game: 1 for a win, 0.5 for a draw, 0 for a loss."""
        return (self.returns > 0) + (self.returns == 0) / 2

    @property
    def score(self) -> Any:
        """The mean of the points."""
        return self.points.mean()

    @property
    def interval(self) -> tuple[Any, Any]:
        """The 95% confidence interval of the score."""
        return score_interval(self.points)

    def __repr__(self) -> str:
        return f"Match(wins={self.wins}, draws={self.draws}, losses={self.losses})"


def score_interval(points: Any) -> tuple[Any, Any]:
    """Two wins and two losses are added, after Agresti and Coull, so a clean sweep is no proof."""
    arrays = points.__array_namespace__()
    low, high = mean_interval(arrays.concatenate([points, arrays.asarray([0.0, 0, 1, 1])]))
    return low.clip(0, points.mean()), high.clip(points.mean(), 1)


def _count(flags: Any) -> Any:
    return flags.sum() if is_traced(flags) else int(flags.sum())


class Seated(PyTree):
    """Two agents as one, each moving for its own player and remembering its own moves."""

    first: Any
    second: Any
    seat: Any  # the player that `first` is
    opening: Any  # how many moves are still to be drawn at random; None if there never were any

    def __call__(self, env: Env, state: Any, key: jax.Array) -> Any:
        thinking = ~jnp.asarray(env.terminal(state), bool)
        if self.opening is not None:
            thinking &= self.opening == 0
        blank = jax.tree.map(jnp.zeros_like, spaces.sample(env.action_space, key))

        def ask(agent: Agent, turn: jax.Array) -> Any:
            def think() -> Any:
                action = spaces.with_arrays(env.action_space, agent(env, state, key))
                spaces.check_member(env.action_space, action, "action")
                return jax.tree.map(lambda x, like: jnp.asarray(x, like.dtype), action, blank)

            # Games that begin together keep in step, and then only one agent need think at a time.
            return jax.lax.cond(in_any_lane(thinking & turn), think, lambda: blank)

        turn = env.player(state) == self.seat
        action = where(turn, ask(self.first, turn), ask(self.second, ~turn))
        if self.opening is None:
            return action
        return where(thinking, action, random_action(env, state, key))

    def reset(self, env: Env, key: jax.Array) -> Self:
        return self.replace(
            first=reset_agent(self.first, env, random.fold_in(key, 0)),
            second=reset_agent(self.second, env, random.fold_in(key, 1)),
        )

    def update(self, env: Env, state: Any, *outcome: Any) -> Self:
        def learn(agent: Any, moved: jax.Array) -> Any:
            # A leaf that comes back untouched must stay so, or the driver copies it to each lane.
            return jax.tree.map(
                lambda new, old: old if new is old else where(moved, new, old),
                update_agent(agent, env, state, *outcome),
                agent,
            )

        turn = env.player(state) == self.seat
        return self.replace(
            first=learn(self.first, turn),
            second=learn(self.second, ~turn),
            opening=None if self.opening is None else jnp.maximum(self.opening - 1, 0),
        )


def check_two_players(env: Env) -> None:
    if not overrides(env, "player"):
        raise InputError(
            f"A match needs a game for two, but {type(env).__name__} does not define `player`. "
            "To compare agents on it, evaluate each with the same key."
        )


def match(
    env: Env,
    first: Agent,
    second: Agent,
    key: jax.Array,
    games: int = 1000,
    *,
    opening: int = 0,
    **options: Any,
) -> Match:
    """Play `games` games, with seats alternating. A positive return is a win.

    An agent with memory is reset for each game, and updated after each of its own moves.

    Args:
        env: A zero-sum game for two.
        first: The agent whose wins are counted.
        second: Its opponent.
        key: The source of all luck.
        games: How many to play.
        opening: How many moves at the start of each game are drawn at random. Without any,
            two agents that use no luck would play the same two games over and over.
        options: `max_steps`, `lanes`, `devices` and `progress`, as for `evaluate`.
    """
    check_agent(env, first)
    check_agent(env, second)
    check_two_players(env)
    random.check_key(key)
    games = check_count("games", games)
    moves = np.int32(opening) if check_count("opening", opening, low=0) else None

    halves = []
    for seat in range(min(2, games)):
        agents = Seated(first=first, second=second, seat=np.int32(seat), opening=moves)
        share = (games + 1 - seat) // 2
        played = evaluate(env, agents, random.fold_in(key, seat), share, **options)
        returns = 0 - played.returns if seat else played.returns
        halves.append(Match(returns=returns, lengths=played.lengths, truncated=played.truncated))
    number = np.arange(games)
    order = number // 2 + number % 2 * ((games + 1) // 2)
    join = jnp.concatenate if is_traced(halves) else np.concatenate
    return jax.tree.map(lambda *parts: join(parts)[order], *halves)
