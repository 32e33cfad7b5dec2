"""One episode in progress, a step at a time, on the driver's own pieces and so with its luck."""

from collections.abc import Iterable
from typing import Any, Final, Literal, NamedTuple, TypeAlias

import jax
import numpy as np

from jaxsim.agents.baselines import Random
from jaxsim.core import cost, random, spaces
from jaxsim.core.actor import Actor, Memory, check_agent
from jaxsim.core.batch import Batch
from jaxsim.core.controls import Controls
from jaxsim.core.env import Agent, Env, check_is_env
from jaxsim.core.errors import InputError, check_count
from jaxsim.core.evaluation import ENDLESS_STEPS
from jaxsim.core.matches import Seated, check_two_players
from jaxsim.core.progress import progress_bar
from jaxsim.play import foresight, lane
from jaxsim.play.game import Game, Moment

HUMAN: Final = "human"
Player: TypeAlias = Agent | Literal["human"]

KEPT_STEPS = 4096
_KEPT_BYTES, _LARGEST_KEPT_ACTION = 256 * 2**20, 256


class _Now(NamedTuple):
    batch: Batch  # of one lane
    memory: Memory
    step: int
    terminated: bool
    player: int


class Session:
    """A game that is being played, by agents, by people, or by a script that calls `step`.

    Args:
        env: The environment.
        agent: An agent, or "human". In a game for two it moves first, and without an opponent it
            plays both sides.
        key: The source of all luck. The game is that `episode` of `evaluate` under this key or,
            with an opponent, game 2 * `episode` of `match`.
        opponent: An agent, or "human", for player 1.
        episode: Which episode to play.
        max_steps: Overrides the env's. With neither, the game is cut off at 100,000 steps.
        keep: The most steps whose states are kept, within 256 MB. Past that, every other one goes.
    """

    def __init__(
        self,
        env: Env,
        agent: Player,
        key: jax.Array,
        *,
        opponent: Player | None = None,
        episode: int = 0,
        max_steps: int | None = None,
        keep: int = KEPT_STEPS,
    ) -> None:
        check_is_env(env)
        random.check_key(key)
        env = getattr(env, "unshaped", env)
        self.humans = _is_human(agent), _is_human(agent if opponent is None else opponent)
        self._alone = agent if opponent is None and not self.humans[0] else None
        seated = _seat(env, agent)
        if opponent is not None:
            check_two_players(env)
            seated = Seated(
                first=seated, second=_seat(env, opponent), seat=np.int32(0), opening=None
            )
            key = random.fold_in(key, 0)
        self._actor, self._key = Actor.of(env, seated), key
        self._episode = check_count("episode", episode, low=0)
        limit = env.max_steps if max_steps is None else check_count("max_steps", max_steps)
        self.max_steps = limit or ENDLESS_STEPS

        batch, status = lane.start(env, key, np.uint32(episode))
        memory = lane.recall(self._actor, batch) if self._actor.remembers else []
        self._now = _Now(batch, memory, 0, *np.asarray(status).tolist())
        self._foresees = foresight.suits(env, seated, batch.state)
        self._blank = lane.blank_actions(env)
        if any(self.humans):  # Compile now, or their first move would seem to hang.
            lane.advance(env, batch, self._blank)
        action_bytes = cost.size_in_bytes(self._blank)
        fitting = _KEPT_BYTES // (cost.size_in_bytes(batch.state) + action_bytes)
        self._keep, self._stride = max(min(check_count("keep", keep), fitting), 1), 1
        self._moments: list[Moment] = []
        self._actions: list[Any] | None = [] if action_bytes <= _LARGEST_KEPT_ACTION else None

    @property
    def env(self) -> Env:
        """The environment, with any changes that `adjust` has made."""
        return self._actor.env

    @property
    def now(self) -> Moment:
        """The steps, the state and the score so far."""
        state, score = lane.pick((self._now.batch.state, self._now.batch.returns), 0)
        return Moment(self._now.step, state, float(score))

    @property
    def over(self) -> bool:
        """Whether the rules or the time limit have ended the game."""
        return bool(self._now.terminated) or self._now.step >= self.max_steps

    @property
    def player(self) -> int:
        """Who moves next: 0, or 1 in a game for two."""
        return self._now.player

    @property
    def waiting(self) -> bool:
        """Whether a person is to move."""
        return not self.over and self.humans[self.player]

    def adjust(self, **settings: Any) -> None:
        """Change coefficients of the env from the next step on."""
        env = self.env.replace(**settings)
        if jax.tree.structure(env) != jax.tree.structure(self.env):  # type: ignore[operator]
            raise InputError(f"Only coefficients can change during a game, not all of {settings}.")
        self._actor = self._actor.replace(env=env)

    def step(self, action: Any = None) -> Any:
        """Take a legal action or, given none, the agent's. Returns the action."""
        if self.over:
            raise InputError(f"The game is over after {self._now.step:,} steps.")
        if action is None and self.waiting:
            raise InputError("A person is to move, so step needs their action.")
        batch, memory, step, *_ = self._now
        if action is None and self._foresees:
            tried = foresight.try_all(self.env, batch.state)
            actions, after, reward, status = lane.choose_and_advance(self._actor, batch, tried)
        else:
            given = action is not None
            actions = self._checked(action) if given else lane.choose(self._actor, memory, batch)
            after, reward, status = lane.advance(self.env, batch, actions)
        if self._actor.remembers:
            memory = lane.learn(self._actor, memory, batch, actions, reward, after.state)
        action, following = lane.only(actions), np.asarray(status).tolist()
        self._note(step, action)
        # One assignment, so that Ctrl-C leaves the game either before this step or after it.
        self._now = _Now(after, memory, step + 1, *following)
        return action

    def finish(self, *, label: str | None = None, progress: bool | None = None) -> Game:
        """Let the agents play to the end. A bar shows on a terminal, unless `progress` says."""
        with progress_bar(label or type(self.env).__name__, 1, progress) as report:
            report(0, "compiling")
            while not self.over:
                self.step()
                report(0, f"{self._now.step:,} {self.env.step_name}s")
        return self.game()

    def game(self) -> Game:
        """The record of all that has been played so far."""
        now, terminated = self.now, bool(self._now.terminated)
        return Game(
            env=self.env,
            moments=[*(moment for moment in self._moments if moment.step < now.step), now],
            actions=None if self._actions is None else self._actions[: now.step],
            terminated=terminated,
            truncated=self.over and not terminated,
            agent=self._alone,
            key=self._key,
            episode=self._episode,
        )

    def _checked(self, action: Any) -> Any:
        """A given action, as a batch of one."""
        space = self.env.action_space
        action = spaces.with_arrays(space, action)
        spaces.check_member(space, action, "action")
        if isinstance(space, spaces.Discrete):
            legal = lane.only(lane.legal(self.env, self._now.batch))
            if not legal[int(action)]:
                raise InputError(f"{Controls(self.env).name(action)} is not a legal move here.")
        return jax.tree.map(lambda given, like: np.array([given], like.dtype), action, self._blank)

    def _note(self, step: int, action: Any) -> None:
        if self._actions is not None:
            self._actions[step:] = [action]
        if step == self._stride * self._keep:
            self._stride *= 2
            self._moments = [each for each in self._moments if each.step % self._stride == 0]
        if step % self._stride == 0:
            self._moments[step // self._stride :] = [self.now._replace(action=action)]


def record(
    env: Env, agent: Agent, key: jax.Array, *, progress: bool | None = None, **options: Any
) -> Game:
    """Play episode 0 of `evaluate` under this key, and keep it. `options` are `Session`'s."""
    return Session(env, agent, key, **options).finish(progress=progress)


def replay(env: Env, actions: Iterable[Any], key: jax.Array, **options: Any) -> Game:
    """The game that these actions make, under the key and `options` that it was played with."""
    if actions is None:
        raise InputError(
            f"actions is None: a game keeps none if one is over {_LARGEST_KEPT_ACTION} bytes. "
            "Record the agent again under the same key."
        )
    session = Session(env, HUMAN, key, **options)
    for number, action in enumerate(actions):
        try:
            session.step(action)
        except InputError as error:
            raise InputError(f"At actions[{number}]: {error}") from None
    return session.game()


def _is_human(player: Player) -> bool:
    return isinstance(player, str) and player == HUMAN


def _seat(env: Env, player: Player) -> Any:
    """A person's seat is held by an agent that is cheap to compile, and is never asked."""
    agent: Any = Random() if _is_human(player) else player
    check_agent(env, agent)
    return agent
