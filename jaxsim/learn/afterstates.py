"""Learn the value that `Lookahead` uses, by temporal differences between afterstates."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.batch import Batch, Stream, finished
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.pytree import PyTree, field
from jaxsim.learn import networks, playing
from jaxsim.learn.advantages import advantages
from jaxsim.learn.loop import Figures, Learning
from jaxsim.learn.online import OnlineTrainer, explained_variance
from jaxsim.learn.parallel import Team, deal, pieces, rows
from jaxsim.learn.scaling import Moments, Scaler
from jaxsim.learn.shaping import shaping, unshaped
from jaxsim.learn.signatures import Signature
from jaxsim.learn.table import Table
from jaxsim.learn.trainer import Schedule, check_schedule, factor
from jaxsim.learn.values import AfterstateValue, input_space
from jaxsim.search import Lookahead
from jaxsim.search.searcher import take


class _Move(PyTree):
    """One stored move. Values are for whoever made it."""

    inputs: Any  # what the value reads of the afterstate
    reward: jax.Array  # of `act`, and the expected reward of `chance`
    best: jax.Array  # that plus the value, for the move that search preferred
    explored: jax.Array  # another move was made instead
    over: jax.Array  # the afterstate is terminal, or the episode had ended before it
    terminated: jax.Array
    truncated: jax.Array
    side: jax.Array  # 1 if the same player moves next, else -1


class AfterstateTD(OnlineTrainer):
    """Plays by one step of lookahead on its own value, and learns that from replayed λ-returns.

    A step calls `act` once for each action, and no more. `run.agent` is that lookahead.

    Attributes:
        td_lambda: 0 trusts the next value; 1 waits for the rewards.
        exploration: The chance of a random move among those that do not lose. Returns are cut
            there, so the value is that of play without them.
        exploration_schedule: As `schedule`, for `exploration`.
        replays: Passes each iteration: over the newest steps, then over older ones drawn at random.
        memory: How many of the latest steps, over all lanes, are kept to draw from.
        samples: Draws of `chance` that its expected reward is taken over.
        candidates: Actions to try where they are not `Discrete`.
        value_weight: What the value is multiplied by when choosing a move.
        features: `features(env, afterstate)`, an array or a dict of them, to read in place of the
            observation.
        table: The slots of a table keyed by position, to learn in place of a network.
        table_rate: The least share of its error that a visit takes off a table's entry, at first.
        start: A learned value to go on from.
    """

    total_steps: int = field(default=500_000, low=1)
    num_envs: int = field(default=64, low=1, high=2**24)
    num_steps: int = field(default=32, low=2, high=2**20)
    td_lambda: float = field(default=0.8, low=0, high=1)
    exploration: float = field(default=0.1, low=0, high=1)
    exploration_schedule: Schedule = field(default="linear", static=True)
    replays: int = field(default=4, low=1)
    memory: int = field(default=131_072, low=1)
    samples: int = field(default=16, low=1)
    candidates: int = field(default=32, low=1)
    value_weight: float = field(default=1.0, low=0)
    features: Callable[[Any, Any], Any] | None = None
    table: int | None = field(default=None, low=1, high=2**30)
    table_rate: float = field(default=0.3, low=0, high=1)
    start: AfterstateValue | Table | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_schedule("exploration_schedule", self.exploration_schedule)
        if not (self.features is None or callable(self.features)):
            raise InputTypeError(f"features must be a function, but it is {self.features!r}.")
        if not isinstance(self.start, AfterstateValue | Table | None):
            raise InputTypeError(
                "start must be the run.value of an earlier AfterstateTD, but it is a "
                f"{type(self.start).__name__}."
            )
        given = [name for name in ("network", "table", "start") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each say what to learn. Pass only one.")
        if self.start is not None and self.features not in (None, self.start.features):
            raise InputError("start brings its own features. Pass start or features, not both.")

    def _check(self, env: Env) -> None:
        if self.start is not None:
            self.start.check(env)

    @property
    def _capacity(self) -> int:
        """Steps kept in each lane: whole iterations, and no more than will be played."""
        return self.num_steps * max(1, min(self.memory // self._samples, self._iterations))

    def _searcher(self, value: Any) -> Lookahead:
        return Lookahead(value=value, samples=self.samples, candidates=self.candidates)

    def _new_value(self, env: Env, key: jax.Array) -> Any:
        if self.table is not None:
            return Table.empty(env, self.table, self.features)
        space = input_space(env, self.features)
        return AfterstateValue(
            network=networks.build(self.network, space, env.action_space, 1, key),
            scaler=Scaler.for_space(space, self.scale_observations),
            returns=Moments.empty(),
            signature=Signature.of(env, space),
            features=self.features,
        )

    def _begin(self, env: Env, key: jax.Array) -> Learning:
        network_key, play_key = random.split(key)
        value = self.start or self._new_value(env, network_key)
        batch = playing.first_batch(env, play_key, self.num_envs)
        inputs = jax.eval_shape(lambda: value.inputs(env, env.init(key)))

        def empty(dtype: Any, shape: tuple[int, ...] = ()) -> jax.Array:
            return jnp.zeros((self.num_envs, self._capacity, *shape), dtype)

        store = _Move(
            inputs=jax.tree.map(lambda leaf: empty(leaf.dtype, leaf.shape), inputs),
            **{name: empty(jnp.float32) for name in ("reward", "best", "side")},
            **{name: empty(bool) for name in ("explored", "over", "terminated", "truncated")},
        )
        return self._learning(value, batch, store)

    def _choose(
        self, env: Env, value: Any, exploration: jax.Array, state: Any, key: jax.Array
    ) -> tuple[Any, ...]:
        """The afterstate and true reward of the move made, and `_Move`'s first three figures."""
        search_key, tie_key, coin_key, random_key = random.split(key, 4)
        searcher = self._searcher(value)

        def attempt(action: Any) -> tuple[Any, ...]:
            afterstate, paid = unshaped(env).act(state, action)
            outcome = afterstate, paid + shaping(env, state, action, afterstate)
            return paid, *searcher.try_action(
                playing.Decided(env=env, max_steps=None), state, outcome, search_key
            )

        paid, afterstates, rewards, worths, lost = jax.vmap(attempt)(searcher.actions(env, key))
        legal = searcher.allowed(env, state)
        allowed = jnp.where((legal & ~lost).any(), legal & ~lost, legal)
        best = random.argmax(tie_key, rewards + self.value_weight * worths, allowed)
        explores = random.uniform(coin_key) < exploration
        made = jnp.where(explores, random.choose(random_key, allowed), best)
        return *take((afterstates, paid, rewards), made), (rewards + worths)[best], made != best

    def _collect(
        self, env: Env, value: Any, batch: Batch, done: jax.Array
    ) -> tuple[Batch, tuple[_Move, jax.Array]]:
        exploration = self.exploration * factor(self.exploration_schedule, done)
        choose = jax.vmap(lambda state, key: self._choose(env, value, exploration, state, key))

        def step(batch: Batch, _: None) -> tuple[Batch, tuple[_Move, jax.Array]]:
            afterstates, paid, reward, best, explored = choose(
                batch.state, batch.keys(Stream.AGENT)
            )
            after, result = playing.settle(env, batch, afterstates, paid, self.num_envs)
            move = _Move(
                inputs=jax.vmap(lambda afterstate: value.inputs(env, afterstate))(afterstates),
                reward=reward,
                best=best,
                explored=explored,
                over=jax.vmap(env.terminal)(afterstates) | finished(env, batch),
                terminated=result.terminated,
                truncated=result.truncated,
                side=playing.sides(env, batch.state, result.final_state),
            )
            return after, (move, playing.endings(result))

        return jax.lax.scan(step, batch, length=self.num_steps)

    def _targets(self, value: Any, moves: _Move) -> tuple[jax.Array, jax.Array, jax.Array]:
        """[steps, lanes] each: the values now, their λ-returns, and which of those can be known."""
        values = jnp.where(moves.over, 0, jax.vmap(jax.vmap(value.predict))(moves.inputs))
        worth = jnp.where(moves.explored, moves.best, moves.reward + values)
        # The move that followed was never made, or lies outside these steps.
        open_ended = moves.truncated.at[-1].set(True) & ~moves.terminated
        errors = advantages(
            jnp.where(open_ended, values, 0),
            values,
            jnp.roll(worth, -1, axis=0),
            moves.terminated | open_ended,
            jnp.roll(moves.explored, -1, axis=0),
            discount=self.discount,
            gae_lambda=self.td_lambda,
            sides=moves.side,
        )
        return values, values + errors, ~(open_ended | moves.over)

    def _iterate(
        self, env: Env, learning: Learning, index: jax.Array, key: jax.Array, team: Team
    ) -> tuple[Learning, Figures]:
        value, done = learning.model, self._share_done(index)
        batch, (new, ended) = self._collect(env, value, learning.batch, done)  # type: ignore[arg-type]
        blocks = self._capacity // self.num_steps
        newest = index % blocks * self.num_steps
        store = jax.tree.map(
            lambda old, new: jax.lax.dynamic_update_slice_in_dim(
                old, new.swapaxes(0, 1).astype(old.dtype), newest, axis=1
            ),
            learning.store,
            new,
        )
        if isinstance(value, AfterstateValue) and self.start is None:
            value = value.replace(scaler=value.scaler.including(new.inputs, team))
        lanes, older = len(store.reward), jnp.minimum(index, blocks - 1) * self.num_steps

        def replay(carry: tuple[Any, Any], number: jax.Array) -> tuple[tuple[Any, Any], Figures]:
            age_key, deal_key = random.split(random.fold_in(key, number))
            ages = jax.vmap(lambda key: random.randint(key, older + 1))(team.keys(age_key, lanes))
            times = newest - jnp.where(number == 0, 0, ages) + jnp.arange(self.num_steps)[:, None]
            moves = take(store, (jnp.arange(lanes), times % self._capacity))
            values, targets, valid = self._targets(carry[0], moves)
            learn = self._tabulate if isinstance(value, Table) else self._fit
            carry, figures = learn(carry, (moves.inputs, targets, valid), done, deal_key, team)
            figures["error"] = team.mean(jnp.abs(targets - values).mean())
            figures["explained_variance"] = explained_variance(targets, values, team)
            return carry, figures

        carry = value, learning.optimiser
        (value, optimiser), figures = jax.lax.scan(replay, carry, jnp.arange(self.replays))
        # From the first pass, on steps that the value had not yet been fitted to.
        figures = playing.episode_figures(ended.sum(axis=0), team) | take(figures, 0)
        return Learning(model=value, optimiser=optimiser, batch=batch, store=store), figures

    def _tabulate(
        self, carry: Any, samples: Any, done: jax.Array, key: jax.Array, team: Team
    ) -> tuple[Any, Figures]:
        flat = jax.tree.map(lambda leaf: jax.lax.collapse(leaf.swapaxes(0, 1), 0, 2), samples)
        rate = self.table_rate * factor(self.schedule, done)
        return (carry[0].toward(*team.gather(flat), rate), carry[1]), {}

    def _fit(
        self, carry: Any, samples: Any, done: jax.Array, key: jax.Array, team: Team
    ) -> tuple[Any, Figures]:
        def loss(value: AfterstateValue, index: jax.Array) -> tuple[jax.Array, Figures]:
            inputs, targets, valid = rows(samples, index)
            errors = jax.vmap(value.scaled)(inputs) - value.returns.scale(targets)
            total = 0.5 * jnp.square(jnp.where(valid, errors, 0)).mean()
            return total, {"value_loss": total}

        def descend(carry: Any, index: jax.Array) -> tuple[Any, Figures]:
            return self._descend(loss, pieces(index), carry, done, team)

        (value, optimiser), targets = carry, samples[1]
        value = value.replace(returns=value.returns.including(targets, team))
        steps, lanes = targets.shape
        order = deal(key, steps, lanes, self.minibatches, team)
        carry, figures = jax.lax.scan(descend, (value, optimiser), order)
        return carry, jax.tree.map(jnp.mean, figures)

    def _results(self, learning: Learning) -> dict[str, Any]:
        agent = self._searcher(learning.model).replace(value_weight=self.value_weight)
        return {"agent": agent, "value": learning.model}
